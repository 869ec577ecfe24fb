package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// A Query is SQL that the owner has saved as a tool.
type Query struct {
	Name string `toml:"-"`
	// Database may be empty when there is only one.
	Database, Description, SQL string
	Parameters                 []Parameter
}

// A Parameter is one argument of a saved query.
type Parameter struct {
	Name, Description string
	// Type is one of JSON Schema's: string, integer, number or boolean.
	Type string
	// Default is nil if the argument is required.
	Default any
}

// DefaultJSON returns nil if there is no default.
func (p Parameter) DefaultJSON() json.RawMessage {
	if p.Default == nil {
		return nil
	}
	text, _ := json.Marshal(p.Default)
	return text
}

func readQuery(name string, t table) (Query, error) {
	q := Query{Name: name}
	if err := cmp.Or(decode(t, &q), unless(q.SQL != "", "sql must be set")); err != nil {
		return q, err
	}
	for i := range q.Parameters {
		p := &q.Parameters[i]
		p.Type = cmp.Or(p.Type, "string")
		err := cmp.Or(
			unless(plainName().MatchString(p.Name), "its name must be of letters, digits, _ and -"),
			unless(!slices.ContainsFunc(q.Parameters[:i], func(other Parameter) bool { return other.Name == p.Name }), "it comes twice"),
			unless(slices.Contains([]string{"string", "integer", "number", "boolean"}, p.Type), "type must be string, integer, number or boolean"),
			unless(p.Default == nil || p.DefaultJSON() != nil && fits(p.Default, p.Type), "default is not of its type"),
		)
		if err != nil {
			return q, fmt.Errorf("parameter %q: %w", p.Name, err)
		}
	}
	return q, nil
}

func fits(value any, jsonType string) bool {
	switch value.(type) {
	case int64:
		return jsonType == "integer" || jsonType == "number"
	case float64:
		return jsonType == "number"
	case bool:
		return jsonType == "boolean"
	case []any, table:
		return false
	default: // a string, or one of TOML's dates and times
		return jsonType == "string"
	}
}
