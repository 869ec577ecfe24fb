package advise

import (
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/outline"
)

// A filter is a condition on one visit alone.
type filter struct {
	// key has in Serves what an index must be able to do. Its Column is "" if none could serve the filter.
	key engine.IndexKey
	// several is true if it takes more than one value, and so an index gives its rows in no further order.
	several bool
	// columns are those that it involves.
	columns []string
	// test is the condition in the table's own terms, with the placeholders of values. It is "" if it needs one that is unknown.
	test   string
	values []engine.Value
	// hindrance, if set, is why no index can serve it as it is written.
	hindrance string
	// passes tells it of each row of the sample, and is nil if that could not be asked.
	passes []bool
	// place is its place among those that were tried on the table.
	place int
}

func (f *filter) isEquality() bool { return f.key.Serves == engine.ByEquality }

func (a *advisor) readConditions(s *statement, sel *outline.Select) {
	conditions := sel.Where.Conjuncts()
	for i, source := range sel.Sources {
		conditions = append(conditions, source.On.Conjuncts()...)
		for _, name := range source.Using {
			at := slices.IndexFunc(sel.Sources[:i], func(earlier *outline.Source) bool { return earlier.Place(name) >= 0 })
			if at >= 0 {
				column := func(source *outline.Source) *outline.Expr {
					return &outline.Expr{Kind: outline.Column, Text: name, Source: source, Select: sel}
				}
				s.equate(column(source), column(sel.Sources[at]))
			}
		}
	}
	slices.SortStableFunc(conditions, func(a, b *outline.Expr) int { return a.Start - b.Start })
	for _, e := range conditions {
		a.readCondition(s, e)
	}
}

func (a *advisor) readCondition(s *statement, e *outline.Expr) {
	if v, f := a.filterOf(s, e); v != nil {
		v.filters = append(v.filters, f)
		a.readChoice(s, e, v)
		// A planner turns an outer join into a plain one once the WHERE needs its rows.
		v.follows = v.follows && (e.Clause != outline.InWhere || f.key.Column == "" || e.Is(outline.Operator, "is", "isnull"))
		return
	}
	switch {
	case e.Is(outline.Operator, "=") && e.Args[1].Kind == outline.Subquery && !e.Args[1].Query.Arms[0].Correlated, e.Is(outline.Operator, "in") && !e.Negated && e.Args[len(e.Args)-1].Kind == outline.Subquery:
		if inner := e.Args[len(e.Args)-1].Query.Arms[0]; len(inner.Items) == 1 {
			s.equate(e.Args[0], inner.Items[0].Expr)
		}
	case e.Is(outline.Operator, "="):
		s.equate(e.Args[0], e.Args[1])
	}
}

// equate gives each side that is a key a join to the other.
func (s *statement) equate(left, right *outline.Expr) {
	for _, sides := range [][2]*outline.Expr{{left, right}, {right, left}} {
		v, key := s.keyOf(sides[0])
		if v == nil || v.block != s.block(sides[0].Select) {
			continue
		}
		key.Serves = engine.ByEquality
		v.used = engine.Union(v.used, []string{key.Column})
		switch partner, other := s.keyOf(sides[1]); {
		case partner == v:
		case partner != nil && partner.block == v.block:
			v.joins = append(v.joins, join{key: key, visit: partner, other: other})
		default:
			if feeder := s.feederOf(sides[1]); feeder != nil && feeder != v.block && !isWithin(feeder, v.block) {
				v.joins = append(v.joins, join{key: key, block: feeder})
			}
		}
	}
}

// feederOf returns the block whose rows an expression is made of, or nil.
func (s *statement) feederOf(e *outline.Expr) *block {
	switch {
	case e.Kind != outline.Column:
		return s.block(e.Select)
	case e.Source == nil:
		return nil
	case e.Source.Query != nil:
		return s.block(e.Source.Query.Arms[0])
	case s.visitOf[e.Source] == nil:
		return s.unknown
	default:
		return s.block(e.Source.Select)
	}
}

// isWithin reports whether a block runs for each row of another, and so cannot come before it.
func isWithin(inner, outer *block) bool {
	return inner.top.Correlated && inner.top.Query.Start > outer.top.Query.Start
}

// filterOf returns no visit unless a condition needs nothing but one visit's columns.
func (a *advisor) filterOf(s *statement, e *outline.Expr) (*visit, *filter) {
	var owner *visit
	var edits []sqltext.Edit
	f := &filter{}
	for part := range e.Parts() {
		if part.Kind == outline.Subquery {
			return nil, nil
		}
		if part.Kind != outline.Column {
			continue
		}
		v, key := s.keyOf(part)
		if v == nil || owner != nil && v != owner {
			return nil, nil
		}
		owner = v
		f.columns = engine.Union(f.columns, []string{key.Column})
		edits = append(edits, sqltext.Edit{Span: part.Span, Text: " " + a.keySQL(key) + " "})
	}
	if owner == nil {
		return nil, nil
	}
	if s.Values != nil || !e.Has(func(part *outline.Expr) bool { return part.Kind == outline.Parameter }) {
		f.test, f.values = sqltext.Apply(e.Select.SQL, e.Span, edits).SQL, s.Values
	}
	a.classify(s, e, owner, f)
	return owner, f
}

func (a *advisor) keySQL(key engine.IndexKey) string {
	if key.Function != "" {
		return key.Function + "(" + a.explorer.Syntax.Quote(key.Column) + ")"
	}
	return a.explorer.Syntax.Quote(key.Column)
}

