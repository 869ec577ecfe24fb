package gateway

import (
	"encoding/json"
	"slices"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// A Binding is the JSON value of one parameter of a saved query.
type Binding struct {
	Name  string
	Value json.RawMessage
}

// Saved is Query under another name.
func Saved(name string) Operation { return Operation{name, policy.ReadOnly, (*Gateway).query} }

// parametersFor gives any bindings to named placeholders by name, and to positional ones in order.
func (r *Request) parametersFor(statement *engine.Statement) []byte {
	if r.Bindings == nil {
		return r.Parameters
	}
	values, positional := map[string]json.RawMessage{}, 0
	for _, binding := range r.Bindings {
		key := binding.Name
		if !slices.Contains(statement.Placeholders, key) {
			positional++
			key = strconv.Itoa(positional)
		}
		values[key] = binding.Value
	}
	return result.Marshal(values)
}
