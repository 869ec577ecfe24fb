package gateway

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// A Probe is a query of our own about the data. It passes the guard like the caller's, and so can tell nothing that the caller could not ask.
type Probe struct {
	// SQL has its placeholders as Bind or Query.Numbered writes them. Each may come any number of times, or not at all.
	SQL    string
	Values []engine.Value
	// MaxRows bounds the result, and Time, if set, the wait.
	MaxRows int
	Time    time.Duration
	// MinRows is how many rows ProbeRows keeps however long they are.
	MinRows int
}

// ErrOutOfTime is the error of a probe that took longer than its own Time.
var ErrOutOfTime = errors.New("the probe ran out of time")

// probedBytes is as much of a value as a probe is sure to get.
const probedBytes = 1 << 20

// Bind adds a value to a probe, and returns its placeholder.
func (c *Call) Bind(probe *Probe, value engine.Value) string {
	probe.Values = append(slices.Clip(probe.Values), value)
	return c.Gateway.db.info.Syntax.Placeholder(len(probe.Values)) + " "
}

// Numbered returns a query's text with a number in each placeholder, and the values by their number.
func (q *Query) Numbered() (sql string, values []engine.Value) {
	if len(q.statement.Repeats) == 0 {
		return q.statement.Of(q.sql), nil
	}
	return sqltext.Apply(q.sql, q.statement.Span, q.statement.Repeats).SQL, q.params
}

// Probe feeds a probe's rows to a sink. Only the last sink has the result, and after an error a probe that will not stop may still feed it.
// Unlike the rest of a Call, it is safe for concurrent use.
func (c *Call) Probe(ctx context.Context, probe Probe, newSink func() engine.Sink) error {
	if probe.Time == 0 {
		return c.probe(ctx, probe, newSink)
	}
	bounded, cancel := context.WithTimeout(ctx, probe.Time+c.Gateway.db.info.Overhead)
	defer cancel()
	err := ErrOutOfTime
	ended := await(bounded, func() {
		defer c.Survive()
		err = c.probe(bounded, probe, newSink)
	})
	switch {
	case ended && err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		return ErrOutOfTime
	default:
		c.Gateway.db.log.Debug("a probe has failed", "tool", c.request.Tool, "cause", err)
		return err
	}
}

func (c *Call) probe(ctx context.Context, probe Probe, newSink func() engine.Sink) error {
	query, err := c.Gateway.parseOwn(ctx, probe)
	if err != nil {
		return err
	}
	return c.Use(ctx, AnyCatalog, func(s *Session) error {
		r, err := s.admit(query)
		if err != nil {
			return err
		}
		r.isProbe = true
		r.shownBytes = probedBytes
		return r.into(ctx, policy.Taking(query.statement, int64(probe.MaxRows), 0).Edits, newSink)
	})
}

// parseOwn is Call.Parse for a query of our own, which belongs to no call.
func (g *Gateway) parseOwn(ctx context.Context, probe Probe) (*Query, error) {
	sql, params := probe.inDialect(g.db.info.Syntax)
	statements, err := g.inspect(ctx, sql)
	if err != nil {
		return nil, err
	}
	statement, err := policy.ReadOnly.SingleRead(sql, statements)
	if err != nil {
		return nil, err
	}
	if len(statement.Placeholders) != len(params) {
		return nil, engine.Errorf(engine.Internal, "a probe has %d placeholders for %d values", len(statement.Placeholders), len(params))
	}
	return &Query{call: &Call{Gateway: g}, sql: sql, statement: statement, params: params}, nil
}

// inDialect returns the SQL with the engine's own placeholders, and a value for each.
func (p Probe) inDialect(syntax sqltext.Syntax) (sql string, params []engine.Value) {
	if len(p.Values) == 0 {
		return p.SQL, nil
	}
	whole := sqltext.Span{End: len(p.SQL)}
	var edits []sqltext.Edit
	var used []int
	for _, term := range syntax.Terms(p.SQL, whole) {
		number, _ := strconv.Atoi(term.Text[1:])
		if term.Kind != sqltext.Placeholder || number < 1 || number > len(p.Values) {
			continue
		}
		mark := "?"
		if strings.Contains(syntax.Sigils, mark) {
			used = append(used, number)
		} else {
			used = engine.Union(used, []int{number})
			mark = "$" + strconv.Itoa(slices.Index(used, number)+1)
		}
		edits = append(edits, sqltext.Edit{Span: term.Span, Text: mark})
	}
	for _, number := range used {
		params = append(params, p.Values[number-1])
	}
	return sqltext.Apply(p.SQL, whole, edits).SQL, params
}

// ProbeRows is Probe for a result that is kept. It stops short of MaxRows only once it has been given readBytes.
func (c *Call) ProbeRows(ctx context.Context, probe Probe) (*Kept, error) {
	var kept *Kept
	err := c.Probe(ctx, probe, func() engine.Sink {
		kept = &Kept{minRows: probe.MinRows}
		return kept
	})
	if err != nil {
		return nil, err
	}
	return kept, nil
}

const (
	readBytes = 8 << 20
	// keptBytes is as much of a text as is kept.
	keptBytes = 4 << 10
)

// Kept is a Sink that holds a result.
type Kept struct {
	Heads []engine.ResultColumn
	Rows  [][]engine.Value
	// Cut is true if it has turned rows away.
	Cut bool

	minRows, bytes int
}

// Columns implements engine.Sink.
func (k *Kept) Columns(columns []engine.ResultColumn) { k.Heads = columns }

// Row implements engine.Sink.
func (k *Kept) Row(row []engine.Value) bool {
	k.Cut = k.bytes > readBytes && len(k.Rows) >= k.minRows
	if k.Cut {
		return false
	}
	row = slices.Clone(row)
	for i := range row {
		row[i] = row[i].Bare()
		k.bytes += len(row[i].Bytes)
		if row[i].Kind != engine.JSON {
			row[i].Bytes = row[i].Bytes[:min(len(row[i].Bytes), keptBytes)]
		}
	}
	k.Rows = append(k.Rows, engine.CloneRow(row))
	return true
}
