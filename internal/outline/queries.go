package outline

import (
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

var setOperations = []string{"union", "intersect", "except"}

// seesQuery reports whether a query comes next, in brackets or not.
func (r *reader) seesQuery() bool {
	brackets := 0
	for r.ahead(brackets).Is("(") {
		brackets++
	}
	if !r.ahead(brackets).IsAny("select", "with", "values", "from") {
		return false
	}
	if brackets == 0 {
		return true
	}
	_, after := r.terms[r.at:].Bracketed()
	return after.At(0).IsAny(setOperations...) || after.At(0).IsAny(")", "order", "limit", "")
}

// subquery reads a query and the bracket that closes it.
func (r *reader) subquery() *Query {
	q := r.query()
	r.expect(")")
	return q
}

func (r *reader) query() *Query {
	r.descend()
	defer r.ascend()
	around := r.place
	defer func() { r.place = around }()

	first := r.peek()
	q := &Query{Intersects: true}
	r.withClause()
	r.arm(q, around.current)
	for r.sees(setOperations...) {
		q.Intersects = r.next().Is("intersect") && q.Intersects
		r.take("all", "distinct")
		if r.take("by") {
			r.expect("name")
		}
		r.arm(q, around.current)
	}
	if r.lost {
		return q
	}
	r.current = q.Arms[0]
	r.ending(q)
	q.Span = r.spanFrom(first)
	return q
}

func (r *reader) withClause() {
	if !r.take("with") {
		return
	}
	recursive := r.take("recursive")
	for more := true; more; more = r.take(",") {
		name := r.next()
		cte := &CTE{Recursive: recursive, name: name.Name(), columns: r.names()}
		r.skipTo("as")
		r.expect("as")
		r.skipTo("(")
		r.expect("(")
		cte.query = r.subquery()
		cte.Span = r.spanFrom(name)
		r.with = append(slices.Clip(r.with), cte)
	}
}

// arm adds to a query one select, or all those within a pair of brackets.
func (r *reader) arm(q *Query, outer *Select) {
	r.current = outer
	if r.take("(") {
		inner := r.subquery()
		for _, arm := range inner.Arms {
			arm.Query = q
		}
		q.Arms = append(q.Arms, inner.Arms...)
		q.Intersects = q.Intersects && inner.Intersects
		q.Limited = q.Limited || inner.Limited
		return
	}
	s := &Select{Query: q, SQL: r.sql, With: r.with, outer: outer}
	r.current = s
	q.Arms = append(q.Arms, s)
	r.outline.Selects = append(r.outline.Selects, s)
	if r.take("values") {
		r.skipTo(setOperations...)
	} else {
		r.clauses(s)
	}
}

func (r *reader) clauses(s *Select) {
	// DuckDB lets FROM come first, and then needs no list.
	r.from(s)
	if s.Sources == nil || r.sees("select") {
		r.list(s)
	} else {
		s.Items = []Item{{Expr: r.add(Expr{Kind: Star}, r.peek())}}
	}
	r.from(s)
	if r.take("where") {
		s.Where = r.in(InWhere)
	}
	if r.take("group") {
		r.groups(s)
	}
	for r.sees("having", "qualify", "window") {
		if r.next().Is("window") {
			r.skipTo("qualify", "order", "limit", "offset", "fetch", "union", "intersect", "except")
		} else {
			r.in(InHaving)
		}
	}
}

// in reads an expression of a clause.
func (r *reader) in(clause Clause) *Expr {
	r.clause = clause
	return r.expr(0)
}

func (r *reader) list(s *Select) {
	r.expect("select")
	s.Distinct = r.take("distinct")
	if s.Distinct && r.take("on") {
		r.skipBrackets()
	}
	s.CountsAll = r.sees("sql_calc_found_rows")
	r.take("all", "straight_join", "sql_no_cache", "sql_calc_found_rows")
	for more := true; more && !r.sees("from"); more = r.take(",") {
		s.Items = append(s.Items, Item{Expr: r.in(InList), Alias: r.alias().Name()})
		s.ListEnd = r.ahead(-1).End
	}
}

func (r *reader) groups(s *Select) {
	r.expect("by")
	s.Aggregates = true
	if r.take("all") {
		for _, item := range s.Items {
			if !item.Expr.Has((*Expr).IsAggregate) {
				s.Groups = append(s.Groups, item.Expr)
			}
		}
		return
	}
	for more := true; more; more = r.take(",") {
		if r.sees("grouping") && r.ahead(1).Is("sets") {
			r.at++
		}
		group := s.itemNumbered(r.in(InGroup))
		if group.Is(Call, "rollup", "cube", "sets") {
			s.RollsUp = true
		} else {
			s.Groups = append(s.Groups, group)
		}
	}
	if r.take("with") {
		r.expect("rollup")
		s.RollsUp = true
	}
}

// itemNumbered returns the expression of the item that a number means, and any other as it is.
func (s *Select) itemNumbered(e *Expr) *Expr {
	number, _ := strconv.Atoi(e.Text)
	if e.Kind != Number || number < 1 || number > len(s.Items) {
		return e
	}
	for _, item := range s.Items[:number] {
		if item.Expr.Kind == Star {
			return e
		}
	}
	return s.Items[number-1].Expr
}

// ending reads ORDER BY, LIMIT and the like.
func (r *reader) ending(q *Query) {
	s := q.Arms[0]
	r.clause = InOrder
	keys, directions := r.orderBy()
	q.Directions = directions
	for _, key := range keys {
		s.Order = append(s.Order, s.itemNumbered(key))
	}
	if r.sees("limit", "offset", "fetch") {
		q.Limited = true
		q.OneRow = r.sees("limit") && r.ahead(1).Is("1") && !r.ahead(2).Is(",")
		start := r.at
		r.skipTo()
		for _, term := range r.terms[start:r.at] {
			rows, _ := strconv.Atoi(term.Text)
			q.Reads += rows
		}
	}
}

func (r *reader) orderBy() (keys []*Expr, directions []Direction) {
	if !r.take("order") {
		return nil, nil
	}
	r.expect("by")
	for more := true; more; more = r.take(",") {
		keys = append(keys, r.expr(0))
		direction := Direction{Descends: r.sees("desc")}
		r.take("asc", "desc")
		if r.take("nulls") {
			direction.NullsLow = r.next().Is("last") == direction.Descends
		}
		directions = append(directions, direction)
	}
	return keys, directions
}

func (r *reader) from(s *Select) {
	if r.take("from") {
		first := r.peek()
		r.joins(s)
		s.From = r.spanFrom(first)
	}
}

var joinWords = []string{"natural", "inner", "left", "right", "full", "outer", "cross", "asof", "positional", "semi", "anti"}

func (r *reader) joins(s *Select) {
	r.descend()
	defer r.ascend()
	first := len(s.Sources)
	r.source(s)
	for !r.lost {
		start := r.at
		for r.sees(joinWords...) {
			r.at++
		}
		words := r.terms[start:r.at]
		if !r.take(",", "join", "straight_join") {
			return
		}
		joined := len(s.Sources)
		r.source(s)
		r.condition(s.Sources[len(s.Sources)-1], words)
		for i, source := range s.Sources[first:] {
			isLeft := first+i < joined
			source.Optional = source.Optional || words.Has("full") || words.Has("left", "anti") && !isLeft || words.Has("right") && isLeft
		}
	}
}

func (r *reader) condition(source *Source, words sqltext.Terms) {
	source.natural = words.Has("natural")
	source.Single = words.Has("asof", "positional", "semi", "anti")
	if r.take("on") {
		on := r.in(InFrom)
		if source.On != nil {
			on = r.add(Expr{Kind: Operator, Op: "and", Args: []*Expr{source.On, on}}, r.peek())
		}
		source.On = on
	} else if r.take("using") {
		source.Using = r.names()
	}
}

// source adds one source to a select, or all those of a join in brackets.
func (r *reader) source(s *Select) {
	r.take("lateral")
	first := r.peek()
	source := &Source{Select: s}
	switch {
	case !r.take("("):
		r.namedSource(source)
	case r.seesQuery():
		source.Query = r.subquery()
	default:
		r.joins(s)
		r.expect(")")
		if len(s.Sources) == 0 {
			s.Sources = append(s.Sources, source)
		}
		return
	}
	if r.sees("with") && r.ahead(1).Is("ordinality") {
		r.at += 2
	}
	if alias := r.alias(); alias.Text != "" {
		source.Alias = alias
	}
	if renames := r.names(); renames != nil {
		source.renames = renames
	}
	r.hints()
	source.Span = r.spanFrom(first)
	if source.Query != nil {
		source.Query.Readers = append(source.Query.Readers, source)
	}
	s.Sources = append(s.Sources, source)
}

func (r *reader) namedSource(source *Source) {
	r.take("only")
	source.Alias = r.next()
	name := engine.Name{Name: r.folded(source.Alias)}
	for r.take(".") {
		source.Alias = r.next()
		if r.syntax.Catalogs {
			name.Name = name.String()
		}
		name = engine.Name{Schema: name.Name, Name: r.folded(source.Alias)}
	}
	if r.sees("(") {
		r.skipBrackets()
		return
	}
	for _, cte := range slices.Backward(r.with) {
		if name.Schema == "" && strings.EqualFold(cte.name, name.Name) {
			source.Query = cte.query
			source.renames = cte.columns
			return
		}
	}
	source.Table = r.tables(name)
	if source.Table != nil && source.Table.View != "" {
		r.view(source)
	}
}

// maxViews bounds the work on views that each read others several times.
const maxViews = 100

// view puts a view's query in the place of its table, unless that cannot be followed.
func (r *reader) view(source *Source) {
	o := r.outline
	o.views++
	if o.views > maxViews {
		return
	}
	selects, exprs := len(o.Selects), len(o.Exprs)
	query := (&reader{outline: o, sql: source.Table.View, syntax: r.syntax, tables: r.tables, depth: r.depth}).whole()
	if query == nil {
		o.Selects, o.Exprs = o.Selects[:selects], o.Exprs[:exprs]
		return
	}
	source.renames = source.Table.Facts.ColumnNames()
	source.Table, source.Query = nil, query
}

func (r *reader) folded(name sqltext.Token) string {
	if name.Kind == sqltext.Word && r.syntax.FoldsToLower {
		return engine.LowerASCII(name.Text)
	}
	return name.Name()
}

// hints passes over what may follow a table's alias.
func (r *reader) hints() {
	for r.take("use", "force", "ignore", "tablesample") {
		r.skipTo("(")
		r.skipBrackets()
	}
	if r.take("repeatable") {
		r.skipBrackets()
	}
	if r.take("indexed") {
		r.expect("by")
		r.next()
	}
}
