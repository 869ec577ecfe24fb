package mysql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/mysql"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// change gathers the facts of a statement that is not a read.
func (w *walker) change(tree ast.StmtNode) {
	switch tree := tree.(type) {
	case *ast.InsertStmt:
		w.insert(tree)
	case *ast.UpdateStmt:
		w.facts.Verb = "UPDATE"
		w.facts.Unbounded = tree.Where == nil
		var qualifiers []string
		for _, assignment := range tree.List {
			qualifiers = append(qualifiers, assignment.Column.Table.L)
			w.facts.Assigned = append(w.facts.Assigned, assignment.Column.Name.O)
		}
		w.writeAmong(tree.TableRefs.TableRefs, qualifiers, engine.Update)
		w.facts.Limit.Own = tree.Limit != nil
	case *ast.DeleteStmt:
		w.facts.Verb = "DELETE"
		w.facts.Unbounded = tree.Where == nil
		qualifiers := []string{""}
		if tree.Tables != nil {
			qualifiers = nil
			w.noted = tree.Tables.Tables
			for _, table := range tree.Tables.Tables {
				qualifiers = append(qualifiers, table.Name.L)
			}
		}
		w.writeAmong(tree.TableRefs.TableRefs, qualifiers, engine.Delete)
		// The parser takes HISTORY for a table's name. No query finds the rows that MariaDB would remove.
		if w.hasWordsAt(1, "history from") && tree.TableRefs.TableRefs.Right == nil {
			w.facts.Refuse("DELETE HISTORY")
		}
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseSavepointStmt:
		w.boundary()
	case *ast.SetStmt:
		w.set(tree)
	default:
		w.schemaChange(tree)
	}
	if w.facts.Operations == nil && w.facts.Effect == engine.Reads {
		w.facts.Effect = engine.Unaccounted
	}
	w.walk(tree)
}

func (w *walker) write(name *ast.TableName, operations ...engine.Operation) {
	w.facts.Record(operations...)
	w.noted = append(w.noted, name)
	w.facts.Tables = append(w.facts.Tables, engine.TableRef{
		Name:        tableName(name),
		Start:       w.place(name.OriginTextPosition()),
		Written:     true,
		Whole:       len(name.IndexHints) > 0 || w.takesUnnamedColumns(),
		Partitioned: len(name.PartitionNames) > 0,
	})
}

func (w *walker) takesUnnamedColumns() bool {
	if w.unnamedColumns == nil {
		w.unnamedColumns = new(slices.ContainsFunc(w.tokens, standsForColumns))
	}
	return *w.unnamedColumns
}

// standsForColumns is true of NATURAL, and of _rowid, which stands for a key.
func standsForColumns(token sqltext.Token) bool {
	return token.Is("natural") || token.IsName() && strings.ToUpper(strings.ToLower(token.Name())) == "_ROWID"
}

// writeAmong marks the tables of a join that go by one of the names. The empty name means any.
func (w *walker) writeAmong(source ast.ResultSetNode, names []string, op engine.Operation) {
	switch source := source.(type) {
	case *ast.Join:
		w.writeAmong(source.Left, names, op)
		w.writeAmong(source.Right, names, op)
	case *ast.TableSource:
		table, isTable := source.Source.(*ast.TableName)
		if !isTable {
			w.writeAmong(source.Source, names, op)
			return
		}
		matches := func(name string) bool { return name == "" || name == source.AsName.L || name == table.Name.L }
		if slices.ContainsFunc(names, matches) {
			w.write(table, op)
			w.facts.Tables[len(w.facts.Tables)-1].Alias = source.AsName.O
		}
	}
}

func (w *walker) insert(tree *ast.InsertStmt) {
	w.writeAmong(tree.Table.TableRefs, []string{""}, engine.Insert)
	w.facts.MayReplace = tree.IsReplace || tree.OnDuplicate != nil
	if tree.IsReplace {
		w.facts.Record(engine.Update, engine.Delete)
	} else if w.facts.MayReplace {
		w.facts.Record(engine.Update)
	}
	w.facts.OnlyReplaces = tree.IsReplace
	for _, assignment := range tree.OnDuplicate {
		w.facts.Assigned = append(w.facts.Assigned, assignment.Column.Name.O)
	}
	if tree.Priority == mysql.DelayedPriority {
		w.facts.Refuse("INSERT DELAYED") // another thread would run it, after the call
	}
}
