package policy

import (
	"slices"

	"sqlward/internal/engine"
)

const explainItsSelect = "EXPLAIN a SELECT with the same FROM and WHERE."

// AdmitRead is Admit for the statement of a query. Where that plans a write, its tables are held to a write's rules on what is hidden.
func (e *Exposure) AdmitRead(sql string, statement *engine.Statement) (*Grant, error) {
	g, err := e.Admit(sql, statement)
	if err != nil || !statement.PlansWrite {
		return g, err
	}
	if err := g.collectTargets(statement); err != nil {
		return nil, err
	}
	g.Effects = e.Catalog.Effects(statement, nil)
	if !g.mayPlan(statement) {
		return nil, engine.Errorf(engine.StatementRefused, "this %s cannot be explained under the rules of this server", statement.Verb).
			WithHint(explainItsSelect)
	}
	g.relyOnEffects()
	g.relyOnKeys()
	g.relyOnNothingHidden()
	return g, g.confine(statement)
}

// mayPlan passes over restricted operations, cascades and triggers, since nothing runs. MayShowPlan judges any trace of them in the plan.
func (g *Grant) mayPlan(statement *engine.Statement) bool {
	e := g.exposure
	for _, table := range g.Targets {
		if (WriteRules{}).checkTarget(e, statement, table) != nil {
			return false
		}
	}
	// What a trigger would set off in turn is not planned.
	planned := e.Catalog.Effects(statement, func(firing engine.Firing) bool { return !firing.InPlan || e.allowedByName(firing) })
	return !slices.ContainsFunc(planned.Firings, e.reachesHidden)
}

// relyOnKeys adds the tables at the other end of each foreign key, since a plan may show how the key is checked.
func (g *Grant) relyOnKeys() {
	for _, step := range g.Effects.Steps {
		for _, key := range step.Table.ForeignKeys {
			g.relyOn(key.Target)
		}
		for _, referrer := range g.exposure.Catalog.Referrers(step.Table) {
			g.relyOn(referrer.Table)
		}
	}
}

// namesHiddenNeighbour reports whether text names a hidden table that a key, a trigger or a default ties to a write.
// To look for any other would let the agent try out names, since its own words are in the text.
func (g *Grant) namesHiddenNeighbour(text string) bool {
	e := g.exposure
	names := map[string]bool{}
	for _, table := range g.Basis.Tables {
		for _, neighbour := range append([]*engine.Table{table}, table.Sequences...) {
			name := engine.LowerASCII(neighbour.Name)
			names[name] = e.hiddenNames[name]
		}
	}
	return e.namesAnyOf(names, text, g.Basis.Tables)
}

// ClarifyPlanning keeps hidden names out of the error of a write's EXPLAIN, for which a database may compile its triggers.
func (g *Grant) ClarifyPlanning(err *engine.Error) {
	if g.namesHiddenNeighbour(err.Message) || g.exposure.namesHiddenColumn(err.Message, g.Basis.Tables) {
		err.Message = atOddsWithHidden
		err.Hint = ""
	}
}

// explainAdvice is advice for the EXPLAIN of a statement that changes something.
func (l Level) explainAdvice(statement *engine.Statement) string {
	advice := "This database explains only reads here. " + explainItsSelect
	switch {
	case statement.PlansWrite:
		return "Use query, which gives the plan without running it."
	case statement.Effect == engine.ChangesSchema:
		return "A schema change cannot be explained."
	case statement.Analyzes:
		advice = "ANALYZE would run the write. Without it, query gives the plan."
	}
	if l >= WriteRows {
		advice += " dry_run previews a write."
	}
	return advice
}
