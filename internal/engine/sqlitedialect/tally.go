package sqlitedialect

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

// ChangesQuery yields the count of all rows that a connection has changed, by cascades and triggers too.
const ChangesQuery = "SELECT total_changes()"

// facts is what this dialect keeps with a catalog for itself.
type facts struct {
	triggers map[*engine.Table][]*ast.CreateTriggerStmt
	// deferring lists the tables that may have a foreign key which is checked only at COMMIT.
	deferring []*engine.Table
}

// DeferringTables returns the tables whose foreign keys may be broken until COMMIT.
func DeferringTables(catalog *engine.Catalog) []*engine.Table {
	return catalog.Private.(*facts).deferring
}

// Ripples reports whether a statement can change existing rows beyond its own. Only then is it to be believed
// how far the statement moves ChangesQuery, which takes in the rows that triggers insert.
func Ripples(catalog *engine.Catalog, statement *engine.Statement) bool {
	return ripples(catalog, statement, nil)
}

func ripples(catalog *engine.Catalog, statement *engine.Statement, seen []*engine.Table) bool {
	at := slices.IndexFunc(statement.Tables, func(ref engine.TableRef) bool { return ref.Written })
	if at < 0 {
		return false
	}
	table := catalog.Table(statement.Tables[at].Name)
	if table == nil || slices.Contains(seen, table) {
		return false
	}
	if (table.Replaces || statement.Does(engine.Delete, engine.DropTable)) && catalog.Cascades(table, engine.Delete, nil) != nil ||
		statement.Does(engine.Update) && catalog.Cascades(table, engine.Update, statement.Assigned) != nil {
		return true
	}
	return slices.ContainsFunc(catalog.Private.(*facts).triggers[table], func(trigger *ast.CreateTriggerStmt) bool {
		return statement.Does(engine.Operation(strings.ToLower(trigger.Event))) && slices.ContainsFunc(trigger.Body, func(tree ast.Stmt) bool {
			step := triggerStep(tree)
			if len(step.Tables) == 0 {
				return false
			}
			written := catalog.Table(step.Tables[0].Name)
			overwrites := written != nil && written.Kind != virtualKind && (written.Replaces || step.Does(engine.Update, engine.Delete))
			return overwrites || ripples(catalog, step, append(seen, table))
		})
	})
}

// triggerStep returns what one statement of a trigger does, and to which table.
func triggerStep(tree ast.Stmt) *engine.Statement {
	w := walker{Statement: &engine.Statement{}}
	switch tree := tree.(type) {
	case *ast.InsertStmt:
		w.write(tree.Table, engine.Insert)
		w.conflict(tree.Replace || tree.OrConflict == ast.ConflictReplace || slices.ContainsFunc(tree.Upserts, func(u *ast.Upsert) bool { return !u.DoNothing }))
	case *ast.UpdateStmt:
		w.write(tree.Table, engine.Update)
	case *ast.DeleteStmt:
		w.write(tree.Table, engine.Delete)
	}
	return w.Statement
}

// DeferredViolation is the error for a foreign key that is still broken when a dry run ends.
func DeferredViolation() *engine.Error { return StatementError("FOREIGN KEY constraint failed") }
