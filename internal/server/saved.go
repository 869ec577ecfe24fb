package server

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/config"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

// saved makes a tool of a saved query. It pages like query, unless a parameter has taken the name.
func saved(q config.Query) tool {
	t := tool{operation: gateway.Saved(q.Name), description: q.Description, preset: gateway.Request{Database: q.Database, SQL: q.SQL, Bindings: []gateway.Binding{}}}
	for i, p := range q.Parameters {
		t.preset.Bindings = append(t.preset.Bindings, gateway.Binding{Name: p.Name, Value: p.DefaultJSON()})
		t.arguments = append(t.arguments, argument{name: p.Name, description: p.Description, required: p.Default == nil, preset: p.DefaultJSON(), field: binding(i, p.Type)})
	}
	for _, paging := range []argument{limit, offset, format} {
		if !slices.ContainsFunc(t.arguments, func(a argument) bool { return a.name == paging.name }) {
			t.arguments = append(t.arguments, paging)
		}
	}
	return t
}

var (
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	wholeNumber = regexp.MustCompile(`^(-?(?:0|[1-9]\d*))(?:\.0+)?$`)
)

// binding keeps a number as it was written, so that no digit is lost.
func binding(index int, jsonType string) field {
	expected := map[string]string{"string": "a string", "integer": "a whole number", "number": "a number", "boolean": "true or false"}
	return field{jsonType: jsonType, takesEmpty: jsonType == "string", expected: expected[jsonType], set: func(request *gateway.Request, value string, wasString bool) (ok bool) {
		switch trimmed := strings.TrimSpace(value); jsonType {
		case "integer":
			value, ok = wholeNumber.ReplaceAllString(trimmed, "$1"), wholeNumber.MatchString(trimmed)
		case "number":
			value, ok = trimmed, jsonNumber.MatchString(trimmed)
		case "boolean":
			truth, err := strconv.ParseBool(trimmed)
			value, ok = strconv.FormatBool(truth), err == nil
		default:
			value, ok = string(result.Marshal(value)), wasString || jsonNumber.MatchString(value)
		}
		request.Bindings[index].Value = []byte(value)
		return ok
	}}
}
