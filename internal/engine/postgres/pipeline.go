package postgres

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"sqlward/internal/engine"
)

// A step is one statement of a pipeline.
type step struct {
	sql  string
	args [][]byte
	// parsed, if set, makes the step only parse its statement, and receives the description.
	parsed func(*pgconn.StatementDescription) error
	// reuse runs the statement that the latest such step parsed.
	reuse bool
	// row, if set, receives each row, and returns false to have no more.
	row func([][]byte) bool
	// failed, if set, translates the server's error.
	failed func(*pgconn.PgError) error
}

// The statements around every read.
const (
	// Repeatable read gives the catalog's queries one view of it.
	beginSnapshotSQL = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
	beginSQL         = "BEGIN READ ONLY"
	// settingsSQL makes the server lex as the parser does and print as values.go expects, whatever the role's defaults.
	settingsSQL = `SELECT pg_catalog.set_config('statement_timeout', $1, true),
		pg_catalog.set_config('standard_conforming_strings', 'on', true),
		pg_catalog.set_config('DateStyle', 'ISO', true),
		pg_catalog.set_config('extra_float_digits', '3', true),
		pg_catalog.set_config('bytea_output', 'hex', true),
		CASE WHEN $2::text IS NOT NULL THEN pg_catalog.set_config('search_path', $2, true) END`
	// unlockSQL frees the one thing that a rollback leaves: a session's advisory locks, which an owner's function can take.
	unlockSQL   = "SELECT pg_catalog.pg_advisory_unlock_all()"
	rollbackSQL = "ROLLBACK"
)

const (
	// serverTimeoutLag lets our own deadline come first. The server's is for when our cancel request cannot arrive.
	serverTimeoutLag = 50 * time.Millisecond
	// drainTime is how long unwanted rows are read and dropped before the query is cancelled instead.
	drainTime = 20 * time.Millisecond
	// cancelGrace is how long a server has to obey a cancel request before its connection is given up.
	cancelGrace = 500 * time.Millisecond
)

// prepareRoutine prepares the statements that surround every read, unless
// there is a pooler in between: it makes up its own process ID, and may give each transaction another session.
func (c *conn) prepareRoutine(ctx context.Context) error {
	direct := false
	err := c.send(ctx, step{sql: "SELECT pg_catalog.pg_backend_pid()", row: func(row [][]byte) bool {
		direct = string(row[0]) == strconv.Itoa(int(c.pg.PID()))
		return true
	}})
	if err != nil || !direct {
		return c.failure(ctx, err)
	}
	routine := []string{beginSQL, settingsSQL, checkSQL, versionSQL, unlockSQL, rollbackSQL}
	pipeline := c.pg.StartPipeline(ctx)
	for i, sql := range routine {
		pipeline.SendPrepare("sqlward_"+strconv.Itoa(i), sql, nil)
	}
	err = pipeline.Sync()
	c.prepared = map[string]*pgconn.StatementDescription{}
	for i := 0; i < len(routine) && err == nil; i++ {
		var result any
		result, err = pipeline.GetResults()
		if description, ok := result.(*pgconn.StatementDescription); ok {
			description.Name = "sqlward_" + strconv.Itoa(i)
			c.prepared[routine[i]] = description
		}
	}
	return c.failure(ctx, errors.Join(err, pipeline.Close()))
}

// transact runs steps in a read-only transaction that always rolls back, in one round trip unless one fails.
func (c *conn) transact(ctx context.Context, begin string, steps ...step) error {
	timeout := []byte("0")
	if deadline, ok := ctx.Deadline(); ok {
		timeout = strconv.AppendInt(nil, max((time.Until(deadline)+serverTimeoutLag).Milliseconds(), 1), 10)
	}
	all := make([]step, 0, len(steps)+4)
	all = append(all, step{sql: begin}, step{sql: settingsSQL, args: [][]byte{timeout, c.searchPath}})
	all = append(append(all, steps...), step{sql: unlockSQL}, step{sql: rollbackSQL})
	err := c.failure(ctx, c.send(ctx, all...))
	if !c.pg.IsClosed() && c.pg.TxStatus() != idle {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
		defer cancel()
		if c.send(cleanup, step{sql: rollbackSQL}, step{sql: unlockSQL}) != nil {
			c.Close()
		}
	}
	return err
}

// send runs steps as one pipeline, in the extended protocol, where a text can hold only one statement.
func (c *conn) send(ctx context.Context, steps ...step) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	pipeline := c.pg.StartPipeline(ctx)
	for i := range steps {
		c.queue(pipeline, &steps[i])
	}
	err, more := pipeline.Sync(), true
	for i := 0; i < len(steps) && err == nil && more; i++ {
		more, err = receive(pipeline, &steps[i])
	}
	if !more || err != nil {
		defer time.AfterFunc(drainTime, abandon).Stop()
	}
	// What goes wrong after the rows that were wanted is no concern of theirs.
	if closing := pipeline.Close(); more && err == nil {
		return closing
	}
	return err
}

func (c *conn) queue(pipeline *pgconn.Pipeline, s *step) {
	switch prepared := c.prepared[s.sql]; {
	case s.parsed != nil:
		pipeline.SendPrepare("", s.sql, nil)
	case s.reuse && c.prepared != nil:
		// Without prepared statements, the steps since have replaced the unnamed one.
		pipeline.SendQueryPrepared("", s.args, nil, nil)
	case prepared != nil:
		pipeline.SendQueryStatement(prepared, s.args, nil, nil)
	default:
		pipeline.SendQueryParams(s.sql, s.args, nil, nil, nil)
	}
}

func receive(pipeline *pgconn.Pipeline, s *step) (more bool, err error) {
	result, err := pipeline.GetResults()
	switch result := result.(type) {
	case *pgconn.StatementDescription:
		return true, s.parsed(result)
	case *pgconn.ResultReader:
		for s.row != nil && result.NextRow() {
			if !s.row(result.Values()) {
				return false, nil
			}
		}
		_, err = result.Close()
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && s.failed != nil {
		err = s.failed(server)
	}
	return true, err
}

// A canceller stops the server's work when a context ends. Left alone, the driver would only stop listening.
type canceller struct {
	pg   *pgconn.PgConn
	stop func()
}

func newCanceller(pg *pgconn.PgConn) ctxwatch.Handler { return &canceller{pg: pg} }

func (c *canceller) HandleCancel(ended context.Context) {
	deadline := time.Now().Add(cancelGrace)
	_ = c.pg.Conn().SetDeadline(deadline) // it fails only on a connection that is already closed
	c.stop = engine.KeepInterrupting(ended, func() {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		_ = c.pg.CancelRequest(ctx) // the deadline and statement_timeout stand behind it
	})
}

func (c *canceller) HandleUnwatchAfterCancel() {
	c.stop()
	_ = c.pg.Conn().SetDeadline(time.Time{})
}
