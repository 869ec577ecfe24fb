package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/lazy"
)

// maxNoteRecords is how many records at the end of a file may be notes.
const maxNoteRecords = 100

// A body is the rows of the table in one grid.
type body struct {
	grid grid
	file File
	head *head
	// headings holds the words that name each column, and header the cells of the last row of them, if there is one.
	headings [][]string
	header   []string
	// rivals are the rows that a reader could as well take for the header.
	rivals []record
	// startLine is the first line that may hold data.
	startLine int

	// These are set by examine.
	rows          int64
	remarks       []string
	repeatsHeader bool
}

func findBody(g grid, file File) (*body, error) {
	rows, err := firstRecords(g, file.Settings.HeaderLine)
	if err != nil {
		return nil, err
	}
	isSheet := g.traits().delimiter == 0
	b := &body{grid: g, file: file, head: newHead(rows, isSheet)}
	first, last, found := b.head.header()
	if file.Settings.HeaderLine > 0 {
		first, last, found = 0, 0, true
	}
	if first > 0 {
		b.remark("The table starts on line %d; what is above is left out.", rows[first].line)
	}
	width := max(len(rows[first].cells), len(rows[last].cells), g.traits().width)
	b.rivals = b.head.rivals(last, found)
	if !found {
		b.remark("No header was found; header_line names one.")
		b.startLine = rows[first].line
		b.headings = make([][]string, width)
		return b, nil
	}
	if last > first {
		b.remark("Its names come from two rows.")
	}
	b.startLine = rows[last].line + 1
	b.header = rows[last].cells
	b.headings = joinNames(width, rows[first:last+1]...)
	if !isSheet && startsWithRowNames(rows[last+1:], width) {
		b.headings = slices.Insert(b.headings, 0, nil)
	}
	return b, nil
}

