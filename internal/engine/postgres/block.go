package postgres

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// block takes a DO for the statements in it, or else for a routine.
func (w *walker) block(s *ast.DoStmt) {
	language := stringOption(s.Args, "language", "plpgsql")
	body := stringOption(s.Args, "as", "")
	code := Syntax.Terms(body, sqltext.Span{End: len(body)})
	parts, readable := blockParts(body)
	if language != "plpgsql" || !readable || catchesCancel(code) {
		w.stmt.RunsRoutine()
	}
	for _, part := range parts {
		w.stmt.AddPart(part.SQL, part.Facts)
	}
	// A variable can take its type from any table, and an error that is caught may name any.
	if code.Has("declare") || strings.Contains(engine.LowerASCII(body), "sqlerrm") {
		w.stmt.Unconfined = true
	}
	if w.stmt.Effect == engine.Reads {
		w.stmt.Effect = engine.ChangesSchema // it only checks something, but is no query
	}
	w.checkLanguage(language)
}

// blockParts returns the statements in the body of a DO, and whether those are all that it runs.
func blockParts(body string) (parts []engine.Part, readable bool) {
	// The parser panics on a fault of its own.
	defer func() { _ = recover() }()
	quote := "$body$"
	for strings.Contains(body+"$", quote) {
		quote = "$_" + quote[1:]
	}
	definition := "DO " + quote + body + quote
	if Syntax.DeeperThan(body, maxBlockDepth) {
		return nil, false
	}
	queries, dynamic, err := proceduralQueries(definition)
	if err != nil || len(queries) > engine.MaxParts {
		return nil, false
	}
	for _, query := range append(queries, initialValues(definition)...) {
		if Syntax.Next(query, 0).Is("do") {
			return parts, false
		}
		statements, err := inspect(query)
		if err != nil || len(statements) != 1 {
			return parts, false
		}
		parts = append(parts, engine.Part{SQL: query, Facts: statements[0]})
	}
	return parts, !dynamic
}

const maxBlockDepth = 200

// catchesCancel reports whether a block could go on past its timeout.
func catchesCancel(code sqltext.Terms) bool {
	for i, term := range code {
		condition := engine.LowerASCII(term.Name())
		if condition == "query_canceled" || condition == "operator_intervention" || term.Is("sqlstate") && code.At(i-1).IsAny("when", "or") && mayBeCancel(code.At(i+1)) {
			return true
		}
		if term.Is("u") && code.At(i+1).Is("&") {
			return true // the name after it could be any
		}
	}
	return false
}

var otherState = lazy.Regexp(`^'([^5]\w|5[^7])\w{3}'$`)

func mayBeCancel(state sqltext.Token) bool {
	return state.Kind == sqltext.String && !otherState().MatchString(state.Text)
}
