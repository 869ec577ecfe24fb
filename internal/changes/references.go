package changes

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// findOrphan tells of a row that the record would make refer to none, or returns "".
func (r Record) findOrphan(ctx context.Context, db Database) (string, error) {
	var shapes []*shape
	changes := map[*engine.Table][]Change{}
	for _, table := range slices.Concat(r...) {
		if !slices.Contains(shapes, table.shape) {
			shapes = append(shapes, table.shape)
		}
		changes[table.shape.table] = append(changes[table.shape.table], table.Changes...)
	}
	schema := shapes[0].schema
	for _, children := range shapes {
		for _, key := range children.table.ForeignKeys {
			if !schema.readsParents(key) {
				continue
			}
			wanted := newValues(changes[children.table], children.places(key.Columns))
			maps.DeleteFunc(wanted, func(_ string, tuple Row) bool { return schema.parented[referenceBy(children.table, key, tuple)] })
			if len(wanted) == 0 {
				continue
			}
			for made := range newValues(changes[key.Target], schema.shapeOf(key.Target).places(key.References)) {
				delete(wanted, made)
			}
			all, err := schema.KeysOnly().shapeOf(key.Target).hasAll(ctx, db, key.References, slices.Collect(maps.Values(wanted)))
			if err != nil {
				return "", err
			}
			if !all {
				return "a row of " + children.String() + " broke a foreign key, and so the database would not take it back", nil
			}
		}
	}
	return "", nil
}

func (s *Schema) readsParents(key engine.ForeignKey) bool {
	return s.exposure.Visible(key.Target) && !key.Target.Unlisted && s.unreadable(key.Target) == ""
}

// seekParents has a query for rows as they were also tell which of them have their parents, so that findOrphan need not ask.
// It returns what the select list needs added, and the sink for its rows.
func (w *Watch) seekParents(own *target, sink engine.Sink) (list string, _ engine.Sink) {
	keys := w.keysToRestore(own)
	if len(keys) == 0 {
		return "", sink
	}
	const parent = "sqlward_parent"
	quote := w.schema.syntax.Quote
	for _, key := range keys {
		same := own.shape.list(own.shape.places(key.Columns), " AND ", func(i int, column engine.Column) string {
			return parent + "." + quote(key.References[i]) + " = " + own.shape.name(own.alias, column)
		})
		list += ", (SELECT 1 FROM " + w.schema.shapeOf(key.Target).quoted() + " AS " + parent + " WHERE " + same + " LIMIT 1)"
	}
	return list, rowFunc(func(values []engine.Value) bool {
		row, found := values[:len(values)-len(keys)], values[len(values)-len(keys):]
		for i, key := range keys {
			if found[i].Kind != engine.Null && !w.recorder.Full() {
				tuple := rowOf(row[:len(own.shape.columns)]).pick(own.shape.places(key.Columns))
				w.schema.parented[referenceBy(own.shape.table, key, tuple)] = true
			}
		}
		return sink.Row(row)
	})
}

