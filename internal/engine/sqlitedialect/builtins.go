package sqlitedialect

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// tableFunctions make rows of their arguments alone.
var tableFunctions = engine.NewNameSet("json_each json_tree jsonb_each jsonb_tree generate_series")

// systemTables are SQLite's own. Some are made only when a user's table needs them.
var systemTables = engine.NewNameSet("sqlite_master sqlite_schema sqlite_temp_master sqlite_temp_schema sqlite_sequence sqlite_stat1 sqlite_stat4")

// isSystemName is Catalog.IsSystemName.
func isSystemName(_ *engine.Catalog, name engine.Name) bool {
	table := engine.LowerASCII(name.Name)
	pragma, isPragma := strings.CutPrefix(table, pragmaPrefix)
	inMain := name.Schema == "" || strings.EqualFold(name.Schema, mainSchema)
	return inMain && (systemTables[table] || isPragma && PragmaReads(pragma, false))
}

// addBuiltinTables adds the tables that every database has without sqlite_schema listing them.
func addBuiltinTables(catalog *engine.Catalog) {
	catalog.AddTable(&engine.Table{Schema: mainSchema, Name: "sqlite_master", Class: engine.System}, engine.Name{Schema: mainSchema, Name: "sqlite_schema"})
	for _, name := range []string{"master", "schema"} {
		table := &engine.Table{Schema: mainSchema, Name: "sqlite_temp_" + name, Class: engine.System}
		catalog.AddTable(table, engine.Name{Schema: "temp", Name: table.Name}, engine.Name{Schema: "temp", Name: "sqlite_" + name})
	}
	add := func(names engine.NameSet, prefix string, class engine.Class) {
		for name := range names {
			if catalog.Table(engine.Name{Name: prefix + name}) == nil {
				catalog.AddTable(&engine.Table{Schema: mainSchema, Name: prefix + name, Class: class})
			}
		}
	}
	add(tableFunctions, "", engine.Public)
	add(settingPragmas, pragmaPrefix, engine.Public)
	for _, pragmas := range []engine.NameSet{tablePragmas, schemaPragmas, filePragmas} {
		add(pragmas, pragmaPrefix, engine.System)
	}
}

// pureFunctions are the functions of SQLite, its bundled modules and sqlward that reach nothing but their arguments.
var pureFunctions = engine.NewNameSet(`-> ->> abs acos acosh asin asinh atan atan2 atanh avg bm25 ceil ceiling changes char
	coalesce concat concat_ws cos cosh count cume_dist current_date current_time current_timestamp date datetime degrees
	dense_rank exp first_value floor format fts5_get_locale fts5_locale fts5_source_id glob group_concat hex highlight if
	ifnull iif instr json json_array json_array_insert json_array_length json_error_position json_extract json_group_array
	json_group_object json_insert json_object json_patch json_pretty json_quote json_remove json_replace json_set json_type
	json_valid jsonb jsonb_array jsonb_array_insert jsonb_extract jsonb_group_array jsonb_group_object jsonb_insert
	jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set julianday lag last_insert_rowid last_value lead length
	like likelihood likely ln log log10 log2 lower ltrim match matchinfo max median min mod nth_value ntile nullif
	octet_length offsets percent_rank percentile percentile_cont percentile_disc pi pow power printf quote radians random
	randomblob rank regexp replace round row_number rtreedepth rtreenode rtrim sign sin sinh snippet soundex
	sqlite_compileoption_get sqlite_compileoption_used sqlite_source_id sqlite_version sqrt stddev stddev_pop stddev_samp
	strftime string_agg substr substring subtype sum tan tanh time timediff total total_changes trim trunc typeof unhex
	unicode unistr unistr_quote unixepoch unlikely upper var_pop var_samp variance zeroblob`)

// pureFamilies are what libSQL and Turso add: vectors, arrays, search, and the sqlean extensions other than its files and SQL.
var pureFamilies = lazy.Regexp(`^(vector|libsql_vector|array_|fts_|uuid|time_|dur_|regexp_|text_|math_|stats_|crypto_|fuzzy_|struct_|union_)` +
	`|^(gen_random_uuid|make_date|make_timestamp|to_timestamp|string_reverse|string_to_array|turso_version|libsql_version)$`)

// unsafeFunctions are refused even where the server does not list its functions.
var unsafeFunctions = engine.NewNameSet(`load_extension fts3_tokenizer fts5 fts5_insttoken optimize rtreecheck sqlite_log
	readfile writefile edit eval`)

// addFunctions records each function that the engine has and that is not known to be pure.
func addFunctions(catalog *engine.Catalog, listed engine.Rows) {
	for name := range unsafeFunctions {
		catalog.AddFunction(&engine.Function{Schema: mainSchema, Name: name})
	}
	for _, row := range listed {
		if name := engine.LowerASCII(row[0]); !pureFunctions[name] && !pureFamilies().MatchString(name) && !unsafeFunctions[name] {
			catalog.AddFunction(&engine.Function{Schema: mainSchema, Name: name})
		}
	}
}
