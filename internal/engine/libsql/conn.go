package libsql

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlite"
	"sqlward/internal/engine/sqlitedialect"
)

// counterSQL is not the PRAGMA, which some versions of sqld count as a write and so deny to a read-only token.
const counterSQL = "SELECT * FROM pragma_schema_version"

// A conn holds nothing on the server between calls. The HTTP client keeps its sockets alive.
type conn struct {
	db *database
	// keepsStreams is false for a server that hands out no batons, and rejects a request to close a stream.
	keepsStreams bool
	// open is the stream of a write that is under way, or nil.
	open *stream
}

func (*conn) Usable() bool { return true }

func (c *conn) Close() { c.db.client.CloseIdleConnections() }

// An answer is a statement's result or its error.
type answer struct {
	result *stmtResult
	err    error
}

// transact runs reads in one request, within any write that is under way. Otherwise their transaction
// always rolls back, since the server enforces nothing for a read-only one. It also returns the schema's change counter.
func (c *conn) transact(ctx context.Context, statements ...stmt) (counter string, answers []answer, err error) {
	counter, answers, err = c.transactOnce(ctx, statements)
	isRefused := func(a answer) bool { return hasCode(a.err, engine.StatementRefused) }
	refused := hasCode(err, engine.StatementRefused) || slices.ContainsFunc(answers, isRefused)
	if c.open != nil || !refused {
		return counter, answers, err
	}
	selects, changed := pragmasAsSelects(statements)
	if !changed {
		return counter, answers, err
	}
	return c.transactOnce(ctx, selects)
}

func (c *conn) transactOnce(ctx context.Context, statements []stmt) (counter string, answers []answer, err error) {
	// The closing statement fails if the server has ended the transaction, whatever its reason.
	opening, closing := "SAVEPOINT sqlward_read", "RELEASE sqlward_read"
	s := c.open
	if s == nil {
		opening, closing = "BEGIN", "ROLLBACK"
		s = &stream{db: c.db}
	}
	if s.unbegun != nil {
		if _, err := s.inOrder(ctx, false); err != nil {
			return "", nil, err
		}
	}
	result, err := s.batch(ctx, enclosed(opening, closing, statements), c.keepsStreams && c.open == nil)
	if err != nil {
		return "", nil, err
	}
	answers = c.db.answers(result)
	last := len(answers) - 1
	err = cmp.Or(answers[0].err, answers[1].err)
	if answers[last].err != nil {
		err = cmp.Or(err, answers[last-1].err, answers[last].err)
	}
	if err != nil {
		return "", nil, err
	}
	return answers[1].result.scalar(), answers[2:last], nil
}

// enclosed puts statements in a transaction, after the reading of the counter.
func enclosed(opening, closing string, statements []stmt) []step {
	steps := []step{{Stmt: stmt{SQL: opening}}}
	for _, statement := range slices.Concat([]stmt{{SQL: counterSQL}}, statements, []stmt{{SQL: closing}}) {
		steps = append(steps, step{Condition: after(0), Stmt: statement})
	}
	return steps
}

func (d *database) answers(result *batchResult) []answer {
	answers := make([]answer, len(result.Results))
	for i := range answers {
		answers[i].result = result.Results[i]
		switch {
		case result.Errors[i] != nil:
			answers[i].err = d.statementFailure(result.Errors[i])
		case result.Results[i] == nil:
			answers[i].err = engine.Errorf(engine.Unavailable, "the server skipped a statement")
		}
	}
	return answers
}

func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	err := c.readAtOnce(ctx, read, sink)
	needsAllRows := read.Whole || read.Probe
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Oversized && needsAllRows && c.open == nil {
		return c.readByCursor(ctx, read, sink)
	}
	return err
}

func (c *conn) readAtOnce(ctx context.Context, read engine.Read, sink engine.Sink) error {
	counter, answers, err := c.transact(ctx, stmt{read.SQL, encodeValues(read.Params)})
	switch {
	case err != nil:
		return err
	case counter != read.Basis.Catalog.Version:
		return engine.ErrStale
	case answers[0].err != nil:
		return answers[0].err
	}
	return answers[0].result.feed(sink)
}

func (c *conn) Plan(ctx context.Context, read engine.Read) (string, error) {
	return sqlitedialect.Plan(ctx, c, read)
}

// Catalog takes the counter from the first of its two requests, so a change between them makes the catalog stale rather than wrong.
func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	if known != nil {
		counter, _, err := c.transact(ctx)
		if err != nil || counter == known.Version {
			return known, err
		}
	}
	counter, answers, err := c.transact(ctx, stmt{SQL: sqlitedialect.SchemaQuery})
	if err != nil {
		return nil, err
	}
	if err := answers[0].err; err != nil {
		return nil, err
	}
	var schema engine.Rows
	if err := answers[0].result.feed(&schema); err != nil {
		return nil, err
	}
	return sqlitedialect.ReadCatalog(counter, schema, c.batch(ctx))
}

func (c *conn) Describe(ctx context.Context, table *engine.Table, _ *engine.Catalog) (*engine.Details, error) {
	return sqlitedialect.Describe(table, c.batch(ctx))
}

func (c *conn) Logic(ctx context.Context, table *engine.Table, _ *engine.Catalog) (*engine.Logic, error) {
	return sqlitedialect.Logic(table, c.batch(ctx))
}

func (c *conn) Monitor() *engine.Monitor {
	read := func(ctx context.Context, work func(sqlitedialect.Batch) error) error { return work(c.batch(ctx)) }
	m := sqlitedialect.Monitor(read)
	m.Indexing.Forecast = sqlite.Planner(read)
	return m
}

func (c *conn) batch(ctx context.Context) sqlitedialect.Batch {
	return func(queries ...string) ([]engine.Rows, error) {
		statements := make([]stmt, len(queries))
		for i, query := range queries {
			statements[i].SQL = query
		}
		_, answers, err := c.transact(ctx, statements...)
		rows := make([]engine.Rows, len(answers))
		for i, a := range answers {
			if a.err == nil {
				err = cmp.Or(err, a.result.feed(&rows[i]))
			} else if !hasCode(a.err, engine.SQLError, engine.TableNotFound, engine.StatementRefused) {
				err = cmp.Or(err, a.err)
			}
		}
		return rows, err
	}
}
