package mysql

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A walker gathers the facts of one statement. It takes every table that it reads for wholly read, since
// the servers match column names by rules of case and accent that are their own.
type walker struct {
	facts    *engine.Statement
	database string
	tokens   tokenList
	// respelled and origins are empty if the parser took the statement as it was written.
	respelled respelling
	origins   sourceMap
	// keepsTables is true if no subquery may take the place of a table.
	keepsTables bool
	// unnamedColumns is nil until it has been worked out.
	unnamedColumns *bool
	// looksAhead is true if the statement names a CTE before the WITH has defined it.
	looksAhead bool
	// ctes holds the common table expressions in scope.
	ctes []string
	// laterCTEs holds those that a WITH RECURSIVE has yet to define. MariaDB has them in scope, and MySQL does not.
	laterCTEs []string
	// noted holds the mentions of tables that have been noted already, and which the walk skips.
	noted []*ast.TableName
}

var astPackage = reflect.TypeFor[ast.SelectStmt]().PkgPath()

// walk reaches every node by reflection, because the parser's own visitors pass some over.
func (w *walker) walk(node ast.Node) { w.walkValue(reflect.ValueOf(node)) }

func (w *walker) walkValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		w.walkValue(v.Elem())
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		descend := w.noteNode(v)
		if descend {
			w.walkValue(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			w.walkValue(v.Index(i))
		}
	case reflect.Struct:
		if v.Type().PkgPath() != astPackage {
			return
		}
		// A WITH is in scope to the end of its query.
		defer func(outer int) { w.ctes = w.ctes[:outer] }(len(w.ctes))
		if v.CanAddr() {
			w.enterWith(withClause(v.Addr().Interface()))
		}
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				w.walkValue(field)
			}
		}
	default:
	}
}

func withClause(node any) *ast.WithClause {
	switch node := node.(type) {
	case *ast.SelectStmt:
		return node.With
	case *ast.SetOprStmt:
		return node.With
	case *ast.SetOprSelectList:
		return node.With
	case *ast.UpdateStmt:
		return node.With
	case *ast.DeleteStmt:
		return node.With
	default:
		return nil
	}
}

// enterWith walks the queries of a WITH, and brings each name into scope where SQL does.
func (w *walker) enterWith(with *ast.WithClause) {
	if with == nil {
		return
	}
	outer := len(w.laterCTEs)
	if with.IsRecursive {
		for _, cte := range with.CTEs {
			w.laterCTEs = append(w.laterCTEs, cte.Name.O)
		}
	}
	for _, cte := range with.CTEs {
		if with.IsRecursive {
			w.ctes = append(w.ctes, cte.Name.O)
		}
		w.walk(cte.Query)
		w.ctes = append(w.ctes, cte.Name.O)
	}
	w.laterCTEs = w.laterCTEs[:outer]
}

// noteNode gathers the facts of one node, and reports whether its children are to be walked.
func (w *walker) noteNode(pointer reflect.Value) (descend bool) {
	switch node := pointer.Interface().(type) {
	case *ast.WithClause, *ast.ValueExprBase:
		return false
	case *ast.Assignment:
		w.walk(node.Expr)
		return false
	case *ast.ColumnNameExpr:
		w.noteColumn(node.Name, w.place(node.OriginTextPosition()))
		return false
	case *ast.ColumnName:
		w.noteColumn(node, 0)
		return false
	case *ast.TableSource:
		if name, ok := node.Source.(*ast.TableName); ok {
			w.noteTable(name, node.AsName.O)
			return false
		}
	case *ast.TableName:
		w.noteTable(node, "")
		return false
	case *ast.SelectStmt:
		if node.SelectIntoOpt != nil {
			w.facts.Refuse("SELECT INTO")
		} else if node.LockInfo != nil && node.LockInfo.LockType != ast.SelectLockNone {
			w.facts.Refuse("a locking read")
		}
	case *ast.VariableExpr:
		if node.Value != nil {
			w.facts.Refuse("an assignment to a variable")
		} else if node.IsSystem && slices.Contains(secretVariables, strings.ToLower(node.Name)) {
			w.facts.Refuse("@@" + node.Name)
		}
	case *ast.FuncCallExpr:
		// The parser makes calls of date literals too, under names that start with a quote.
		if node.Tp == ast.FuncCallExprTypeGeneric || !strings.HasPrefix(node.FnName.O, "'") {
			w.facts.Calls = append(w.facts.Calls, engine.Call{Name: engine.Name{Schema: node.Schema.O, Name: node.FnName.O}})
		}
	case *ast.WindowFuncExpr:
		// The parser drops its ORDER BY, with all that it names. Neither server has the form.
		if strings.EqualFold(node.Name, "group_concat") {
			w.facts.Refuse("GROUP_CONCAT with OVER")
		}
	case *ast.ColumnDef:
		w.facts.NewColumns = append(w.facts.NewColumns, node.Name.Name.O)
	case *ast.ReferenceDef:
		w.attach(node.Table, true)
	case *ast.TableOption:
		w.tableOption(node)
	}
	return true
}

func (w *walker) noteColumn(name *ast.ColumnName, start int) {
	w.facts.Columns = append(w.facts.Columns, engine.ColumnRef{Table: name.Table.O, Name: name.Name.O, Start: start})
}

func tableName(name *ast.TableName) engine.Name {
	if strings.EqualFold(name.Schema.O, informationSchema) {
		return engine.Name{Schema: informationSchema, Name: name.Name.L}
	}
	return engine.Name{Schema: name.Schema.O, Name: name.Name.O}
}

func (w *walker) noteTable(name *ast.TableName, alias string) {
	if slices.Contains(w.noted, name) {
		return
	}
	ref := engine.TableRef{
		Name:        tableName(name),
		Start:       w.place(name.OriginTextPosition()),
		Alias:       cmp.Or(alias, name.Name.O),
		Whole:       true,
		Partitioned: len(name.PartitionNames) > 0,
	}
	ref.Substitution = func() (engine.Substitution, bool) {
		swap, found := w.locate(name, alias != "")
		return swap, found && !w.keepsTables
	}
	switch {
	case name.Schema.O == "" && slices.Contains(w.ctes, name.Name.O):
		w.noteCTE(name, alias)
	case name.Schema.O == "" && slices.Contains(w.laterCTEs, name.Name.O):
		w.looksAhead = true
		w.noteCTE(name, alias)
	default:
		w.facts.Tables = append(w.facts.Tables, ref)
	}
}

// noteCTE renames a mention of a CTE. Its alias comes after any FOR SYSTEM_TIME.
func (w *walker) noteCTE(name *ast.TableName, alias string) {
	swap, found := w.locate(name, alias != "")
	if !found {
		w.facts.Refuse("this use of a WITH")
		return
	}
	aliasAt := swap.End
	if !swap.IsHint {
		aliasAt = max(aliasAt, swap.Clause.End)
	}
	w.facts.Precautions = append(w.facts.Precautions, sqltext.Edit{Span: swap.Span, Text: cteName(name.Name.O)}, sqltext.Insert(aliasAt, swap.After))
}

// cteName renames a CTE to what no table is called. Where a server's idea of scope differs from ours,
// it then finds nothing, instead of a hidden table of the same name.
func cteName(name string) string { return " " + Syntax.Quote(name+" (CTE)") + " " }
