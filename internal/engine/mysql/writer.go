package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
)

// A writer is a connection whose session may write.
type writer struct {
	*conn
	// insertedRows counts the rows that the transaction has given to tables with an AUTO_INCREMENT column.
	insertedRows float64
	// spoiled is true once a script has left settings or variables in the session, and skipsKeys while it has key checks off.
	spoiled, skipsKeys bool
	// counting is above zero within workOf, and work then holds any reading that has followed the latest statements.
	counting int
	work     *handlerWork
}

func (w *writer) Usable() bool { return !w.spoiled && w.conn.Usable() }

// Begin leaves the transaction to start with the first query.
func (w *writer) Begin(context.Context, []engine.Statement) error {
	w.insertedRows = 0
	w.transaction = wantedTransaction
	return nil
}

// Begun implements engine.LateBeginner.
func (w *writer) Begun() bool { return w.transaction != wantedTransaction }

// Exec counts the rows that triggers change by the session's counters. Those take in cascades only if Catalog.TalliesCascades.
func (w *writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (engine.Tally, error) {
	defer func() { w.ahead = nil }()
	if w.transaction == wantedTransaction && len(batch.Statements) > 0 && !slices.ContainsFunc(batch.Statements, outlastsRollback) {
		tally, err := w.execVerified(ctx, batch, sink, w.verifyOnTheWay)
		if !errors.Is(err, errUnverified) {
			return tally, err
		}
		w.rollBack()
		_ = w.Begin(ctx, nil)
	}
	return w.execVerified(ctx, batch, sink, w.verify)
}

// outlastsRollback reports whether a statement may do anything that no rollback undoes.
func outlastsRollback(statement engine.Write) bool {
	lasts := func(step engine.Step) bool {
		return step.Table.Irreversible || len(step.Table.Triggers) > 0 && !step.Table.Triggers[0].Assumed
	}
	return hasBatchToItself(statement) || statement.Facts.Irreversible || statement.Opaque || statement.Effects.Any(lasts)
}

// hasBatchToItself is true of a setting and of a schema change.
func hasBatchToItself(statement engine.Write) bool {
	return statement.Facts.Effect != engine.ChangesRows && !statement.IsQuery()
}

func (w *writer) execVerified(ctx context.Context, batch engine.Batch, sink engine.Sink, verify func(context.Context, engine.Basis) error) (engine.Tally, error) {
	if err := verify(ctx, batch.Basis); err != nil {
		return engine.Tally{}, err
	}
	if len(batch.Statements) > 0 && hasBatchToItself(batch.Statements[0]) {
		return engine.Tally{Counts: []engine.Count{{Exact: true}}}, batch.Blame(0, w.execAlone(ctx, batch.Statements[0]))
	}
	if w.skipsKeys {
		if err := refuseCascade(batch); err != nil {
			return engine.Tally{}, err
		}
	}
	if err := refuseDeepReplace(batch); err != nil {
		return engine.Tally{}, err
	}
	batch.Statements = slices.Clone(batch.Statements)
	for i, statement := range batch.Statements {
		if statement.Facts.Returns {
			batch.Statements[i].Sink = statement.SinkOr(sink)
		}
	}
	tally := engine.Tally{UsedSequence: usesSequence(batch)}
	for from := 0; from < len(batch.Statements); {
		to := from + alike(batch.Statements[from:], batch.Basis.Catalog)
		if err := w.runCounted(ctx, batch, to, &tally); err != nil {
			return engine.Tally{}, err
		}
		from = to
	}
	return tally, nil
}

func (w *writer) execAlone(ctx context.Context, statement engine.Write) error {
	if statement.Facts.Effect == engine.Configures {
		return w.configure(ctx, statement)
	}
	w.spoiled = w.spoiled || statement.Opaque
	q := query{sql: statement.SQL, params: statement.Params, compound: statement.Facts.Does(engine.Routines)}
	return w.asScriptSet(ctx, func() error {
		_, err := w.run(ctx, q, nil)
		return err
	})
}

// alike returns how many of the first statements can share one reading of the session's counters.
// The rows that one leaves unchanged could otherwise offset those that another's cascade or trigger overwrites.
func alike(statements []engine.Write, catalog *engine.Catalog) int {
	first := overwritesOthers(statements[0], catalog)
	differs := func(statement engine.Write) bool { return overwritesOthers(statement, catalog) != first }
	if at := slices.IndexFunc(statements, differs); at >= 0 {
		return at
	}
	return len(statements)
}

// runCounted runs the batch's statements from the first that is not in the tally up to an index.
func (w *writer) runCounted(ctx context.Context, batch engine.Batch, to int, tally *engine.Tally) error {
	part := batch
	part.Statements = batch.Statements[len(tally.Counts):to]
	run := func() error { return w.runAll(ctx, batch, to, tally) }
	if !w.needsCounters(part) {
		return run()
	}
	from := len(tally.Counts)
	work, err := w.workOf(ctx, run)
	if err != nil {
		return err
	}
	var own int64
	for _, count := range tally.Counts[from:] {
		own += count.Overwritten
		// The counters omit an unchanged row if the server has read the columns that are set, which it does not tell. In doubt, the reach is too high.
		if overwritesOthers(part.Statements[0], batch.Basis.Catalog) {
			own -= count.Unchanged
		}
	}
	indirect := max(work.overwritten()-own, 0)
	if indirect > 0 && mayCascadeUnseen(part) {
		tally.Uncountable = "a trigger that cannot be read changed rows, from which foreign keys may have cascaded"
	}
	tally.Indirect += indirect
	return nil
}

// Uncounted implements engine.Writer.
func (*writer) Uncounted(statement engine.Write, catalog *engine.Catalog) engine.Uncounted {
	cascades := statement.Effects.Any(func(step engine.Step) bool { return step.ByKey })
	return engine.Uncounted{Cascades: cascades && !catalog.TalliesCascades}
}

// runAll holds statements back to send them together. It sends those that wait when a check needs to see their effects.
func (w *writer) runAll(ctx context.Context, batch engine.Batch, to int, tally *engine.Tally) error {
	from := len(tally.Counts)
	checked := slices.Clone(batch.Statements[:from])
	sendWaiting := func() error {
		for len(tally.Counts) < len(checked) {
			counts, err := w.runNext(ctx, checked[len(tally.Counts):], batch.Basis.Catalog)
			tally.Counts = append(tally.Counts, counts...)
			if err != nil {
				return batch.Blame(len(tally.Counts), err)
			}
		}
		return nil
	}
	for i := from; i < to; i++ {
		statement := batch.Statements[i]
		for _, guard := range idGuards(statement, batch.Basis.Catalog) {
			ids := guard.givenIDs(statement.Params)
			if ids.probe != "" {
				if err := sendWaiting(); err != nil {
					return err
				}
			}
			if err := w.checkIDs(ctx, guard, ids, statement, batch); err != nil {
				return batch.Blame(i, err)
			}
		}
		bound := w.bind(statement.SQL, statement.Params, statement.Facts, batch.Basis.Catalog)
		statement.SQL = bound.sql
		statement.Params = bound.params
		checked = append(checked, statement)
	}
	return sendWaiting()
}

// runNext runs as many of the first statements as can share a round trip. Even with an error, it counts those that succeeded.
func (w *writer) runNext(ctx context.Context, statements []engine.Write, catalog *engine.Catalog) ([]engine.Count, error) {
	if statements[0].Facts.MayReplace {
		count, err := w.replace(ctx, statements[0], catalog)
		if err != nil {
			return nil, err
		}
		return []engine.Count{count}, nil
	}
	reported, err := w.runJoined(ctx, statements, catalog)
	counts := make([]engine.Count, len(reported))
	for i, count := range reported {
		counts[i] = statements[i].Count(count.Affected + count.Returned)
		if statements[i].Facts.Does(engine.Update) {
			counts[i].Unchanged = unchangedBy(count)
		}
	}
	return counts, err
}

// runJoined sends the statements that joinLeading takes, and returns the server's count of each that succeeded.
func (w *writer) runJoined(ctx context.Context, statements []engine.Write, catalog *engine.Catalog) ([]wire.Count, error) {
	q, sent := joinLeading(statements)
	if facts := statements[0].Facts; givesRows(facts) {
		q.catalog = catalog
		for _, ref := range facts.Tables {
			q.tables = append(q.tables, catalog.Table(ref.Name))
		}
		// A write cannot be sent again if it gives a FLOAT, so any doubt counts.
		q.binary = strings.Contains(engine.LowerASCII(q.sql), "float") || callsAnyStored(engine.Basis{Catalog: catalog, Calls: facts.Calls}) ||
			q.hasColumn(func(_ *engine.Table, column engine.Column) bool { return isFloat(column) })
	}
	w.work = nil
	if w.counting > 0 {
		q.behind = []aside{readingWork(&w.work)}
	}
	rows := &feeder{query: q, sink: newRelay(statements[:sent]), kill: func() {}}
	reported, err := w.runInItsMode(ctx, q, rows)
	if err == nil && rows.stopped != nil {
		return nil, rows.stopped
	}
	if err != nil && len(reported) == sent {
		reported = reported[:sent-1] // the last one was killed, though it gave a count
	}
	return reported, err
}

// givesRows is true of the agent's statements that have a result.
func givesRows(facts *engine.Statement) bool { return facts.Returns || facts.Plannable }

// maxJoinedBytes keeps a trip, even in hexadecimal, within the 4 MiB that the oldest server takes by default.
const maxJoinedBytes = 1 << 20

// joinLeading returns a query for the first statements, and how many it holds. That is at least one.
func joinLeading(statements []engine.Write) (q query, count int) {
	size := 0
	for _, statement := range statements {
		next := query{sql: statement.SQL, params: statement.Params}
		size += next.size()
		if statement.Facts.MayReplace || givesRows(statement.Facts) || next.travelsAlone() || size > maxJoinedBytes {
			break
		}
		q.joined = append(q.joined, next)
	}
	if len(q.joined) == 0 {
		return query{sql: statements[0].SQL, params: statements[0].Params}, 1
	}
	return q, len(q.joined)
}

// A relay is a Sink that gives each result of a script to the sink of its own statement.
type relay struct {
	waiting []engine.Sink
	current engine.Sink
}

// newRelay relies on the statements that have a sink being those that have a result.
func newRelay(statements []engine.Write) *relay {
	r := &relay{}
	for _, statement := range statements {
		if statement.Sink != nil {
			r.waiting = append(r.waiting, statement.Sink)
		}
	}
	return r
}

func (r *relay) Columns(columns []engine.ResultColumn) {
	r.current = &engine.Rows{}
	if len(r.waiting) > 0 {
		r.current = r.waiting[0]
		r.waiting = r.waiting[1:]
	}
	r.current.Columns(columns)
}

func (r *relay) Row(row []engine.Value) bool { return r.current.Row(row) }

func (w *writer) Commit(ctx context.Context) error {
	err := w.sendAsides(ctx, w.ending("COMMIT")...)
	if err != nil {
		w.Close()
	}
	return err
}

func (w *writer) Rollback() { w.rollBack() }

// Read leaves the write's transaction open.
func (w *writer) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	if err := w.verify(ctx, read.Basis); err != nil {
		return err
	}
	return w.read(ctx, w.bindRead(read), sink)
}
