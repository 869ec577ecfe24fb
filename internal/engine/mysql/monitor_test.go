package mysql

import (
	"fmt"
	"strings"
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

// ownServer returns a suite on a server whose settings a test may change.
func ownServer(t *testing.T, options ...string) Suite {
	t.Helper()
	own, err := lab.MySQL()
	Check(t, err)
	t.Cleanup(own.Close)
	own.Stop()
	Check(t, own.Start(options...))
	return Suite{Lab: own, Driver: Driver, Dialect: "mysql", Server: suite.Server}
}

var diagnosing = []string{"--allow-all", "--diagnose", "--timeout", "5m"}

func TestDiagnosis(t *testing.T) {
	own := ownServer(t, "--performance-schema=ON", "--log-bin=log", "--server-id=1")
	t.Run("sessions", own.Sessions)
	for name, test := range map[string]func(*testing.T, Suite){
		"a lock on a table":            testLockOnATable,
		"statements and indexes":       testStatementsAndIndexes,
		"connections and settings":     testServerState,
		"an account that only selects": testAccountThatOnlySelects,
		"a replica":                    testReplica,
	} {
		t.Run(name, func(t *testing.T) { test(t, own) })
	}
}

func testLockOnATable(t *testing.T, s Suite) {
	db := s.Create(t, "CREATE TABLE jobs (id INTEGER PRIMARY KEY); UPDATE performance_schema.setup_instruments SET enabled = 'NO' WHERE name LIKE '%/sql/mdl'")
	agent := s.Serve(t, db.Target, diagnosing...)
	block := func(t *testing.T) {
		NewClient(t, db, "BEGIN", "SELECT * FROM jobs")
		NewClient(t, db).Start("ALTER TABLE jobs COMMENT 'altered'")
		agent.Find("locks", "blocks 1 session")
		NewClient(t, db).Start("SELECT * FROM jobs")
	}
	t.Run("unrecorded", func(t *testing.T) {
		block(t)
		WantText(t, agent.Find("locks", "blocks 2 sessions").Evidence, "does not say who", "It may be this: Session")
		agent.Mend(db, "locks", "does not record who holds")
	})
	agent.WantGone("locks", "blocks")
	block(t)
	agent.Mend(db, "locks", " behind ")
}

func testStatementsAndIndexes(t *testing.T, s Suite) {
	db := s.Numbers(t, SalesScript+";\nCREATE TABLE vault AS SELECT n AS canary FROM numbers;\nCREATE INDEX sales_idle ON sales (remark);\n"+
		"ALTER TABLE sales ADD ten INTEGER, ADD FOREIGN KEY (ten) REFERENCES tens (n), ADD UNIQUE (cents, id);\n"+
		"CREATE TABLE numbered (tenant INTEGER, id INTEGER AUTO_INCREMENT, PRIMARY KEY (tenant, id), KEY (id));\nDO (SELECT count(*) FROM numbered WHERE tenant = 1);\nTRUNCATE performance_schema.events_statements_summary_by_digest")
	agent := s.Serve(t, db.Target, append(diagnosing, "--deny", "vault", "--deny-column", "buyers.pin")...)
	// MariaDB's digests go wrong in a script of several statements.
	client := NewClient(t, db)
	for range 20 {
		<-client.Start("SELECT count(*), max(s.cents) FROM sales s WHERE s.buyer IN (73313, 5) AND concat(state, 'CANARY') <> '' AND now() > now() - INTERVAL 1 DAY LIMIT 0, 5").Done()
	}
	NewClient(t, db, "SELECT * FROM vault WHERE canary = 7", "SELECT id FROM buyers WHERE pin = 7", "SELECT * FROM sales WHERE code = 'c7'")
	WantText(t, agent.Find("statements", "FROM sales s WHERE").Evidence, "20 runs")
	indexes, reply := agent.Advice("")
	told := strings.ToLower(reply.Text + agent.Diagnose("statements").Text)
	if len(indexes) != 1 || !strings.Contains(indexes[0], "sales (buyer") || strings.Contains(told, "canary") || strings.Contains(told, "73313") || strings.Contains(told, "pin") {
		t.Error(told)
	}
	if all := agent.Diagnose("indexes"); len(all.Findings) != 1 {
		t.Errorf("an index that is used, or serves a key, is named: %s", all.Text)
	}
	agent.Mend(db, "indexes", "sales_idle on sales (remark) is unused on this server since 20")
}

func testServerState(t *testing.T, s Suite) {
	db := s.Create(t, "SET GLOBAL max_connections = 12, GLOBAL sql_mode = ''; CREATE USER anyone")
	agent := s.Serve(t, db.Target, diagnosing...)
	Eventually(t, "the connections run out", func() bool {
		NewClient(t, db)
		return agent.Diagnose("connections").With("of the 12 connections of the server") != nil
	})
	NewClient(t, db, "SET GLOBAL max_connections = 150")
	agent.WantGone("connections", "in use")
	agent.Mend(db, "settings", "sql_mode is not strict")
	agent.Mend(db, "settings", "innodb_flush_log_at_trx_commit")
	agent.Mend(db, "security", "'anyone'@'%' has no password")
}

func testAccountThatOnlySelects(t *testing.T, s Suite) {
	db := s.Create(t, `CREATE TABLE jobs (id INTEGER PRIMARY KEY, n INTEGER, KEY a (n), KEY b (n)); INSERT INTO jobs VALUES (1, 1);
		CREATE USER looker@'127.0.0.1' IDENTIFIED BY 'x'; GRANT SELECT ON jobs TO looker@'127.0.0.1'`)
	target := strings.Replace(db.Target, "root@", "looker:x@", 1)
	NewClient(t, db, "BEGIN", "UPDATE jobs SET n = 1")
	NewClient(t, db).Start("UPDATE jobs SET n = 2")
	before := s.Serve(t, target, diagnosing...).Diagnose("")
	WantText(t, before.Text, "is a duplicate of", "GRANT PROCESS")
	for _, gap := range before.Unchecked {
		Check(t, db.Exec(gap.SQL))
	}
	// A global privilege holds from the next connection on.
	agent := s.Serve(t, target, diagnosing...)
	agent.Find("locks", "has been idle")
	if after := agent.Diagnose(""); len(after.Unchecked) != 1 || after.With("Only an administrator") == nil {
		t.Error(after.Text)
	}
}

func testReplica(t *testing.T, primary Suite) {
	source := primary.Create(t, "CREATE USER copier IDENTIFIED BY 'x'; GRANT REPLICATION SLAVE ON *.* TO copier")
	s := ownServer(t, "--server-id=2", "--replicate-do-db=none")
	status, change := "SHOW MASTER STATUS", "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'copier', MASTER_PASSWORD = 'x', MASTER_LOG_FILE = '%s', MASTER_LOG_POS = %s"
	if !labServer().MariaDB {
		status, change = "SHOW BINARY LOG STATUS", strings.NewReplacer("MASTER TO", "REPLICATION SOURCE TO SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 0,", "MASTER_", "SOURCE_").Replace(change)
	}
	position, err := source.Query(status)
	if err != nil {
		position, err = source.Query("SHOW MASTER STATUS") // MySQL before 8.2
	}
	Check(t, err)
	db := s.Create(t, fmt.Sprintf(change, primary.Lab.(*lab.MySQLServer).Port, position[0][0], position[0][1]))
	agent := s.Serve(t, db.Target, diagnosing...)
	agent.Mend(db, "replication", "is paused")
	WantText(t, agent.Diagnose("replication").Text, `"passed":["replication"]`)
}
