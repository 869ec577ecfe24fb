package explore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/gateway"
	"sqlward/internal/lazy"
	"sqlward/internal/result"
	"sqlward/internal/written"
)

// shortText is the length up to which a text is found in spite of accents and typos. A longer one must hold the words as they are sought.
const shortText = 200

var (
	plainNumber = lazy.Regexp(`^-?\d{1,30}(\.\d{1,30})?$`)
	startOfDate = lazy.Regexp(`^\d{4}-\d\d`)
)

func (f *finder) couldHold(column engine.Column) bool {
	switch family := engine.FamilyOf(column.Type); {
	case family.IsNumber():
		return plainNumber().MatchString(f.sought.Text) || f.Forms.LooseTypes && (written.IsMissing(f.sought.Text) || written.IsNumber(f.sought.Text))
	case family.IsMoment():
		return startOfDate().MatchString(f.sought.Text) || f.sought.Days != nil || f.Forms.LooseTypes && strings.ContainsFunc(f.sought.Text, unicode.IsDigit)
	case family == engine.BoolFamily:
		return f.Forms.LooseTypes
	default:
		return family != engine.BinaryFamily && !strings.Contains(column.Type, "vector") && !strings.HasPrefix(column.Type, "geo") && f.textOf(column) != ""
	}
}

// textOf returns "" for a column that the engine cannot give as text.
func (f *finder) textOf(column engine.Column) string {
	name := f.Syntax.Quote(column.Name)
	if f.Forms.NestedText != nil && engine.FamilyOf(column.Type) == engine.JSONFamily {
		return f.Forms.NestedText(name, column.Type)
	}
	return f.Forms.Text(name)
}

// search has the database pass on only the texts that could be alike, each with its count. The parts change only if it succeeds.
func (f *finder) search(ctx context.Context, parts []*part, onlyFirst bool, within time.Duration) error {
	probe := gateway.Probe{MaxRows: math.MaxInt32, Time: max(within, time.Millisecond)}
	sieve := f.newSieve(&probe)
	width := 0
	for _, p := range parts {
		width = max(width, len(p.columns))
	}
	var arms []string
	for i, p := range parts {
		arms = append(arms, f.arm(i, p, width, sieve, onlyFirst))
		if onlyFirst {
			// This gives a row with no count if the table goes on.
			arms = append(arms, fmt.Sprintf("SELECT %d, 0%s FROM (SELECT 1 AS one FROM %s LIMIT 1 OFFSET %d) s",
				i, strings.Repeat(", NULL", width), f.Exposure.Quote(p.table), FirstRows))
		}
	}
	probe.SQL = strings.Join(arms, " UNION ALL ")
	var sink *matches
	err := f.Probe(ctx, probe, func() engine.Sink {
		sink = newMatches(f.sought, parts)
		return sink
	})
	if err != nil {
		return err
	}
	sink.deliver()
	return nil
}

// arm gives rows of the part's number, a count, and so many texts.
func (f *finder) arm(number int, p *part, width int, sieve func(text string) string, onlyFirst bool) string {
	var texts, sifted, names []string
	for i, column := range p.columns {
		name := fmt.Sprint("v", i)
		text := f.textOf(column)
		condition := sieve(name)
		if engine.FamilyOf(column.Type).IsNumber() && plainNumber().MatchString(f.sought.Text) {
			text = fmt.Sprintf("CASE WHEN %s THEN %s END", f.equals(column), text)
			condition = name + " IS NOT NULL"
		}
		texts = append(texts, text+" AS "+name)
		sifted = append(sifted, fmt.Sprintf("CASE WHEN %s THEN %s END AS %[2]s", condition, name))
		names = append(names, name)
	}
	rows := "SELECT " + strings.Join(texts, ", ") + " FROM " + f.Exposure.Quote(p.table)
	if onlyFirst {
		rows += fmt.Sprint(" LIMIT ", FirstRows)
	}
	list := strings.Join(names, ", ")
	// A collation may take no notice of spaces at the end.
	lengths := "length(" + strings.Join(names, "), length(") + ")"
	return fmt.Sprintf("SELECT %d, count(*), %s%s FROM (SELECT %s FROM (%s) s) s WHERE coalesce(%[2]s, NULL) IS NOT NULL GROUP BY %[2]s, %[6]s",
		number, list, strings.Repeat(", NULL", width-len(names)), strings.Join(sifted, ", "), rows, lengths)
}

// equals is the condition for a column of numbers. A float of single precision equals the number only as it is printed.
func (f *finder) equals(column engine.Column) string {
	name := f.Syntax.Quote(column.Name)
	condition := name + " = " + f.sought.Text
	if engine.FamilyOf(column.Type) == engine.FloatFamily && !f.Forms.LooseTypes {
		condition += " OR " + f.Forms.Text(name) + " = " + sqltext.Literal(f.sought.Text)
	}
	return condition
}

