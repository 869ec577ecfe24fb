package postgres

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// schemaChange leaves any statement that it does not list unaccounted for.
func (w *walker) schemaChange(statement any) {
	if w.stmt.Verb == "CREATE" || w.stmt.Verb == "ALTER" || w.stmt.Verb == "DROP" {
		w.stmt.Verb = Syntax.Verb(w.sql, w.stmt.Start)
	}
	switch s := statement.(type) {
	case *ast.CreateStmt:
		w.create(s.Relation, engine.CreateTable)
		w.define(s)
	case *ast.CreateTableAsStmt:
		w.createAs(s)
	case *ast.ViewStmt:
		w.create(s.View, engine.CreateView)
		if s.Replace {
			w.stmt.Record(engine.DropView)
		}
		w.define(s)
	case *ast.RefreshMatViewStmt:
		w.writesAll(engine.CreateView, s.Relation)
		w.stmt.Unconfined = true
	case *ast.IndexStmt:
		w.written = s.Relation
		w.buildsIndex(s.Concurrent)
		w.stmt.NewIndex = s.Idxname
		w.define(s)
	case *ast.ReindexStmt:
		w.reindex(s)
	case *ast.CreateStatsStmt:
		if s.Defnames != nil {
			w.stmt.NewType = qualifiedName(s.Defnames)
			w.inSchema(w.stmt.NewType.Schema)
		}
		w.stmt.Record(engine.AlterTable)
		w.define(s)
	case *ast.AlterTableStmt:
		w.alter(s)
	case *ast.TruncateStmt:
		w.writesAll(engine.Truncate, relations(s.Relations)...)
		w.cascades(s.Behavior, w.terms())
	case *ast.LockStmt:
		w.writesAll(engine.AlterTable, relations(s.Relations)...)
	case *ast.VacuumStmt:
		w.analyze(s)
	case *ast.ConstraintsSetStmt:
		w.stmt.Record(engine.AlterTable)
	default:
		w.objectChange(statement)
	}
}

// define visits the parts of a definition. A table that it names outside a query, as a foreign key does, is marked Attached.
func (w *walker) define(statement any) {
	w.defining = true
	w.children(reflect.ValueOf(statement).Elem())
}

func (w *walker) terms() sqltext.Terms { return Syntax.Terms(w.sql, w.stmt.Span) }

func (w *walker) refuseIf(condition bool, verb string) {
	if condition {
		w.stmt.Refuse(verb)
	}
}

// cascades notes the CASCADE with which a statement, or one of its actions, ends.
func (w *walker) cascades(behavior ast.DropBehavior, action sqltext.Terms) {
	if behavior == ast.DropBehavior_DROP_CASCADE {
		last := action.At(len(action) - 1)
		w.refuseIf(!last.Is("cascade"), "CASCADE")
		w.stmt.Cascades = append(w.stmt.Cascades, last.Span)
	}
}

func relations(nodes []*ast.Node) []*ast.RangeVar {
	var tables []*ast.RangeVar
	for _, node := range nodes {
		tables = append(tables, cmp.Or(node.GetRangeVar(), node.GetVacuumRelation().GetRelation()))
	}
	return tables
}

func (w *walker) writesAll(op engine.Operation, tables ...*ast.RangeVar) {
	w.stmt.Record(op)
	for _, table := range tables {
		w.writes(tableName(table))
	}
}

func (w *walker) writes(name engine.Name) {
	w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: name, Start: w.stmt.Start, Written: true})
}

func (w *walker) create(table *ast.RangeVar, op engine.Operation) {
	w.stmt.Creates = tableName(table)
	w.stmt.Record(op)
	w.inSchema(table.Schemaname)
	w.refuseIf(table.Relpersistence == "t" || strings.HasPrefix(table.Schemaname, "pg_temp"), "CREATE TEMPORARY")
}

// inSchema refuses to make or change something in one of the server's own schemas.
func (w *walker) inSchema(schema string) {
	w.refuseIf(isSystemSchema(schema), w.stmt.Verb+" in a system schema")
}

func isSystemSchema(schema string) bool {
	return strings.HasPrefix(schema, "pg_") || schema == "information_schema"
}

func (w *walker) createAs(s *ast.CreateTableAsStmt) {
	if s.Objtype == ast.ObjectType_OBJECT_MATVIEW {
		w.create(s.Into.Rel, engine.CreateView)
	} else {
		w.create(s.Into.Rel, engine.CreateTable)
	}
	w.refuseIf(s.Query.GetSelectStmt() == nil, "CREATE TABLE AS EXECUTE")
	w.visit(s.Query)
	w.refuseIf(w.stmt.Does(engine.Insert, engine.Update, engine.Delete), "a write inside CREATE TABLE AS")
}

func (w *walker) buildsIndex(concurrently bool) {
	w.stmt.Record(engine.CreateIndex)
	if concurrently {
		w.runsConcurrently()
	} else {
		w.stmt.Stall(indexStall)
	}
}

func (w *walker) runsConcurrently() {
	w.stmt.Verb += " CONCURRENTLY"
	w.stmt.Concurrent = true
	w.stmt.Irreversible = true
}

func (w *walker) reindex(s *ast.ReindexStmt) {
	concurrently := func(option *ast.Node) bool { return option.GetDefElem().GetDefname() == "concurrently" }
	w.buildsIndex(slices.ContainsFunc(s.Params, concurrently))
	switch s.Kind {
	case ast.ReindexObjectType_REINDEX_OBJECT_INDEX:
		w.stmt.Indexes = []engine.Name{tableName(s.Relation)}
	case ast.ReindexObjectType_REINDEX_OBJECT_TABLE:
		w.writes(tableName(s.Relation))
	default:
		w.stmt.Refuse("REINDEX of more than a table")
	}
}

func (w *walker) analyze(s *ast.VacuumStmt) {
	w.writesAll(engine.AlterTable, relations(s.Rels)...)
	w.stmt.Unconfined = len(s.Rels) == 0
	w.refuseIf(s.IsVacuumcmd, "VACUUM")
}
