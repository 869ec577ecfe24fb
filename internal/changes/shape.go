package changes

import (
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// A Schema is the tables as one caller sees them.
type Schema struct {
	exposure *policy.Exposure
	forms    *engine.RowForms
	syntax   sqltext.Syntax
	// keysOnly is true if rows are wanted only to count what foreign keys do.
	keysOnly bool
	shapes   map[*engine.Table]*shape
	// parented holds the references whose parents a watch has seen. It is nil where a query to find those costs next to nothing.
	parented map[reference]bool
}

// NewSchema returns a schema that is for one goroutine.
func NewSchema(exposure *policy.Exposure, info engine.Info) *Schema {
	schema := &Schema{exposure: exposure, forms: info.Rows, syntax: info.Syntax, shapes: map[*engine.Table]*shape{}}
	if info.Shared {
		schema.parented = map[reference]bool{}
	}
	return schema
}

// A shape is the columns in which the rows of a table are kept. None is hidden.
type shape struct {
	schema  *Schema
	table   *engine.Table
	columns []engine.Column
	// key holds the places of the columns that tell rows apart. Without any, equal rows stand in for each other.
	key []int
	// transient is true if the key is a row ID that serves only to find the rows again, and that an update may change.
	transient bool
}

func (s *Schema) shapeOf(table *engine.Table) *shape {
	if known := s.shapes[table]; known != nil {
		return known
	}
	made := &shape{schema: s, table: table, columns: slices.Clone(s.exposure.Columns(table))}
	referrers := s.referrers(table)
	if s.keysOnly {
		made.keepOnlyKeys(referrers)
	}
	switch {
	case table.PrimaryKey != nil:
		made.key = made.places(table.PrimaryKey)
	case s.forms.RowID != "" && s.forms.RowIDLasts:
		made = made.withRowID()
	case len(referrers) > 0 && isUnique(table, referrers[0].References):
		made.key = made.places(referrers[0].References)
	}
	s.shapes[table] = made
	return made
}

// isUnique is of columns to which a foreign key refers. Only MySQL lets those be less than a unique key, and its catalog lists the keys.
func isUnique(table *engine.Table, columns []string) bool {
	covers := func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !hasName(columns, name) })
	}
	return table.Unique == nil || slices.ContainsFunc(table.Unique, covers)
}

// withRowID returns a shape whose key is the engine's row ID, unless a column has taken its name.
func (s *shape) withRowID() *shape {
	name := s.schema.forms.RowID
	if slices.ContainsFunc(s.table.Columns, func(column engine.Column) bool { return strings.EqualFold(column.Name, name) }) {
		return s
	}
	rowID := engine.Column{Name: name, Declared: "BIGINT"}
	columns := append(slices.Clip(s.columns), rowID)
	return &shape{schema: s.schema, table: s.table, columns: columns, key: []int{len(s.columns)}, transient: !s.schema.forms.RowIDLasts}
}

