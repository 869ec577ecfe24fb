package duckdb

import (
	"cmp"
	"context"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/host"
)

// A conn is a session in a shared instance.
type conn struct {
	database *database
	shared   *sharedInstance
	session  *host.Session
	// inTransaction is true within the transaction of a write, which reads then join.
	inTransaction bool
}

// Usable is false once a file has changed, since an instance is made for one version of its files.
func (c *conn) Usable() bool {
	now, err := c.database.source.stat()
	return err == nil && !c.session.Broken() && c.database.serves(c.shared, now)
}

func (c *conn) Close() {
	c.session.Close()
	c.database.leave(c.shared)
}

func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	tentative, err := c.needFiles(ctx, read.Basis, true)
	if err != nil {
		return err
	}
	if err := c.prepareFor(ctx, read.Basis); err != nil {
		return err
	}
	task := host.Task{
		Kind:           host.Read,
		SQL:            read.SQL,
		Params:         read.Params,
		OwnTransaction: !c.inTransaction,
		ShownBytes:     read.ShownBytes,
	}
	_, err = c.session.Run(ctx, task, sink)
	err = c.afterTentative(ctx, read, tentative, err)
	// DuckDB reads its catalog only as the query starts, so a schema change may have come between.
	return cmp.Or(c.checkBasis(read.Basis), err)
}

// prepareFor readies the instance for a statement, and checks that what the statement was judged on still holds.
func (c *conn) prepareFor(ctx context.Context, basis engine.Basis) error {
	if basis.Fenced {
		if err := c.shared.instance.ignoreStatistics(ctx); err != nil {
			return err
		}
	}
	return c.checkBasis(basis)
}

func (c *conn) checkBasis(basis engine.Basis) error {
	if basis.Catalog.Version != c.shared.catalogVersion() {
		return engine.ErrStale
	}
	return nil
}
