package sqlitedialect

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// Describe reads a table's details from the SQL that made it and its indexes.
func Describe(table *engine.Table, batch Batch) (*engine.Details, error) {
	answers, err := batch(objectsQuery(table), columnsQuery(table))
	if err != nil {
		return nil, err
	}
	details := &engine.Details{}
	for _, o := range parseObjects(answers[0]) {
		switch tree := o.tree.(type) {
		case *ast.CreateTableStmt:
			describeTable(details, table, o.sql, tree)
		case *ast.CreateIndexStmt:
			details.Indexes = append(details.Indexes, describeIndex(o, tree))
		case nil:
			if o.kind == "index" && o.sql != "" {
				details.Ties = append(details.Ties, table.ColumnNames()) // it cannot be read, and may draw on any
			}
		}
	}
	if details.Columns == nil {
		for _, row := range answers[1] {
			details.Columns = append(details.Columns, engine.ColumnDetails{Name: row[1], Type: strings.ToLower(row[2])})
		}
	}
	return details, nil
}

// Logic reads a view's query and a table's triggers from the SQL that made them.
func Logic(table *engine.Table, batch Batch) (*engine.Logic, error) {
	answers, err := batch(objectsQuery(table))
	if err != nil {
		return nil, err
	}
	logic := &engine.Logic{}
	for _, o := range parseObjects(answers[0]) {
		if view, ok := o.tree.(*ast.CreateViewStmt); ok {
			logic.Query = span(view.Select).Of(o.sql)
		}
		if o.kind == "trigger" {
			logic.Triggers = append(logic.Triggers, engine.TriggerSQL{SQL: kit.FromName(Syntax, o.sql)})
		}
	}
	return logic, nil
}

// objectsQuery is SchemaQuery for one table, with its indexes and triggers.
func objectsQuery(table *engine.Table) string {
	return "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE lower(tbl_name) = lower(" + sqltext.Literal(table.Name) + ") ORDER BY name"
}

func describeTable(details *engine.Details, table *engine.Table, sql string, tree *ast.CreateTableStmt) {
	check := func(expr ast.Expr) {
		details.Checks = append(details.Checks, engine.Clause{SQL: span(expr).Of(sql), Columns: namesIn(expr)})
	}
	for _, definition := range tree.Columns {
		column := engine.ColumnDetails{Name: definition.Name.Name, Type: typeName(definition)}
		for _, constraint := range definition.Constraints {
			switch constraint.Kind {
			case ast.ColumnNotNull:
				column.NotNull = true
			case ast.ColumnDefault:
				column.Default = span(constraint.Expr).Of(sql)
			case ast.ColumnGenerated:
				column.Generated = span(constraint.Expr).Of(sql)
			case ast.ColumnUnique:
				details.Unique = append(details.Unique, []string{column.Name})
			case ast.ColumnCheck:
				check(constraint.Expr)
			default:
			}
		}
		column.NotNull = column.NotNull || keyNeverNull(table, tree, column.Name)
		details.Columns = append(details.Columns, column)
	}
	for _, constraint := range tree.Constraints {
		switch constraint.Kind {
		case ast.TableUnique:
			details.Unique = append(details.Unique, keyColumns(table, constraint.Columns))
		case ast.TableCheck:
			check(constraint.Expr)
		default:
		}
	}
}

// keyNeverNull is true of the rowid, and of any key column of a STRICT or WITHOUT ROWID table. Other keys may hold NULL.
func keyNeverNull(table *engine.Table, tree *ast.CreateTableStmt, name string) bool {
	column := findColumn(table, name)
	return column != nil && slices.Contains(table.PrimaryKey, column.Name) && (len(column.Aliases) > 0 || len(tree.Options) > 0)
}

func describeIndex(o object, tree *ast.CreateIndexStmt) engine.Index {
	index := engine.Index{Name: o.name, Unique: tree.Unique}
	keys := make([]string, len(tree.Columns))
	for i, key := range tree.Columns {
		keys[i] = span(key).Of(o.sql)
		index.Columns = append(index.Columns, namesIn(key)...)
		// Here SQLite takes a string for a name.
		if first := Syntax.Next(keys[i], 0); first.Kind == sqltext.String {
			index.Columns = append(index.Columns, first.Name())
		}
	}
	index.SQL = "(" + strings.Join(keys, ", ") + ")"
	if tree.Where != nil {
		index.SQL += " WHERE " + span(tree.Where).Of(o.sql)
		index.Columns = append(index.Columns, namesIn(tree.Where)...)
	}
	return index
}
