package duckdb

import (
	"context"
	"slices"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/datafiles"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/duckdb/host"
)

// Each query names DuckDB's own functions in full, since a file's macros can take their names.
// $1 is the oid of one table, or empty for all.
const (
	// Schemas within schemas are left out, and so cannot be reached.
	tablesSQL = `
		SELECT t.* FROM (
			SELECT table_oid, database_name, schema_name, table_name, comment, estimated_size, NULL, schema_oid FROM system.main.duckdb_tables()
			UNION ALL
			SELECT view_oid, database_name, schema_name, view_name, comment, 0, sql, schema_oid FROM system.main.duckdb_views()
		) t(oid, catalog, schema, name, comment, size, sql, schema_oid)
		JOIN system.main.duckdb_schemas() s ON s.oid = t.schema_oid AND s.parent_schema IS NULL
		WHERE catalog <> 'temp' ORDER BY catalog = 'system', schema <> current_schema(), schema, name`

	columnsSQL = `
		SELECT table_oid, column_name, data_type, comment, generation_expression, is_nullable, column_default
		FROM system.main.duckdb_columns() WHERE NOT internal AND ($1 = '' OR table_oid::VARCHAR = $1) ORDER BY table_oid, column_index`

	constraintsSQL = `
		SELECT table_oid, constraint_type, constraint_column_names::JSON, referenced_table, referenced_column_names::JSON, expression
		FROM system.main.duckdb_constraints() WHERE constraint_type <> 'NOT NULL' AND ($1 = '' OR table_oid::VARCHAR = $1)
		ORDER BY table_oid, constraint_index`

	indexNamesSQL = "SELECT table_oid, index_name FROM system.main.duckdb_indexes()"
)

const (
	mainSchema    = "main"
	systemCatalog = "system"
)

// tableOIDs is a catalog's Private part: the number by which DuckDB knows each table.
type tableOIDs map[*engine.Table]string

// A loader builds a catalog.
type loader struct {
	session *host.Session
	views   *datafiles.Views

	catalog *engine.Catalog
	oids    tableOIDs
	byOID   map[string]*engine.Table
	// viewQueries holds the SQL behind each view, until all tables are known.
	viewQueries map[*engine.Table]string
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	version := c.shared.catalogVersion()
	if known != nil && known.Version == version {
		return known, nil
	}
	oids := tableOIDs{}
	l := &loader{
		session:     c.session,
		views:       c.shared.instance.views,
		catalog:     &engine.Catalog{Version: version, IgnoreCase: true, IsSystemName: isSystemName, Private: oids},
		oids:        oids,
		byOID:       map[string]*engine.Table{},
		viewQueries: map[*engine.Table]string{},
	}
	if l.views != nil {
		l.catalog.PassedOver = l.views.PassedOver
	}
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	return l.catalog, nil
}

func (l *loader) load(ctx context.Context) error {
	allTables := []string{""}
	err := runQueries(ctx, l.session, []catalogQuery{
		{sql: "SELECT current_schema()", add: l.addSearchPath},
		{sql: tablesSQL, add: l.addTable},
		{sql: columnsSQL, params: allTables, add: l.addColumn},
		{sql: constraintsSQL, params: allTables, add: l.addKey},
		{sql: indexNamesSQL, add: l.addIndex},
		{sql: functionsSQL, add: func(row []string) { l.addFunction(ctx, row) }},
		{sql: triggersSQL, add: func(row []string) { l.addTrigger(ctx, row) }},
	})
	if err != nil {
		return err
	}
	for view, query := range l.viewQueries {
		view.Definition = l.definition(ctx, view.Schema, query)
		view.Definition.Shows = syntax.Shown(query, view.ColumnNames())
	}
	// A definition whose parsing was cut short is opaque, and must not be kept.
	return ctx.Err()
}

// A catalogQuery is a query of our own, and what to do with each of its rows.
type catalogQuery struct {
	sql    string
	params []string
	add    func(row []string)
}

// runQueries runs the queries in order.
func runQueries(ctx context.Context, session *host.Session, queries []catalogQuery) error {
	for _, query := range queries {
		rows, err := session.Rows(ctx, query.sql, query.params...)
		if err != nil {
			return err
		}
		for _, row := range rows {
			query.add(row)
		}
	}
	return nil
}

func (l *loader) addSearchPath(row []string) {
	l.catalog.DefaultSchema = row[0]
	l.catalog.SearchPath = slices.Compact([]string{row[0], mainSchema, "pg_catalog"})
}

func (l *loader) addTable(row []string) {
	oid := row[0]
	database := row[1]
	viewSQL := row[6]
	table := &engine.Table{Schema: row[2], Name: row[3], Comment: row[4], Class: engine.User}
	table.ApproxRows, _ = strconv.ParseInt(row[5], 10, 64)
	file := l.views.Table(table.Name)
	switch {
	case database == systemCatalog && l.catalog.Table(table.QualifiedName()) != nil:
		l.catalog.HasShadowed = true
		return
	case database == systemCatalog && sensitiveViews[table.Name]:
		table.Class = engine.Sensitive
	case database == systemCatalog:
		table.Class = engine.System
	case file != nil:
		addFileFacts(table, file)
		table.OtherNames = l.views.OtherNames(table.Name)
	case viewSQL != "":
		table.Kind = engine.ViewKind
		l.viewQueries[table] = viewQuery(viewSQL)
	}
	// DuckDB also knows a table as database.schema.table, and one in the default schema as database.table.
	aliases := []engine.Name{{Schema: database + "." + table.Schema, Name: table.Name}}
	if table.Schema == l.catalog.DefaultSchema {
		aliases = append(aliases, engine.Name{Schema: database, Name: table.Name})
	}
	l.catalog.AddTable(table, aliases...)
	l.oids[table] = oid
	if table.Columns == nil {
		l.byOID[oid] = table
	}
}

// isSystemName is Catalog.IsSystemName.
func isSystemName(catalog *engine.Catalog, name engine.Name) bool {
	table := catalog.Table(name)
	return table != nil && table.Class != engine.User
}

func (l *loader) addColumn(row []string) {
	table := l.byOID[row[0]]
	if table == nil || table.Fault != "" {
		return
	}
	column := engine.Column{Name: row[1], Type: shortTypeName(row[2]), Declared: row[2], Inexact: losesByText(row[2]), Comment: row[3], Sources: namesIn(row[4])}
	if row[4] != "" {
		column.Filling = engine.Generated
	}
	table.Columns = append(table.Columns, column)
}

// addKey relies on a foreign key staying within its schema, as DuckDB requires.
func (l *loader) addKey(row []string) {
	table := l.byOID[row[0]]
	if table == nil {
		return
	}
	if row[1] == "PRIMARY KEY" {
		table.PrimaryKey = dialect.Strings(row[2])
		return
	}
	if target := l.catalog.Table(engine.Name{Schema: table.Schema, Name: row[3]}); target != nil {
		key := engine.ForeignKey{Columns: dialect.Strings(row[2]), Target: target, References: dialect.Strings(row[4])}
		table.ForeignKeys = append(table.ForeignKeys, key)
	}
}

func (l *loader) addIndex(row []string) {
	if table := l.byOID[row[0]]; table != nil {
		l.catalog.AddIndex(row[1], table)
	}
}
