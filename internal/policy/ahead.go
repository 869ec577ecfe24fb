package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A Lag is what a catalog lacks of the schema changes that a script has admitted since it was read.
type Lag struct {
	made []engine.Name
	// unknown is true when more may have changed than that tables were made.
	unknown bool
}

// UnknownLag is the lag of a catalog that has changed in some other way.
func UnknownLag() *Lag { return &Lag{unknown: true} }

// With returns the lag after one more statement. A nil lag is that of a catalog which is up to date.
func (l *Lag) With(statement *engine.Statement, grant *Grant) *Lag {
	if statement.Effect != engine.ChangesSchema && !statement.Sweeping && !grant.MayLose {
		return l
	}
	if l == nil {
		l = &Lag{}
	}
	l.made = append(l.made, statement.Creates)
	l.unknown = l.unknown || statement.Sweeping || statement.Does(engine.RenameTable) || grant.MayLose
	return l
}

// AdmitAhead is Admit on a catalog that lags. It spares a long script the reading of the catalog after each statement, and returns nil
// if the decision needs that. Where no rule can hide anything, a new table is always exposed, and the database refuses a name that means nothing.
func (p *Plan) AdmitAhead(e *Exposure, index int, step Step, lag *Lag) *Grant {
	statement := p.statements[index]
	namesExisting := len(statement.Indexes) > 0 || statement.IfExists
	needsTables := statement.Erases || statement.MayCascade() || statement.Opaque || statement.Concurrent || len(statement.Parts)+len(statement.Schemas) > 0
	if statement.Effect != engine.ChangesSchema || namesExisting || needsTables || !namesNothing(&statement) && !e.servesFor(lag) {
		return nil
	}
	statement = e.withoutUnknown(statement, func(name engine.Name) bool { return e.among(lag.made, name) })
	grant, err := p.admit(e, statement, step.Alone)
	if err != nil || grant.MayLose {
		return nil
	}
	grant.Basis = engine.Basis{Catalog: e.Catalog}
	return grant
}

// servesFor reports whether each name that the catalog has still means what it did, or nothing, and any other is of something exposed.
func (e *Exposure) servesFor(lag *Lag) bool { return !lag.unknown && !e.mayHide() && !e.shadows() }

func namesNothing(statement *engine.Statement) bool {
	return len(statement.Tables)+len(statement.Calls)+len(statement.Types) == 0 && statement.Creates.Name == "" && statement.NewType.Name == ""
}

// SkipsAhead is Skips on a catalog that lags. It serves the DROP TABLE IF EXISTS that a dump has before each table.
func (p *Plan) SkipsAhead(e *Exposure, index int, lag *Lag) bool {
	statement := &p.statements[index]
	mayBeMade := func(ref engine.TableRef) bool {
		return slices.ContainsFunc(lag.made, func(name engine.Name) bool { return strings.EqualFold(name.Name, ref.Name.Name) })
	}
	return e.servesFor(lag) && statement.Does(engine.DropTable) && e.Skips(statement) && !slices.ContainsFunc(statement.Tables, mayBeMade)
}

func (e *Exposure) among(names []engine.Name, name engine.Name) bool {
	return slices.ContainsFunc(names, func(other engine.Name) bool { return e.Catalog.Same(name, other) })
}

// withoutUnknown leaves out of a statement some of the names that mean nothing in the catalog, and that may by the time it runs:
// the tables that are excused, and with nothing hidden any type or index. A name that does mean something is always judged.
func (e *Exposure) withoutUnknown(statement engine.Statement, excused func(engine.Name) bool) engine.Statement {
	statement = without(statement, func(ref engine.TableRef) bool { return e.isUnknown(ref.Name) && excused(ref.Name) })
	if e.hides {
		return statement
	}
	statement.Types = slices.DeleteFunc(slices.Clone(statement.Types), func(ref engine.TypeRef) bool {
		_, found := e.Catalog.Type(ref.Name)
		return !found
	})
	statement.Indexes = slices.DeleteFunc(slices.Clone(statement.Indexes), e.isUnknown)
	return statement
}

// isUnknown is false of an index as well as a table, since PostgreSQL's ALTER takes either for the other.
func (e *Exposure) isUnknown(name engine.Name) bool {
	return e.Catalog.Table(name) == nil && e.Catalog.Index(name) == nil
}
