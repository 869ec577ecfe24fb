package duckdb

import (
	"sync"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// A table function is Unsafe unless it is listed here: many read files, or a table named in a string.
var (
	pureTableFunctions = engine.NewNameSet(`range generate_series unnest repeat repeat_row json_each json_tree test_all_types
		test_vector_types duckdb_keywords duckdb_optimizers icu_calendar_names pg_timezone_names pragma_collations
		pragma_platform pragma_user_agent pragma_version sql_tokenize check_peg_parser tpch_queries tpch_answers
		tpcds_queries tpcds_answers`)
	catalogTableFunctions = engine.NewNameSet(`duckdb_columns duckdb_constraints duckdb_databases duckdb_dependencies duckdb_functions
		duckdb_indexes duckdb_memory duckdb_schemas duckdb_sequences duckdb_settings duckdb_table_sample duckdb_tables
		duckdb_triggers duckdb_types duckdb_variables duckdb_views pragma_database_size pragma_metadata_info pragma_show
		pragma_storage_info pragma_table_info histogram histogram_values summary duckdb_available_metrics
		duckdb_coordinate_systems duckdb_dialects duckdb_grammar_extensions duckdb_connection_count duckdb_approx_database_count
		duckdb_eviction_queues duckdb_external_resource_types duckdb_profiling_settings sql_auto_complete`)
	// tableFunctionsOfATable tell of the table named in their argument, and of nothing else.
	tableFunctionsOfATable = engine.NewNameSet("pragma_table_info pragma_show pragma_storage_info")
)

// Any other function is pure if DuckDB says that it has no side effects, with these exceptions.
var (
	harmlessVolatile = engine.NewNameSet(`random uuid uuidv4 uuidv7 gen_random_uuid error sleep_ms
		current_query current_query_id current_connection_id current_transaction_id`)
	// stats and vector_type tell of all of a stored column, whichever of its rows a view lets through.
	catalogFunctions = engine.NewNameSet("current_setting index_key stats vector_type")
	unsafeFunctions  = engine.NewNameSet("json_serialize_plan getenv")
	readsCatalog     = lazy.Regexp(`duckdb_|pragma_`)
)

// sensitiveViews are the system views that show the SQL of other calls.
var sensitiveViews = engine.NewNameSet("duckdb_logs pg_prepared_statements")

// builtinAccess tells what one of DuckDB's own functions can get at. definition is a macro's body.
func builtinAccess(name string, inFrom, sideEffects bool, definition string) engine.Access {
	switch {
	case inFrom && pureTableFunctions[name]:
		return engine.Pure
	case inFrom && catalogTableFunctions[name], !inFrom && (catalogFunctions[name] || readsCatalog().MatchString(definition)):
		return engine.ReadsCatalog
	case name == "nextval" || name == "currval":
		return engine.DrawsNumbers
	case inFrom || unsafeFunctions[name] || sideEffects && !harmlessVolatile[name]:
		return engine.Unsafe
	default:
		return engine.Pure
	}
}

// settingNames are the same in every instance. If they cannot be read, SHOW takes each name for a table's.
var settingNames = sync.OnceValue(func() engine.NameSet {
	names := engine.NameSet{}
	p, err := takeParser()
	if err != nil {
		return names
	}
	defer p.release()
	var rows engine.Rows
	_ = p.conn.Query("SELECT lower(name) FROM duckdb_settings()", nil, &rows)
	for _, row := range rows {
		names[row[0]] = true
	}
	return names
})
