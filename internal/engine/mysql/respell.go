package mysql

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// respellStatement applies the rules that belong to one kind of statement.
func (r *respelling) respellStatement() {
	switch verb := r.at(0); {
	case r.analyzesQuery():
		r.put(0, 1, "explain")
	case verb.IsAny("explain", "describe", "desc") && r.at(1).IsAny("extended", "partitions") && r.startsQuery(2):
		r.put(1, 2, "")
	case verb.IsAny("insert", "replace", "delete"):
		r.respellReturning()
	case verb.Is("checksum"):
		r.putPhrase(1, "tables", "table")
	case verb.Is("show"):
		r.putPhrase(1, "local", "session")
		r.putPhrase(1, "full triggers", "triggers")
		r.putPhrase(1, "authors", "engines")
		r.putPhrase(1, "contributors", "engines")
	case verb.IsAny("create", "alter", "drop", "rename", "truncate"):
		r.respellSchemaChange()
	default:
		r.respellProcedure()
	}
}

// respellProcedure takes a PROCEDURE ANALYSE at the end of a query. No LIMIT can be added there, so it becomes one that cannot be lowered.
func (r *respelling) respellProcedure() {
	query, procedure := sqltext.Terms(r.tokenList).Cut("procedure")
	isOther := func(token sqltext.Token) bool { return !isNumber(token) && !token.IsAny(",", ")") }
	if !r.hasWordsAt(len(query), "procedure analyse (") || slices.ContainsFunc(procedure[3:], isOther) {
		return
	}
	text := "limit 1"
	if _, limit := query.Cut("limit"); len(limit) > 0 {
		text = ""
	}
	r.put(len(query), len(r.texts), text)
}

// longestNumber keeps well below the 81 digits, before and after the point together, that the parser can take.
const longestNumber = 30

func (r *respelling) respellNumber(i int) {
	if r.at(i-1).Is(".") && !isNumber(r.at(i-2)) {
		return // it may be a name
	}
	if len(r.texts[i]) > longestNumber {
		r.texts[i] = "1"
	}
	// The parser takes any word after a dot for a name, even the FROM of "SELECT 1. FROM t".
	if r.at(i+1).Is(".") && r.touches(i+1) && !r.touches(i+2) {
		r.follow(i+1, "0")
	}
}

func (r *respelling) respellWord(i int) {
	before := r.at(i - 1)
	next := r.at(i + 1)
	word := engine.LowerASCII(r.texts[i])
	switch word {
	case "collate":
		r.respellCollation(i)
	case "values":
		follows := before.IsAny("(", "union", "except", "intersect", "all", "distinct", "as") || before.Is(")") && r.at(0).Is("with")
		if next.Is("(") && (i == 0 || follows) {
			r.put(i, i+1, "select")
		}
	case "select":
		r.putPhrase(i+1, "unique", "")
	case "from":
		if r.at(i+2).IsAny("where", "group", "having") {
			r.putPhrase(i, "from dual", "from (select 1) t")
		}
	case "natural":
		r.putPhrase(i+1, "inner", "")
		r.putPhrase(i+1, "straight_join", "join")
	case "for":
		r.respellPeriod(i)
	case "cycle":
		if end := r.pastCycle(i); before.Is(")") {
			r.put(i, end, "")
		}
	case "offset", "rows", "row":
		r.respellLimit(i)
	case "match":
		r.bracketMatch(i)
	case "like", "regexp", "rlike", "escape":
		r.respellPattern(i)
	case "separator":
		if next.IsDigits() {
			r.put(i+1, i+2, "''")
		}
	case "exclude":
		r.putPhrase(i, "exclude no others )", ")")
	case "previous":
		r.putPhrase(i, "previous value for", "next value for") // both are allowed in a write alone
	default:
		if isIntroducer(word) {
			r.put(i, i+1, "_utf8")
		} else if next.Is("(") {
			r.respellCall(i, word)
		}
	}
	if freeWords[word] && r.texts[i] == r.at(i).Text && !r.isKeyword(i, word) {
		r.quote(i)
	}
}

// respellLimit takes a word that may start a clause which bounds rows.
func (r *respelling) respellLimit(i int) {
	switch {
	case r.hasWordsAt(i, "rows examined") && isCount(r.at(i+2)):
		r.countsRows = true
		if r.at(i - 1).Is("limit") {
			r.put(i, i+2, "")
		} else {
			r.put(i, i+3, "")
		}
	case r.at(i).Is("offset") && isCount(r.at(i+1)) && r.at(i+2).IsAny("row", "rows") && !r.at(i+3).Is("examined"):
		if r.at(i + 3).Is("fetch") {
			r.put(i, i+3, "")
		} else {
			r.put(i, i+3, "limit 1")
		}
	case r.at(i).IsAny("row", "rows"):
		r.putPhrase(i+1, "with ties", "only")
	}
}

// bracketMatch puts brackets around the columns of "MATCH a, b AGAINST".
func (r *respelling) bracketMatch(i int) {
	last := i + 1
	for r.at(last).IsName() && r.at(last+1).IsAny(",", ".") {
		last += 2
	}
	if r.at(last).IsName() && r.at(last+1).Is("against") {
		r.follow(i, " (")
		r.put(last+1, last+2, ") against")
	}
}

// respellPattern makes a comparison of LIKE and its kin, after which the parser takes no arithmetic.
func (r *respelling) respellPattern(i int) {
	namesTable := r.at(0).Is("create") && r.at(i).Is("like") && i <= len(strings.Fields("create table if not exists a . b ("))
	if r.at(0).Is("show") || namesTable && !sqltext.Terms(r.tokenList[:i]).Has("select") {
		return
	}
	first := i
	if r.at(i-1).IsAny("not", "sounds") && r.endsOperand(i-2) {
		first--
	}
	// A column may be called escape.
	if !r.at(i).Is("escape") || r.endsOperand(i-1) && r.startsOperand(i+1) {
		r.put(first, i+1, "=")
	}
}
