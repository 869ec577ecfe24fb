package dialect

import (
	"encoding/json"
	"strings"

	"sqlward/internal/engine/sqltext"
)

// List writes a list of strings.
func List(items []string) string {
	literals := make([]string, len(items))
	for i, item := range items {
		literals[i] = sqltext.Literal(item)
	}
	return "[" + strings.Join(literals, ", ") + "]"
}

// Strings reads a list of strings that was cast to JSON. NULL has none.
func Strings(array string) []string {
	var items []string
	_ = json.Unmarshal([]byte(array), &items)
	return items
}
