package policy

import (
	"cmp"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// Skips reports whether a statement has IF EXISTS and names nothing that the agent can see. It must not run, since it could change what is hidden.
func (e *Exposure) Skips(statement *engine.Statement) bool {
	return statement.IfExists &&
		(len(statement.Tables) > 0 || !slices.ContainsFunc(statement.Types, e.showsType)) &&
		!slices.ContainsFunc(statement.Tables, e.writesVisible) &&
		!slices.ContainsFunc(statement.Indexes, func(name engine.Name) bool { return e.Visible(e.Catalog.Index(name)) })
}

func (e *Exposure) showsType(ref engine.TypeRef) bool {
	table, found := e.Catalog.Type(ref.Name)
	return found && (table == nil || e.Whole(table))
}

func (e *Exposure) writesVisible(ref engine.TableRef) bool {
	return ref.Written && e.Visible(e.Catalog.Table(ref.Name))
}

// withoutAbsent takes the hidden and missing tables out of a DROP … IF EXISTS that also names a visible one.
// The edits name that one again in their place, which keeps the list well formed.
func (e *Exposure) withoutAbsent(statement *engine.Statement) (*engine.Statement, []sqltext.Edit) {
	present := slices.IndexFunc(statement.Tables, e.writesVisible)
	if !statement.IfExists || present < 0 {
		return statement, nil
	}
	standIn := " " + e.Quote(e.Catalog.Table(statement.Tables[present].Name)) + " "
	var edits []sqltext.Edit
	rest := *statement
	rest.Tables = nil
	for _, ref := range statement.Tables {
		if ref.Written && !e.writesVisible(ref) {
			if swap, found := locate(ref); found {
				edits = append(edits, sqltext.Edit{Span: swap.Span, Text: standIn})
				continue
			}
		}
		rest.Tables = append(rest.Tables, ref)
	}
	return &rest, edits
}

// resolvedBeside spells out the schema of each name that the engine would find beside the statement's subject.
func (e *Exposure) resolvedBeside(statement *engine.Statement) *engine.Statement {
	if statement.Effect != engine.ChangesSchema {
		return statement
	}
	resolved := *statement
	resolved.Tables = slices.Clone(statement.Tables)
	for i, ref := range resolved.Tables {
		beside := engine.Name{Schema: ref.Beside, Name: ref.Name.Name}
		if ref.Beside != "" && ref.Name.Schema == "" && e.Catalog.Table(beside) != nil {
			resolved.Tables[i].Name = beside
		}
	}
	return &resolved
}

// AdmitWrite is Admit for a statement that writes. alone is true if nothing else is in its call, which is not a dry run.
// A schema change must be judged on a fresh catalog.
func (r WriteRules) AdmitWrite(e *Exposure, sql string, statement *engine.Statement, alone bool) (*Grant, error) {
	statement, edits := e.withoutAbsent(e.resolvedBeside(statement))
	g, err := e.Admit(sql, statement)
	if err != nil {
		return nil, err
	}
	g.Edits = append(g.Edits, edits...)
	if err := g.collectTargets(statement); err != nil {
		return nil, err
	}
	if statement.Erases {
		g.Erased = g.Targets
	}
	for _, table := range g.Targets {
		g.mustRelyOn(table)
		if err := r.checkTarget(e, statement, table); err != nil {
			return nil, err
		}
	}
	if err := g.confine(statement); err != nil {
		return nil, err
	}
	if err := g.admitEffects(statement, alone, r.Approve != ApproveNever); err != nil {
		return nil, err
	}
	return g, e.checkNewNames(statement, g.Targets)
}

func (g *Grant) collectTargets(statement *engine.Statement) error {
	e := g.exposure
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		if ref.Written && !slices.Contains(g.Targets, table) {
			g.Targets = append(g.Targets, table)
		}
		// A new view outlives the call, and would be hidden as soon as it was made.
		hiddenInView := statement.Does(engine.CreateView) && (!e.Whole(table) || e.needsFence(table))
		if hiddenInView || ref.Attached && !e.Whole(table) {
			return e.cannotUse(statement, table)
		}
	}
	for _, name := range statement.Indexes {
		table := e.Catalog.Index(name)
		if !e.Visible(table) {
			return engine.Errorf(engine.SQLError, "no such index: %s", name)
		}
		g.Targets = append(g.Targets, table)
	}
	// CREATE OR REPLACE writes the table that has the name.
	old := e.Catalog.Table(e.newName(statement, nil))
	if statement.Does(engine.DropTable, engine.DropView) && e.Visible(old) {
		g.Targets = append(g.Targets, old)
	}
	return nil
}

