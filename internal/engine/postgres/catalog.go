package postgres

import (
	"context"
	"slices"

	"sqlward/internal/engine"
)

var tableKinds = map[string]string{"v": engine.ViewKind, "m": engine.MaterializedKind, "f": "foreign table", "S": engine.SequenceKind}

var keyActions = map[string]string{"r": "restrict", "c": "cascade", "n": "set null", "d": "set default"}

// A loader builds a catalog from the rows of the queries in catalog_sql.go.
type loader struct {
	catalog *engine.Catalog
	facts   *facts
	tables  map[uint32]*engine.Table
	// columnNames is by relation and column number.
	columnNames map[columnID]string
	// generated holds the numbers of the columns from which each generated column is computed.
	generated map[columnID][]string
	// composites holds each relation's row type.
	composites map[uint32]*dataType
	// stored holds those that a column has.
	stored map[*dataType]bool
	// definitions holds what each view draws on, even one that is not the owner's.
	definitions map[*engine.Table]*engine.Definition
	// policyBoundViews are the views that read their tables under those tables' row security.
	policyBoundViews []*engine.Table
	// routines holds the source of each function that is written in SQL or PL/pgSQL.
	routines map[*engine.Function]routine
}

type columnID struct {
	relation uint32
	number   string
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	if known != nil {
		version, err := c.version(ctx)
		if err != nil || version == known.Version {
			return known, err
		}
	}
	l := newLoader()
	steps := []step{
		// Compiling these queries would take longer than running them.
		{sql: "SET LOCAL jit = off"},
		c.readVersion(&l.catalog.Version),
		each(searchPathSQL, l.addSearchPath),
		each(tablesSQL, l.addTable),
		each(typesSQL, l.addType),
		each(columnsSQL, l.addColumn),
		each(keysSQL, l.addKey),
		each(indexTablesSQL, l.addIndex),
		each(parentsSQL, l.addParent),
		each(viewsSQL, l.addViewSource),
		each(projectionsSQL, l.addProjection),
		each(shownColumnsSQL, l.addShownColumn),
		each(builtinFunctionsSQL, l.addBuiltinFunction),
		each(userFunctionsSQL, l.addUserFunction),
		each(partitionKeysSQL, l.addPartitionKey),
		each(triggersSQL, l.addTrigger),
		each(defaultSequencesSQL, l.addDefaultSequence),
	}
	if c.writable {
		steps = append(steps,
			each(foreignTablesSQL, l.addForeignTable),
			each(unprovenSQL, l.addUnproven),
			each(policyNamesSQL, l.addPolicy),
		)
	}
	if err := c.transact(ctx, beginSnapshot, steps...); err != nil {
		return nil, err
	}
	l.finish()
	return l.catalog, nil
}

func newLoader() *loader {
	f := &facts{
		tables:          map[*engine.Table]tableFacts{},
		byOID:           map[uint32]*engine.Table{},
		functionStamps:  map[string]int64{},
		implementations: map[string][]string{},
		types:           map[uint32]*dataType{},
		files:           map[string]string{},
		rowTypes:        map[string]uint32{},
	}
	return &loader{
		catalog:     &engine.Catalog{Private: f, KeysFireTriggers: true, SystemSchemas: systemSchemas, IsSystemName: isSystemName, SystemColumns: engine.NewNameSet("ctid xmin xmax cmin cmax tableoid")},
		facts:       f,
		tables:      f.byOID,
		columnNames: map[columnID]string{},
		generated:   map[columnID][]string{},
		stored:      map[*dataType]bool{},
		composites:  map[uint32]*dataType{},
		definitions: map[*engine.Table]*engine.Definition{},
		routines:    map[*engine.Function]routine{},
	}
}

func (l *loader) addSearchPath(r record) {
	l.facts.searchPath = r.text(0)
	l.catalog.SearchPath = r.list(0)
	l.catalog.DefaultSchema = r.text(1)
}

