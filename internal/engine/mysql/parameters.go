package mysql

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

var (
	decimalNumber = lazy.Regexp(`^-?(\d{1,65})(?:\.(\d{1,38}))?$`)
	// zonedLiteral matches the end of a string that may be a timestamp with an offset.
	zonedLiteral = lazy.Regexp(`:\d\d(\.\d+)?([+-]\d\d:\d\d|Z)['"]`)
)

// The most digits that a DECIMAL has in all, and behind its point, on both servers.
const (
	maxPrecision = 65
	maxScale     = 30
)

// bind returns a query whose values mean to the server what they mean in a reply.
// A bare ? in the SQL takes the next parameter, and ?N repeats the Nth. The query has only bare ones.
func (c *conn) bind(sql string, params []engine.Value, facts *engine.Statement, catalog *engine.Catalog) query {
	if c.mySQL57 {
		sql = inlineNewRows(sql)
	}
	if len(params) == 0 && !zonedLiteral().MatchString(sql) {
		return query{sql: sql}
	}
	whole := sqltext.Span{End: len(sql)}
	terms := Syntax.Terms(sql, whole)
	types := kit.TypesMet(terms, facts, catalog)
	var edits []sqltext.Edit
	var bound []engine.Value
	var bareSeen, depth int
	for i, term := range terms {
		depth += term.Nesting()
		columnType := types[term.Start]
		if term.Kind == sqltext.String {
			if utc, ok := inSessionZone(term.Name(), columnType); ok {
				edits = append(edits, sqltext.Edit{Span: term.Span, Text: literal(utc)})
			}
		}
		if term.Kind != sqltext.Placeholder {
			continue
		}
		number, err := strconv.Atoi(term.Text[1:])
		if err != nil {
			bareSeen++
			number = bareSeen
		}
		if number < 1 || number > len(params) {
			continue // the query will fail, and say why
		}
		param := forColumn(params[number-1], columnType)
		placeholder := "?"
		// A LIMIT takes no cast, and a result column would be named after it.
		before := terms.At(i - 1)
		switch {
		case before.IsAny("limit", "offset") || before.Is(",") && terms.At(i-3).Is("limit"):
			param = asCount(param)
		case depth > 0 || !before.IsAny("select", ","):
			param, placeholder = c.cast(param, columnType)
		}
		edits = append(edits, sqltext.Edit{Span: term.Span, Text: placeholder})
		bound = append(bound, asDoubleIfExact(param))
	}
	return query{sql: sqltext.Apply(sql, whole, edits).SQL, params: bound}
}

// asCount makes an integer of one that was sent as text, which MySQL's LIMIT would not take.
func asCount(param engine.Value) engine.Value {
	if count, err := strconv.ParseInt(param.String(), 10, 64); err == nil {
		return engine.Value{Kind: engine.Integer, Int: count}
	}
	return param
}

// inSessionZone rewrites a timestamp with an offset as UTC without one, if it meets a TIMESTAMP or DATETIME column.
// MariaDB rejects an offset, or drops it.
func inSessionZone(text, columnType string) (utc string, ok bool) {
	if !strings.HasPrefix(columnType, "timestamp") && !strings.HasPrefix(columnType, "datetime") {
		return "", false
	}
	instant, err := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "T", 1))
	return instant.UTC().Format("2006-01-02 15:04:05.999999999"), err == nil
}

// forColumn reads a parameter as the value that a reply shows in that way for a column of the type.
func forColumn(param engine.Value, columnType string) engine.Value {
	typ, _, _ := strings.Cut(strings.ReplaceAll(columnType, " ", "("), "(")
	if utc, ok := inSessionZone(param.String(), typ); ok {
		return engine.TextValue(utc)
	}
	switch {
	case param.Kind == engine.Binary && typ == "json":
		return engine.Value{Kind: engine.JSON, Bytes: []byte(param.AsJSON())}
	case param.Kind == engine.Text && (typ == "decimal" || typ == "bigint" || typ == "bit") && decimalNumber().Match(param.Bytes):
		return engine.Value{Kind: engine.Number, Bytes: param.Bytes}
	case (param.Kind == engine.Number || param.Kind == engine.Integer) && typ == "float":
		if float, err := strconv.ParseFloat(param.String(), 32); err == nil {
			return engine.Value{Kind: engine.Float, Float: float}
		}
	}
	return param
}

// cast returns a parameter and its placeholder, which is a CAST where the parameter travels as text but means another type.
// A DECIMAL needs one because a server compares it inexactly with text or a double.
func (c *conn) cast(param engine.Value, columnType string) (engine.Value, string) {
	switch param.Kind {
	case engine.Binary:
		return param, " CAST(? AS BINARY)"
	case engine.JSON:
		if columnType == "json" && !c.mariaDB {
			return param, " CAST(? AS JSON)"
		}
	case engine.Number:
		_, unsigned := wire.Unsigned(param)
		digits := decimalNumber().FindSubmatch(param.Bytes)
		if unsigned || digits == nil {
			break
		}
		scale := len(digits[2])
		precision := len(digits[1]) + scale
		if scale <= maxScale && precision <= maxPrecision {
			return textValue(param.Bytes), fmt.Sprintf(" CAST(? AS DECIMAL(%d,%d))", precision, scale)
		}
	default:
	}
	return param, "?"
}

// asDoubleIfExact makes a Float of a Number that has an exponent, or whose every digit a double holds. An unsigned integer stays.
func asDoubleIfExact(param engine.Value) engine.Value {
	if _, unsigned := wire.Unsigned(param); unsigned || param.Kind != engine.Number {
		return param
	}
	written := string(param.Bytes)
	double, err := strconv.ParseFloat(written, 64)
	exact := strconv.FormatFloat(double, 'f', -1, 64) == strings.TrimSuffix(strings.TrimRight(written, "0"), ".")
	if err == nil && (exact || strings.ContainsAny(written, "eE")) {
		return engine.Value{Kind: engine.Float, Float: double}
	}
	return param
}
