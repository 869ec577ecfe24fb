package sqltext

import "strings"

// DeeperThan reports whether sql nests brackets, CASE expressions and chains of prefix operators past limit.
// Parsers recurse on these, so the question is settled before one runs.
func (s Syntax) DeeperThan(sql string, limit int) bool {
	if len(sql) <= limit {
		return false
	}
	var brackets, cases, prefixes int
	for token := range s.Tokens(sql, 0) {
		symbol := token.Kind == Symbol
		if symbol && strings.Contains("+-~!@#%^&|`?*/<>=", token.Text) || token.Is("not") {
			prefixes++
		} else {
			prefixes = 0
		}
		switch {
		case symbol && strings.Contains("([{", token.Text):
			brackets++
		case symbol && strings.Contains(")]}", token.Text):
			brackets = max(brackets-1, 0)
		case token.Is("case"):
			cases++
		case token.Is("end"):
			cases = max(cases-1, 0)
		}
		if brackets+cases+prefixes > limit {
			return true
		}
	}
	return false
}
