package mysql

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/engine/sqltext"
)

// A decoder makes a value of the bytes that a server sent. A nil one leaves them as text.
type decoder func([]byte) (engine.Value, error)

// isStored reports whether a result column is a stored column of some kind, and not an expression with such a name as its alias.
func (q query) isStored(name string, suits func(*engine.Table, engine.Column) bool) bool {
	isIt := func(table *engine.Table, column engine.Column) bool {
		return strings.EqualFold(column.Name, name) && suits(table, column)
	}
	if !q.hasColumn(isIt) {
		return false
	}
	aliasMayFollow := false
	for token := range Syntax.Tokens(q.sql, 0) {
		if aliasMayFollow && strings.EqualFold(token.Name(), name) {
			return false
		}
		keyword := token.Kind == sqltext.Word && Syntax.Reserved(strings.ToLower(token.Text))
		aliasMayFollow = token.Is("as") || token.Is(")") || token.Kind != sqltext.Symbol && !keyword
	}
	return true
}

func (q query) decoderFor(column wire.Column) decoder {
	switch column.Type {
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "geometry", "vector", "":
		return func(raw []byte) (engine.Value, error) { return engine.Value{Kind: engine.Binary, Bytes: raw}, nil }
	case "json":
		return func(raw []byte) (engine.Value, error) { return jsonValue(raw), nil }
	case "datetime", "time":
		return func(raw []byte) (engine.Value, error) { return isoTime(raw), nil }
	case "timestamp":
		return func(raw []byte) (engine.Value, error) { return isoTimestamp(raw), nil }
	case "bit":
		return bitColumn{name: column.Name, width: column.Width, stored: q.isStored(column.Name, holdsBits)}.decode
	default:
		return nil
	}
}

// decodeRow replaces, in place, the bytes that a server sent with the values that they stand for.
func decodeRow(row []engine.Value, decoders []decoder) error {
	size := 0
	for i, decode := range decoders {
		if decode != nil && row[i].Kind == engine.Text {
			value, err := decode(row[i].Bytes)
			if err != nil {
				return err
			}
			row[i] = value
		}
		size += len(row[i].Bytes)
	}
	if size > engine.MaxValueBytes {
		return engine.TooLarge()
	}
	return nil
}

func textValue(raw []byte) engine.Value { return engine.Value{Kind: engine.Text, Bytes: raw} }

func jsonValue(raw []byte) engine.Value {
	if !json.Valid(raw) {
		return textValue(raw)
	}
	return engine.Value{Kind: engine.JSON, Bytes: raw}
}

// A bitColumn gives numbers. A server sends a stored BIT as its bytes, but some computed ones as decimal digits, and does not say which.
type bitColumn struct {
	name string
	// width is in bits.
	width  uint32
	stored bool
}

func (c bitColumn) decode(raw []byte) (engine.Value, error) {
	var asBytes uint64
	for _, b := range raw {
		asBytes = asBytes<<8 | uint64(b)
	}
	asDigits, err := strconv.ParseUint(string(raw), 10, 64)
	mayBeDigits := !c.stored && err == nil && asDigits>>c.width == 0 && (raw[0] != '0' || len(raw) == 1)
	mayBeBytes := len(raw) == int(c.width+7)/8 && asBytes>>c.width == 0
	switch {
	case mayBeDigits && mayBeBytes:
		return engine.Value{}, engine.Errorf(engine.SQLError, "the server sent the BIT value %q in a form that could mean two numbers", c.name).
			WithHint("Select it with CAST(… AS UNSIGNED).")
	case mayBeDigits:
		return wire.UnsignedValue(asDigits), nil
	default:
		return wire.UnsignedValue(asBytes), nil
	}
}

// isoTime puts a T between a date and its time, and drops the zeros that end a fraction. A zero date stays zero.
func isoTime(raw []byte) engine.Value {
	if bytes.IndexByte(raw, '.') >= 0 {
		raw = bytes.TrimSuffix(bytes.TrimRight(raw, "0"), []byte("."))
	}
	return textValue(bytes.Replace(raw, []byte(" "), []byte("T"), 1))
}

// isoTimestamp adds the offset of the session's zone, UTC. A zero timestamp is no point in time, and so gets none.
func isoTimestamp(raw []byte) engine.Value {
	value := isoTime(raw)
	if !bytes.HasPrefix(raw, []byte("0000")) {
		value.Bytes = append(value.Bytes, "+00:00"...)
	}
	return value
}
