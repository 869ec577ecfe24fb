package export

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/result"
)

// A family is what the name of a column's type suggests of its values. A writer still checks each, since a name can mislead.
type family uint8

const (
	otherFamily family = iota
	boolFamily
	integerFamily
	floatFamily
	decimalFamily
	dateFamily
	timeFamily
	timestampFamily
	zonedFamily
	binaryFamily
	jsonFamily
)

var familyNames = map[family]string{
	boolFamily:      "bool boolean",
	integerFamily:   "int int2 int4 int8 integer tinyint smallint mediumint bigint hugeint utinyint usmallint uinteger ubigint uhugeint bignum oid year",
	floatFamily:     "float float4 float8 double real",
	decimalFamily:   "decimal numeric",
	dateFamily:      "date",
	timeFamily:      "time time_ns",
	timestampFamily: "datetime timestamp timestamp_s timestamp_ms timestamp_ns",
	zonedFamily:     "timestamptz timestamptz_ns",
	binaryFamily:    "bytea blob tinyblob mediumblob longblob binary varbinary",
	jsonFamily:      "json jsonb",
}

func familyOf(column engine.ResultColumn) family {
	name := strings.TrimPrefix(strings.ToLower(column.Type), "unsigned ")
	if strings.HasSuffix(name, "]") {
		return jsonFamily
	}
	name, _, _ = strings.Cut(name, "(")
	for f, names := range familyNames {
		if strings.Contains(" "+names+" ", " "+strings.TrimSpace(name)+" ") {
			return f
		}
	}
	return otherFamily
}

func familiesOf(columns []engine.ResultColumn) []family {
	families := make([]family, len(columns))
	for i, column := range columns {
		families[i] = familyOf(column)
	}
	return families
}

func (f family) isExactNumber() bool { return f == integerFamily || f == decimalFamily }

func (f family) isMoment() bool { return dateFamily <= f && f <= zonedFamily }

// namesOf returns names of which no two are alike.
func namesOf(columns []engine.ResultColumn) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = strings.ToValidUTF8(column.Name, "\uFFFD")
		if names[i] == "" {
			names[i] = "column_" + strconv.Itoa(i+1)
		}
	}
	return sqltext.Distinct(names)
}

// appendCell appends a value as a reply has it, but for the quotes around text and numbers.
func appendCell(out []byte, value *engine.Value) []byte {
	switch {
	case value.Kind == engine.Integer:
		return strconv.AppendInt(out, value.Int, 10)
	case value.Kind == engine.Text && utf8.Valid(value.Bytes):
		return append(out, value.Bytes...)
	case value.Kind == engine.Float:
		start := len(out)
		out = result.AppendValue(out, value)
		return append(out[:start], bytes.Trim(out[start:], `"`)...)
	default:
		return result.AppendValue(out, value)
	}
}
