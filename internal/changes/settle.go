package changes

import (
	"cmp"
	"context"
	"slices"

	"sqlward/internal/engine"
)

// settle finds out what has become of each tracked row.
func (w *Watch) settle(ctx context.Context) error {
	for _, own := range w.targets {
		w.matchSeen(own)
		if !w.rereads {
			continue
		}
		// DuckDB does not find a rewritten row by a join on its row ID.
		inDoubt := func(row *tracked) bool { return row.own && (!own.shape.transient || row.after == "") }
		if err := w.reread(ctx, own.rowSet, inDoubt); err != nil {
			return err
		}
	}
	for _, own := range w.targets {
		w.checkGone(own)
	}
	if !w.cascades {
		return nil
	}
	w.cascade()
	replaces := w.replaces()
	for _, set := range w.sets {
		// A row that has gone with a deleted one needs no look. A REPLACE, though, may not have deleted its row after all.
		inDoubt := func(row *tracked) bool { return !row.own && row.acts > 0 && (row.after != "" || replaces) }
		if err := w.rereadCascaded(ctx, set, inDoubt); err != nil {
			return err
		}
	}
	return nil
}

// matchSeen gives each of the statement's own rows what was seen of it afterwards.
func (w *Watch) matchSeen(own *target) {
	// RETURNING leaves out the rows that the statement has not touched, where a probe would find them again.
	unseenStays := w.returns && w.clauses.Verb != "delete" && !w.replaces() && own.shape.key != nil
	for _, row := range own.rows {
		switch {
		case !row.own:
		case row.seen != "":
			row.after = row.seen
		case !unseenStays:
			row.after = ""
		}
	}
}

// reread seeks some rows by the key that each is expected to have. One that is not found is taken to be gone.
func (w *Watch) reread(ctx context.Context, set *rowSet, wanted func(*tracked) bool) error {
	var rows []*tracked
	keys := search{condition: set.shape.identifies(), purpose: engine.ToFollow}
	for _, row := range set.rows {
		if key := set.keyOf(cmp.Or(row.expected, row.before)); key != "" && wanted(row) {
			row.after = ""
			rows = append(rows, row)
			keys.tuples = append(keys.tuples, key)
		}
	}
	return set.shape.find(ctx, w.recorder.db, keys, func(index int, row Row) bool {
		rows[index].after = row
		return w.recorder.take(row)
	})
}

// checkGone marks as lost the rows that seem gone, though the statement removes none. Their keys have changed.
func (w *Watch) checkGone(own *target) {
	if w.Statement.Facts.Does(engine.Delete) || w.replaces() || own.shape.key == nil || own.shape.transient {
		return
	}
	for _, row := range own.rows {
		if row.own && row.after == "" {
			row.after = row.before
			row.lost = true
		}
	}
}

// rereadCascaded puts what the database holds in the place of what cascade has worked out.
func (w *Watch) rereadCascaded(ctx context.Context, set *rowSet, inDoubt func(*tracked) bool) error {
	doubted := map[*tracked]bool{}
	for _, row := range set.rows {
		switch {
		case !inDoubt(row):
		case set.keyOf(row.before) != "":
			doubted[row] = true
			row.expected = row.after
		case row.after != "" && len(set.shape.writable()) < len(set.shape.columns):
			row.lost = true // a generated column may have changed too
		}
	}
	if err := w.reread(ctx, set, func(row *tracked) bool { return doubted[row] }); err != nil {
		return err
	}
	for row := range doubted {
		row.lost = row.expected != "" && row.after == ""
	}
	return nil
}

// result returns the changes among the settled rows.
func (w *Watch) result(count engine.Count) (Step, Findings) {
	found := Findings{Own: ByTable{}, Cascaded: ByTable{}}
	var step Step
	for _, set := range w.sets {
		changes := w.changesIn(set, count, &found)
		if slices.ContainsFunc(set.rows, func(row *tracked) bool { return row.lost }) || set.keyless && set.shape.key != nil {
			w.recorder.Miss(notAllFoundIn(set.shape))
		}
		if table := w.schema.tableChanges(set.shape, changes); len(table.Changes) > 0 {
			step = append(step, table)
		}
	}
	found.existing.add(bracket{least: count.Unchanged, most: count.Unchanged})
	return step, found
}

