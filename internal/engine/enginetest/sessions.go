package enginetest

import (
	"context"
	"database/sql/driver"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/lab"
)

// A Client is another user of a server.
type Client struct {
	run func(sql string) error
}

// NewClient runs some statements on a connection that lasts as long as the test.
func NewClient(t *testing.T, db *lab.Database, statements ...string) *Client {
	t.Helper()
	conn, err := db.Clients.Conn(t.Context())
	Check(t, err)
	t.Cleanup(func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
	c := &Client{run: func(sql string) error {
		_, err := conn.ExecContext(t.Context(), sql)
		return err
	}}
	for _, sql := range statements {
		Check(t, c.run(sql))
	}
	return c
}

// Start runs a statement that may wait, and returns a context that ends with it.
func (c *Client) Start(sql string) context.Context {
	ended, end := context.WithCancelCause(context.Background())
	go func() { end(c.run(sql)) }()
	return ended
}

const sessionsScript = `CREATE TABLE jobs (id INTEGER PRIMARY KEY, note VARCHAR(40), pin INTEGER); INSERT INTO jobs VALUES (1, '', 0), (2, '', 0);
CREATE INDEX canary_index ON jobs (pin);
CREATE TABLE vault (id INTEGER PRIMARY KEY, canary_column INTEGER); INSERT INTO vault VALUES (1, 0)`

// Sessions checks what is told of a server's other clients.
func (s Suite) Sessions(t *testing.T) {
	t.Run("a chain of locks", s.chainOfLocksIsFound)
	t.Run("long sessions", s.longSessionsAreFound)
	t.Run("their SQL keeps its secrets", s.otherSessionsKeepTheirSecrets)
	t.Run("BUSY tells of the blocker", s.busyTellsOfTheBlocker)
}

func (s Suite) chainOfLocksIsFound(t *testing.T) {
	db := s.Create(t, sessionsScript)
	agent := s.Serve(t, db.Target, "--allow-all", "--diagnose")
	NewClient(t, db, "BEGIN", "UPDATE jobs SET note = 'a' WHERE id = 1")
	second := NewClient(t, db, "BEGIN", "UPDATE jobs SET note = 'b' WHERE id = 2").Start("UPDATE jobs SET note = 'b' WHERE id = 1")
	agent.Find("locks", "blocks 1 session")
	NewClient(t, db).Start("UPDATE jobs SET note = 'c' WHERE id = 2")
	chain := agent.Mend(db, "locks", "blocks 2 sessions")
	WantText(t, chain.Evidence, "has been idle for", " behind ", "UPDATE jobs SET note = ? WHERE id = ?")
	<-second.Done()
	if err := context.Cause(second); err != context.Canceled { //nolint:errorlint // that is the cause of one that succeeded
		t.Errorf("the wrong session was ended: %v", err)
	}
}

func (s Suite) longSessionsAreFound(t *testing.T) {
	db := s.Numbers(t, sessionsScript)
	agent := s.Serve(t, db.Target, "--allow-all", "--diagnose")
	NewClient(t, db, "BEGIN", "UPDATE jobs SET note = 'a'")
	agent.Mend(db, "activity", "in a transaction that is")
	running := NewClient(t, db).Start(Runaway)
	agent.Mend(db, "activity", "has run a statement for")
	<-running.Done()
}

// secretStatements each wait for a lock. Those that are shown have their end here too.
var secretStatements = map[string]string{
	"UPDATE jobs SET note = 'CANARY' /* CANARY */ WHERE id = 1 AND 73313 > 0 -- CANARY":      "UPDATE jobs SET note = ? WHERE id = ? AND ? > ?",
	"[postgres] UPDATE jobs SET note = $x$CANARY$x$ || E'CANARY' || U&'CANARY' WHERE id = 1": "UPDATE jobs SET note = ? ||",
	"[mysql] UPDATE jobs SET note = _utf8mb4'CANARY' WHERE id = 1 OR id = 0x73313":           "UPDATE jobs SET note = _utf8mb4? WHERE",

	"[mysql] UPDATE jobs FORCE INDEX (canary_index) SET note = ''": "UPDATE",

	"UPDATE vault SET canary_column = 73313":                                                                                     "",
	"UPDATE jobs SET pin = 5 WHERE id = 1":                                                                                       "",
	"UPDATE jobs SET note = '' WHERE id IN (SELECT id FROM vault WHERE canary_column = 0)":                                       "",
	"[postgres] BEGIN;\nLOCK TABLE vault":                                                                                        "",
	"[postgres] DO $$ BEGIN UPDATE vault SET canary_column = 1; END $$":                                                          "DO",
	"[postgres] SET standard_conforming_strings = off;\nUPDATE jobs SET note = 'a\\' CANARY \\'b'":                               "",
	"[mysql] SET sql_mode = 'NO_BACKSLASH_ESCAPES';\nUPDATE jobs SET note = concat('a\\', ' CANARY ', 'b\\')":                    "",
	"[postgres] SELECT canary_column" + strings.Repeat(", 1", 400) + " FROM vault FOR UPDATE":                                    "",
	"[postgres] CREATE TEMP TABLE vault_copy (canary_too int);\nUPDATE jobs SET note = (SELECT max(canary_too) FROM vault_copy)": "",
}

func (s Suite) otherSessionsKeepTheirSecrets(t *testing.T) {
	for line, shown := range secretStatements {
		script, selected := s.selected(line)
		if !selected {
			continue
		}
		t.Run(script[:min(len(script), 40)], func(t *testing.T) {
			db := s.Create(t, sessionsScript)
			agent := s.Serve(t, db.Target, "--allow-all", "--deny", "vault", "--deny-column", "jobs.pin", "--diagnose")
			NewClient(t, db, "BEGIN", "UPDATE jobs SET note = 'CANARY'", "UPDATE vault SET canary_column = 0")
			if s.Dialect == "postgres" {
				NewClient(t, db, "BEGIN", "SET LOCAL app.token TO CANARY")
			}
			statements := strings.Split(script, ";\n")
			last := len(statements) - 1
			NewClient(t, db, statements[:last]...).Start(statements[last])
			chain := agent.Find("locks", "blocks 1 session")
			if _, sql, _ := strings.Cut(chain.Evidence, " runs: "); !strings.HasPrefix(sql, shown) || shown == "" && sql != "" {
				t.Errorf("%s is shown as %q", script, sql)
			}
			told := strings.ToLower(agent.Diagnose("").Text + agent.Diagnose("activity").Text + agent.Diagnose("statements").Text)
			for _, secret := range []string{"canary", "73313", "vault", " pin"} {
				if strings.Contains(told, secret) {
					t.Errorf("%s gives away %s: %s", script, secret, told)
				}
			}
		})
	}
}

func (s Suite) busyTellsOfTheBlocker(t *testing.T) {
	db := s.Numbers(t, sessionsScript)
	agent := s.Serve(t, db.Target, "--allow-all", "--write", "--diagnose")
	NewClient(t, db, "BEGIN", "UPDATE jobs SET note = 'CANARY' WHERE id = 2")
	holder := strings.Fields(agent.Find("activity", "in a transaction").Evidence)[1]
	// A busy machine may miss the wait.
	Eventually(t, "BUSY names the blocker", func() bool {
		reply := agent.Call("write_query", Args{"query": "UPDATE jobs SET note = 'b' WHERE id = 2"})
		return reply.Error.Code == engine.Busy && strings.HasPrefix(reply.Error.Hint, "Session "+holder+" has held the lock for up to ")
	})
	hasty := s.Serve(t, db.Target, "--allow-all", "--diagnose", "--timeout", "500ms")
	hasty.WantError(Runaway, engine.Timeout, "suggest_indexes tells")
}
