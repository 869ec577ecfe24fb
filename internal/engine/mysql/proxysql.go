package mysql

import (
	"context"

	"sqlward/internal/engine"
)

// ProxySQL lends each client any session of any server, and carries over only the settings that it knows. By default it keeps
// a client on one session once it sends several SETs at once, as ours do. But its rules can undo that, and it may replace
// a session that broke. So the session is marked, and each transaction looks for the mark.
const markVariable = "@sqlward_session"

// lostMark is that of a connection which no longer leads to its session.
const lostMark = "lost"

// ProxySQL answers these itself, but only if they are written just so.
const (
	proxyNameSQL = "select @@version_comment limit 1"
	proxyIDSQL   = "SELECT CONNECTION_ID()"
)

func (c *conn) isProxySQL(ctx context.Context) (bool, error) {
	row, err := c.oneRow(ctx, 1, proxyNameSQL)
	return err == nil && row[0] == "(ProxySQL)", err
}

// settleBehindProxySQL makes sure that a SELECT reaches the marked session, and learns the id that ProxySQL takes in a KILL.
func (c *conn) settleBehindProxySQL(ctx context.Context) error {
	found, err := c.oneRow(ctx, 2, c.markCheck().sql)
	if err != nil && !isRejection(err) {
		return err
	}
	if err != nil || found[1] != c.mark {
		return engine.Unsupported("ProxySQL with these rules", "it sends queries to another session than the one that was made read-only").
			WithHint("The owner should give this user a first query rule with one destination_hostgroup, multiplex 0 and apply 1.")
	}
	id, err := c.oneRow(ctx, 1, proxyIDSQL)
	if err != nil {
		return err
	}
	c.id = id[0]
	return nil
}

// markCheck gives the connection up if it now leads to another session.
func (c *conn) markCheck() aside {
	moved := func() error {
		c.mark = lostMark
		return &engine.Error{Code: engine.Unavailable, Message: "the connection was lost: ProxySQL moved it to another session", Transient: true}
	}
	return aside{sql: "SELECT '', " + markVariable + " LIMIT 1", width: 2, rejected: moved, take: func(found engine.Rows) error {
		if len(found) == 0 || found[0][1] != c.mark {
			return moved()
		}
		return nil
	}}
}
