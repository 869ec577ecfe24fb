package mysql

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
)

// drainTime is how long unwanted rows are read and dropped before the query is killed instead.
const drainTime = 20 * time.Millisecond

// A query is SQL to run, and what is known of its rows beforehand.
type query struct {
	sql    string
	params []engine.Value
	// joined, if set, holds several statements in the place of sql. Their rows go to one sink.
	joined []query
	// behind holds asides that follow it, unless it travels alone or fails.
	behind []aside
	// last is true if they end the transaction.
	last bool
	// compound is true of a routine, which holds semicolons and cannot be prepared.
	compound bool
	// binary is true if only the binary protocol gives its result exactly. In the other, a server rounds a FLOAT to six digits.
	binary bool
	// tables are those of the catalog whose columns it may give.
	tables  []*engine.Table
	catalog *engine.Catalog
}

func joining(texts ...string) (q query) {
	for _, sql := range texts {
		q.joined = append(q.joined, query{sql: sql})
	}
	return q
}

func (q query) statements() []query {
	if q.sql == "" {
		return q.joined
	}
	return []query{q}
}

// mustPrepare reports whether the query needs a prepared statement. A server takes only one statement in that way.
// So no semicolon of the agent's can start a second, however the server reads the quotes around it.
func (q query) mustPrepare() bool { return len(q.params) > 0 || strings.Contains(q.sql, ";") }

// maxSpelledBytes is the most of a statement and its parameters that is written out in hexadecimal.
const maxSpelledBytes = 128 << 10

// travelsAlone reports whether the query needs round trips of its own.
func (q query) travelsAlone() bool {
	return q.compound || q.binary || q.mustPrepare() && q.size() > maxSpelledBytes
}

func (q query) size() int {
	const perParameter = 64
	size := len(q.sql)
	for _, param := range q.params {
		size += len(param.Bytes) + perParameter
	}
	return size
}

// variables counts those that asText fills: one for the SQL, and one for each parameter.
func (q query) variables() int {
	if !q.mustPrepare() || q.travelsAlone() {
		return 0
	}
	return 1 + len(q.params)
}

// variableNames returns so many names that start alike.
func variableNames(start string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = "@" + start + strconv.Itoa(i)
	}
	return names
}

// asText returns the statements that run a query within a trip. One that must be prepared goes through variables.
func (q query) asText(variable string) []string {
	if !q.mustPrepare() {
		return []string{q.sql}
	}
	names := variableNames(variable, 1+len(q.params))
	assignments := []string{names[0] + " = " + spelled(engine.TextValue(q.sql))}
	for i, param := range q.params {
		assignments = append(assignments, names[i+1]+" = "+spelled(param))
	}
	execute := "EXECUTE " + variable
	if len(q.params) > 0 {
		execute += " USING " + strings.Join(names[1:], ", ")
	}
	return []string{"SET " + strings.Join(assignments, ", "), "PREPARE " + variable + " FROM " + names[0], execute}
}

func emptying(variable string, count int) string {
	return "SET " + strings.Join(variableNames(variable, count), " = NULL, ") + " = NULL"
}

// spelled returns a literal of the type that the binary protocol gives a parameter. No sql_mode can make SQL of it.
func spelled(param engine.Value) string {
	switch _, unsigned := wire.Unsigned(param); {
	case param.Kind == engine.Null:
		return "NULL"
	case param.Kind == engine.Bool || param.Kind == engine.Integer:
		return strconv.FormatInt(param.Int, 10)
	case unsigned:
		return "CAST(" + string(param.Bytes) + " AS UNSIGNED)"
	case param.Kind == engine.Float:
		return strconv.FormatFloat(param.Float, 'e', -1, 64)
	case param.Kind == engine.Binary:
		return "_binary x'" + hex.EncodeToString(param.Bytes) + "'"
	default:
		return "_utf8mb4 x'" + hex.EncodeToString(param.Bytes) + "'"
	}
}

// query runs q and gives its rows to sink.
func (c *conn) query(ctx context.Context, q query, sink engine.Sink) error {
	killable, kill := context.WithCancel(ctx)
	defer kill()
	rows := &feeder{query: q, sink: sink, kill: kill}
	_, err := c.run(killable, q, rows)
	switch {
	case rows.stopped == nil:
		return err
	case errors.Is(rows.stopped, errSinkFull):
		return nil // what went wrong after the rows that were wanted does not matter
	case errors.Is(rows.stopped, errRoundedFloat) && !q.last:
		q.binary = true
		return c.query(ctx, q, sink)
	default:
		return rows.stopped
	}
}

// rows runs a query of our own, and returns its whole result as text. Each row is sure to have at least width values.
func (c *conn) rows(ctx context.Context, width int, sql string) (engine.Rows, error) {
	var rows engine.Rows
	err := c.sendAsides(ctx, keeping(&rows, width, sql))
	return rows, err
}

// keeping returns the aside that gives a query's result to rows.
func keeping(rows *engine.Rows, width int, sql string) aside {
	return aside{sql: sql, width: width, take: func(result engine.Rows) error {
		*rows = result
		return nil
	}}
}

var (
	errSinkFull     = errors.New("no more rows are wanted")
	errRoundedFloat = errors.New("a query in the text protocol gave a FLOAT")
)

// A feeder decodes a query's rows for a sink.
type feeder struct {
	query    query
	sink     engine.Sink
	decoders []decoder
	// takesRounded is true if six digits of a FLOAT will do.
	takesRounded bool
	// stopped tells why further rows are dropped, or is nil.
	stopped error
	// kill stops the query on the server. It does nothing once the query has ended.
	kill func()
}

func (f *feeder) stop(reason error) {
	f.stopped = reason
	time.AfterFunc(drainTime, f.kill)
}

func (f *feeder) Columns(sent []wire.Column) {
	if f.stopped != nil {
		return
	}
	isRounded := func(column wire.Column) bool { return column.Type == "float" }
	if slices.ContainsFunc(sent, isRounded) && !f.query.travelsAlone() && !f.takesRounded {
		f.stop(errRoundedFloat)
		return
	}
	columns := make([]engine.ResultColumn, len(sent))
	f.decoders = make([]decoder, len(sent))
	for i, column := range sent {
		if strings.HasSuffix(column.Type, "text") && f.query.isStored(column.Name, f.query.holdsJSON) {
			column.Type = "json"
		}
		columns[i] = engine.ResultColumn{Name: column.Name, Type: column.Type}
		f.decoders[i] = f.query.decoderFor(column)
	}
	f.sink.Columns(columns)
}

func (f *feeder) Row(row []engine.Value) {
	if f.stopped != nil {
		return
	}
	if err := decodeRow(row, f.decoders); err != nil {
		f.stop(err)
	} else if !f.sink.Row(row) {
		f.stop(errSinkFull)
	}
}
