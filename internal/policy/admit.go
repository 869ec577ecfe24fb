package policy

import (
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A Grant is leave to run one statement.
type Grant struct {
	// Basis must still hold when the statement runs.
	Basis engine.Basis
	// Edits must be applied to the statement.
	Edits []sqltext.Edit
	// NeedsFreshCatalog is true when the grant rests on more than Basis, such as on nothing at all being hidden.
	NeedsFreshCatalog bool

	exposure *Exposure
	sql      string
}

// Admit decides whether a statement names only what the agent may reach.
func (e *Exposure) Admit(sql string, statement *engine.Statement) (*Grant, error) {
	g := &Grant{exposure: e, sql: sql}
	g.Basis = engine.Basis{Catalog: e.Catalog, Calls: slices.Clip(statement.Calls), WithColumns: len(e.rules.denyColumn) > 0}
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		if !e.Visible(table) {
			return nil, e.notFound(ref.Name).At(sqltext.Position(sql, ref.Start))
		}
		if err := Readable(table); err != nil {
			return nil, err
		}
		if resolution := (engine.Resolution{Name: ref.Name, Table: table}); !slices.Contains(g.Basis.Names, resolution) {
			g.Basis.Names = append(g.Basis.Names, resolution)
			g.relyOn(table)
		}
	}
	if err := g.admitTypes(statement.Types); err != nil {
		return nil, err
	}
	if err := g.admitCalls(statement.Calls, 0); err != nil {
		return nil, err
	}
	for _, resolution := range g.Basis.Names {
		if err := g.admitView(resolution.Table, map[*engine.Table]bool{}); err != nil {
			return nil, err
		}
	}
	return g, g.narrow(statement)
}

// Readable fails for a table that the engine knows it cannot read.
func Readable(table *engine.Table) error {
	if table.Fault != "" {
		return engine.Errorf(engine.Unavailable, "%s", table.Fault).WithHint("The owner must mend the file. The other tables still work.")
	}
	return nil
}

// relyOn adds a table to the basis, with all that it draws on.
func (g *Grant) relyOn(table *engine.Table) {
	// Where no rule hides anything, a table that holds its own data is visible whatever becomes of it.
	plain := table.Class == engine.User && table.Definition == nil
	if plain && !g.exposure.mayHide() || slices.Contains(g.Basis.Tables, table) {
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

// relyOnNothingHidden notes that a table made a moment ago could overturn the grant, if the rules might hide it.
func (g *Grant) relyOnNothingHidden() {
	g.NeedsFreshCatalog = g.exposure.mayHide()
}

func (e *Exposure) mayHide() bool {
	return !e.allowsAll || len(e.rules.deny)+len(e.rules.denyColumn) > 0
}

// admitTypes refuses the row type of a table that is not wholly visible, which would give away its columns.
func (g *Grant) admitTypes(refs []engine.TypeRef) error {
	for _, ref := range refs {
		table, found := g.exposure.Catalog.Type(ref.Name)
		if !found && ref.Maybe {
			g.relyOnNothingHidden()
		} else if !found || table != nil && table.Class == engine.User && !g.exposure.Whole(table) {
			return engine.Errorf(engine.SQLError, "type %q does not exist", ref.Name)
		}
		if table != nil {
			g.relyOn(table)
		}
	}
	return nil
}

// admitView holds the functions that a view runs to the same rule as the statement's own.
func (g *Grant) admitView(table *engine.Table, seen map[*engine.Table]bool) error {
	if table.Kind != engine.ViewKind || table.Definition == nil || g.exposure.tables[table].namedExactly || seen[table] {
		return nil
	}
	seen[table] = true
	for _, source := range table.Definition.Tables {
		if err := g.admitView(source, seen); err != nil {
			return err
		}
	}
	return g.admitCalls(table.Definition.Calls, 0)
}

func (g *Grant) admitCalls(calls []engine.Call, depth int) error {
	for _, function := range g.exposure.unlistedFunctions(calls) {
		if reason := g.objection(function, depth); reason != "" {
			return engine.Errorf(engine.StatementRefused, "function %s is refused: %s", function.Name, reason).
				WithHint("If it is safe, the owner can add --allow-function %s.", function.Name)
		}
	}
	return nil
}

// objection returns why a function may not be called, or "".
func (g *Grant) objection(function *engine.Function, depth int) string {
	e := g.exposure
	switch {
	case function.Reach == engine.Pure:
		return ""
	case function.Reach == engine.Unsafe:
		return "it may have side effects, run SQL or reach outside the database"
	case function.Definition != nil && depth < maxDefinitionDepth:
		g.relyOnDefinition(function.Definition)
		if !e.showsOnlyVisible(function.Definition, depth) {
			break
		}
		if g.admitCalls(function.Definition.Calls, depth+1) != nil {
			return "it calls a function that is refused"
		}
		return ""
	case !e.hides:
		g.relyOnNothingHidden()
		return ""
	}
	return "it could read what this server does not expose"
}

// unlistedFunctions returns what the calls could mean, less what the owner has allowed by name.
func (e *Exposure) unlistedFunctions(calls []engine.Call) []*engine.Function {
	var functions []*engine.Function
	for _, call := range calls {
		for _, function := range e.Catalog.Functions(call) {
			allowed := func(pattern Pattern) bool { return pattern.matches(function.Schema, function.Name) }
			if !slices.Contains(functions, function) && !slices.ContainsFunc(e.rules.allowFunction, allowed) {
				functions = append(functions, function)
			}
		}
	}
	return functions
}
