package trino

import (
	"fmt"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

var valueForms = &engine.ValueForms{
	DividesWhole: true,
	Text:         func(sql string) string { return "CAST(" + sql + " AS varchar)" },
	Like:         func(text string, patterns []string) string { return kit.LikeAny("lower("+text+")", patterns) },
	NotASCII:     func(text string) string { return fmt.Sprintf("length(%s) < length(to_utf8(%[1]s))", text) },
	// TABLESAMPLE SYSTEM takes whole files, and so often none or all.
	Sample: func(_ *engine.Table, name string, share float64) string {
		return fmt.Sprintf("%s WHERE random() < %e", name, share)
	},
}
