package duckdb

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// oddSpace matches what DuckDB takes for a space outside quotes, though not at the very end of a text. To our tokens it is a letter.
var oddSpace = lazy.Regexp(`[\x{A0}\x{2000}-\x{200F}\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}]`)

// withPlainSpaces replaces each of those, so that DuckDB and the guard read one text. It also returns where they were.
func withPlainSpaces(sql string) (string, []sqltext.Span, error) {
	spaces := oddSpacesIn(sql)
	if spaces == nil {
		return sql, nil, nil
	}
	plain := []byte(sql)
	for _, space := range spaces {
		copy(plain[space.Start:], strings.Repeat(" ", space.End-space.Start))
	}
	if left := oddSpacesIn(string(plain)); left != nil {
		return "", nil, engine.Errorf(engine.SQLError, "an unusual space makes the quotes around it ambiguous").At(sqltext.Position(sql, left[0].Start))
	}
	return string(plain), spaces, nil
}

func oddSpacesIn(sql string) []sqltext.Span {
	if !oddSpace().MatchString(sql) {
		return nil
	}
	var spaces []sqltext.Span
	for token := range syntax.Tokens(sql, 0) {
		if token.Kind == sqltext.String || token.Kind == sqltext.QuotedName {
			continue
		}
		for _, at := range oddSpace().FindAllStringIndex(token.Text, -1) {
			spaces = append(spaces, sqltext.Span{Start: token.Start + at[0], End: token.Start + at[1]})
		}
	}
	return spaces
}

// quotesOddSpace reports whether a name in quotes holds one.
func quotesOddSpace(tokens []sqltext.Token) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool {
		return token.Kind == sqltext.QuotedName && oddSpace().MatchString(token.Text)
	})
}

// hidesQuotes reports whether DuckDB might lose track of the quotes as it replaces spaces.
func hidesQuotes(sql string) bool {
	return strings.Contains(sql, "/*") || strings.ContainsAny(sql, `\$`)
}
