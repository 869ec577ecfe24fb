package mysql

import (
	"strings"

	"github.com/sqlc-dev/marino/charset"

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
		before, returning := sqltext.Terms(r.tokenList).Cut("returning")
		if at := len(before); returning.At(0).Is("returning") && !r.at(at-1).Is("@") {
			r.put(at, at+1, "")
			r.setAside(at+1, len(r.texts), returningList)
		}
	case verb.Is("checksum"):
		r.putPhrase(1, "tables", "table")
	case verb.Is("show"):
		r.putPhrase(1, "local", "session")
		r.putPhrase(1, "full triggers", "triggers")
		r.putPhrase(1, "authors", "engines")
		r.putPhrase(1, "contributors", "engines")
	case verb.IsAny("create", "alter", "drop", "rename", "truncate"):
		r.respellSchemaChange()
	}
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
			r.putPhrase(i, "from dual", "")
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

// isIntroducer reports whether a word names the character set of a literal, as _latin2 does.
func isIntroducer(word string) bool {
	name, found := strings.CutPrefix(word, "_")
	if !found {
		return false
	}
	known, _ := charset.GetCharsetInfo(name)
	return known != nil
}

// respellCollation takes the place of a COLLATE. Each server has collations that the parser lacks.
func (r *respelling) respellCollation(i int) {
	name := r.past(i+1, "=")
	switch {
	case r.at(name).Kind == sqltext.Symbol:
	case r.at(name+1).IsAny("path", "exists") && r.at(r.past(name+1, "exists")+1).Kind == sqltext.String:
		r.put(i, name+1, "") // a column of JSON_TABLE
	default:
		r.put(name, name+1, "utf8_bin")
	}
}

// freeWords are those that the parser reserves, and that MariaDB or MySQL takes as names.
var freeWords = engine.NewNameSet(`array cube cume_dist database dense_rank external first_value generated get groups ilike lag last_value
	lateral lead nth_value ntile of option percent_rank qualify rank row stored tablesample tidb_current_tso until virtual window`)

// isKeyword reports whether one of the freeWords stands where it is no name. The call of a function parses in quotes too.
func (r *respelling) isKeyword(i int, word string) bool {
	before := r.at(i - 1)
	next := r.at(i + 1)
	switch word {
	case "array":
		return next.Is(")") && (before.Is(")") || typeWords[engine.LowerASCII(before.Text)])
	case "database":
		return before.IsAny("create", "alter", "drop") && i <= 2
	case "generated":
		return next.Is("always")
	case "lateral":
		return next.Is("(") && r.startsQuery(i+2)
	case "of":
		return before.IsAny("member", "update", "share")
	case "option":
		return before.Is("check")
	case "row":
		isTable := before.IsAny("table", "exists", "into", "references")
		return next.Is("(") && !isTable || before.Is("current") || next.IsAny("only", "fetch") || r.hasWordsAt(i+1, "with ties")
	case "stored", "virtual":
		return before.Is(")") && r.at(0).IsAny("create", "alter")
	case "window":
		return r.hasWordsAt(i+2, "as (")
	case "first_value", "last_value", "nth_value", "lead", "lag":
		return next.Is("(") && r.at(r.pastBrackets(i)+1).IsAny("nulls", "first", "last")
	default:
		return false
	}
}

