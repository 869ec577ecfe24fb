package mysql

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A tokenList holds the tokens of one statement, of which there is at least one. A place is an index into it.
type tokenList []sqltext.Token

// at returns the token at a place, or an empty one past either end.
func (l tokenList) at(place int) sqltext.Token {
	if place < 0 || place >= len(l) {
		end := l[len(l)-1].End
		return sqltext.Token{Span: sqltext.Span{Start: end, End: end}, Kind: sqltext.Symbol}
	}
	return l[place]
}

// touches reports whether a token follows the one before it with no space between.
func (l tokenList) touches(at int) bool { return l.at(at-1).End == l.at(at).Start }

// hasWordsAt reports whether the tokens from a place on are these words.
func (l tokenList) hasWordsAt(at int, words string) bool { return l.past(at, words) > at }

// past returns the place after some words if they stand at a place, and otherwise that place.
func (l tokenList) past(at int, words string) int {
	end := at
	for word := range strings.FieldsSeq(words) {
		if !l.at(end).Is(word) {
			return at
		}
		end++
	}
	return end
}

// pastBrackets returns the place after the next closing bracket that matches an opening one.
func (l tokenList) pastBrackets(at int) int {
	depth := 0
	for ; at < len(l); at++ {
		depth += l[at].Nesting()
		if depth == 0 && l[at].Is(")") {
			break
		}
	}
	return at + 1
}

// pastName returns the place after "table" or "schema.table".
func (l tokenList) pastName(at int) int {
	if l.at(at + 1).Is(".") {
		return at + 3
	}
	return at + 1
}

// pastCycle is past for the "CYCLE columns RESTRICT" that may follow a CTE. The columns are the CTE's own.
func (l tokenList) pastCycle(at int) int {
	if !l.at(at).Is("cycle") {
		return at
	}
	last := at + 1
	for l.at(last + 1).Is(",") {
		last += 2
	}
	if !l.at(last + 1).Is("restrict") {
		return at
	}
	return last + 2
}

func (l tokenList) startsQuery(at int) bool { return l.at(at).IsAny("select", "with", "values", "(") }

// analyzesQuery reports whether the statement is MariaDB's form of EXPLAIN ANALYZE.
func (l tokenList) analyzesQuery() bool {
	at := 1
	if l.hasWordsAt(at, "format =") {
		at += 3
	}
	return l.at(0).Is("analyze") && l.startsQuery(at)
}

// pastSum returns the place after some operands and the signs between them.
func (l tokenList) pastSum(at int) int {
	at = l.pastOperand(at)
	for l.at(at).IsAny("+", "-", "*", "/", "%", "div", "mod") {
		at = l.pastOperand(at + 1)
	}
	return at
}

// pastOperand returns the place after a literal, a variable, a name, a call, an interval or an expression in brackets.
func (l tokenList) pastOperand(at int) int {
	for l.at(at).IsAny("-", "+", "@") {
		at++
	}
	switch token := l.at(at); {
	case token.Is("interval") && !l.at(at+1).Is("interval"):
		return l.pastOperand(at+1) + 1
	case token.Is("("):
		return l.pastBrackets(at)
	case token.Kind == sqltext.Word && l.at(at+1).Kind == sqltext.String:
		return at + 2
	}
	for l.at(at+1).Is(".") && l.touches(at+2) {
		at += 2
	}
	if l.at(at).IsName() && l.at(at+1).Is("(") {
		return l.pastBrackets(at)
	}
	return at + 1
}

func (l tokenList) endsOperand(at int) bool { return l.at(at).IsAny(")", "end") || isValue(l.at(at)) }

func (l tokenList) startsOperand(at int) bool { return l.at(at).Is("(") || isValue(l.at(at)) }

// isValue reports whether a token can be an operand by itself.
func isValue(token sqltext.Token) bool {
	return token.IsAny("?", "null") || token.Kind != sqltext.Symbol && !Syntax.Reserved(engine.LowerASCII(token.Text))
}

func isCount(token sqltext.Token) bool { return isNumber(token) || token.Is("?") }

func isNumber(token sqltext.Token) bool {
	return token.Text != "" && strings.Trim(token.Text, "0123456789") == ""
}
