package lab

import (
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-sqlite3"
)

type hranaStmt struct {
	SQL       string
	SQLID     int `json:"sql_id"`
	Args      []hranaValue
	NamedArgs []struct {
		Name  string
		Value hranaValue
	} `json:"named_args"`
}

type hranaValue struct {
	Type   string  `json:"type"`
	Value  any     `json:"value,omitempty"`
	Base64 *string `json:"base64,omitempty"`
}

func (v hranaValue) bindable() driver.Value {
	switch v.Type {
	case "integer":
		n, _ := strconv.ParseInt(v.Value.(string), 10, 64)
		return n
	case "blob":
		blob, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(*v.Base64, "="))
		return blob
	default:
		return v.Value
	}
}

// newHranaValue also returns about how many bytes the value adds to a reply.
func newHranaValue(value driver.Value) (hranaValue, int) {
	const overhead = 30
	switch value := value.(type) {
	case int64:
		return hranaValue{Type: "integer", Value: strconv.FormatInt(value, 10)}, overhead
	case float64:
		if math.IsInf(value, 0) {
			return hranaValue{Type: "float", Value: json.RawMessage("null")}, overhead // as real servers do
		}
		return hranaValue{Type: "float", Value: value}, overhead
	case string:
		return hranaValue{Type: "text", Value: value}, overhead + len(value)
	case []byte:
		return hranaValue{Type: "blob", Base64: new(base64.RawStdEncoding.EncodeToString(value))}, overhead + len(value)
	default:
		return hranaValue{Type: "null"}, overhead
	}
}

func (s *hranaStream) text(stmt hranaStmt) string { return cmp.Or(stmt.SQL, s.stored[stmt.SQLID]) }

func (s *hranaStream) execute(ctx context.Context, stmt hranaStmt) (object, error) {
	var args []driver.NamedValue
	for i, arg := range stmt.Args {
		args = append(args, driver.NamedValue{Ordinal: i + 1, Value: arg.bindable()})
	}
	for _, arg := range stmt.NamedArgs {
		args = append(args, driver.NamedValue{Name: strings.TrimLeft(arg.Name, ":@$"), Value: arg.Value.bindable()})
	}
	result, err := s.query(ctx, s.text(stmt), args)
	if err != nil {
		return nil, err
	}
	counts, err := s.query(context.Background(), "SELECT changes(), last_insert_rowid()", nil)
	if err != nil {
		return nil, err
	}
	row := counts["rows"].([][]hranaValue)[0]
	result["affected_row_count"] = row[0].bindable()
	result["last_insert_rowid"] = row[1].Value
	return result, nil
}

func (s *hranaStream) query(ctx context.Context, sql string, args []driver.NamedValue) (object, error) {
	opened, err := s.conn.QueryContext(ctx, sql, args)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	// The driver converts values by the types in this very slice, so clearing it keeps them as they are stored.
	declared := opened.(*sqlite3.SQLiteRows).DeclTypes()
	types := slices.Clone(declared)
	clear(declared)
	columns := []object{}
	for i, name := range opened.Columns() {
		columns = append(columns, object{"name": name, "decltype": types[i]})
	}
	rows := [][]hranaValue{}
	values := make([]driver.Value, len(columns))
	for size := 0; size <= maxHranaReply || s.unbounded; {
		err := opened.Next(values)
		if errors.Is(err, io.EOF) {
			return object{"cols": columns, "rows": rows}, nil
		}
		if err != nil {
			return nil, err
		}
		row := make([]hranaValue, len(values))
		for i, value := range values {
			if text, ok := value.(string); ok && !utf8.ValidString(text) {
				return nil, errNotUTF8
			}
			var bytes int
			row[i], bytes = newHranaValue(value)
			size += bytes
		}
		rows = append(rows, row)
	}
	return nil, errReplyTooLarge
}