func isConstant(e *outline.Expr) bool {
	return !e.Has(func(part *outline.Expr) bool { return part.Kind == outline.Column })
}

// classify finds how an index could serve a filter.
func (a *advisor) classify(s *statement, e *outline.Expr, v *visit, f *filter) {
	subject, values, serves := e, []*outline.Expr(nil), engine.ByEquality
	switch {
	case e.Kind == outline.Column:
	case e.Is(outline.Operator, "not") && e.Args[0].Kind == outline.Column:
		subject = e.Args[0]
	case e.Kind != outline.Operator || e.Negated && !e.Is(outline.Operator, "is"):
		return
	case e.Is(outline.Operator, "=", "<", ">", "<=", ">=", "<=>") && isConstant(e.Args[0]):
		subject, values = e.Args[1], e.Args[:1]
	case e.Is(outline.Operator, "=", "<", ">", "<=", ">=", "<=>", "in", "between", "is", "isnull", "like", "~~"):
		subject, values = e.Args[0], e.Args[1:]
	default:
		return
	}
	if e.Is(outline.Operator, "in") && len(values) == 0 || slices.ContainsFunc(values, func(value *outline.Expr) bool { return !isConstant(value) }) {
		return
	}
	switch {
	case e.Is(outline.Operator, "<", ">", "<=", ">=", "between") || e.Negated:
		serves = engine.ByOrder
	case e.Is(outline.Operator, "like", "~~"):
		serves = engine.ByPrefix
	}
	owner, key := s.keyOf(subject)
	f.hindrance = a.hindrance(s, subject, values, serves, v, f)
	if owner != nil && f.hindrance == "" && (serves != engine.ByPrefix || s.textOf(values[0]) != "") {
		f.key = key
		f.key.Serves = serves
		f.several = e.Is(outline.Operator, "in") && (len(values) > 1 || values[0].Kind == outline.Other) || len(values) == 1 && values[0].Is(outline.Call, "any")
	}
}

// textOf returns that of a string or of a parameter, or "".
func (s *statement) textOf(e *outline.Expr) string {
	switch e.Kind {
	case outline.Cast:
		return s.textOf(e.Args[0])
	case outline.String:
		return e.Text
	default:
		return s.valueOf(e).String()
	}
}

// valueOf returns NULL unless an expression is a parameter whose value is known.
func (s *statement) valueOf(e *outline.Expr) engine.Value {
	var number int
	if e.Kind == outline.Parameter {
		_, _ = fmt.Sscan(e.Text[1:], &number)
	}
	if number < 1 || number > len(s.Values) {
		return engine.Value{}
	}
	return s.Values[number-1]
}

func (a *advisor) hindrance(s *statement, subject *outline.Expr, values []*outline.Expr, serves engine.Lookup, v *visit, f *filter) string {
	name := a.explorer.Name(v.table.facts, f.columns[0])
	owner, key := s.keyOf(subject)
	isNumber := func(value *outline.Expr) bool {
		return value.Kind == outline.Number || s.valueOf(value).Kind == engine.Integer
	}
	isText := engine.FamilyOf(v.table.facts.Column(f.columns[0]).Type) == engine.TextFamily
	switch forms := a.explorer.Forms; {
	case owner == nil && len(f.columns) == 1, key.Function != "" && a.CreateIndexSQL(engine.NewIndex{Table: v.table.facts, Keys: []engine.IndexKey{key}}) == "":
		return "A condition computes with " + name + ", so only an index on that very expression could serve it. If you can, compare the column itself."
	case serves == engine.ByPrefix && values[0].Kind == outline.Parameter && s.Values == nil:
		return "An index on " + name + " serves a LIKE only if its pattern starts with text. Give the parameters."
	case serves == engine.ByPrefix && strings.IndexAny(s.textOf(values[0]), "%_") == 0:
		return "No plain index on " + name + " can serve a LIKE that starts with a wildcard. That takes a full-text or trigram index."
	case isText && forms.ConvertsAnyText && !forms.LooseTypes && slices.ContainsFunc(values, isNumber):
		return "No index on " + name + " can serve a comparison with a number, since it is text. Put the value in quotes."
	default:
		return ""
	}
}

// readChoice takes the first filter that an index could serve from each side of an OR.
func (a *advisor) readChoice(s *statement, e *outline.Expr, v *visit) {
	var choice []*filter
	for sides := []*outline.Expr{e}; len(sides) > 0; sides = sides[1:] {
		if sides[0].Is(outline.Operator, "or") {
			sides = append(sides, sides[0].Args...)
			continue
		}
		var served *filter
		for _, condition := range sides[0].Conjuncts() {
			if _, f := a.filterOf(s, condition); f != nil && f.key.Column != "" && (served == nil || f.isEquality()) {
				served = f
			}
		}
		if served == nil {
			return
		}
		choice = append(choice, served)
	}
	if len(choice) > 1 && len(choice) <= maxChoices {
		v.choices = append(v.choices, choice)
	}
}

// maxChoices is how many sides of an OR are worth a search each.
const maxChoices = 10

func (a *advisor) noteHindrances() {
	for _, s := range a.statements {
		for v := range s.visits() {
			for _, f := range v.filters {
				if f.hindrance != "" && v.table.rows >= smallTable {
					a.advice.Hindrances = engine.Union(a.advice.Hindrances, []string{f.hindrance})
				}
			}
		}
	}
}