// keysToRestore returns the foreign keys to which an undo of the statement would give their old values, if parents are to be sought at all.
func (w *Watch) keysToRestore(own *target) (keys []engine.ForeignKey) {
	if w.schema.parented == nil {
		return nil
	}
	for _, key := range own.shape.table.ForeignKeys {
		isSet := func(assignment sqltext.Assignment) bool { return hasName(key.Columns, assignment.Column) }
		changes := w.clauses.Verb == "delete" || slices.ContainsFunc(w.clauses.Set, isSet)
		if changes && w.schema.readsParents(key) && own.shape.joinsParent(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// joinsParent reports whether a key's columns can be read at both its ends, and compared with a plain "=".
func (s *shape) joinsParent(key engine.ForeignKey) bool {
	parent := s.schema.shapeOf(key.Target)
	columns := s.places(key.Columns)
	references := parent.places(key.References)
	compares := func(own, other int) bool {
		return s.columns[own].Collation == parent.columns[other].Collation && !parent.columns[other].Forbidden
	}
	return columns != nil && slices.EqualFunc(columns, references, compares)
}

// newValues returns the tuples without a NULL that changes put into some columns. Each is under its looseSpelling.
func newValues(changes []Change, places []int) map[string]Row {
	tuples := map[string]Row{}
	for _, change := range changes {
		tuple := change.After.pick(places)
		if tuple == "" || tuple.hasNull() || tuple == change.Before.pick(places) {
			continue
		}
		tuples[looseSpelling(tuple)] = tuple
	}
	return tuples
}

// hasAll reports whether each of some tuples is in the columns of a row, as far as it can tell.
func (s *shape) hasAll(ctx context.Context, db Database, columns []string, tuples []Row) (bool, error) {
	places := s.places(columns)
	if places == nil {
		return true, nil
	}
	found := map[int]bool{}
	err := s.find(ctx, db, search{condition: s.equals(places, s, places), tuples: tuples, purpose: engine.ToFind}, func(index int, _ Row) bool {
		found[index] = true
		return true
	})
	return len(found) == len(tuples), err
}

// handsOverReferencedKey reports whether one row takes the values that another gives up, under a foreign key with NO ACTION.
// Such a key lets one statement do that, but not two.
func (t *TableChanges) handsOverReferencedKey() bool {
	if len(t.Changes) == 1 {
		return false
	}
	for _, referrer := range t.shape.schema.referrers(t.shape.table) {
		places := t.shape.places(referrer.References)
		if places == nil || referrer.OnDelete != "" && referrer.OnUpdate != "" {
			continue
		}
		gainers, losers := t.withEdits().shiftsOf(places)
		for values := range gainers {
			if losers[values] != nil {
				return true
			}
		}
	}
	return false
}

// removesAParentEarly reports whether a step removes a key to which the rows of a later step still refer, and a foreign key would act on that.
// It comes of a deferred key, which lets a child be made before its parent.
func (r Record) removesAParentEarly() bool {
	gone := goneParents{}
	for _, step := range r {
		if slices.ContainsFunc(step, gone.areReferredTo) {
			return true
		}
		for _, table := range step {
			gone.note(table)
		}
	}
	return false
}

// A reference is the values in the columns of a table's foreign key.
type reference struct {
	table, parent *engine.Table
	columns       string
	values        Row
}

func referenceBy(table *engine.Table, key engine.ForeignKey, values Row) reference {
	return reference{table: table, parent: key.Target, columns: strings.Join(slices.Concat(key.Columns, key.References), ","), values: values}
}

// goneParents holds the references whose parents have gone in a way that the key acts on.
type goneParents map[reference]bool

func (g goneParents) note(parents *TableChanges) {
	for _, referrer := range parents.shape.schema.referrers(parents.shape.table) {
		gainers, losers := parents.withEdits().shiftsOf(parents.shape.places(referrer.References))
		for values, loser := range losers {
			acts := loser.After == "" && referrer.OnDelete != "" || loser.After != "" && referrer.OnUpdate != ""
			g[referenceBy(referrer.Table, referrer.ForeignKey, values)] = acts
		}
		for values := range gainers {
			delete(g, referenceBy(referrer.Table, referrer.ForeignKey, values))
		}
	}
}

func (g goneParents) areReferredTo(children *TableChanges) bool {
	for _, key := range children.shape.table.ForeignKeys {
		columns := children.shape.places(key.Columns)
		refers := func(change Change) bool {
			return g[referenceBy(children.shape.table, key, change.Before.pick(columns))]
		}
		if slices.ContainsFunc(children.Changes, refers) {
			return true
		}
	}
	return false
}

// removesItsOwnParent reports whether the record removes a row, and a reference to it as well.
func (r Record) removesItsOwnParent() bool {
	tables := slices.Concat(r...)
	for _, children := range tables {
		for _, key := range children.shape.table.ForeignKeys {
			if slices.ContainsFunc(tables, func(parents *TableChanges) bool {
				return parents.shape.table == key.Target && children.loseWith(key, parents)
			}) {
				return true
			}
		}
	}
	return false
}

func (t *TableChanges) loseWith(key engine.ForeignKey, parents *TableChanges) bool {
	columns, references := t.shape.places(key.Columns), parents.shape.places(key.References)
	if columns == nil || references == nil {
		return false
	}
	_, removed := parents.withEdits().shiftsOf(references)
	return slices.ContainsFunc(t.Changes, func(change Change) bool { return removed[change.Before.pick(columns)] != nil })
}

// deletesARowHeldBy reports whether a deleted row refers to itself by a key that forbids deleting a parent.
func (t *TableChanges) deletesARowHeldBy(key engine.ForeignKey) bool {
	if key.Target != t.shape.table || key.OnDelete != "" && key.OnDelete != "restrict" {
		return false
	}
	columns, references := t.shape.places(key.Columns), t.shape.places(key.References)
	return slices.ContainsFunc(t.Changes, func(change Change) bool {
		values := change.Before.pick(columns)
		return change.After == "" && values != "" && !values.hasNull() && values == change.Before.pick(references)
	})
}
