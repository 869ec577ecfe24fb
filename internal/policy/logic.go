package policy

import (
	"cmp"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// VisibleLogic returns a table's logic less each piece that names something hidden. Comments are dropped, since they may name anything.
func (e *Exposure) VisibleLogic(table *engine.Table, logic *engine.Logic) *engine.Logic {
	visible := &engine.Logic{}
	showsAllItReads := table.Definition != nil && e.Whole(table) && !e.drawsOnHidden(table)
	if showsAllItReads && e.mayShowSQL(logic.Query, table) {
		visible.Query = e.syntax.Compact(logic.Query)
	}
	for _, trigger := range logic.Triggers {
		if (!trigger.Opaque || !e.hides) && e.mayShowSQL(trigger.SQL, table) {
			visible.Triggers = append(visible.Triggers, engine.TriggerSQL{SQL: e.syntax.Compact(trigger.SQL)})
		}
	}
	for _, sql := range logic.Policies {
		if e.mayShowSQL(sql, table) {
			visible.Policies = append(visible.Policies, e.syntax.Compact(sql))
		}
	}
	return visible
}

// mayShowSQL is MayShow for SQL that belongs to one table, or to none, and may name any other. It errs towards false:
// each word counts as a table's name if it could be one, and so does a part of a word or of a string.
func (e *Exposure) mayShowSQL(sql string, owner *engine.Table) bool {
	terms := e.syntax.Terms(sql, sqltext.Span{End: len(sql)})
	var tables []*engine.Table
	home := e.Catalog.DefaultSchema
	if owner != nil {
		tables = append(tables, owner)
		home = owner.Schema
	}
	words := make([]string, len(terms))
	for i, term := range terms {
		words[i] = term.Name()
		name := engine.Name{Name: term.Name()}
		before := terms.At(i - 1)
		if before.Is(".") {
			name.Schema = terms.At(i - 2).Name()
			before = terms.At(i - 3)
		}
		beside := engine.Name{Schema: cmp.Or(name.Schema, home), Name: name.Name}
		table := cmp.Or(e.Catalog.Table(name), e.Catalog.Table(beside))
		// An INSERT can give a hidden column its value without naming it.
		if table != nil && e.hidesColumnOf(table) && before.IsAny("into", "insert", "replace", "ignore") {
			return false
		}
		if table != nil && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	text := strings.Join(words, " ")
	hidden := func(table *engine.Table) bool { return !e.Visible(table) }
	return !slices.ContainsFunc(tables, hidden) && !e.namesHiddenColumn(text, tables) && !e.mentionsHidden(text, tables)
}
