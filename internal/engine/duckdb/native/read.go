package native

import (
	"fmt"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

var readTypes = []duck.StatementType{duck.StatementTypeSelect, duck.StatementTypeExplain}

// NotARead is the error for a statement that was sent as a read, and that DuckDB takes for something else.
func NotARead() error {
	return engine.Errorf(engine.StatementRefused, "DuckDB does not take this for a read")
}

// Read runs one statement that DuckDB takes for a SELECT or an EXPLAIN. Either may still hold a COPY.
func (c *Conn) Read(sql string, params []engine.Value, sink engine.Sink) error {
	return c.read(sql, params, nil, sink)
}

// read is Read. columns, if given, stand in for those that the result reports.
func (c *Conn) read(sql string, params []engine.Value, columns []engine.ResultColumn, sink engine.Sink) error {
	res, err := c.start(sql, params, isShortSelect(sql), readTypes)
	if err != nil {
		return err
	}
	defer res.close()
	if columns == nil && res.opaque() {
		res.close() // a connection can have only one result open
		return c.read(withReadableTypes(sql, res.types), params, res.columns, sink)
	}
	if columns == nil {
		columns = res.columns
	}
	sink.Columns(columns)
	return res.feed(sink)
}

var (
	selectOpening = lazy.Regexp(`^(?i:select|from)\s`)
	shortLimit    = lazy.Regexp(`(?i)\slimit 1?\d{1,3}\s*$`)
)

// isShortSelect is true of a statement that can only be a SELECT, and that gives no more rows than DuckDB makes at once in any case.
func isShortSelect(sql string) bool {
	// In a comment, a LIMIT would bound nothing.
	return selectOpening().MatchString(sql) && shortLimit().MatchString(sql[max(len(sql)-20, 0):]) && !strings.Contains(sql, "--")
}

// withReadableTypes has DuckDB turn into JSON or text what its C interface cannot read.
func withReadableTypes(sql string, types []*dataType) string {
	columns := make([]string, len(types))
	for i, typ := range types {
		columns[i] = fmt.Sprint("#", i+1)
		switch {
		case typ.id == duck.TypeVariant || typ.opaque() && len(typ.children) > 0:
			columns[i] += "::JSON"
		case typ.opaque():
			columns[i] += "::VARCHAR"
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + sql + ")"
}
