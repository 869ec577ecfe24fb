package mysql

import (
	"strings"

	"github.com/sqlc-dev/marino/charset"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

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
var freeWords = engine.NewNameSet(`adddate array cube cume_dist database dense_rank external first_value generated get get_format groups ilike lag
	last_value lateral lead nth_value ntile of option percent_rank qualify rank row schema stored subdate tablesample tidb_current_tso until
	virtual weight_string window`)

// isKeyword reports whether one of the freeWords stands where it is no name. The call of a function parses in quotes too.
func (r *respelling) isKeyword(i int, word string) bool {
	before := r.at(i - 1)
	next := r.at(i + 1)
	switch word {
	case "array":
		return next.Is(")") && (before.Is(")") || typeWords[engine.LowerASCII(before.Text)])
	case "adddate", "subdate", "get_format":
		return next.Is("(")
	case "database", "schema":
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
