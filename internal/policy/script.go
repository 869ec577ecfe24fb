package policy

import (
	"cmp"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// CheckHiding refuses a script, before any of it runs, if one of its statements could reach what is hidden without naming it.
func (p *Plan) CheckHiding(e *Exposure) error {
	for i := range p.statements {
		statement := &p.statements[i]
		if e.hides && (statement.Unconfined || statement.Does(unbounded...)) {
			refusal := engine.Errorf(engine.StatementRefused, "%s could reach tables that it does not name, so it runs only when nothing is hidden", statement.Verb)
			return p.blame(i, refusal.WithHint(askUser))
		}
	}
	return nil
}

// Unrecordable tells why the rows that the script changes are not worth finding, or cannot be foreseen. It returns "" if they can.
func (p *Plan) Unrecordable() string {
	changesSettings := func(statement engine.Statement) bool {
		return statement.Keys == engine.KeysOff || statement.Effect == engine.Configures && statement.IsSent()
	}
	switch {
	case p.Stepwise():
		return "it runs in steps"
	case len(p.rebuilds) > 0:
		return "it changes the schema"
	case slices.ContainsFunc(p.statements, changesSettings):
		return "it changes settings"
	default:
		return ""
	}
}

// Seeded returns the small tables that a migration inserts into. Programs count on the keys that such rows get, so a trial
// that is rolled back should not use up their numbers.
func (p *Plan) Seeded(e *Exposure) []*engine.Table {
	var tables []*engine.Table
	for i := range p.statements {
		for _, statement := range p.statements[i].WithParts() {
			if p.migrates() && statement.Does(engine.Insert) {
				tables = engine.Union(tables, e.countable(statement))
			}
		}
	}
	return slices.DeleteFunc(tables, func(table *engine.Table) bool { return table.ApproxRows >= LargeTable })
}

// Admit is AdmitWrite for one of the script's statements, which is in a step.
func (p *Plan) Admit(e *Exposure, index int, step Step) (*Grant, error) {
	return p.admit(e, p.statements[index], step.Alone)
}

// without returns a statement less some of its tables, which are then not judged.
func without(statement engine.Statement, leaveOut func(engine.TableRef) bool) engine.Statement {
	statement.Tables = slices.DeleteFunc(slices.Clone(statement.Tables), leaveOut)
	return statement
}

func (p *Plan) admit(e *Exposure, statement engine.Statement, alone bool) (*Grant, error) {
	if len(statement.Parts) > 0 {
		return p.admitBlock(e, &statement)
	}
	return p.admitSingle(e, p.sql, statement, alone)
}

func (p *Plan) admitSingle(e *Exposure, sql string, statement engine.Statement, alone bool) (*Grant, error) {
	if p.request.Tool.Needs != WriteSchema {
		return p.rules.AdmitWrite(e, sql, &statement, alone)
	}
	if err := e.checkSchemas(statement.Schemas); err != nil {
		return nil, err
	}
	statement = without(statement, func(ref engine.TableRef) bool { return p.pointsAhead(e, ref) || e.pointsToHost(ref) })
	if statement.MayCascade() && statement.Does(engine.Truncate) && !e.hides {
		statement.Tables = e.withReferrers(statement.Tables)
	}
	calls := statement.Calls
	statement.Calls = slices.DeleteFunc(slices.Clone(calls), func(call engine.Call) bool { return p.vouchesFor(e, call) })
	grant, err := p.rules.AdmitWrite(e, sql, &statement, alone)
	if err != nil {
		return nil, err
	}
	if err := e.checkTypes(&statement); err != nil {
		return nil, err
	}
	grant.Opaque = statement.Opaque || len(statement.Calls) < len(calls)
	grant.Uncountable = cmp.Or(grant.Uncountable, statement.Uncountable)
	grant.MayLose = grant.Opaque || statement.MayCascade() && !e.hides
	if e.hides {
		// Tools write CASCADE by habit, and mostly nothing depends on what they drop.
		for _, word := range statement.Cascades {
			grant.Edits = append(grant.Edits, sqltext.Edit{Span: word, Text: " RESTRICT "})
		}
	}
	return grant, nil
}

// pointsAhead reports whether a foreign key points to a table that the script has yet to make.
func (p *Plan) pointsAhead(e *Exposure, ref engine.TableRef) bool {
	return ref.Referenced && e.Catalog.Table(ref.Name) == nil && p.created[engine.LowerASCII(ref.Name.Name)] && e.wouldShowNew(ref.Name)
}

func (e *Exposure) wouldShowNew(name engine.Name) bool {
	return e.wouldShow(e.newName(&engine.Statement{Change: engine.Change{Creates: name}}, nil))
}

// pointsToHost reports whether a foreign key points to the primary key of a host's own table, as to Supabase's auth.users. It reads nothing there.
func (e *Exposure) pointsToHost(ref engine.TableRef) bool {
	table := e.Catalog.Table(ref.Name)
	return ref.Referenced && !e.hides && table != nil && table.Class == engine.Sensitive && (ref.Key == nil || slices.Equal(ref.Key, table.PrimaryKey))
}

// trusts reports whether the owner lets the script run routines, which can do all that the account may.
func (p *Plan) trusts(e *Exposure) bool { return p.rules.permits(engine.Routines) && !e.hides }

// vouchesFor reports whether a call is to one of the owner's routines that would be refused, were they not permitted.
func (p *Plan) vouchesFor(e *Exposure, call engine.Call) bool {
	foreign := func(function *engine.Function) bool { return !function.Routine }
	if !p.trusts(e) || slices.ContainsFunc(e.Catalog.Functions(call), foreign) {
		return false
	}
	trial := &Grant{exposure: e, writes: true}
	return trial.admitCalls([]engine.Call{call}) != nil
}

// checkSchemas keeps the tables that are guarded by their schema's name in that schema.
func (e *Exposure) checkSchemas(schemas []string) error {
	if len(schemas) == 0 {
		return nil
	}
	for _, table := range e.Catalog.Tables() {
		if table.Class != engine.User && slices.Contains(schemas, table.Schema) {
			return engine.Errorf(engine.StatementRefused, "the schema %s cannot be changed: it holds system tables", table.Schema)
		}
	}
	return nil
}

// checkTypes keeps a statement about a type from changing a table, or what is the server's own.
func (e *Exposure) checkTypes(statement *engine.Statement) error {
	var schemas []string
	if statement.NewType.Name != "" {
		schemas = append(schemas, cmp.Or(statement.NewType.Schema, e.Catalog.DefaultSchema))
	}
	for _, name := range statement.ChangedTypes {
		if table, _ := e.Catalog.Type(name); table != nil {
			return engine.Errorf(engine.StatementRefused, "%s is the type of a table's rows", name).WithHint("Use ALTER TABLE.")
		}
		schemas = append(schemas, e.Catalog.SchemaOfType(name))
	}
	for _, schema := range schemas {
		if e.Catalog.SystemSchemas[schema] {
			return engine.Errorf(engine.StatementRefused, "%s in the system schema %s is refused", statement.Verb, schema)
		}
	}
	return nil
}

// withReferrers adds the tables that a TRUNCATE with CASCADE empties too.
func (e *Exposure) withReferrers(refs []engine.TableRef) []engine.TableRef {
	for i := 0; i < len(refs); i++ {
		table := e.Catalog.Table(refs[i].Name)
		if table == nil {
			continue
		}
		for _, relative := range e.Catalog.Family(table) {
			for _, referrer := range e.Catalog.Referrers(relative) {
				listed := func(ref engine.TableRef) bool { return e.Catalog.Table(ref.Name) == referrer.Table }
				if !slices.ContainsFunc(refs, listed) {
					refs = append(refs, engine.TableRef{Name: referrer.Table.QualifiedName(), Start: refs[i].Start, Written: true})
				}
			}
		}
	}
	return refs
}
