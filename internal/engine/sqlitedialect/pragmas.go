package sqlitedialect

import (
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// pragmaPrefix turns a PRAGMA's name into that of the table that gives the same rows.
const pragmaPrefix = "pragma_"

// The informational PRAGMAs, by what they tell of. Any other is refused.
var (
	// tablePragmas tell of the table named in their argument, and of no other but those its keys point to.
	tablePragmas = engine.NewNameSet("table_info table_xinfo index_list foreign_key_list")
	// schemaPragmas may tell of any table. Their argument only selects.
	schemaPragmas = engine.NewNameSet("index_info index_xinfo table_list foreign_key_check integrity_check quick_check")
	// filePragmas tell of the file as a whole.
	filePragmas = engine.NewNameSet("database_list page_count freelist_count")
	// settingPragmas tell of a setting, and with an argument would change it.
	settingPragmas = engine.NewNameSet(`analysis_limit application_id auto_vacuum automatic_index busy_timeout cache_size
		cache_spill cell_size_check checkpoint_fullfsync collation_list compile_options data_version defer_foreign_keys
		encoding foreign_keys fullfsync function_list hard_heap_limit ignore_check_constraints journal_mode
		journal_size_limit legacy_alter_table locking_mode max_page_count mmap_size module_list page_size pragma_list
		query_only read_uncommitted recursive_triggers reverse_unordered_selects schema_version secure_delete
		soft_heap_limit synchronous temp_store threads trusted_schema user_version wal_autocheckpoint`)
)

// PragmaReads reports whether a PRAGMA only informs.
func PragmaReads(name string, hasArgument bool) bool {
	name = engine.LowerASCII(name)
	return tablePragmas[name] || schemaPragmas[name] || !hasArgument && (filePragmas[name] || settingPragmas[name])
}

// pragma treats an informational PRAGMA as a read of what it tells of.
func (w *walker) pragma(tree *ast.PragmaStmt) {
	name := tableName(tree.Name)
	pragma := engine.LowerASCII(name.Name)
	w.stmt.Verb = "PRAGMA " + pragma
	if !PragmaReads(pragma, tree.HasValue) {
		w.setting(pragma, tree)
		return
	}
	w.stmt.Effect = engine.Reads
	w.stmt.Confirms = pragma == "foreign_key_check"
	if !tablePragmas[pragma] || !tree.HasValue {
		name.Name = pragmaPrefix + pragma
		w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: name, Start: tree.Name.Pos()})
		return
	}
	name.Name = tree.Value
	if strings.ContainsAny(tree.Value[:1], "'\"`[") {
		name.Name = Syntax.Next(tree.Value, 0).Name()
	}
	swap := engine.Substitution{Span: sqltext.Span{Start: tree.Pos(), End: w.stmt.End}, Before: " SELECT * FROM "}
	w.stmt.Tables = append(w.stmt.Tables, describedTable(name, pragma, tree.Name.Pos(), swap))
}

// describedTable returns the mention of a table by one of the tablePragmas. swap tells how a subquery takes the PRAGMA's place.
func describedTable(name engine.Name, pragma string, at int, swap engine.Substitution) engine.TableRef {
	ref := engine.TableRef{Name: name, Start: at, Whole: true, WithKeys: pragma == "foreign_key_list"}
	if more, listsColumns := columnPragmas[pragma]; listsColumns {
		ref.ColumnList = &engine.ColumnList{Swap: swap, Query: func(shown engine.ShownColumns) string {
			return kit.TableInfo(pragmaPrefix+pragma+"("+sqltext.Literal(shown.Table.Name)+")", shown, "0", more...)
		}}
	}
	return ref
}

// columnPragmas list a table's columns. Each has what it gives beyond table_info.
var columnPragmas = map[string][]string{"table_info": nil, "table_xinfo": {"hidden"}}

// locateFunction is locate for a table function, whose arguments must give way too.
func (w *walker) locateFunction(item *ast.TableRef) engine.Substitution {
	swap := w.locate(item)
	swap.End = Syntax.Next(w.sql, item.Args[len(item.Args)-1].End()).End
	return swap
}

// describedByFunction returns the table and the PRAGMA in pragma_table_info('table') and its like, or "" for any other item.
func describedByFunction(item *ast.TableRef) (table engine.Name, pragma string) {
	pragma, ok := strings.CutPrefix(engine.LowerASCII(item.Name.Name.Name), pragmaPrefix)
	if !ok || !tablePragmas[pragma] || len(item.Args) < 1 || len(item.Args) > 2 {
		return table, ""
	}
	for i, place := range []*string{&table.Name, &table.Schema}[:len(item.Args)] {
		literal, ok := item.Args[i].(*ast.Literal)
		if !ok || literal.Kind != ast.LitString {
			return table, ""
		}
		*place = literal.Value
	}
	return table, pragma
}
