package sqlitedialect

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

// change gathers the facts of a statement that is not a read.
func (w *walker) change(tree ast.Stmt) {
	w.stmt.Effect = engine.Reads
	switch tree := tree.(type) {
	case *ast.InsertStmt:
		defer w.with(tree.With)()
		w.insert(tree)
	case *ast.UpdateStmt:
		defer w.with(tree.With)()
		w.update(tree)
	case *ast.DeleteStmt:
		defer w.with(tree.With)()
		w.stmt.Verb = "DELETE"
		w.stmt.Unbounded = tree.Where == nil
		w.write(tree.Table, engine.Delete)
		w.clauses(tree)
	case *ast.BeginStmt:
		w.stmt.Effect = engine.ControlsTransaction
		w.stmt.Boundary = engine.Begin
	case *ast.CommitStmt:
		w.stmt.Effect = engine.ControlsTransaction
		w.stmt.Boundary = engine.Commit
	case *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseStmt:
		w.stmt.Effect = engine.ControlsTransaction
	default:
		w.schemaChange(tree)
	}
}

func (w *walker) write(name *ast.QualifiedName, operations ...engine.Operation) {
	w.stmt.Record(operations...)
	w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: tableName(name), Start: name.Pos(), Alias: name.Name.Name, Written: true})
}

// clauses visits what is left of a statement beside its WITH, its table and its FROM.
func (w *walker) clauses(tree ast.Node) {
	for _, child := range tree.Children() {
		switch child.(type) {
		case *ast.With, *ast.QualifiedName, *ast.Ident, *ast.TableRef:
		default:
			w.walk(child)
		}
	}
}

func (w *walker) update(tree *ast.UpdateStmt) {
	w.stmt.Verb = "UPDATE"
	w.stmt.Unbounded = tree.Where == nil
	w.stmt.Limit.Own = tree.Limit != nil
	w.write(tree.Table, engine.Update)
	target := &w.stmt.Tables[len(w.stmt.Tables)-1]
	target.Whole = tree.IndexedBy != nil
	if tree.Alias != nil {
		target.Alias = tree.Alias.Name
	}
	for _, column := range tree.Returning {
		// SQLite takes no qualified star here, and a bare one leaves out the tables of FROM.
		if star, ok := column.Expr.(*ast.Star); ok {
			target.Stars = append(target.Stars, span(star))
		}
	}
	w.conflict(tree.OrConflict == ast.ConflictReplace)
	w.from(tree.From, nil, true)
	w.clauses(tree)
}

func (w *walker) insert(tree *ast.InsertStmt) {
	w.stmt.Verb = "INSERT"
	w.write(tree.Table, engine.Insert)
	w.conflict(tree.Replace || tree.OrConflict == ast.ConflictReplace)
	w.stmt.OnlyReplaces = w.stmt.MayReplace && len(tree.Upserts) == 0
	command, isCommand := commandIn(tree)
	w.stmt.Command = isCommand && !harmlessCommands[command]
	for _, upsert := range tree.Upserts {
		if !upsert.DoNothing {
			w.stmt.Record(engine.Update)
			w.stmt.MayReplace = true
		}
	}
	w.clauses(tree)
	w.noteCopy(tableName(tree.Table), tree.Columns, tree.Select)
	if w.stmt.Copy != nil && (tree.With != nil || w.stmt.MayReplace) {
		w.stmt.Copy.Plain = false
	}
}

// harmlessCommands leave a full-text index with all that its content has.
var harmlessCommands = engine.NewNameSet("rebuild optimize integrity-check")

// commandIn finds a command to a full-text index: the value that an INSERT gives to the column named after its table.
// The command is "" unless it is one plain string.
func commandIn(tree *ast.InsertStmt) (command string, found bool) {
	at := slices.IndexFunc(tree.Columns, func(column *ast.Ident) bool { return strings.EqualFold(column.Name, tree.Table.Name.Name) })
	if at < 0 || tree.Select == nil {
		return "", false
	}
	values, ok := tree.Select.Cores[0].(*ast.ValuesClause)
	if !ok || len(tree.Select.Cores) > 1 || len(values.Rows) > 1 || at >= len(values.Rows[0]) {
		return "", true
	}
	if literal, ok := values.Rows[0][at].(*ast.Literal); ok && literal.Kind == ast.LitString {
		return engine.LowerASCII(literal.Value), true
	}
	return "", true
}

func (w *walker) conflict(replaces bool) {
	w.stmt.MayReplace, w.stmt.ForcesReplace = replaces, replaces
	if replaces {
		w.stmt.Record(engine.Update, engine.Delete)
	}
}
