package mysql

import (
	"bytes"
	"fmt"
	"path"
	"sync/atomic"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

// A change that has ended can still be listed as running for a moment, and the catalog is then read once more.
func awaitReusedCatalog(t *testing.T, agent *Agent, proxy *lab.Proxy) {
	t.Helper()
	var readAnew atomic.Bool
	proxy.Inspect.Store(new(func(sent []byte) bool {
		if bytes.Contains(sent, []byte("information_schema.columns")) {
			readAnew.Store(true)
		}
		return true
	}))
	Eventually(t, "a listing reuses the catalog", func() bool {
		readAnew.Store(false)
		return !agent.Call("list_tables", Args{}).Failed && !readAnew.Load()
	})
}

func TestAListingReadsNoUnchangedCatalog(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int); CREATE PROCEDURE widen() ALTER TABLE t ADD by_procedure int")
	proxy, target := ThroughProxy(t, db.Target)
	agent := suite.Serve(t, target, "--allow-all", "--max-connections", "1")
	for _, change := range [][2]string{
		{"CALL widen()", "by_procedure"},
		{"PREPARE s FROM 'ALTER TABLE t ADD prepared int'; EXECUTE s", "prepared"},
		{"RENAME TABLE t TO renamed", "renamed"},
		{"CREATE VIEW seen AS SELECT 1", "seen"},
		{"ALTER VIEW seen AS SELECT 1 AS altered", "altered"},
		{"INSERT INTO renamed (n) VALUES (1), (2), (3); ANALYZE TABLE renamed", `"approx_rows":3`},
	} {
		awaitReusedCatalog(t, agent, proxy)
		Check(t, db.Exec(change[0]))
		WantText(t, agent.Call("list_tables", Args{}).Text, change[1])
	}
}

func TestAChangeThatWasUnderWayDuringAListingIsSeenByTheNext(t *testing.T) {
	db := suite.Create(t, "")
	agent := suite.Serve(t, db.Target, "--allow-all", "--max-connections", "1")
	agent.Call("list_tables", Args{})
	thread := func(state string) string {
		return firstValue(t, db, "SELECT coalesce(max(id), 0) FROM information_schema.processlist WHERE db = database() AND state = '"+state+"'")
	}
	// The lock keeps the change waiting, after it has been counted.
	Check(t, db.Exec("CREATE TABLE source (n int)"))
	go db.Exec("LOCK TABLES source WRITE; DO sleep(60)") //nolint:errcheck // it is killed
	Eventually(t, "the lock is held", func() bool { return thread("User sleep") != "0" })
	changed := make(chan error)
	go func() { changed <- db.Exec("RENAME TABLE source TO latecomer") }()
	Eventually(t, "the change waits", func() bool { return thread("Waiting for table metadata lock") != "0" })

	agent.Call("list_tables", Args{})
	Check(t, db.Exec("KILL "+thread("User sleep")))
	Check(t, <-changed)
	WantText(t, agent.Call("list_tables", Args{}).Text, "latecomer")
}

func TestABusyServerIsNotListedAnew(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int)")
	proxy, target := ThroughProxy(t, db.Target)
	agent := suite.Serve(t, target, "--allow-all", "--max-connections", "1")
	const busy = "SELECT coalesce(max(id), 0) FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'"
	go db.Exec("/* busy */ SELECT sleep(60)") //nolint:errcheck // it is killed
	Eventually(t, "the server is busy", func() bool { return firstValue(t, db, busy) != "0" })
	Check(t, db.Exec("ALTER TABLE t ADD later int"))
	WantText(t, agent.Call("list_tables", Args{}).Text, "later")
	awaitReusedCatalog(t, agent, proxy)
	WantText(t, agent.Call("list_tables", Args{}).Text, "later")
	Check(t, db.Exec("KILL "+firstValue(t, db, busy)))
}

