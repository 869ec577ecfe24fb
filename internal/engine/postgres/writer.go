package postgres

import (
	"context"
	"slices"

	"sqlward/internal/engine"
)

var (
	beginWrite = step{sql: "BEGIN READ WRITE"}
	// A schema change that waits for its lock has every later reader queue behind it.
	// It is not kept prepared, since preparing takes a snapshot, after which a transaction cannot become READ WRITE.
	boundWaits = step{sql: "SELECT pg_catalog.set_config('lock_timeout', '2s', true), " +
		"pg_catalog.set_config('idle_in_transaction_session_timeout', '30s', true)"}
	checkDeferred = step{sql: "SET CONSTRAINTS ALL IMMEDIATE", routine: true}
	commit        = step{sql: "COMMIT", routine: true}
)

const (
	// overwrittenSQL takes in cascades and triggers. It can carry over from an earlier transaction, so only its growth counts.
	overwrittenSQL = `
		SELECT coalesce(sum(pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)), 0),
			pg_catalog.current_setting('track_counts')::bool
		FROM pg_catalog.pg_class WHERE oid >= ` + firstUserOID + ` AND relkind = 'r'`

	// A transaction that draws from a sequence keeps a lock on it.
	usedSequenceSQL = `
		SELECT EXISTS (SELECT FROM pg_catalog.pg_locks JOIN pg_catalog.pg_sequence ON seqrelid = relation
			WHERE pid = pg_catalog.pg_backend_pid() AND mode = 'RowExclusiveLock')`
)

type writer struct {
	*conn
}

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(ctx)
	return writer{c}, err
}

func (w writer) Begin(ctx context.Context) error {
	err := w.failure(ctx, w.send(ctx, append(w.opening(beginWrite), boundWaits)...))
	if w.writing = err == nil; !w.writing {
		w.abandon()
	}
	return err
}

// Exec is one round trip. It checks the basis again at the end, when the statements' locks keep it from changing.
func (w writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (tally engine.Tally, err error) {
	facts, counting := factsOf(batch.Basis.Catalog), true
	count := func(sign int64) step {
		read := each(overwrittenSQL, func(r record) { tally.Overwritten, counting = tally.Overwritten+sign*r.int(0), r.bool(1) })
		read.routine = true
		return read
	}
	changesSchema := slices.ContainsFunc(batch.Statements, func(s engine.Write) bool { return s.Facts.Effect == engine.ChangesSchema })
	steps := []step{facts.check(batch.Basis), count(-1)}
	for _, statement := range batch.Statements {
		args, err := w.arguments(ctx, statement.SQL, statement.Params, facts)
		if err != nil {
			tally.Affected = make([]int64, len(steps)-2)
			return tally, err
		}
		rows := &rowFeed{conn: w.conn, facts: facts, sink: sink}
		steps = append(steps, step{sql: statement.SQL, args: args, fields: rows.describe, row: rows.row, done: func(affected int64) {
			tally.Affected = append(tally.Affected, affected)
		}})
	}
	if batch.Last {
		steps = append(steps, checkDeferred)
	}
	if steps = append(steps, count(1)); !changesSchema {
		steps = append(steps, facts.check(batch.Basis))
	}
	if batch.Last && batch.Dry {
		steps = append(steps, each(usedSequenceSQL, func(r record) { tally.UsedSequence = r.bool(0) }))
	}
	if err := w.failure(ctx, w.send(ctx, steps...)); err != nil {
		return tally, err
	}
	if !counting {
		return tally, estimate(batch, &tally)
	}
	return tally, nil
}

// estimate does without statistics. Every row of an upsert has to be taken for an old one.
func estimate(batch engine.Batch, tally *engine.Tally) error {
	for i, statement := range batch.Statements {
		if !statement.Facts.Does(engine.Update, engine.Delete) {
			continue
		}
		written := slices.DeleteFunc(slices.Clone(statement.Facts.Tables), func(ref engine.TableRef) bool { return !ref.Written })
		if len(written) > 1 {
			tally.Affected = tally.Affected[:i]
			return engine.Errorf(engine.StatementRefused, "the rows that a WITH changes cannot be counted while track_counts is off").
				WithHint("Send each change as a statement of its own.")
		}
		tally.Overwritten += tally.Affected[i]
	}
	return nil
}

func (w writer) Commit(ctx context.Context) error {
	defer w.Rollback()
	return w.failure(ctx, w.send(ctx, unlock, commit))
}

func (w writer) Rollback() {
	w.writing = false
	w.abandon()
}
