package sqlite

import (
	"context"
	"os"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
)

type writer struct {
	*conn
	// orphans holds the counts from the start of a write that has foreign keys off. Otherwise it is nil.
	orphans sqlitedialect.Orphans
}

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(openWriter)
	if err != nil {
		return nil, err
	}
	w := &writer{conn: c}
	if err := w.syncFully(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// syncFully restores SQLite's default, since the library is compiled to sync less in WAL mode.
func (w *writer) syncFully(ctx context.Context) error {
	// The PRAGMA needs the schema to have been read.
	if err := w.refreshVersion(ctx); err != nil {
		return err
	}
	return w.db.interruptible(ctx, func() error { return w.db.exec("PRAGMA synchronous = FULL") })
}

// opening undoes what an earlier script may have set, and takes the write lock at once. Taken later, it could fail without waiting.
const opening = "PRAGMA legacy_alter_table = OFF; BEGIN IMMEDIATE"

func (w *writer) Begin(ctx context.Context, script []engine.Statement) error {
	w.orphans = nil
	err := w.db.interruptible(ctx, func() error { return w.db.exec(sqlitedialect.KeysPragma(script) + "; " + opening) })
	if err != nil || !sqlitedialect.SuspendsKeys(script) {
		return err
	}
	err = w.db.interruptible(ctx, func() (err error) {
		w.orphans, err = sqlitedialect.CountOrphans(w.batch(ctx))
		return err
	})
	if err != nil {
		w.Rollback()
	}
	return err
}

func (w *writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (tally engine.Tally, err error) {
	if err := w.refreshVersion(ctx); err != nil {
		return tally, err
	}
	if len(batch.Statements) > 0 && batch.Basis.Catalog.Version != w.version {
		return tally, engine.ErrStale
	}
	err = w.db.interruptible(ctx, func() error {
		for i, statement := range batch.Statements {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := w.write(statement, batch.Basis.Catalog, statement.SinkOr(sink), &tally); err != nil {
				return batch.Blame(i, err)
			}
		}
		switch {
		case batch.Last && w.orphans != nil:
			return w.orphans.CheckNoMore(w.batch(ctx))
		case batch.Last && w.db.hasBrokenKeys():
			return sqlitedialect.DeferredViolation()
		default:
			return nil
		}
	})
	return tally, err
}

// Uncounted implements engine.Writer. SQLite gives one count for the rows that a statement adds and those that it replaces.
func (*writer) Uncounted(statement engine.Write, _ *engine.Catalog) engine.Uncounted {
	return engine.Uncounted{Overwrites: statement.Replaces}
}

// write runs one statement, and adds it to the tally.
func (w *writer) write(statement engine.Write, catalog *engine.Catalog, sink engine.Sink, tally *engine.Tally) error {
	gauge := sqlitedialect.Gauge(catalog, statement)
	before, err := w.readGauge(gauge)
	if err != nil {
		return err
	}
	s, err := w.db.compile(statement.SQL)
	if err != nil {
		return err
	}
	defer s.finalize()
	if err := s.feed(fitToColumns(statement.SQL, statement.Params, statement.Facts, catalog), sink); err != nil {
		return err
	}
	affected := w.db.changes()
	after, err := w.readGauge(gauge)
	if err != nil {
		return err
	}
	tally.Counts = append(tally.Counts, statement.Count(affected))
	tally.Indirect += max(after-before-affected, 0)
	return nil
}

// readGauge runs a query from sqlitedialect.Gauge. It gives 0 for an empty one.
func (w *writer) readGauge(gauge string) (int64, error) {
	if gauge == "" {
		return 0, nil
	}
	rows, err := w.rows(gauge)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

func (w *writer) Commit(ctx context.Context) error {
	if err := w.db.interruptible(ctx, func() error { return w.db.exec("COMMIT") }); err != nil {
		w.Rollback()
		return err
	}
	// Our own change is no reason to open the file again.
	if now, err := os.Stat(w.db.path); err == nil && os.SameFile(now, w.opened) {
		w.opened = now
	}
	return nil
}

func (w *writer) Rollback() {
	// SQLite has already rolled back after some errors. The counter goes back too, and may come to mean another schema.
	_ = w.db.exec("ROLLBACK")
	w.version = ""
}
