package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
)

// The catalog is read from pg_catalog: information_schema hides keys from a role that has only SELECT.
const (
	searchPathSQL = `SELECT pg_catalog.current_schemas(true), pg_catalog.current_schema()`

	// Composite types are read with the tables because their fields are columns.
	userRelationsSQL = `t.oid >= ` + firstUserOID + ` AND t.relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') AND t.relpersistence <> 't'`

	columnsSQL = `
		SELECT t.oid, a.attnum, a.attname, a.atttypid, pg_catalog.format_type(a.atttypid, a.atttypmod), d.description,
			CASE WHEN a.attgenerated <> '' THEN ARRAY(
				SELECT m[1] FROM pg_catalog.pg_attrdef e, pg_catalog.regexp_matches(e.adbin::text, ':varattno (\d+)', 'g') m
				WHERE e.adrelid = t.oid AND e.adnum = a.attnum) END
		FROM pg_catalog.pg_class t
		JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
		LEFT JOIN pg_catalog.pg_description d ON d.objoid = t.oid AND d.classoid = t.tableoid AND d.objsubid = a.attnum
		WHERE a.attrelid >= ` + firstUserOID + ` AND ` + userRelationsSQL + `
		ORDER BY t.oid, a.attnum`

	// A key to a partitioned table has a copy for each partition, which is left out.
	keysSQL = `
		SELECT conrelid, conkey, confrelid, confkey, confdeltype, confupdtype FROM pg_catalog.pg_constraint k
		WHERE conrelid >= ` + firstUserOID + ` AND contype IN ('p', 'f')
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)
		ORDER BY conrelid, conkey, conname`

	indexTablesSQL = `SELECT indrelid, relname FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid WHERE indrelid >= ` + firstUserOID

	parentsSQL = `
		SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits
		UNION ALL
		SELECT d.objid, d.refobjid FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_depend d
			ON d.objid = s.seqrelid AND d.classid = 'pg_catalog.pg_class'::regclass AND d.refclassid = d.classid AND d.deptype IN ('a', 'i')`

	// Views are read from their stored trees: pg_depend leaves out what is built in, and pg_get_viewdef waits for locks.
	viewsSQL = `
		SELECT DISTINCT w.ev_class, m[1] = 'relid', m[2]::oid, n.nspname, p.proname
		FROM pg_catalog.pg_rewrite w
		CROSS JOIN pg_catalog.regexp_matches(w.ev_action::text, ':(relid|funcid|opfuncid|aggfnoid|winfnoid) (\d+)', 'g') m
		LEFT JOIN pg_catalog.pg_proc p ON m[1] <> 'relid' AND p.oid = m[2]::oid
		LEFT JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
		WHERE w.ev_class >= ` + firstUserOID + ` AND w.ev_type = '1'`
)

var tablesSQL = `
		SELECT t.oid, n.nspname, t.relname, t.relkind, t.relispartition, t.reltuples::int8, d.description,
			pg_catalog.has_any_column_privilege(t.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
			t.relrowsecurity OR t.relhassubclass, ` + aspectStampsSQL() + `
		FROM pg_catalog.pg_class t
		JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
		LEFT JOIN pg_catalog.pg_description d ON d.objoid = t.oid AND d.classoid = t.tableoid AND d.objsubid = 0
		WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND t.relpersistence <> 't'
		ORDER BY n.nspname <> pg_catalog.current_schema(), n.nspname, t.relname`

var tableKinds = map[string]string{"v": engine.ViewKind, "m": "materialized view", "f": "foreign table", "S": engine.SequenceKind}

var keyActions = map[string]string{"r": "restrict", "c": "cascade", "n": "set null", "d": "set default"}

// A loader builds a catalog from the rows of the queries above.
type loader struct {
	catalog *engine.Catalog
	facts   *facts
	tables  map[uint32]*engine.Table
	// columnNames is by relation and column number.
	columnNames map[columnID]string
	generated   map[columnID][]string
	// composites holds each relation's row type.
	composites map[uint32]*dataType
}

type columnID struct {
	relation uint32
	number   string
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	if known != nil {
		if version, err := c.version(ctx); err != nil || version == known.Version {
			return known, err
		}
	}
	l := newLoader()
	err := c.transact(ctx, beginSnapshot,
		// Compiling these queries would take longer than running them.
		step{sql: "SET LOCAL jit = off"},
		c.sightVersion(&l.catalog.Version),
		each(searchPathSQL, l.addSearchPath),
		each(tablesSQL, l.addTable),
		each(typesSQL, l.addType),
		each(columnsSQL, l.addColumn),
		each(keysSQL, l.addKey),
		each(indexTablesSQL, l.addIndex),
		each(parentsSQL, l.addParent),
		each(viewsSQL, l.addViewSource),
		each(builtinFunctionsSQL, l.addBuiltinFunction),
		each(userFunctionsSQL, l.addUserFunction),
	)
	if err != nil {
		return nil, err
	}
	l.finish()
	return l.catalog, nil
}

func newLoader() *loader {
	f := &facts{
		tables:          map[*engine.Table]tableFacts{},
		functionStamps:  map[string]int64{},
		implementations: map[string][]string{},
		types:           map[uint32]*dataType{},
	}
	return &loader{
		catalog:     &engine.Catalog{Private: f, SystemColumns: engine.NewSet("ctid xmin xmax cmin cmax tableoid")},
		facts:       f,
		tables:      map[uint32]*engine.Table{},
		columnNames: map[columnID]string{},
		generated:   map[columnID][]string{},
		composites:  map[uint32]*dataType{},
	}
}

