package policy

import (
	"maps"
	"slices"

	"sqlward/internal/engine"
)

// applyDenies marks what the deny-lists name, and what holds the same rows.
func (e *Exposure) applyDenies() {
	for _, pattern := range e.rules.deny {
		matched := false
		for _, table := range e.Catalog.Tables() {
			if pattern.namesTable(table) {
				matched = true
				e.eachRelative(table, func(relative *engine.Table) { e.tables[relative].denied = true })
			}
		}
		e.requireMatch("--deny", pattern, matched)
	}
	for _, pattern := range e.rules.denyColumn {
		tablePattern, columnPattern := pattern.cutLast()
		matched := false
		for _, table := range e.Catalog.Tables() {
			if !tablePattern.namesTable(table) {
				continue
			}
			// A table that cannot be read has no columns to match, and none to leak.
			matched = matched || table.Fault != "" && pattern.exact()
			for _, column := range table.Columns {
				if columnPattern.MatchString(column.Name) || slices.ContainsFunc(column.Headings, columnPattern.MatchString) {
					matched = true
					e.hideEverywhere(table, column.Name)
				}
			}
		}
		e.requireMatch("--deny-column", pattern, matched)
	}
}

// eachRelative visits every table through which some of a table's rows can be read:
// itself, its descendants, and the ancestors of each. It may visit one twice.
func (e *Exposure) eachRelative(table *engine.Table, visit func(*engine.Table)) {
	withAncestors(table, visit)
	for _, child := range e.Catalog.Children(table) {
		e.eachRelative(child, visit)
	}
}

// withAncestors visits a table and those above it. It stops at a sequence, which holds none of its parent's rows.
func withAncestors(table *engine.Table, visit func(*engine.Table)) {
	visit(table)
	if table.Kind == engine.SequenceKind {
		return
	}
	for _, parent := range table.Parents {
		withAncestors(parent, visit)
	}
}

// hideEverywhere hides a column in a table and its relatives.
func (e *Exposure) hideEverywhere(table *engine.Table, name string) {
	if !e.columnHidden(table, name) {
		e.eachRelative(table, func(relative *engine.Table) { e.hideColumn(relative, name) })
	}
}

// hideColumn hides a column of one table, with what gives its values away: columns computed from it,
// foreign keys that point to it, and partitions that it chooses.
func (e *Exposure) hideColumn(table *engine.Table, name string) {
	state := e.tables[table]
	same := func(other string) bool { return e.Catalog.Fold(other) == e.Catalog.Fold(name) }
	at := slices.IndexFunc(table.Columns, func(column engine.Column) bool { return same(column.Name) })
	if at < 0 || table.Storage {
		// An index's own table, or a sequence, keeps the values in another shape.
		state.denied = state.denied || table.Part
		return
	}
	if e.columnHidden(table, name) {
		return
	}
	e.markHidden(table, append([]string{name}, table.Columns[at].Aliases...))
	for _, column := range table.Columns {
		if slices.ContainsFunc(column.Sources, same) {
			e.hideColumn(table, column.Name)
		}
	}
	for _, referrer := range e.Catalog.Referrers(table) {
		if at := slices.IndexFunc(referrer.References, same); at >= 0 {
			e.hideEverywhere(referrer.Table, referrer.Columns[at])
		}
	}
	if slices.ContainsFunc(table.PartitionKey, same) {
		e.hidePartitions(table)
	}
	state.denied = state.denied || len(e.visibleColumnNames(table)) == 0
}

func (e *Exposure) markHidden(table *engine.Table, names []string) {
	state := e.tables[table]
	if state.hiddenColumns == nil {
		state.hiddenColumns = map[string]bool{}
	}
	for _, name := range names {
		state.hiddenColumns[e.Catalog.Fold(name)] = true
	}
}

// hidePartitions hides which partition a row is in: the partitions themselves, and the system columns that tell where a row lies.
func (e *Exposure) hidePartitions(table *engine.Table) {
	for _, partition := range e.Catalog.Descendants(table)[1:] {
		e.tables[partition].denied = true
	}
	for _, relative := range e.Catalog.Family(table) {
		e.markHidden(relative, slices.Collect(maps.Keys(e.Catalog.SystemColumns)))
	}
}

// partitionedByHidden reports whether a hidden column chooses the partitions of a table.
func (e *Exposure) partitionedByHidden(table *engine.Table) bool {
	return slices.ContainsFunc(table.PartitionKey, func(name string) bool { return e.columnHidden(table, name) })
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
