package duckdb

import (
	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// columnList returns nil unless a table function lists the columns of the table in its argument.
func columnList(function string, swap engine.Substitution) *engine.ColumnList {
	switch function {
	case "pragma_table_info":
		return &engine.ColumnList{Swap: swap, Query: shownTableInfo}
	case "pragma_show":
		return &engine.ColumnList{Swap: swap, Query: shownDescription}
	default:
		return nil
	}
}

func shownTableInfo(shown engine.ShownColumns) string {
	return kit.TableInfo(callOn("pragma_table_info", shown.Table), shown, "false")
}

func shownDescription(shown engine.ShownColumns) string {
	columns := "*"
	if !shown.WithKey {
		columns = `* REPLACE (CASE WHEN "key" <> 'PRI' THEN "key" END AS "key")`
	}
	return "SELECT " + columns + " FROM " + callOn("pragma_show", shown.Table) + " WHERE column_name " + kit.Among(shown.Names, sqltext.Literal)
}

func callOn(function string, table *engine.Table) string {
	return "system.main." + function + "(" + sqltext.Literal(syntax.QuoteIn(table.Schema, table.Name)) + ")"
}

// columnListInFrom is columnList for an item of FROM. It gives up unless the call plainly stands around the argument.
func (w *walker) columnListInFrom(item, argument node) *engine.ColumnList {
	name := engine.LowerASCII(text(child(item, "function"), "function_name"))
	terms := syntax.Terms(w.sql, sqltext.Span{End: len(w.sql)})
	at := len(terms) - len(terms.From(w.location(argument)))
	if terms.At(at-3).Is(".") || !terms.At(at-2).Is(name) || !terms.At(at-1).Is("(") || !terms.At(at+1).Is(")") {
		return nil
	}
	swap := engine.Substitution{Span: w.absolute(terms[at-2 : at+2].Span())}
	if text(item, "alias") == "" {
		swap.After = aliasClause([]string{name})
	}
	return columnList(name, swap)
}

// noteDescribed makes a column list of a statement that is just DESCRIBE and a table's name.
func (w *walker) noteDescribed() {
	terms := syntax.Terms(w.sql, sqltext.Span{End: len(w.sql)})
	if len(w.facts.Tables) != 1 || !terms.At(0).IsAny("describe", "desc", "show") {
		return
	}
	path := terms[1:].Past("table")
	for path.At(1).Is(".") {
		path = path[2:]
	}
	if len(path) == 1 {
		w.facts.Tables[0].ColumnList = columnList("pragma_show", engine.Substitution{Span: w.facts.Span, Before: "FROM "})
	}
}
