// Package duckdb serves a DuckDB file, or data files as the tables of a DuckDB in memory.
package duckdb

import (
	"context"
	"errors"
	"sync"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/duckdb/host"
	"sqlward/internal/engine/sqltext"
)

var syntax = dialect.Syntax

// A database is the engine. Its connections share an instance, which runs for as long as it has any.
type database struct {
	source  source
	options engine.Options

	// mu guards the fields below, and each shared instance's count of users.
	mu sync.Mutex
	// current is the instance that new connections join, or nil.
	current *sharedInstance
	// generation goes up whenever a catalog from an earlier instance may be out of date.
	generation int
	// generationFiles is the state of the files when an instance last began a generation.
	generationFiles snapshot
}

func (*database) Inspect(ctx context.Context, sql string) ([]engine.Statement, error) {
	return inspect(ctx, sql)
}

func (d *database) Connect(ctx context.Context) (engine.Conn, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// connect waits for a file that another of our databases holds, as the one from before a reload does until its calls end.
func (d *database) connect(ctx context.Context) (*conn, error) {
	waiting, cancel := d.patience(ctx)
	defer cancel()
	for {
		c, err := d.connectOnce(ctx)
		claimed, isClaimed := errors.AsType[claimedError](err)
		if !isClaimed {
			return c, err
		}
		select {
		case <-claimed.released:
		case <-waiting.Done():
			return nil, err
		}
	}
}

// patience ends just before a call would, so that the agent learns what it was waiting for.
func (d *database) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d.options.Timeout-d.options.Timeout/10)
}

func (d *database) connectOnce(ctx context.Context) (*conn, error) {
	files, err := d.source.stat()
	if err != nil {
		return nil, err
	}
	shared := d.join(files)
	session, err := d.openSession(ctx, shared)
	if err != nil {
		d.leave(shared)
		return nil, err
	}
	return &conn{database: d, shared: shared, session: session}, nil
}

// openSession waits for an instance to open, and connects to the chosen schema in it.
func (d *database) openSession(ctx context.Context, shared *sharedInstance) (*host.Session, error) {
	if err := shared.waitUntilOpen(ctx); err != nil {
		return nil, err
	}
	session, err := shared.instance.process.Connect()
	if err != nil {
		return nil, err
	}
	schema := d.options.Schema
	if schema == "" {
		return session, nil
	}
	if err := session.Exec(context.Background(), "SET schema = "+sqltext.Literal(syntax.Quote(schema))); err != nil {
		session.Close()
		return nil, engine.Errorf(engine.SchemaMismatch, "--schema %s is not in the database", schema)
	}
	return session, nil
}
