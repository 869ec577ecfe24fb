package policy

import (
	"slices"

	"sqlward/internal/engine"
)

// admitEffects judges all that a write may set off. It must reach nothing hidden, roll back whole, and be counted in full, unless a person can be asked.
func (g *Grant) admitEffects(statement *engine.Statement, alone, canAsk bool) error {
	e := g.exposure
	g.Effects = e.Catalog.Effects(statement, nil)
	if len(g.Effects.Steps) == 0 {
		return nil
	}
	g.relyOnEffects()
	g.Irreversible = e.irreversible(g.Effects)
	objection := g.hidingObjection(statement)
	if objection == nil {
		objection = e.writingObjection(g.Effects)
	}
	if uncounted := e.countingObjection(g.Effects); objection == nil && uncounted != nil {
		g.Uncountable = uncounted.reason
		if !canAsk {
			objection = &refusal{reason: cannotCount + uncounted.reason, hint: uncounted.hint}
		}
	}
	if objection == nil && g.Irreversible && (!alone || g.Effects.Any(engine.Step.Overwrites)) {
		objection = &refusal{
			reason: "the change, or a trigger that it fires, cannot be rolled back, so no batch, dry run or limit on rows could be honoured",
			hint:   "Only a lone INSERT that changes no other rows is taken.",
		}
		if at := slices.IndexFunc(g.Effects.Firings, func(firing engine.Firing) bool { return firing.Unseen != "" }); at >= 0 {
			objection.hint = g.Effects.Firings[at].Unseen
		}
	}
	if objection != nil {
		return e.unwritable(g.Targets[0], objection.reason).WithHint("%s", objection.hint)
	}
	return nil
}

// A refusal says why a write may not run, and what to do instead.
type refusal struct {
	reason, hint string
}

// relyOnEffects adds to the basis all that the write and its triggers touch.
func (g *Grant) relyOnEffects() {
	catalog := g.exposure.Catalog
	g.Basis.WithTriggers = true
	for _, step := range g.Effects.Steps {
		g.mustRelyOn(step.Table)
	}
	for _, firing := range g.Effects.Firings {
		g.mustRelyOn(firing.Table)
		for _, statement := range firing.Body().Statements {
			g.Basis.Calls = append(g.Basis.Calls, statement.Calls...)
			for _, ref := range statement.Tables {
				if table := catalog.Table(ref.Name); table != nil {
					g.relyOn(table)
				}
			}
		}
	}
	// An engine that finds rows cannot tell from the basis whether the routines that a trigger calls have changed.
	g.NeedsFreshCatalog = g.NeedsFreshCatalog || g.exposure.info.BlindToKeys && g.Effects.FiresKnown()
}

func (e *Exposure) irreversible(effects engine.Effects) bool {
	return slices.ContainsFunc(effects.Firings, func(firing engine.Firing) bool { return firing.Body().Irreversible }) ||
		effects.Any(func(step engine.Step) bool {
			return slices.ContainsFunc(e.Catalog.Descendants(step.Table), func(table *engine.Table) bool { return table.Irreversible })
		})
}

const (
	cannotCount = "the rows that it would change cannot be counted, since "
	askUser     = "Give the SQL to the user, if it is needed."
)

// writingObjection finds a step that the engine cannot take, or that a key which the account cannot see might carry anywhere.
func (e *Exposure) writingObjection(effects engine.Effects) *refusal {
	for _, step := range effects.Steps {
		switch {
		case step.Table.Unwritable != "":
			return &refusal{reason: step.Table.Unwritable, hint: askUser}
		case e.Catalog.Blind != "" && couldCascade(step):
			return &refusal{reason: cannotCount + "the account may not see every foreign key", hint: e.Catalog.Blind}
		}
	}
	return nil
}

// countingObjection finds a step that the engine would not count.
func (e *Exposure) countingObjection(effects engine.Effects) *refusal {
	uncounted := func(cause, hint string) *refusal { return &refusal{reason: cause, hint: hint} }
	if e.info.MissesTriggers && (effects.Unread() || effects.Any(func(step engine.Step) bool { return step.ByTrigger && step.Overwrites() })) {
		return uncounted("this database does not tell what a trigger updates or deletes", askUser)
	}
	for _, step := range effects.Steps {
		switch {
		case step.Operation == engine.Truncate && step.ByTrigger:
			return uncounted("a trigger runs TRUNCATE", askUser)
		case step.Table.Kind == engine.VirtualKind && step.Statement.Command && !step.ByKey:
			return uncounted("it gives a command to a virtual table", "Use DELETE, or give the SQL to the user.")
		case step.Statement.ChangesInWith && e.overwritesRemote(step):
			return uncounted("it changes a foreign table within a WITH", "Change the foreign table in a statement of its own.")
		case e.overwritesRemote(step) && (step.Indirect() || effects.Any(func(other engine.Step) bool { return other.Table != step.Table && !other.ByView })):
			return uncounted("it changes a foreign table together with another", "Change the foreign table in a statement of its own.")
		case e.info.BlindToKeys && !e.Catalog.TalliesCascades && step.ByKey && (step.ByTrigger || step.ByView):
			return uncounted("a foreign key would cascade from a trigger or from behind a view", "Change the table that the key points to directly.")
		case e.info.BlindToKeys && !e.Catalog.TalliesCascades && step.ByKey && e.forbidsKeys(step.Table):
			return uncounted("a foreign key would cascade into a table whose keys the account may not read", "The owner can GRANT SELECT on the tables that refer to this one.")
		}
	}
	return nil
}

func (e *Exposure) forbidsKeys(table *engine.Table) bool {
	isForbidden := func(name string) bool { return table.Column(name).Forbidden }
	return table.Forbidden || slices.ContainsFunc(table.KeyColumns(e.Catalog.Referrers(table)), isForbidden)
}

// overwritesRemote reports whether a step can change or remove rows that another server holds.
func (e *Exposure) overwritesRemote(step engine.Step) bool {
	return step.Overwrites() && slices.ContainsFunc(e.Catalog.Descendants(step.Table), func(table *engine.Table) bool { return table.Remote })
}

// couldCascade reports whether a foreign key, if there were one, could act on a step.
func couldCascade(step engine.Step) bool {
	return step.Operation == engine.Delete || step.Operation == engine.Update && slices.ContainsFunc(step.Table.Unique, step.Sets)
}