func (r WriteRules) checkTarget(e *Exposure, statement *engine.Statement, table *engine.Table) error {
	replaces := table.Replaces && Replaces(statement, table)
	switch {
	case table.Class != engine.User:
		return e.unwritable(table, "it is a system table").WithHint("Leave that statement out, or give the SQL to the user.")
	case table.Storage:
		return e.unwritable(table, "it is the storage of an index")
	case table.Kind == engine.SequenceKind && statement.Effect == engine.ChangesRows:
		return e.unwritable(table, "it is a sequence, which no rollback restores")
	case !e.wholeThroughout(table) && !holdsOwnRows(table):
		return e.unwritable(table, notAllExposed)
	case !e.wholeThroughout(table) && !onlyUpdates(statement, table):
		return e.unwritable(table, notAllExposed).WithHint("It takes only a plain UPDATE, which replaces no row.")
	case table.Embedded && statement.Does(engine.DropColumn):
		return e.unwritable(table, "its rows are also the type of a column, whose values would lose that field uncounted").WithHint(askUser)
	case statement.Does(reshaping...) && e.guardsHidden(table):
		return e.unwritable(table, "a view that the owner has allowed by name relies on its definition").WithHint(askUser)
	case replaces && (slices.Contains(r.restricted, engine.Delete) || slices.Contains(r.restricted, engine.Update)):
		return e.unwritable(table, "its own ON CONFLICT REPLACE can remove rows, which is restricted")
	}
	return nil
}

// reshaping are the operations that can change what the names in a view mean.
var reshaping = []engine.Operation{engine.DropTable, engine.DropView, engine.RenameTable, engine.AddColumn, engine.DropColumn, engine.RenameColumn, engine.RetypeColumn}

// guardsHidden reports whether a visible view reads a table beside hidden data, so that it may choose which of that is shown.
func (e *Exposure) guardsHidden(table *engine.Table) bool {
	return e.hides && slices.ContainsFunc(e.listed, func(view *engine.Table) bool {
		return isDefinedView(view) && e.drawsOnHidden(view) && slices.Contains(e.holders(view), table)
	})
}

const notAllExposed = "not all of it is exposed"

// holdsOwnRows is true of a plain table, whose constraints the engine can tell.
func holdsOwnRows(table *engine.Table) bool { return table.Kind == "" && table.Definition == nil }

// onlyUpdates is false of an upsert, a MERGE, a REPLACE, and an UPDATE beside which a WITH adds or removes rows.
func onlyUpdates(statement *engine.Statement, table *engine.Table) bool {
	other := func(operation engine.Operation) bool { return operation != engine.Update }
	return !slices.ContainsFunc(statement.Operations, other) && !Replaces(statement, table)
}

func (e *Exposure) unwritable(table *engine.Table, reason string) *engine.Error {
	return engine.Errorf(engine.StatementRefused, "%s cannot be written: %s", e.Display(table), reason)
}

// Replaces reports whether a row that the statement adds to its targets, or changes in them, can take the place of another.
func Replaces(statement *engine.Statement, targets ...*engine.Table) bool {
	return statement.MayReplace ||
		statement.Does(engine.Insert, engine.Update) && slices.ContainsFunc(targets, func(table *engine.Table) bool { return table.Replaces })
}

