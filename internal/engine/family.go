package engine

import (
	"strings"
	"sync"
)

// A Family is what the name of a column's type suggests of its values. A name can mislead, so whoever relies on one checks them.
type Family uint8

// The families.
const (
	OtherFamily Family = iota
	BoolFamily
	IntegerFamily
	FloatFamily
	DecimalFamily
	DateFamily
	TimeFamily
	TimestampFamily
	ZonedFamily
	BinaryFamily
	JSONFamily
	TextFamily
)

var families = sync.OnceValue(func() map[string]Family {
	byName := map[string]Family{}
	for family, names := range map[Family]string{
		BoolFamily:      "bool boolean",
		IntegerFamily:   "int int2 int4 int8 integer tinyint smallint mediumint bigint hugeint utinyint usmallint uinteger ubigint uhugeint bignum oid year",
		FloatFamily:     "float float4 float8 double real",
		DecimalFamily:   "decimal numeric number",
		DateFamily:      "date",
		TimeFamily:      "time time_ns",
		TimestampFamily: "datetime timestamp timestamp_s timestamp_ms timestamp_ns",
		ZonedFamily:     "timestamptz timestamptz_ns",
		BinaryFamily:    "bytea blob tinyblob mediumblob longblob binary varbinary",
		JSONFamily:      "json jsonb array map row",
		TextFamily:      "text tinytext mediumtext longtext citext char character bpchar nchar varchar varchar2 nvarchar clob string",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = family
		}
	}
	return byName
})

// FamilyOf takes the type of a table's column or of a result's. An array is of JSONFamily.
func FamilyOf(columnType string) Family {
	name := strings.TrimPrefix(LowerASCII(columnType), "unsigned ")
	if strings.HasSuffix(name, "]") {
		return JSONFamily
	}
	if strings.HasPrefix(name, "timestamp") && strings.HasSuffix(name, " with time zone") {
		return ZonedFamily
	}
	if end := strings.IndexAny(name, "( "); end >= 0 {
		name = name[:end]
	}
	return families()[name]
}

// IsExactNumber is true of integers and decimals.
func (f Family) IsExactNumber() bool { return f == IntegerFamily || f == DecimalFamily }

// IsNumber is true of floats too.
func (f Family) IsNumber() bool { return f.IsExactNumber() || f == FloatFamily }

// IsMoment is true of dates, times and timestamps.
func (f Family) IsMoment() bool { return DateFamily <= f && f <= ZonedFamily }
