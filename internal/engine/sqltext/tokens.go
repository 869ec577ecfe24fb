// Package sqltext works on SQL as text: tokens, nesting, quoting and edits.
// It finds positions and enforces limits; what a statement means is a real parser's to say.
package sqltext

import (
	"iter"
	"strings"
)

// Syntax holds the lexical rules in which dialects differ.
type Syntax struct {
	// NestedComments is true if a /* within a comment needs a */ of its own.
	NestedComments bool
	// ReturnEndsComment is true if a lone carriage return ends a line comment.
	ReturnEndsComment bool
	// HashComments is true if # starts a line comment, and SpaceAfterDashes if -- does so only before white space.
	HashComments, SpaceAfterDashes bool
	// DollarQuotes turns on strings such as $tag$…$tag$, and EscapeStrings those such as E'\n'.
	DollarQuotes, EscapeStrings bool
	// Backslashes is true if a backslash escapes the next character in any string.
	Backslashes bool
	// DoubleQuotedStrings is true if "…" is a string, and not a name.
	DoubleQuotedStrings bool
	// DollarStartsName is true if a bare name may start with $.
	DollarStartsName bool
	// LooseOperators are those, beside OR, that bind more loosely than AND, each by its first token.
	LooseOperators []string
	// UsingRepeatsTable is true if the USING of a DELETE names the written table as well.
	UsingRepeatsTable bool
	// NameQuotes lists the characters that open a quoted name.
	NameQuotes string
	// Sigils lists the characters that start a placeholder.
	Sigils string
	// Catalogs is true if a schema is written catalog.schema.
	Catalogs bool
	// FoldsToLower is true when a name with capitals must be quoted.
	FoldsToLower bool
	// Reserved reports whether a lower-case word must be quoted to serve as a name.
	Reserved func(word string) bool
}

// A Span is a range of byte offsets.
type Span struct {
	Start, End int
}

// Of returns the part of sql that s covers.
func (s Span) Of(sql string) string { return sql[s.Start:s.End] }

// TokenKind is a coarse class of token.
type TokenKind uint8

// The kinds of token.
const (
	// Word is a keyword, a bare name or a run of digits.
	Word TokenKind = iota
	QuotedName
	String
	// Symbol is any other single character.
	Symbol

	// These are found only among Terms.
	Number
	Placeholder
	Comparison
)

// A Token is a piece of SQL other than space or a comment.
type Token struct {
	Span
	Kind TokenKind
	Text string
}

// IsDigits reports whether the token starts with a digit, and so is a number or a part of one.
func (t Token) IsDigits() bool { return t.Kind == Word && t.Text != "" && isDigit(t.Text[0]) }

// Is reports whether the token is the given keyword or symbol, in any case.
func (t Token) Is(text string) bool {
	return len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Nesting is 1 for an opening round bracket, -1 for a closing one, and otherwise 0.
func (t Token) Nesting() int {
	switch t.Text {
	case "(":
		return 1
	case ")":
		return -1
	default:
		return 0
	}
}

// Name returns a word or a quoted name without its quotes.
func (t Token) Name() string {
	if t.Kind != QuotedName && t.Kind != String || len(t.Text) < 2 {
		return t.Text
	}
	quote := t.Text[len(t.Text)-1:]
	return strings.ReplaceAll(t.Text[1:len(t.Text)-1], quote+quote, quote)
}

// Tokens yields the tokens of sql from the byte offset start on. An unclosed quote or comment runs to the end.
func (s Syntax) Tokens(sql string, start int) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := s.skipBlanks(sql, start); at < len(sql); {
			kind, end := s.token(sql, at)
			if !yield(Token{Span: Span{at, end}, Kind: kind, Text: sql[at:end]}) {
				return
			}
			at = s.skipBlanks(sql, end)
		}
	}
}

// Trim narrows a span to its tokens, less any semicolons at either end.
func (s Syntax) Trim(sql string, span Span) Span {
	var trimmed Span
	for token := range s.Tokens(sql[:span.End], span.Start) {
		if token.Text == ";" {
			continue
		}
		if trimmed.End == 0 {
			trimmed.Start = token.Start
		}
		trimmed.End = token.End
	}
	return trimmed
}

// Split returns the statements between semicolons, less the empty ones.
func (s Syntax) Split(sql string) []Span {
	var spans []Span
	open := false
	for token := range s.Tokens(sql, 0) {
		switch {
		case token.Text == ";":
			open = false
		case open:
			spans[len(spans)-1].End = token.End
		default:
			spans = append(spans, token.Span)
			open = true
		}
	}
	return spans
}

