package duckdb

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// inspect has DuckDB parse exactly the text that would run, so that nothing rests on our own reading of comments and quotes.
func inspect(ctx context.Context, sql string) ([]engine.Statement, error) {
	sql, spaces, err := withPlainSpaces(sql)
	if err != nil {
		return nil, err
	}
	spans := syntax.Split(sql)
	statements := make([]engine.Statement, len(spans))
	for i, span := range spans {
		facts := &statements[i]
		facts.Span = span
		w := &walker{facts: facts, sql: span.Of(sql), base: span.Start, ctes: map[string]int{}}
		if err := w.readStatement(ctx); err != nil {
			return nil, shiftPosition(err, utf8.RuneCountInString(sql[:span.Start]))
		}
		for ; len(spaces) > 0 && spaces[0].Start < span.End; spaces = spaces[1:] {
			if spaces[0].Start > span.Start {
				facts.Edits = append(facts.Edits, sqltext.Edit{Span: spaces[0], Text: " "})
			}
		}
		facts.NumberPlaceholders(w.marks, "$")
		// The tree's objects are walked in no fixed order.
		slices.SortFunc(facts.Tables, func(a, b engine.TableRef) int {
			return cmp.Or(a.Start-b.Start, cmp.Compare(a.Name.String(), b.Name.String()))
		})
		slices.SortFunc(facts.Calls, func(a, b engine.Call) int { return cmp.Compare(a.Name.Name, b.Name.Name) })
	}
	return statements, nil
}

// shiftPosition moves an error's position, for SQL that ran with another prefix than its own.
func shiftPosition(err error, by int) error {
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Position > 0 {
		failure.Position = max(failure.Position+by, 0)
	}
	return err
}

// A walker gathers the facts of one statement, from its parse tree or else from its tokens.
type walker struct {
	facts *engine.Statement
	// sql is the statement alone, which starts at base in the inspected text.
	sql  string
	base int
	// prefix is the length of what was put before sql to have it parsed.
	prefix int
	// marks are the placeholders.
	marks []engine.Mark
	// ctes counts the common table expressions in scope, by name in lower case.
	ctes map[string]int
}

// absolute turns a span of the statement into one of the inspected text.
func (w *walker) absolute(span sqltext.Span) sqltext.Span {
	return sqltext.Span{Start: w.base + span.Start, End: w.base + span.End}
}

// edit has a part of the statement replaced before it runs.
func (w *walker) edit(span sqltext.Span, replacement string) {
	w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: w.absolute(span), Text: replacement})
}

// editRest is edit from an offset to the end.
func (w *walker) editRest(start int, replacement string) {
	w.edit(sqltext.Span{Start: start, End: len(w.sql)}, replacement)
}

// from returns the statement with spaces for all before an offset, so that positions in it stay the same.
func (w *walker) from(start int) string { return strings.Repeat(" ", start) + w.sql[start:] }

func (w *walker) readStatement(ctx context.Context) error {
	explain, start := cutExplain(w.sql)
	w.facts.Explains = start > 0
	if w.facts.Explains {
		w.edit(sqltext.Span{End: start}, explain)
	}
	first := syntax.Next(w.sql, start)
	w.facts.Verb = strings.ToUpper(first.Text)
	sql := w.from(start)
	switch w.facts.Verb {
	case "PRAGMA":
		w.readPragma(first)
		return nil
	case "INSERT", "UPDATE", "DELETE":
		// These have no tree as they stand, so that parsing them so would only give an error in better words.
		err := w.readChange(ctx, start)
		if err == nil {
			return nil
		}
		_, plainErr := parseQuery(ctx, sql)
		return cmp.Or(plainErr, err)
	case "CALL":
		// FROM f() means the same, and has a tree.
		w.edit(first.Span, "FROM")
		sql = sql[:first.Start] + "FROM" + sql[first.End:]
	}
	query, err := parseQuery(ctx, sql)
	if err != nil {
		return err
	}
	if query == nil {
		if err := checkPivots(ctx, sql); err != nil {
			return err
		}
		return w.readChange(ctx, start)
	}
	w.readQuery(query, start)
	return nil
}

// readQuery gathers the facts of a statement that is a query from an offset on.
func (w *walker) readQuery(query node, start int) {
	w.facts.Effect = engine.Reads
	if !w.facts.Explains {
		w.facts.Plannable = true
		w.readOrderAndLimit(query)
	}
	setting := w.shownSetting(query)
	if setting == "" {
		w.visit(query)
		w.noteDescribed()
		return
	}
	w.editRest(start, "SELECT current_setting("+sqltext.Literal(setting)+") AS "+syntax.Quote(setting))
	w.facts.Calls = []engine.Call{{Name: engine.Name{Name: "current_setting"}}}
}

// shownSetting returns the setting that a whole statement shows, or "". SHOW takes a table's name too.
func (w *walker) shownSetting(query node) string {
	from := child(query, "from_table")
	name := engine.LowerASCII(text(from, "table_name"))
	if w.facts.Verb == "SHOW" && text(from, "show_type") == "SHOW" && settingNames()[name] {
		return name
	}
	return ""
}

// readOrderAndLimit takes the outermost query.
func (w *walker) readOrderAndLimit(query node) {
	from := text(child(query, "from_table"), "type")
	w.facts.Ordered = from == "EXPRESSION_LIST" || from == "SHOW_REF"
	if from != "SHOW_REF" {
		w.facts.Limit.Form = engine.Appendable
	}
	for _, modifier := range children(query, "modifiers") {
		kind := text(modifier, "type")
		switch {
		case kind == "ORDER_MODIFIER":
			w.facts.Ordered = true
		case strings.HasPrefix(kind, "LIMIT"):
			w.facts.Limit = w.limitOf(modifier)
		}
	}
}

// limitOf describes a LIMIT or OFFSET clause. One that is not a plain number is Unlimitable:
// a subquery around it would rename repeated columns, and rows are streamed, so counting them is cheap.
func (w *walker) limitOf(modifier node) engine.Limit {
	count := child(modifier, "limit")
	literal := child(count, "literal")
	own := count != nil && text(literal, "kind") != "NULL_LITERAL"
	digits := syntax.Next(w.sql, w.location(count))
	rows, err := strconv.ParseInt(digits.Text, 10, 64)
	if err != nil || digits.Text != text(literal, "text") || text(modifier, "limit_type") == "PERCENTAGE" {
		return engine.Limit{Own: own}
	}
	return engine.Limit{Own: own, Form: engine.LiteralLimit, Rows: rows, Span: w.absolute(digits.Span)}
}
