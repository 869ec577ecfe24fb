package postgres

import (
	"reflect"
	"strconv"
	"sync"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A walker gathers the facts of one statement.
type walker struct {
	// stmt receives the facts.
	stmt *engine.Statement
	sql  string
	// ctes counts the common table expressions in scope, by name.
	ctes map[string]int
	// whole is true while visiting FROM items of which the statement reaches every column.
	whole bool
	// sample is the TABLESAMPLE clause of the table at hand.
	sample *ast.RangeTableSample
	// valueAliases are the aliases of functions in FROM, which may stand for a plain value. A function without one adds "".
	valueAliases []string
	// stars holds the stars of the select list at hand that stand for just one table, by that table.
	stars map[*ast.RangeVar][]*ast.ColumnRef
	// tokens holds the statement's tokens, once tokenBefore has needed them.
	tokens []sqltext.Token
	marks  []engine.Mark
	// written is the table that the statement at hand changes.
	written *ast.RangeVar
	// settings is nil outside a script.
	settings *scriptSettings
	// constraint is the constraint at hand.
	constraint *ast.Constraint
	// defining is true within DDL, and outside its queries.
	defining bool
}

// visit gathers one node's facts, then those of its children.
func (w *walker) visit(node any) {
	switch node := node.(type) {
	case *ast.SelectStmt:
		w.query(node)
		return
	case *ast.JoinExpr:
		defer w.setWhole(w.whole || node.IsNatural || node.Alias != nil)()
		for _, name := range node.UsingClause {
			w.stmt.Columns = append(w.stmt.Columns, engine.ColumnRef{Name: name.GetString_().GetSval()})
		}
	case *ast.RangeTableSample:
		w.sample = node
	case *ast.RangeVar:
		w.table(node)
	case *ast.RangeFunction:
		w.valueAliases = append(w.valueAliases, node.Alias.GetAliasname())
	case *ast.ColumnRef:
		w.column(node)
	case *ast.A_Indirection:
		for _, field := range node.Indirection {
			if name := field.GetString_(); name != nil {
				w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: engine.Name{Name: name.Sval}, Form: engine.ValueField})
			}
		}
	case *ast.FuncCall:
		w.function(node)
	case *ast.A_Expr:
		w.call(node.Name)
	case *ast.SubLink:
		w.call(node.OperName)
	case *ast.SortBy:
		w.call(node.UseOp)
	case *ast.TypeName:
		w.typeName(node)
	case *ast.ParamRef:
		start := int(node.Location)
		span := sqltext.Span{Start: start, End: Syntax.Next(w.sql, start+1).End}
		w.marks = append(w.marks, engine.Mark{Span: span, Name: strconv.Itoa(int(node.Number))})
	case *ast.ColumnDef:
		if w.defining && node.Colname != "" {
			w.stmt.NewColumns = append(w.stmt.NewColumns, node.Colname)
		}
	case *ast.Constraint:
		w.constraint = node
	case *ast.DefElem:
		if node.Arg.GetTypeName() != nil {
			return // the parser takes any word that is an option's value for a type
		}
	case *ast.IntoClause:
		w.stmt.Refuse("SELECT INTO")
	case *ast.LockingClause:
		if len(w.stmt.Operations) == 0 {
			w.stmt.Refuse("FOR UPDATE or FOR SHARE")
		}
		return // its names are aliases
	}
	w.children(reflect.ValueOf(node).Elem())
}

// children visits every node that a node holds. It goes by reflection so that no kind of node can be overlooked.
func (w *walker) children(node reflect.Value) {
	for _, i := range branches(node.Type()) {
		w.branch(node.Field(i))
	}
}

func (w *walker) branch(field reflect.Value) {
	switch {
	case field.IsNil():
	case field.Kind() == reflect.Slice:
		for i := range field.Len() {
			w.branch(field.Index(i))
		}
	default:
		w.visit(field.Interface())
	}
}

var branchesByType sync.Map

// branches returns the fields of a node type that can hold other nodes.
func branches(node reflect.Type) []int {
	if known, ok := branchesByType.Load(node); ok {
		return known.([]int)
	}
	var indexes []int
	for i := range node.NumField() {
		field := node.Field(i)
		holder := field.Type
		if holder.Kind() == reflect.Slice {
			holder = holder.Elem()
		}
		// A WITH is visited by its query, which knows its scope.
		if field.IsExported() && (holder.Kind() == reflect.Pointer || holder.Kind() == reflect.Interface) && field.Name != "WithClause" {
			indexes = append(indexes, i)
		}
	}
	branchesByType.Store(node, indexes)
	return indexes
}
