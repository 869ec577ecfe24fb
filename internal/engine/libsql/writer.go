package libsql

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
)

// rollbackTime bounds the wait for a ROLLBACK. The server would expire the transaction anyway.
const rollbackTime = 2 * time.Second

type writer struct {
	*conn
	// orphans holds the counts from the start of a write that has foreign keys off. Otherwise it is nil.
	orphans sqlitedialect.Orphans
}

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &writer{conn: c}, nil
}

// Begin leaves the transaction to start with the next request.
func (w *writer) Begin(ctx context.Context, script []engine.Statement) (err error) {
	w.open = &stream{db: w.db, unbegun: []stmt{{SQL: sqlitedialect.KeysPragma(script)}, {SQL: "BEGIN IMMEDIATE"}}}
	w.orphans = nil
	if !sqlitedialect.SuspendsKeys(script) {
		return nil
	}
	w.orphans, err = sqlitedialect.CountOrphans(w.batch(ctx))
	if err != nil {
		w.Rollback()
	}
	return err
}

// Begun implements engine.LateBeginner.
func (w *writer) Begun() bool { return w.open.unbegun == nil }

// Exec is one request, unless foreign keys are suspended.
func (w *writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (engine.Tally, error) {
	request := []stmt{{SQL: counterSQL}}
	groups := make([][]stmt, len(batch.Statements))
	for i, statement := range batch.Statements {
		groups[i] = withCounts(statement, batch.Basis.Catalog)
		request = append(request, groups[i]...)
	}
	if batch.Last && batch.Dry && w.orphans == nil {
		for _, table := range sqlitedialect.DeferringTables(batch.Basis.Catalog) {
			request = append(request, stmt{SQL: "PRAGMA foreign_key_check(" + sqlitedialect.Syntax.Quote(table.Name) + ")"})
		}
	}
	results, err := w.open.inOrder(ctx, false, request...)
	if len(results) == 0 {
		return engine.Tally{}, err
	}
	if len(batch.Statements) > 0 && results[0].scalar() != batch.Basis.Catalog.Version {
		return engine.Tally{}, engine.ErrStale
	}
	results = results[1:]
	var tally engine.Tally
	for i, group := range groups {
		if len(results) < len(group) {
			return engine.Tally{}, batch.Blame(i, err)
		}
		if err := addTo(&tally, batch.Statements[i], results[:len(group)], batch.Statements[i].SinkOr(sink)); err != nil {
			return engine.Tally{}, batch.Blame(i, err)
		}
		results = results[len(group):]
	}
	switch {
	case err != nil:
		return engine.Tally{}, err
	case slices.ContainsFunc(results, func(check *stmtResult) bool { return len(check.Rows) > 0 }):
		return engine.Tally{}, sqlitedialect.DeferredViolation()
	case batch.Last && w.orphans != nil:
		return tally, w.orphans.CheckNoMore(w.batch(ctx))
	default:
		return tally, nil
	}
}

// withCounts follows a statement with a query for its count, which tursodb does not report.
// If it has a gauge, the two go between two readings of that.
func withCounts(statement engine.Write, catalog *engine.Catalog) []stmt {
	own := stmt{SQL: statement.SQL, Args: encodeValues(statement.Params)}
	count := stmt{SQL: "SELECT changes()"}
	gauge := stmt{SQL: sqlitedialect.Gauge(catalog, statement)}
	if gauge.SQL == "" {
		return []stmt{own, count}
	}
	return []stmt{gauge, own, count, gauge}
}

// addTo reads the results of what withCounts gave for a statement.
func addTo(tally *engine.Tally, statement engine.Write, results []*stmtResult, sink engine.Sink) error {
	number := func(result *stmtResult) int64 {
		n, _ := strconv.ParseInt(result.scalar(), 10, 64)
		return n
	}
	var growth int64
	if gauged := len(results) == 4; gauged {
		growth = number(results[3]) - number(results[0])
		results = results[1:3]
	}
	affected := number(results[1])
	tally.Counts = append(tally.Counts, statement.Count(affected))
	tally.Indirect += max(growth-affected, 0)
	if len(results[0].Columns) == 0 {
		return nil
	}
	return results[0].feed(sink)
}

// Uncounted implements engine.Writer. SQLite gives one count for the rows that a statement adds and those that it replaces.
func (*writer) Uncounted(statement engine.Write, _ *engine.Catalog) engine.Uncounted {
	return engine.Uncounted{Overwrites: statement.Replaces}
}

// Commit rolls back in the same request, since a COMMIT that fails leaves the transaction open.
func (w *writer) Commit(ctx context.Context) error {
	defer func() { w.open = nil }()
	if !w.Begun() {
		return nil // nothing has run
	}
	steps := []step{
		{Stmt: stmt{SQL: "COMMIT"}},
		{Condition: &condition{Type: "error", Step: 0}, Stmt: stmt{SQL: "ROLLBACK"}},
	}
	result, err := w.open.batch(ctx, steps, w.keepsStreams)
	if err != nil {
		return err
	}
	return w.db.answers(result)[0].err
}

// Rollback can do nothing for a stream whose baton was lost with a request. The server then ends it in its own time.
func (w *writer) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), rollbackTime)
	defer cancel()
	if w.open.unanswered {
		w.open.unbegun = nil
	}
	if !w.Begun() {
		w.open.close(ctx)
	} else if w.open.baton != nil || !w.keepsStreams {
		_, _ = w.open.inOrder(ctx, w.keepsStreams, stmt{SQL: "ROLLBACK"})
	}
	w.open = nil
}
