package trino

import (
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

func (h home) inspect(sql string) []engine.Statement {
	var statements []engine.Statement
	for _, terms := range split(Syntax.Terms(sql, sqltext.Span{End: len(sql)})) {
		facts := h.walk(unbracketed(terms)).facts
		statements = append(statements, *facts)
		if facts.Verb == "WITH FUNCTION" {
			break // the semicolons that follow may be those of its body
		}
	}
	return statements
}

// unbracketed takes off the brackets around a whole query. Trino would drop an ORDER BY within them.
func unbracketed(terms sqltext.Terms) sqltext.Terms {
	for terms[0].Is("(") && terms.At(1).IsAny(queryStarts...) {
		inside, _ := terms.Bracketed()
		if len(inside) != len(terms)-2 {
			break
		}
		terms = inside
	}
	return terms
}

// split parts a script at every semicolon.
func split(terms sqltext.Terms) (statements []sqltext.Terms) {
	start := 0
	for i := range len(terms) + 1 {
		if i < len(terms) && !terms[i].Is(";") {
			continue
		}
		if i > start {
			statements = append(statements, terms[start:i])
		}
		start = i + 1
	}
	return statements
}

var queryStarts = []string{"select", "with", "values", "table", "("}

// walk takes one statement.
func (h home) walk(terms sqltext.Terms) *walker {
	w := &walker{home: h, facts: &engine.Statement{Span: terms.Span(), Effect: engine.Reads, Verb: "SELECT"}, named: map[int]bool{}}
	query := terms
	if terms[0].Is("explain") {
		w.facts.Explains, w.facts.Ordered = true, true
		query = pastExplain(terms)
	}
	switch first := query.At(0); {
	case first.IsAny(queryStarts...):
		w.query(query, nil)
		w.describeEnding(query)
	case first.IsAny("show", "describe", "desc") && !w.facts.Explains:
		w.show(query)
	default:
		w.refuse(first)
	}
	w.closeOtherNames(terms)
	w.facts.NumberPlaceholders(placeholders(terms), "?")
	return w
}

// placeholders passes over the PATTERN of a row pattern match, where ? and $ belong to the pattern.
func placeholders(terms sqltext.Terms) (marks []engine.Mark) {
	for len(terms) > 0 {
		term := terms[0]
		terms = terms[1:]
		switch {
		case term.Is("pattern") && terms.At(0).Is("("):
			_, terms = terms.Bracketed()
		case term.Kind == sqltext.Placeholder:
			marks = append(marks, engine.Mark{Span: term.Span, Name: term.Text[1:]})
		}
	}
	return marks
}

// refuse takes the first word of a statement that is no read.
func (w *walker) refuse(verb sqltext.Token) {
	w.facts.Refuse(strings.ToUpper(verb.Text[:min(len(verb.Text), 30)]))
	if verb.IsAny("begin", "start", "commit", "rollback") {
		w.facts.Effect = engine.ControlsTransaction
	}
}

func pastExplain(terms sqltext.Terms) sqltext.Terms {
	terms = terms[1:].Past("analyze").Past("verbose")
	if terms.At(0).Is("(") && terms.At(1).IsAny("type", "format") {
		_, terms = terms.Bracketed()
	}
	return terms
}

// describeEnding tells of the outermost ORDER BY and LIMIT.
func (w *walker) describeEnding(query sqltext.Terms) {
	if w.facts.Explains {
		return
	}
	w.facts.Plannable = true
	_, order := query.Cut("order")
	w.facts.Ordered = len(order) > 0
	_, ending := query.Cut(endings...)
	for len(ending) > 0 && !startsEnding(ending) {
		_, ending = ending[1:].Cut(endings...)
	}
	_, limit := ending.Cut("limit")
	rows, err := strconv.ParseInt(limit.At(1).Text, 10, 64)
	switch {
	case len(ending) == 0:
		w.facts.Limit.Form = engine.Appendable
	case err == nil:
		w.facts.Limit = engine.Limit{Own: true, Form: engine.LiteralLimit, Rows: rows, Span: limit[1].Span}
	default:
		w.facts.Limit.Own = len(limit) > 0 && !limit.At(1).Is("all") || ending.Has("fetch")
	}
}

var endings = []string{"limit", "offset", "fetch"}

// startsEnding tells LIMIT, OFFSET and FETCH from names, which they can be too.
func startsEnding(terms sqltext.Terms) bool {
	next := terms.At(1)
	return terms[0].IsAny("limit", "offset") && (isCount(next) || next.Is("all")) || terms[0].Is("fetch") && next.IsAny("first", "next")
}