func (s *shape) keepOnlyKeys(referrers []engine.Referrer) {
	wanted := s.table.KeyColumns(referrers)
	keys := slices.DeleteFunc(slices.Clone(s.columns), func(column engine.Column) bool { return !hasName(wanted, column.Name) })
	if len(keys) == 0 {
		keys = s.columns[:1]
	}
	s.columns = keys
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// referrers returns the keys that can point to a table's rows. A partition's copy of its parent's key is left out.
func (s *Schema) referrers(table *engine.Table) []engine.Referrer {
	var referrers []engine.Referrer
	for _, relative := range s.exposure.Catalog.Family(table) {
		for _, referrer := range s.exposure.Catalog.Referrers(relative) {
			same := func(key engine.ForeignKey) bool {
				return key.Target == referrer.Target && slices.Equal(key.Columns, referrer.Columns)
			}
			if !referrer.Table.Part || !slices.ContainsFunc(referrer.Table.Parents[0].ForeignKeys, same) {
				referrers = append(referrers, referrer)
			}
		}
	}
	return referrers
}

// place returns -1 for a column that the shape lacks.
func (s *shape) place(name string) int {
	if exact := slices.IndexFunc(s.columns, func(column engine.Column) bool { return column.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(s.columns, func(column engine.Column) bool {
		return strings.EqualFold(column.Name, name) || hasName(column.Aliases, name)
	})
}

// places returns nil if the shape lacks any of the columns.
func (s *shape) places(names []string) []int {
	var places []int
	for _, name := range names {
		place := s.place(name)
		if place < 0 {
			return nil
		}
		places = append(places, place)
	}
	return places
}

// placesWhere returns the places of the columns that pass a test.
func (s *shape) placesWhere(test func(engine.Column) bool) []int {
	var places []int
	for place, column := range s.columns {
		if test(column) {
			places = append(places, place)
		}
	}
	return places
}

func (s *shape) all() []int { return s.placesWhere(func(engine.Column) bool { return true }) }

func (s *shape) writable() []int {
	return s.placesWhere(func(column engine.Column) bool { return column.Filling != engine.Generated })
}

func (s *shape) names(places []int) []string {
	names := make([]string, len(places))
	for i, place := range places {
		names[i] = s.columns[place].Name
	}
	return names
}

func (s *shape) String() string { return s.schema.exposure.Display(s.table) }

func (s *shape) layout() Layout {
	layout := Layout{Table: s.table.QualifiedName(), Key: s.key}
	for _, column := range s.columns {
		layout.Columns = append(layout.Columns, definitionOf(column))
	}
	return layout
}

// unreadable tells why the changes to a table cannot be read, or returns "".
func (s *Schema) unreadable(table *engine.Table) string {
	name := s.exposure.Display(table)
	inherits := func(child *engine.Table) bool { return !child.Part && child.Kind != engine.SequenceKind }
	switch {
	case table.Kind == engine.ViewKind || table.Kind == engine.VirtualKind:
		return fmt.Sprintf("%s is a %s", name, table.Kind)
	case table.RowSecurity == engine.SomeRows || table.RowSecurity == engine.NoRows:
		return name + " has row security"
	case slices.ContainsFunc(s.exposure.Catalog.Children(table), inherits):
		return "other tables inherit from " + name
	case slices.ContainsFunc(s.exposure.Catalog.Descendants(table), func(part *engine.Table) bool { return part.Remote }):
		return "another server holds rows of " + name
	case len(s.exposure.Columns(table)) == 0:
		return name + " has no columns"
	default:
		return ""
	}
}

// Bind ties a decoded record to the tables as they are now. It fails if one has been altered, or is no longer shown as it was.
// A table may have gained columns if the record only updates it.
func (s *Schema) Bind(record Record) error {
	for _, changed := range slices.Concat(record...) {
		table := s.exposure.Catalog.Table(changed.Layout.Table)
		if !s.exposure.Visible(table) {
			return engine.Errorf(engine.TableNotFound, "the write changed a table that is not there any more")
		}
		if s.shapes[table] == nil && record.onlyUpdates(changed.Layout) {
			s.shapeOf(table).keepOnly(changed.Layout)
		}
		changed.shape = s.shapeOf(table)
		now := changed.shape.layout()
		if s.unreadable(table) != "" || !slices.Equal(now.Columns, changed.Layout.Columns) || !slices.Equal(now.Key, changed.Layout.Key) {
			return engine.Errorf(engine.Conflict, "%s is not defined as it was at the time of the write; nothing was changed", changed.shape).
				WithHint("Take the change to its columns or its key back first.")
		}
	}
	return nil
}

// onlyUpdates reports whether the record does nothing to a table but update rows by their key.
func (r Record) onlyUpdates(layout Layout) bool {
	other := func(changed *TableChanges) bool {
		return changed.Layout.Table == layout.Table && !(Step{changed}).only(engine.Update)
	}
	return layout.Key != nil && !slices.ContainsFunc(slices.Concat(r...), other)
}

// keepOnly drops the columns that a layout lacks.
func (s *shape) keepOnly(layout Layout) {
	key := s.names(s.key)
	s.columns = slices.DeleteFunc(s.columns, func(column engine.Column) bool { return !slices.Contains(layout.Columns, definitionOf(column)) })
	s.key = s.places(key)
}

func definitionOf(column engine.Column) string {
	return column.Name + " " + column.Type + " " + column.Declared
}
