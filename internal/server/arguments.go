package server

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

type argument struct {
	name, alias, description string
	required                 bool
	// preset is its default, as JSON, if it has one to declare.
	preset []byte
	field
}

// A field is a kind of argument, tied to its place in a request.
type field struct {
	jsonType string
	choices  []string
	// takesEmpty is true if "" is a value, and does not mean "not set".
	takesEmpty bool
	// expected completes "must be".
	expected string
	// set reports whether the value was acceptable. The value is a JSON string's content, or any other JSON as written.
	set func(request *gateway.Request, value string, wasString bool) bool
}

func text(place func(*gateway.Request) *string) field {
	return field{jsonType: "string", expected: "a string", set: func(request *gateway.Request, value string, wasString bool) bool {
		*place(request) = value
		// A table may be called 2024.
		return wasString || '0' <= value[0] && value[0] <= '9'
	}}
}

func document(place func(*gateway.Request) *[]byte) field {
	return field{jsonType: "string", set: func(request *gateway.Request, value string, _ bool) bool {
		*place(request) = []byte(value)
		return true
	}}
}

// maxCount is more than any result holds, and leaves room to add a page's length.
const maxCount = 1 << 53

func count[T int | int64](place func(*gateway.Request) *T) field {
	return field{jsonType: "integer", expected: "a whole number, 0 or more", set: func(request *gateway.Request, value string, _ bool) bool {
		number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || number < 0 || number != math.Trunc(number) || math.IsInf(number, 0) {
			return false
		}
		*place(request) = T(min(number, maxCount))
		return true
	}}
}

func flag(place func(*gateway.Request) *bool) field {
	return field{jsonType: "boolean", expected: "true or false", set: func(request *gateway.Request, value string, _ bool) bool {
		var err error
		*place(request), err = strconv.ParseBool(value)
		return err == nil
	}}
}

func choice[T ~string](choices []string, place func(*gateway.Request) *T) field {
	expected := "one of " + strings.Join(choices, ", ")
	return field{jsonType: "string", choices: choices, expected: expected, set: func(request *gateway.Request, value string, _ bool) bool {
		value = strings.ToLower(value)
		*place(request) = T(value)
		return slices.Contains(choices, value)
	}}
}

// decode reads arguments as clients really send them: numbers in quotes, and null or "" for what is not set.
// Even on an error the request holds what could be read, for the audit log.
func (t tool) decode(arguments json.RawMessage) (request gateway.Request, err error) {
	request, given := t.preset, map[string]json.RawMessage{}
	request.Bindings = slices.Clone(request.Bindings)
	if len(arguments) > 0 && unmarshal(arguments, &given) != nil {
		return request, t.invalid("the arguments must be a JSON object")
	}
	for _, a := range t.arguments {
		if fault := a.take(given, &request); fault != "" && err == nil {
			err = t.invalid(a.name + " " + fault)
		}
	}
	if len(given) > 0 {
		err = t.invalid("unknown argument " + strconv.Quote(slices.Min(slices.Collect(maps.Keys(given)))))
	}
	return request, err
}

// take moves an argument from given to the request, and returns what is wrong with it, or "".
func (a argument) take(given map[string]json.RawMessage, request *gateway.Request) (fault string) {
	value, wasString := plain(given[a.name])
	delete(given, a.name)
	if raw, ok := given[a.alias]; ok && a.alias != "" {
		delete(given, a.alias)
		if other, otherWasString := plain(raw); value == "" {
			value, wasString = other, otherWasString
		} else if other != "" && other != value {
			return "and " + a.alias + " are the same argument, and differ"
		}
	}
	absent := value == "" && (!wasString || !a.takesEmpty)
	switch {
	case absent && a.required && a.choices != nil:
		return "is required, and must be " + a.expected
	case absent && a.required:
		return "is required"
	case !absent && !a.set(request, value, wasString):
		return "must be " + a.expected
	}
	return ""
}

func plain(raw json.RawMessage) (value string, wasString bool) {
	if len(raw) == 0 || raw[0] == 'n' {
		return "", false
	}
	if raw[0] == '"' && unmarshal(raw, &value) == nil {
		return value, true
	}
	return string(raw), false
}

func (t tool) invalid(message string) error {
	err := &engine.Error{Code: engine.InvalidArgument, Message: message}
	if len(t.arguments) == 0 {
		return err.WithHint("%s takes no arguments.", t.operation.Name())
	}
	names := make([]string, len(t.arguments))
	for i, a := range t.arguments {
		names[i] = a.name
	}
	return err.WithHint("%s takes: %s.", t.operation.Name(), strings.Join(names, ", "))
}
