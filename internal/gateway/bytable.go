package gateway

import (
	"sqlward/internal/changes"
	"sqlward/internal/engine"
)

// elsewhere stands for the tables of the rows that were counted, but not found.
var elsewhere = engine.Name{Name: "(other)"}

// countByTable adds the pending statements to the counts of each table.
func (t *transaction) countByTable(tally engine.Tally, findings []changes.Findings) {
	_, gap := t.recorder.Record()
	allFound := gap == ""
	unplaced := tally.Indirect
	for i, next := range t.pending {
		switch facts := next.write.Facts; {
		case facts.Effect != engine.ChangesRows || len(next.grant.Targets) == 0:
		case allFound && (next.write.Replaces || !facts.Does(engine.Update)):
			t.byTable.Merge(findings[i].Own)
		default:
			t.countOwn(next, tally.Counts[i], findings[i].Own)
		}
		// A REPLACE may not have removed a row that was in its way, and then no key has acted on it.
		if !allFound && next.write.Replaces && findings[i].CascadedRows > tally.Indirect {
			findings[i] = changes.Findings{}
		}
		t.byTable.Merge(findings[i].Cascaded)
		unplaced -= findings[i].CascadedRows
	}
	// An engine counts a row again each time that a key acts on it.
	if unplaced > 0 && !allFound {
		table, operation := t.placeOfIndirect(findings)
		t.byTable.Add(table, operation, unplaced)
	}
}

// countOwn goes by the engine's count, as affected_rows does, unless that mixes tables or operations.
func (t *transaction) countOwn(next admitted, count engine.Count, found changes.ByTable) {
	facts := next.write.Facts
	mixed := len(next.grant.Targets) > 1 || facts.Does(engine.Update) && facts.Does(engine.Delete) && !facts.OnlyReplaces
	if mixed && found != nil {
		t.byTable.Merge(found)
		return
	}
	table := next.grant.Targets[0].QualifiedName()
	if len(next.grant.Targets) > 1 {
		table = elsewhere
	}
	if !next.write.Replaces && facts.Does(engine.Delete) {
		t.byTable.Add(table, engine.Delete, count.Overwritten)
	} else {
		t.byTable.Add(table, engine.Update, min(count.Overwritten, count.Affected))
		t.byTable.Add(table, engine.Delete, count.Overwritten-count.Affected)
	}
	t.byTable.Add(table, engine.Insert, count.Affected-count.Overwritten)
}

// placeOfIndirect tells what became of the rows that were not found, as far as the catalog leaves only one possibility.
func (t *transaction) placeOfIndirect(findings []changes.Findings) (engine.Name, engine.Operation) {
	var possible []engine.Step
	for i, next := range t.pending {
		if next.write.Effects.Unread() {
			return elsewhere, engine.Update
		}
		watched := findings[i].Own != nil
		// No count of a statement takes in the rows that its WITH changes.
		hasWith := len(next.grant.Targets) > 1 && !watched
		for _, step := range next.write.Effects.Steps {
			unfound := step.ByTrigger || !watched && step.Indirect() || hasWith
			if unfound && step.Overwrites() && step.Table.Kind != engine.ViewKind {
				possible = append(possible, step)
			}
		}
	}
	if len(possible) == 0 {
		return elsewhere, engine.Update
	}
	table, operation := possible[0].Table.QualifiedName(), engine.Delete
	for _, step := range possible {
		if step.Table != possible[0].Table || !t.exposure.Visible(step.Table) {
			table = elsewhere
		}
		if step.Operation != engine.Delete {
			operation = engine.Update
		}
	}
	return table, operation
}

// shownByTable names the tables as a listing does.
func (t *transaction) shownByTable() map[string]changes.Counts {
	shown := map[string]changes.Counts{}
	for name, counts := range t.byTable {
		if table := t.exposure.Catalog.Table(name); table != nil {
			name = t.exposure.Name(table)
		}
		shown[name.String()] = counts
	}
	return shown
}
