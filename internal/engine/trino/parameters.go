package trino

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// bind returns a read as the server takes it. Trino's own parameters are SQL too, and so each is written in its place,
// with the type of any column that it meets. LIMIT a OFFSET b, as other dialects have it, changes places.
func bind(read engine.Read) sqltext.Rewrite {
	whole := sqltext.Span{End: len(read.SQL)}
	terms := Syntax.Terms(read.SQL, whole)
	types := map[int]string{}
	if len(read.Params) > 0 {
		types = kit.TypesMet(terms, read.Facts, read.Basis.Catalog)
	}
	text := func(term sqltext.Token) string {
		number, _ := strconv.Atoi(term.Text[1:])
		if term.Kind != sqltext.Placeholder || number < 1 || number > len(read.Params) {
			return term.Text
		}
		return " " + literal(read.Params[number-1], Syntax.Terms(types[term.Start], sqltext.Span{End: len(types[term.Start])}), types[term.Start]) + " "
	}
	var edits []sqltext.Edit
	for i, term := range terms {
		switch {
		case term.Is("limit") && isCount(terms.At(i+1)) && terms.At(i+2).Is("offset") && isCount(terms.At(i+3)):
			edits = append(edits, sqltext.Edit{Span: terms[i : i+4].Span(), Text: "OFFSET " + text(terms[i+3]) + " LIMIT " + text(terms[i+1])})
		case term.Kind == sqltext.Placeholder:
			edits = append(edits, sqltext.Edit{Span: term.Span, Text: text(term)})
		}
	}
	return sqltext.Apply(read.SQL, whole, edits)
}

func isCount(term sqltext.Token) bool {
	return term.Kind == sqltext.Number || term.Kind == sqltext.Placeholder
}

// literal returns SQL for a value. The type that it meets, if any, is given as terms within a text.
func literal(value engine.Value, declared sqltext.Terms, text string) string {
	name := engine.LowerASCII(declared.At(0).Text)
	cast := func(sql string) string { return "CAST(" + sql + " AS " + declared.Span().Of(text) + ")" }
	switch family := engine.FamilyOf(name); {
	case value.Kind == engine.Null:
		return "NULL"
	case name == "json":
		return "JSON " + sqltext.Literal(value.AsJSON())
	case value.Kind == engine.JSON:
		return nestedLiteral(value.Unpack(), name, declared, text)
	case value.Kind == engine.Binary:
		return "X'" + hex.EncodeToString(value.Bytes) + "'"
	case name == "real" || name == "uuid" || name == "ipaddress" || value.Kind == engine.Text && (family == engine.FloatFamily || family == engine.BoolFamily):
		return cast(sqltext.Literal(value.String()))
	case value.Kind == engine.Float:
		return "DOUBLE " + sqltext.Literal(value.String())
	case value.Kind == engine.Number && !strings.ContainsAny(value.String(), "eE"), value.Kind == engine.Text && family.IsExactNumber():
		return "DECIMAL " + sqltext.Literal(value.String())
	case value.Kind != engine.Text:
		return value.String()
	case family.IsMoment():
		// A literal keeps all its digits, where a cast would round them to the column's.
		return name + " " + sqltext.Literal(serverMoment(value.String()))
	case name == "interval":
		return intervalLiteral(value.String(), declared.At(1).Is("day"))
	default:
		return sqltext.Literal(value.String())
	}
}

// serverMoment is the inverse of isoTimestamp.
func serverMoment(text string) string {
	if at := strings.IndexByte(text, 'T'); at > 0 && !strings.Contains(text[:at], " ") {
		text = text[:at] + " " + text[at+1:]
	}
	if last := len(text) - 2; last > 0 && text[last+1] == 'Z' && '0' <= text[last] && text[last] <= '9' {
		return text[:last+1] + " UTC"
	}
	return text
}

func intervalLiteral(text string, ofDays bool) string {
	sign := ""
	if size, negative := strings.CutPrefix(text, "-"); negative {
		sign, text = "-", size
	}
	if ofDays {
		return "INTERVAL " + sign + sqltext.Literal(text) + " DAY TO SECOND"
	}
	return "INTERVAL " + sign + sqltext.Literal(text) + " YEAR TO MONTH"
}

// nestedLiteral takes a list for an array and an object for a map, unless they meet a row.
func nestedLiteral(value engine.Value, name string, declared sqltext.Terms, text string) string {
	var parts []sqltext.Terms
	if declared.At(1).Is("(") {
		inside, _ := declared[1:].Bracketed()
		parts = inside.Items()
	}
	part := func(place int) sqltext.Terms {
		if place >= len(parts) {
			return nil
		}
		return parts[place]
	}
	var keys, items []string
	for i, item := range value.Items {
		switch isKey := value.Kind == engine.Object && i%2 == 0; {
		case isKey && name != "row":
			keys = append(keys, keyLiteral(item, part(0), text))
		case isKey:
		case name == "row" && value.Kind == engine.Object:
			items = append(items, literal(item, part(i/2).Skip(1), text))
		case name == "row":
			items = append(items, literal(item, part(i), text))
		case value.Kind == engine.Object:
			items = append(items, literal(item, part(1), text))
		default:
			items = append(items, literal(item, part(0), text))
		}
	}
	switch list := strings.Join(items, ", "); {
	case name == "row":
		return "ROW(" + list + ")"
	case value.Kind == engine.Object:
		return "MAP(ARRAY[" + strings.Join(keys, ", ") + "], ARRAY[" + list + "])"
	default:
		return "ARRAY[" + list + "]"
	}
}

// keyLiteral takes the key of a map, which is text whatever its type.
func keyLiteral(key engine.Value, declared sqltext.Terms, text string) string {
	if bytes, err := base64.StdEncoding.DecodeString(key.String()); err == nil && declared.At(0).Is("varbinary") {
		key = engine.Value{Kind: engine.Binary, Bytes: bytes}
	}
	return literal(key, declared, text)
}
