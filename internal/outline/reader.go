package outline

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// maxDepth is far past what people nest, and keeps the stack small.
const maxDepth = 100

// Read outlines one query. tables gives nil for a name that the caller may not see. It returns nil if it cannot follow the statement.
func Read(sql string, syntax sqltext.Syntax, tables func(engine.Name) *Table) *Outline {
	r := &reader{outline: &Outline{}, sql: sql, syntax: syntax, tables: tables}
	r.outline.Query = r.whole()
	if r.outline.Query == nil {
		return nil
	}
	r.outline.link()
	return r.outline
}

// whole reads all of the text as one query, or returns nil.
func (r *reader) whole() *Query {
	r.terms = r.syntax.Terms(r.sql, sqltext.Span{End: len(r.sql)})
	r.outline.Exprs = slices.Grow(r.outline.Exprs, len(r.terms)/2+1)
	query := r.query()
	if r.lost || r.at < len(r.terms) {
		return nil
	}
	return query
}

// A reader goes through the terms of a statement. Once it is lost, it is at their end.
type reader struct {
	outline *Outline
	sql     string
	syntax  sqltext.Syntax
	tables  func(engine.Name) *Table
	terms   sqltext.Terms
	at      int
	depth   int
	lost    bool
	place
	// spare is room for expressions, which are made by the handful.
	spare []Expr
}

// A place is where in a statement the reader is.
type place struct {
	current *Select
	clause  Clause
	with    []*CTE
}

func (r *reader) peek() sqltext.Token { return r.terms.At(r.at) }

func (r *reader) ahead(count int) sqltext.Token { return r.terms.At(r.at + count) }

func (r *reader) atEnd() bool { return r.at >= len(r.terms) }

func (r *reader) next() sqltext.Token {
	term := r.peek()
	if r.atEnd() {
		r.giveUp()
	} else {
		r.at++
	}
	return term
}

// sees reports whether one of the words or symbols comes next.
func (r *reader) sees(texts ...string) bool { return r.peek().IsAny(texts...) }

// take passes over the next term if it is one of the words or symbols, and reports whether it was.
func (r *reader) take(texts ...string) bool {
	seen := r.sees(texts...)
	if seen {
		r.at++
	}
	return seen
}

func (r *reader) expect(text string) {
	if !r.take(text) {
		r.giveUp()
	}
}

func (r *reader) giveUp() {
	r.lost = true
	r.at = len(r.terms)
}

// descend must be followed by a call of ascend.
func (r *reader) descend() {
	r.depth++
	if r.depth > maxDepth {
		r.giveUp()
	}
}

func (r *reader) ascend() { r.depth-- }

// skipTo stops before one of the words that stands outside brackets, or where the enclosing brackets close.
func (r *reader) skipTo(texts ...string) {
	skipped, _ := r.terms[r.at:].Cut(texts...)
	r.at += len(skipped)
}

// skipBrackets passes over any that come next, and returns what is within them.
func (r *reader) skipBrackets() sqltext.Terms {
	if !r.sees("(") {
		return nil
	}
	inside, after := r.terms[r.at:].Bracketed()
	r.at = len(r.terms) - len(after)
	return inside
}

// names reads any list of names in brackets.
func (r *reader) names() []string {
	var names []string
	for _, item := range r.skipBrackets().Items() {
		names = append(names, item.At(0).Name())
	}
	return names
}

// spanFrom runs from a term to the last that was passed.
func (r *reader) spanFrom(first sqltext.Token) sqltext.Span {
	return sqltext.Span{Start: first.Start, End: max(r.terms.At(r.at-1).End, first.Start)}
}

// keywords end an expression or a source, and so are no alias unless AS comes first.
var keywords = engine.NewNameSet(`select from where group having order limit offset fetch window qualify union intersect except for
	join inner left right full cross natural straight_join asof positional semi anti on using use force ignore indexed tablesample
	and or not when then else end as asc desc with`)

func (r *reader) seesKeyword() bool {
	term := r.peek()
	return term.Kind == sqltext.Word && keywords[strings.ToLower(term.Text)]
}

// alias returns a term with no text if there is none.
func (r *reader) alias() sqltext.Token {
	if r.take("as") || (r.peek().IsName() || r.peek().Kind == sqltext.String) && !r.seesKeyword() {
		return r.next()
	}
	return sqltext.Token{}
}
