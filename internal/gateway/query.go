package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// A Query is one statement that only reads, with the values of its placeholders. It has not been held against a catalog.
type Query struct {
	call      *Call
	sql       string
	statement *engine.Statement
	params    []engine.Value
}

// Unordered reports whether the query could have an ORDER BY, and has none.
func (q *Query) Unordered() bool { return q.statement.Plannable && !q.statement.Ordered }

// IsSelect is false of SHOW, EXPLAIN and the like.
func (q *Query) IsSelect() bool { return q.statement.Plannable }

// Parse makes the decisions about a read that need no catalog.
func (c *Call) Parse(ctx context.Context, sql string, parameters Parameters) (*Query, error) {
	statements, err := c.Gateway.inspect(ctx, sql)
	if err != nil {
		return nil, err
	}
	statement, err := c.Gateway.Level().SingleRead(sql, statements)
	if err != nil {
		return nil, err
	}
	params, err := bind(statements, parameters, c.Gateway.db.info.Placeholders)
	if err != nil {
		return nil, err
	}
	c.query = statement
	return &Query{call: c, sql: sql, statement: statement, params: params[0]}, nil
}

func (g *Gateway) inspect(ctx context.Context, sql string) ([]engine.Statement, error) {
	if err := policy.CheckText(sql, g.db.info.Syntax); err != nil {
		return nil, err
	}
	return g.db.engine.Inspect(ctx, sql)
}

// Read runs a query, if it names only what the caller may reach, until its sink has had enough.
// It may start over with another sink, and only the last one has the result.
func (s *Session) Read(ctx context.Context, query *Query, newSink func() engine.Sink) error {
	r, err := s.admit(query)
	if err != nil {
		return err
	}
	r.whole = true
	return r.into(ctx, nil, newSink)
}

// A read is a query that policy has admitted. It can be sent in more than one form.
type read struct {
	query *Query
	grant *policy.Grant
	conn  engine.Conn
	// notes are those that the reply has whichever form is answered.
	notes []string
	// shownBytes, if set, lets the engine cut a value that is longer.
	shownBytes int
	withPlan   bool
	// whole is true if the result is not cut into pages.
	whole bool
	// isProbe is true of a query of our own, whose plan nobody wants.
	isProbe bool
}

func (s *Session) admit(query *Query) (*read, error) {
	grant, err := s.Exposure.AdmitRead(query.sql, query.statement)
	if err != nil {
		return nil, err
	}
	if grant.NeedsFreshCatalog && !s.fresh {
		return nil, engine.ErrStale
	}
	notes := append(s.gateway.standingNotes(), grant.RowSecurityNotes()...)
	return &read{query: query, grant: grant, conn: s.conn(), notes: notes}, nil
}

// into runs the query with the edits that bound it. It first tries any form that lets comparisons past a view's fence,
// but shows no error of that form, which could tell of a hidden row.
func (r *read) into(ctx context.Context, bounds []sqltext.Edit, newSink func() engine.Sink) error {
	if quick, exists := r.grant.QuickEdits(r.query.statement, r.query.params); exists {
		err := r.send(ctx, quick, bounds, newSink())
		failure, coded := errors.AsType[*engine.Error](err)
		if !coded || failure.Transient || failure.Code == engine.Busy {
			return err
		}
	}
	return r.send(ctx, r.grant.Edits, bounds, newSink())
}

// send runs one form of the query, and leaves the call its notes and plan.
func (r *read) send(ctx context.Context, guards, bounds []sqltext.Edit, sink engine.Sink) error {
	call := r.query.call
	call.Notes = slices.Clip(r.notes)
	call.Plan = ""

	statement := r.query.statement
	granted, text := r.granted(guards, bounds)
	granted.Scanned = r.addScanned
	var err error
	if statement.Explains {
		err = r.sendExplain(ctx, granted, sink)
	} else {
		err = r.conn.Read(ctx, granted, sink)
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		failure.Position = text.OriginalPosition(failure.Position)
		if statement.PlansWrite {
			r.grant.ClarifyPlanning(failure)
		}
		r.grant.Clarify(failure)
	}
	if r.wantsPlan(err) {
		r.addPlan(ctx, granted)
	}
	return err
}

// granted returns one form of the query as the engine takes it.
func (r *read) granted(guards, bounds []sqltext.Edit) (engine.Read, sqltext.Rewrite) {
	statement := r.query.statement
	text := sqltext.Apply(r.query.sql, statement.Span, slices.Concat(guards, statement.Edits, bounds))
	return engine.Read{
		SQL:        text.SQL,
		Params:     r.query.params,
		Facts:      statement,
		Basis:      r.grant.Basis,
		ShownBytes: r.shownBytes,
		Whole:      r.whole,
		Probe:      r.isProbe,
	}, text
}

func (r *read) addScanned(bytes int64) {
	call := r.query.call
	if r.grant.MayShowScan() {
		call.Scanned = cmp.Or(call.Scanned, new(int64))
		*call.Scanned += bytes
	}
}
