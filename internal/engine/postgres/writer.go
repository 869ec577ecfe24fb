package postgres

import (
	"context"
	"maps"
	"slices"

	"sqlward/internal/engine"
)

var (
	beginWrite    = step{sql: "BEGIN READ WRITE"}
	checkDeferred = step{sql: "SET CONSTRAINTS ALL IMMEDIATE", keepPrepared: true}
	commit        = step{sql: "COMMIT", keepPrepared: true}
)

// openWriteSQL bounds waits, since a schema change that waits for its lock has every later reader queue behind it.
const openWriteSQL = `SELECT pg_catalog.current_setting('track_counts')::bool, pg_catalog.pg_backend_pid(),
	pg_catalog.set_config('lock_timeout', '` + lockWait + `', true),
	pg_catalog.set_config('idle_in_transaction_session_timeout', '30s', true),
	pg_catalog.set_config('sqlward.search_path', pg_catalog.current_setting('search_path'), true)`

const lockWait = "2s"

// A transaction that draws from a sequence keeps a lock on it, and a stronger one if it has renewed it.
const usedSequenceSQL = `
	SELECT EXISTS (SELECT FROM pg_catalog.pg_locks JOIN pg_catalog.pg_sequence ON seqrelid = relation
		WHERE pid = pg_catalog.pg_backend_pid() GROUP BY relation
		HAVING bool_or(mode = 'RowExclusiveLock') AND NOT bool_or(mode IN ('ShareRowExclusiveLock', 'AccessExclusiveLock')))`

type writer struct {
	*conn
	// counted holds the tables that may have a count in the session. It is nil when that could be any.
	counted overwrites
	// reshaped is true once the transaction has changed the schema or run a block. A table may then have a count, and no lock or name.
	reshaped bool
	// spoiled is true once a routine has run, which may have left anything in the session.
	spoiled bool
	db      *database
}

func (w *writer) Usable() bool { return !w.spoiled && w.conn.Usable() }

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &writer{conn: c, db: d}, nil
}

// Begin leaves the transaction to start with the next pipeline.
func (w *writer) Begin(context.Context, []engine.Statement) error {
	open := each(openWriteSQL, func(r record) {
		w.tracksCounts = r.bool(0)
		w.backend.Store(r.int(1))
	})
	open.done = func(int64) { w.unbegun = nil }
	w.unbegun = append(w.opening(beginWrite), open)
	w.inTransaction = true
	w.reshaped = false
	return nil
}

// Begun implements engine.LateBeginner.
func (w *writer) Begun() bool { return w.unbegun == nil }

