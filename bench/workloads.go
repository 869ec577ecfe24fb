package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"sqlward/internal/lab"
)

const (
	itemCount   = 300_000
	usualTables = 10
)

// itemsScript makes a table of nine columns, in SQL that every engine takes.
const itemsScript = `
CREATE TABLE digits (d INTEGER);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE items (id INTEGER PRIMARY KEY, sku VARCHAR(20), title VARCHAR(60), category VARCHAR(20),
  quantity INTEGER, price DECIMAL(10,2), weight DOUBLE PRECISION, added DATE, remark VARCHAR(60));
INSERT INTO items
SELECT n, 'sku-' || (1000000 + n), 'An item of the series ' || (n % 977), 'category ' || (n % 23), n % 500,
  (n % 9973) / 100.0, (n % 641) / 8.0, '2025-06-15', CASE WHEN n % 3 = 0 THEN 'Handle with care, "fragile"' END
FROM (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n
  FROM digits a, digits b, digits c, digits d, digits e, digits f WHERE f.d < 3) numbers ORDER BY n;
CREATE TABLE events (id INTEGER, label VARCHAR(40))`

// otherTables brings a database up to a number of tables.
func otherTables(total int) string {
	script := []string{"BEGIN"}
	for i := range total - 3 {
		script = append(script, fmt.Sprintf(
			"CREATE TABLE ledger_%05d (id INTEGER, item_id INTEGER, label VARCHAR(40), amount DECIMAL(10,2), booked DATE, field_%05[1]d_x INTEGER)", i))
		if i%500 == 499 {
			script = append(script, "COMMIT", "BEGIN") // PostgreSQL holds a lock for each
		}
	}
	return strings.Join(append(script, "COMMIT"), ";\n")
}

// A workload is one line of the table.
type workload struct {
	name string
	// suits tells whether a contender can do the work at all.
	suits  func(contender) bool
	sample sampler
	// needsServer is true if it makes no sense on a file.
	needsServer bool
}

// A sampler takes one figure, in about the given time.
type sampler func(c *client, slice time.Duration) (float64, error)

// linkDelay is the round trip of a slow link.
const linkDelay = 20 * time.Millisecond

var workloads = []workload{
	reading("1 row", 1),
	{name: "1 row, 16 in flight", suits: isServer, sample: rowsOf(1, 16).sample},
	{name: "1 row over HTTP", suits: hasSchemaTool, sample: overHTTP(rowsOf(1, 1))},
	{name: "1 row over HTTP, 64 clients", suits: hasSchemaTool, sample: overHTTP(rowsOf(1, httpClients))},
	{name: "1 row across a 20 ms link", suits: isServer, needsServer: true, sample: acrossLink("reads", rowsOf(1, 1))},
	{name: "update across a 20 ms link", suits: canWrite, needsServer: true, sample: acrossLink("updates", updating(1))},
	reading("100 rows", 100),
	reading("10,000 rows", 10_000),
	{name: "the whole schema", suits: hasSchemaTool, sample: describing(func(int) string { return "" }).sample},
	{name: "a search in 2,000 tables", suits: hasSchemaTool, sample: among(2000, searching)},
	{name: "the same on a busy server", suits: hasSchemaTool, needsServer: true, sample: searchingWhileBusy},
	heavy("aggregate", "SELECT category, count(*), sum(quantity), max(sku) FROM items WHERE id <> -%d GROUP BY category"),
	heavy("join", "SELECT count(*), max(b.sku) FROM items a JOIN items b ON b.id = a.quantity * 600 + 599 WHERE a.id <> -%d"),
	heavy("top 10", "SELECT sku FROM items WHERE id <> -%d ORDER BY title <> '', sku DESC LIMIT 10"),
	{name: "insert of 1 row", suits: canWrite, sample: onOwnDatabase(inserts(1, 1))},
	{name: "batch of 500 inserts", suits: canBatch, sample: onOwnDatabase(inserts(500, 1))},
	{name: "start to first result", suits: isServer, sample: startUp},
	{name: "the same among 20,000 tables", suits: hasSchemaTool, sample: startUpAmong(20_000)},
	{name: "idle memory, MB", suits: isServer, sample: idleMemory},
}

func isServer(c contender) bool { return c.command != nil }

func hasSchemaTool(c contender) bool { return c.schema != nil }

func isSqlward(c contender) bool { return c.tool == "query" }

func canWrite(c contender) bool { return c.writeTool != "" }

func canBatch(c contender) bool { return c.batches }

func sku(id int) []byte { return fmt.Appendf(nil, "sku-%d", 1000000+id) }

// heavy reads the whole table, and gives the last SKU among its rows.
func heavy(name, sql string) workload {
	return workload{name: name + " of 300,000 rows", suits: hasSchemaTool, sample: calls{
		inFlight: 1,
		request:  querying(func(call int) string { return fmt.Sprintf(sql, call) }),
		right:    func(_ int, reply []byte) bool { return bytes.Contains(reply, sku(itemCount-1)) },
	}.sample}
}

// describing checks that a reply has the columns of the table that was asked for.
func describing(word func(call int) string) calls {
	return calls{
		inFlight: 1,
		request:  func(c contender, call int) (string, map[string]string) { return c.schema(word(call)) },
		right: func(call int, reply []byte) bool {
			return bytes.Contains(reply, []byte("field_"+strings.TrimPrefix(word(call), "ledger_")))
		},
	}
}

