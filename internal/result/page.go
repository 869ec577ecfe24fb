package result

import (
	"slices"
	"strings"
	"sync"
	"time"

	"sqlward/internal/engine"
)

// summaryReserve is the room kept for a page's counts and its usual notes.
const summaryReserve = 280

// PageOptions shape one page of a result.
type PageOptions struct {
	Format Format
	// Offset is where the page starts in the whole result. Skip is how much of that the page must discard itself.
	Offset, Skip int64
	Limit        int
	MaxBytes     int
	// Final is true when there is no way to ask for another page.
	Final bool
	// CellChars, if set, cuts every longer cell.
	CellChars int
	// KeepValues is for a caller that shows the rows in a form of its own.
	KeepValues bool
}

// A Page is an engine.Sink that renders rows as they arrive, and stops at its limits.
type Page struct {
	PageOptions
	layout  layout
	encoder encoder
	// room is how many bytes the rows may take.
	room   int
	rows   *rowBuffer
	values [][]engine.Value
	// more is set once a row was left for the next page, and full if that was for lack of room.
	more, full bool
	// cutColumn names the first column in which a cell was cut.
	cutColumn *string
	columns   []engine.ResultColumn
	// tooWide is set if not even one row fits with its cells cut.
	tooWide bool
}

// A rowBuffer holds rendered rows and where each ends.
type rowBuffer struct {
	text []byte
	ends []int
}

var rowBuffers = sync.Pool{New: func() any { return new(rowBuffer) }}

// NewPage returns an empty page.
func NewPage(options PageOptions) *Page {
	rows := rowBuffers.Get().(*rowBuffer)
	rows.text = rows.text[:0]
	rows.ends = rows.ends[:0]
	return &Page{PageOptions: options, rows: rows}
}

// Columns implements engine.Sink.
func (p *Page) Columns(columns []engine.ResultColumn) {
	p.columns = columns
	p.layout = newLayout(p.Format, columns)
	p.room = p.MaxBytes - len(p.layout.heading()) - summaryReserve
}

// Row implements engine.Sink.
func (p *Page) Row(row []engine.Value) bool {
	if p.Skip > 0 {
		p.Skip--
		return true
	}
	if p.Len() == p.Limit {
		p.more = true
		return false
	}
	cut := -1
	if p.CellChars > 0 {
		row, cut = cutCells(p.encoder.flatten(row), p.CellChars)
	}
	added := p.add(row)
	if !added && p.Len() > 0 {
		p.more, p.full = true, true
		return false
	}
	if !added {
		cut = p.addCut(row)
	}
	if cut >= 0 && p.cutColumn == nil {
		p.cutColumn = &p.columns[cut].Name
	}
	return !p.tooWide
}

// Fill gives a page rows that are at hand. more tells whether the result goes on after them.
func (p *Page) Fill(columns []engine.ResultColumn, rows [][]engine.Value, more bool) {
	p.Columns(columns)
	p.more = more
	for _, row := range rows {
		if !p.Row(row) {
			return
		}
	}
}

// add appends a row if there is room for it.
func (p *Page) add(row []engine.Value) bool {
	// Huge values are turned away before they are copied.
	size := len(p.rows.text)
	for i := range row {
		if row[i].Kind != engine.JSON {
			size += len(row[i].Bytes)
		}
	}
	if size > p.room {
		return false
	}
	text := p.layout.appendRow(p.rows.text, &p.encoder, row)
	if len(text) > p.room {
		return false
	}
	p.rows.text = text
	p.rows.ends = append(p.rows.ends, len(text))
	if p.KeepValues {
		p.values = append(p.values, engine.CloneRow(row))
	}
	return true
}

// Len returns the number of rows on the page.
func (p *Page) Len() int { return len(p.rows.ends) }

// ResultColumns returns the columns that the page was given.
func (p *Page) ResultColumns() []engine.ResultColumn { return p.columns }

// MayContinue reports whether rows are left for another page, or could be once an outcome has taken its room.
func (p *Page) MayContinue(outcome Outcome) bool {
	// Escaping at most doubles a plan or a note, rare characters aside.
	beside := 2 * (len(outcome.Plan) + len(strings.Join(outcome.Notes, `","`)))
	if outcome.MayWarn || outcome.Warnings != nil {
		beside += 2 * p.warningRoom()
	}
	return p.more || len(p.rows.text)+beside > p.room
}

