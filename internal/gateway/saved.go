package gateway

import (
	"context"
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

// Saved is Query under another name, for SQL whose values come in Request.Bindings.
// They go to named placeholders by name, and to positional ones in order.
func Saved(name string) Operation {
	return Operation{name, policy.ReadOnly, func(g *Gateway, ctx context.Context, c *call) ([]byte, error) {
		statements, err := g.parse(ctx, c.SQL)
		if err != nil {
			return nil, err
		}
		values, positional := map[string]json.RawMessage{}, 0
		for _, binding := range c.Bindings {
			key := binding.Name
			if !slices.ContainsFunc(statements, func(s engine.Statement) bool { return slices.Contains(s.Placeholders, key) }) {
				positional++
				key = strconv.Itoa(positional)
			}
			values[key] = binding.Value
		}
		c.Parameters = result.Marshal(values)
		return g.query(ctx, c)
	}}
}