// firstRecords returns those from a line on that are not blank. A blank one counts as a gap.
func firstRecords(g grid, fromLine int) ([]record, error) {
	var rows []record
	gap := 0
	err := g.records(func(next record) error {
		if next.line < fromLine || next.extent() == 0 {
			gap++
			return nil
		}
		next.gap += gap
		gap = 0
		rows = append(rows, next)
		if len(rows) == headRecords {
			return errEnough
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return nil, err
	case rows == nil && fromLine > 0:
		return nil, fmt.Errorf("it ends before its header_line, %d", fromLine)
	case rows == nil:
		return nil, errEmpty
	default:
		return rows, nil
	}
}

// startsWithRowNames reports whether each row has a name of its own before its cells, which the header lacks. R writes that.
func startsWithRowNames(rows []record, width int) bool {
	names := map[string]bool{}
	for _, row := range rows {
		if len(row.cells) == width+1 && row.cell(width) != "" {
			names[row.cell(0)] = true
		}
	}
	return len(rows) > 1 && len(names) == len(rows)
}

func (b *body) remark(format string, args ...any) {
	b.remarks = append(b.remarks, fmt.Sprintf(format, args...))
}

// names returns the headings of all columns, those of the file's folders first.
func (b *body) names() []string {
	names := slices.Clone(b.file.Keys)
	for _, words := range b.headings {
		names = append(names, strings.Join(words, " "))
	}
	return names
}

// rivalNames returns the words that might have named a column, so that a rule which hides one holds even if the header was mistaken.
func (b *body) rivalNames(column int) (names []string) {
	for _, row := range b.rivals {
		if cell := row.cell(column); column < len(b.headings) && kindOf(cell) == textKind && !strings.Contains(cell, "@") {
			names = append(names, cell)
		}
	}
	return names
}

// cellOf returns a row's cell as it is written. The values of the file's folders come after its own.
func (b *body) cellOf(row record, column int) string {
	switch {
	case column >= len(b.headings):
		return b.file.Values[column-len(b.headings)]
	case column < len(row.cells):
		return row.cells[column]
	default:
		return ""
	}
}

// eachRow passes over blank lines, and the header where it is repeated. In a file of one column, an empty line is a row.
func (b *body) eachRow(ctx context.Context, yield func(record) error) error {
	keepsGaps := b.grid.traits().delimiter == noDelimiter
	gap := 0
	return b.grid.records(func(row record) error {
		if row.line%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if row.line < b.startLine {
			return nil
		}
		if len(b.header) > 1 && slices.Equal(row.cells, b.header) && b.head.hasKinds() {
			b.repeatsHeader = true
			return nil
		}
		if b.reordersHeader(row) {
			return fmt.Errorf("line %d repeats the header in another order; save each part as a file of its own", row.line)
		}
		gap += row.gap
		if row.extent() == 0 {
			gap++
			return nil
		}
		for ; keepsGaps && gap > 0; gap-- {
			if err := yield(record{line: row.line - gap, cells: []string{""}}); err != nil {
				return err
			}
		}
		row.gap = gap
		gap = 0
		return yield(row)
	})
}

func (b *body) reordersHeader(row record) bool {
	if len(row.cells) != len(b.header) || row.cells[0] == "" || !slices.Contains(b.header, row.cells[0]) || slices.Equal(row.cells, b.header) {
		return false
	}
	isName := func(cell string) bool { return kindOf(cell) == textKind }
	return len(b.header) > 2 && slices.ContainsFunc(b.header, isName) &&
		slices.Equal(slices.Sorted(slices.Values(row.cells)), slices.Sorted(slices.Values(b.header)))
}

func (h *head) hasKinds() bool {
	return slices.ContainsFunc(h.kinds, func(k kind) bool { return k != noKind })
}

// examine shows each row to the columns. It holds back the last ones, until it is known whether they are notes or a total.
func (b *body) examine(ctx context.Context, columns []*column) error {
	for _, c := range columns {
		c.resetSums()
	}
	count := rowCount{body: b, columns: columns}
	var held []record
	err := b.eachRow(ctx, func(row record) error {
		held = append(held, row)
		if len(held) < 2*maxNoteRecords {
			return nil
		}
		err := count.add(held[:maxNoteRecords]...)
		held = slices.Delete(held, 0, maxNoteRecords)
		return err
	})
	if err != nil {
		return err
	}
	if b.grid.traits().share == 1 {
		err = count.finish(held)
	} else {
		err = count.add(held...)
	}
	if b.repeatsHeader {
		b.remark("Lines that repeat the header are left out.")
	}
	if count.short > 0 {
		b.remark("Lines with too few cells end in NULLs: %d, from line %d.", count.short, count.firstShort)
	}
	return err
}

// A rowCount takes the rows of a body into its columns.
type rowCount struct {
	*body
	columns           []*column
	short, firstShort int
}

func (r *rowCount) add(rows ...record) error {
	for _, row := range rows {
		if len(row.cells) > len(r.headings) && row.extent() > len(r.headings) {
			return fmt.Errorf("line %d has %d fields where the header has %d", row.line, row.extent(), len(r.headings))
		}
		if r.isShort(row) {
			r.short++
			r.firstShort = cmp.Or(r.firstShort, row.line)
		}
		for _, c := range r.columns {
			c.observe(r.cellOf(row, c.index), row.line)
		}
		r.rows++
	}
	return nil
}

// isShort is false of a line that only lacks the header's trailing delimiter.
func (b *body) isShort(row record) bool {
	return len(row.cells) < len(b.headings) && b.grid.traits().delimiter != 0 &&
		slices.ContainsFunc(b.headings[len(row.cells):], func(words []string) bool { return words != nil })
}

// finish takes the last rows, less any notes and a total.
func (r *rowCount) finish(last []record) error {
	rows, notes := r.cutNotes(last)
	if len(rows) > 0 {
		if err := r.add(rows[:len(rows)-1]...); err != nil {
			return err
		}
		if err := r.addUnlessTotal(rows[len(rows)-1]); err != nil {
			return err
		}
	}
	if len(notes) > 0 {
		r.remark("What follows the table, from line %d, is left out.", notes[0].line)
	}
	return nil
}

func (b *body) cutNotes(last []record) (rows, notes []record) {
	if len(b.headings) == 1 {
		return last, nil
	}
	end := len(last)
	for i := end - 1; i >= 0; i-- {
		row := last[i]
		switch {
		case end == i+1 && b.head.isNote(row, b.isShort(row) || isRemark(row)):
			end = i
		case !b.head.isNote(row, true):
			return last[:end], last[end:]
		case row.gap > 0:
			end = i
		}
	}
	return last[:end], last[end:]
}

var remarkStart = lazy.Regexp(`^(\pL+:\s|[*#©(\[]|.{60})`)

// isRemark reports whether a row is one cell that reads like a note, and not like a name.
func isRemark(row record) bool { return row.extent() == 1 && remarkStart().MatchString(row.cell(0)) }

var totalLabel = lazy.Regexp(`(?i)(^|\PL)(totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt\pL*|insgesamt|razem|итого|всего|合計|合计|总计)(\PL|$)|^all$`)

func (r *rowCount) addUnlessTotal(row record) error {
	// In any language, a word in the place of a date marks a row as no entry.
	isCalled := slices.ContainsFunc(row.cells, totalLabel().MatchString)
	if r.rows < 2 || !isCalled && !r.head.hasLabel(row) {
		return r.add(row)
	}
	var numbers, equal int
	for _, c := range r.columns {
		if isNumber, isSum := c.comparesToSum(r.cellOf(row, c.index)); isNumber {
			numbers++
			if isSum {
				equal++
			}
		}
	}
	// A share or an average may stand beside the sums.
	if equal > 0 && (equal == numbers || isCalled && equal*2 >= numbers) {
		r.remark("The total on line %d is left out.", row.line)
		return nil
	}
	if isCalled && numbers > 0 {
		r.remark("The last row is called a total, but is not the sum of the others.")
	}
	return r.add(row)
}
