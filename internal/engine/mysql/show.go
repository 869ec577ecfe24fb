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
	case ast.ShowColumns, ast.ShowIndex, ast.ShowCreateTable, ast.ShowCreateView:
		name := tableName(tree.Table)
		if tree.DBName != "" {
			name.Schema = tree.DBName
		}
		withKeys := tree.Tp == ast.ShowCreateTable || tree.Tp == ast.ShowCreateView
		w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: name, Start: w.facts.Start, Whole: true, WithKeys: withKeys, ColumnList: w.columnList(tree)})
	case ast.ShowTables, ast.ShowTableStatus, ast.ShowTriggers:
		w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: wholeSchema, Start: w.facts.Start})
		if tree.DBName != "" && tree.DBName != w.database {
			w.facts.Refuse("SHOW of another database")
		}
	case ast.ShowVariables:
		w.hideSecretVariables()
	case ast.ShowStatus, ast.ShowEngines, ast.ShowCharset, ast.ShowCollation:
	default:
		w.facts.Refuse("this SHOW")
	}
	w.walk(tree.Pattern)
	w.walk(tree.Where)
}

// hideSecretVariables gives a SHOW VARIABLES a condition that leaves them out.
func (w *walker) hideSecretVariables() {
	filter := " WHERE Variable_name NOT IN ('" + strings.Join(secretVariables, "', '") + "') AND ("
	at := slices.IndexFunc(w.tokens, func(t sqltext.Token) bool { return t.Is("like") || t.Is("where") })
	if at < 0 {
		w.facts.Edits = append(w.facts.Edits, sqltext.Insert(w.facts.End, filter+"TRUE)"))
		return
	}
	if w.tokens[at].Is("like") {
		filter += "Variable_name LIKE "
	}
	w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: w.tokens[at].Span, Text: filter}, sqltext.Insert(w.facts.End, ")"))
}
