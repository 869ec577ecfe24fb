package engine

import (
	"slices"
	"strings"
)

// A Step is one kind of change to the rows of one table.
type Step struct {
	Table *Table
	// Operation is Insert, Update, Delete or Truncate.
	Operation Operation
	// Columns are those that an Update sets. With none, it may be any.
	Columns []string
	// Replaces is true when a row that it adds or changes can take the place of another.
	Replaces bool
	// Statement is the agent's, or the one in a trigger, that the step comes from.
	Statement *Statement
	// These tell what lies between the agent's statement and the step. ByKey is of the last link alone.
	ByKey, ByTrigger, ByView bool

	// forcesReplace is handed on to the statements of the triggers that it fires.
	forcesReplace bool
}

// Overwrites reports whether the step can change or remove a row that was there.
func (s Step) Overwrites() bool { return s.Operation != Insert || s.Replaces }

// Indirect reports whether the step is in no count of the agent's statement itself.
func (s Step) Indirect() bool { return s.ByKey || s.ByTrigger }

// Sets reports whether an Update may set any of the columns.
func (s Step) Sets(columns []string) bool { return s.Columns == nil || overlap(s.Columns, columns) }

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// A Firing is a trigger that a write may set off.
type Firing struct {
	*Trigger
	Table *Table
}

// Effects are all that a statement may do to rows: itself, and through views, foreign keys and triggers.
type Effects struct {
	Steps   []Step
	Firings []Firing
}

// Any reports whether some step passes a test.
func (e Effects) Any(test func(Step) bool) bool { return slices.ContainsFunc(e.Steps, test) }

// Unread reports whether a trigger fires that may do more than the steps tell.
func (e Effects) Unread() bool {
	return slices.ContainsFunc(e.Firings, func(firing Firing) bool { return firing.Body().Opaque })
}

// FiresKnown reports whether a trigger fires that is known to be there.
func (e Effects) FiresKnown() bool {
	return slices.ContainsFunc(e.Firings, func(firing Firing) bool { return !firing.Assumed })
}

// Effects follows a statement through the catalog. It passes over the triggers of which skip, if given, is true.
func (c *Catalog) Effects(statement *Statement, skip func(Firing) bool) Effects {
	w := effectsWalk{catalog: c, skip: skip}
	w.addStatement(statement, Step{})
	for i := 0; i < len(w.Steps); i++ {
		w.follow(w.Steps[i])
	}
	return w.Effects
}

type effectsWalk struct {
	Effects
	catalog *Catalog
	skip    func(Firing) bool
}

func (w *effectsWalk) add(step Step) {
	same := func(known Step) bool {
		return known.Table == step.Table && known.Operation == step.Operation && known.Statement == step.Statement &&
			known.Replaces == step.Replaces && known.forcesReplace == step.forcesReplace && slices.Equal(known.Columns, step.Columns) &&
			known.ByKey == step.ByKey && known.ByTrigger == step.ByTrigger && known.ByView == step.ByView
	}
	if !w.Any(same) {
		w.Steps = append(w.Steps, step)
	}
}

// addStatement takes each of a statement's operations to be done to each table that it writes.
func (w *effectsWalk) addStatement(statement *Statement, cause Step) {
	for _, ref := range statement.Tables {
		table := w.catalog.Table(ref.Name)
		if !ref.Written || table == nil {
			continue
		}
		step := Step{Table: table, Statement: statement, ByTrigger: cause.ByTrigger, forcesReplace: cause.forcesReplace || statement.ForcesReplace}
		removes := (step.forcesReplace || table.Replaces) && statement.Does(Insert, Update)
		step.Replaces = statement.MayReplace || removes
		for _, op := range []Operation{Insert, Update, Delete, Truncate} {
			step.Operation = op
			step.Columns = nil
			if op == Update {
				step.Columns = statement.Assigned
			}
			if statement.Does(op) && (op != Update || !statement.OnlyReplaces) || op == Delete && removes {
				w.add(step)
			}
		}
	}
}

func (w *effectsWalk) follow(step Step) {
	family := w.catalog.Family(step.Table)
	step, replaced := w.fire(step, family)
	if view := step.Table; view.Kind == ViewKind && view.Definition != nil && !replaced {
		for _, source := range view.Definition.Tables {
			behind := step
			behind.Table = source
			behind.Columns = view.Definition.behind(step.Columns)
			behind.ByView = true
			w.add(behind)
		}
	}
	for _, table := range family {
		for _, referrer := range w.catalog.Referrers(table) {
			if next, acts := w.catalog.Cascade(step, referrer); acts {
				w.add(next)
			}
		}
	}
}

// behind returns the names that some of a view's columns have in its tables, or nil if one is not known.
func (d *Definition) behind(columns []string) []string {
	var names []string
	for _, column := range columns {
		name, known := d.Shows[strings.ToLower(column)]
		if !known {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// fire adds what a step's triggers do. It returns the step with the columns that they set, and whether one takes its place.
func (w *effectsWalk) fire(step Step, family []*Table) (widened Step, replaced bool) {
	if step.ByKey && !w.catalog.KeysFireTriggers {
		return step, false
	}
	widened = step
	for _, table := range family {
		// Where partitions are tables, a row that moves is deleted from one and inserted into another.
		moves := step.Operation == Update && len(family) > 1 && table.PartitionKey != nil && step.Sets(table.PartitionKey)
		for _, trigger := range table.Triggers {
			firing := Firing{trigger, table}
			if !moves && !trigger.firesOn(step) {
				continue
			}
			replaced = replaced || trigger.Instead
			if w.skip != nil && w.skip(firing) {
				continue
			}
			body := w.addFiring(firing, step)
			if step.Columns != nil {
				widened.Columns = slices.Concat(widened.Columns, body.Assigns)
			}
		}
	}
	return widened, replaced
}

func (w *effectsWalk) addFiring(firing Firing, cause Step) *Body {
	if !slices.Contains(w.Firings, firing) {
		w.Firings = append(w.Firings, firing)
	}
	body := firing.Body()
	cause.ByTrigger = true
	for i := range body.Statements {
		w.addStatement(&body.Statements[i], cause)
	}
	return body
}

func (t *Trigger) firesOn(step Step) bool {
	return slices.Contains(t.Events, step.Operation) && (step.Operation != Update || t.Columns == nil || step.Sets(t.Columns))
}

// Cascade returns what a foreign key does to its own table upon a step in the one that it points to.
func (c *Catalog) Cascade(step Step, referrer Referrer) (next Step, acts bool) {
	next = Step{Table: referrer.Table, Operation: Update, Statement: step.Statement, ByKey: true, ByTrigger: step.ByTrigger, ByView: step.ByView}
	var action string
	switch step.Operation {
	case Delete:
		action = referrer.OnDelete
		next.Columns = referrer.Columns
		if action == "cascade" {
			next.Operation = Delete
			next.Columns = nil
		}
	case Update:
		action = referrer.OnUpdate
		for i, referenced := range referrer.References {
			if step.Sets(namesBehind(referrer.Target, referenced)) {
				next.Columns = append(next.Columns, referrer.Columns[i])
			}
		}
		if next.Columns == nil {
			return next, false
		}
		if action != "cascade" {
			next.Columns = referrer.Columns
		}
	default:
	}
	return next, action != "" && action != "restrict"
}

// namesBehind returns the names by which an UPDATE can change a column: its own, its aliases, and those that it is computed from.
func namesBehind(table *Table, name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, column := range table.Columns {
			if strings.EqualFold(column.Name, names[i]) {
				names = Union(Union(names, column.Aliases), column.Sources)
			}
		}
	}
	return names
}
