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
	if own := limits.Rules; own.narrowed || len(own.deny)+len(own.denyColumn) > 0 {
		own.ofCaller, r.caller = true, &own
	}
	return r
}

// applyCaller intersects two exposures. Each is settled alone, so that a view
// that the server names exactly is still hidden with a table that the token is denied.
func (e *Exposure) applyCaller() {
	if e.rules.caller == nil {
		return
	}
	info := e.info
	info.Shared = false
	e.caller = e.rules.caller.Expose(e.Catalog, info)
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

func (e *Exposure) columnDenies() []Pattern {
	if e.caller == nil {
		return e.rules.denyColumn
	}
	return slices.Concat(e.rules.denyColumn, e.caller.rules.denyColumn)
}
