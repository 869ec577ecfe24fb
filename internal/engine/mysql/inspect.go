package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// inspect gathers the facts of each statement. It hides comments from both the parser and the server, so that the two cannot read one differently.
func inspect(sql, database string) ([]engine.Statement, error) {
	script := readScript(sql)
	if script.conditional != nil && strings.Contains(script.code, "@@GLOBAL.GTID_PURGED") {
		return nil, engine.Errorf(engine.StatementRefused, "the dump sets the server's GTIDs").WithHint("Make it with mysqldump --set-gtid-purged=OFF.")
	}
	if script.conditional != nil {
		return []engine.Statement{{Span: *script.conditional, Verb: executableComment}}, nil
	}
	blanks := script.blanks
	for _, blank := range blanks {
		// The spaces in its place would make a comment of the two signs.
		if strings.HasSuffix(script.code[:blank.Start], "--") {
			return nil, engine.Errorf(engine.SQLError, "a comment follows two minus signs").At(sqltext.Position(sql, blank.Start)).
				WithHint("A comment that starts with -- needs a space after it.")
		}
	}
	spans := split(script.code)
	statements := make([]engine.Statement, len(spans))
	for i, span := range spans {
		tokens := slices.Collect(Syntax.Tokens(script.code[:span.End], span.Start))
		statements[i] = engine.Statement{Span: span, Verb: strings.ToUpper(tokens[0].Text)}
		w := &walker{facts: &statements[i], database: database, tokens: tokens}
		isRoutine := w.tokens.routineKind() != ""
		for ; len(blanks) > 0 && blanks[0].Start < span.End; blanks = blanks[1:] {
			// A routine's body is kept as it was written, and is not looked into.
			if blanks[0].Start > span.Start && (!isRoutine || isMark(blanks[0].Of(sql))) {
				w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: blanks[0], Text: " "})
			}
		}
		if failure := w.read(script.code); failure != nil {
			return nil, failure.explain(sql, tokens).In(i, len(spans))
		}
		if script.unwraps(span) && w.facts.Effect != engine.ChangesSchema && w.facts.Effect != engine.Configures {
			w.facts.Refuse(executableComment)
		}
	}
	return statements, nil
}

const executableComment = "an executable comment"

func (w *walker) read(code string) *parseFailure {
	if w.routine() || w.idleByWords() {
		return nil
	}
	trees, failure := w.parseStatement(code)
	if failure == nil {
		w.gather(trees, code)
	} else if !w.refusesByWords() {
		return failure
	}
	return nil
}

// acceptedVerbs are the words with which a statement that some tool takes can start.
var acceptedVerbs = engine.NewNameSet("SELECT WITH VALUES TABLE ( EXPLAIN DESCRIBE DESC INSERT REPLACE UPDATE DELETE CREATE ALTER DROP")

// refusesByWords reports whether a statement that the parser cannot read would be refused anyway.
func (w *walker) refusesByWords() bool {
	if at := slices.IndexFunc(w.tokens, func(t sqltext.Token) bool { return t.Is("outfile") || t.Is("dumpfile") }); at >= 0 {
		w.facts.Verb = "INTO " + strings.ToUpper(w.tokens[at].Text)
		return true
	}
	return !acceptedVerbs[w.facts.Verb] && !w.tokens.analyzesQuery() &&
		slices.ContainsFunc(parser.Keywords, func(keyword parser.KeywordsType) bool { return keyword.Word == w.facts.Verb })
}

func (w *walker) gather(trees []ast.StmtNode, blanked string) {
	w.statement(trees[0])
	w.walkAsides(trees[1:])
	w.readTokens()
	w.keepColumnNames(trees[0], blanked)
	// MariaDB loses sight of a CTE within a second WITH, and reads the table of that name, which was never judged.
	// MySQL does the same with one that is named before it is defined. So there the CTEs are always renamed.
	if w.count("with") > 1 || w.looksAhead {
		w.facts.Edits = append(w.facts.Edits, w.facts.Precautions...)
		w.facts.Precautions = nil
	}
}

