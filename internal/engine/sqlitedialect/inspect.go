package sqlitedialect

import (
	"errors"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

var grammar = parser.Options{UpdateDeleteLimit: true}

// Inspect reports on each statement in sql.
func Inspect(sql string) ([]engine.Statement, error) {
	trees, err := grammar.ParseString(sql)
	if syntax, ok := errors.AsType[*parser.Error](err); ok {
		return nil, syntaxError(sql, syntax)
	}
	if err != nil {
		return nil, err
	}
	statements := make([]engine.Statement, len(trees))
	for i, tree := range trees {
		w := walker{sql: sql, stmt: &statements[i]}
		w.stmt.Span = Syntax.Trim(sql, span(tree))
		w.statement(tree)
		w.stmt.NumberPlaceholders(w.marks, "?")
	}
	return statements, nil
}

func syntaxError(sql string, fault *parser.Error) *engine.Error {
	err := StatementError(fault.Message).At(sqltext.Position(sql, fault.Offset))
	terms := Syntax.Terms(sql, sqltext.Span{End: len(sql)})
	for i, term := range terms {
		if term.Is("within") && terms.At(i+1).Is("group") {
			err.Hint = "SQLite has no WITHIN GROUP. The value comes first, as in percentile_cont(price, 0.9)."
		}
	}
	return err
}

func span(node ast.Node) sqltext.Span { return sqltext.Span{Start: node.Pos(), End: node.End()} }

func (w *walker) statement(tree ast.Stmt) {
	w.stmt.Verb = strings.ToUpper(Syntax.Next(w.sql, tree.Pos()).Text)
	switch tree := tree.(type) {
	case *ast.SelectStmt:
		w.stmt.Effect = engine.Reads
		w.stmt.Plannable = true
		w.outermost(tree)
		w.walk(tree)
	case *ast.ExplainStmt:
		w.statement(tree.Stmt)
		w.stmt.Explains = true
		w.stmt.PlansWrite = w.stmt.Effect == engine.ChangesRows
		w.stmt.Plannable = false
		w.stmt.Limit = engine.Limit{}
		if !tree.QueryPlan {
			// Bytecode shows each table's whole layout, and where it lies in the file.
			w.stmt.Precautions = append(w.stmt.Precautions, sqltext.Insert(Syntax.Next(w.sql, tree.Pos()).End, " QUERY PLAN"))
		}
	case *ast.PragmaStmt:
		w.pragma(tree)
	default:
		w.change(tree)
	}
}

// outermost reads the ORDER BY and LIMIT of the whole query, which the grammar hangs on its last term.
func (w *walker) outermost(tree *ast.SelectStmt) {
	last, ok := tree.Cores[len(tree.Cores)-1].(*ast.SelectQuery)
	if !ok {
		w.stmt.Ordered = true // VALUES, which takes no LIMIT
		return
	}
	w.stmt.Ordered = len(last.OrderBy) > 0
	if last.Limit == nil {
		w.stmt.Limit.Form = engine.Appendable
		return
	}
	w.stmt.Limit.Own = true
	if count, ok := last.Limit.Count.(*ast.Literal); ok {
		if rows, err := strconv.ParseInt(count.Raw, 10, 64); err == nil {
			w.stmt.Limit.Form = engine.LiteralLimit
			w.stmt.Limit.Rows = rows
			w.stmt.Limit.Span = span(count)
		}
	}
}
