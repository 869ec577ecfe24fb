package postgres

import (
	"context"
	"slices"

	"sqlward/internal/engine"
)

const (
	// sessionsSQL finds those that wait in pg_locks, which hides nothing from any account. A parallel worker counts as its leader.
	// The text of a statement is cut at a character, and so may be a few bytes short of the limit.
	sessionsSQL = `
		SELECT a.pid, a.usename, a.application_name, a.datname IS DISTINCT FROM pg_catalog.current_database(), a.state,
			extract(epoch FROM pg_catalog.clock_timestamp() - a.state_change), extract(epoch FROM pg_catalog.clock_timestamp() - a.xact_start),
			CASE WHEN w.pid IS NOT NULL THEN pg_catalog.pg_blocking_pids(a.pid) END, a.query,
			pg_catalog.octet_length(a.query) + 4 >= pg_catalog.pg_size_bytes(pg_catalog.current_setting('track_activity_query_size'))
		FROM pg_catalog.pg_stat_activity a LEFT JOIN (SELECT DISTINCT pid FROM pg_catalog.pg_locks WHERE NOT granted) w ON w.pid = a.pid
		WHERE a.pid <> pg_catalog.pg_backend_pid() AND a.usename IS NOT NULL
			AND coalesce(a.backend_type, '') NOT IN ('parallel worker', 'walsender', 'logical replication launcher')
		ORDER BY a.pid`

	preparedSQL = `SELECT owner, database <> pg_catalog.current_database(), extract(epoch FROM pg_catalog.clock_timestamp() - prepared)
		FROM pg_catalog.pg_prepared_xacts ORDER BY prepared`

	// preparedID is how pg_blocking_pids names any prepared transaction.
	preparedID = "0"
	withheld   = "<insufficient privilege>"
	aborted    = "idle in transaction (aborted)"
)

var sessionStates = map[string]engine.SessionState{
	"idle": engine.Idle, "active": engine.Running, "fastpath function call": engine.Running,
	"idle in transaction": engine.IdleInTransaction, aborted: engine.IdleInTransaction,
}

func (c *conn) sessions(ctx context.Context, _ engine.Scope) (found engine.Reading[engine.Session], err error) {
	err = c.measure(ctx,
		each(sessionsSQL, func(r record) {
			found.Add(sessionOf(r))
			if r.text(8) == withheld {
				found.Miss(c.statisticsGap("what other users' sessions do"))
			}
		}),
		each(preparedSQL, func(r record) {
			found.Add(engine.Session{ID: preparedID, User: r.text(0), Foreign: r.bool(1), State: engine.Prepared, InState: r.seconds(2), InTransaction: r.seconds(2)})
		}),
	)
	return found, err
}

func sessionOf(r record) engine.Session {
	session := engine.Session{
		ID:            r.text(0),
		User:          r.text(1),
		Application:   r.text(2),
		Foreign:       r.bool(3),
		State:         sessionStates[r.text(4)],
		InState:       r.seconds(5),
		InTransaction: r.seconds(6),
		Waits:         r[7] != nil,
		CancelSQL:     "SELECT pg_cancel_backend(" + r.text(0) + ")",
		EndSQL:        "SELECT pg_terminate_backend(" + r.text(0) + ")",
	}
	if session.Waits {
		session.BlockedBy = slices.Compact(slices.Sorted(slices.Values(r.list(7))))
	}
	// A statement that has failed may have a value in the wrong quotes.
	if session.State != engine.Unseen && r.text(4) != aborted {
		session.Statement = engine.ForeignSQL{Text: r.text(8), Cut: r.bool(9)}
	}
	return session
}

// connectionsSQL gives the server's limit, and any of the database and of each role that is connected to it.
const connectionsSQL = `
	SELECT 'the server', (SELECT sum(numbackends) FROM pg_catalog.pg_stat_database), pg_catalog.current_setting('max_connections')::int
		- pg_catalog.current_setting('superuser_reserved_connections')::int - coalesce(pg_catalog.current_setting('reserved_connections', true)::int, 0)
	UNION ALL
	SELECT 'this database', pg_catalog.pg_stat_get_db_numbackends(oid), datconnlimit FROM pg_catalog.pg_database
	WHERE datname = pg_catalog.current_database() AND datconnlimit > 0
	UNION ALL
	SELECT pg_catalog.format('the role %I', rolname), count(*), rolconnlimit FROM pg_catalog.pg_roles r JOIN pg_catalog.pg_stat_activity ON usesysid = r.oid
	WHERE rolconnlimit > 0 AND NOT rolsuper GROUP BY rolname, rolconnlimit HAVING bool_or(datname = pg_catalog.current_database())`

func (c *conn) connections(ctx context.Context, _ engine.Scope) (found engine.Reading[engine.Quota], err error) {
	err = c.measure(ctx, each(connectionsSQL, func(r record) { found.Add(engine.Quota{Of: r.text(0), Used: r.int(1), Limit: r.int(2)}) }))
	return found, err
}
