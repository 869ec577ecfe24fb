package sqltext

import "strings"

// operatorsPerLevel is how many operators in one unbroken chain, as in a + b + c, count as one level.
const operatorsPerLevel = 20

// DeeperThan reports whether sql nests brackets, CASE expressions and chains of operators past limit.
// Parsers recurse on these, so the question is settled before one runs.
func (s Syntax) DeeperThan(sql string, limit int) bool {
	if len(sql) <= limit {
		return false
	}
	var brackets, cases, prefixes, chain int
	for token := range s.Tokens(sql, 0) {
		symbol := token.Kind == Symbol
		if symbol && strings.Contains("+-~!@#%^&|`?*/<>=", token.Text) || token.Is("not") {
			prefixes++
			chain++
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
		case token.Is(","), token.Is(";"), token.Is("and"), token.Is("or"), token.Is("when"), token.Is("select"):
			chain = 0
		}
		if brackets+cases+prefixes > limit || chain > limit*operatorsPerLevel {
			return true
		}
	}
	return false
}