func notAllFoundIn(s *shape) string {
	return "not all the rows that it changes in " + s.String() + " can be found"
}

// changesIn also adds the rows of a set to the findings.
func (w *Watch) changesIn(set *rowSet, count engine.Count, found *Findings) []Change {
	table := set.shape.table.QualifiedName()
	var own, cascaded []Change
	var untouched int64
	for _, row := range set.rows {
		change := Change{Before: row.before, After: row.after, Follows: row.acts > 0 && row.follows == row.acts && row.after != ""}
		// An engine may count a row once for each time that it is changed.
		again := int64(row.acts)
		switch {
		case row.before == row.after && !row.lost:
			if row.own {
				untouched++
			}
		case row.own:
			own = append(own, change)
		default:
			again--
			cascaded = append(cascaded, change)
			operation := change.operation()
			if row.lost {
				operation = engine.Update // it has followed its parent to a key that is not known
			}
			found.Cascaded.Add(table, operation, 1)
			found.CascadedRows++
		}
		found.existing.most += again
	}
	found.existing.add(bracket{least: int64(len(cascaded)), most: int64(len(cascaded))})
	if at := slices.IndexFunc(w.targets, func(t *target) bool { return t.rowSet == set }); at >= 0 {
		own = w.withNewRows(w.targets[at], own, count.Affected-count.Overwritten)
		w.countOwn(w.targets[at], own, untouched, found)
	}
	return append(own, cascaded...)
}

// withNewRows adds to the changes of a target's existing rows those that were seen only afterwards.
// In a table without a key, an updated row looks like one that has gone and one that has come. Those are paired, but for as many as the statement inserted.
func (w *Watch) withNewRows(own *target, changes []Change, inserted int64) []Change {
	moved := map[*tracked]bool{}
	for _, change := range changes {
		moved[own.strangers.byID[own.keyOf(change.After)]] = true
	}
	come := slices.DeleteFunc(slices.Clone(own.strangers.rows), func(row *tracked) bool { return moved[row] })
	if (own.shape.key == nil || own.shape.transient) && w.Statement.Facts.Does(engine.Update) && !w.replaces() {
		for i := range changes {
			if changes[i].After == "" && int64(len(come)) > inserted {
				changes[i].After = come[0].seen
				come = come[1:]
			}
		}
	}
	for _, row := range come {
		changes = append(changes, Change{After: row.seen})
	}
	return changes
}

// countOwn tells how many rows the engine can have counted for a target, if the changes are all there were.
func (w *Watch) countOwn(own *target, changes []Change, untouched int64, found *Findings) {
	var counts Counts
	for _, change := range changes {
		found.Own.Add(own.shape.table.QualifiedName(), change.operation(), 1)
		switch change.operation() {
		case engine.Insert:
			counts.Inserted++
		case engine.Update:
			counts.Updated++
		default:
			counts.Deleted++
		}
	}
	var displaced int64
	if w.replaces() {
		displaced = counts.Deleted
	} else if counts.Deleted > 0 && !w.Statement.Facts.Does(engine.Delete) {
		w.recorder.Miss(notAllFoundIn(own.shape))
	}
	existing := bracket{least: counts.Updated + counts.Deleted, most: counts.Updated + counts.Deleted}
	added := bracket{least: counts.Inserted - displaced, most: counts.Inserted - displaced}
	switch {
	case w.returns && w.clauses.Verb == "delete":
		// A row that a key removed before the statement got to it is in the engine's other count.
	case w.returns:
		existing.least = own.hits - counts.Inserted + displaced
		existing.most = existing.least
	case w.repeatable:
		// A row that the statement matched may have stayed as it was. MySQL counts it as new if an upsert did.
		existing.most += untouched
		if w.Statement.Replaces {
			added.most += untouched
		}
	}
	found.existing.add(existing)
	found.new.add(added)
}

// tableChanges drops a row ID that served only to find the rows again.
func (s *Schema) tableChanges(found *shape, changes []Change) *TableChanges {
	kept := s.shapeOf(found.table)
	if kept != found {
		places := kept.all()
		for i, change := range changes {
			changes[i] = Change{Before: change.Before.pick(places), After: change.After.pick(places)}
		}
		changes = slices.DeleteFunc(changes, func(change Change) bool { return change.Before == change.After })
	}
	return &TableChanges{Layout: kept.layout(), Changes: changes, shape: kept}
}
