package result

import (
	"slices"
	"strconv"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// Format is the shape of a page.
type Format string

// The formats.
const (
	Rows    Format = "rows"
	Objects Format = "objects"
	Table   Format = "table"
)

// Formats lists every format.
var Formats = []string{string(Rows), string(Objects), string(Table)}

// A layout writes one format.
type layout interface {
	// heading is the part of the reply that depends on the columns alone.
	heading() []byte
	appendRow(rows []byte, e *encoder, row []engine.Value) []byte
	assemble(rows []byte, s Summary) []byte
}

// A Summary is all that a page says beside its columns and rows.
type Summary struct {
	RowCount int
	More     bool
	// Limit and NextOffset are set if another page can be asked for.
	Limit      int
	NextOffset int64
	Elapsed    time.Duration
	Scanned    *int64
	Warnings   []string
	Notes      []string
	Plan       string
}

// appendCounts writes the counts as name and value pairs, with open before each name and equals after it.
func (s Summary) appendCounts(out []byte, open, equals string) []byte {
	field := func(name string) []byte { return append(append(append(out, open...), name...), equals...) }
	out = strconv.AppendInt(field("row_count"), int64(s.RowCount), 10)
	out = strconv.AppendBool(field("has_more"), s.More)
	if s.Limit > 0 {
		out = strconv.AppendInt(field("limit"), int64(s.Limit), 10)
		out = strconv.AppendInt(field("next_offset"), s.NextOffset, 10)
	}
	if s.Scanned != nil {
		out = strconv.AppendInt(field("scanned_bytes"), *s.Scanned, 10)
	}
	return appendFloat(field("elapsed_ms"), Milliseconds(s.Elapsed))
}

func newLayout(format Format, columns []engine.ResultColumn) layout {
	names, types := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		names[i], types[i] = column.Name, column.Type
	}
	if format == Table {
		return newTableLayout(names)
	}
	l := &jsonLayout{}
	if format == Objects {
		names = sqltext.Distinct(names)
		l.keys = NewKeys(names)
	}
	l.head = appendStrings([]byte(`{"columns":`), names)
	if slices.ContainsFunc(types, func(name string) bool { return name != "" }) {
		l.head = appendStrings(append(l.head, `,"types":`...), types)
	}
	return l
}

// jsonLayout writes rows as arrays, or as objects if it has keys.
type jsonLayout struct {
	head []byte
	keys Keys
}

func (l *jsonLayout) heading() []byte { return l.head }

func (l *jsonLayout) appendRow(rows []byte, e *encoder, row []engine.Value) []byte {
	if len(rows) > 0 {
		rows = append(rows, ',')
	}
	if l.keys == nil {
		return e.appendList(rows, row)
	}
	return l.keys.appendObject(rows, e, row)
}

// Keys are the names of a result's columns, ready to be written before their values.
type Keys [][]byte

// NewKeys takes names that are distinct.
func NewKeys(names []string) Keys {
	keys := make(Keys, len(names))
	for i, name := range names {
		keys[i] = append(appendString(nil, name), ':')
	}
	return keys
}

// AppendObject appends a row as one JSON object, on one line.
func (k Keys) AppendObject(out []byte, row []engine.Value) []byte {
	return k.appendObject(out, new(encoder), row)
}

func (k Keys) appendObject(out []byte, e *encoder, row []engine.Value) []byte {
	out = append(out, '{')
	for i := range row {
		if i > 0 {
			out = append(out, ',')
		}
		out = e.appendValue(append(out, k[i]...), &row[i])
	}
	return append(out, '}')
}

func (l *jsonLayout) assemble(rows []byte, s Summary) []byte {
	out := append(make([]byte, 0, len(l.head)+len(rows)+len(s.Plan)+summaryReserve), l.head...)
	out = s.appendCounts(out, `,"`, `":`)
	if len(s.Warnings) > 0 {
		out = appendStrings(append(out, `,"warnings":`...), s.Warnings)
	}
	if len(s.Notes) > 0 {
		out = appendStrings(append(out, `,"notes":`...), s.Notes)
	}
	if s.Plan != "" {
		out = appendString(append(out, `,"plan":`...), s.Plan)
	}
	out = append(out, `,"rows":[`...)
	out = append(out, rows...)
	return append(out, "]}"...)
}
