package sqlitedialect

import (
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

// SQLite has one writer at a time, and no way to work on a table in the background.
const blocksWriters = ", and no other program can write to the file meanwhile"

var (
	indexStall   = engine.Stall{Does: "reads all of it to build the index" + blocksWriters}
	rewriteStall = engine.Stall{Does: "rewrites it" + blocksWriters}
)

func (w *walker) schemaChange(tree ast.Stmt) {
	w.stmt.Verb = Syntax.Verb(w.sql, tree.Pos())
	switch tree := tree.(type) {
	case *ast.CreateTableStmt:
		w.create(tree.Name, tree.Temp, engine.CreateTable)
		w.walk(tree.Select)
		w.definition(tree)
		if !tree.IfNotExists {
			w.noteCopy(w.stmt.Creates, nil, tree.Select)
		}
	case *ast.CreateVirtualTableStmt:
		w.createVirtual(tree)
	case *ast.CreateTriggerStmt:
		w.stmt.Record(engine.Routines)
		w.refuseTemporary(tree.Name, tree.Temp)
	case *ast.DropTriggerStmt:
		w.stmt.Record(engine.Routines)
	case *ast.AnalyzeStmt, *ast.ReindexStmt:
		w.stmt.Record(engine.CreateIndex)
		w.stmt.Unconfined = true
	case *ast.CreateViewStmt:
		w.create(tree.Name, tree.Temp, engine.CreateView)
		w.walk(tree.Select)
		w.stmt.Edits = nil // the view is stored as it was written
	case *ast.CreateIndexStmt:
		w.write(&ast.QualifiedName{Span: tree.Table.Span, Schema: tree.Name.Schema, Name: tree.Table}, engine.CreateIndex)
		w.stmt.Stall(indexStall)
		w.definition(tree)
	case *ast.AlterTableStmt:
		w.alter(tree)
	case *ast.DropTableStmt:
		w.stmt.IfExists = tree.IfExists
		w.write(tree.Name, engine.DropTable)
	case *ast.DropViewStmt:
		w.stmt.IfExists = tree.IfExists
		w.write(tree.Name, engine.DropView)
	case *ast.DropIndexStmt:
		w.stmt.IfExists = tree.IfExists
		w.stmt.Indexes = []engine.Name{tableName(tree.Name)}
		w.stmt.Record(engine.DropIndex)
	default:
		w.stmt.Effect = engine.Unaccounted
	}
}

func (w *walker) create(name *ast.QualifiedName, temporary bool, op engine.Operation) {
	w.stmt.Creates = tableName(name)
	w.stmt.Record(op)
	w.refuseTemporary(name, temporary)
}

// refuseTemporary refuses an object that would stay with the connection, and outlive the call.
func (w *walker) refuseTemporary(name *ast.QualifiedName, temporary bool) {
	if schema := tableName(name).Schema; temporary || schema != "" && !strings.EqualFold(schema, mainSchema) {
		w.stmt.Refuse("CREATE TEMPORARY")
	}
}

// createVirtual takes the modules that keep their data in the file. They make tables of their own, and their options can name any.
func (w *walker) createVirtual(tree *ast.CreateVirtualTableStmt) {
	w.create(tree.Name, false, engine.CreateTable)
	w.stmt.Unconfined = true
	w.stmt.Sweeping = true
	if module := engine.LowerASCII(tree.Module.Name); shadowSuffixes[module] == "" && module != "fts5vocab" && module != "fts4aux" {
		w.stmt.Refuse("a virtual table of the module " + module)
	}
}

func (w *walker) alter(tree *ast.AlterTableStmt) {
	w.write(tree.Table, engine.AlterTable)
	switch tree.Action {
	case ast.AlterRenameTable:
		w.stmt.Record(engine.RenameTable)
		w.stmt.Creates = engine.Name{Name: tree.NewName.Name}
	case ast.AlterRenameColumn:
		w.stmt.Record(engine.RenameColumn)
		w.stmt.NewColumns = []string{tree.NewName.Name}
	case ast.AlterAddColumn:
		w.stmt.Record(engine.AddColumn)
	case ast.AlterDropColumn:
		w.stmt.Record(engine.DropColumn)
		w.stmt.Stall(rewriteStall)
	default:
	}
	w.definition(tree)
}

// definition notes the columns, keys and functions of a table or an index. SQLite allows no subquery there.
func (w *walker) definition(tree ast.Node) {
	// The file's own program has another REGEXP, or none, and could not keep the values up.
	if storesRegexp(tree) {
		w.stmt.Refuse("REGEXP in an index or a generated column")
	}
	ast.Walk(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectStmt:
			return false
		case *ast.ColumnDef:
			w.stmt.NewColumns = append(w.stmt.NewColumns, node.Name.Name)
		case *ast.FuncCall:
			w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: engine.Name{Name: node.Name.Name}})
		case *ast.ForeignKeyClause:
			if !strings.EqualFold(node.Table.Name, w.stmt.Creates.Name) {
				w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: engine.Name{Name: node.Table.Name}, Start: node.Table.Pos(), Attached: true, Referenced: true})
			}
		}
		return true
	})
}

// noteCopy notes how a query fills one table from another, as the middle of a rebuild does.
func (w *walker) noteCopy(to engine.Name, columns []*ast.Ident, query *ast.SelectStmt) {
	if query == nil {
		return
	}
	core, ok := query.Cores[0].(*ast.SelectQuery)
	if !ok || len(core.From) == 0 || core.From[0].Name == nil {
		return
	}
	copied := &engine.Copy{From: tableName(core.From[0].Name), To: to}
	copied.Plain = query.With == nil && len(query.Cores) == 1 && len(core.From) == 1 && core.GroupBy == nil
	for _, column := range columns {
		copied.Columns = append(copied.Columns, column.Name)
	}
	for _, result := range core.Columns {
		if _, isStar := result.Expr.(*ast.Star); isStar {
			copied.Plain = copied.Plain && len(core.Columns) == 1
		} else {
			copied.Sources = append(copied.Sources, keptColumn(result.Expr))
		}
	}
	w.stmt.Copy = copied
}

// keptColumn returns the column whose values an expression gives unchanged, other than by filling in its NULLs. Otherwise it returns "".
func keptColumn(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.QualifiedRef:
		return expr.Parts[len(expr.Parts)-1].Name
	case *ast.FuncCall:
		if name := engine.LowerASCII(expr.Name.Name); (name == "coalesce" || name == "ifnull") && len(expr.Args) > 0 {
			return keptColumn(expr.Args[0])
		}
	}
	return ""
}
