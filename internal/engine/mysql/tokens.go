package mysql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

func (w *walker) token(at int) sqltext.Token { return w.tokens.at(at) }

func (w *walker) hasWordsAt(at int, words string) bool { return w.tokens.hasWordsAt(at, words) }

// place turns an offset that the parser gives into one in the agent's text.
func (w *walker) place(offset int) int { return w.facts.Start + w.origins.original(offset) }

func (w *walker) count(word string) (count int) {
	for _, token := range w.tokens {
		if token.Is(word) {
			count++
		}
	}
	return count
}

// locate finds the text that a subquery must replace to take the place of a table.
func (w *walker) locate(name *ast.TableName, aliased bool) (swap engine.Substitution, found bool) {
	nameStart := w.place(name.OriginTextPosition())
	first, found := slices.BinarySearchFunc(w.tokens, nameStart, func(t sqltext.Token, start int) int { return t.Start - start })
	// The parser does not tell where the name is in the statement "TABLE name".
	isTableStatement := first == 0 && w.token(0).Is("table") && w.count("table") == 1
	if isTableStatement {
		first = 1
	}
	last := first
	if name.Schema.O != "" {
		last += 2
	}
	if !found || first == 0 || w.token(last).Name() != name.Name.O {
		return swap, false
	}
	swap.Span = sqltext.Span{Start: w.tokens[first].Start, End: w.tokens[last].End}
	if isTableStatement {
		swap.Start = w.facts.Start
		swap.Before = "SELECT * FROM "
	}
	next := last + 1
	if len(name.PartitionNames) > 0 {
		next = w.tokens.pastBrackets(next)
	}
	next = max(next, w.respelled.periods[next])
	if next > last+1 {
		swap.Clause = sqltext.Span{Start: w.token(last + 1).Start, End: w.token(next - 1).End}
		if len(name.IndexHints) > 0 {
			return swap, false
		}
	}
	switch {
	case !aliased:
		swap.After = " AS " + Syntax.Quote(name.Name.O) + " "
	case w.token(next).Is("as"):
		next += 2
	default:
		next++
	}
	if len(name.IndexHints) > 0 {
		swap.IsHint = true
		swap.Clause.Start = w.token(next).Start
		for range name.IndexHints {
			next = w.tokens.pastBrackets(next)
		}
		swap.Clause.End = w.token(next - 1).End
	}
	return swap, true
}

// readTokens finds what the parser does not locate: placeholders, the names of CTEs, and columns written as schema.table.column.
func (w *walker) readTokens() {
	for i, token := range w.tokens {
		switch {
		case token.Text == "?":
			w.facts.Placeholders = append(w.facts.Placeholders, "")
			w.facts.Repeats = append(w.facts.Repeats, sqltext.Edit{Span: token.Span, Text: "?" + strconv.Itoa(len(w.facts.Placeholders)) + " "})
		case token.Is("with"):
			w.renameCTEs(i + 1)
		case token.Text == "." && w.token(i+2).Text == "." && w.token(i+1).Kind != sqltext.Symbol:
			w.facts.Columns = append(w.facts.Columns, engine.ColumnRef{
				Table: w.token(i + 1).Name(), Name: w.token(i + 3).Name(), Schema: sqltext.Span{Start: w.token(i - 1).Start, End: token.End},
			})
		}
	}
}

// renameCTEs follows "name (columns) AS (query), ...", and stops at a WITH of another kind.
func (w *walker) renameCTEs(at int) {
	if w.token(at).Is("recursive") {
		at++
	}
	for {
		name := w.token(at)
		at++
		if w.token(at).Is("(") {
			at = w.tokens.pastBrackets(at)
		}
		if !w.token(at).Is("as") || !w.token(at+1).Is("(") {
			return
		}
		w.facts.Precautions = append(w.facts.Precautions, sqltext.Edit{Span: name.Span, Text: cteName(name.Name())})
		at = w.tokens.pastCycle(w.tokens.pastBrackets(at))
		if !w.token(at).Is(",") {
			return
		}
		at++
	}
}