// The statement goes to the server with its checks, so the server must be the one to stop it.
func TestNothingLastingRunsOnAChangedTable(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE a (n int); CREATE TABLE `b;` (n int); CREATE TABLE c (n int); CREATE TABLE trace (n int) ENGINE=MyISAM")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	insert := func(table string) Reply {
		return agent.Call("write_query", Args{"query": "INSERT INTO " + table + " VALUES (1), (2)", "dry_run": true})
	}
	for _, table := range []string{"a", "`b;`", "c"} {
		agent.WantRows("SELECT count(*) FROM "+table, "[[0]]")
		wantField(t, insert(table), "affected_rows", "2")
	}

	Check(t, db.Exec("DROP TABLE a; CREATE VIEW a AS SELECT get_lock(database(), 0) AS n"))
	agent.WantError("SELECT n FROM a", engine.StatementRefused)
	wantValue(t, db, "SELECT is_free_lock(database())", "1")

	Check(t, db.Exec("ALTER TABLE `b;` ENGINE=MyISAM"))
	WantText(t, insert("`b;`").Text, string(engine.StatementRefused))
	wantValue(t, db, "SELECT count(*) FROM `b;`", "0")

	Check(t, db.Exec("CREATE TRIGGER traced AFTER INSERT ON c FOR EACH ROW INSERT INTO trace VALUES (1)"))
	WantText(t, insert("c").Text, string(engine.StatementRefused))
	wantValue(t, db, "SELECT count(*) FROM trace", "0")
}

func TestANewAutoIncrementIsNotUsedUpByADryRun(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (id int PRIMARY KEY)")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	wantField(t, agent.Call("write_query", Args{"query": "INSERT INTO t VALUES (1)"}), "affected_rows", "1")
	Check(t, db.Exec("ALTER TABLE t MODIFY id int AUTO_INCREMENT"))
	WantText(t, agent.Call("write_query", Args{"query": "INSERT INTO t VALUES (2147483647)", "dry_run": true}).Text, string(engine.StatementRefused))
	Check(t, db.Exec("INSERT INTO t VALUES (NULL)"))
}

func TestATriggerThatTakesThePlaceOfAnotherIsSeen(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int); CREATE TABLE vault (n int); CREATE TRIGGER one AFTER DELETE ON t FOR EACH ROW SET @n = 1")
	agent := suite.Serve(t, db.Target, "--allow-all", "--deny", "vault", "--write", "--max-connections", "1")
	insert := Args{"query": "INSERT INTO t VALUES (1)"}
	wantField(t, agent.Call("write_query", insert), "affected_rows", "1")
	Check(t, db.Exec("DROP TRIGGER one; CREATE TRIGGER one AFTER INSERT ON t FOR EACH ROW INSERT INTO vault VALUES (1)"))
	WantText(t, agent.Call("write_query", insert).Text, string(engine.StatementRefused))
	wantValue(t, db, "SELECT count(*) FROM vault", "0")
}

func TestANewTriggerThatTheAccountCannotReadLeavesNothing(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int)")
	target := newAccount(t, db, "x", "", "*")
	Check(t, db.Exec("GRANT INSERT ON * TO reader_"+path.Base(db.Target)+"@'127.0.0.1'"))
	agent := suite.Serve(t, target, "--allow-all", "--write", "--max-connections", "1")
	insert := Args{"query": "INSERT INTO t VALUES (1)", "dry_run": true}
	wantField(t, agent.Call("write_query", insert), "affected_rows", "1")
	Check(t, db.Exec("CREATE TABLE trace (n int) ENGINE=MyISAM; CREATE TRIGGER traced BEFORE INSERT ON t FOR EACH ROW INSERT INTO trace VALUES (1)"))
	WantText(t, agent.Call("write_query", insert).Text, string(engine.StatementRefused))
	wantValue(t, db, "SELECT count(*) FROM trace", "0")
}

func TestAWriteRunsOnceAfterAChangeThatDoesNotMatter(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	for i, change := range []string{"DO 0", "CREATE INDEX by_n ON t (n)", "ALTER TABLE t COMMENT 'new'"} {
		Check(t, db.Exec(change))
		wantField(t, agent.Call("write_query", Args{"query": "INSERT INTO t VALUES (?, 1)", "parameters": []int{i + 2}}), "affected_rows", "1")
		wantField(t, agent.Call("write_query", Args{"query": "UPDATE t SET n = n + 1 WHERE id = 1"}), "affected_rows", "1")
	}
	agent.WantRows("SELECT sum(n) FROM t", `[["6"]]`)
}

func TestATableAfterOneWhoseDefinitionIsDeniedIsStillChecked(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE a (n int); CREATE VIEW v AS SELECT n FROM a; CREATE TABLE c (n int); CREATE TABLE vault (n int)")
	agent := suite.Serve(t, newAccount(t, db, "x", "", "*"), "--allow", "a,v,c", "--max-connections", "1")
	agent.WantRows("SELECT count(*) FROM a, v, c", "[[0]]")
	Check(t, db.Exec("ALTER TABLE c MODIFY n float; INSERT INTO a VALUES (1); INSERT INTO c VALUES (1.2345678)"))
	agent.WantRows("SELECT c.n FROM a, v, c", "[[1.2345678]]")
	WantText(t, agent.Call("list_tables", Args{}).Text, "n float")
}

