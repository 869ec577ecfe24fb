package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// MayShowPlan reports whether the statement's plan tells of nothing hidden.
func (g *Grant) MayShowPlan(plan string) bool {
	e := g.exposure
	tables := g.Basis.Tables
	// A plan's shape and estimates tell of a hidden table even where an alias stands for its name.
	hiddenBehindView := func(table *engine.Table) bool { return !e.Visible(table) && g.behindView(table) }
	if len(g.fences) > 0 || slices.ContainsFunc(tables, hiddenBehindView) {
		return false
	}
	if slices.ContainsFunc(tables, e.partitionedByHidden) {
		return false
	}
	if g.writes && g.namesHiddenNeighbour(plan) {
		return false
	}
	// Only an allowed function or an entangled table can bring further tables into a plan.
	// Without one, a hidden table's name in it is a coincidence.
	entangled := len(e.rules.allowFunction) > 0 || slices.ContainsFunc(tables, func(table *engine.Table) bool { return table.Entangled })
	return !e.namesHiddenColumn(plan, tables) && (!entangled || !e.namesHiddenTable(plan, tables))
}

// MayShowScan reports whether the number of bytes that the statement reads tells of nothing hidden.
// It goes by the rules, so that the number's absence does not tell that a hidden column exists.
func (g *Grant) MayShowScan() bool {
	return !slices.ContainsFunc(g.Basis.Tables, g.exposure.mayHidePartOf)
}

func (e *Exposure) mayHidePartOf(table *engine.Table) bool {
	applies := func(columns Pattern) bool {
		tables, _ := columns.cutLast()
		return tables.namesTable(table)
	}
	return !e.Whole(table) || slices.ContainsFunc(e.rules.denyColumn, applies) || e.caller != nil && e.caller.mayHidePartOf(table)
}

func (g *Grant) behindView(table *engine.Table) bool {
	return slices.ContainsFunc(g.Basis.Tables, func(view *engine.Table) bool {
		return isDefinedView(view) && slices.Contains(view.Definition.Tables, table)
	})
}

// MayShow reports whether text that the database wrote about some tables, such as a hint or a default, names nothing hidden.
func (e *Exposure) MayShow(text string, tables ...*engine.Table) bool {
	return !e.namesHiddenColumn(text, tables) && !e.namesHiddenTable(text, tables)
}

func (e *Exposure) namesHiddenColumn(text string, tables []*engine.Table) bool {
	for _, table := range tables {
		for column := range e.tables[table].hiddenColumns {
			if containsName(engine.LowerASCII(text), engine.LowerASCII(column)) {
				return true
			}
		}
	}
	return false
}

// namesHiddenTable looks in strings too, as in nextval('name'). A column of the given tables may share a hidden table's name.
func (e *Exposure) namesHiddenTable(text string, tables []*engine.Table) bool {
	return e.namesAnyOf(e.hiddenNames, text, tables)
}

func (e *Exposure) namesAnyOf(names map[string]bool, text string, tables []*engine.Table) bool {
	for token := range e.syntax.Tokens(engine.LowerASCII(text), 0) {
		name := token.Name()
		if names[name] && !slices.ContainsFunc(tables, func(t *engine.Table) bool { return e.hasColumn(t, name) }) {
			return true
		}
		if token.Kind == sqltext.String && token.Text[0] == '\'' && e.namesAnyOf(names, strings.ReplaceAll(name, "'", " "), tables) {
			return true
		}
	}
	return false
}

// containsName finds name between characters that are not letters or digits, so also in "people_email_idx".
func containsName(text, name string) bool {
	alphanumeric := func(at int) bool {
		return 0 <= at && at < len(text) && ('a' <= text[at] && text[at] <= 'z' || '0' <= text[at] && text[at] <= '9')
	}
	for from := 0; from < len(text); from++ {
		at := strings.Index(text[from:], name)
		if at < 0 {
			return false
		}
		from += at
		if !alphanumeric(from-1) && !alphanumeric(from+len(name)) {
			return true
		}
	}
	return false
}

// Clarify makes the database's error fit to show, and adds the column that the agent probably meant.
func (g *Grant) Clarify(err *engine.Error) {
	e := g.exposure
	g.restoreNames(err)
	allWhole := !slices.ContainsFunc(g.Basis.Names, func(r engine.Resolution) bool { return !e.Whole(r.Table) })
	// Whether a hint is there at all would tell a near miss of a hidden column from a far one.
	if !allWhole && err.UnknownColumn != "" || !e.MayShow(err.Hint, g.Basis.Tables...) {
		err.Hint = ""
	}
	if err.UnknownColumn == "" || err.Hint != "" {
		return
	}
	var columns []string
	for _, resolution := range g.Basis.Names {
		columns = append(columns, e.visibleColumnNames(resolution.Table)...)
	}
	switch near := nearest(err.UnknownColumn, columns); {
	case len(near) > 0 && columns[near[0]] == err.UnknownColumn:
		err.Hint = "A table has that column, but it cannot be named in that part of the statement."
	case len(near) > 0:
		err.Hint = "Did you mean " + e.syntax.Display(columns[near[0]]) + "?"
	case strings.Contains(g.sql, `"`+err.UnknownColumn+`"`) && !strings.HasPrefix(err.UnknownColumn, "$"):
		err.Hint = "Double quotes make a name. A string takes single quotes."
	default:
		err.Hint = "describe_table lists a table's columns."
	}
}
