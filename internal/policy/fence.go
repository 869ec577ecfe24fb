package policy

import (
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A planner merges a view into the query that reads it, and may then try the agent's conditions before the view's own.
// An error from one of them would tell of a row that the view leaves out. So such a view is read through a fence:
// a subquery that ends in fenceClause, which no planner merges.
const fenceClause = " LIMIT 4000000000000000000 OFFSET 0"

// needsFence reports whether a table is a view that may leave out rows in which something is hidden.
func (e *Exposure) needsFence(table *engine.Table) bool {
	return e.hides && isDefinedView(table) && e.tables[table].leavesOutHidden()
}

// leavesOutHidden reports whether a view both reads something hidden and drops rows.
// It looks through nested views, since a planner merges them all.
func (e *Exposure) leavesOutHidden(view *engine.Table) bool {
	keepsRows := true
	showsHidden := false
	views := []*engine.Table{view}
	for i := 0; i < len(views); i++ {
		definition := views[i].Definition
		keepsRows = keepsRows && definition.KeepsRows
		showsHidden = showsHidden || !e.showsOnlyVisible(definition)
		for _, source := range definition.Tables {
			if isDefinedView(source) && !slices.Contains(views, source) {
				views = append(views, source)
			}
		}
	}
	return showsHidden && !keepsRows
}

// A fence is one mention of a view that needs one.
type fence struct {
	view *engine.Table
	ref  engine.TableRef
	swap engine.Substitution
}

// QuickEdits returns edits to try in the place of Edits, or false if there are none. A fence keeps a query from using indexes,
// so these let the comparisons that cannot fail on a row pass it. If the statement fails all the same, do not show the error:
// run it again with Edits.
func (g *Grant) QuickEdits(statement *engine.Statement, params []engine.Value) ([]sqltext.Edit, bool) {
	if len(g.fences) == 0 || statement.Explains {
		return nil, false
	}
	e := g.exposure
	terms := e.syntax.Terms(g.sql, statement.Span)
	onlyCompares := e.info.ComparesUncast == nil && terms.OnlyCompares() && len(e.calledFunctions(statement.Calls)) == 0
	edits := slices.Clone(g.Edits)
	quicker := false
	for _, f := range g.fences {
		at := slices.IndexFunc(edits, func(edit sqltext.Edit) bool { return edit.Span == f.swap.Span })
		matchMayFail := terms.Has("match") && !searchesOneIndex(statement, f.view)
		open := onlyCompares && !matchMayFail && !e.mayCompareComputed(f, terms)
		switch {
		case open && e.Whole(f.view) && f.swap.Clause.End == 0:
			edits = slices.Delete(edits, at, at+1)
		case open:
			edits[at] = g.replacement(f.view, f.swap, "")
		default:
			where := g.whereWithin(f, statement, terms, params)
			if where == "" {
				continue
			}
			edits[at] = g.replacement(f.view, f.swap, where+fenceClause)
		}
		quicker = true
	}
	return edits, quicker
}

// searchesOneIndex reports whether all that a statement reads is one virtual table.
// Anywhere else a MATCH can fail on a row before the view has judged it.
func searchesOneIndex(statement *engine.Statement, view *engine.Table) bool {
	sources := view.Definition.Tables
	return len(statement.Tables) == 1 && len(sources) == 1 && sources[0].Kind == engine.VirtualKind
}

// mayCompareComputed reports whether a statement could make the planner work out one of a view's expressions before the view has chosen its rows.
func (e *Exposure) mayCompareComputed(f fence, terms sqltext.Terms) bool {
	computed := slices.DeleteFunc(f.view.ColumnNames(), f.view.Stored)
	if len(computed) == 0 {
		return false
	}
	isComputed := func(term sqltext.Token) bool {
		return slices.ContainsFunc(computed, func(name string) bool { return e.spells(term, name) })
	}
	_, from := terms.Cut("from")
	declaration := terms.From(f.swap.End).Past("as")
	for i, term := range from {
		declares := f.swap.Start <= term.Start && term.End <= f.swap.End || term == declaration.At(0)
		wholeRow := e.spells(term, f.ref.Alias) && !from.At(i+1).Is(".")
		if wholeRow && !declares {
			return true
		}
	}
	return from.Has("natural", "*") || slices.ContainsFunc(terms, isComputed)
}

// whereWithin returns a WHERE with a copy of each of the query's filters on a view that cannot fail, or "".
func (g *Grant) whereWithin(f fence, statement *engine.Statement, terms sqltext.Terms, params []engine.Value) string {
	e := g.exposure
	after := terms.From(f.swap.End).Past("as")
	renamesColumns := e.spells(after.At(0), f.ref.Alias) && after.At(1).Is("(")
	if renamesColumns || f.swap.Before != "" {
		return ""
	}
	var conditions []string
	for _, filter := range e.syntax.FiltersOn(terms, f.swap.Span) {
		ownTable := filter.Table.Text == "" || e.spells(filter.Table, f.ref.Alias) && (!e.Catalog.ExactTables || filter.Table.Name() == f.ref.Alias)
		if ownTable && e.cannotFail(filter, f.view, params) {
			span := filter.Test.Span()
			outside := func(edit sqltext.Edit) bool { return edit.Start < span.Start || edit.End > span.End }
			test := sqltext.Apply(g.sql, span, slices.DeleteFunc(slices.Clone(statement.Repeats), outside))
			conditions = append(conditions, filter.Column.Text+" "+test.SQL)
		}
	}
	if conditions == nil {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// cannotFail is true of a filter on a visible column of a view that is neither computed nor cast.
func (e *Exposure) cannotFail(filter sqltext.Filter, view *engine.Table, params []engine.Value) bool {
	at := slices.IndexFunc(view.Columns, func(column engine.Column) bool { return e.spells(filter.Column, column.Name) })
	if at < 0 || e.columnHidden(view, view.Columns[at].Name) || !view.Stored(view.Columns[at].Name) {
		return false
	}
	if e.info.ComparesUncast == nil {
		return true
	}
	isCast := func(kind engine.ValueKind) bool { return !e.info.ComparesUncast(view.Columns[at].Type, kind) }
	return !filter.Test.Has("date", "timestamp", "any") && !slices.ContainsFunc(kindsIn(filter.Test, params), isCast)
}

// kindsIn returns each kind of value that a test may hold. A placeholder may be any of the parameters.
func kindsIn(test sqltext.Terms, params []engine.Value) []engine.ValueKind {
	var kinds []engine.ValueKind
	for _, term := range test {
		switch term.Kind {
		case sqltext.String:
			kinds = append(kinds, engine.Text)
		case sqltext.Number:
			kinds = append(kinds, numberKind(term.Text))
		case sqltext.Placeholder:
			for _, param := range params {
				kinds = append(kinds, param.Kind)
			}
		default:
		}
	}
	return kinds
}

func numberKind(literal string) engine.ValueKind {
	if _, err := strconv.ParseInt(literal, 10, 64); err != nil {
		return engine.Number
	}
	return engine.Integer
}

// spells reports whether a token of a statement means a name.
func (e *Exposure) spells(token sqltext.Token, name string) bool {
	written := token.Name()
	if token.Kind == sqltext.Word && e.syntax.FoldsToLower {
		written = engine.LowerASCII(written)
	}
	return token.IsName() && e.Catalog.Fold(written) == e.Catalog.Fold(name)
}
