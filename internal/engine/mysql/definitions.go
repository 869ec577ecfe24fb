package mysql

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const routinesSQL = "SELECT routine_schema, routine_name, sql_data_access, routine_definition, routine_type FROM information_schema.routines"

// addRoutine judges a function by the words of its body, since the server does not enforce what it declares.
func (l *loader) addRoutine(_ *engine.Table, row []string) {
	schema := row[0]
	declared := row[2]
	body := row[3]
	name := engine.Name{Schema: schema, Name: strings.ToLower(row[1])}
	l.routineSQL[name] = append(l.routineSQL[name], body)
	if row[4] != "FUNCTION" {
		return
	}
	function := &engine.Function{Schema: schema, Name: row[1], Access: engine.ReadsAnything}
	if declared == "MODIFIES SQL DATA" || body == "" || len(unsafeIn(body)) > 0 || writesOrLeavesSchema(body, schema) {
		function.Access = engine.Unsafe
	}
	l.functionSQL[function] = body
	l.catalog.AddFunction(function)
}

// unsafeIn returns a call for each of the unsafeWords in some SQL.
func unsafeIn(sql string) (calls []engine.Call) {
	for token := range Syntax.Tokens(sql, 0) {
		if token.Kind != sqltext.String && unsafeWords[strings.ToLower(token.Name())] {
			calls = append(calls, engine.Call{Name: engine.Name{Name: token.Name()}})
		}
	}
	return calls
}

// writesOrLeavesSchema reports whether SQL that the parser cannot read changes rows, or names a table or a function of another database.
func writesOrLeavesSchema(sql, schema string) bool {
	tokens := sqltext.Terms(slices.Collect(Syntax.Tokens(sql, 0)))
	for i, token := range tokens {
		before := tokens.At(i - 1)
		next := tokens.At(i + 1)
		if token.IsAny("insert", "replace", "update", "delete") && !next.Is("(") && !before.Is(".") {
			return true
		}
		mayBeSchema := before.IsAny("from", "join") || tokens.At(i+3).Is("(") || systemSchemas[strings.ToLower(token.Name())]
		if next.Is(".") && mayBeSchema && token.Name() != schema {
			return true
		}
	}
	return false
}

// wordsOf returns each name and keyword, in lower case.
func wordsOf(sql string) engine.NameSet {
	words := engine.NameSet{}
	for token := range Syntax.Tokens(sql, 0) {
		words[strings.ToLower(token.Name())] = true
	}
	return words
}

// define works out what views and functions draw on. A view whose SQL the account may not see or the parser cannot read stays opaque, and so does a broken one.
func (l *loader) define(database string) {
	for _, view := range slices.Clone(l.catalog.Tables()) {
		sql, isView := l.viewSQL[view]
		if !isView {
			continue
		}
		statements, err := inspect(sql, database)
		if err != nil || len(statements) != 1 || statements[0].Effect != engine.Reads || l.brokenViews[view] {
			l.defineByWords(view, sql)
			continue
		}
		view.Definition = &engine.Definition{KeepsRows: Syntax.SelectsAllRows(sql), Shows: Syntax.Shown(sql, view.ColumnNames())}
		for _, call := range statements[0].Calls {
			call.AnySchema = call.Name.Schema == "" // the server leaves out the view's own schema
			view.Definition.Calls = append(view.Definition.Calls, call)
		}
		for _, ref := range statements[0].Tables {
			if ref.Name.Schema == "" {
				ref.Name.Schema = view.Schema
			}
			view.Definition.Tables = append(view.Definition.Tables, l.tableOrStandIn(ref.Name))
		}
	}
	l.spreadUnsafety()
	l.spreadReversibility()
}

// defineByWords takes an opaque view to call each function and read each view that it names.
func (l *loader) defineByWords(view *engine.Table, sql string) {
	words := wordsOf(sql)
	view.Definition.Calls = unsafeIn(sql)
	for function := range l.functionSQL {
		if words[strings.ToLower(function.Name)] {
			view.Definition.Calls = append(view.Definition.Calls, engine.Call{Name: engine.Name{Schema: function.Schema, Name: function.Name}})
		}
	}
	for other := range l.viewSQL {
		if other != view && words[strings.ToLower(other.Name)] {
			view.Definition.Tables = append(view.Definition.Tables, other)
		}
	}
}

// spreadUnsafety marks as unsafe each function whose body names an unsafe function or view, directly or through others.
func (l *loader) spreadUnsafety() {
	if len(l.functionSQL) == 0 {
		return
	}
	// Functions and views go by their names in lower case here.
	var pending []string
	namedBy := map[string][]string{}
	add := func(name, sql string, unsafe bool) {
		name = strings.ToLower(name)
		if unsafe {
			pending = append(pending, name)
		}
		for word := range wordsOf(sql) {
			namedBy[word] = append(namedBy[word], name)
		}
	}
	for function, body := range l.functionSQL {
		add(function.Name, body, function.Access == engine.Unsafe)
	}
	for view, sql := range l.viewSQL {
		add(view.Name, sql, len(unsafeIn(sql)) > 0 || leadsOutside(view))
	}
	unsafe := engine.NameSet{}
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		if !unsafe[name] {
			unsafe[name] = true
			pending = append(pending, namedBy[name]...)
		}
	}
	for function := range l.functionSQL {
		if unsafe[strings.ToLower(function.Name)] {
			function.Access = engine.Unsafe
		}
	}
}

// leadsOutside reports whether a view reads a table that is not a user's, or calls a function of another database.
func leadsOutside(view *engine.Table) bool {
	isNotUsers := func(table *engine.Table) bool { return table.Class != engine.User }
	isElsewhere := func(call engine.Call) bool { return call.Name.Schema != "" && call.Name.Schema != view.Schema }
	return slices.ContainsFunc(view.Definition.Tables, isNotUsers) || slices.ContainsFunc(view.Definition.Calls, isElsewhere)
}

// spreadReversibility notes that a write to a view can roll back if one to each of its tables can. It repeats, for views of views.
func (l *loader) spreadReversibility() {
	isIrreversible := func(table *engine.Table) bool { return table.Irreversible }
	for changed := true; changed; {
		changed = false
		for view := range l.viewSQL {
			if view.Irreversible && !view.Definition.Opaque && !slices.ContainsFunc(view.Definition.Tables, isIrreversible) {
				view.Irreversible = false
				changed = true
			}
		}
	}
}
