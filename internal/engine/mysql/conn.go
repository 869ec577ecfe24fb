package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/mysql/wire"
)

// killGrace is how long a server has to obey a KILL or a ROLLBACK before its connection is given up.
const killGrace = time.Second

type conn struct {
	db   *database
	wire *wire.Conn
	// id is the server's number for the connection, which KILL takes.
	id      string
	mariaDB bool
	mySQL57 bool
	release release
	// mark is set behind ProxySQL, and tells the server's session that was set up from any other.
	mark string
	// exactTables is true when table names that differ in case differ.
	exactTables bool
	// lease tells how long the catalog that this connection last read may be reused.
	lease catalogLease
	// nextIDs holds the AUTO_INCREMENT of each table as it was last verified.
	nextIDs map[*engine.Table]float64
	// variable starts the names of the session's variables that carry parameters. An agent cannot guess it.
	variable string
	// filled counts those that hold something. The end of the transaction empties them.
	filled      int
	transaction transactionState
	// ahead holds the asides that go before the next query.
	ahead []aside
	// rolledBack, if set, is closed when the ROLLBACK that rollBackLater started has ended.
	rolledBack chan struct{}
}

type transactionState uint8

const (
	noTransaction transactionState = iota
	// wantedTransaction starts with the next query.
	wantedTransaction
	openTransaction
)

// ending returns the asides that end a transaction by a COMMIT or a ROLLBACK, and leave nothing of its statements in the session.
func (c *conn) ending(sql string) []aside {
	end := c.becoming(noTransaction, sql)
	if c.filled == 0 {
		return []aside{end}
	}
	empty := aside{sql: emptying(c.variable, c.filled), take: func(engine.Rows) error {
		c.filled = 0
		return nil
	}}
	return []aside{empty, {sql: "DEALLOCATE PREPARE " + c.variable, rejected: tolerate}, end}
}

// becoming returns the aside that starts or ends a transaction.
func (c *conn) becoming(state transactionState, sql string) aside {
	return aside{sql: sql, take: func(engine.Rows) error {
		c.transaction = state
		return nil
	}}
}

func (c *conn) Usable() bool {
	c.awaitRollback()
	return c.wire.Usable() && c.mark != lostMark
}

func (c *conn) Close() {
	c.awaitRollback()
	c.wire.Close()
}

// leaveTransaction reports whether the server has one to be rolled back.
func (c *conn) leaveTransaction() bool {
	wasOpen := c.transaction == openTransaction
	c.transaction = noTransaction
	return wasOpen
}

// rollBack ends any transaction, or else the connection.
func (c *conn) rollBack() {
	if c.leaveTransaction() {
		c.sendRollback()
	}
}

func (c *conn) sendRollback() {
	c.wire.SetDeadline(time.Now().Add(killGrace))
	defer c.wire.SetDeadline(time.Time{})
	if _, err := c.travel(c.ending("ROLLBACK"), query{}, nil, func() {}); err != nil {
		c.wire.Close()
	}
}

// rollBackLater rolls back in the background, so that the agent's reply need not wait.
// Whatever uses the connection next must call awaitRollback first.
func (c *conn) rollBackLater() {
	if !c.leaveTransaction() {
		return
	}
	done := make(chan struct{})
	c.rolledBack = done
	go func() {
		c.sendRollback()
		close(done)
	}()
}

func (c *conn) awaitRollback() {
	if c.rolledBack != nil {
		<-c.rolledBack
		c.rolledBack = nil
	}
}

// run sends a query behind any asides that wait, and kills it on the server when ctx ends.
// It returns the count of affected rows of each statement that succeeded. rows may be nil.
func (c *conn) run(ctx context.Context, q query, rows wire.Receiver) (counts []wire.Count, err error) {
	c.awaitRollback()
	ahead := c.ahead
	c.ahead = nil
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if c.transaction == wantedTransaction {
		ahead = slices.Insert(ahead, 0, c.becoming(openTransaction, "START TRANSACTION"))
	}
	killable, abandon := context.WithCancel(ctx)
	defer abandon()
	// Closing the socket would not do, since a server notices that only when it has something to send.
	var giveUpAt time.Time
	stopKilling := kit.KeepInterrupting(killable, func() {
		if giveUpAt.IsZero() {
			giveUpAt = time.Now().Add(killGrace)
			c.wire.SetDeadline(giveUpAt)
		}
		c.kill(giveUpAt)
	})
	counts, err = c.send(ahead, q, rows, abandon)
	stopKilling()
	if giveUpAt.IsZero() {
		return counts, err
	}
	// A KILL that came too late would strike the next statement, so it gets one that does not matter.
	_, _ = c.wire.Query("DO 0", nil)
	c.wire.SetDeadline(time.Time{})
	// Even a statement that ended well is void: SLEEP and a few others give a result when they are killed.
	return counts, cmp.Or(ctx.Err(), err)
}

func (c *conn) send(ahead []aside, q query, rows wire.Receiver, abandon func()) (counts []wire.Count, err error) {
	if !q.travelsAlone() {
		return c.travel(ahead, q, rows, abandon)
	}
	if _, err := c.travel(ahead, query{}, nil, abandon); err != nil {
		return nil, err
	}
	if q.compound {
		counts, err = c.wire.QueryOne(q.sql, rows)
	} else {
		counts, err = c.wire.Execute(q.sql, q.params, rows)
	}
	return counts, c.failure(err)
}

// sendAsides sends those that wait, and some more.
func (c *conn) sendAsides(ctx context.Context, asides ...aside) error {
	c.ahead = append(c.ahead, asides...)
	_, err := c.run(ctx, query{}, nil)
	return err
}

// kill stops the running statement from a second connection, if one can be had in time.
func (c *conn) kill(deadline time.Time) {
	if c.id == "" {
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	// A command can take longer to give a password than there is time.
	killer, err := c.db.logInWith(ctx, c.db.route.LatestPassword(c.db.config.Password))
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Hop == engine.LoginHop && failure.Transient {
		killer, err = c.db.logIn(ctx)
	}
	if err != nil {
		return
	}
	defer killer.Close()
	killer.SetDeadline(deadline)
	_, _ = killer.Query("KILL QUERY "+c.id, nil)
}

// exec runs one statement that gives no rows.
func (c *conn) exec(ctx context.Context, sql string, params []engine.Value) error {
	_, err := c.run(ctx, query{sql: sql, params: params}, nil)
	return err
}