func (w *walker) statement(tree ast.StmtNode) {
	w.facts.Effect = engine.Reads
	switch tree := tree.(type) {
	case *ast.SelectStmt:
		w.outermost(tree.Limit, tree.OrderBy, tree.Kind == ast.SelectStmtKindSelect && !tree.IsInBraces)
		w.walk(tree)
		// Given a LIMIT, MariaDB returns just one row of a DISTINCT whose rows differ only by what such a call gives.
		if tree.Distinct && tree.Limit == nil && slices.ContainsFunc(w.facts.Calls, mayVary) {
			w.facts.Limit.Form = engine.Unlimitable
		}
	case *ast.SetOprStmt:
		w.outermost(tree.Limit, tree.OrderBy, !tree.IsInBraces)
		w.walk(tree)
	case *ast.ExplainStmt:
		_, describes := tree.Stmt.(*ast.ShowStmt)
		w.statement(tree.Stmt)
		if tree.IntoVar != "" {
			w.facts.Refuse("EXPLAIN INTO")
		}
		if w.token(0).Is("analyze") && w.facts.Operations != nil {
			w.facts.Refuse("ANALYZE of a write")
		}
		w.facts.Explains = !describes
		w.facts.Plannable = false
		w.facts.Limit = engine.Limit{}
	case *ast.ShowStmt:
		w.show(tree)
	case *ast.ChecksumTableStmt:
		w.checksum(tree)
	default:
		w.change(tree)
	}
}

// outermost notes the ORDER BY and LIMIT of the whole query. It finds the LIMIT's count among the tokens, since the parser does not tell where it is.
func (w *walker) outermost(limit *ast.Limit, order *ast.OrderByClause, canAppendLimit bool) {
	w.facts.Plannable = true
	w.facts.Ordered = order != nil
	w.facts.Limit.Own = limit != nil
	last := len(w.tokens) - 1
	if limit == nil && canAppendLimit {
		w.facts.Limit.Form = engine.Appendable
	}
	if limit == nil || last < 3 {
		return
	}
	if w.tokens[last-1].Is("offset") {
		last -= 2
	}
	count := w.tokens[last]
	rows, err := strconv.ParseInt(count.Text, 10, 64)
	if err == nil && w.tokens[last-1].IsAny("limit", ",") {
		w.facts.Limit = engine.Limit{Own: true, Form: engine.LiteralLimit, Rows: rows, Span: count.Span}
	}
}

// keepColumnNames gives an alias to each result column that holds a subquery. The server would name it by its text, edits and all.
func (w *walker) keepColumnNames(tree ast.StmtNode, blanked string) {
	query, ok := tree.(*ast.SelectStmt)
	if !ok || query.Fields == nil || w.facts.Verb == "VALUES" {
		return
	}
	const longestAlias = 255
	for _, field := range query.Fields.Fields {
		text := strings.TrimSpace(field.OriginalText())
		if field.Expr == nil || field.AsName.O != "" || len(text) > longestAlias {
			continue
		}
		start := w.place(field.Offset)
		span := sqltext.Span{Start: start, End: start + len(text)}
		at, found := slices.BinarySearchFunc(w.tokens, span.End, func(t sqltext.Token, end int) int { return t.End - end })
		if found && w.mayEdit(span) && strings.HasPrefix(blanked[start:], text) {
			last := w.tokens[at]
			w.facts.Precautions = append(w.facts.Precautions, sqltext.Edit{Span: last.Span, Text: last.Text + " AS " + Syntax.Quote(text) + " "})
		}
	}
}

// mayEdit reports whether a span holds a precaution, or a table that a subquery may replace.
func (w *walker) mayEdit(span sqltext.Span) bool {
	holds := func(place int) bool { return span.Start <= place && place < span.End }
	return slices.ContainsFunc(w.facts.Tables, func(ref engine.TableRef) bool { return holds(ref.Start) }) ||
		slices.ContainsFunc(w.facts.Precautions, func(edit sqltext.Edit) bool { return holds(edit.Start) })
}
