package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const syntaxError = "42601"

func inspect(sql string) ([]engine.Statement, error) {
	sql = withoutRestrictions(sql)
	tree, err := oliphant.Parse(sql)
	if syntax, ok := errors.AsType[*parser.Error](err); ok {
		return nil, &engine.Error{Code: engine.SQLError, Message: syntax.Message, Hint: psqlHint(sql, syntax), Position: syntax.Cursorpos, SQLState: syntaxError}
	}
	if err != nil {
		return nil, engine.Errorf(engine.SQLError, "%v", err)
	}
	statements := make([]engine.Statement, len(tree.Stmts))
	settings := &scriptSettings{lasting: map[string]string{}}
	for i, raw := range tree.Stmts {
		span := sqltext.Span{Start: int(raw.StmtLocation), End: int(raw.StmtLocation + raw.StmtLen)}
		if raw.StmtLen == 0 {
			span.End = len(sql)
		}
		w := walker{sql: sql, stmt: &statements[i], settings: settings}
		w.stmt.Span = Syntax.Trim(sql, span)
		w.stmt.Verb = strings.ToUpper(Syntax.Next(sql, w.stmt.Start).Text)
		w.scriptStatement(raw.Stmt)
		w.addFieldCalls()
		w.stmt.NumberPlaceholders(w.marks, "$")
	}
	return statements, nil
}

// scriptStatement takes a statement of the agent's. There, unlike in a function, some queries stand for a setting or a change.
func (w *walker) scriptStatement(node *ast.Node) {
	query := node.GetSelectStmt()
	w.stmt.Effect = engine.Reads
	if query != nil && w.setConfig(query) {
		return
	}
	if query != nil && w.setval(query) {
		w.query(query)
		w.refuseIf(w.stmt.Does(engine.Insert, engine.Update, engine.Delete), "setval beside a write")
		return
	}
	w.statement(node)
}

func (w *walker) statement(node *ast.Node) {
	w.stmt.Effect = engine.Reads
	switch {
	case node.GetSelectStmt() != nil:
		w.stmt.Plannable = true
		w.outermost(node.GetSelectStmt())
		w.query(node.GetSelectStmt())
		if w.stmt.Effect == engine.ChangesRows {
			w.stmt.ChangesInWith = true
			w.stmt.Limit = engine.Limit{} // it bounds what is shown, and not what is changed
		}
	case node.GetExplainStmt() != nil:
		w.explain(node.GetExplainStmt())
	case node.GetVariableShowStmt() != nil:
		w.show(node.GetVariableShowStmt().Name)
	default:
		w.change(node)
	}
}

// planOptions are those of EXPLAIN that never make it run its statement.
var planOptions = engine.NewNameSet("verbose costs settings generic_plan buffers serialize wal timing summary memory format")

func (w *walker) explain(explain *ast.ExplainStmt) {
	w.stmt.Verb = "this statement"
	w.statement(explain.Query)
	w.stmt.Explains = true
	w.stmt.Plannable = false
	w.stmt.Limit = engine.Limit{}
	if w.stmt.Effect == engine.ChangesRows {
		mayRun := func(option *ast.Node) bool { return !planOptions[option.GetDefElem().GetDefname()] }
		w.stmt.Analyzes = slices.ContainsFunc(explain.Options, mayRun)
		w.stmt.PlansWrite = !w.stmt.Analyzes
	}
}

// show keeps the settings that can hold a credential out of SHOW.
func (w *walker) show(setting string) {
	if strings.EqualFold(setting, "all") {
		all := "SELECT name, pg_catalog.current_setting(name) AS setting, short_desc AS description FROM pg_catalog.pg_settings WHERE "
		w.stmt.Edits = []sqltext.Edit{{Span: w.stmt.Span, Text: all + redactions["pg_settings"].Where}}
	} else if secretSetting().MatchString(setting) {
		w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: currentSetting})
	}
}

// outermost reads the ORDER BY and LIMIT of the whole query.
func (w *walker) outermost(query *ast.SelectStmt) {
	w.stmt.Ordered = len(query.SortClause) > 0 || len(query.ValuesLists) > 0
	count := query.LimitCount.GetAConst()
	w.stmt.Limit.Own = query.LimitCount != nil && !count.GetIsnull()
	w.stmt.Limit.Form = engine.Wrappable
	switch {
	case query.LimitCount == nil && query.LimitOffset == nil:
		w.stmt.Limit.Form = engine.Appendable
	case count.GetIval() != nil && count.Location >= 0 && query.LimitOption != ast.LimitOption_LIMIT_OPTION_WITH_TIES:
		if digits := Syntax.Next(w.sql, int(count.Location)); digits.Kind == sqltext.Word {
			w.stmt.Limit.Form = engine.LiteralLimit
			w.stmt.Limit.Rows = int64(count.GetIval().Ival)
			w.stmt.Limit.Span = digits.Span
		}
	}
}

func reserved(word string) bool {
	scanned, err := oliphant.Scan(word)
	if err != nil || len(scanned.Tokens) != 1 {
		return true
	}
	kind := scanned.Tokens[0].KeywordKind
	return kind == ast.KeywordKind_RESERVED_KEYWORD || kind == ast.KeywordKind_TYPE_FUNC_NAME_KEYWORD
}