// newSieve returns a maker of conditions that every likely text passes, and few others.
// Whichever letters are wrong, one piece of the value is whole. A text with accents passes in any case, since not every engine can drop them.
func (f *finder) newSieve(probe *gateway.Probe) func(text string) string {
	isLatin := !strings.ContainsFunc(f.sought.Folded, func(r rune) bool { return r >= utf8.RuneSelf })
	words := f.sought.Folded
	if !isLatin {
		words = strings.ToLower(f.sought.Text)
	}
	if !strings.ContainsFunc(words, isWordRune) {
		value := f.Bind(probe, engine.TextValue(f.sought.Text))
		return func(text string) string { return "trim(" + text + ") = " + value }
	}
	whole := f.patterns(probe, words, f.sought.Text)
	pieces := f.patterns(probe, append(f.piecesOf(words), f.sought.Text)...)
	// Some letters, such as ß, stand for two. A date or a number may be written in far fewer.
	shortest := min(utf8.RuneCountInString(strings.ReplaceAll(words, " ", ""))*3/4-f.sought.Typos, len(f.sought.Text))
	if f.sought.Days != nil || written.IsNumber(f.sought.Text) {
		shortest = 0
	}
	return func(text string) string {
		short := f.Forms.Like(text, pieces)
		if isLatin {
			short += " OR " + f.Forms.NotASCII(text)
		}
		return fmt.Sprintf("CASE WHEN length(%s) < %d THEN 1 = 0 WHEN length(%[1]s) <= %[3]d THEN %s ELSE %s END", text, shortest, shortText, short, f.Forms.Like(text, whole))
	}
}

func isWordRune(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark, unicode.Symbol)
}

// patterns returns placeholders for LIKE. Not every engine's lower knows more than ASCII, so other letters come in each usual case.
func (f *finder) patterns(probe *gateway.Probe, texts ...string) []string {
	var patterns []string
	for _, text := range texts {
		for _, spelling := range []string{text, cases.Title(language.Und).String(text), strings.ToUpper(text)} {
			words := strings.FieldsFunc(engine.LowerASCII(spelling), func(r rune) bool { return !isWordRune(r) })
			patterns = engine.Union(patterns, []string{"%" + strings.Join(words, "%") + "%"})
		}
	}
	for i, pattern := range patterns {
		patterns[i] = f.Bind(probe, engine.TextValue(pattern))
	}
	return patterns
}

// piecesOf returns texts of which a likely one holds at least one, with anything in the place of their spaces.
func (f *finder) piecesOf(words string) []string {
	if days := f.sought.Days; days != nil {
		return []string{days[0][len("20"):len("2000")]}
	}
	runes := []rune(words)
	if f.sought.Typos == 0 {
		return []string{strings.Join(strings.Split(string(runes[:min(len(runes), 20)]), ""), " ")}
	}
	pieces := make([]string, f.sought.Typos+1)
	for i := range pieces {
		// A letter is left out between two, so that no swap spoils both.
		start, next := i*(len(runes)+1)/len(pieces), (i+1)*(len(runes)+1)/len(pieces)
		pieces[i] = string(runes[start : next-1])
	}
	return pieces
}

// maxSpellings is how many are kept for a column.
const maxSpellings = 100

// matches is a Sink for the rows of a search.
type matches struct {
	sought written.Sought
	parts  []*part
	goesOn []bool
	// found holds the spellings by part, column and text.
	found [][]map[string]Spelling
}

func newMatches(sought written.Sought, parts []*part) *matches {
	m := &matches{sought: sought, parts: parts, goesOn: make([]bool, len(parts)), found: make([][]map[string]Spelling, len(parts))}
	for i, p := range parts {
		for range p.columns {
			m.found[i] = append(m.found[i], map[string]Spelling{})
		}
	}
	return m
}

func (m *matches) Columns([]engine.ResultColumn) {}

func (m *matches) Row(row []engine.Value) bool {
	number, rows := integer(row[0]), integer(row[1])
	m.goesOn[number] = m.goesOn[number] || rows == 0
	for i, spellings := range m.found[number] {
		if value := row[2+i]; value.Kind != engine.Null {
			m.add(spellings, value.String(), rows)
		}
	}
	return true
}

func (m *matches) add(spellings map[string]Spelling, text string, rows int64) {
	spelling, known := spellings[text]
	if !known {
		spelling.Likeness = m.sought.Likeness(text)
		if spelling.Likeness > written.MistypedWithin || len(spellings) >= maxSpellings && spelling.Likeness >= written.Within {
			return
		}
		spelling.Text = m.excerpt(text)
	}
	spelling.Rows += rows
	spellings[text] = spelling
}

// excerpt cuts a long text to the place where the value stands.
func (m *matches) excerpt(text string) string {
	size := len(m.sought.Text) + shownBytes
	if len(text) <= size {
		return text
	}
	first, _, _ := strings.Cut(m.sought.Folded, " ")
	start := max(strings.Index(engine.LowerASCII(text), first)-shownBytes/3, 0)
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	if start > 0 {
		text = "…" + text[start:]
	}
	return result.Shorten(text, size)
}

// deliver hands each part what was found in it.
func (m *matches) deliver() {
	for i, p := range m.parts {
		p.progress = searched
		if m.goesOn[i] {
			p.progress = partly
		}
		p.found = make([][]Spelling, len(p.columns))
		for column, spellings := range m.found[i] {
			for _, spelling := range spellings {
				p.found[column] = append(p.found[column], spelling)
			}
			slices.SortFunc(p.found[column], func(a, b Spelling) int {
				return cmp.Or(cmp.Compare(a.Likeness, b.Likeness), cmp.Compare(b.Rows, a.Rows), strings.Compare(a.Text, b.Text))
			})
		}
	}
}
