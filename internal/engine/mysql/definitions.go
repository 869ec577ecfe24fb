package mysql

import (
	"slices"
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"strings"
)

// addFunction cannot rely on what a function declares, which the server does not enforce. It reads the words of the body.
func (l loader) addFunction(_ *engine.Table, row []string) {
	function := &engine.Function{Schema: row[0], Name: row[1], Reach: engine.ReadsAnything}
	if row[2] == "MODIFIES SQL DATA" || row[3] == "" || len(unsafeIn(row[3])) > 0 {
		function.Reach = engine.Unsafe
	}
	l.bodies[function] = row[3]
	l.AddFunction(function)
}

func unsafeIn(sql string) (calls []engine.Call) {
	for token := range Syntax.Tokens(sql, 0) {
		if token.Kind != sqltext.String && unsafeWords[strings.ToLower(token.Name())] {
			calls = append(calls, engine.Call{Name: engine.Name{Name: token.Name()}})
		}
	}
	return calls
}

// define works out what views and functions draw on. A view whose SQL the account may not see, or the parser cannot read, stays opaque.
func (l loader) define(database string) {
	for _, view := range slices.Clone(l.Tables()) {
		sql, isView := l.viewSQL[view]
		if !isView {
			continue
		}
		statements, err := inspect(sql, database)
		if view.Definition.Calls = unsafeIn(sql); err != nil || len(statements) != 1 || statements[0].Effect != engine.Reads {
			continue
		}
		view.Definition = &engine.Definition{}
		for _, call := range statements[0].Calls {
			call.AnySchema = true // the view's own is not written out
			view.Definition.Calls = append(view.Definition.Calls, call)
		}
		for _, ref := range statements[0].Tables {
			if ref.Name.Schema == "" {
				ref.Name.Schema = view.Schema
			}
			view.Definition.Tables = append(view.Definition.Tables, l.find(ref.Name))
		}
	}
	for changed := true; changed; {
		changed = l.spreadUnsafety() || l.spreadReversibility()
	}
}

// spreadUnsafety passes it from a function to those whose bodies name it.
func (l loader) spreadUnsafety() (changed bool) {
	for function, body := range l.bodies {
		for other := range l.bodies {
			if function.Reach != engine.Unsafe && other.Reach == engine.Unsafe && strings.Contains(strings.ToLower(body), strings.ToLower(other.Name)) {
				function.Reach, changed = engine.Unsafe, true
			}
		}
	}
	return changed
}

// spreadReversibility passes it to each view all of whose tables have it.
func (l loader) spreadReversibility() (changed bool) {
	for view := range l.viewSQL {
		if view.Irreversible && !view.Definition.Opaque && !slices.ContainsFunc(view.Definition.Tables, func(t *engine.Table) bool { return t.Irreversible }) {
			view.Irreversible, changed = false, true
		}
	}
	return changed
}
