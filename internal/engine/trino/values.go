package trino

import (
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
)

// A dataType is a type with those that it is made of.
type dataType struct {
	// name has no arguments: "timestamp with time zone".
	name string
	// parts holds an array's element, a map's key and value, or a row's fields.
	parts []field
}

type field struct {
	name string
	dataType
}

// UnmarshalJSON reads a type's signature.
func (t *dataType) UnmarshalJSON(text []byte) error {
	var signature struct {
		RawType   string
		Arguments []struct {
			Kind  string
			Value json.RawMessage
		}
	}
	err := json.Unmarshal(text, &signature)
	t.name = signature.RawType
	for _, argument := range signature.Arguments {
		var named struct {
			FieldName     struct{ Name string }
			TypeSignature dataType
		}
		switch {
		case err != nil:
			return err
		case argument.Kind == "TYPE":
			err = json.Unmarshal(argument.Value, &named.TypeSignature)
		case argument.Kind == "NAMED_TYPE":
			err = json.Unmarshal(argument.Value, &named)
		default:
			continue
		}
		t.parts = append(t.parts, field{named.FieldName.Name, named.TypeSignature})
	}
	return err
}

func (t *dataType) isMoment() bool { return t.name == "date" || strings.HasPrefix(t.name, "time") }

// disguise returns the signature of a type whose values the makers' client takes as they are.
func (t *dataType) disguise() string {
	const text = `{"kind":"TYPE","value":{"rawType":"varchar","arguments":[]}}`
	switch {
	case t.name == "array" || t.name == "row":
		return `{"rawType":"array","arguments":[` + text + `]}`
	case t.name == "map":
		return `{"rawType":"map","arguments":[` + text + "," + text + `]}`
	case t.isMoment() || t.name == "decimal":
		return `{"rawType":"varchar","arguments":[]}`
	default:
		return `{"rawType":` + strconv.Quote(t.name) + `,"arguments":[]}`
	}
}

// part returns a type without a name if there is none.
func (t *dataType) part(place int) *field {
	if place >= len(t.parts) {
		return &field{}
	}
	return &t.parts[place]
}

// value takes a cell as the client gives it, or a part of one as JSON does.
func (t *dataType) value(cell driver.Value) engine.Value {
	switch cell := cell.(type) {
	case nil:
		return engine.Value{}
	case bool:
		return engine.BoolValue(cell)
	case int64:
		return engine.Value{Kind: engine.Integer, Int: cell}
	case float64:
		return engine.Value{Kind: engine.Float, Float: cell}
	case []byte:
		return engine.Value{Kind: engine.Binary, Bytes: cell}
	case []any:
		return t.list(cell)
	case map[string]any:
		return t.object(cell)
	default:
		return t.fromText(fmt.Sprint(cell))
	}
}

// binaryTypes come as base64.
var binaryTypes = engine.NewNameSet("varbinary HyperLogLog P4HyperLogLog SetDigest qdigest tdigest")

func (t *dataType) fromText(text string) engine.Value {
	switch family := engine.FamilyOf(t.name); {
	case family == engine.IntegerFamily:
		number, _ := strconv.ParseInt(text, 10, 64)
		return engine.Value{Kind: engine.Integer, Int: number}
	case family == engine.FloatFamily:
		number, _ := strconv.ParseFloat(text, 64)
		return engine.Value{Kind: engine.Float, Float: number}
	case t.name == "json":
		return engine.Value{Kind: engine.JSON, Bytes: []byte(text)}
	case binaryTypes[t.name]:
		bytes, _ := base64.StdEncoding.DecodeString(text)
		return engine.Value{Kind: engine.Binary, Bytes: bytes}
	case strings.HasPrefix(t.name, "timestamp"):
		return engine.TextValue(isoTimestamp(text))
	default:
		return engine.TextValue(text)
	}
}

// isoTimestamp leaves the name of a zone as it is, behind a space.
func isoTimestamp(text string) string {
	date, rest, _ := strings.Cut(text, " ")
	clock, zone, _ := strings.Cut(rest, " ")
	switch {
	case zone == "UTC":
		zone = "Z"
	case zone != "" && zone[0] != '+' && zone[0] != '-':
		zone = " " + zone
	}
	return date + "T" + clock + zone
}

// list gives a row whose fields all have names of their own as an object.
func (t *dataType) list(cells []any) engine.Value {
	list := engine.Value{Kind: engine.List}
	if t.name == "row" && t.isNamed() {
		list.Kind = engine.Object
	}
	for i, cell := range cells {
		part := t.part(0)
		if t.name == "row" {
			part = t.part(i)
		}
		if list.Kind == engine.Object {
			list.Items = append(list.Items, engine.TextValue(part.name))
		}
		list.Items = append(list.Items, part.value(cell))
	}
	return list
}

func (t *dataType) isNamed() bool {
	names := map[string]bool{"": true}
	for _, part := range t.parts {
		names[part.name] = true
	}
	return len(names) > len(t.parts)
}

// object sorts a map's keys, which have no order.
func (t *dataType) object(cells map[string]any) engine.Value {
	object := engine.Value{Kind: engine.Object}
	for _, key := range slices.Sorted(maps.Keys(cells)) {
		object.Items = append(object.Items, engine.TextValue(key), t.part(1).value(cells[key]))
	}
	return object
}