func (l *loader) addSearchPath(r record) {
	l.facts.searchPath, l.catalog.SearchPath, l.catalog.DefaultSchema = r.text(0), r.list(0), r.text(1)
}

func (l *loader) addTable(r record) {
	table := &engine.Table{
		Schema:     r.text(1),
		Name:       r.text(2),
		Kind:       tableKinds[r.text(3)],
		Part:       r.bool(4),
		ApproxRows: max(r.int(5), 0),
		Comment:    r.text(6),
		Unlisted:   !r.bool(7),
		Entangled:  r.bool(8),
	}
	classify(table)
	switch table.Kind {
	case engine.SequenceKind:
		table.ApproxRows, table.Unlisted = 0, true
	case engine.ViewKind, tableKinds["m"]:
		if table.Class == engine.User {
			table.Definition = &engine.Definition{}
		}
	}
	known := tableFacts{oid: r.text(0)}
	for i := range known.stamps {
		known.stamps[i] = r.int(9 + i)
	}
	l.tables[r.oid(0)], l.facts.tables[table] = table, known
	l.catalog.AddTable(table)
}

func (l *loader) addColumn(r record) {
	id, name := columnID{r.oid(0), r.text(1)}, r.text(2)
	l.columnNames[id] = name
	if composite := l.composites[id.relation]; composite != nil {
		composite.fields = append(composite.fields, field{[]byte(name), l.typeOf(r.oid(3))})
	}
	if table := l.tables[id.relation]; table != nil {
		table.Columns = append(table.Columns, engine.Column{Name: name, Type: shortTypeName(r.text(4)), Comment: r.text(5)})
	}
	if r[6] != nil {
		l.generated[id] = r.list(6)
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
	table, target := l.tables[r.oid(0)], l.tables[r.oid(2)]
	switch columns := l.names(r.oid(0), r.list(1)); {
	case table == nil:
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

func (l *loader) addParent(r record) {
	if table, parent := l.tables[r.oid(0)], l.tables[r.oid(1)]; table != nil && parent != nil {
		table.Parents = append(table.Parents, parent)
		table.Part = table.Part || table.Kind == engine.SequenceKind
	}
}

func (l *loader) addViewSource(r record) {
	view := l.tables[r.oid(0)]
	if view == nil || view.Definition == nil {
		return
	}
	if source := l.tables[r.oid(2)]; r.bool(1) && source != nil && source != view {
		view.Definition.Tables = append(view.Definition.Tables, source)
	}
	// Which setting a view reads, and what it does with a type, is its owner's choice.
	if function := (engine.Name{Schema: r.text(3), Name: r.text(4)}); function.Name != "" && function != currentSetting && function.Name != "pg_typeof" {
		view.Definition.Calls = append(view.Definition.Calls, engine.Call{Name: function})
	}
}

func (l *loader) finish() {
	for id, sources := range l.generated {
		if table := l.tables[id.relation]; table != nil {
			at := slices.IndexFunc(table.Columns, func(c engine.Column) bool { return c.Name == l.columnNames[id] })
			table.Columns[at].Sources = l.names(id.relation, sources)
		}
	}
	l.foldPartitions()
}

// foldPartitions gives a partitioned table the row estimate of its partitions, since autovacuum never analyzes it,
// and the foreign keys that were declared on them instead.
func (l *loader) foldPartitions() {
	rows := map[*engine.Table]int64{}
	hasParts := map[*engine.Table]bool{}
	isPartition := func(t *engine.Table) bool { return t.Part && t.Kind != engine.SequenceKind && len(t.Parents) > 0 }
	for _, table := range l.catalog.Tables() {
		if isPartition(table) {
			hasParts[table.Parents[0]] = true
		}
	}
	for _, table := range l.catalog.Tables() {
		for part := table; !hasParts[table] && isPartition(part); part = part.Parents[0] {
			parent := part.Parents[0]
			rows[parent] += table.ApproxRows
			for _, key := range table.ForeignKeys {
				same := func(k engine.ForeignKey) bool { return k.Target == key.Target && slices.Equal(k.Columns, key.Columns) }
				if !slices.ContainsFunc(parent.ForeignKeys, same) {
					parent.ForeignKeys = append(parent.ForeignKeys, key)
				}
			}
		}
	}
	for table, sum := range rows {
		table.ApproxRows = max(table.ApproxRows, sum)
	}
}

var typeAbbreviations = strings.NewReplacer(
	"character varying", "varchar", "character(", "char(", " without time zone", "", "double precision", "float8",
	"timestamp with time zone", "timestamptz", "time with time zone", "timetz",
)

// shortTypeName spells a type in fewer tokens, and still as PostgreSQL accepts it.
func shortTypeName(name string) string {
	if base := strings.TrimSuffix(name, "[]"); base == "integer" {
		return "int" + name[len(base):]
	}
	return typeAbbreviations.Replace(name)
}

// A record is one row of a catalog query, as text.
type record [][]byte

// each returns the step that hands every row of a query to receive.
func each(sql string, receive func(record), args ...[]byte) step {
	return step{sql: sql, args: args, row: func(row [][]byte) bool {
		receive(row)
		return true
	}}
}

func (r record) text(i int) string { return string(r[i]) }
func (r record) bool(i int) bool   { return string(r[i]) == "t" }
func (r record) oid(i int) uint32  { return uint32(r.int(i)) }

func (r record) int(i int) int64 {
	n, _ := strconv.ParseInt(string(r[i]), 10, 64) // NULL is 0
	return n
}

func (r record) list(i int) []string {
	var texts []string
	for _, item := range new(decoder).value(textArray, r[i]).Items {
		texts = append(texts, item.String())
	}
	return texts
}
