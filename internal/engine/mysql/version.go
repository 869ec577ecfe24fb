package mysql

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sqlward/internal/engine"
)

// The servers keep no version of a schema, and reading a large one takes seconds. But they count each statement that could
// change one, as it starts. So a catalog that was read while the server was idle stays true until one of these counts moves.
// Innodb_system_rows and wsrep_last_committed also move as a replicated change ends, whose thread may not count as running.
const countsSQL = `SHOW GLOBAL STATUS WHERE Variable_name REGEXP
	'^(Com_(create|alter|drop|rename|grant|revoke|analyze|truncate|flush|import)|Innodb_system_rows_[diu]|wsrep_last_committed|Threads_running$)'`

// idleSQL gives how many threads run on an idle MySQL: ours, and any event scheduler. It gives 0 on a read-only server,
// which may be a replica, since MySQL does not count a replica's threads as running.
const idleSQL = "SELECT IF(@@read_only OR @@innodb_read_only, 0, 1 + (@@event_scheduler = 'ON'))"

// To keep its estimates of rows from growing old, a catalog is reused for only so many times as long as it took to read.
const (
	leaseFactor = 500
	maxLease    = 5 * time.Minute
)

// A catalogLease lets a catalog be reused while the server's counts stay the same.
// It belongs to a connection, since a server that restarts or takes over counts anew.
type catalogLease struct {
	version string
	counts  []string
	until   time.Time
}

func (l catalogLease) covers(catalog *engine.Catalog, counts []string) bool {
	return catalog != nil && catalog.Version == l.version && slices.Equal(counts, l.counts) && time.Now().Before(l.until)
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	counts, running := c.schemaCounts(ctx)
	if c.lease.covers(known, counts) {
		return known, nil
	}
	c.lease = catalogLease{}
	idle := len(counts) > 0 && running == c.idleThreads(ctx)
	within := scope{Schema: c.db.name}
	if len(c.db.options.Schemas) > 0 {
		within = scope{}
	}
	started := time.Now()
	catalog, err := c.load(ctx, within)
	if err != nil {
		return nil, err
	}
	if idle {
		term := min(leaseFactor*time.Since(started), maxLease)
		c.lease = catalogLease{version: catalog.Version, counts: counts, until: time.Now().Add(term)}
	}
	if known != nil && known.Version == catalog.Version {
		return known, nil
	}
	return catalog, nil
}

// schemaCounts returns the counts of countsSQL, and how many threads are running.
// It returns no counts if the query fails. The reading of the catalog then reports any fault.
func (c *conn) schemaCounts(ctx context.Context) (counts []string, running int) {
	rows, err := c.rows(ctx, 2, countsSQL)
	if err != nil {
		return nil, 0
	}
	for _, row := range rows {
		if row[0] == "Threads_running" {
			running, _ = strconv.Atoi(row[1])
		} else {
			counts = append(counts, row[1])
		}
	}
	return counts, running
}

// idleThreads returns how many threads run when the server is idle, or -1 if that cannot be told.
func (c *conn) idleThreads(ctx context.Context) int {
	if c.mariaDB {
		return 1
	}
	rows, err := c.rows(ctx, 1, idleSQL)
	if err != nil || len(rows) == 0 || rows[0][0] == "0" {
		return -1
	}
	threads, _ := strconv.Atoi(rows[0][0])
	return threads
}
