package policy

import (
	"cmp"
	"slices"

	"sqlward/internal/engine"
)

// hidingObjection finds a cascade or a trigger that may read or write what is hidden.
// A trigger that the owner has allowed by name is not looked into.
func (g *Grant) hidingObjection(statement *engine.Statement) *refusal {
	e := g.exposure
	effects := g.Effects
	if slices.ContainsFunc(effects.Firings, e.allowedByName) {
		effects = e.Catalog.Effects(statement, e.allowedByName)
	}
	for _, step := range effects.Steps {
		if step.ByKey && !e.Whole(step.Table) {
			return &refusal{reason: "the change could cascade into a table that is not wholly exposed"}
		}
		if step.Operation == engine.Update && e.Visible(step.Table) {
			g.noteBesideHidden(step, effects.Firings)
		}
	}
	if at := slices.IndexFunc(effects.Firings, e.reachesHidden); at >= 0 {
		return &refusal{reason: firesTrigger, hint: cmp.Or(effects.Firings[at].Unseen, findTrigger)}
	}
	return nil
}

const (
	firesTrigger = "it may fire a trigger that reads or writes what is not exposed"
	findTrigger  = "The owner can find it with sqlward check, and allow it with --allow-function."
)

func (e *Exposure) allowedByName(firing engine.Firing) bool {
	return slices.ContainsFunc(e.rules.allowFunction, func(p Pattern) bool {
		return p.matches(firing.Table.Schema, firing.Name) || firing.Function.Name != "" && p.matches(firing.Function.Schema, firing.Function.Name)
	})
}

// reachesHidden reports whether one trigger may read or write what is hidden. Those that it fires in turn are judged apart.
func (e *Exposure) reachesHidden(firing engine.Firing) bool {
	return firing.Body().Opaque && e.hides || e.seesHiddenFields(firing) || e.hiddenIn(firing.Body()) != nil
}

// seesHiddenFields reports whether a trigger may reach a hidden column through OLD or NEW.
func (e *Exposure) seesHiddenFields(firing engine.Firing) bool {
	body := firing.Body()
	unseen := func(name string) bool { return e.columnHidden(firing.Table, name) || !e.hasColumn(firing.Table, name) }
	return e.hidesColumnOf(firing.Table) && (!body.OnlyFields || slices.ContainsFunc(body.Fields, unseen))
}

// hiddenIn returns the first table through which a trigger's statements may reach what is hidden, or nil.
func (e *Exposure) hiddenIn(body *engine.Body) *engine.Table {
	for i := range body.Statements {
		statement := &body.Statements[i]
		for _, ref := range statement.Tables {
			if e.mentionReachesHidden(statement, ref) {
				return e.Catalog.Table(ref.Name)
			}
		}
	}
	return nil
}

func (e *Exposure) mentionReachesHidden(statement *engine.Statement, ref engine.TableRef) bool {
	table := e.Catalog.Table(ref.Name)
	switch {
	case table == nil || table.Kind == engine.SequenceKind:
		return false
	case ref.Written && e.indexesOnlyVisible(table):
		return false
	case !e.Visible(table):
		// If no rule hides anything, this is a table outside the user's own, such as a host's queue of events. A trigger may add to it.
		return e.hides || !ref.Written || statement.Does(engine.Update, engine.Delete)
	case ref.Written && table.Kind == engine.ViewKind:
		return !e.wholeThroughout(table)
	case e.Whole(table):
		return e.needsFence(table)
	case ref.Written && (statement.Does(engine.Insert, engine.Delete, engine.Truncate) || !e.ColumnsVisible(table, statement.Assigned...)):
		return true
	default:
		return len(ref.Stars) > 0 || e.couldReachHidden(e.mentionsIn(statement), ref, table)
	}
}

// indexesOnlyVisible is true of a full-text index or the like that is filled from exposed tables, and that no rule denies.
func (e *Exposure) indexesOnlyVisible(table *engine.Table) bool {
	return table.Kind == engine.VirtualKind && table.Definition != nil && len(table.Definition.Tables) > 0 &&
		!e.tables[table].denied && len(e.tables[table].hiddenColumns) == 0 && e.showsOnlyVisible(table.Definition)
}

// DroppedTriggersNote tells of the triggers that go with a table. It is "" if there are none.
func (g *Grant) DroppedTriggersNote(statement *engine.Statement) string {
	for _, table := range g.Targets {
		if statement.Does(engine.DropTable) && slices.ContainsFunc(table.Triggers, func(trigger *engine.Trigger) bool { return !trigger.Assumed && !trigger.InExpression }) {
			return "The triggers of " + g.exposure.Display(table) + " are dropped with it."
		}
	}
	return ""
}
