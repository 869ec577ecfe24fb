package postgres

import (
	"reflect"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
)

// change gathers the facts of a statement that is not a read, at the top or in a WITH.
func (w *walker) change(node *ast.Node) {
	switch node := node.Node.(type) {
	case *ast.Node_InsertStmt:
		if node.InsertStmt.OnConflictClause.GetAction() == ast.OnConflictAction_ONCONFLICT_UPDATE {
			w.stmt.MayReplace = true
			w.assign(node.InsertStmt.OnConflictClause.TargetList)
		}
		w.changeRows("INSERT", node.InsertStmt, engine.Insert)
	case *ast.Node_UpdateStmt:
		w.stmt.Unbounded = w.stmt.Unbounded || node.UpdateStmt.WhereClause == nil
		w.assign(node.UpdateStmt.TargetList)
		w.changeRows("UPDATE", node.UpdateStmt)
	case *ast.Node_DeleteStmt:
		w.stmt.Unbounded = w.stmt.Unbounded || node.DeleteStmt.WhereClause == nil
		w.changeRows("DELETE", node.DeleteStmt, engine.Delete)
	case *ast.Node_MergeStmt:
		w.merge(node.MergeStmt)
	case *ast.Node_TransactionStmt:
		w.boundary(node.TransactionStmt)
	case *ast.Node_VariableSetStmt:
		w.set(node.VariableSetStmt)
	default:
		w.schemaChange(reflect.ValueOf(node).Elem().Field(0).Interface())
	}
}

// A rowChange is an INSERT, an UPDATE, a DELETE or a MERGE.
type rowChange interface {
	GetWithClause() *ast.WithClause
	GetRelation() *ast.RangeVar
	GetReturningClause() *ast.ReturningClause
}

func (w *walker) changeRows(verb string, statement rowChange, operations ...engine.Operation) {
	w.stmt.Record(operations...)
	if with := statement.GetWithClause(); with != nil {
		defer w.with(with)()
	}
	if w.stmt.Effect != engine.Unaccounted {
		w.stmt.Verb = verb
	}
	defer func(outer map[*ast.RangeVar][]*ast.ColumnRef) { w.stars = outer }(w.stars)
	w.stars = nil
	whole := w.claimReturnedStars(statement)
	defer w.setWhole(whole)()
	w.written = statement.GetRelation()
	w.children(reflect.ValueOf(statement).Elem())
}

// claimReturnedStars gives the table of an UPDATE with no FROM the stars of its RETURNING. It reports whether the clause
// reaches columns in another way: by a star over the tables of FROM and USING too, or by new names for OLD and NEW.
func (w *walker) claimReturnedStars(statement rowChange) (whole bool) {
	returning := statement.GetReturningClause()
	update, isUpdate := statement.(*ast.UpdateStmt)
	alone := isUpdate && len(update.FromClause) == 0
	from := []*ast.Node{{Node: &ast.Node_RangeVar{RangeVar: statement.GetRelation()}}}
	whole = len(returning.GetOptions()) > 0
	for _, target := range returning.GetExprs() {
		if isStar(target) {
			claimed := alone && w.claimStar(target.GetResTarget().GetVal().GetColumnRef(), from)
			whole = whole || !claimed
		}
	}
	return whole
}

func (w *walker) assign(targets []*ast.Node) {
	w.stmt.Record(engine.Update)
	for _, target := range targets {
		w.stmt.Assigned = append(w.stmt.Assigned, target.GetResTarget().GetName())
	}
}

func (w *walker) merge(merge *ast.MergeStmt) {
	w.stmt.MayReplace = true
	for _, node := range merge.MergeWhenClauses {
		switch when := node.GetMergeWhenClause(); when.CommandType {
		case ast.CmdType_CMD_UPDATE:
			w.assign(when.TargetList)
		case ast.CmdType_CMD_DELETE:
			w.stmt.Record(engine.Delete)
		case ast.CmdType_CMD_INSERT:
			w.stmt.Record(engine.Insert)
		default:
		}
	}
	if len(w.stmt.Operations) == 0 {
		w.stmt.Record(engine.Update) // every action is DO NOTHING
	}
	w.changeRows("MERGE", merge)
}
