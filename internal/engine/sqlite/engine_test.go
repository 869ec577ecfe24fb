package sqlite

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

var suite = Suite{Driver: Driver, Dialect: "sqlite"}

func TestMain(m *testing.M) { Main(m, &suite, lab.SQLite) }

func TestContract(t *testing.T) { suite.Run(t) }

func TestMissingFileIsServedOnceItIsThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "late #1?.db")
	agent := suite.Serve(t, path)
	agent.WantError("SELECT 1", engine.Unavailable, "no such file", "late #1?.db")
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the file was created")
	}
	Check(t, os.WriteFile(path, []byte("these are not the bytes of a database"), 0o600))
	agent.WantError("SELECT 1", engine.Unavailable, "not a SQLite database")
	Check(t, os.Rename(suite.Create(t, "CREATE TABLE t (n); INSERT INTO t VALUES (1)").Target, path))
	agent.WantRows("SELECT n FROM t", "[[1]]")
}

// The files have the same size and counters, so SQLite alone would go on serving its cache.
func TestReplacedFileIsSeen(t *testing.T) {
	version := func(column, value string) string {
		return suite.Create(t, "CREATE TABLE t ("+column+"); INSERT INTO t VALUES ("+value+")").Target
	}
	path := version("a", "2")
	agent := suite.Serve(t, path, "--deny-column", "*.z*")
	agent.WantRows("SELECT * FROM t", "[[2]]")

	Check(t, os.Rename(version("b", "3"), path))
	agent.WantRows("SELECT b FROM t", "[[3]]")

	content, err := os.ReadFile(version("c, z", "4, 5"))
	Check(t, err)
	Check(t, os.WriteFile(path, content, 0o600))
	agent.WantRows("SELECT * FROM t", "[[4]]")
}

func TestLockedFileIsBusy(t *testing.T) {
	path := suite.Create(t, "CREATE TABLE t (n)").Target
	agent := suite.Serve(t, path, "--timeout", "300ms")
	agent.WantRows("SELECT * FROM t", "[]")
	writer, err := sql.Open("sqlite3", path+"?_txlock=exclusive")
	Check(t, err)
	defer writer.Close()
	lock, err := writer.Begin()
	Check(t, err)
	agent.WantError("SELECT * FROM t", engine.Busy)
	Check(t, lock.Rollback())
	agent.WantRows("SELECT * FROM t", "[]")
}

func TestIdleServerHoldsNoLock(t *testing.T) {
	db := suite.Create(t, "PRAGMA journal_mode = wal; CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)")
	agent := suite.Serve(t, db.Target)
	WantText(t, agent.Call("query", Args{"query": "SELECT n FROM t LIMIT 1 + 1", "limit": 1}).Text, `"has_more":true`)
	Eventually(t, "the journal mode can be changed", func() bool { return db.Exec("PRAGMA journal_mode = delete") == nil })
}

func TestOneBrokenViewSpoilsNothingElse(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "CREATE TABLE t (n); CREATE VIEW broken AS SELECT * FROM gone").Target)
	WantText(t, agent.Call("list_tables", Args{}).Text, `{"name":"broken","kind":"view"}`, `{"name":"t","columns":"n"}`)
	agent.WantError("SELECT * FROM broken", engine.TableNotFound, "gone")
}

func TestMemoryIsBoundedOverAllValues(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "").Target)
	agent.WantError("SELECT 1"+strings.Repeat(", CAST(zeroblob(60000000) AS TEXT)", 20), engine.SQLError, "more memory")
	agent.WantRows("SELECT 1", "[[1]]")
}

func TestALockThatAnApplicationKeepsIsNotCalledPassing(t *testing.T) {
	path, _ := applicationFile(t, "PRAGMA locking_mode = exclusive; PRAGMA journal_mode = wal; CREATE TABLE t (n)")
	agent := suite.Serve(t, path, "--timeout", "1s")
	// The first call can spend all its time behind the server's own first reading of the catalog.
	agent.Query("SELECT * FROM t")
	agent.WantError("SELECT * FROM t", engine.Busy, "close the program", "serve a copy")
}

func TestPatternsCountAgainstTheMemory(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "").Target)
	agent.WantError("SELECT 1"+strings.Repeat(`, 'a' REGEXP '\pL{500}'`, 150), engine.SQLError, "more memory")
	agent.WantRows("SELECT 'a' REGEXP 'a'", "[[1]]")
}

func TestALongMatchIsInterrupted(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "").Target, "--timeout", "500ms", "--max-connections", "1")
	agent.WantError("SELECT printf('%.*c', 9000000, 'a') REGEXP '[ab]{999}c'", engine.Timeout)
	agent.WantRows("SELECT 1", "[[1]]")
}

// Each window must give what the plain aggregate gives for the rows of its frame.
func TestStatisticsOverSlidingFrames(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, `CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300)
		SELECT i, nullif(i * i % 37, 1) AS x FROM n`).Target)
	for _, call := range []string{"median(x)", "percentile(x, 90)", "percentile_disc(x, 0.3)", "stddev(x)", "var_pop(x)"} {
		for _, reach := range []string{"0", "1", "40", "400"} {
			sql := `SELECT count(*) FROM (SELECT i AS here, CALL OVER (ORDER BY i ROWS BETWEEN REACH PRECEDING AND REACH FOLLOWING) AS got FROM t)
				WHERE got IS (SELECT CALL FROM t WHERE abs(i - here) <= REACH)`
			agent.WantRows(strings.NewReplacer("CALL", call, "REACH", reach).Replace(sql), "[[300]]")
		}
	}
}
