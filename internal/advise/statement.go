package advise

import (
	"context"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/outline"
)

// A statement is a query as an index sees it.
type statement struct {
	Query
	place  int
	blocks []*block
	// planned is true if the planner can be asked about it.
	planned bool
	// candidates are those that it could use, and weight what each unit of its cost counts for.
	candidates []*candidate
	weight     float64

	blockOf map[*outline.Select]*block
	visitOf map[*outline.Source]*visit
	// unknown stands for any source whose rows cannot be told, such as a function or a CTE within itself.
	unknown *block
}

// A block is a select with the subqueries that a planner merges into it.
type block struct {
	top    *outline.Select
	visits []*visit
	// order is what it sorts or groups by, if all of that is of one visit. sorts is true if it does either.
	order   []engine.IndexKey
	ordered *visit
	sorts   bool
	// wanted is how many of its first rows are enough, or 0.
	wanted float64
}

// A visit is one mention of a table.
type visit struct {
	table *table
	block *block
	// follows is true if an outer join reads it after the others.
	follows bool
	filters []*filter
	// choices holds, for each OR whose every side an index could serve, a filter of each side.
	choices [][]*filter
	joins   []join
	// used holds the columns that are needed of it.
	used []string
}

// A join is a key that equals something from elsewhere: another visit of the block, or a row of another block.
type join struct {
	key engine.IndexKey
	// One of these is set. other is the visit's side of the equality.
	visit *visit
	block *block
	other engine.IndexKey
}

// read returns nil if a query's structure cannot be followed.
func (a *advisor) read(ctx context.Context, query Query) *statement {
	o := outline.Read(query.SQL, a.explorer.Syntax, func(name engine.Name) *outline.Table { return a.outlined(ctx, name) })
	if o == nil {
		return nil
	}
	s := &statement{Query: query, blockOf: map[*outline.Select]*block{}, visitOf: map[*outline.Source]*visit{}}
	s.unknown = &block{top: &outline.Select{}}
	// Nothing reads the CTE that some are in.
	selects := slices.DeleteFunc(o.Selects, func(sel *outline.Select) bool { return !isRun(sel.Query, o.Query) })
	for _, sel := range selects {
		for _, source := range sel.Sources {
			if source.Table != nil && isIndexable(source.Table.Facts) {
				b := s.block(sel)
				s.visitOf[source] = &visit{table: a.table(source.Table.Facts), block: b, follows: isOptional(source)}
				b.visits = append(b.visits, s.visitOf[source])
			}
		}
	}
	if len(s.visitOf) > maxVisits || slices.ContainsFunc(s.blocks, func(b *block) bool { return len(b.visits) > maxJoined }) {
		return nil
	}
	for _, sel := range selects {
		a.readConditions(s, sel)
	}
	for _, e := range o.Exprs {
		s.noteUse(e)
	}
	for _, b := range s.blocks {
		s.readOrder(b, o.Query)
	}
	return s
}

// The time to price a block grows with the cube of its visits.
const maxJoined, maxVisits = 24, 200

func isRun(q, outermost *outline.Query) bool {
	return q == outermost || q.Holder != nil || q.Readers != nil
}

func (a *advisor) outlined(ctx context.Context, name engine.Name) *outline.Table {
	facts := a.Exposure.Catalog.Table(name)
	if !a.Exposure.Observable(facts) {
		return nil
	}
	if _, asked := a.views[facts]; !asked && facts.Kind == engine.ViewKind {
		a.views[facts] = a.ViewSQL(ctx, facts)
	}
	return &outline.Table{Facts: facts, Columns: a.Exposure.Columns(facts), View: a.views[facts]}
}

func isIndexable(table *engine.Table) bool {
	return table.Kind == "" || table.Kind == engine.MaterializedKind
}

func (s *statement) block(sel *outline.Select) *block {
	if s.blockOf[sel] != nil {
		return s.blockOf[sel]
	}
	if into := mergedInto(sel); into != nil {
		s.blockOf[sel] = s.block(into)
	} else {
		s.blockOf[sel] = &block{top: sel}
		s.blocks = append(s.blocks, s.blockOf[sel])
	}
	return s.blockOf[sel]
}