// Exec is one round trip. It checks the basis again at the end, when the statements' locks keep it from changing.
func (w *writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (engine.Tally, error) {
	if len(batch.Statements) > 0 && batch.Statements[0].Facts.Concurrent {
		return w.execConcurrently(ctx, batch)
	}
	facts := factsOf(batch.Basis.Catalog)
	var tally engine.Tally
	before, after := overwrites{}, overwrites{}
	steps := []step{facts.check(batch.Basis), before.readAmong(w.counted)}
	for i, statement := range batch.Statements {
		run, err := w.bind(ctx, statement.SQL, statement.Params, facts)
		if err != nil {
			return engine.Tally{}, batch.Blame(i, err)
		}
		rows := &rowFeed{decoder: &w.decoder, facts: facts, sink: statement.SinkOr(sink)}
		run.fields = rows.describe
		run.row = rows.row
		w.spoiled = w.spoiled || statement.Opaque
		w.reshaped = w.reshaped || statement.Facts.Effect == engine.ChangesSchema || len(statement.Facts.Parts) > 0
		for _, sql := range statement.Facts.Setup {
			steps = append(steps, step{sql: sql})
		}
		steps = append(steps, w.counting(run, statement, batch.Basis.Catalog, &tally)...)
	}
	if batch.Last {
		steps = append(steps, checkDeferred)
	}
	steps = append(steps, after.readLocked())
	var uncounted bool
	steps = append(steps, facts.afterwards(batch, &uncounted)...)
	if batch.Last && batch.Dry {
		steps = append(steps, each(usedSequenceSQL, func(r record) { tally.UsedSequence = r.bool(0) }))
	}
	w.counted = nil
	expectedCounts := w.tracksCounts
	err := w.failure(ctx, w.send(ctx, steps...))
	if err != nil {
		return engine.Tally{}, batch.Blame(len(tally.Counts), err)
	}
	if w.tracksCounts != expectedCounts {
		return engine.Tally{}, engine.ErrStale // the steps were chosen for the other setting
	}
	if !w.tracksCounts {
		tally.Uncountable = withoutStatistics(batch)
		return tally, nil
	}
	if uncounted {
		tally.Uncountable = "a trigger or a routine emptied, dropped or rewrote a table, or changed a foreign one"
	}
	tally.Indirect = max(after.since(before)-ownInStatistics(batch, tally), 0)
	if !w.pooled && !w.reshaped {
		maps.Copy(before, after)
		w.counted = before
	}
	return tally, nil
}

// afterwards returns the steps that follow a batch. They set uncounted if it has changed rows in a way that no statistics show.
func (f *facts) afterwards(batch engine.Batch, uncounted *bool) []step {
	var changesNames, configures, unread bool
	for _, statement := range batch.Statements {
		configures = configures || statement.Facts.Effect == engine.Configures
		changesNames = changesNames || statement.Facts.Effect == engine.ChangesSchema || statement.Opaque
		unread = unread || statement.Opaque || statement.Effects.Unread() && statement.Facts.Effect == engine.ChangesRows
	}
	if configures {
		return []step{{sql: boundLockWaitsSQL}}
	}
	var steps []step
	if unread {
		steps = append(steps, f.findUncounted(batch, uncounted))
	}
	if !changesNames {
		steps = append(steps, f.check(batch.Basis))
	}
	return steps
}

// Uncounted implements engine.Writer. The server's statistics take in everything.
func (*writer) Uncounted(engine.Write, *engine.Catalog) engine.Uncounted { return engine.Uncounted{} }

// counting returns the steps that run a statement and add its count to the tally.
// An upsert or a MERGE goes between two readings of its tables' statistics, which tell how many of its rows were there.
func (w *writer) counting(run step, statement engine.Write, catalog *engine.Catalog, tally *engine.Tally) []step {
	if facts := statement.Facts; facts.ChangesInWith || facts.Effect == engine.ChangesRows && len(facts.Parts) > 0 {
		return countingWith(run, statement, catalog, tally)
	}
	if !statement.Facts.Does(engine.Update, engine.Delete) {
		statement.Replaces = false // a MERGE may have no action but INSERT
	}
	run.done = func(affected int64) { tally.Counts = append(tally.Counts, statement.Count(affected)) }
	if !statement.Replaces || !w.tracksCounts || overwritesRemote(statement) {
		return []step{run}
	}
	tables := ownTables(statement, catalog)
	before, after := overwrites{}, overwrites{}
	readAfter := after.readAmong(tables)
	readAfter.done = func(int64) {
		count := &tally.Counts[len(tally.Counts)-1]
		count.Overwritten = min(after.since(before), count.Affected)
		count.Exact = true
	}
	return []step{before.readAmong(tables), run, readAfter}
}

// ownTables returns the tables in which a statement changes rows by itself.
func ownTables(statement engine.Write, catalog *engine.Catalog) overwrites {
	tables := overwrites{}
	for _, step := range statement.Effects.Steps {
		if step.Indirect() {
			continue
		}
		for _, table := range catalog.Descendants(step.Table) {
			tables[factsOf(catalog).tables[table].oid] = 0
		}
	}
	return tables
}

func overwritesRemote(statement engine.Write) bool {
	return statement.Effects.Any(func(step engine.Step) bool { return step.Table.Remote && step.Overwrites() })
}

// ownInStatistics counts the statements' own overwrites, but for those in foreign tables, of which the server keeps no statistics.
func ownInStatistics(batch engine.Batch, tally engine.Tally) int64 {
	var own int64
	for i, statement := range batch.Statements {
		if !overwritesRemote(statement) {
			own += tally.Counts[i].Overwritten
		}
	}
	return own
}

// withoutStatistics is Tally.Uncountable for a server that keeps none.
func withoutStatistics(batch engine.Batch) string {
	for _, statement := range batch.Statements {
		written := slices.DeleteFunc(slices.Clone(statement.Facts.Tables), func(ref engine.TableRef) bool { return !ref.Written })
		inWith := statement.Facts.ChangesInWith || statement.Facts.Does(engine.Update, engine.Delete) && len(written) > 1
		indirect := statement.Effects.Any(func(step engine.Step) bool { return step.Indirect() && step.Overwrites() })
		inBlock := statement.Opaque || len(statement.Facts.Parts) > 0 && statement.Facts.Does(engine.Update, engine.Delete)
		if inWith || inBlock || indirect || statement.Effects.Unread() {
			return "track_counts is off, and a WITH, a block, a cascade or a trigger may change rows"
		}
	}
	return ""
}

func (w *writer) Commit(ctx context.Context) error {
	defer w.Rollback()
	return w.failure(ctx, w.send(ctx, unlock, commit))
}

func (w *writer) Rollback() {
	w.inTransaction = false
	w.unbegun = nil
	w.abandon()
}
