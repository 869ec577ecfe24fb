package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"sqlward/internal/engine"
	"sqlward/internal/result"
)

const (
	namedConflicts = 10
	namedBytes     = 60
)

// conflicts are the rows that are not as a record has them.
type conflicts struct {
	count int
	names []string
}

// add names a row by its key, or else by all its values.
func (c *conflicts) add(s *shape, row Row) {
	c.count++
	if len(c.names) == namedConflicts {
		return
	}
	places := s.key
	if places == nil {
		places = s.all()
	}
	values := row.pick(places).values()
	name := s.list(places, ", ", func(i int, column engine.Column) string { return column.Name + " " + spell(values[i]) })
	name = s.String() + " (" + result.Shorten(name, namedBytes) + ")"
	if slices.Contains(c.names, name) {
		c.count--
		return
	}
	c.names = append(c.names, name)
}

func spell(kept engine.Value) string {
	switch {
	case kept.Kind == engine.Null:
		return "NULL"
	case !utf8.Valid(kept.Bytes):
		return fmt.Sprintf("x'%x'", kept.Bytes)
	default:
		return kept.String()
	}
}

func (c conflicts) String() string {
	if c.count > len(c.names) {
		return strings.Join(c.names, ", ") + " and more"
	}
	return strings.Join(c.names, ", ")
}

func (c conflicts) err() error {
	if c.count == 0 {
		return nil
	}
	return engine.Errorf(engine.Conflict, "these rows have changed since the write, or have come to refer to its rows: %s; nothing was changed", c).
		WithHint("Undo any later writes to them first, or mend them with write_query.")
}

// Each piece of a search scans a table that has no key. Past mostScans, it is quicker to read everyRow once.
const mostScans = 16

var everyRow = search{condition: "1 = 1", tuples: []Row{null}, purpose: engine.ToRemove}

// compare locks the rows of the changes, and finds those that are not as they must be before: changed, gone, or in the way of a new one.
func (t *TableChanges) compare(ctx context.Context, db Database, found *conflicts) error {
	s := t.shape
	changes := t.Changes
	// missing counts the copies of each row that have yet to be found.
	missing := make(map[Row]int, len(changes))
	wanted := search{condition: s.identifies(), purpose: engine.ToRemove}
	for _, change := range changes {
		before, after := s.identity(change.Before), s.identity(change.After)
		if before != "" && missing[change.Before] == 0 {
			wanted.tuples = append(wanted.tuples, before)
		}
		if s.key != nil && after != "" && after != before {
			wanted.tuples = append(wanted.tuples, after)
		}
		missing[change.Before]++
	}
	if s.key == nil && len(wanted.tuples)*len(s.columns) > mostScans*s.schema.forms.RelationValues {
		wanted = everyRow
	}
	err := s.find(ctx, db, wanted, func(_ int, row Row) bool {
		if _, expected := missing[row]; expected {
			missing[row]--
		} else if s.key != nil {
			found.add(s, row)
		}
		return true
	})
	for _, change := range changes {
		if change.Before != "" && missing[change.Before] > 0 {
			found.add(s, change.Before)
		}
	}
	return err
}

// findDependents finds the rows that a foreign key would change along with those of a table, though the step does not have them.
func (s Step) findDependents(ctx context.Context, db Database, table *TableChanges, found *conflicts) error {
	for _, operation := range []engine.Operation{engine.Delete, engine.Update} {
		keys, _ := table.shape.actingKeys(engine.Step{Table: table.shape.table, Operation: operation})
		for _, key := range keys {
			parents := table.losing(operation, key.references)
			if len(parents) == 0 {
				continue
			}
			recorded := s.rowsBefore(key.children)
			if len(recorded) == 0 {
				key = key.toKeysOnly()
			}
			err := table.shape.findChildren(ctx, db, key, parents, func(_ []int, child Row) bool {
				recorded[child]--
				if recorded[child] < 0 {
					found.add(key.children, child)
				}
				return true
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// losing returns, as they are before, the rows that an operation changes in some columns.
func (t *TableChanges) losing(operation engine.Operation, places []int) []Row {
	var rows []Row
	for _, change := range t.Changes {
		if change.operation() == operation && places != nil && change.Before.pick(places) != change.After.pick(places) {
			rows = append(rows, change.Before)
		}
	}
	return rows
}

// rowsBefore counts the copies of each row of a table that the step starts from.
func (s Step) rowsBefore(of *shape) map[Row]int {
	rows := map[Row]int{}
	for _, table := range s {
		if slices.Contains(of.schema.exposure.Catalog.Descendants(of.table), table.shape.table) {
			for _, change := range table.Changes {
				rows[change.Before]++
			}
		}
	}
	return rows
}
