package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
)

// Parameters are the values for the placeholders of a call's SQL.
type Parameters struct {
	// JSON is an array or an object, as an agent writes it.
	JSON []byte
	// Bindings, if not nil, take its place.
	Bindings []Binding
}

// A Binding is the JSON value of one parameter of a saved query.
type Binding struct {
	Name  string
	Value json.RawMessage
}

// bind gives each statement the values of its placeholders. The statements share
// the parameters: ? takes the next of an array, $2 its second, and a name its own.
// example shows how placeholders are written.
func bind(statements []engine.Statement, parameters Parameters, example string) ([][]engine.Value, error) {
	if len(statements) == 0 {
		return nil, nil
	}
	given, positional, err := parameters.byKey(&statements[0])
	if err != nil {
		return nil, err
	}
	unused := maps.Clone(given)
	values := make([][]engine.Value, len(statements))
	for i, keys := range placeholderKeys(statements, positional) {
		for _, key := range keys {
			if given[key] == nil {
				return nil, engine.Errorf(engine.InvalidArgument, "parameter %q has no value; %d were given", key, len(given)).
					WithHint("Placeholders are written %s. Positional ones take an array.", example)
			}
			value := engine.ParameterValue(given[key])
			if value.IsBrokenBinary() {
				return nil, engine.Errorf(engine.InvalidArgument, "parameter %q is not valid base64", key).
					WithHint("A value that ends in … was cut, and cannot be bound.")
			}
			values[i] = append(values[i], value)
			delete(unused, key)
		}
	}
	if len(unused) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(unused)))
		return nil, engine.Errorf(engine.InvalidArgument, "there is no placeholder for parameter %q", first).
			WithHint("Placeholders are written %s, without quotes around them.", example)
	}
	return values, nil
}

// byKey gives a binding to the statement's placeholder of the same name, or else to its next positional one.
func (p Parameters) byKey(statement *engine.Statement) (given map[string]json.RawMessage, positional bool, err error) {
	if p.Bindings == nil {
		return readParameters(p.JSON)
	}
	given = map[string]json.RawMessage{}
	position := 0
	for _, binding := range p.Bindings {
		key := binding.Name
		if !slices.Contains(statement.Placeholders, key) {
			position++
			key = strconv.Itoa(position)
		}
		given[key] = binding.Value
	}
	return given, false, nil
}

// readParameters keys an array's values by their number, and an object's by their name without its sigil.
func readParameters(parameters []byte) (given map[string]json.RawMessage, positional bool, err error) {
	var array []json.RawMessage
	var object map[string]json.RawMessage
	parameters = bytes.TrimSpace(parameters)
	switch {
	case len(parameters) == 0:
		return nil, true, nil
	case parameters[0] == '{':
		err = json.Unmarshal(parameters, &object)
	default:
		err = json.Unmarshal(parameters, &array)
	}
	if err != nil {
		return nil, false, engine.Errorf(engine.InvalidArgument, "parameters is not a JSON array or object").WithHint(`Write it like [42, "text"].`)
	}
	given = make(map[string]json.RawMessage, len(array)+len(object))
	for i, value := range array {
		given[strconv.Itoa(i+1)] = value
	}
	for key, value := range object {
		name := strings.TrimLeft(key, ":@$?")
		if given[name] != nil {
			return nil, false, engine.Errorf(engine.InvalidArgument, "parameter %q is given twice", name)
		}
		given[name] = value
	}
	return given, object == nil, nil
}

// placeholderKeys numbers each placeholder that has no name. For an array it numbers the names too, in the order in which they first come.
func placeholderKeys(statements []engine.Statement, positional bool) [][]string {
	keys := make([][]string, len(statements))
	numbered := map[string]string{}
	next := 0
	for i := range statements {
		for _, name := range statements[i].Placeholders {
			key := cmp.Or(numbered[name], name)
			if number, err := strconv.Atoi(key); err == nil {
				next = max(next, number)
			} else if name == "" || positional {
				next++
				key = strconv.Itoa(next)
				if name != "" {
					numbered[name] = key
				}
			}
			keys[i] = append(keys[i], key)
		}
	}
	return keys
}
