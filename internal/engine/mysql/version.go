package mysql

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
)

// The servers keep no version of a schema, and reading a large one takes seconds. But they count each statement that could
// change one, as it starts. So a catalog that was read while no such statement ran stays true until one of these counts moves.
// Innodb_system_rows and wsrep_last_committed also move as a replicated change ends, whose thread may not count as running.
const countsSQL = `SHOW GLOBAL STATUS WHERE Variable_name REGEXP
	'^(Com_(create|alter|drop|rename|grant|revoke|analyze|truncate|flush|import)|Innodb_system_rows_[diu]|wsrep_last_committed|Threads_running$)'
	AND Variable_name NOT LIKE '%temporary%'`

const (
	// idleSQL gives how many threads run on an idle MySQL: ours, and any event scheduler. It gives 0 on a read-only server,
	// which may be a replica, since MySQL does not count a replica's threads as running.
	idleSQL = "SELECT IF(@@read_only OR @@innodb_read_only, 0, 1 + (@@event_scheduler = 'ON'))"
	// runningSQL gives the start of every statement that is running, our own among them. It gives none unless the account may see all,
	// which innodb_cmp proves, nor on a replica that shares its primary's storage, and so runs none of its statements.
	runningSQL = `SELECT left(info, 2000) FROM information_schema.processlist
		WHERE info IS NOT NULL AND NOT @@innodb_read_only AND EXISTS (SELECT 1 FROM information_schema.innodb_cmp)`
	// appliersSQL gives a row on a replica, if the account may see all threads.
	appliersSQL = "SELECT 1 FROM information_schema.processlist WHERE user = 'system user' LIMIT 1"
)

// To keep its estimates of rows from growing old, a catalog is reused for only so many times as long as it took to read.
const (
	leaseFactor = 500
	maxLease    = 5 * time.Minute
)

// A catalogLease lets a catalog be reused while the server's counts stay the same.
// It belongs to a connection, since a server that restarts or takes over counts anew.
type catalogLease struct {
	version string
	counts  map[string]string
	// tables is set where the number of tables must stay the same too.
	tables engine.Rows
	// until is when the catalog's estimates are too old.
	until time.Time
}

func (l catalogLease) isFor(catalog *engine.Catalog) bool {
	return catalog != nil && catalog.Version == l.version
}

// leaseChecks fail with ErrStale if the counts have moved.
func (c *conn) leaseChecks() []aside {
	checks := []aside{{sql: countsSQL, width: 2, rejected: c.markStale, take: func(rows engine.Rows) error {
		now := byName(rows)
		for name, count := range c.lease.counts {
			if now[name] != count {
				return c.markStale()
			}
		}
		return nil
	}}}
	leased := c.lease.tables
	if leased == nil {
		return checks
	}
	return append(checks, aside{sql: c.tableCountSQL(), rejected: c.markStale, take: func(rows engine.Rows) error {
		if !slices.EqualFunc(rows, leased, slices.Equal) {
			return c.markStale()
		}
		return nil
	}})
}

func (c *conn) tableCountSQL() string {
	return "SELECT count(*) FROM information_schema.tables" + c.wholeScope().where("table_schema")
}

func byName(status engine.Rows) map[string]string {
	counts := map[string]string{}
	for _, row := range status {
		counts[row[0]] = row[1]
	}
	return counts
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	if c.lease.isFor(known) && time.Now().Before(c.lease.until) {
		if err := c.sendAsides(ctx, c.leaseChecks()...); !errors.Is(err, engine.ErrStale) {
			return known, err
		}
	}
	c.lease = catalogLease{}
	var before activity
	c.ahead = c.readings(&before)
	started := time.Now()
	catalog, err := c.load(ctx, c.wholeScope())
	if err != nil {
		return nil, err
	}
	if counts := before.steadyCounts(); len(counts) > 0 {
		term := min(leaseFactor*time.Since(started), maxLease)
		c.lease = catalogLease{version: catalog.Version, counts: counts, tables: before.tablesIfReplica(), until: time.Now().Add(term)}
	}
	if known != nil && known.Version == catalog.Version {
		return known, nil
	}
	return catalog, nil
}

// An activity is what a server is doing: the results of the queries of those names. One that it rejects, or is not sent, is nil.
type activity struct {
	status, idleThreads, running, appliers, tableCount engine.Rows
}

// readings has the counts first. A statement that they take in has then ended, or is seen to run.
func (c *conn) readings(a *activity) []aside {
	readings := []aside{keeping(&a.status, 2, countsSQL), keeping(&a.running, 1, runningSQL)}
	if c.mariaDB {
		a.idleThreads = engine.Rows{{"1"}}
	} else {
		readings = append(readings, keeping(&a.idleThreads, 1, idleSQL), keeping(&a.appliers, 1, appliersSQL), keeping(&a.tableCount, 1, c.tableCountSQL()))
	}
	for i := range readings {
		readings[i].rejected = tolerate
	}
	return readings
}

// steadyCounts returns the counts that any later change to a schema will move. It returns none if a change may be under way.
func (a *activity) steadyCounts() map[string]string {
	counts := byName(a.status)
	isIdle := len(a.idleThreads) > 0 && a.idleThreads[0][0] == counts["Threads_running"]
	delete(counts, "Threads_running")
	switch {
	case a.running == nil && isIdle:
		return counts
	case a.running == nil || slices.ContainsFunc(a.running, func(row []string) bool { return mayChangeSchema(row[0]) }):
		return nil
	default:
		// These also move with the statistics of a busy table, and a replicated change to a table is among the statements seen.
		maps.DeleteFunc(counts, func(name, _ string) bool { return strings.HasPrefix(name, "Innodb_") })
		return counts
	}
}

// tablesIfReplica returns the number of tables if the server may be a replica of MySQL. While one of those fills
// the table of a CREATE TABLE … SELECT, it shows no statement, and no count moves when the table appears.
func (a *activity) tablesIfReplica() engine.Rows {
	if a.running != nil && a.appliers == nil {
		return nil
	}
	return a.tableCount
}

// mayChangeSchema takes the start of a statement. No function or trigger can change a schema.
func mayChangeSchema(sql string) bool {
	first := Syntax.Next(sql, 0)
	onRows := first.IsAny("select", "with", "(", "insert", "replace", "update", "delete", "do", "show", "explain", "commit", "rollback", "start")
	return !onRows && !strings.EqualFold(sql, "BEGIN") || strings.Contains(sql[:first.Start], "!")
}
