package sqlitedialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

// A Batch runs queries of our own, and returns the rows of each. A query that
// the database rejects has none; the error is for a database that cannot answer.
type Batch func(queries ...string) ([]engine.Rows, error)

// SchemaQuery yields the rows that ReadCatalog takes.
const SchemaQuery = "SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY name"

// An object is a table, view, index or trigger, with its parsed definition.
type object struct {
	kind, name, table, sql string
	// tree is nil if there is no definition, or the parser rejects it.
	tree ast.Stmt
}

func parseObjects(schema engine.Rows) []object {
	objects := make([]object, len(schema))
	for i, row := range schema {
		objects[i] = object{kind: row[0], name: row[1], table: row[2], sql: row[3]}
		if tree, err := grammar.ParseStatement(row[3]); err == nil {
			objects[i].tree = tree
		}
	}
	return objects
}

// ReadCatalog builds a catalog from the rows of SchemaQuery, asking the database only what they do not say.
func ReadCatalog(version string, schema engine.Rows, batch Batch) (*engine.Catalog, error) {
	catalog := &engine.Catalog{Version: version, SearchPath: []string{mainSchema}, DefaultSchema: mainSchema, IgnoreCase: true, KeysFireTriggers: true}
	catalog.Private = &facts{upkeep: map[*engine.Statement]bool{}}
	catalog.IsSystemName = isSystemName
	catalog.SystemColumns = engine.NewNameSet(rowidNames)
	objects := parseObjects(schema)
	queries := []string{"PRAGMA function_list", "SELECT tbl, stat FROM sqlite_stat1"}
	var columnless []*engine.Table
	for _, o := range objects {
		if o.kind != "table" && o.kind != "view" {
			continue
		}
		table := newTable(o)
		catalog.AddTable(table)
		if table.Columns == nil {
			columnless = append(columnless, table)
			queries = append(queries, columnsQuery(table))
		}
	}
	addBuiltinTables(catalog)

	answers, err := batch(queries...)
	if err != nil {
		return nil, err
	}
	addFunctions(catalog, answers[0])
	addRowCounts(catalog, answers[1])
	for i, table := range columnless {
		addReportedColumns(table, answers[2+i])
	}
	for _, o := range objects {
		link(catalog, o)
	}
	for _, o := range objects {
		if o.kind == "trigger" {
			addTrigger(catalog, o)
		}
	}
	return catalog, nil
}

const rowidNames = "rowid oid _rowid_"

func newTable(o object) *engine.Table {
	table := &engine.Table{Schema: mainSchema, Name: o.name, Class: engine.User}
	if strings.HasPrefix(engine.LowerASCII(o.name), "sqlite_") || o.name == vectorSettings {
		table.Class = engine.System
	}
	switch tree := o.tree.(type) {
	case *ast.CreateTableStmt:
		addDeclaredColumns(table, tree)
	case *ast.CreateVirtualTableStmt:
		table.Kind = engine.VirtualKind
		table.Definition = &engine.Definition{}
	case *ast.CreateViewStmt:
		table.Kind = engine.ViewKind
		table.Definition = &engine.Definition{}
	default:
		table.Definition = &engine.Definition{Opaque: true}
		if o.kind == "view" {
			table.Kind = engine.ViewKind
		}
	}
	return table
}

func addDeclaredColumns(table *engine.Table, tree *ast.CreateTableStmt) {
	for _, definition := range tree.Columns {
		column := engine.Column{Name: definition.Name.Name, Type: typeName(definition)}
		for _, constraint := range definition.Constraints {
			// On NOT NULL, REPLACE only fills in the default.
			table.Replaces = table.Replaces || constraint.OnConflict == ast.ConflictReplace && constraint.Kind != ast.ColumnNotNull
			if constraint.Kind == ast.ColumnPrimaryKey {
				table.PrimaryKey = []string{column.Name}
			}
			if constraint.Kind == ast.ColumnGenerated {
				column.Sources = namesIn(constraint.Expr)
				column.Filling = engine.Generated
			}
		}
		table.Columns = append(table.Columns, column)
	}
	for _, constraint := range tree.Constraints {
		table.Replaces = table.Replaces || constraint.OnConflict == ast.ConflictReplace
		if constraint.Kind == ast.TablePrimaryKey {
			table.PrimaryKey = keyColumns(table, constraint.Columns)
		}
	}
	if len(table.PrimaryKey) != 1 {
		return
	}
	if key := findColumn(table, table.PrimaryKey[0]); key != nil && strings.Trim(key.Type, "'\"`[]") == "integer" {
		key.Aliases = slices.DeleteFunc(strings.Fields(rowidNames), func(name string) bool { return findColumn(table, name) != nil })
	}
}

func typeName(column *ast.ColumnDef) string {
	if column.Type == nil {
		return ""
	}
	// The grammar takes these words for a part of the type, and SQLite then drops them.
	return strings.TrimSpace(strings.TrimSuffix(strings.ToLower(column.Type.Raw), "generated always"))
}

func findColumn(table *engine.Table, name string) *engine.Column {
	for i := range table.Columns {
		if engine.LowerASCII(table.Columns[i].Name) == engine.LowerASCII(name) {
			return &table.Columns[i]
		}
	}
	return nil
}

// spelled returns a column's name in the case in which the table declares it.
func spelled(table *engine.Table, name string) string {
	if column := findColumn(table, name); column != nil {
		return column.Name
	}
	return name
}

func keyColumns(table *engine.Table, terms []*ast.OrderingTerm) []string {
	names := make([]string, len(terms))
	for i, term := range terms {
		expr := term.Expr
		if collated, ok := expr.(*ast.CollateExpr); ok {
			expr = collated.X
		}
		names[i] = spelled(table, Syntax.Next(ast.String(expr), 0).Name())
	}
	return names
}

// namesIn returns every name in a part of a definition that could be a column's.
func namesIn(node ast.Node) []string {
	var names []string
	ast.Walk(node, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok {
			names = append(names, name.Name)
		}
		return true
	})
	return names
}

func columnsQuery(table *engine.Table) string {
	return "PRAGMA table_info(" + Syntax.Quote(table.Name) + ")"
}

func addReportedColumns(table *engine.Table, rows engine.Rows) {
	var names []string
	for _, row := range rows {
		names = append(names, row[1])
		table.Columns = append(table.Columns, engine.Column{Name: row[1], Type: strings.ToLower(row[2])})
	}
	if table.Kind == engine.VirtualKind {
		// A MATCH on one column can search the others, so none can be hidden alone.
		for i := range table.Columns {
			table.Columns[i].Sources = names
		}
	}
}

// addRowCounts takes the counts that ANALYZE left. A partial index counts fewer than its table has.
func addRowCounts(catalog *engine.Catalog, stats engine.Rows) {
	for _, row := range stats {
		count, _, _ := strings.Cut(row[1], " ")
		rows, err := strconv.ParseInt(count, 10, 64)
		if table := catalog.Table(engine.Name{Name: row[0]}); table != nil && err == nil {
			table.ApproxRows = max(table.ApproxRows, rows)
		}
	}
}
