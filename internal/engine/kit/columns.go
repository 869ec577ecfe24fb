package kit

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// Among returns the SQL that tests for one of some texts: "IN ('a', 'b')".
func Among(texts []string, literal func(string) string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = literal(text)
	}
	return "IN (" + strings.Join(literals, ", ") + ")"
}

// TableInfo is ColumnList.Query for the function behind PRAGMA table_info, which SQLite and DuckDB share.
// noKey is the pk of a column outside the key, and more are any columns that follow pk.
func TableInfo(call string, shown engine.ShownColumns, noKey string, more ...string) string {
	key := "pk"
	if !shown.WithKey {
		key = noKey + " AS pk"
	}
	columns := append([]string{"CAST(row_number() OVER (ORDER BY info.cid) - 1 AS INTEGER) AS cid", "name", "type", `"notnull"`, "dflt_value", key}, more...)
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + call + " AS info WHERE name " + Among(shown.Names, sqltext.Literal) + " ORDER BY info.cid"
}
