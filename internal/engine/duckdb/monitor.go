package duckdb

import (
	"context"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

// storedIndexesSQL lacks the indexes that DuckDB makes for keys.
const storedIndexesSQL = `SELECT schema_name, table_name, index_name, is_unique, sql FROM system.main.duckdb_indexes() WHERE database_name = current_database() ORDER BY 3`

func (c *conn) Monitor() *engine.Monitor { return &engine.Monitor{Indexes: c.indexes} }

// indexes gives all the keys of one as a single expression, since DuckDB does not search by the first ones alone.
func (c *conn) indexes(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.StoredIndex], err error) {
	tables := kit.ByName(scope.Tables)
	add := func(row []string) {
		table := tables[engine.Name{Schema: row[0], Name: row[1]}]
		if table == nil {
			return
		}
		keys := indexKeys(row[4])
		index := engine.StoredIndex{Table: table, Name: row[2], Method: "ART", Unique: row[3] == "true", Columns: namesIn(keys)}
		index.DropSQL = "DROP INDEX " + syntax.Display(table.Schema) + "." + syntax.Display(index.Name)
		index.Keys = []engine.IndexKey{{Form: syntax.Compact(keys)}}
		found.Add(index)
	}
	err = runQueries(ctx, c.session, []catalogQuery{{sql: storedIndexesSQL, add: add}})
	return found, err
}
