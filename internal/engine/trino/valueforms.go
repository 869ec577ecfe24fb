package trino

import (
	"fmt"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/lazy"
)

var valueForms = &engine.ValueForms{
	DividesWhole: true,
	Text:         func(sql string) string { return "CAST(" + sql + " AS varchar)" },
	NestedText:   nestedText,
	ByteCount:    "length",
	Like:         func(text string, patterns []string) string { return kit.LikeAny("lower("+text+")", patterns) },
	NotASCII:     func(text string) string { return fmt.Sprintf("length(%s) < length(to_utf8(%[1]s))", text) },
	// TABLESAMPLE SYSTEM takes whole files, and so often none or all.
	Sample: func(_ *engine.Table, name string, share float64) string {
		return fmt.Sprintf("%s WHERE random() < %e", name, share)
	},
}

// notJSON finds, within a nested type, one that Trino cannot cast to JSON: as a value, or as the key of a map.
var notJSON = lazy.Regexp(`[( ](?:varbinary|uuid|ipaddress|(?:char|time)\(\d+\))[,)]|with time zone|interval (?:day|year) to|map\((?:date|timestamp|array|map|row)`)

func nestedText(sql, columnType string) string {
	if notJSON().MatchString(columnType) {
		return ""
	}
	return "json_format(CAST(" + sql + " AS json))"
}