// Comments yields the comments in sql.
func (s Syntax) Comments(sql string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for at := 0; at < len(sql); {
			token := s.Next(sql, at)
			for at < token.Start {
				length := s.CommentLength(sql[at:token.Start])
				if length > 0 && !yield(Span{Start: at, End: at + length}) {
					return
				}
				at += max(length, 1)
			}
			at = token.End
		}
	}
}

// Verb names the statement that starts at an offset by its first word, and a CREATE, ALTER or DROP by its kind of object too.
func (s Syntax) Verb(sql string, start int) string {
	first := s.Next(sql, start)
	kind := s.Next(sql, first.End)
	for kind.IsAny("or", "replace", "unique") {
		kind = s.Next(sql, kind.End)
	}
	if !first.IsAny("create", "alter", "drop") || kind.Kind != Word {
		return strings.ToUpper(first.Text)
	}
	return strings.ToUpper(first.Text + " " + kind.Text)
}

// Next returns the first token at or after the byte offset start, or an empty one at the end of sql.
func (s Syntax) Next(sql string, start int) Token {
	for token := range s.Tokens(sql, start) {
		return token
	}
	return Token{Span: Span{len(sql), len(sql)}, Kind: Symbol}
}

func (s Syntax) skipBlanks(sql string, at int) int {
	for at < len(sql) {
		switch rest := sql[at:]; {
		case rest[0] == ' ' || '\t' <= rest[0] && rest[0] <= '\r':
			at++
		case s.CommentLength(rest) > 0:
			at += s.CommentLength(rest)
		default:
			return at
		}
	}
	return at
}

// CommentLength returns the length of the comment with which text starts, or 0.
func (s Syntax) CommentLength(text string) int {
	switch {
	case strings.HasPrefix(text, "/*"):
		return s.blockCommentLength(text)
	case strings.HasPrefix(text, "--") && (!s.SpaceAfterDashes || len(text) == 2 || text[2] <= ' '), s.HashComments && strings.HasPrefix(text, "#"):
		return s.lineCommentLength(text)
	default:
		return 0
	}
}

func (s Syntax) lineCommentLength(text string) int {
	lineEnds := "\n"
	if s.ReturnEndsComment {
		lineEnds = "\r\n"
	}
	if end := strings.IndexAny(text, lineEnds); end >= 0 {
		return end
	}
	return len(text)
}

func (s Syntax) blockCommentLength(text string) int {
	depth := 1
	for at := 2; at+1 < len(text); at++ {
		switch pair := text[at : at+2]; {
		case pair == "*/":
			depth--
			if depth == 0 {
				return at + 2
			}
			at++
		case pair == "/*" && s.NestedComments:
			depth++
			at++
		}
	}
	return len(text)
}

func (s Syntax) token(sql string, at int) (kind TokenKind, end int) {
	switch c := sql[at]; {
	case c == '\'', c == '"' && s.DoubleQuotedStrings:
		return String, quoteEnd(sql, at, s.Backslashes)
	case s.EscapeStrings && (c == 'E' || c == 'e') && strings.HasPrefix(sql[at+1:], "'"):
		return String, quoteEnd(sql, at+1, true)
	case isWordByte(c), c == '$' && s.DollarStartsName:
		end = at + 1
		for end < len(sql) && (isWordByte(sql[end]) || sql[end] == '$') {
			end++
		}
		return Word, end
	case strings.IndexByte(s.NameQuotes, c) >= 0:
		return QuotedName, quoteEnd(sql, at, false)
	case s.DollarQuotes && c == '$':
		if end, ok := dollarQuoteEnd(sql, at); ok {
			return String, end
		}
	}
	return Symbol, at + 1
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c >= 0x80
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func quoteEnd(sql string, open int, backslashes bool) int {
	closer := sql[open]
	if closer == '[' {
		closer = ']'
	}
	for at := open + 1; at < len(sql); at++ {
		switch {
		case backslashes && sql[at] == '\\':
			at++
		case sql[at] != closer:
		case closer != ']' && at+1 < len(sql) && sql[at+1] == closer:
			at++
		default:
			return at + 1
		}
	}
	return len(sql)
}

func dollarQuoteEnd(sql string, open int) (int, bool) {
	at := open + 1
	for at < len(sql) && isWordByte(sql[at]) {
		at++
	}
	if at == len(sql) || sql[at] != '$' || isDigit(sql[open+1]) {
		return 0, false
	}
	tag := sql[open : at+1]
	if length := strings.Index(sql[at+1:], tag); length >= 0 {
		return at + 1 + length + len(tag), true
	}
	return len(sql), true
}

// Compact returns sql with one space for each run of space and comments, and none at either end.
func (s Syntax) Compact(sql string) string {
	var out strings.Builder
	end := 0
	for token := range s.Tokens(sql, 0) {
		if end > 0 && token.Start > end {
			out.WriteByte(' ')
		}
		out.WriteString(token.Text)
		end = token.End
	}
	return out.String()
}
