package policy

import (
	"errors"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A Grant is permission to run one statement, with the conditions that come with it.
type Grant struct {
	// Basis is the part of the catalog that the decision used. It must be unchanged when the statement runs.
	Basis engine.Basis
	// Edits must be applied to the statement.
	Edits []sqltext.Edit
	// NeedsFreshCatalog is true when the grant rests on more than Basis, such as on nothing at all being hidden.
	NeedsFreshCatalog bool
	// Targets are the tables that a write changes.
	Targets []*engine.Table
	// Erased are those of which every row loses data.
	Erased []*engine.Table
	// Opaque is true if it runs a routine that has not been looked into.
	Opaque bool
	// MayLose is true if it may drop what it does not name. CheckLosses must then follow it.
	MayLose bool
	// Effects are all that a write may do to rows.
	Effects engine.Effects
	// Irreversible is true if a rollback would not undo all of them.
	Irreversible bool
	// Uncountable, if set, is why the rows that a write changes cannot all be counted. It then needs a person.
	Uncountable string
	// BesideHidden are the steps that update a table which has hidden columns. Each must also pass CheckTies.
	BesideHidden []engine.Step

	exposure *Exposure
	sql      string
	writes   bool
	// checkedViews are those whose functions have been judged already.
	checkedViews []*engine.Table
	fences       []fence
	// standIns holds, for each hidden column that an UPDATE names, the name that is sent in its place.
	standIns map[string]string
}

// Admit decides whether a statement names only what the agent may reach.
func (e *Exposure) Admit(sql string, statement *engine.Statement) (*Grant, error) {
	g := &Grant{exposure: e, sql: sql, writes: statement.Effect != engine.Reads}
	g.Basis = engine.Basis{Catalog: e.Catalog, Calls: slices.Clip(statement.Calls), WithColumns: len(e.columnDenies()) > 0}
	for _, ref := range statement.Tables {
		if err := g.admitTable(statement, ref); err != nil {
			return nil, err
		}
	}
	if err := g.admitTypes(statement.Types); err != nil {
		return nil, err
	}
	if err := g.admitCalls(statement.Calls); err != nil {
		return nil, err
	}
	for _, resolution := range g.Basis.Names {
		if err := g.admitView(resolution.Table); err != nil {
			return nil, err
		}
	}
	if e.mayHide() {
		g.Edits = slices.Clip(statement.Precautions)
	}
	return g, g.narrow(statement)
}

func (g *Grant) admitTable(statement *engine.Statement, ref engine.TableRef) error {
	e := g.exposure
	table := e.Catalog.Table(ref.Name)
	if !e.Visible(table) {
		return e.notFound(ref.Name).At(sqltext.Position(g.sql, ref.Start))
	}
	if err := Readable(table); err != nil {
		return err
	}
	if ref.Partitioned && e.partitionedByHidden(table) || ref.WithKeys && e.keysNameHidden(table) || ref.Historical && e.historyIsHidden(table) {
		return e.cannotUse(statement, table)
	}
	resolution := engine.Resolution{Name: ref.Name, Table: table}
	if !slices.Contains(g.Basis.Names, resolution) {
		g.Basis.Names = append(g.Basis.Names, resolution)
		g.relyOn(table)
	}
	return nil
}

// keysNameHidden reports whether a statement that shows a table's foreign keys, or a view's definition, could name something hidden.
func (e *Exposure) keysNameHidden(table *engine.Table) bool {
	return len(e.ForeignKeys(table)) < len(table.ForeignKeys) || table.Kind == engine.ViewKind && e.drawsOnHidden(table)
}

// historyIsHidden reports whether a choice of earlier versions of a table's rows would filter by a hidden column,
// or reach rows that a view over hidden data no longer shows.
func (e *Exposure) historyIsHidden(table *engine.Table) bool {
	if e.anyHidden(table, table.Period) || e.drawsOnHidden(table) {
		return true
	}
	return isDefinedView(table) && slices.ContainsFunc(table.Definition.Tables, e.historyIsHidden)
}

// Readable fails for a table that the engine knows it cannot read.
func Readable(table *engine.Table) error {
	if table.Fault != "" {
		return engine.Errorf(engine.Unavailable, "%s", table.Fault).WithHint("The owner must mend the file. The other tables still work.")
	}
	return nil
}

// relyOn is mustRelyOn, but skips a table of which no change could overturn the grant:
// one that holds its own data, under rules that hide nothing.
func (g *Grant) relyOn(table *engine.Table) {
	plain := table.Class == engine.User && table.Definition == nil
	if !plain || g.exposure.mayHide() {
		g.mustRelyOn(table)
	}
}

// mustRelyOn adds a table to the basis, with its parents and all that it reads.
func (g *Grant) mustRelyOn(table *engine.Table) {
	if slices.Contains(g.Basis.Tables, table) {
		return
	}
	g.Basis.Tables = append(g.Basis.Tables, table)
	if table.Class == engine.System {
		g.relyOnNothingHidden()
	}
	for _, parent := range table.Parents {
		g.relyOn(parent)
	}
	if table.Definition != nil {
		g.relyOnDefinition(table.Definition)
	}
}

func (g *Grant) relyOnDefinition(definition *engine.Definition) {
	g.Basis.Calls = append(g.Basis.Calls, definition.Calls...)
	if definition.Opaque {
		g.relyOnNothingHidden()
	}
	for _, source := range definition.Tables {
		g.relyOn(source)
	}
}

// relyOnNothingHidden is for a grant that holds only while no table is hidden.
// If the rules could hide a table that was made a moment ago, it asks for a fresh catalog.
func (g *Grant) relyOnNothingHidden() {
	g.NeedsFreshCatalog = g.NeedsFreshCatalog || g.exposure.mayHide()
}

// mayHide reports whether the rules could hide something, in this catalog or in a later one.
func (e *Exposure) mayHide() bool {
	return !e.allowsAll || len(e.rules.deny)+len(e.rules.denyColumn) > 0 || e.caller != nil
}

// admitTypes refuses the row type of a table that is not wholly visible, which would give away its columns.
func (g *Grant) admitTypes(refs []engine.TypeRef) error {
	for _, ref := range refs {
		table, found := g.exposure.Catalog.Type(ref.Name)
		hidden := table != nil && table.Class == engine.User && !g.exposure.Whole(table)
		if !found && ref.Maybe {
			g.relyOnNothingHidden()
		} else if !found || hidden {
			return engine.Errorf(engine.SQLError, "type %q does not exist", ref.Name)
		}
		if table != nil {
			g.relyOn(table)
		}
	}
	return nil
}

// isDefinedView reports whether a table is a view of which the engine tells what it reads.
func isDefinedView(table *engine.Table) bool {
	return table.Kind == engine.ViewKind && table.Definition != nil
}

// admitView judges the functions that a view calls like the statement's own, unless the owner allowed the view by its exact name.
func (g *Grant) admitView(table *engine.Table) error {
	if !isDefinedView(table) || g.exposure.tables[table].namedExactly || slices.Contains(g.checkedViews, table) {
		return nil
	}
	g.checkedViews = append(g.checkedViews, table)
	for _, source := range table.Definition.Tables {
		if err := g.admitView(source); err != nil {
			return err
		}
	}
	err := g.admitCalls(table.Definition.Calls)
	if refusal, ok := errors.AsType[*engine.Error](err); ok && g.exposure.Visible(table) {
		refusal.Message += "; the view " + g.exposure.Display(table) + " calls it"
	}
	return err
}

func (g *Grant) admitCalls(calls []engine.Call) error {
	for _, direct := range calls {
		functions := g.exposure.calledFunctions([]engine.Call{direct})
		if len(functions) > 0 && functions[0].Schema == "" && !direct.AnySchema && g.exposure.Catalog.PureFunctions != nil {
			// The server's catalog lists neither its built-in functions nor its loadable ones, so it may yet have this one.
			return engine.Errorf(engine.SQLError, "no function %s is known", direct.Name.Name).
				WithHint("Check the name against this dialect. If the server has it and it is safe, the owner can add --allow-function %s.", direct.Name.Name)
		}
		for _, function := range functions {
			if reason := g.functionObjection(function); reason != "" {
				// Name only the function that the agent called: what that calls in turn may be the owner's secret.
				return engine.Errorf(engine.StatementRefused, "function %s is refused: %s", functions[0].Name, reason).
					WithHint("If it is safe, the owner can add --allow-function %s.", functions[0].Name)
			}
		}
	}
	return nil
}

// functionObjection returns why a function may not be called, or "". Those that it calls are judged apart.
func (g *Grant) functionObjection(function *engine.Function) string {
	e := g.exposure
	definition := function.Definition
	switch {
	case function.Access == engine.DrawsNumbers && g.writes:
		return ""
	case function.Access == engine.Unsafe, function.Access == engine.DrawsNumbers:
		return "it may have side effects, run SQL or reach outside the database"
	case definition == nil && !e.hides:
		g.relyOnNothingHidden()
		return ""
	case definition != nil && e.showsOnlyVisible(&engine.Definition{Tables: definition.Tables, Opaque: definition.Opaque}):
		g.relyOnDefinition(definition)
		for _, source := range definition.Tables {
			if g.admitView(source) != nil {
				return "it reads a view that calls a function that is refused"
			}
			if e.needsFence(source) {
				return "it reads a view in a way that could tell of the rows which the view leaves out"
			}
		}
		return ""
	default:
		return "it could read what this server does not expose"
	}
}
