package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sqlward/internal/lab"
)

// ticketsScript makes a help desk with a million tickets and a million replies, and no index but the primary keys.
// Most tickets are closed, and a few accounts have many.
const ticketsScript = `
CREATE TABLE digits (d INTEGER); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers AS SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n FROM digits a, digits b, digits c, digits d, digits e, digits f;
CREATE TABLE accounts (id INTEGER PRIMARY KEY, email VARCHAR(60), country INTEGER, plan VARCHAR(10));
INSERT INTO accounts SELECT n, 'user' || n || '@example.com', n * 17 % 190, CASE WHEN n % 20 = 0 THEN 'pro' ELSE 'free' END FROM numbers WHERE n < 100000 ORDER BY n;
CREATE TABLE tickets (id INTEGER PRIMARY KEY, account INTEGER, agent INTEGER, queue INTEGER, status VARCHAR(10), priority INTEGER,
  opened INTEGER, closed INTEGER, minutes INTEGER, reference VARCHAR(20), subject VARCHAR(80));
INSERT INTO tickets SELECT n, CASE WHEN n % 10 = 0 THEN n % 30 ELSE n * 1999 % 99991 END, n * 31 % 499, n % 23, CASE WHEN n % 701 = 0 THEN 'open' WHEN n % 9 = 0 THEN 'merged' ELSE 'closed' END,
  1 + n % 5, n * 3 + n % 7, CASE WHEN n % 701 > 0 THEN n * 3 + 100 + n % 5003 END, n * 113 % 8999, 'T' || (n * 2003 % 1000003), 'Question about order number ' || n || ' and its delivery'
FROM numbers ORDER BY n;
CREATE TABLE replies (id INTEGER PRIMARY KEY, ticket INTEGER, author INTEGER, sent INTEGER, rating INTEGER, body VARCHAR(80));
INSERT INTO replies SELECT n, n * 2011 % 400009, n * 53 % 4999, n * 3 + 50, CASE WHEN n % 8 = 0 THEN 1 + n % 5 END, 'Thank you for writing to us about number ' || n FROM numbers ORDER BY n;
DROP TABLE numbers;
CREATE VIEW open_tickets AS SELECT id, agent, priority, opened, subject FROM tickets WHERE status = 'open'`

var slowQueries = []string{
	"SELECT * FROM tickets WHERE account = 4711",
	"SELECT * FROM tickets WHERE reference = 'T500123'",
	"SELECT * FROM tickets WHERE opened BETWEEN 1500000 AND 1500900",
	"SELECT * FROM tickets WHERE opened > 2900000 AND agent = 77",
	"SELECT id, subject FROM tickets WHERE queue = 3 AND priority = 5 AND minutes < 20",
	"SELECT * FROM tickets WHERE account = 10 ORDER BY opened DESC LIMIT 20",
	"SELECT id, minutes FROM tickets ORDER BY minutes DESC LIMIT 10",
	"SELECT max(closed) FROM tickets",
	"SELECT count(*) FROM tickets WHERE closed IS NULL",
	"SELECT * FROM open_tickets WHERE priority = 1 ORDER BY opened LIMIT 50",
	"SELECT * FROM tickets WHERE account IN (501, 502, 503, 77777)",
	"SELECT * FROM tickets WHERE account = 31337 OR reference = 'T42'",
	"SELECT * FROM tickets WHERE reference LIKE 'T98765%'",
	"SELECT sum(minutes) FROM tickets WHERE agent = 12",
	"SELECT status, count(*) FROM tickets WHERE agent = 300 GROUP BY status",
	"SELECT t.id, t.subject FROM accounts a JOIN tickets t ON t.account = a.id WHERE a.email = 'user4242@example.com'",
	"SELECT r.* FROM tickets t JOIN replies r ON r.ticket = t.id WHERE t.account = 2024",
	"SELECT t.id, (SELECT count(*) FROM replies r WHERE r.ticket = t.id) FROM tickets t WHERE t.id BETWEEN 1000 AND 1009",
	"SELECT id FROM tickets t WHERE id < 40 AND NOT EXISTS (SELECT 1 FROM replies r WHERE r.ticket = t.id AND r.rating = 1)",
	"SELECT t.subject, r.body FROM replies r JOIN tickets t ON t.id = r.ticket WHERE r.author = 1234 ORDER BY r.sent DESC LIMIT 10",
}

const diagnosedTables = 2000

// measureDiagnosis times a diagnosis, and the slow queries with and without the advice.
func (e engine) measureDiagnosis(o options) error {
	if e.analyze == "" {
		return nil
	}
	databases, err := e.lab()
	if err != nil {
		return err
	}
	defer databases.Close()
	folder, err := newStateFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	s := setting{options: o, folder: folder}
	if o.only.MatchString(e.name + ": diagnose") {
		if err := e.timeDiagnose(s, databases); err != nil {
			return err
		}
	}
	for _, planner := range append([]string{""}, e.planners...) {
		if title := strings.TrimSpace(e.name + ": advice " + planner); o.only.MatchString(title) {
			if err := e.timeAdvice(s, databases, planner, title); err != nil {
				return err
			}
		}
	}
	return nil
}