var searching = describing(func(call int) string { return fmt.Sprintf("ledger_%05d", call*7%1990) })

// searchingWhileBusy has another session commit before each call, and on MySQL one more run all the while.
func searchingWhileBusy(c *client, slice time.Duration) (float64, error) {
	db, err := c.setting.withTables(2000)
	if err != nil {
		return 0, err
	}
	if strings.HasPrefix(db.Target, "mysql:") {
		go db.Exec(fmt.Sprint("SELECT sleep(", 2*slice.Seconds(), ")")) //nolint:errcheck // it only has to run
	}
	var times []float64
	for started := time.Now(); times == nil || time.Since(started) < slice; {
		if err := db.Exec("INSERT INTO events VALUES (1, 'busy')"); err != nil {
			return 0, err
		}
		took, err := among(2000, searching)(c, 0)
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	return median(times), nil
}

// onOwnDatabase repeats writes on a database that no reader has open, since DuckDB's writer keeps all others out.
func onOwnDatabase(w calls) sampler {
	return func(c *client, slice time.Duration) (float64, error) {
		if c.contender.name == sqlward.name {
			return among(usualTables+1, w)(c, slice)
		}
		return among(usualTables+2, w)(c, slice)
	}
}

// among repeats calls on another database, which may be written.
func among(tables int, w calls) sampler {
	return onTwin(fmt.Sprint(tables, " tables"), w, func(c contender, s setting) (link, error) {
		db, err := s.withTables(tables)
		if err != nil {
			return nil, err
		}
		s.writes = true
		s.target = db.Target
		return overStdio(c, s)
	})
}

func reading(name string, rows int) workload {
	return workload{name: name, suits: func(c contender) bool { return c.mostRows == 0 || rows <= c.mostRows }, sample: rowsOf(rows, 1).sample}
}

// calls is a kind of call to repeat.
type calls struct {
	inFlight int
	request  func(c contender, call int) (tool string, arguments map[string]string)
	right    func(call int, reply []byte) bool
}

func (w calls) sample(c *client, slice time.Duration) (float64, error) { return c.repeat(w, slice) }

// querying makes calls that hand a contender SQL.
func querying(sql func(call int) string) func(contender, int) (string, map[string]string) {
	return func(c contender, call int) (string, map[string]string) {
		return c.tool, map[string]string{c.argument: sql(call)}
	}
}

// rowsOf reads consecutive rows from a different place each time, and checks their number, the first and the last.
func rowsOf(rows, inFlight int) calls {
	first := func(call int) int { return call * 7919 % (itemCount - rows) }
	return calls{
		inFlight: inFlight,
		request: querying(func(call int) string {
			if rows == 1 {
				return fmt.Sprintf("SELECT * FROM items WHERE id = %d", first(call))
			}
			return fmt.Sprintf("SELECT * FROM items WHERE id >= %d ORDER BY id LIMIT %d", first(call), rows)
		}),
		right: func(call int, reply []byte) bool {
			return bytes.Count(reply, []byte("sku-")) >= rows && bytes.Contains(reply, sku(first(call))) &&
				bytes.LastIndex(reply, sku(first(call)+rows-1)) >= 0
		},
	}
}

func inserts(statements, rowsEach int) calls {
	return writes(func(call int) []string {
		script := make([]string, statements)
		for i := range script {
			script[i] = fmt.Sprintf("INSERT INTO events VALUES (%d, 'event %d')%s", call, i, series(", (%d, 'one more')", rowsEach-1))
		}
		return script
	})
}

// writes puts a batch for a peer in one transaction, which sqlward's is anyway.
func writes(statements func(call int) []string) calls {
	return calls{
		inFlight: 1,
		request: func(c contender, call int) (string, map[string]string) {
			script := statements(call)
			if len(script) > 1 && !isSqlward(c) {
				script = slices.Concat([]string{"BEGIN"}, script, []string{"COMMIT"})
			}
			return c.writeTool, map[string]string{c.argument: strings.Join(script, "; ")}
		},
		right: func(_ int, reply []byte) bool {
			return bytes.Contains(reply, []byte(`"result"`)) && !bytes.Contains(reply, []byte(`"isError":true`))
		},
	}
}

// afterFirstResult starts another copy of a server, and hands it over once it has answered a query.
func afterFirstResult(c *client, then func(fresh *client) (float64, error)) (float64, error) {
	fresh, err := c.contender.start(c.setting)
	if err != nil {
		return 0, err
	}
	defer fresh.close()
	if _, err := fresh.repeat(rowsOf(1, 1), 0); err != nil {
		return 0, err
	}
	return then(fresh)
}

func startUp(c *client, _ time.Duration) (float64, error) {
	started := time.Now()
	return afterFirstResult(c, func(*client) (float64, error) { return time.Since(started).Seconds() * 1000, nil })
}

func startUpAmong(tables int) sampler {
	return func(c *client, slice time.Duration) (float64, error) {
		db, err := c.setting.withTables(tables)
		if err != nil {
			return 0, err
		}
		there := *c
		there.setting.target = db.Target
		return startUp(&there, slice)
	}
}

func idleMemory(c *client, _ time.Duration) (float64, error) {
	return afterFirstResult(c, func(fresh *client) (float64, error) {
		return lab.MemoryMB(fresh.link.(stdioLink).session.Command.Process, "VmRSS")
	})
}
