package mysql

import (
	"context"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

const (
	processesSQL = `SELECT id, user, db, command, time, state, info, length(info) >= 65532 FROM information_schema.processlist
		WHERE id <> CONNECTION_ID() AND command IN ('Sleep', 'Query', 'Execute', 'Killed') AND user NOT IN ('system user', 'event_scheduler') ORDER BY id`

	// The server gives the start of a transaction in its own zone, and the session's is UTC.
	transactionsSQL = `SELECT trx_mysql_thread_id, timestampdiff(SECOND, trx_started, convert_tz(now(), '+00:00', 'SYSTEM')), trx_state = 'LOCK WAIT'
		FROM information_schema.innodb_trx WHERE trx_mysql_thread_id <> 0`

	rowWaitsSQL = `SELECT DISTINCT r.trx_mysql_thread_id, b.trx_mysql_thread_id FROM information_schema.innodb_lock_waits w
		JOIN information_schema.innodb_trx r ON r.trx_id = w.requesting_trx_id JOIN information_schema.innodb_trx b ON b.trx_id = w.blocking_trx_id`

	// dataLockWaitsSQL takes the place of that from MySQL 8 on.
	dataLockWaitsSQL = `SELECT DISTINCT r.processlist_id, b.processlist_id FROM performance_schema.data_lock_waits w
		JOIN performance_schema.threads r ON r.thread_id = w.requesting_thread_id JOIN performance_schema.threads b ON b.thread_id = w.blocking_thread_id`

	// tableWaitsSQL pairs a request for a table with each lock that it conflicts with. Reads and writes of rows conflict only with
	// the stronger kinds, behind which they also queue.
	tableWaitsSQL = `SELECT DISTINCT r.processlist_id, b.processlist_id FROM performance_schema.metadata_locks w
		JOIN performance_schema.metadata_locks h ON h.object_type = w.object_type AND h.object_schema = w.object_schema AND h.object_name = w.object_name
			AND h.owner_thread_id <> w.owner_thread_id
		JOIN performance_schema.threads r ON r.thread_id = w.owner_thread_id JOIN performance_schema.threads b ON b.thread_id = h.owner_thread_id
		WHERE w.lock_status = 'PENDING' AND w.object_type = 'TABLE' AND CASE w.lock_type
			WHEN 'SHARED_READ' THEN h.lock_type IN ('EXCLUSIVE', 'SHARED_NO_READ_WRITE')
			WHEN 'SHARED_WRITE' THEN h.lock_type IN ('EXCLUSIVE', 'SHARED_NO_READ_WRITE', 'SHARED_NO_WRITE', 'SHARED_READ_ONLY')
			WHEN 'EXCLUSIVE' THEN h.lock_status = 'GRANTED'
			WHEN 'SHARED_NO_READ_WRITE' THEN h.lock_status = 'GRANTED'
			ELSE h.lock_status = 'GRANTED' AND h.lock_type <> 'SHARED_READ' END`

	performanceGrant = "SELECT ON performance_schema.*"

	// InnoDB gives its old list of transactions again, unless nobody has read it for 0.1 s.
	transactionsRest = 110 * time.Millisecond
)

func (c *conn) sessions(ctx context.Context, _ engine.Scope) (engine.Reading[engine.Session], error) {
	time.Sleep(time.Until(time.Unix(0, c.db.transactionsRead.Load()).Add(transactionsRest)))
	defer func() { c.db.transactionsRead.Store(time.Now().UnixNano()) }()
	g := gauge[engine.Session](ctx, c)
	waitsForTable := false
	for _, row := range g.rows(8, processesSQL) {
		session := c.sessionOf(row)
		waitsForTable = waitsForTable || session.Waits
		g.Add(session)
	}
	byID := engine.ByID(g.Items)
	transactions, _ := g.rowsOr("PROCESS ON *.*", "other users' sessions, nor any transaction", 3, transactionsSQL)
	waitsForRow := false
	for _, row := range transactions {
		if session := byID[row[0]]; session != nil {
			addTransaction(session, row)
			waitsForRow = waitsForRow || row[2] == "1"
		}
	}
	var waits engine.Rows
	if waitsForRow {
		waits = c.rowWaits(g)
	}
	if waitsForTable {
		waits = append(waits, tableWaits(g)...)
	}
	for _, wait := range waits {
		if session := byID[wait[0]]; session != nil && wait[0] != wait[1] {
			session.BlockedBy = engine.Union(session.BlockedBy, wait[1:2])
		}
	}
	return g.result()
}

func (c *conn) sessionOf(row []string) engine.Session {
	id, database, command, state := row[0], row[2], row[3], row[5]
	session := engine.Session{
		ID:        id,
		User:      row[1],
		Foreign:   database != "" && database != c.db.name,
		State:     engine.Running,
		InState:   kit.Seconds(row[4]),
		Waits:     strings.HasPrefix(state, "Waiting for") && (strings.HasSuffix(state, " lock") || strings.HasSuffix(state, " flush")) || state == "User lock",
		Statement: engine.ForeignSQL{Text: row[6], Cut: row[7] == "1"},
		CancelSQL: "KILL QUERY " + id,
		EndSQL:    "KILL " + id,
	}
	if command == "Sleep" {
		session.State = engine.Idle
	}
	return session
}

func addTransaction(session *engine.Session, row []string) {
	// The server counts whole seconds.
	session.InTransaction = max(kit.Seconds(row[1]), time.Millisecond)
	session.Waits = session.Waits || row[2] == "1"
	if session.State == engine.Idle {
		session.State = engine.IdleInTransaction
	}
}

func (c *conn) rowWaits(g *gauging[engine.Session]) engine.Rows {
	const what = "who holds the locks on rows"
	if c.mariaDB || c.mySQL57 {
		return g.rows(2, rowWaitsSQL)
	}
	if !g.instrumented(what) {
		return nil
	}
	waits, _ := g.rowsOr(performanceGrant, what, 2, dataLockWaitsSQL)
	return waits
}

func tableWaits(g *gauging[engine.Session]) engine.Rows {
	const what = "who holds the locks on tables"
	const instrument = "name = 'wait/lock/metadata/sql/mdl'"
	if !g.instrumented(what) {
		return nil
	}
	off, allowed := g.rowsOr(performanceGrant, what, 1, "SELECT 1 FROM performance_schema.setup_instruments WHERE enabled = 'NO' AND "+instrument)
	if len(off) > 0 {
		g.Miss(engine.Gap{Why: "The server does not record " + what + ".", SQL: "UPDATE performance_schema.setup_instruments SET enabled = 'YES' WHERE " + instrument})
	}
	if !allowed {
		return nil
	}
	waits, _ := g.rowsOr(performanceGrant, what, 2, tableWaitsSQL)
	return waits
}

func (c *conn) connections(ctx context.Context, _ engine.Scope) (engine.Reading[engine.Quota], error) {
	g := gauge[engine.Quota](ctx, c)
	rows := slices.Concat(g.rows(2, "SHOW GLOBAL STATUS LIKE 'Threads_connected'"), g.rows(2, "SHOW GLOBAL VARIABLES LIKE 'max_connections'"))
	if len(rows) == 2 {
		g.Add(engine.Quota{Of: "the server", Used: kit.Int(rows[0][1]), Limit: kit.Int(rows[1][1])})
	}
	return g.result()
}
