package mysql

import (
	"context"
	"errors"
	"slices"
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
	// script is true if we joined several statements ourselves. Their rows go to one sink.
	script bool
	// compound is true of a routine, which holds semicolons and cannot be prepared.
	compound bool
	// floats is true if the result may have a FLOAT, which a server rounds to six digits unless the query is prepared.
	floats bool
	// jsonColumns names the stored columns of JSON, which MariaDB sends as plain text.
	jsonColumns []string
	// bitColumns names the stored columns of type BIT.
	bitColumns []string
}

// mustPrepare reports whether the query needs a prepared statement, which costs a round trip. A server takes only one statement
// in that way. So no semicolon of the agent's can start a second, however the server reads the quotes around it.
func (q query) mustPrepare() bool {
	return len(q.params) > 0 || q.floats || !q.script && strings.Contains(q.sql, ";")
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
	case errors.Is(rows.stopped, errRoundedFloat):
		q.floats = true
		return c.query(ctx, q, sink)
	default:
		return rows.stopped
	}
}

// rows runs a query of our own, and returns its whole result as text. Each row is sure to have at least width values.
func (c *conn) rows(ctx context.Context, width int, sql string) (engine.Rows, error) {
	var rows engine.Rows
	if err := c.query(ctx, query{sql: sql}, &rows); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return len(row) < width }) {
		return nil, engine.Errorf(engine.SQLError, "%s", wire.ErrMalformed)
	}
	return rows, nil
}

var (
	errSinkFull     = errors.New("no more rows are wanted")
	errRoundedFloat = errors.New("a query that was not prepared gave a FLOAT")
)

// A feeder decodes a query's rows for a sink.
type feeder struct {
	query    query
	sink     engine.Sink
	decoders []decoder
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
	isFloat := func(column wire.Column) bool { return column.Type == "float" }
	if slices.ContainsFunc(sent, isFloat) && !f.query.mustPrepare() {
		f.stop(errRoundedFloat)
		return
	}
	columns := make([]engine.ResultColumn, len(sent))
	f.decoders = make([]decoder, len(sent))
	for i, column := range sent {
		if strings.HasSuffix(column.Type, "text") && f.query.isStored(column.Name, f.query.jsonColumns) {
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
