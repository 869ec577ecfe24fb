package policy

import (
	"maps"
	"slices"

	"sqlward/internal/engine"
)

// Limits are what one token may do at most. They never add to what the server allows.
type Limits struct {
	Rules Rules
	Level Level
}

// Within returns rules that show only what both r and the limits do.
func (r Rules) Within(limits Limits) Rules {
	own := limits.Rules
	if own.hasAllowList || len(own.deny)+len(own.denyColumn) > 0 {
		own.ofCaller = true
		r.caller = &own
	}
	return r
}

// applyCaller hides what the token's rules hide too. Those are applied to the catalog on their own, so that
// a token that is denied a table loses the views of it, even those that the server allows by their exact name.
func (e *Exposure) applyCaller() {
	if e.rules.caller == nil {
		return
	}
	info := e.info
	info.Shared = false
	e.caller = e.rules.caller.expose(e.Catalog, e.home, info)
	e.hides = e.hides || e.caller.hides
	if e.mismatch == nil && e.caller.mismatch != nil {
		// The pattern is not quoted, since it may name what is hidden in another of the token's databases.
		e.mismatch = engine.Errorf(engine.SchemaMismatch, "a deny or deny_column of this token matches nothing in the database").
			WithHint("The owner must correct it, or end it with * if only some of the token's databases have it.")
	}
	for table, state := range e.tables {
		own := e.caller.tables[table]
		if len(own.hiddenColumns) > 0 {
			hidden := maps.Clone(own.hiddenColumns)
			maps.Copy(hidden, state.hiddenColumns)
			state.hiddenColumns = hidden
			state.visible = state.visible && len(e.visibleColumnNames(table)) > 0
		}
		state.visible = state.visible && own.visible
		state.namedExactly = state.namedExactly && state.visible && (own.namedExactly || table.Redaction == nil)
	}
}

// columnDenies returns the server's patterns for hidden columns, and the token's.
func (e *Exposure) columnDenies() []Pattern {
	if e.caller == nil {
		return e.rules.denyColumn
	}
	return slices.Concat(e.rules.denyColumn, e.caller.rules.denyColumn)
}
