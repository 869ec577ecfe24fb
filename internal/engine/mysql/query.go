package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"time"

	"sqlward/internal/engine"
)

// drainTime is how long unwanted rows are read and dropped before the query is killed instead.
const drainTime = 20 * time.Millisecond

// A query is a statement that gives rows, and what is known of them beforehand.
type query struct {
	sql    string
	params []engine.Value
	// binary asks for the binary protocol, which costs a round trip. The text protocol rounds a FLOAT to six digits.
	binary bool
	// several is true of statements of our own, whose rows come as one result.
	several bool
	// jsonColumns names those that MariaDB sends as plain text.
	jsonColumns []string
	// bitColumns names the stored ones of type BIT.
	bitColumns []string
}

var (
	errEnough  = errors.New("no more rows are wanted")
	errRounded = errors.New("a FLOAT that was not foreseen came in the text protocol")
)

func (c *conn) query(whole context.Context, q query, sink engine.Sink) error {
	ctx, abandon := context.WithCancel(whole)
	defer abandon()
	q.binary = q.binary || !q.several && !goesAsText(q.sql, q.params)
	var stopped error
	feed := func(rows driver.Rows, err error) error {
		if err != nil {
			return err
		}
		if err = c.feed(q, rows, sink); errors.Is(err, errEnough) || errors.Is(err, errRounded) {
			stopped = err
		}
		if err != nil {
			defer time.AfterFunc(drainTime, abandon).Stop()
			// Close would drain them too, but deaf to the context.
			for raw := make([]driver.Value, len(rows.Columns())); c.next(rows, raw) == nil; {
			}
		}
		_ = rows.Close() // what goes wrong after the rows that were wanted is no concern of theirs
		return err
	}
	err := c.interruptibly(ctx, func() error {
		if !q.binary {
			return feed(c.link.QueryContext(unwatched, q.sql, nil))
		}
		return c.prepared(q.sql, q.params, func(statement driver.Stmt, args []driver.NamedValue) error {
			return feed(statement.(driver.StmtQueryContext).QueryContext(unwatched, args))
		})
	})
	switch {
	case errors.Is(stopped, errEnough):
		return nil
	case stopped != nil:
		q.binary = true
		return c.query(whole, q, sink)
	default:
		return err
	}
}

// next leaves in raw the driver's own bytes, which last until it is called again.
func (c *conn) next(rows driver.Rows, raw []driver.Value) error {
	c.socket.received = 0
	return rows.Next(raw)
}

func (c *conn) feed(q query, rows driver.Rows, sink engine.Sink) error {
	columns, decoders := q.describe(rows)
	if !q.binary && slices.ContainsFunc(columns, func(column engine.ResultColumn) bool { return column.Type == "float" }) {
		return errRounded
	}
	sink.Columns(columns)
	raw, row := make([]driver.Value, len(columns)), make([]engine.Value, len(columns))
	for len(columns) > 0 {
		if err := c.next(rows, raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		size := 0
		for i, value := range raw {
			if err := decode(&row[i], value, decoders[i]); err != nil {
				return err
			}
			size += len(row[i].Bytes)
		}
		if size > engine.MaxValueBytes {
			return engine.TooLarge()
		}
		if !sink.Row(row) {
			return errEnough
		}
	}
	if results := rows.(driver.RowsNextResultSet); q.several && results.HasNextResultSet() {
		if err := results.NextResultSet(); err != nil {
			return err
		}
		return c.feed(q, rows, sink)
	}
	return nil
}

// rows runs a query of our own.
func (c *conn) rows(ctx context.Context, sql string) (rows engine.Rows, err error) {
	err = c.query(ctx, query{sql: sql}, &rows)
	return rows, err
}
