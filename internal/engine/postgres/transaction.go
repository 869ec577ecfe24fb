package postgres

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"sqlward/internal/engine"
)

var (
	begin = step{sql: "BEGIN READ ONLY", keepPrepared: true}
	// beginSnapshot gives several catalog queries the same snapshot.
	beginSnapshot = step{sql: "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"}
	rollback      = step{sql: "ROLLBACK", keepPrepared: true}
	// tuneForProbe turns off compiling, which no cancel request stops, and the sharing of scans, which would move where the caller's next page starts.
	tuneForProbe = step{sql: "SELECT pg_catalog.set_config('jit', 'off', true), pg_catalog.set_config('synchronize_seqscans', 'off', true)", keepPrepared: true}
	// unlock frees the one thing that a rollback leaves: a session's advisory locks, which an owner's function can take.
	unlock = step{sql: "SELECT pg_catalog.pg_advisory_unlock_all()", keepPrepared: true}
)

// settingsSQL makes the server lex as the parser does and print as values.go
// expects, whatever the role's defaults. $1 is true to set them for one transaction.
const settingsSQL = `SELECT pg_catalog.set_config('statement_timeout', $2, $1),
	pg_catalog.set_config('standard_conforming_strings', 'on', $1),
	pg_catalog.set_config('DateStyle', 'ISO', $1),
	pg_catalog.set_config('extra_float_digits', '3', $1),
	pg_catalog.set_config('bytea_output', 'hex', $1),
	pg_catalog.set_config('client_encoding', $4, $1),
	CASE WHEN $3::text IS NOT NULL THEN pg_catalog.set_config('search_path', $3, $1) END`

// serverTimeoutLag lets our own deadline come first. The server's is for when our cancel request cannot arrive.
const serverTimeoutLag = 50 * time.Millisecond

// setUp applies the settings to the session. A pooler may give each transaction another session, so behind one
// they go with every transaction instead. A pooler is recognized by the process ID that it makes up.
func (c *conn) setUp(ctx context.Context, options engine.Options) error {
	if err := refuseProduct(c.pg.ParameterStatus); err != nil {
		return err
	}
	err := c.send(ctx, each("SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('track_counts')::bool", func(r record) {
		c.pooled = r.int(0) != int64(c.pg.PID())
		c.tracksCounts = r.bool(1)
	}))
	if err != nil {
		return c.failure(ctx, err)
	}
	if !c.pooled {
		c.backend.Store(int64(c.pg.PID()))
	}
	c.writable = options.Writable
	// The server converts nothing from SQL_ASCII, and only fails on what is not UTF-8. Such text is given as binary.
	encoding := "UTF8"
	if c.pg.ParameterStatus("server_encoding") == "SQL_ASCII" {
		encoding = "SQL_ASCII"
	}
	var timeout int64
	if options.Timeout > 0 {
		timeout = min((options.Timeout + serverTimeoutLag).Milliseconds(), math.MaxInt32)
	}
	var searchPath []byte
	if options.Schema != "" {
		searchPath = []byte(Syntax.Quote(options.Schema))
	}
	c.settings = step{sql: settingsSQL, args: [][]byte{strconv.AppendBool(nil, c.pooled), strconv.AppendInt(nil, timeout, 10), searchPath, []byte(encoding)}}
	if c.pooled {
		return nil
	}
	return c.failure(ctx, c.send(ctx, c.settings))
}

// opening returns the steps that start a transaction.
func (c *conn) opening(begin step) []step {
	if c.pooled {
		return []step{begin, c.settings}
	}
	return []step{begin}
}

// transact runs steps within any transaction that is under way. Otherwise it gives them a
// transaction that always rolls back, in one round trip unless one fails.
func (c *conn) transact(ctx context.Context, begin step, steps ...step) error {
	if c.inTransaction {
		return c.failure(ctx, c.send(ctx, steps...))
	}
	defer c.abandon()
	steps = slices.Concat(c.opening(begin), steps, []step{rollback})
	return c.failure(ctx, c.send(ctx, steps...))
}

// abandon ends any open transaction, or else the connection.
func (c *conn) abandon() {
	if c.pg.IsClosed() || c.pg.TxStatus() == idle {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	// Nothing can be prepared in a transaction that has failed.
	if err := c.send(ctx, step{sql: rollback.sql}, step{sql: unlock.sql}); err != nil {
		c.Close()
	}
}
