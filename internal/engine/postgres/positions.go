package postgres

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// locate finds the extent of a table's mention, of which the parser gives only the start of the name.
func (w *walker) locate(table *ast.RangeVar, sample *ast.RangeTableSample) engine.Substitution {
	swap := engine.Substitution{Span: sqltext.Span{Start: int(table.Location), End: w.identifierEnd(int(table.Location))}}
	for dot := Syntax.Next(w.sql, swap.End); dot.Is("."); dot = Syntax.Next(w.sql, swap.End) {
		swap.End = w.identifierEnd(dot.End)
	}
	next := Syntax.Next(w.sql, swap.End)
	switch {
	case !table.Inh:
		if bracket := w.tokenBefore(swap.Start); bracket.Is("(") {
			swap.Span = sqltext.Span{Start: bracket.Start, End: next.End}
		}
		swap.Start = w.tokenBefore(swap.Start).Start
		swap.Modifier = "ONLY "
	case next.Is("*"):
		swap.End = next.End
	}
	if keyword := w.tokenBefore(swap.Start); keyword.Is("table") {
		swap.Start = keyword.Start
		swap.Before = "SELECT * FROM "
	}
	if table.Alias == nil {
		swap.After = " AS " + Syntax.Quote(table.Relname) + " "
	}
	if sample != nil {
		swap.Clause = sqltext.Span{Start: w.tokenBefore(int(sample.Location)).Start, End: w.bracketsEnd(int(sample.Location))}
		if sample.Repeatable != nil {
			swap.Clause.End = w.bracketsEnd(swap.Clause.End)
		}
	}
	return swap
}

// identifierEnd returns where the identifier that comes next ends, even one written U&"…" UESCAPE '…'.
func (w *walker) identifierEnd(from int) int {
	name := Syntax.Next(w.sql, from)
	if !name.Is("u") || !strings.HasPrefix(w.sql[name.End:], `&"`) {
		return name.End
	}
	name = Syntax.Next(w.sql, name.End+1)
	if escape := Syntax.Next(w.sql, name.End); escape.Is("uescape") {
		return Syntax.Next(w.sql, escape.End).End
	}
	return name.End
}

// bracketsEnd returns where the next pair of brackets closes.
func (w *walker) bracketsEnd(from int) int {
	depth := 0
	for token := range Syntax.Tokens(w.sql, from) {
		depth += token.Nesting()
		if depth == 0 && token.Is(")") {
			return token.End
		}
	}
	return w.stmt.End
}

// tokenBefore returns the token that ends last before a byte offset.
func (w *walker) tokenBefore(offset int) sqltext.Token {
	if w.tokens == nil {
		w.tokens = slices.Collect(Syntax.Tokens(w.sql[:w.stmt.End], w.stmt.Start))
	}
	at, _ := slices.BinarySearchFunc(w.tokens, offset, func(token sqltext.Token, offset int) int { return token.Start - offset })
	return w.tokens[max(at-1, 0)]
}

func (w *walker) starSpan(star *ast.ColumnRef) sqltext.Span {
	span := sqltext.Span{Start: int(star.Location), End: int(star.Location)}
	if len(star.Fields) > 1 {
		span.End = Syntax.Next(w.sql, w.identifierEnd(span.End)).End
	}
	span.End = Syntax.Next(w.sql, span.End).End
	return span
}

// listedNames finds the names after IF EXISTS, to which the tree gives no place.
func (w *walker) listedNames() []sqltext.Span {
	_, list := w.terms().Cut("exists")
	list = list.Skip(1)
	if last := len(list) - 1; last > 0 && list[last].IsAny("cascade", "restrict") && !list[last-1].IsAny(".", ",") {
		list = list[:last]
	}
	var spans []sqltext.Span
	for _, name := range list.Items() {
		spans = append(spans, name.Span())
	}
	return spans
}