func TestAViewCannotBeReplacedBetweenItsCheckAndItsQuery(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE vault AS SELECT 'SECRET' AS word; CREATE VIEW shown AS SELECT 'plain' AS word")
	proxy, target := ThroughProxy(t, db.Target)
	agent := suite.Serve(t, target+"?ssl-mode=DISABLED", "--allow-all", "--deny", "vault", "--max-connections", "1")
	agent.WantRows("SELECT word FROM shown", `[["plain"]]`)

	replaced := make(chan error, 1)
	replaceFirst := func(sent []byte) bool {
		if bytes.Contains(sent, []byte("AS marker")) {
			proxy.Inspect.Store(nil)
			replaced <- db.Exec("SET lock_wait_timeout = 1; CREATE OR REPLACE VIEW shown AS SELECT word FROM vault")
		}
		return true
	}
	proxy.Inspect.Store(&replaceFirst)
	agent.WantRows("SELECT word AS marker FROM shown", `[["plain"]]`)
	WantText(t, fmt.Sprint(<-replaced), "Lock wait timeout")
}

func TestRoundTrips(t *testing.T) { suite.CountRoundTrips(t) }

func TestAFirstCallDoesNotWaitForTheWholeCatalog(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE vault (pin int PRIMARY KEY); CREATE TABLE a (id int PRIMARY KEY, doc json);
		CREATE TABLE b (id int, pin int, FOREIGN KEY (id) REFERENCES a (id), FOREIGN KEY (pin) REFERENCES vault (pin));
		CREATE VIEW peek AS SELECT * FROM vault; INSERT INTO vault VALUES (7); INSERT INTO a VALUES (1, '[2]'); INSERT INTO b VALUES (1, 7)`)
	proxy, target := ThroughProxy(t, db.Target)
	proxy.Inspect.Store(new(func(sent []byte) bool {
		if bytes.Contains(sent, []byte("SHOW GLOBAL STATUS")) {
			<-t.Context().Done()
		}
		return true
	}))
	serve := func(rules ...string) *Agent {
		return suite.Serve(t, target+"?ssl-mode=DISABLED", append(rules, "--allow-all", "--timeout", "1s")...)
	}
	agent := serve("--deny", "vault")
	Eventually(t, "a query is answered", func() bool { return agent.Query("SELECT doc FROM b JOIN a USING (id)").Field("rows") == "[[[2]]]" })
	patient := suite.Serve(t, db.Target, "--allow-all", "--deny", "vault")
	patient.Call("describe_table", Args{"table_name": "a"})
	for _, search := range []Args{{}, {"pattern": "doc"}} {
		sketched, whole := agent.Call("list_tables", search), patient.Call("list_tables", search)
		if sketched.Failed || sketched.Field("tables") != whole.Field("tables") {
			t.Errorf("the first listing is %s, and a later one %s", sketched.Text, whole.Text)
		}
	}
	for _, reply := range []Reply{
		serve("--deny", "valt").Call("list_tables", Args{}),
		agent.Query("SELECT * FROM vault"),
		agent.Query("SELECT * FROM peek"),
		serve("--deny", "valt").Query("SELECT * FROM vault"),
		serve("--deny-column", "vault.pin").Query("SELECT pin FROM b"),
	} {
		if !reply.Failed {
			t.Errorf("answered without the whole catalog: %s", reply.Text)
		}
	}
}

// A KILL between two of its many checks would leave the trip without its last reply.
func TestAWriteWithManyChecksSurvivesOtherPeoplesChanges(t *testing.T) {
	script := "CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1);"
	for i := range 60 {
		script += fmt.Sprintf("CREATE TABLE children%d (id int, FOREIGN KEY (id) REFERENCES parents (id) ON DELETE CASCADE);", i)
	}
	db := suite.Create(t, script)
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	for range 20 {
		wantField(t, agent.Call("write_query", Args{"query": "DELETE FROM parents WHERE id = 1", "dry_run": true}), "affected_rows", "1")
		Check(t, db.Exec("DROP TABLE IF EXISTS unrelated"))
	}
}
