package sqltext

import (
	"slices"
	"strings"
)

// Terms are tokens in which each number, placeholder and comparison operator is in one piece.
type Terms []Token

// Terms returns the terms of a part of sql.
func (s Syntax) Terms(sql string, span Span) Terms {
	terms := make(Terms, 0, min((span.End-span.Start)/4, 64))
	for token := range s.Tokens(sql[:span.End], span.Start) {
		token.Kind = s.termKind(token)
		last := len(terms) - 1
		if last < 0 || terms[last].End != token.Start || !terms[last].continuesWith(token) {
			terms = append(terms, token)
			continue
		}
		terms[last].End = token.End
		terms[last].Text = terms[last].Of(sql)
	}
	return terms
}

func (s Syntax) termKind(token Token) TokenKind {
	switch {
	case token.Kind == Word && isDigit(token.Text[0]):
		return Number
	case token.Kind == Symbol && strings.Contains("<>=!", token.Text):
		return Comparison
	case token.Kind == Symbol && strings.Contains(s.Sigils, token.Text):
		return Placeholder
	default:
		return token.Kind
	}
}

// continuesWith reports whether a token that touches t is the rest of it.
func (t Token) continuesWith(next Token) bool {
	switch t.Kind {
	case Number:
		return next.Kind == Number || next.Text == "."
	case Comparison:
		return next.Kind == Comparison
	case Placeholder:
		return len(t.Text) == 1 && (next.Kind == Number || next.Kind == Word && t.Text != "?")
	default:
		return false
	}
}

// IsAny reports whether the token is one of the keywords or symbols.
func (t Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// IsName reports whether the token could be an identifier.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// At returns an empty symbol past either end.
func (t Terms) At(index int) Token {
	if index < 0 || index >= len(t) {
		return Token{Kind: Symbol}
	}
	return t[index]
}

// Span runs from the first term to the last. There must be one.
func (t Terms) Span() Span { return Span{t[0].Start, t[len(t)-1].End} }

// Has reports whether one of the keywords or symbols stands anywhere, within brackets or not.
func (t Terms) Has(texts ...string) bool {
	return slices.ContainsFunc(t, func(term Token) bool { return term.IsAny(texts...) })
}

// From returns the terms that start at or after a byte offset.
func (t Terms) From(offset int) Terms {
	index, _ := slices.BinarySearchFunc(t, offset, func(term Token, offset int) int { return term.Start - offset })
	return t[index:]
}

// Cut splits the terms before the first of the keywords or symbols that stands outside brackets. A name behind a dot
// and the FROM of IS DISTINCT FROM do not count. If there is none, it splits where the enclosing brackets close, or at the end.
func (t Terms) Cut(texts ...string) (before, rest Terms) {
	depth := 0
	for i, term := range t {
		switch {
		case depth == 0 && term.IsAny(texts...) && !t.At(i-1).Is(".") && (!term.Is("from") || !t.At(i-1).Is("distinct")):
			return t[:i], t[i:]
		case term.IsAny("(", "[", "{"):
			depth++
		case term.IsAny(")", "]", "}") && depth == 0:
			return t[:i], t[i:]
		case term.IsAny(")", "]", "}"):
			depth--
		}
	}
	return t, nil
}

// SelectAround returns the SELECT of the innermost query in which a byte offset lies.
func (t Terms) SelectAround(offset int) (keyword Token, found bool) {
	depth := 0
	for i, term := range slices.Backward(t[:len(t)-len(t.From(offset))]) {
		switch {
		case term.Is(")"):
			depth++
		case term.Is("("):
			depth = max(depth-1, 0)
		case depth == 0 && term.Is("select") && !t.At(i-1).Is("."):
			return term, true
		}
	}
	return Token{}, false
}

// Bracketed returns what stands within the brackets with which the terms start, and what follows them.
func (t Terms) Bracketed() (inside, after Terms) {
	inside, rest := t[1:].Cut()
	return inside, rest.Skip(1)
}

// Skip leaves out the first terms, or as many as there are.
func (t Terms) Skip(count int) Terms { return t[min(count, len(t)):] }

// Past skips the first term if it is the keyword.
func (t Terms) Past(keyword string) Terms {
	if t.At(0).Is(keyword) {
		return t[1:]
	}
	return t
}

// Items splits a list at the commas that stand outside brackets.
func (t Terms) Items() []Terms {
	var items []Terms
	for len(t) > 0 {
		item, rest := t.Cut(",")
		items = append(items, item)
		t = rest.Skip(1)
	}
	return items
}

// Column reads "column" or "table.column" off the start. It returns no column if neither is there.
func (t Terms) Column() (table, column Token, rest Terms) {
	switch {
	case !t.At(0).IsName():
		return Token{}, Token{}, t
	case t.At(1).Is(".") && t.At(2).IsName():
		return t[0], t[2], t[3:]
	default:
		return Token{}, t[0], t[1:]
	}
}

// WithoutLiterals leaves out comments too, and puts ? for each string, number and truth.
func (s Syntax) WithoutLiterals(sql string) string {
	var out strings.Builder
	end := 0
	for _, term := range s.Terms(sql, Span{End: len(sql)}) {
		if end > 0 && term.Start > end {
			out.WriteByte(' ')
		}
		end = term.End
		if term.Kind == String || term.Kind == Number || term.IsAny("true", "false") {
			term.Text = "?"
		}
		out.WriteString(term.Text)
	}
	return strings.ToValidUTF8(out.String(), "")
}
