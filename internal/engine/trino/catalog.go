package trino

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// facts is what this engine keeps with a catalog for itself.
type facts struct {
	columns map[*engine.Table][]engine.ColumnDetails
	// queries holds the SQL of each view.
	queries map[*engine.Table]string
	// lakes holds the catalogs that keep side tables.
	lakes map[string]bool
}

func factsOf(catalog *engine.Catalog) *facts { return catalog.Private.(*facts) }

// queriesAtOnce bounds those that read a catalog.
const queriesAtOnce = 4

// A listing is what the server tells of some schemas of one of its catalogs. Each row starts with a schema and a table.
type listing struct {
	catalog                                string
	schemas                                []string
	columns, views, materialized, comments engine.Rows
}

// Catalog reads it anew each time, since a cluster keeps no version of one.
func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	d := c.db
	connectors, err := d.connectors(ctx)
	if err != nil {
		return nil, err
	}
	listings, err := d.wanted(ctx, connectors)
	if err != nil {
		return nil, err
	}
	group, within := errgroup.WithContext(ctx)
	group.SetLimit(queriesAtOnce)
	for _, l := range listings {
		for rows, sql := range l.queries(lakeConnectors[connectors[l.catalog]]) {
			group.Go(func() (err error) {
				*rows, err = d.client.rows(within, sql)
				slices.SortFunc(*rows, slices.Compare)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, unreadable(ctx, err)
	}
	catalog := d.newCatalog()
	version := sha256.New()
	for _, l := range listings {
		factsOf(catalog).lakes[l.catalog] = lakeConnectors[connectors[l.catalog]]
		l.addTo(catalog, connectors[l.catalog])
		fmt.Fprintf(version, "%q", *l)
	}
	if err := d.defineViews(ctx, catalog, version); err != nil {
		return nil, err
	}
	if catalog.Version = string(version.Sum(nil)); known != nil && known.Version == catalog.Version {
		return known, nil
	}
	return catalog, nil
}

// unreadable keeps the server's words, which may name any table, from the agent.
func unreadable(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*engine.Error](err); ok && ctx.Err() == nil && (failure.Code == engine.SQLError || failure.Code == engine.TableNotFound) {
		return engine.Errorf(engine.Unavailable, "Trino cannot list the tables of an allowed schema").WithHint("The owner should look for the failed query on the cluster.")
	}
	return cmp.Or(ctx.Err(), err)
}

// lakeConnectors keep side tables, and all but Hudi may have materialized views.
var lakeConnectors = engine.NewNameSet("iceberg delta_lake hive hudi lakehouse")

func (l *listing) queries(isLake bool) map[*engine.Rows]string {
	among := kit.Among(l.schemas, sqltext.Literal)
	own := func(table string) string {
		return " FROM " + Syntax.QuoteIn(fullSchema(l.catalog, informationSchema), table) + " WHERE table_schema " + among
	}
	system := func(table string) string {
		return " FROM system.metadata." + table + " WHERE catalog_name = " + sqltext.Literal(l.catalog) + " AND schema_name " + among
	}
	queries := map[*engine.Rows]string{
		&l.columns:  "SELECT table_schema, table_name, format('%06d', ordinal_position), column_name, data_type, is_nullable, comment, extra_info" + own("columns"),
		&l.views:    "SELECT table_schema, table_name, view_definition" + own("views"),
		&l.comments: "SELECT schema_name, table_name, comment" + system("table_comments") + " AND comment IS NOT NULL",
	}
	if isLake {
		queries[&l.materialized] = "SELECT schema_name, name, definition, storage_catalog, storage_schema, storage_table" + system("materialized_views")
	}
	return queries
}

func (d *database) newCatalog() *engine.Catalog {
	catalog := &engine.Catalog{
		IgnoreCase:    true,
		Confined:      true,
		PureFunctions: pureFunctions,
		HomeCatalog:   d.catalog,
		IsSystemName:  isSystemName,
		Private:       &facts{columns: map[*engine.Table][]engine.ColumnDetails{}, queries: map[*engine.Table]string{}, lakes: map[string]bool{}},
	}
	if d.schema != "" {
		catalog.DefaultSchema = fullSchema(d.catalog, d.schema)
		catalog.SearchPath = []string{catalog.DefaultSchema}
	}
	d.addInformationSchema(catalog)
	return catalog
}

// addInformationSchema adds the tables that describe the others, each cut down to the default schema.
func (d *database) addInformationSchema(catalog *engine.Catalog) {
	schema := fullSchema(d.catalog, informationSchema)
	catalog.AddTable(&engine.Table{Schema: schema, Name: allTables, Class: engine.System})
	for name, column := range map[string]string{"tables": "table_schema", "columns": "table_schema", "schemata": "schema_name"} {
		table := &engine.Table{Schema: schema, Name: name, Class: engine.System}
		if d.schema != "" {
			table.Redaction = &engine.Redaction{Columns: "*", Where: column + " = " + sqltext.Literal(d.schema)}
		}
		catalog.AddTable(table)
	}
}

func isSystemName(_ *engine.Catalog, name engine.Name) bool {
	return strings.HasPrefix(name.Schema, systemCatalog+".") || strings.HasSuffix(name.Schema, "."+informationSchema)
}

func (l *listing) addTo(catalog *engine.Catalog, connector string) {
	facts := factsOf(catalog)
	find := func(schema, name string) *engine.Table {
		return catalog.Table(engine.Name{Schema: fullSchema(l.catalog, schema), Name: name})
	}
	for _, row := range l.columns {
		table := find(row[0], row[1])
		if table == nil {
			table = &engine.Table{Schema: fullSchema(l.catalog, row[0]), Name: row[1], Class: classOf(connector, row[0])}
			catalog.AddTable(table)
		}
		comment := row[6]
		if extra := row[7]; extra != "" {
			comment = strings.TrimSpace(comment + " (" + extra + ")")
		}
		table.Columns = append(table.Columns, engine.Column{Name: row[3], Type: row[4], Comment: comment})
		facts.columns[table] = append(facts.columns[table], engine.ColumnDetails{Name: row[3], Type: row[4], NotNull: row[5] == "NO", Comment: comment})
	}
	for _, row := range l.comments {
		if table := find(row[0], row[1]); table != nil {
			table.Comment = row[2]
		}
	}
	for kind, rows := range map[string]engine.Rows{engine.ViewKind: l.views, engine.MaterializedKind: l.materialized} {
		for _, row := range rows {
			if table := find(row[0], row[1]); table != nil && table.Class == engine.User {
				table.Kind = kind
				facts.queries[table] = row[2]
			}
		}
	}
	// Older servers list the table in which a materialized view keeps its rows.
	for _, row := range l.materialized {
		if storage := catalog.Table(engine.Name{Schema: fullSchema(row[3], row[4]), Name: row[5]}); storage != nil {
			storage.Class = engine.Sensitive
		}
	}
}

// ownSchemas are those in which the database behind a connector describes itself, and keeps its passwords.
var ownSchemas = engine.NewNameSet("information_schema pg_catalog sys mysql performance_schema system")

func classOf(connector, schema string) engine.Class {
	if connector == systemCatalog || connector == "jmx" || ownSchemas[schema] {
		return engine.Sensitive
	}
	return engine.User
}
