package mysql

import (
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// plainCalls are functions that the parser lacks, or knows only with narrower arguments. In quotes, it takes them as it takes any other.
var plainCalls = engine.NewNameSet(`contains within linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection
	weight_string median srid std percentile_cont percentile_disc`)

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