// warningRoom is the most bytes that a page's warnings take.
func (p *Page) warningRoom() int { return min(p.MaxBytes/3, 1200) }

// fitting returns the first warnings, as far as they have room.
func (p *Page) fitting(warnings []string) []string {
	for len(warnings) > 1 && len(strings.Join(warnings, `","`)) > p.warningRoom() {
		warnings = warnings[:len(warnings)-1]
	}
	if len(warnings) == 1 {
		return []string{Shorten(warnings[0], p.warningRoom())}
	}
	return warnings
}

// An Outcome is what a page is told once its read has ended.
type Outcome struct {
	Elapsed time.Duration
	// Scanned is set if the engine counts the bytes that it reads.
	Scanned *int64
	Plan    string
	// Warnings are likely causes of a wrong answer.
	Warnings []string
	// MayWarn is true if those are yet to come.
	MayWarn bool
	// Notes are always given, and PagingNote only if this is one page of several.
	Notes      []string
	PagingNote string
	// ByTable is JSON, for the error of a write that reaches too far.
	ByTable []byte
	// Applied, if set, counts the statements that a failed stepwise call has committed.
	Applied *int
}

// A Finished is a page that has become a reply.
type Finished struct {
	Summary
	Columns []engine.ResultColumn
	// Values holds the rows, cut as in the text, if the page was to keep them.
	Values [][]engine.Value
	// Picture is the chart, if one was asked for and could be drawn. It is outside the byte budget.
	Picture []byte
	text    []byte
}

// Text returns the reply, which is within the byte budget.
func (f *Finished) Text() []byte { return f.text }

// Finish leaves out as many of the last rows as the outcome needs room for. The page may not be used afterwards.
func (p *Page) Finish(outcome Outcome) (*Finished, error) {
	if p.tooWide || p.room < 0 {
		return nil, engine.Errorf(engine.InvalidArgument, "%d columns do not fit in a reply of %d bytes", len(p.columns), p.MaxBytes).
			WithHint("Select fewer columns, and name long expressions with AS. Or the owner can raise --max-bytes.")
	}
	plan := Shorten(outcome.Plan, p.MaxBytes/2)
	outcome.Warnings = p.fitting(outcome.Warnings)
	for {
		summary := p.summarize(outcome, plan)
		reply := p.layout.assemble(p.rows.text, summary)
		excess := len(reply) - p.MaxBytes
		switch ends := p.rows.ends; {
		case excess <= 0:
			rowBuffers.Put(p.rows)
			p.rows = nil
			return &Finished{Summary: summary, Columns: p.columns, Values: p.values[:min(len(p.values), summary.RowCount)], text: reply}, nil
		case len(ends) > 1:
			kept, _ := slices.BinarySearch(ends, len(p.rows.text)-excess+1)
			p.rows.ends = ends[:max(kept, 1)]
			p.rows.text = p.rows.text[:ends[p.Len()-1]]
			p.more, p.full = true, true
		case plan != "":
			plan = Shorten(plan, len(plan)-excess)
		case outcome.PagingNote != "" || len(outcome.Notes) > 0:
			outcome.PagingNote, outcome.Notes = "", nil
		case len(outcome.Warnings) > 0:
			outcome.Warnings = outcome.Warnings[:len(outcome.Warnings)-1]
		default:
			p.tooWide = true
			return p.Finish(outcome)
		}
	}
}

func (p *Page) summarize(outcome Outcome, plan string) Summary {
	s := Summary{RowCount: p.Len(), More: p.more, Elapsed: outcome.Elapsed, Scanned: outcome.Scanned, Plan: plan, Warnings: outcome.Warnings, Notes: slices.Clone(outcome.Notes)}
	if p.more && !p.Final {
		s.Limit = p.Limit
		s.NextOffset = p.Offset + int64(p.Len())
	}
	if outcome.PagingNote != "" && (p.more || p.Offset > 0) {
		s.Notes = append(s.Notes, outcome.PagingNote)
	}
	if p.full {
		s.Notes = append(s.Notes, "The page stopped at the byte budget.")
	}
	if p.cutColumn != nil {
		s.Notes = append(s.Notes, "Cells ending in … were cut, as in "+Shorten(*p.cutColumn, 40)+"; substr() reads the rest.")
	}
	if p.encoder.sawInvalidText {
		s.Notes = append(s.Notes, "Text that is not UTF-8 is given as base64.")
	}
	return s
}
