package mysql

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

// inspect keeps comments from both the parser and the server, so that the two cannot read one differently.
func inspect(sql, database string) ([]engine.Statement, error) {
	blanked, comments := withoutComments(sql)
	for _, comment := range comments {
		if text := comment.Of(sql); strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!") {
			return []engine.Statement{{Span: comment, Verb: "an executable comment"}}, nil
		}
		// The spaces in its place would make a comment of the two signs.
		if strings.HasSuffix(blanked[:comment.Start], "--") {
			return nil, engine.Errorf(engine.SQLError, "a comment follows two minus signs").At(sqltext.Position(sql, comment.Start)).
				WithHint("A comment that starts with -- needs a space after it.")
		}
	}
	spans := Syntax.Split(blanked)
	statements := make([]engine.Statement, len(spans))
	for i, span := range spans {
		w := &walker{Statement: &statements[i], database: database, tokens: slices.Collect(Syntax.Tokens(blanked[:span.End], span.Start))}
		w.Span, w.Verb = span, strings.ToUpper(w.tokens[0].Text)
		for len(comments) > 0 && comments[0].Start < span.End {
			if comments[0].Start > span.Start {
				w.Edits = append(w.Edits, sqltext.Edit{Span: comments[0], Text: " "})
			}
			comments = comments[1:]
		}
		tree, err := w.parseStatement(blanked)
		if err != nil && !w.refusesByWords() {
			return nil, syntaxError(sql, blanked, span, err).In(i, len(spans))
		} else if err == nil {
			w.statement(tree)
			w.readTokens()
			w.keepColumnNames(tree, blanked)
			// MariaDB loses sight of a CTE within a second WITH, and takes the table of that name, which was never judged.
			if w.count("with") > 1 {
				w.Edits, w.Precautions = append(w.Edits, w.Precautions...), nil
			}
		}
	}
	return statements, nil
}

// withoutComments puts as many spaces in the place of each comment.
func withoutComments(sql string) (string, []sqltext.Span) {
	if !strings.ContainsAny(sql, "/#-") {
		return sql, nil
	}
	blanked, at := []byte(sql), 0
	var comments []sqltext.Span
	blankUpTo := func(end int) {
		for at < end {
			length := Syntax.CommentLength(sql[at:end])
			if length > 0 {
				comments = append(comments, sqltext.Span{Start: at, End: at + length})
				copy(blanked[at:], strings.Repeat(" ", length))
			}
			at += max(length, 1)
		}
	}
	for token := range Syntax.Tokens(sql, 0) {
		blankUpTo(token.Start)
		at = token.End
	}
	blankUpTo(len(sql))
	return string(blanked), comments
}

// parse outlives the parser's panics, such as the one on a number of over 81 digits.
func parse(sql string) (tree ast.StmtNode, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the statement cannot be parsed; a number in it may be too long")
		}
	}()
	p := parsers.Get().(*parser.Parser)
	tree, err = p.ParseOneStmt(sql, "", "")
	parsers.Put(p)
	return tree, err
}

// readingWords are those with which a statement that some tool takes can start.
var readingWords = engine.NewSet("SELECT WITH VALUES TABLE ( EXPLAIN DESCRIBE DESC INSERT REPLACE UPDATE DELETE CREATE ALTER DROP")

// refusesByWords reports whether a statement that the parser cannot read would be refused anyway.
func (w *walker) refusesByWords() bool {
	if at := slices.IndexFunc(w.tokens, func(t sqltext.Token) bool { return t.Is("outfile") || t.Is("dumpfile") }); at >= 0 {
		w.Verb = "INTO " + strings.ToUpper(w.tokens[at].Text)
		return true
	}
	return !readingWords[w.Verb] && slices.ContainsFunc(parser.Keywords, func(keyword parser.KeywordsType) bool { return keyword.Word == w.Verb })
}

var nearText = engine.LazyRegexp(`(?s)^line \d+ column \d+ near "(.{0,200})`)

func syntaxError(sql, blanked string, span sqltext.Span, err error) *engine.Error {
	match := nearText().FindStringSubmatch(err.Error())
	if match == nil {
		return engine.Errorf(engine.SQLError, "%.300s", err)
	}
	// The parser quotes the rest of the statement, and may add to it.
	text, rest := span.Of(blanked), match[1]
	for rest != "" && !strings.HasSuffix(text, rest) && (len(rest) < 100 || !strings.Contains(text, rest)) {
		rest = rest[:len(rest)-1]
	}
	at := span.Start + strings.LastIndex(text, rest)
	if at >= span.End {
		return engine.Errorf(engine.SQLError, "syntax error at the end of the statement").At(sqltext.Position(sql, at))
	}
	return engine.Errorf(engine.SQLError, "syntax error near %.100q", Syntax.Next(blanked, at).Text).At(sqltext.Position(sql, at))
}

