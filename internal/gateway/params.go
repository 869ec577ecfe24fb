package gateway

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
)

// bind pairs the JSON parameters with a statement's placeholders. example shows how placeholders are written.
func bind(placeholders []string, parameters []byte, example string) ([]engine.Value, error) {
	var given []json.RawMessage
	var named map[string]json.RawMessage
	var err error
	switch parameters = bytes.TrimSpace(parameters); {
	case len(parameters) == 0:
	case parameters[0] != '{' && json.Unmarshal(parameters, &given) == nil:
	case parameters[0] == '{' && json.Unmarshal(parameters, &named) == nil:
		given, err = inOrder(placeholders, named, example)
	default:
		err = engine.Errorf(engine.InvalidArgument, "parameters is not a JSON array or object").WithHint(`Write it like [42, "text"].`)
	}
	if err != nil {
		return nil, err
	}
	if len(given) != len(placeholders) {
		return nil, engine.Errorf(engine.InvalidArgument, "the statement takes %d parameters, and %d were given", len(placeholders), len(given)).
			WithHint("Placeholders are written %s, without quotes around them.", example)
	}
	if named == nil {
		given = byNumber(placeholders, given)
	}
	values := make([]engine.Value, len(given))
	for i, raw := range given {
		values[i] = engine.ParameterValue(raw)
	}
	return values, nil
}

// byNumber gives $2 the second value even where an engine takes "2" for a name, and counts it as it comes.
func byNumber(placeholders []string, given []json.RawMessage) []json.RawMessage {
	ordered := make([]json.RawMessage, len(given))
	for i, name := range placeholders {
		number, err := strconv.Atoi(name)
		if err != nil || number < 1 || number > len(given) {
			return given
		}
		ordered[i] = given[number-1]
	}
	return ordered
}

// inOrder finds each placeholder's value by name, with or without its sigil, or by its number.
func inOrder(placeholders []string, named map[string]json.RawMessage, example string) ([]json.RawMessage, error) {
	unused, byName := map[string]bool{}, map[string]json.RawMessage{}
	for key, value := range named {
		name := strings.TrimLeft(key, ":@$?")
		if unused[name] {
			return nil, engine.Errorf(engine.InvalidArgument, "parameter %q is given twice", name)
		}
		unused[name], byName[name] = true, value
	}
	given := make([]json.RawMessage, len(placeholders))
	for i, name := range placeholders {
		if name == "" {
			name = strconv.Itoa(i + 1)
		}
		if given[i] = byName[name]; given[i] == nil {
			return nil, engine.Errorf(engine.InvalidArgument, "parameter %q has no value", name).
				WithHint("Placeholders are written %s. Positional ones take an array.", example)
		}
		delete(unused, name)
	}
	if len(unused) > 0 {
		return nil, engine.Errorf(engine.InvalidArgument, "the statement has no placeholder named %q", slices.Min(slices.Collect(maps.Keys(unused)))).
			WithHint("Placeholders are written %s.", example)
	}
	return given, nil
}
