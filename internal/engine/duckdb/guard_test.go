package duckdb

import (
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
)

func FuzzInspect(f *testing.F) { FuzzInspection(f, &database{source: databaseFile{}}) }

// What a new DuckDB adds is refused by default. This test spells out all that is not, beside a hidden table.
func TestNoBuiltinIsAllowedByAccident(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE hidden (n INTEGER)")
	open := suite.Serve(t, db.Target, "--default-rows", "1000")
	narrow := suite.Serve(t, db.Target, "--deny", "hidden")
	kinds := []struct{ list, probe, allowed string }{
		{
			list:  "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'",
			probe: "FROM %s(nothing.at.all)",
			allowed: `check_peg_parser duckdb_keywords duckdb_optimizers generate_series icu_calendar_names json_each json_tree pg_timezone_names
				pragma_collations pragma_platform pragma_user_agent pragma_version range repeat repeat_row sql_tokenize test_all_types test_vector_types
				tpcds_answers tpcds_queries tpch_answers tpch_queries unnest`,
		},
		{
			list:    "SELECT function_name FROM duckdb_functions() WHERE has_side_effects OR function_type = 'macro' AND macro_definition SIMILAR TO '.*(duckdb_|pragma_|query).*'",
			probe:   "SELECT %s(nothing.at.all)",
			allowed: "current_connection_id current_query current_query_id current_transaction_id error gen_random_uuid random sleep_ms uuid uuidv4 uuidv7",
		},
		{
			list:    "SELECT function_name FROM duckdb_functions() WHERE function_type = 'pragma'",
			probe:   "PRAGMA %s",
			allowed: "collations platform user_agent version",
		},
		{
			list:  "SELECT schema_name || '.' || view_name FROM duckdb_views()",
			probe: "FROM system.%s",
		},
	}
	for _, c := range kinds {
		for _, name := range open.Column("SELECT DISTINCT * FROM (" + c.list + ")") {
			code := narrow.Query(strings.Replace(c.probe, "%s", name, 1)).Error.Code
			allowed := code != engine.StatementRefused && code != engine.TableNotFound
			if allowed != engine.NewNameSet(c.allowed)[name] {
				t.Errorf("%s: allowed is %v", name, allowed)
			}
		}
	}
}

// The tables are empty: this is about the guard, with every mention of customer narrowed.
func TestBenchmarkQueriesAreNotRefused(t *testing.T) {
	benchmarks := []struct {
		generate, queries string
		count             int
	}{
		{generate: "CALL dbgen(sf = 0)", queries: "tpch_queries()", count: 22},
		{generate: "CALL dsdgen(sf = 0)", queries: "tpcds_queries()", count: 99},
	}
	for _, c := range benchmarks {
		db := suite.Create(t, c.generate+"; CREATE TABLE hidden (n INTEGER); ALTER TABLE customer ADD COLUMN pin INTEGER")
		for _, flags := range [][]string{{}, {"--deny", "hidden", "--deny-column", "*.pin"}} {
			agent := suite.Serve(t, db.Target, append(flags, "--max-bytes", "1000000")...)
			queries := agent.Column("SELECT query FROM " + c.queries)
			if len(queries) != c.count {
				t.Fatalf("%d queries", len(queries))
			}
			for i, sql := range queries {
				if reply := agent.Query(sql); reply.Failed {
					t.Errorf("%s, number %d: %s", c.queries, i+1, reply.Text)
				}
			}
		}
	}
}
