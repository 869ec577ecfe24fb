package mysql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// wholeSchema is the table that SHOW TABLES and its like are taken to read. It is out of reach when anything is hidden.
var wholeSchema = engine.Name{Schema: informationSchema, Name: "(all tables)"}

func (w *walker) show(tree *ast.ShowStmt) {
	w.facts.Ordered = true
	switch tree.Tp {
	case ast.ShowColumns, ast.ShowIndex, ast.ShowCreateTable, ast.ShowCreateView, ast.ShowCreateSequence:
		name := tableName(tree.Table)
		if tree.DBName != "" {
			name.Schema = tree.DBName
		}
		withKeys := tree.Tp == ast.ShowCreateTable || tree.Tp == ast.ShowCreateView
		w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: name, Start: w.facts.Start, Whole: true, WithKeys: withKeys, ColumnList: w.columnList(tree)})
	case ast.ShowTables, ast.ShowTableStatus, ast.ShowTriggers:
		w.showOf(tree.DBName, wholeSchema)
	case ast.ShowCreateFunction, ast.ShowCreateProcedure:
		w.showOf(tree.Procedure.Schema.O, wholeSchema)
	case ast.ShowCreateTrigger:
		w.showOf(tree.Table.Schema.O, wholeSchema)
	case ast.ShowFunctionStatus, ast.ShowProcedureStatus:
		w.showOf("", wholeSchema)
		w.showOnly("Db = DATABASE()", "Name")
	case ast.ShowEvents:
		w.showOf(tree.DBName, engine.Name{Schema: informationSchema, Name: "events"})
	case ast.ShowPlugins:
		w.showOf("", engine.Name{Schema: informationSchema, Name: "plugins"})
	case ast.ShowCreateDatabase:
		w.requireOwn(tree.DBName)
	case ast.ShowDatabases:
		w.showOnly("`Database` = DATABASE()", "`Database`")
	case ast.ShowVariables:
		w.showOnly("Variable_name NOT IN ('"+strings.Join(secretVariables, "', '")+"')", "Variable_name")
	case ast.ShowStatus, ast.ShowEngines, ast.ShowCharset, ast.ShowCollation, ast.ShowPrivileges:
	default:
		w.facts.Refuse("this SHOW")
	}
	w.walk(tree.Pattern)
	w.walk(tree.Where)
}

// showOf takes a SHOW about a database to read the table that tells the same.
func (w *walker) showOf(database string, table engine.Name) {
	w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: table, Start: w.facts.Start})
	w.requireOwn(database)
}

func (w *walker) requireOwn(database string) {
	if database != "" && database != w.database {
		w.facts.Refuse("SHOW of another database")
	}
}

// showOnly gives a SHOW a condition before its own. likeColumn is the one that its LIKE tests.
func (w *walker) showOnly(condition, likeColumn string) {
	filter := " WHERE " + condition + " AND ("
	at := slices.IndexFunc(w.tokens, func(t sqltext.Token) bool { return t.Is("like") || t.Is("where") })
	if at < 0 {
		w.facts.Edits = append(w.facts.Edits, sqltext.Insert(w.facts.End, filter+"TRUE)"))
		return
	}
	if w.tokens[at].Is("like") {
		filter += likeColumn + " LIKE "
	}
	w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: w.tokens[at].Span, Text: filter}, sqltext.Insert(w.facts.End, ")"))
}

// checksum notes tables in whose place no subquery can stand, so that none may have a hidden column.
func (w *walker) checksum(tree *ast.ChecksumTableStmt) {
	w.facts.Ordered = true
	for _, table := range tree.Tables {
		w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: tableName(table), Start: w.facts.Start, Whole: true})
	}
}