// respellPeriod takes the place of a FOR. It sets aside the points of a FOR SYSTEM_TIME, and drops the rest of it.
func (r *respelling) respellPeriod(i int) {
	if !r.at(i + 1).Is("system_time") {
		return
	}
	end := i + 2
	// point takes the words that lead up to one.
	point := func(words string) {
		if !r.hasWordsAt(end, words) {
			return
		}
		first := end + len(strings.Fields(words))
		if r.at(first).IsAny("timestamp", "transaction") && !r.at(first+1).Is(".") {
			first++
		}
		r.put(end, first, "")
		end = r.pastSum(first)
		r.setAside(first, end, pointInTime)
	}
	switch kind := r.at(end); {
	case kind.Is("all"):
		r.put(end, end+1, "")
		end++
	case r.hasWordsAt(end, "as of"):
		point("as of")
	case kind.Is("between"):
		point("between")
		point("and")
	case kind.Is("from"):
		point("from")
		point("to")
	default:
		return
	}
	r.put(i, i+2, "")
	r.periods[i] = end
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

// plainCalls are functions that the parser lacks, or knows only with narrower arguments. In quotes, it takes them as it takes any other.
var plainCalls = engine.NewNameSet(`contains within linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection
	weight_string median std percentile_cont percentile_disc`)

func (r *respelling) respellCall(i int, name string) {
	end := r.pastBrackets(i)
	switch name {
	case "cast", "column_get", "column_create", "column_add", "weight_string":
		r.respellTypesWithin(i, "as")
	case "convert":
		r.respellTypesWithin(i, ",")
	case "json_arrayagg", "group_concat":
		if r.touches(i+1) && !r.at(end).Is("over") {
			r.put(i, i+1, "group_concat")
			r.dropLimitBefore(end - 1)
		}
	case "value":
		if before := r.at(i - 1); before.Kind == sqltext.Symbol && !before.Is(")") && r.at(0).Is("insert") {
			r.put(i, i+1, "values")
		}
	case "count":
		r.putPhrase(i+2, "all *", "*")
	}
	if plainCalls[name] {
		r.quote(i)
	}
	// The parser takes a window only after the functions that it knows, so the window goes to one of those.
	switch {
	case r.hasWordsAt(end, "within group ( order by"):
		r.put(end, end+3, "+ group_concat(1")
		r.putPhrase(r.pastBrackets(end), "over", "+ max(1) over")
	case r.at(end).Is("over") && (plainCalls[name] || freeWords[name]):
		r.put(end, end+1, "+ max(1) over")
	}
}

// dropLimitBefore takes the closing bracket of a GROUP_CONCAT.
func (r *respelling) dropLimitBefore(end int) {
	at := end - 2
	if r.at(at).IsAny(",", "offset") && isCount(r.at(at-1)) {
		at -= 2
	}
	if r.at(at).Is("limit") && !r.at(at-1).IsAny(".", "@") && isCount(r.at(end-1)) {
		r.put(at, end, "")
	}
}

// typeWords are those of which the target of a cast is made, and the levels of a WEIGHT_STRING.
var typeWords = engine.NewNameSet(`binary char character nchar national varchar varying signed unsigned int integer decimal dec double float
	real date time datetime year interval day_second json uuid inet4 inet6 ascii unicode byte charset set collate array level asc desc reverse`)

// respellTypesWithin takes a call whose arguments may each end with a separator and a type. A cast gets a type that the parser has, and any other call none.
func (r *respelling) respellTypesWithin(call int, separator string) {
	if !r.touches(call+1) && r.at(call).Is("cast") {
		return
	}
	for at := call + 2; at < len(r.texts) && !r.at(at).Is(")"); at++ {
		levels := r.at(call).Is("weight_string") && r.at(at).Is("level") && isNumber(r.at(at+1))
		switch end := r.pastType(at + 1); {
		case r.at(at).Is("("):
			at = r.pastBrackets(at) - 1
		case !r.at(at).Is(separator) && !levels || r.at(at-1).IsAny(".", "@") || end == at+1:
		case r.at(call).IsAny("cast", "convert"):
			r.put(at+1, end, "char")
			return
		default:
			r.put(at, end, "")
			at = end - 1
		}
	}
}

// pastType returns the place after a type that runs from a place to a comma or a closing bracket. If there is none, it returns that place.
func (r *respelling) pastType(first int) int {
	depth := 0
	levels := r.at(first - 1).Is("level")
	for at := first; ; at++ {
		token := r.at(at)
		levels = levels || token.Is("level")
		switch {
		case depth == 0 && (token.Is(")") || token.Is(",") && !levels):
			return at
		case token.Kind != sqltext.Symbol && at > first && r.at(at-1).IsAny("set", "charset", "collate"):
		case token.Kind == sqltext.Word && typeWords[engine.LowerASCII(token.Text)]:
		case (at > first || levels) && (isNumber(token) || token.IsAny("(", ")", ",", "-")):
			depth += token.Nesting()
		default:
			return first
		}
	}
}

// pastSum returns the place after some operands and the signs between them.
func (r *respelling) pastSum(at int) int {
	at = r.pastOperand(at)
	for r.at(at).IsAny("+", "-", "*", "/", "%", "div", "mod") {
		at = r.pastOperand(at + 1)
	}
	return at
}

// pastOperand returns the place after a literal, a variable, a name, a call, an interval or an expression in brackets.
func (r *respelling) pastOperand(at int) int {
	for r.at(at).IsAny("-", "+", "@") {
		at++
	}
	switch token := r.at(at); {
	case token.Is("interval") && !r.at(at+1).Is("interval"):
		return r.pastOperand(at+1) + 1
	case token.Is("("):
		return r.pastBrackets(at)
	case token.Kind == sqltext.Word && r.at(at+1).Kind == sqltext.String:
		return at + 2
	}
	for r.at(at+1).Is(".") && r.touches(at+2) {
		at += 2
	}
	if r.at(at).IsName() && r.at(at+1).Is("(") {
		return r.pastBrackets(at)
	}
	return at + 1
}

func (r *respelling) endsOperand(at int) bool { return r.at(at).IsAny(")", "end") || isValue(r.at(at)) }

func (r *respelling) startsOperand(at int) bool { return r.at(at).Is("(") || isValue(r.at(at)) }

// isValue reports whether a token can be an operand by itself.
func isValue(token sqltext.Token) bool {
	return token.IsAny("?", "null") || token.Kind != sqltext.Symbol && !Syntax.Reserved(engine.LowerASCII(token.Text))
}

func isCount(token sqltext.Token) bool { return isNumber(token) || token.Is("?") }

func isNumber(token sqltext.Token) bool {
	return token.Text != "" && strings.Trim(token.Text, "0123456789") == ""
}
