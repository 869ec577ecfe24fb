package postgres

import (
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

// ownServer returns a suite on a server whose settings a test may change.
func ownServer(t *testing.T, via string, options ...string) Suite {
	t.Helper()
	own, err := lab.PostgresVia(via)
	Check(t, err)
	t.Cleanup(own.Close)
	if options != nil {
		own.Stop()
		Check(t, own.Start(options...))
	}
	return Suite{Lab: own, Driver: Driver, Dialect: "postgres"}
}

var diagnosing = []string{"--allow-all", "--diagnose", "--timeout", "5m"}

func TestDiagnosis(t *testing.T) {
	own := ownServer(t, "", "-c", "shared_preload_libraries=pg_stat_statements", "-c", "max_prepared_transactions=2")
	t.Run("sessions", own.Sessions)
	for name, test := range map[string]func(*testing.T, Suite){
		"behind an exclusive lock":     testBehindAnExclusiveLock,
		"invalid and unused indexes":   testInvalidAndUnusedIndexes,
		"a partitioned table":          testPartitionedTable,
		"statements":                   testStatements,
		"connections, slots, settings": testServerState,
		"a role that only selects":     testRoleThatOnlySelects,
		"hypopg":                       testHypopg,
	} {
		t.Run(name, func(t *testing.T) { test(t, own) })
	}
}

func testBehindAnExclusiveLock(t *testing.T, s Suite) {
	db := s.Numbers(t, "CREATE INDEX twice ON numbers (abs(n)); CREATE INDEX again ON numbers (abs(n));\nANALYZE")
	NewClient(t, db, "BEGIN", "LOCK numbers", "PREPARE TRANSACTION 'CANARY'")
	agent := s.Serve(t, db.Target, diagnosing...)
	WantText(t, agent.Diagnose("").Text, "is a duplicate of", "could not be read in time")
	WantText(t, agent.Find("activity", "was prepared").Evidence, "neither committed")
	hasty := s.Serve(t, db.Target, "--allow-all", "--diagnose", "--timeout", "3s")
	hasty.WantError("SELECT * FROM numbers", engine.Timeout, "A prepared transaction has held the lock", "diagnose tells more")
	Check(t, db.Exec("ROLLBACK PREPARED 'CANARY'"))
	agent.WantGone("activity", "was prepared")
}

func testInvalidAndUnusedIndexes(t *testing.T, s Suite) {
	db := s.Numbers(t, `CREATE TABLE a AS SELECT n, n % 10 AS ten, n AS code, n AS wanted, n AS idle FROM numbers;
		ALTER TABLE a ADD FOREIGN KEY (ten) REFERENCES tens, ADD PRIMARY KEY (n); CREATE UNIQUE INDEX a_code ON a (code);
		CREATE INDEX a_ten ON a (ten); CREATE INDEX a_wanted ON a (wanted); CREATE INDEX a_idle ON a (idle)`)
	agent := s.Serve(t, db.Target, diagnosing...)
	if db.Exec("CREATE UNIQUE INDEX CONCURRENTLY a_failed ON a ((n % 2))") == nil {
		t.Fatal("the index was built")
	}
	agent.Mend(db, "indexes", "a_failed on a (n) is invalid")
	Check(t, db.Exec("SELECT * FROM a WHERE wanted = 7"))
	agent.WantGone("indexes", "a_wanted")
	agent.Mend(db, "indexes", "a_idle on a (idle) is unused on this server since 20")
	if left := agent.Diagnose("indexes"); len(left.Findings) > 0 {
		t.Errorf("an index that serves a key is named: %s", left.Text)
	}

	RunEach(t, db, "CREATE TABLE b AS SELECT n, md5(n::text) AS code FROM numbers; CREATE INDEX b_code ON b (n, code) WITH (fillfactor = 10);\n"+
		"ALTER INDEX b_code RESET (fillfactor);\nANALYZE b")
	agent.Mend(db, "vacuum", "b_code on b (n, code) is bloated")
}

func testPartitionedTable(t *testing.T, s Suite) {
	db := s.Numbers(t, `CREATE TABLE log (n int, ten int REFERENCES tens, code int) PARTITION BY RANGE (n); CREATE SCHEMA old;
		CREATE TABLE old.low PARTITION OF log FOR VALUES FROM (0) TO (100); CREATE TABLE high PARTITION OF log DEFAULT PARTITION BY HASH (n);
		CREATE TABLE high0 PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO log SELECT n, n % 10, n FROM numbers;
		CREATE INDEX one ON log (n); CREATE INDEX two ON log (n)`)
	agent := s.Serve(t, db.Target, diagnosing...)
	agent.Mend(db, "keys", "log (ten) has no index")
	agent.Mend(db, "indexes", "is a duplicate of")
	const query = "SELECT * FROM log WHERE code = 7"
	indexes, _ := agent.Advice(query)
	RunEach(t, db, strings.Join(indexes, ";\n"))
	if left, reply := agent.Advice(query); len(indexes) != 1 || left != nil || value(t, db, "SELECT bool_and(indisvalid) FROM pg_index") != "t" {
		t.Errorf("after %q: %s", indexes, reply.Text)
	}
}

func testStatements(t *testing.T, s Suite) {
	db := s.Numbers(t, SalesScript+";\nCREATE TABLE vault AS SELECT n AS canary FROM numbers;\nANALYZE")
	agent := s.Serve(t, db.Target, append(diagnosing, "--deny", "vault", "--deny-column", "buyers.pin")...)
	agent.Mend(db, "statements", "keeps no statistics")
	Check(t, db.Exec("SELECT pg_stat_statements_reset()"))
	for range 20 {
		RunEach(t, db, `SELECT * FROM sales WHERE buyer = 73313 AND remark <> 'CANARY' AND date '2020-01-01' + day < now() - interval '1' day LIMIT 5;
			SELECT * FROM vault WHERE canary = 7; SELECT id FROM buyers WHERE pin = 7`)
	}
	WantText(t, agent.Find("statements", "FROM sales WHERE buyer = $1").Evidence, "20 runs")
	indexes, reply := agent.Advice("")
	told := strings.ToLower(reply.Text + agent.Diagnose("statements").Text)
	if len(indexes) != 1 || !strings.HasSuffix(indexes[0], "sales (buyer)") || strings.Contains(told, "canary") || strings.Contains(told, "73313") || strings.Contains(told, "pin") {
		t.Error(told)
	}
}

func testServerState(t *testing.T, s Suite) {
	db := s.Create(t, "CREATE TABLE old (id int PRIMARY KEY)")
	name := value(t, db, "SELECT current_database()")
	agent := s.Serve(t, db.Target, diagnosing...)

	Check(t, db.Exec("ALTER DATABASE "+name+" CONNECTION LIMIT 5"))
	for range 4 {
		NewClient(t, db)
	}
	WantText(t, agent.Find("connections", "connections of this database are in use").Evidence, "The user postgres has")
	Check(t, db.Exec("ALTER DATABASE "+name+" CONNECTION LIMIT 50"))
	agent.WantGone("connections", "in use")

	Check(t, db.Exec("SELECT pg_create_physical_replication_slot('left_behind', true)"))
	agent.Mend(db, "replication", "slot left_behind has no consumer")

	RunEach(t, db, "ALTER SYSTEM SET full_page_writes = off;\nALTER SYSTEM SET password_encryption = md5;\nSELECT pg_reload_conf()")
	agent.Mend(db, "settings", "full_page_writes is off")
	agent.Mend(db, "security", "password_encryption is md5")
	agent.Find("settings", "fsync is off, as set by the command line")

	// No test can wait for a billion transactions.
	Check(t, db.Exec("UPDATE pg_class SET relfrozenxid = ((txid_current() - 1700000000) & 4294967295)::text::xid WHERE relname = 'old'"))
	if finding := agent.Mend(db, "vacuum", "ID of old is 79% of the way to wraparound"); finding.Severity != "critical" {
		t.Errorf("%+v", finding)
	}
}

func testRoleThatOnlySelects(t *testing.T, s Suite) {
	db := s.Create(t, `CREATE EXTENSION pg_stat_statements; CREATE ROLE looker LOGIN PASSWORD 'x'; CREATE TABLE jobs (id serial PRIMARY KEY, n int);
		INSERT INTO jobs VALUES (1); SELECT setval('jobs_id_seq', 2100000000); CREATE INDEX a ON jobs (n); CREATE INDEX b ON jobs (n); GRANT SELECT ON jobs TO looker`)
	agent := s.Serve(t, strings.Replace(db.Target, "postgres@", "looker:x@", 1), diagnosing...)
	NewClient(t, db, "BEGIN", "UPDATE jobs SET n = 1")
	NewClient(t, db).Start("UPDATE jobs SET n = 2")
	agent.Find("", "is a duplicate of")
	agent.Find("", "is one that the account cannot look into. It blocks 1 session")
	agent.Mend(db, "locks", "cannot see what other users' sessions do")
	agent.Find("locks", "has been idle")
	agent.Mend(db, "sequences", "may not read some sequences")
	if all := agent.Diagnose(""); all.With("jobs_id_seq") == nil || len(all.Unchecked) > 0 {
		t.Error(all.Text)
	}
}

func testHypopg(t *testing.T, s Suite) {
	db := s.Numbers(t, SalesScript+";\nVACUUM ANALYZE")
	if value(t, db, "SELECT count(*) FROM pg_available_extensions WHERE name = 'hypopg'") == "0" {
		t.Skip("this server lacks hypopg")
	}
	agent := s.Serve(t, db.Target, append(diagnosing, "--max-connections", "1", "--deny-column", "buyers.pin")...)
	const query = "SELECT * FROM sales WHERE buyer = 7"
	_, unchecked := agent.Advice(query)
	WantText(t, unchecked.Text, `"unchecked":true`, "CREATE EXTENSION hypopg")
	Check(t, db.Exec("CREATE SCHEMA tools; CREATE EXTENSION hypopg SCHEMA tools"))
	s.WantAdvice(t, agent)
	indexes, checked := agent.Advice(query)
	if len(indexes) != 1 || strings.Contains(checked.Text, "unchecked") {
		t.Error(checked.Text)
	}
	// The same connection must have kept none of them.
	WantText(t, agent.Query("EXPLAIN "+query).Text, "Seq Scan")
}

func TestDiagnosisOfAStandby(t *testing.T) {
	own := ownServer(t, "standby")
	db := own.Create(t, "CREATE TABLE t (id int PRIMARY KEY)")
	standby := &lab.Database{Exec: func(sql string) error {
		_, err := lab.PostgresValue(db.Target, sql)
		return err
	}}
	behind := own.Serve(t, db.Target, diagnosing...)
	ahead := own.Serve(t, own.Lab.(*lab.PostgresServer).URL("postgres"), diagnosing...)
	WantText(t, behind.Diagnose("").Text, "Only the primary counts", `"replication"`)
	Check(t, standby.Exec("SELECT pg_wal_replay_pause()"))
	Eventually(t, "the primary sees the lag", func() bool {
		Check(t, db.Exec("SET synchronous_commit = local; INSERT INTO t SELECT count(*) FROM t"))
		return ahead.Diagnose("replication").With("lags by") != nil
	})
	behind.Mend(standby, "replication", "is paused")
	ahead.WantGone("replication", "lags by")
}