func diagnosing(s setting) (*lab.Session, error) {
	server, err := withFlags(sqlward.name, s.options.binary, "--diagnose", "--timeout", "10m").start(s)
	if err != nil {
		return nil, err
	}
	session := server.link.(stdioLink).session
	_, err = callTool(session, "query", map[string]string{"query": "SELECT 1"})
	return session, err
}

// timeDiagnose gives each table a numbered key, a foreign key and an index. Each round has a new server, whose catalog is already read.
func (e engine) timeDiagnose(s setting, databases lab.Lab) error {
	db, err := databases.Create("CREATE TABLE owners (id INTEGER PRIMARY KEY)")
	for first := 1; first < diagnosedTables && err == nil; first += 100 {
		script := "BEGIN;"
		for i := first; i < min(first+100, diagnosedTables); i++ {
			script += fmt.Sprintf("CREATE TABLE ledger_%d (id %s, owner INTEGER, label VARCHAR(40), booked DATE, FOREIGN KEY (owner) REFERENCES owners (id));"+
				"CREATE INDEX ledger_%[1]d_booked ON ledger_%[1]d (booked, label); INSERT INTO ledger_%[1]d (label) VALUES ('first');", i, e.numberedKey)
		}
		err = db.Exec(script + "COMMIT")
	}
	if err != nil {
		return err
	}
	s.target = db.Target
	var seconds []float64
	for range s.options.rounds {
		session, err := diagnosing(s)
		if err != nil {
			return err
		}
		started := time.Now()
		reply, err := callTool(session, "diagnose", map[string]string{})
		seconds = append(seconds, time.Since(started).Seconds())
		_ = session.Close()
		if err != nil || strings.Contains(reply.text, "It takes more") || strings.Contains(reply.text, "It failed") {
			return fmt.Errorf("diagnose: %.1000s %w", reply.text, err)
		}
	}
	fmt.Printf("\n%s: diagnose on %d tables takes %.2f s\n", e.name, diagnosedTables, median(seconds))
	return nil
}

// timeAdvice asks about each query alone, and then builds all that was advised.
func (e engine) timeAdvice(s setting, databases lab.Lab, extension, title string) error {
	db, err := databases.Create(ticketsScript)
	if err == nil && extension != "" {
		err = db.Exec("CREATE EXTENSION " + extension)
	}
	if err == nil {
		err = db.Exec(e.analyze)
	}
	if err != nil {
		return err
	}
	s.target = db.Target
	session, err := diagnosing(s)
	if err != nil {
		return err
	}
	defer session.Close()
	var indexes []string
	var asking []float64
	for _, query := range slowQueries {
		started := time.Now()
		advised, err := advice(session, query)
		if err != nil {
			return err
		}
		asking = append(asking, time.Since(started).Seconds())
		indexes = append(indexes, advised...)
	}
	before, err := timeQueries(db, s.options.rounds)
	indexes = slices.Compact(slices.Sorted(slices.Values(indexes)))
	for _, sql := range append(indexes, e.analyze) {
		err = cmp.Or(err, db.Exec(sql))
	}
	if err != nil {
		return err
	}
	after, err := timeQueries(db, s.options.rounds)
	if err != nil {
		return err
	}
	fmt.Printf("\n| %s | before, ms | after, ms | ratio |\n|---|--:|--:|--:|\n", title)
	for i, query := range slowQueries {
		fmt.Printf("| %.70s | %.1f | %.2f | %.0fx |\n", query, before[i], after[i], before[i]/after[i])
	}
	fmt.Printf("\n%d indexes; advice takes %.2f s, and at most %.2f s\n", len(indexes), median(asking), slices.Max(asking))
	return nil
}

func advice(session *lab.Session, query string) (indexes []string, err error) {
	reply, err := callTool(session, "suggest_indexes", map[string]string{"query": query})
	var advised struct{ Indexes []struct{ SQL string } }
	if err == nil {
		err = json.Unmarshal([]byte(reply.text), &advised)
	}
	for _, index := range advised.Indexes {
		indexes = append(indexes, index.SQL)
	}
	return indexes, err
}

// timeQueries returns the median of each, in milliseconds, through the bare driver.
func timeQueries(db *lab.Database, rounds int) (medians []float64, err error) {
	for _, query := range slowQueries {
		var times []float64
		for range rounds {
			started := time.Now()
			if _, err := db.Query(query); err != nil {
				return nil, fmt.Errorf("%s: %w", query, err)
			}
			times = append(times, 1000*time.Since(started).Seconds())
		}
		medians = append(medians, median(times))
	}
	return medians, nil
}
