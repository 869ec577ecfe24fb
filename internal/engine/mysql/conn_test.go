package mysql

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func runaways(t *testing.T, db *lab.Database) string {
	return firstValue(t, db, "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND id <> connection_id() AND info LIKE '%numbers d%'")
}

func TestTimeoutAndCancellationReachTheServer(t *testing.T) {
	db := suite.Fixture(t)
	stopped := func() bool { return runaways(t, db) == "0" }
	agent := suite.Serve(t, db.Target, "--allow-all", "--timeout", "1h", "--max-connections", "1")
	for _, args := range []Args{{"query": Runaway}, {"query": Runaway + " LIMIT ?", "parameters": "[1]"}} {
		ctx, cancel := context.WithCancel(t.Context())
		go agent.CallContext(ctx, "query", args) //nolint:errcheck // it is cancelled
		Eventually(t, "the query runs", func() bool { return !stopped() })
		cancel()
		Eventually(t, "the query stops", stopped)
		agent.WantRows("SELECT 1", "[[1]]")
	}

	// The second account has no connection to spare for a KILL.
	for _, target := range []string{db.Target, newAccount(t, db, "x", "WITH MAX_USER_CONNECTIONS 1", "*")} {
		agent = suite.Serve(t, target, "--allow-all", "--timeout", "700ms", "--max-connections", "1")
		agent.WantError(Runaway, engine.Timeout)
		Eventually(t, "the query stops", stopped)
		agent.WantRows("SELECT 1", "[[1]]")
	}
}

func TestAPageDoesNotDrainItsResult(t *testing.T) {
	db := suite.Fixture(t)
	// The second account has no connection to spare for a KILL.
	for _, target := range []string{db.Target, newAccount(t, db, "x", "WITH MAX_USER_CONNECTIONS 1", "*")} {
		c := connect(t, target, readOnly)
		started := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		Check(t, c.query(ctx, query{sql: "SELECT repeat('x', 100000) FROM numbers c, numbers d"}, firstRowOnly{}))
		if took := time.Since(started); took > 10*time.Second || target == db.Target && !c.Usable() {
			t.Errorf("the page took %s, and the connection is usable: %t", took, c.Usable())
		}
		Eventually(t, "the query stops", func() bool { return runaways(t, db) == "0" })
	}
}

type firstRowOnly struct{}

func (firstRowOnly) Columns([]engine.ResultColumn) {}
func (firstRowOnly) Row([]engine.Value) bool       { return false }

func TestAHugeRowIsNotHeld(t *testing.T) {
	db := suite.Create(t, "")
	agent := suite.Serve(t, db.Target, "--allow-all", "--max-connections", "1")
	WantText(t, agent.Query("SELECT 1"+strings.Repeat(", repeat('x', 10000000)", 9)).Text, engine.TooLarge().Message)
	agent.WantRows("SELECT 1", "[[1]]")
}

func TestAValueTooLongForTheServerIsNotTakenForNull(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "CREATE TABLE notes (body LONGTEXT); INSERT INTO notes VALUES (NULL)").Target, "--allow-all")
	agent.WantError("SELECT repeat('x', 1000000000)", engine.SQLError, "max_allowed_packet")
	agent.WantRows("SELECT lower(body) FROM notes", "[[null]]")
}

// The server hangs up while such a statement is still being sent.
func TestAStatementTooLongForTheServerIsNotTakenForALostConnection(t *testing.T) {
	db := suite.Create(t, "")
	setGlobal(t, db, "max_allowed_packet", "32768")
	long := engine.TextValue(strings.Repeat("x", 4_000_000))
	for range 10 {
		err := connect(t, db.Target, readOnly).exec(t.Context(), "DO ?", []engine.Value{long})
		WantText(t, fmt.Sprint(err), "max_allowed_packet")
	}
}

func TestAResultWithTooFewColumnsIsAnError(t *testing.T) {
	_, err := connect(t, suite.Create(t, "").Target, readOnly).rows(t.Context(), 2, "SELECT 1")
	WantText(t, fmt.Sprint(err), "malformed")
}

func TestKilledConnectionsAndARestart(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int)")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--retry-interval", "50ms")
	works := func(rows int) {
		t.Helper()
		wantField(t, agent.Call("write_query", Args{"query": "INSERT INTO t VALUES (1)"}), "affected_rows", "1")
		agent.WantRows("SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", rows))
	}
	works(1)
	ids, err := db.Query("SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id()")
	Check(t, err)
	for _, id := range ids {
		_ = db.Exec("KILL " + id[0]) // one of the lab's own may have gone by now
	}
	works(2)

	labServer().Stop()
	latecomer := suite.Serve(t, db.Target, "--allow-all", "--connect-timeout", "1h", "--timeout", "1h")
	latecomer.WantError("SELECT 1", engine.Unavailable, "connection refused")
	Check(t, labServer().Start())
	works(3)
	latecomer.WantRows("SELECT 1", "[[1]]")
}

func TestUnixSocket(t *testing.T) {
	name := path.Base(suite.Create(t, "").Target)
	suite.Serve(t, "mariadb://root@/"+name+"?socket="+labServer().Socket, "--allow-all").WantRows("SELECT database()", `[["`+name+`"]]`)
}

func TestNoLocalFileIsSent(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (line text)")
	file := filepath.Join(t.TempDir(), "lines")
	Check(t, os.WriteFile(file, []byte("private\n"), 0o600))
	setGlobal(t, db, "local_infile", "1")
	err := connect(t, db.Target, readWrite).exec(t.Context(), "LOAD DATA LOCAL INFILE "+literal(file)+" INTO TABLE t", nil)
	WantText(t, fmt.Sprint(err), "disabled", "client")
	wantValue(t, db, "SELECT count(*) FROM t", "0")
}

func TestNoParameterStaysInTheSession(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (word varchar(9))")
	c := connect(t, db.Target, readWrite)
	catalog, err := c.Catalog(t.Context(), nil)
	Check(t, err)
	for _, sql := range []string{"SELECT ?", "SELECT ? FROM missing"} {
		read := engine.Read{SQL: sql, Params: []engine.Value{engine.TextValue("private")}, Facts: &engine.Statement{}, Basis: engine.Basis{Catalog: catalog}}
		if err := c.Read(t.Context(), read, &engine.Rows{}); (err != nil) != strings.Contains(sql, "missing") {
			t.Fatalf("%s: %v", sql, err)
		}
		held, err := c.rows(t.Context(), 1, "SELECT coalesce("+strings.Join(variableNames(c.variable, 2), ", ")+", 'nothing')")
		Check(t, err)
		WantText(t, held[0][0], "nothing")
		WantText(t, fmt.Sprint(c.exec(t.Context(), "EXECUTE "+c.variable, nil)), "Unknown prepared statement")
	}
}

func TestALimitTakesANumberThatIsSentAsText(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2), (3)").Target, "--allow-all")
	for _, limit := range []string{"LIMIT ? OFFSET ?", "LIMIT ?, ?"} {
		wantField(t, agent.Call("query", Args{"query": "SELECT * FROM (SELECT n FROM t ORDER BY n " + limit + ") page", "parameters": []string{"1", "1"}}), "rows", "[[2]]")
	}
}
