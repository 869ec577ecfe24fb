package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A loss is an object that a statement has dropped without naming it.
type loss struct {
	// operation is the one that drops it by name.
	operation engine.Operation
	name      string
}

func (l loss) holdsData() bool {
	return l.operation == engine.DropTable || l.operation == engine.DropColumn
}

// CheckLosses compares the catalogs from before and after a CASCADE or a routine. It returns a note of what a CASCADE has dropped,
// and why the reach of a routine cannot be counted. Either may be "".
func (p *Plan) CheckLosses(index int, g *Grant, after *engine.Catalog) (note, uncountable string, err error) {
	statement := &p.statements[index]
	losses := g.losses(statement, after)
	var names []string
	for _, lost := range losses {
		switch refusal := p.rules.checkOperations(lost.operation); {
		case g.Opaque && lost.holdsData():
			return "", "a routine dropped or renamed " + lost.name, nil
		case g.Opaque:
		case lost.holdsData():
			refusal = engine.Errorf(engine.StatementRefused, "CASCADE would drop %s, with its data; nothing was changed", lost.name)
			return "", "", p.blame(index, refusal.WithHint("If that is meant, drop it by name first."))
		case refusal != nil:
			refusal.Message = "CASCADE would drop " + lost.name + ", and " + refusal.Message
			return "", "", p.blame(index, refusal)
		default:
			names = append(names, lost.name)
		}
	}
	if names == nil {
		return "", "", nil
	}
	return "CASCADE also drops " + listSome(names) + ".", "", nil
}

// listSome keeps a note short.
func listSome(names []string) string {
	const most = 10
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

func (g *Grant) losses(statement *engine.Statement, after *engine.Catalog) []loss {
	e := g.exposure
	var named []*engine.Table
	for _, table := range g.Targets {
		named = append(named, e.Catalog.Descendants(table)...)
	}
	var losses []loss
	for _, table := range e.Catalog.Tables() {
		now := after.Table(table.QualifiedName())
		// A child table is counted with its parent, but only a partition is a part of it.
		expected := slices.Contains(g.Targets, table) || slices.Contains(named, table) && (table.Part || now != nil)
		switch {
		case table.Kind == engine.SequenceKind, now == nil && expected:
		case now == nil && table.Definition != nil:
			losses = append(losses, loss{engine.DropView, "the view " + e.Display(table)})
		case now == nil:
			losses = append(losses, loss{engine.DropTable, "the table " + e.Display(table)})
		default:
			losses = append(losses, e.lossesWithin(table, now, expected, expected && statement.Does(engine.DropColumn, engine.RenameColumn))...)
		}
	}
	if !statement.Does(engine.Routines, engine.Extensions) {
		for _, name := range missing(e.Catalog.Routines(), after.Routines()) {
			losses = append(losses, loss{engine.Routines, "the function " + name})
		}
	}
	return losses
}

// lossesWithin finds what is gone of a table that is still there. One that the statement names is expected to lose keys, and may be to lose columns.
func (e *Exposure) lossesWithin(table, now *engine.Table, named, losesColumns bool) []loss {
	var losses []loss
	add := func(operation engine.Operation, kind string, names []string) {
		for _, name := range names {
			losses = append(losses, loss{operation, "the " + kind + " " + name + " of " + e.Display(table)})
		}
	}
	if !losesColumns {
		add(engine.DropColumn, "column", missing(table.ColumnNames(), now.ColumnNames()))
	}
	if !named {
		add(engine.AlterTable, "foreign key", missing(keyNames(table), keyNames(now)))
	}
	add(engine.Routines, "trigger", missing(triggerNames(table), triggerNames(now)))
	add(engine.Routines, "policy", missing(table.Policies, now.Policies))
	return losses
}

func missing(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(after, name) })
}

func keyNames(table *engine.Table) []string {
	var names []string
	for _, key := range table.ForeignKeys {
		names = append(names, "("+strings.Join(key.Columns, ", ")+")")
	}
	return names
}

// triggerNames leaves out the defaults and checks that count as triggers.
func triggerNames(table *engine.Table) []string {
	var names []string
	for _, trigger := range table.Triggers {
		if !trigger.InExpression {
			names = append(names, trigger.Name)
		}
	}
	return names
}
