package policy

import (
	"slices"

	"sqlward/internal/engine"
)

// applyDenies marks what the deny-lists name, and what holds the same rows.
func (e *Exposure) applyDenies() {
	for _, pattern := range e.rules.deny {
		matched := false
		for _, table := range e.Catalog.Tables() {
			if pattern.matches(table.Schema, table.Name) {
				matched = true
				e.eachRelative(table, func(relative *engine.Table) { e.tables[relative].denied = true })
			}
		}
		e.requireMatch("--deny", pattern, matched)
	}
	for _, pattern := range e.rules.denyColumn {
		matched := false
		for _, table := range e.Catalog.Tables() {
			for _, column := range table.Columns {
				if pattern.matches(table.Schema, table.Name, column.Name) {
					matched = true
					e.eachRelative(table, func(relative *engine.Table) { e.hideColumn(relative, table, column.Name) })
				}
			}
		}
		e.requireMatch("--deny-column", pattern, matched)
	}
}

// eachRelative visits a table, its descendants, which hold its rows, and the ancestors of those, which show them.
func (e *Exposure) eachRelative(table *engine.Table, visit func(*engine.Table)) {
	var up func(*engine.Table)
	up = func(table *engine.Table) {
		visit(table)
		if table.Kind == engine.SequenceKind {
			return
		}
		for _, parent := range table.Parents {
			up(parent)
		}
	}
	up(table)
	for _, child := range e.Catalog.Children(table) {
		e.eachRelative(child, visit)
	}
}

// hideColumn hides a column of origin in one of origin's relatives.
func (e *Exposure) hideColumn(table, origin *engine.Table, name string) {
	state := e.tables[table]
	same := func(other string) bool { return e.Catalog.Fold(other) == e.Catalog.Fold(name) }
	at := slices.IndexFunc(table.Columns, func(column engine.Column) bool { return same(column.Name) })
	if at < 0 {
		// A part without the column, such as a shadow table, keeps its values in another shape.
		state.denied = state.denied || table.Part && slices.Contains(table.Parents, origin)
		return
	}
	if e.columnHidden(table, name) {
		return
	}
	if state.hiddenColumns == nil {
		state.hiddenColumns = map[string]bool{}
	}
	state.hiddenColumns[e.Catalog.Fold(name)] = true
	for _, alias := range table.Columns[at].Aliases {
		state.hiddenColumns[e.Catalog.Fold(alias)] = true
	}
	for _, column := range table.Columns {
		if slices.ContainsFunc(column.Sources, same) {
			e.hideColumn(table, origin, column.Name)
		}
	}
	state.denied = state.denied || len(e.visibleColumnNames(table)) == 0
}

func (e *Exposure) visibleColumnNames(table *engine.Table) []string {
	var names []string
	for _, column := range table.Columns {
		if !e.columnHidden(table, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// requireMatch fails closed on a deny that names nothing: it is likely a typo, and the real name would leak.
func (e *Exposure) requireMatch(flag string, pattern Pattern, matched bool) {
	if !matched && pattern.namesOne() && e.mismatch == nil {
		e.mismatch = engine.Errorf(engine.SchemaMismatch, "%s %s matches nothing in the database", flag, pattern.text).
			WithHint("The owner must correct or remove it. Until then nothing is served, in case it was meant to hide something.")
	}
}
