package duckdb

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/kit"
)

const indexesSQL = `SELECT index_name, is_unique, sql FROM system.main.duckdb_indexes() WHERE table_oid::VARCHAR = $1 ORDER BY 1`

func (c *conn) Describe(ctx context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Details, error) {
	if c.shared.instance.views.Table(table.Name) != nil {
		return c.describeFile(ctx, table, catalog)
	}
	oid := []string{catalog.Private.(tableOIDs)[table]}
	details := &engine.Details{}
	err := runQueries(ctx, c.session, []catalogQuery{
		{sql: columnsSQL, params: oid, add: func(row []string) { describeColumn(details, row) }},
		{sql: constraintsSQL, params: oid, add: func(row []string) { describeConstraint(details, row) }},
		{sql: indexesSQL, params: oid, add: func(row []string) { describeIndex(details, row) }},
	})
	if err != nil {
		return nil, err
	}
	// DuckDB runs some updates as a delete and an insert, which any key that points to the row can fail.
	for _, referrer := range catalog.Referrers(table) {
		details.Retested = append(details.Retested, referrer.References...)
	}
	return details, nil
}

const (
	viewTextSQL     = `SELECT sql FROM system.main.duckdb_views() WHERE view_oid::VARCHAR = $1`
	triggerTextsSQL = `SELECT sql FROM system.main.duckdb_triggers() WHERE NOT temporary AND schema_name = $1 AND table_name = $2 ORDER BY trigger_name`
)

func (c *conn) Logic(ctx context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Logic, error) {
	logic := &engine.Logic{}
	queries := []catalogQuery{{sql: triggerTextsSQL, params: []string{table.Schema, table.Name}, add: func(row []string) {
		logic.Triggers = append(logic.Triggers, engine.TriggerSQL{SQL: kit.FromName(syntax, row[0])})
	}}}
	// A data file is a view to DuckDB, but not in the catalog.
	if table.Kind == engine.ViewKind {
		queries = append(queries, catalogQuery{sql: viewTextSQL, params: []string{catalog.Private.(tableOIDs)[table]}, add: func(row []string) {
			logic.Query = strings.TrimSuffix(viewQuery(row[0]), ";")
		}})
	}
	return logic, runQueries(ctx, c.session, queries)
}

func describeColumn(details *engine.Details, row []string) {
	column := engine.ColumnDetails{
		Name:      row[1],
		Type:      shortTypeName(row[2]),
		Enum:      enumLabelsOf(row[2]),
		Comment:   row[3],
		Generated: row[4],
		NotNull:   row[5] == "false",
	}
	if column.Generated == "" {
		column.Default = row[6]
	}
	details.Columns = append(details.Columns, column)
}

func describeConstraint(details *engine.Details, row []string) {
	columns := dialect.Strings(row[2])
	switch row[1] {
	case "UNIQUE":
		details.Unique = append(details.Unique, columns)
	case "CHECK":
		details.Checks = append(details.Checks, engine.Clause{SQL: row[5], Columns: columns})
	}
}

func describeIndex(details *engine.Details, row []string) {
	keys := indexKeys(row[2])
	clause := engine.Clause{SQL: keys, Columns: namesIn(keys)}
	details.Indexes = append(details.Indexes, engine.Index{Name: row[0], Unique: row[1] == "true", Clause: clause})
}