// wholeThroughout reports whether a table is whole, and so are all those behind a view, to which a write goes through.
func (e *Exposure) wholeThroughout(table *engine.Table) bool {
	if !e.Whole(table) {
		return false
	}
	unwritable := func(source *engine.Table) bool { return source.Class != engine.User || !e.wholeThroughout(source) }
	return !isDefinedView(table) || !slices.ContainsFunc(table.Definition.Tables, unwritable)
}

// holders returns the tables whose rows a write to these can change: also those behind a view, and parents and children.
func (e *Exposure) holders(tables ...*engine.Table) []*engine.Table {
	var found []*engine.Table
	seen := map[*engine.Table]bool{}
	add := func(tables []*engine.Table) {
		for _, table := range tables {
			if !seen[table] {
				seen[table] = true
				found = append(found, table)
			}
		}
	}
	add(tables)
	for i := 0; i < len(found); i++ {
		table := found[i]
		add(table.Parents)
		add(e.Catalog.Children(table))
		if isDefinedView(table) {
			add(table.Definition.Tables)
		}
	}
	return found
}

// newName returns the full name that a statement gives to a table. A renamed one stays in its schema.
func (e *Exposure) newName(statement *engine.Statement, targets []*engine.Table) engine.Name {
	name := statement.Creates
	if name.Schema == "" && statement.Does(engine.RenameTable) && len(targets) > 0 {
		name.Schema = targets[0].Schema
	}
	name.Schema = cmp.Or(name.Schema, e.Catalog.DefaultSchema)
	return name
}

// Subject returns the name of the table that a CREATE or an ALTER leaves behind.
func (g *Grant) Subject(statement *engine.Statement) engine.Name {
	if statement.Creates.Name != "" {
		return g.exposure.newName(statement, g.Targets)
	}
	return g.Targets[0].QualifiedName()
}

// checkNewNames refuses to make what the rules would hide. It goes by the name alone, and so does not tell whether a hidden table has it.
func (e *Exposure) checkNewNames(statement *engine.Statement, targets []*engine.Table) error {
	if statement.Creates.Name == "" && (len(statement.NewColumns) == 0 || len(targets) == 0) {
		return nil
	}
	name := e.newName(statement, targets)
	if statement.Creates.Name == "" {
		name = targets[0].QualifiedName()
	} else if !e.wouldShow(name) || e.reserved(name) || e.reserved(statement.Creates) {
		return engine.Errorf(engine.StatementRefused, "a table called %s would not be exposed", statement.Creates).
			WithHint("Choose another name, or the owner can change --allow and --deny.")
	}
	for _, column := range statement.NewColumns {
		if slices.ContainsFunc(e.columnDenies(), func(p Pattern) bool { return p.matches(name.Schema, name.Name, column) }) {
			return engine.Errorf(engine.StatementRefused, "a column called %s would not be exposed", column).
				WithHint("Choose another name, or the owner can change --deny-column.")
		}
	}
	return nil
}

// reserved reports whether a name already means a hidden table or a system table.
// A new definition that mentions its own name could reach that one.
func (e *Exposure) reserved(name engine.Name) bool {
	taken := e.Catalog.Table(name)
	return taken != nil && !taken.Presumed && (!e.Visible(taken) || taken.Class != engine.User)
}

// wouldShow reports whether the rules would expose a new table of that name.
func (e *Exposure) wouldShow(name engine.Name) bool {
	matches := func(p Pattern) bool { return p.matches(name.Schema, name.Name) }
	inDefault := e.Catalog.Fold(name.Schema) == e.Catalog.Fold(e.home.DefaultSchema)
	allows := func(p Pattern) bool { return matches(p) && (!p.bare() || inDefault) }
	allowed := e.allowsAll && e.coversSchema(name.Schema) || slices.ContainsFunc(e.rules.allow, allows)
	return allowed && !slices.ContainsFunc(e.rules.deny, matches) && (e.caller == nil || e.caller.wouldShow(name))
}
