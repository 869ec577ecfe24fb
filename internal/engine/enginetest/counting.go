package enginetest

import (
	"context"
	"sync/atomic"

	"sqlward/internal/engine"
)

// A countingEngine counts what its connections are given to run.
type countingEngine struct {
	engine.Engine
	sent atomic.Int64
}

func (e *countingEngine) Connect(ctx context.Context) (engine.Conn, error) {
	conn, err := e.Engine.Connect(ctx)
	return countingConn{conn, &e.sent}, err
}

func (e *countingEngine) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	writer, err := e.Engine.(engine.Writable).ConnectWriter(ctx)
	return countingWriter{writer, &e.sent}, err
}

type countingConn struct {
	engine.Conn
	sent *atomic.Int64
}

func (c countingConn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	c.sent.Add(1)
	return c.Conn.Read(ctx, read, sink)
}

func (c countingConn) EstimateRows(ctx context.Context, tables []*engine.Table, keyVisible func(*engine.Table) bool) ([]int64, error) {
	if estimator, can := c.Conn.(engine.Estimator); can {
		return estimator.EstimateRows(ctx, tables, keyVisible)
	}
	return make([]int64, len(tables)), nil
}

func (c countingConn) Excerpt(ctx context.Context, names []engine.Name) (*engine.Catalog, error) {
	return c.Conn.(engine.Excerpter).Excerpt(ctx, names)
}

func (c countingConn) Sketch(ctx context.Context, choose func(*engine.Catalog) []*engine.Table) (*engine.Catalog, error) {
	return c.Conn.(engine.Excerpter).Sketch(ctx, choose)
}

type countingWriter struct {
	engine.Writer
	sent *atomic.Int64
}

func (w countingWriter) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (engine.Tally, error) {
	w.sent.Add(1)
	return w.Writer.Exec(ctx, batch, sink)
}

func (w countingWriter) KeepNumbers(ctx context.Context, tables []*engine.Table, catalog *engine.Catalog) (bool, error) {
	if keeper, can := w.Writer.(engine.NumberKeeper); can {
		return keeper.KeepNumbers(ctx, tables, catalog)
	}
	return false, nil
}

func (w countingWriter) Begun() bool {
	late, isLate := w.Writer.(engine.LateBeginner)
	return !isLate || late.Begun()
}
