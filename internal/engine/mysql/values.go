package mysql

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
)

// A decoder makes a value of what the driver leaves as bytes.
type decoder func([]byte) engine.Value

func (q query) describe(rows driver.Rows) ([]engine.ResultColumn, []decoder) {
	names := rows.Columns()
	columns, decoders := make([]engine.ResultColumn, len(names)), make([]decoder, len(names))
	for i, name := range names {
		typ := strings.ToLower(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		if strings.HasSuffix(typ, "text") && slices.Contains(q.jsonColumns, name) {
			typ = "json"
		}
		columns[i], decoders[i] = engine.ResultColumn{Name: name, Type: typ}, decoderFor(typ)
	}
	return columns, decoders
}

func decoderFor(typ string) decoder {
	switch typ {
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "geometry", "vector", "":
		return func(raw []byte) engine.Value { return engine.Value{Kind: engine.Binary, Bytes: raw} }
	case "json":
		return document
	case "bit":
		return bits
	case "datetime", "time":
		return moment
	case "timestamp":
		return instant
	default:
		return text
	}
}

func decode(value driver.Value, fromBytes decoder) engine.Value {
	switch value := value.(type) {
	case int64:
		return engine.Value{Kind: engine.Integer, Int: value}
	case float64:
		return engine.Value{Kind: engine.Float, Float: value}
	case float32:
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(float64(value), 'g', -1, 32), 64)
		return engine.Value{Kind: engine.Float, Float: shortest}
	case []byte:
		return fromBytes(value)
	default:
		return engine.Value{}
	}
}

func text(raw []byte) engine.Value { return engine.Value{Kind: engine.Text, Bytes: raw} }

func document(raw []byte) engine.Value {
	if !json.Valid(raw) {
		return text(raw)
	}
	return engine.Value{Kind: engine.JSON, Bytes: raw}
}

// bits gives the number that a BIT column holds.
func bits(raw []byte) engine.Value {
	var number uint64
	for _, b := range raw {
		number = number<<8 | uint64(b)
	}
	if int64(number) < 0 {
		return text(strconv.AppendUint(nil, number, 10))
	}
	return engine.Value{Kind: engine.Integer, Int: int64(number)}
}

// moment leaves a zero date as it is stored, but for the T.
func moment(raw []byte) engine.Value {
	if bytes.IndexByte(raw, '.') >= 0 {
		raw = bytes.TrimSuffix(bytes.TrimRight(raw, "0"), []byte("."))
	}
	return text(bytes.Replace(raw, []byte(" "), []byte("T"), 1))
}

// instant is in the session's zone, UTC. A zero one is no instant, and so has no offset.
func instant(raw []byte) engine.Value {
	value := moment(raw)
	if !bytes.HasPrefix(raw, []byte("0000")) {
		value.Bytes = append(value.Bytes, "+00:00"...)
	}
	return value
}

// arguments sends a number as text if neither an integer nor a double holds every digit of it.
func arguments(params []engine.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(params))
	for i, param := range params {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: argument(param)}
	}
	return args
}

func argument(param engine.Value) driver.Value {
	written := string(param.Bytes)
	switch param.Kind {
	case engine.Null:
		return nil
	case engine.Bool, engine.Integer:
		return param.Int
	case engine.Number:
		if unsigned, err := strconv.ParseUint(written, 10, 64); err == nil {
			return unsigned
		}
		if double, err := strconv.ParseFloat(written, 64); err == nil && strconv.FormatFloat(double, 'f', -1, 64) == strings.TrimSuffix(strings.TrimRight(written, "0"), ".") {
			return double
		}
	default:
	}
	return written
}