// mergedInto returns the select that takes in a plain subquery of its FROM, or one behind IN or EXISTS in its WHERE.
func mergedInto(sel *outline.Select) *outline.Select {
	q := sel.Query
	switch {
	case sel.Aggregates || sel.Distinct || q.Limited || len(q.Arms) > 1:
		return nil
	case len(q.Readers) == 1:
		return q.Readers[0].Select
	case q.Holder == nil:
		return nil
	}
	test := q.Holder
	if test.Parent.Is(outline.Operator, "in") && !test.Parent.Negated {
		test = test.Parent
	} else if test.Op != "exists" {
		return nil
	}
	if slices.Contains(test.Select.Where.Conjuncts(), test) {
		return test.Select
	}
	return nil
}

func isOptional(source *outline.Source) bool {
	readers := source.Select.Query.Readers
	return source.Optional || len(readers) == 1 && mergedInto(source.Select) != nil && isOptional(readers[0])
}

// keyOf returns the visit and the key that an expression is, through any subqueries that a condition could pass into.
func (s *statement) keyOf(e *outline.Expr) (*visit, engine.IndexKey) {
	var key engine.IndexKey
	for e != nil {
		switch {
		case e.Is(outline.Call, "lower", "upper") && len(e.Args) == 1 && key.Function == "":
			key.Function = e.Op
			e = e.Args[0]
		case e.Kind == outline.Cast && engine.FamilyOf(e.Op) == engine.TextFamily && engine.FamilyOf(e.Args[0].Origin().Type) == engine.TextFamily:
			e = e.Args[0]
		case e.Kind != outline.Column || e.Source != nil && e.Source.Query != nil && e.Source.Query.Limited:
			return nil, key
		case s.visitOf[e.Source] != nil:
			key.Column = e.Origin().Column
			if key.Column == "" {
				return nil, key
			}
			return s.visitOf[e.Source], key
		default:
			e = e.Definition()
		}
	}
	return nil, key
}

// noteUse takes the columns that an expression needs. The star of count(*) or of EXISTS needs none, and that of a subquery only those that are used of it.
func (s *statement) noteUse(e *outline.Expr) {
	use := func(e *outline.Expr) {
		if v, key := s.keyOf(e); v != nil {
			v.used = engine.Union(v.used, []string{key.Column})
		}
	}
	switch {
	case e.Kind == outline.Column:
		use(e)
	case e.Kind == outline.Star && e.Parent == nil && e.Select.Query.Holder == nil && e.Select.Query.Readers == nil:
		for _, output := range e.Select.Outputs() {
			use(output.Expr)
		}
	}
}

// usualPage is taken for a LIMIT that has no number.
const usualPage = 100

// readOrder takes a lone min or max for a sort of which one row is wanted.
func (s *statement) readOrder(b *block, outermost *outline.Query) {
	sel, q := b.top, b.top.Query
	keys, directions := sel.Order, q.Directions
	switch {
	case len(q.Arms) > 1:
		return
	case len(sel.Groups) > 0:
		keys, directions = sel.Groups, nil
	case sel.Aggregates && len(sel.Items) == 1 && sel.Items[0].Expr.Is(outline.Call, "min", "max") && len(sel.Items[0].Expr.Args) == 1:
		keys, directions = sel.Items[0].Expr.Args, nil
		b.wanted = 1
	case sel.Aggregates:
		return
	case sel.Distinct:
		keys, directions = nil, nil
		for _, output := range sel.Outputs() {
			keys = append(keys, output.Expr)
		}
	case sel.CountsAll:
	case q.Limited && q.Reads > 0:
		b.wanted = float64(q.Reads)
	case q.Limited:
		b.wanted = usualPage
	case q != outermost && q.Holder.Is(outline.Subquery, "exists"):
		b.wanted = 1
	}
	b.sorts = len(keys) > 0
	s.takeOrder(b, keys, directions)
}

func (s *statement) takeOrder(b *block, keys []*outline.Expr, directions []outline.Direction) {
	var ordered *visit
	var order []engine.IndexKey
	for i, e := range keys {
		v, key := s.keyOf(e)
		if v == nil || v.block != b || ordered != nil && v != ordered {
			return
		}
		// An index can be read backwards, so only a change of direction matters.
		if directions != nil {
			key.Descends = directions[i].Descends != directions[0].Descends
			key.NullsLow = directions[i].NullsLow
		}
		key.Serves = engine.ByValue
		ordered, order = v, append(order, key)
	}
	b.ordered, b.order = ordered, order
}
