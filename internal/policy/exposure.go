package policy

import (
	"slices"
	"sync"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// An Exposure is what the rules show of one catalog. It is safe for concurrent use.
type Exposure struct {
	Catalog *engine.Catalog
	// home has the search path by which the rules' bare names are read. A script that sets another does not move them.
	home   *engine.Catalog
	rules  Rules
	info   engine.Info
	syntax sqltext.Syntax
	// closed is true for a shared server that was given no allow-list.
	closed bool
	// allowsAll is true when no allow-list narrows the user's tables.
	allowsAll bool
	// hides is true when the rules keep some table or column back.
	hides  bool
	tables map[*engine.Table]*tableExposure
	listed []*engine.Table
	// mismatch is the first way in which the rules do not fit the catalog.
	mismatch *engine.Error
	// hiddenNames holds the lower-case name of each hidden table that no visible one shares.
	hiddenNames map[string]bool
	// caller is what a token's own rules show, if it has any.
	caller *Exposure
	words  func() []string
	// shadows is Catalog.Shadows, worked out when first asked.
	shadows func() bool
}

// A tableExposure is what the rules say of one table.
type tableExposure struct {
	// allowed and denied are what the two lists say, and visible is the outcome.
	allowed, denied, visible bool
	// namedExactly is true if an allow with no * names it. The owner then vouches for whatever it reads.
	namedExactly bool
	// hiddenColumns holds folded names, aliases included.
	hiddenColumns map[string]bool
	// comments holds the owner's words by column, and under "" those on the table.
	comments map[string]string
	// leavesOutHidden is set for a view, and works out its answer when first asked.
	leavesOutHidden func() bool
}

// Expose applies the rules to a catalog.
func (r Rules) Expose(catalog *engine.Catalog, info engine.Info) *Exposure {
	return r.expose(catalog, catalog, info)
}

func (r Rules) expose(catalog, home *engine.Catalog, info engine.Info) *Exposure {
	r, misfit := r.Fit(info)
	e := &Exposure{
		Catalog:   catalog,
		home:      home,
		rules:     r,
		info:      info,
		syntax:    info.Syntax,
		closed:    r.Closed(info.Shared),
		allowsAll: r.allowsEverything(info.Shared),
		tables:    make(map[*engine.Table]*tableExposure, len(catalog.Tables())),
	}
	if misfit != nil {
		e.mismatch = engine.Errorf(engine.SchemaMismatch, "%v", misfit)
	}
	for _, table := range catalog.Tables() {
		e.tables[table] = &tableExposure{}
		e.applyAllows(table)
		if table.Kind == engine.ViewKind {
			e.tables[table].leavesOutHidden = sync.OnceValue(func() bool { return e.leavesOutHidden(table) })
		}
	}
	e.applyDenies()
	e.hides = e.closed || catalog.Partial || slices.ContainsFunc(catalog.Tables(), e.keptBack)
	e.settleVisibility()
	e.applyCaller()
	e.applyRequirements()
	e.applyComments()
	e.buildLists()
	e.shadows = sync.OnceValue(catalog.Shadows)
	e.words = sync.OnceValue(e.gatherWords)
	return e
}

// Reapply applies the same rules to another catalog of the database.
func (e *Exposure) Reapply(catalog *engine.Catalog) *Exposure {
	return e.rules.expose(catalog, e.home, e.info)
}

func (e *Exposure) applyAllows(table *engine.Table) {
	state := e.tables[table]
	state.allowed = e.allowsAll && table.Class == engine.User && e.coversSchema(table.Schema)
	for _, pattern := range e.rules.allow {
		if !pattern.matches(table.Schema, table.Name) {
			continue
		}
		inScope := !pattern.bare() || table.Schema == e.home.DefaultSchema
		if pattern.exact() && (inScope || e.Catalog.TableOnPath(table.Name, e.home.SearchPath) == table) {
			state.allowed = true
			state.namedExactly = true
		} else if inScope && table.Class == engine.User {
			state.allowed = true
		}
	}
}

// coversSchema reports whether allowing everything includes a schema. It leaves out other people's databases,
// except in a token's rules, which only narrow what the server allows.
func (e *Exposure) coversSchema(schema string) bool {
	return e.rules.ofCaller || !e.Catalog.Outside(schema)
}

// allowed extends an allow to the parts of a table, whose rows the table shows anyway.
func (e *Exposure) allowed(table *engine.Table) bool {
	return e.tables[table].allowed || table.Part && slices.ContainsFunc(table.Parents, e.allowed)
}

// keptBack reports whether the rules themselves hide the table or any of its columns.
func (e *Exposure) keptBack(table *engine.Table) bool {
	state := e.tables[table]
	return state.denied || len(state.hiddenColumns) > 0 || table.Class == engine.User && !e.allowed(table) && e.coversSchema(table.Schema)
}

// settleVisibility starts from what is allowed and withdraws what draws on something hidden, until nothing changes.
func (e *Exposure) settleVisibility() {
	for table, state := range e.tables {
		byClass := table.Class == engine.Public || table.Class == engine.System && !e.hides
		state.visible = !state.denied && (byClass || e.allowed(table))
	}
	for changed := true; changed; {
		changed = false
		for table, state := range e.tables {
			if state.visible && !state.namedExactly && e.drawsOnHidden(table) {
				state.visible = false
				changed = true
			}
		}
	}
}

// drawsOnHidden reports whether the rows of a view or a derived table may come from something hidden.
func (e *Exposure) drawsOnHidden(table *engine.Table) bool {
	// A part of a derived table, such as a full-text index's shadow table, holds what its parent does.
	if table.Part && slices.ContainsFunc(table.Parents, e.drawsOnHidden) {
		return true
	}
	return table.Definition != nil && !e.showsOnlyVisible(table.Definition)
}

// showsOnlyVisible reports whether a definition reads nothing hidden, either itself or through the functions that it calls.
func (e *Exposure) showsOnlyVisible(definition *engine.Definition) bool {
	mayReadHidden := func(function *engine.Function) bool {
		if function.Definition == nil {
			return e.hides
		}
		return e.readsHidden(function.Definition)
	}
	return !e.readsHidden(definition) && !slices.ContainsFunc(e.calledFunctions(definition.Calls), mayReadHidden)
}

// readsHidden looks at a definition's own tables, and not at its calls.
func (e *Exposure) readsHidden(definition *engine.Definition) bool {
	partlyHidden := func(source *engine.Table) bool { return !e.Whole(source) || e.redacted(source) }
	return e.hides && definition.Opaque || slices.ContainsFunc(definition.Tables, partlyHidden)
}

// calledFunctions returns each function of the catalog that the calls could run, directly or through others.
// It leaves out those that the owner has allowed by name, and does not look into them.
func (e *Exposure) calledFunctions(calls []engine.Call) []*engine.Function {
	var functions []*engine.Function
	add := func(calls []engine.Call) {
		for _, call := range calls {
			for _, function := range e.Catalog.Functions(call) {
				allowed := func(pattern Pattern) bool { return pattern.matches(function.Schema, function.Name) }
				if !slices.Contains(functions, function) && !slices.ContainsFunc(e.rules.allowFunction, allowed) {
					functions = append(functions, function)
				}
			}
		}
	}
	add(calls)
	for i := 0; i < len(functions); i++ {
		if definition := functions[i].Definition; definition != nil {
			add(definition.Calls)
		}
	}
	return functions
}

// redacted reports whether a system table is shown only without its credentials.
func (e *Exposure) redacted(table *engine.Table) bool {
	return table.Redaction != nil && !e.tables[table].namedExactly
}

// buildLists fills hiddenNames and listed.
func (e *Exposure) buildLists() {
	e.hiddenNames = map[string]bool{}
	for _, table := range e.Catalog.Tables() {
		if table.Class == engine.User && !e.Visible(table) {
			e.hiddenNames[engine.LowerASCII(table.Name)] = true
		}
	}
	for _, table := range e.Catalog.Tables() {
		if !e.Visible(table) {
			continue
		}
		delete(e.hiddenNames, engine.LowerASCII(table.Name))
		partOfVisible := table.Part && slices.ContainsFunc(table.Parents, e.Visible)
		if table.Class == engine.User && !partOfVisible && !table.Unlisted {
			e.listed = append(e.listed, table)
		}
	}
}

// Err is not nil when the rules do not fit the catalog, and so nothing may be served.
func (e *Exposure) Err() error {
	if e.mismatch == nil {
		return nil
	}
	mismatch := *e.mismatch
	return &mismatch
}

// Visible reports whether the agent may know of a table. A nil table is not visible.
func (e *Exposure) Visible(table *engine.Table) bool { return table != nil && e.tables[table].visible }

// Whole reports whether a table is visible with all its columns.
func (e *Exposure) Whole(table *engine.Table) bool {
	return e.Visible(table) && len(e.tables[table].hiddenColumns) == 0
}

// ColumnsVisible reports whether a table and the named columns of it are all visible.
func (e *Exposure) ColumnsVisible(table *engine.Table, columns ...string) bool {
	return e.Visible(table) && !e.anyHidden(table, columns)
}

func (e *Exposure) hidesColumnOf(table *engine.Table) bool {
	return len(e.tables[table].hiddenColumns) > 0
}

func (e *Exposure) columnHidden(table *engine.Table, name string) bool {
	hidden := e.tables[table].hiddenColumns
	return len(hidden) > 0 && hidden[e.Catalog.Fold(name)]
}

// Columns returns the visible columns of a visible table.
func (e *Exposure) Columns(table *engine.Table) []engine.Column {
	if e.Whole(table) {
		return table.Columns
	}
	return slices.DeleteFunc(slices.Clone(table.Columns), func(c engine.Column) bool { return e.columnHidden(table, c.Name) })
}

// ForeignKeys returns the foreign keys of a table that are visible at both ends.
func (e *Exposure) ForeignKeys(table *engine.Table) []engine.ForeignKey {
	return slices.DeleteFunc(slices.Clone(table.ForeignKeys), func(key engine.ForeignKey) bool {
		return !e.ColumnsVisible(table, key.Columns...) || !e.ColumnsVisible(key.Target, key.References...)
	})
}

// Listed returns the tables that a listing shows. The caller must not change the slice.
func (e *Exposure) Listed() []*engine.Table { return e.listed }

// RepeatsVisibleTables reports whether a table is a view that reads only tables which are listed with all their columns.
func (e *Exposure) RepeatsVisibleTables(table *engine.Table) bool {
	if !isDefinedView(table) || table.Definition.Opaque || len(table.Definition.Tables) == 0 {
		return false
	}
	return !slices.ContainsFunc(table.Definition.Tables, func(source *engine.Table) bool {
		return !e.Whole(source) || source.Class != engine.User || source.Unlisted
	})
}

// PassedOver returns the names of the files that make no table, unless the rules could be meant to hide any.
func (e *Exposure) PassedOver() []string {
	if !e.rules.allowsEverything(false) || len(e.rules.deny)+len(e.rules.denyColumn) > 0 || e.rules.caller != nil {
		return nil
	}
	return e.Catalog.PassedOver
}
