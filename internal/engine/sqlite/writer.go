package sqlite

import (
	"cmp"
	"context"
	"os"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
)

type writer struct {
	*conn
}

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(openWriter)
	if err != nil {
		return nil, err
	}
	// The library is compiled to sync less in WAL mode than SQLite does by default.
	if err := c.interruptible(ctx, func() error { return c.exec("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL") }); err != nil {
		c.Close()
		return nil, err
	}
	return writer{c}, nil
}

// Begin takes the write lock at once. Taken later, it could fail without waiting.
func (w writer) Begin(ctx context.Context) error {
	return w.interruptible(ctx, func() error { return w.exec("BEGIN IMMEDIATE") })
}

func (w writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (tally engine.Tally, err error) {
	if err := w.transact(ctx, func() error { return nil }); err != nil {
		return tally, err
	}
	if len(batch.Statements) > 0 && batch.Basis.Catalog.Version != w.version {
		return tally, engine.ErrStale
	}
	err = w.interruptible(ctx, func() error {
		for _, statement := range batch.Statements {
			before := w.totalChanges()
			if err := cmp.Or(ctx.Err(), w.write(statement, sink)); err != nil {
				return err
			}
			tally.Affected = append(tally.Affected, w.changes())
			if more := w.totalChanges() - before - w.changes(); more > 0 && sqlitedialect.Ripples(batch.Basis.Catalog, statement.Facts) {
				tally.Indirect += more
			}
		}
		if batch.Last && w.hasBrokenKeys() {
			return sqlitedialect.DeferredViolation()
		}
		return nil
	})
	return tally, err
}

func (w writer) write(statement engine.Write, sink engine.Sink) error {
	s, err := w.compile(statement.SQL)
	if err != nil {
		return err
	}
	defer s.finalize()
	return s.feed(statement.Params, sink)
}

func (w writer) Commit(ctx context.Context) error {
	if err := w.interruptible(ctx, func() error { return w.exec("COMMIT") }); err != nil {
		w.Rollback()
		return err
	}
	// Our own change is no reason to open the file again.
	if now, err := os.Stat(w.path); err == nil && os.SameFile(now, w.opened) {
		w.opened = now
	}
	return nil
}

func (w writer) Rollback() {
	// SQLite has already rolled back after some errors. The counter goes back too, and may come to mean another schema.
	_ = w.exec("ROLLBACK")
	w.version = ""
}