func (l *loader) addTable(r record) {
	table := &engine.Table{
		Schema:      r.text(1),
		Name:        r.text(2),
		Kind:        tableKinds[r.text(3)],
		Part:        r.bool(4),
		ApproxRows:  max(r.int(5), 0),
		Comment:     r.text(6),
		Unlisted:    !r.bool(7),
		Forbidden:   !r.bool(7),
		Entangled:   r.bool(8),
		RowSecurity: engine.RowSecurity(r.int(10)),
	}
	classify(table)
	switch table.Kind {
	case engine.SequenceKind:
		table.ApproxRows = 0
		table.Unlisted = true
	case engine.ViewKind, engine.MaterializedKind:
		l.definitions[table] = &engine.Definition{Shows: map[string]string{}}
		if table.Class == engine.User {
			table.Definition = l.definitions[table]
		}
	}
	if r.bool(11) {
		l.policyBoundViews = append(l.policyBoundViews, table)
	}
	known := tableFacts{oid: r.text(0), secured: r.bool(12)}
	for i := range known.stamps {
		known.stamps[i] = r.int(13 + i)
	}
	l.tables[r.oid(0)] = table
	l.facts.tables[table] = known
	if r.text(3) == "r" {
		l.facts.files[known.oid] = r.text(9)
	}
	l.catalog.AddTable(table)
}

func (l *loader) addColumn(r record) {
	id := columnID{r.oid(0), r.text(1)}
	name := r.text(2)
	l.columnNames[id] = name
	if composite := l.composites[id.relation]; composite != nil {
		composite.fields = append(composite.fields, field{[]byte(name), l.typeOf(r.oid(3))})
	}
	if holder := l.tables[id.relation]; holder == nil || holder.Kind != engine.ViewKind {
		l.noteStored(l.typeOf(r.oid(3)))
	}
	if table := l.tables[id.relation]; table != nil {
		column := engine.Column{Name: name, Type: shortTypeName(r.text(4)), Declared: r.text(4), Comment: r.text(5), Collation: r.text(8), Forbidden: r.bool(9)}
		if r[6] != nil {
			column.Filling = engine.Generated
		} else if r.bool(7) {
			column.Filling = engine.Identity
		}
		table.Columns = append(table.Columns, column)
	}
	if r[6] != nil {
		l.generated[id] = r.list(6)
	}
}

// noteStored takes the type of a column.
func (l *loader) noteStored(typ *dataType) {
	for ; typ != nil; typ = typ.element {
		if typ.form == compositeForm {
			l.stored[typ] = true
		}
	}
}

func (l *loader) markEmbedded() {
	for relation, rows := range l.composites {
		if table := l.tables[relation]; table != nil {
			table.Embedded = l.stored[rows]
		}
	}
}

func (l *loader) names(relation uint32, numbers []string) []string {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		names[i] = l.columnNames[columnID{relation, number}]
	}
	return names
}

func (l *loader) addKey(r record) {
	table := l.tables[r.oid(0)]
	if table == nil {
		return
	}
	columns := l.names(r.oid(0), r.list(1))
	target := l.tables[r.oid(2)]
	switch {
	case r.oid(2) == 0:
		table.PrimaryKey = columns
	case target != nil:
		table.ForeignKeys = append(table.ForeignKeys, engine.ForeignKey{
			Columns: columns, Target: target, References: l.names(r.oid(2), r.list(3)),
			OnDelete: keyActions[r.text(4)], OnUpdate: keyActions[r.text(5)],
		})
	}
}

func (l *loader) addIndex(r record) {
	if table := l.tables[r.oid(0)]; table != nil {
		l.catalog.AddIndex(r.text(1), table)
	}
}

func (l *loader) addForeignTable(r record) {
	if table := l.tables[r.oid(0)]; table != nil {
		table.Remote = true
		table.Irreversible = !r.bool(1)
	}
}

func (l *loader) addDefaultSequence(r record) {
	if table, sequence := l.tables[r.oid(0)], l.tables[r.oid(1)]; table != nil && sequence != nil {
		table.Sequences = append(table.Sequences, sequence)
	}
}

func (l *loader) finish() {
	l.linkGeneratedColumns()
	l.foldPartitions()
	l.indexRowTypes()
	l.markEmbedded()
	l.linkAggregates()
	l.spreadRowSecurity()
}

func (l *loader) linkGeneratedColumns() {
	for id, sources := range l.generated {
		if table := l.tables[id.relation]; table != nil {
			at := slices.IndexFunc(table.Columns, func(c engine.Column) bool { return c.Name == l.columnNames[id] })
			table.Columns[at].Sources = l.names(id.relation, sources)
		}
	}
}

func (l *loader) addUnproven(r record) {
	if table := l.tables[r.oid(0)]; table != nil {
		table.Unproven = append(table.Unproven, r.text(1))
	}
}

func (l *loader) addPolicy(r record) {
	if table := l.tables[r.oid(0)]; table != nil {
		table.Policies = append(table.Policies, r.text(1))
	}
}
