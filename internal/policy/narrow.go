package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// narrow puts a subquery of the visible columns and rows in the place of each
// table whose hidden ones the statement could reach. Stars, whole-row values and
// natural joins are then safe by construction. Other mentions are left alone,
// because a subquery has no rowid and no primary key to group by.
func (g *Grant) narrow(statement *engine.Statement) error {
	e := g.exposure
	var replaced []string
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		filtered := table.RowFilter != "" && !e.tables[table].namedExactly
		if !filtered && (e.Whole(table) || !e.couldReachHidden(statement, ref, table)) {
			continue
		}
		site, found := locate(ref)
		if !found {
			return engine.Errorf(engine.StatementRefused, "%s cannot be used on %s", statement.Verb, e.Display(table)).
				WithHint("Use describe_table, or a SELECT.")
		}
		g.Edits = append(g.Edits, sqltext.Edit{Span: site.Span, Text: site.Before + e.subquery(table, site, g.sql, filtered) + site.After})
		if site.Clause.End > 0 {
			g.Edits = append(g.Edits, sqltext.Edit{Span: site.Clause})
		}
		replaced = append(replaced, e.Catalog.Fold(ref.Alias))
	}
	if replaced == nil {
		return nil
	}
	// A subquery belongs to no schema, so schema.table.column becomes table.column.
	for _, column := range statement.Columns {
		if column.Schema.End > 0 && slices.Contains(replaced, e.Catalog.Fold(column.Table)) {
			g.Edits = append(g.Edits, sqltext.Edit{Span: column.Schema})
		}
	}
	return nil
}

func locate(ref engine.TableRef) (engine.Site, bool) {
	if ref.Site == nil {
		return engine.Site{}, false
	}
	return ref.Site()
}

// couldReachHidden errs towards true: it ignores scope, and takes any unknown name under the table's alias for a whole-row call.
func (e *Exposure) couldReachHidden(statement *engine.Statement, ref engine.TableRef, table *engine.Table) bool {
	fold := e.Catalog.Fold
	return ref.Whole || slices.ContainsFunc(statement.Columns, func(column engine.ColumnRef) bool {
		wholeRow := fold(column.Name) == fold(ref.Alias)
		switch fold(column.Table) {
		case fold(ref.Alias):
			return e.columnHidden(table, column.Name) || !e.hasColumn(table, column.Name)
		case "":
			return e.columnHidden(table, column.Name) || wholeRow && !e.hasColumn(table, column.Name)
		default:
			return wholeRow
		}
	})
}

func (e *Exposure) hasColumn(table *engine.Table, name string) bool {
	same := func(other string) bool { return e.Catalog.Fold(other) == e.Catalog.Fold(name) }
	return slices.ContainsFunc(table.Columns, func(c engine.Column) bool { return same(c.Name) || slices.ContainsFunc(c.Aliases, same) })
}

func (e *Exposure) subquery(table *engine.Table, site engine.Site, sql string, filtered bool) string {
	columns := "*"
	if !e.Whole(table) {
		names := e.visibleColumnNames(table)
		for i, name := range names {
			names[i] = e.syntax.Quote(name)
		}
		columns = strings.Join(names, ", ")
	}
	text := "(SELECT " + columns + " FROM " + site.Modifier + e.Quote(table) + " " + site.Clause.Of(sql)
	if filtered {
		text += " WHERE " + table.RowFilter
	}
	return text + ")"
}
