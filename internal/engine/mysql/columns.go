package mysql

import (
	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// shownDefaultSQL gives a column's default as SHOW COLUMNS does. MariaDB's information_schema has it as SQL instead.
const shownDefaultSQL = `CASE WHEN version() NOT LIKE '%MariaDB%' THEN column_default WHEN column_default = 'NULL' THEN NULL
	WHEN column_default LIKE '\'%\'' THEN replace(replace(substr(column_default, 2, char_length(column_default) - 2), '\'\'', '\''), '\\\\', '\\')
	ELSE column_default END`

// columnList returns nil unless a statement is DESCRIBE or SHOW COLUMNS. A SELECT can take its place up to any LIKE or WHERE.
func (w *walker) columnList(tree *ast.ShowStmt) *engine.ColumnList {
	if tree.Tp != ast.ShowColumns {
		return nil
	}
	swap := engine.Substitution{Span: w.facts.Span, Before: "SELECT * FROM ", After: " AS `COLUMNS` "}
	head, filter := sqltext.Terms(w.tokens).Cut("like", "where")
	swap.End = head.Span().End
	switch {
	case tree.Column != nil:
		swap.After += "WHERE `Field` LIKE " + literal(tree.Column.Name.O)
	case filter.At(0).Is("like"):
		swap.After += "WHERE `Field` "
	}
	return &engine.ColumnList{Swap: swap, Query: func(shown engine.ShownColumns) string { return shownColumnsSQL(shown, tree.Full) }}
}

func shownColumnsSQL(shown engine.ShownColumns, full bool) string {
	key := "column_key"
	if !shown.WithKey {
		key = "replace(column_key, 'PRI', '')"
	}
	nameAndType := "column_name AS `Field`, column_type AS `Type`"
	rest := "is_nullable AS `Null`, " + key + " AS `Key`, " + shownDefaultSQL + " AS `Default`, extra AS `Extra`"
	if full {
		rest = "collation_name AS `Collation`, " + rest + ", privileges AS `Privileges`, column_comment AS `Comment`"
	}
	// Compared as bytes, since the collation would take a hidden résumé for a visible resume.
	return "SELECT " + nameAndType + ", " + rest + " FROM information_schema.columns" + scope(shown.Table.QualifiedName()).where("table_schema") +
		" AND CAST(column_name AS BINARY) " + kit.Among(shown.Names, literal) + " ORDER BY ordinal_position"
}