func (w *walker) statement(tree ast.StmtNode) {
	w.Effect = engine.Reads
	switch tree := tree.(type) {
	case *ast.SelectStmt:
		w.outermost(tree.Limit, tree.OrderBy, tree.Kind == ast.SelectStmtKindSelect && !tree.IsInBraces)
		w.walk(tree)
	case *ast.SetOprStmt:
		w.outermost(tree.Limit, tree.OrderBy, !tree.IsInBraces)
		w.walk(tree)
	case *ast.ExplainStmt:
		_, describes := tree.Stmt.(*ast.ShowStmt)
		if w.statement(tree.Stmt); tree.IntoVar != "" {
			w.Refuse("EXPLAIN INTO")
		}
		w.Explains, w.Plannable, w.Limit = !describes, false, engine.Limit{}
	case *ast.ShowStmt:
		w.show(tree)
	default:
		w.change(tree)
	}
}

// outermost finds the count of the whole query's LIMIT, which the parser gives no place for. open is true if one could be added.
func (w *walker) outermost(limit *ast.Limit, order *ast.OrderByClause, open bool) {
	w.Plannable, w.Ordered, w.Limit.Own = true, order != nil, limit != nil
	last := len(w.tokens) - 1
	if limit == nil && open {
		w.Limit.Form = engine.Appendable
	}
	if limit == nil || last < 3 {
		return
	}
	if w.tokens[last-1].Is("offset") {
		last -= 2
	}
	count, before := w.tokens[last], w.tokens[last-1]
	if rows, err := strconv.ParseInt(count.Text, 10, 64); err == nil && (before.Is("limit") || before.Is(",")) {
		w.Limit.Form, w.Limit.Rows, w.Limit.Span = engine.LiteralLimit, rows, count.Span
	}
}

// keepColumnNames gives an alias to each result column that holds a subquery. The server would name it by its text, edits and all.
func (w *walker) keepColumnNames(tree ast.StmtNode, blanked string) {
	query, ok := tree.(*ast.SelectStmt)
	if !ok || query.Fields == nil || w.Verb == "VALUES" {
		return
	}
	const longestAlias = 255
	for _, field := range query.Fields.Fields {
		text, start := strings.TrimSpace(field.OriginalText()), w.Start+field.Offset
		last, found := slices.BinarySearchFunc(w.tokens, start+len(text), func(t sqltext.Token, end int) int { return t.End - end })
		edited := slices.ContainsFunc(w.Tables, func(ref engine.TableRef) bool { return start <= ref.Start && ref.Start < start+len(text) }) ||
			slices.ContainsFunc(w.Precautions, func(edit sqltext.Edit) bool { return start <= edit.Start && edit.Start < start+len(text) })
		if found && edited && field.Expr != nil && field.AsName.O == "" && len(text) <= longestAlias && strings.HasPrefix(blanked[start:], text) {
			w.Precautions = append(w.Precautions, sqltext.Edit{Span: w.tokens[last].Span, Text: w.tokens[last].Text + " AS " + Syntax.Quote(text) + " "})
		}
	}
}

// wholeSchema stands for a SHOW that tells of all the database's tables, and so needs nothing to be hidden.
var wholeSchema = engine.Name{Schema: informationSchema, Name: "(all tables)"}

func (w *walker) show(tree *ast.ShowStmt) {
	w.Ordered = true
	switch tree.Tp {
	case ast.ShowColumns, ast.ShowIndex, ast.ShowCreateTable, ast.ShowCreateView:
		name := tableName(tree.Table)
		if tree.DBName != "" {
			name.Schema = tree.DBName
		}
		w.Tables = append(w.Tables, engine.TableRef{Name: name, Start: w.Start, Whole: true, WithKeys: tree.Tp == ast.ShowCreateTable || tree.Tp == ast.ShowCreateView})
	case ast.ShowTables, ast.ShowTableStatus, ast.ShowTriggers:
		if w.Tables = append(w.Tables, engine.TableRef{Name: wholeSchema, Start: w.Start}); tree.DBName != "" && tree.DBName != w.database {
			w.Refuse("SHOW of another database")
		}
	case ast.ShowVariables:
		w.hideSecretVariables()
	case ast.ShowStatus, ast.ShowEngines, ast.ShowCharset, ast.ShowCollation:
	default:
		w.Refuse("this SHOW")
	}
	w.walk(tree.Pattern)
	w.walk(tree.Where)
}

func (w *walker) hideSecretVariables() {
	filter := " WHERE Variable_name NOT IN ('" + strings.Join(secretVariables, "', '") + "') AND ("
	at := slices.IndexFunc(w.tokens, func(t sqltext.Token) bool { return t.Is("like") || t.Is("where") })
	if at < 0 {
		w.Edits = append(w.Edits, sqltext.Insert(w.End, filter+"TRUE)"))
		return
	}
	if w.tokens[at].Is("like") {
		filter += "Variable_name LIKE "
	}
	w.Edits = append(w.Edits, sqltext.Edit{Span: w.tokens[at].Span, Text: filter}, sqltext.Insert(w.End, ")"))
}
