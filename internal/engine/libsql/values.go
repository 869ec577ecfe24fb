package libsql

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
)

func encodeValues(params []engine.Value) []value {
	values := make([]value, len(params))
	for i, param := range params {
		param = sqlitedialect.Bindable(param)
		switch param.Kind {
		case engine.Integer:
			values[i] = value{Type: "integer", Value: strconv.AppendQuote(nil, param.String())}
		case engine.Float:
			// JSON has no infinity.
			values[i] = value{Type: "float", Value: strconv.AppendFloat(nil, max(min(param.Float, math.MaxFloat64), -math.MaxFloat64), 'e', -1, 64)}
		case engine.Text:
			values[i] = value{Type: "text", Value: json.AppendEscape(nil, param.String(), 0), notUTF8: !utf8.Valid(param.Bytes)}
		case engine.Binary:
			values[i] = value{Type: "blob", Base64: new(base64.RawStdEncoding.EncodeToString(param.Bytes))}
		default:
			values[i] = value{Type: "null"}
		}
	}
	return values
}

// decode borrows the reply's text where it can.
func (v *value) decode() (decoded engine.Value, err error) {
	switch text := bytes.Trim(v.Value, `"`); v.Type {
	case "null":
	case "integer":
		decoded.Kind = engine.Integer
		decoded.Int, err = strconv.ParseInt(string(text), 10, 64)
	case "float":
		if string(text) == "null" || len(text) == 0 {
			return decoded, engine.Errorf(engine.SQLError, "the result holds an infinite number, whose sign the server does not send").
				WithHint("Cast that column to TEXT.")
		}
		decoded.Kind = engine.Float
		decoded.Float, err = strconv.ParseFloat(string(text), 64)
		if errors.Is(err, strconv.ErrRange) {
			err = nil
		}
	case "text":
		decoded.Kind = engine.Text
		decoded.Bytes = text
		if bytes.IndexByte(text, '\\') >= 0 {
			decoded.Bytes = json.AppendUnescape(nil, v.Value, 0)
		}
	case "blob":
		if v.Base64 == nil {
			return decoded, errNotHrana()
		}
		decoded.Kind = engine.Binary
		// Servers differ on padding.
		decoded.Bytes, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(*v.Base64, "="))
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return decoded, errNotHrana()
	}
	return decoded, nil
}

// scalar returns the text of a result's one value, or "".
func (r *stmtResult) scalar() string {
	if len(r.Rows) == 0 || len(r.Rows[0]) == 0 {
		return ""
	}
	return string(bytes.Trim(r.Rows[0][0].Value, `"`))
}

// feed gives a result to a sink.
func (r *stmtResult) feed(sink engine.Sink) error {
	sink.Columns(resultColumns(r.Columns))
	row := make([]engine.Value, len(r.Columns))
	for _, values := range r.Rows {
		if err := decodeRow(row, values); err != nil || !sink.Row(row) {
			return err
		}
	}
	return nil
}

func resultColumns(sent []column) []engine.ResultColumn {
	columns := make([]engine.ResultColumn, len(sent))
	for i, column := range sent {
		columns[i] = engine.ResultColumn{Name: column.Name, Type: strings.ToLower(column.Type)}
	}
	return columns
}

func decodeRow(row []engine.Value, values []value) (err error) {
	if len(values) != len(row) {
		return errNotHrana()
	}
	for i := range values {
		row[i], err = values[i].decode()
		if err != nil {
			return err
		}
	}
	return nil
}
