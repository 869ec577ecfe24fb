package mysql

import (
	"slices"
	"strings"

	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// breakpoint is what Drizzle writes between statements. To MySQL it is no comment, since no space follows its dashes.
const breakpoint = "--> statement-breakpoint"

var delimiterCommand = lazy.Regexp(`(?i)^delimiter[ \t]+([^\s'"` + "`" + `]{1,16})[ \t]*(\r?\n|$)`)

// split finds the statements in code without comments. It obeys DELIMITER, and without one keeps a routine's BEGIN and END together.
func split(code string) []sqltext.Span {
	var spans []sqltext.Span
	delimiter := ";"
	for at := 0; ; {
		first := Syntax.Next(code, at)
		if first.Text == "" {
			return spans
		}
		if first.Is("delimiter") {
			if command := delimiterCommand().FindStringSubmatch(code[first.Start:]); command != nil {
				delimiter = command[1]
				at = first.Start + len(command[0])
				continue
			}
		}
		var span sqltext.Span
		span, at = nextStatement(code, first.Start, delimiter)
		switch {
		case span.End == span.Start:
		case delimiter == ";" || isRoutine(code, span):
			spans = append(spans, span)
		default:
			// The client would send it whole, and the server part it.
			for _, part := range Syntax.Split(span.Of(code)) {
				spans = append(spans, sqltext.Span{Start: span.Start + part.Start, End: span.Start + part.End})
			}
		}
	}
}

func isRoutine(code string, span sqltext.Span) bool {
	return tokenList(slices.Collect(Syntax.Tokens(code[:span.End], span.Start))).routineKind() != ""
}

// nextStatement returns the statement that starts at an offset, which may be empty, and where its delimiter ends.
func nextStatement(code string, start int, delimiter string) (statement sqltext.Span, after int) {
	statement = sqltext.Span{Start: start, End: start}
	var tokens tokenList
	var blocks blockDepth
	for token := range Syntax.Tokens(code, start) {
		if token.Text == "-" && strings.HasPrefix(code[token.Start:], breakpoint) {
			return statement, token.Start + len(breakpoint)
		}
		at := strings.Index(code[token.Start:min(token.End+len(delimiter)-1, len(code))], delimiter)
		quoted := token.Kind == sqltext.String || token.Kind == sqltext.QuotedName
		if at >= 0 && !quoted && (delimiter != ";" || !blocks.within(tokens)) {
			if at > 0 {
				statement.End = token.Start + at
			}
			return statement, token.Start + at + len(delimiter)
		}
		tokens = append(tokens, token)
		statement.End = token.End
	}
	return statement, len(code)
}

// blockDepth counts the blocks of a routine that are open, among the tokens that it has seen.
type blockDepth struct {
	seen, open int
}

// within reports whether the tokens are the start of a routine, and end within a block of it.
func (b *blockDepth) within(tokens tokenList) bool {
	if b.seen == 0 && (len(tokens) == 0 || !tokens[0].Is("create") || tokens.routineKind() == "") {
		return false
	}
	for ; b.seen < len(tokens); b.seen++ {
		switch before, token := tokens.at(b.seen-1), tokens[b.seen]; {
		case before.IsAny(".", "@"):
		case token.Is("begin"), token.Is("case") && !before.Is("end"):
			b.open++
		case token.Is("end") && !tokens.at(b.seen+1).IsAny("if", "loop", "while", "repeat", "for"):
			b.open--
		}
	}
	return b.open > 0
}
