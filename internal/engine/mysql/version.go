package mysql

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sqlward/internal/engine"
)

// The servers keep no version of a schema, and reading a large one takes seconds. But they count each statement
// that could change one, as it starts. So a catalog holds while the counts do, if no such statement was under way when it was read.
// Innodb_system_rows and wsrep_last_committed also move as a replicated change ends, whose thread may not count as running.
const countsSQL = `SHOW GLOBAL STATUS WHERE Variable_name REGEXP
	'^(Com_(create|alter|drop|rename|grant|revoke|analyze|truncate|flush|import)|Innodb_system_rows_[diu]|wsrep_last_committed|Threads_running$)'`

// idleSQL gives the threads that run on an idle MySQL, which are ours and any event scheduler. Unlike MariaDB,
// MySQL does not count a replica's threads, so it gives 0 on a server that is read-only.
const idleSQL = "SELECT IF(@@read_only OR @@innodb_read_only, 0, 1 + (@@event_scheduler = 'ON'))"

// To keep its estimates of rows from growing old, a catalog is trusted for only so many times as long as it took to read.
const (
	trustFactor  = 500
	maxTrustTime = 5 * time.Minute
)

// A trust belongs to a connection, since a server that restarts or takes over counts anew.
type trust struct {
	version string
	counts  []string
	until   time.Time
}

func (c *conn) Catalog(ctx context.Context, known *engine.Catalog) (*engine.Catalog, error) {
	counts, running := c.counts(ctx)
	if known != nil && known.Version == c.trusted.version && slices.Equal(counts, c.trusted.counts) && time.Now().Before(c.trusted.until) {
		return known, nil
	}
	c.trusted = trust{}
	quiet := len(counts) > 0 && running == c.idleThreads(ctx)
	within := scope{Schema: c.name}
	if c.OtherSchemas {
		within = scope{}
	}
	started := time.Now()
	catalog, err := c.load(ctx, within)
	if err != nil {
		return nil, err
	}
	if quiet {
		c.trusted = trust{catalog.Version, counts, time.Now().Add(min(trustFactor*time.Since(started), maxTrustTime))}
	}
	if known != nil && known.Version == catalog.Version {
		return known, nil
	}
	return catalog, nil
}

// counts gives none for a server that keeps none, or fails. The reading of the catalog then reports any fault.
func (c *conn) counts(ctx context.Context) (counts []string, running int) {
	rows, err := c.rows(ctx, countsSQL)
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

// idleThreads returns -1 if the server cannot be seen to be idle.
func (c *conn) idleThreads(ctx context.Context) int {
	if c.mariaDB {
		return 1
	}
	rows, err := c.rows(ctx, idleSQL)
	if err != nil || rows[0][0] == "0" {
		return -1
	}
	threads, _ := strconv.Atoi(rows[0][0])
	return threads
}
