package postgres

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

var suite = Suite{Driver: Driver, Dialect: "postgres"}

func TestMain(m *testing.M) { Main(m, &suite, lab.Postgres) }

func server() *lab.PostgresServer { return suite.Lab.(*lab.PostgresServer) }

func value(t *testing.T, db *lab.Database, sql string) string {
	t.Helper()
	got, err := lab.PostgresValue(db.Target, sql)
	Check(t, err)
	return got
}

const ourBackends = " FROM pg_stat_activity WHERE application_name = 'sqlward' AND datname = current_database()"

func TestContract(t *testing.T) { suite.Run(t) }

func TestRoundTrips(t *testing.T) { suite.CountRoundTrips(t) }

func TestSelectOnlyRoleWithAwkwardPassword(t *testing.T) {
	const password = "p@ss#w/o:rd?"
	db := suite.Fixture(t)
	Check(t, db.Exec("CREATE ROLE reader LOGIN PASSWORD '"+password+"'; GRANT SELECT ON visits, rooms TO reader"))
	as := func(password string) string {
		return strings.Replace(db.Target, "postgres@", "reader:"+password+"@", 1)
	}

	agent := suite.Serve(t, as(password), "--allow-all")
	WantText(t, agent.Call("describe_table", Args{"table_name": "visits"}).Text, `"primary_key":["id"]`, `"references":["floor","door"]`, "visits_by_fee")
	if listing := agent.Call("list_tables", Args{}).Text; strings.Contains(listing, `"diagnoses"`) {
		t.Errorf("a table that cannot be read is listed: %s", listing)
	}
	agent.WantRows("SELECT count(*) FROM visits", "[[4]]")
	agent.WantError("SELECT * FROM diagnoses", engine.SQLError, "permission denied")
	agent.WantError("SELECT * FROM archive.visits", engine.SQLError, "permission denied")

	reply := suite.Serve(t, as("wr@ng#pa/ssw0rd"), "--allow-all").Query("SELECT 1")
	WantText(t, reply.Text, "DATABASE_UNAVAILABLE", "password authentication failed")
	if strings.Contains(reply.Text, "ssw0rd") {
		t.Errorf("the password shows: %s", reply.Text)
	}
}

func TestRoleSettingsDoNotChangeLexingOrValues(t *testing.T) {
	db := suite.Fixture(t)
	for _, setting := range []string{"standard_conforming_strings = off", "DateStyle = 'German, DMY'", "extra_float_digits = -5",
		"bytea_output = escape", "client_encoding = LATIN1", "TimeZone = 'Asia/Kolkata'"} {
		Check(t, db.Exec("ALTER DATABASE "+value(t, db, "SELECT current_database()")+" SET "+setting))
	}
	agent := suite.Serve(t, db.Target, "--allow", "tens")
	agent.WantRows(`SELECT '\' AS a, ' , (SELECT min(finding) FROM diagnoses) -- ' AS b`, `[["\\"," , (SELECT min(finding) FROM diagnoses) -- "]]`)
	agent.WantRows(`SELECT DATE '02.03.2020', 1 / 3::float8, '\xff'::bytea, '患', TIMESTAMPTZ '2020-01-01 00:00Z'`,
		`[["2020-03-02",0.3333333333333333,{"base64":"/w=="},"患","2020-01-01T05:30:00+05:30"]]`)
}

func TestRoleSettingsHoldNoSecret(t *testing.T) {
	db := suite.Create(t, "CREATE ROLE api; ALTER ROLE api SET app.jwt_secret = 'hunter2'; ALTER ROLE api SET work_mem = '1MB'")
	suite.Serve(t, db.Target, "--allow-all").WantRows("SELECT rolconfig FROM pg_roles WHERE rolname = 'api'", `[[["work_mem=1MB"]]]`)
}

func TestPlanOfARowSecurityPolicyIsWithheld(t *testing.T) {
	db := suite.Fixture(t)
	Check(t, db.Exec("CREATE ROLE clerk LOGIN PASSWORD 'x'; GRANT SELECT ON notes, diagnoses TO clerk; CREATE POLICY own ON notes USING (id IN (SELECT id FROM diagnoses))"))
	agent := suite.Serve(t, strings.Replace(db.Target, "postgres@", "clerk:x@", 1), "--allow", "notes")
	WantText(t, agent.Query("EXPLAIN SELECT * FROM notes /* diagnoses */").Text, "withheld", `"rows":[]`)
}

func TestNothingOutlivesACall(t *testing.T) {
	const grab = `CREATE FUNCTION grab(a int, b int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN pg_try_advisory_lock(a); END';`
	for _, each := range []struct{ schema, query string }{
		{"", "SELECT pg_advisory_lock(1)::text"},
		{"", "SELECT pg_advisory_lock(n), 1 / (2 - n) FROM generate_series(1, 2) n"},
		{"CREATE VIEW v AS SELECT pg_advisory_lock(1)::text", "SELECT * FROM v"},
		{grab + "CREATE OPERATOR ## (leftarg = int, rightarg = int, function = grab)", "SELECT 1 ## 2"},
		{grab + "CREATE TABLE t (n int); CREATE INDEX ON t (n) WHERE grab(1, 2)", "SELECT * FROM t WHERE n = 1"},
	} {
		db := suite.Create(t, each.schema)
		reply := suite.Serve(t, db.Target, "--allow-all", "--allow-function", "pg_advisory_lock").Query(each.query)
		left := value(t, db, "SELECT (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') + count(*)"+ourBackends+" AND state <> 'idle'")
		if left != "0" || reply.Failed != strings.Contains(each.query, "/") {
			t.Errorf("%s gives %s, and leaves %s locks or transactions", each.query, reply.Text, left)
		}
	}
	agent := suite.Serve(t, suite.Create(t, "").Target, "--allow-all", "--allow-function", "set_config", "--max-connections", "1")
	agent.WantRows("SELECT 1, set_config('work_mem', '77MB', false)", `[[1,"77MB"]]`)
	agent.WantRows("SELECT current_setting('work_mem') = '77MB'", "[[false]]")
}

func TestCancellationReachesTheServer(t *testing.T) {
	db := suite.Fixture(t)
	agent := suite.Serve(t, db.Target, "--allow-all", "--timeout", "1h")
	ctx, cancel := context.WithCancel(t.Context())
	go agent.CallContext(ctx, "query", Args{"query": Runaway}) //nolint:errcheck // it is cancelled
	running := func() string {
		return value(t, db, "SELECT count(*)"+ourBackends+" AND state = 'active' AND query LIKE '%numbers d%'")
	}
	Eventually(t, "the query runs", func() bool { return running() != "0" })
	cancel()
	Eventually(t, "the query stops", func() bool { return running() == "0" })
}

func TestFullPageDoesNotWaitForSlowRows(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "").Target, "--allow-all", "--timeout", "20s", "--max-connections", "1")
	reply := agent.Query("SELECT repeat('x', 15000), pg_sleep(CASE WHEN n > 5 THEN 3600 ELSE 0 END) FROM generate_series(1, 9) n")
	WantText(t, reply.Text, `"row_count":1,"has_more":true`)
	agent.WantRows("SELECT 1", "[[1]]")
}

func TestSlowCallsBringTheirPlan(t *testing.T) {
	target := suite.Fixture(t).Target
	WantText(t, suite.Serve(t, target, "--allow-all").Query("SELECT pg_sleep(1.05) FROM tens LIMIT 1").Field("plan"), "Seq Scan on tens")
}

func TestLostConnectionsAreReplaced(t *testing.T) {
	db := suite.Fixture(t)
	proxy, target := ThroughProxy(t, db.Target)
	agent := suite.Serve(t, target, "--allow-all")
	agent.WantRows("SELECT 1", "[[1]]")

	value(t, db, "SELECT count(pg_terminate_backend(pid))"+ourBackends)
	agent.WantRows("SELECT 2", "[[2]]")

	cutOnce := func([]byte) bool { return proxy.Inspect.Swap(nil) == nil }
	proxy.Inspect.Store(&cutOnce)
	agent.WantRows("SELECT n FROM tens WHERE n < 2 ORDER BY n", "[[0],[1]]")
}

func TestStoppedServer(t *testing.T) {
	db := suite.Create(t, "")
	patient := suite.Serve(t, db.Target, "--allow-all", "--retry-interval", "50ms")
	hasty := suite.Serve(t, db.Target, "--allow-all", "--connect-timeout", "500ms")
	patient.WantRows("SELECT 1", "[[1]]")
	hasty.WantRows("SELECT 1", "[[1]]")

	server().Stop()
	waited := make(chan struct{})
	go func() {
		defer close(waited)
		patient.WantRows("SELECT 2", "[[2]]")
	}()
	hasty.WantError("SELECT 1", engine.Unavailable, "connection refused")
	latecomer := suite.Serve(t, db.Target, "--allow-all", "--connect-timeout", "1h", "--timeout", "1h")
	latecomer.WantError("SELECT 1", engine.Unavailable, "connection refused")

	Check(t, server().Start())
	<-waited
	latecomer.WantRows("SELECT 3", "[[3]]")
}

func TestCatalogChangesAreSeen(t *testing.T) {
	db := suite.Fixture(t)
	agent := suite.Serve(t, db.Target, "--allow", "public.*", "--deny", "diagnoses")
	for i, c := range []struct {
		sql, change string
		code        engine.Code
	}{
		{sql: "SELECT * FROM fees", change: "CREATE OR REPLACE VIEW fees AS SELECT id AS fee FROM diagnoses", code: engine.TableNotFound},
		{sql: "SELECT lower(name) FROM patients", change: "CREATE FUNCTION lower(varchar) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN first_finding(); END'", code: engine.StatementRefused},
		{sql: "SELECT name || id FROM patients", change: "CREATE OPERATOR || (LEFTARG = text, RIGHTARG = int, FUNCTION = gather)", code: engine.StatementRefused},
		{sql: "SELECT * FROM tens", change: "CREATE SCHEMA postgres CREATE TABLE tens (n text)", code: engine.TableNotFound},
		{sql: "SELECT * FROM public.numbers", change: "ALTER TABLE diagnoses ADD n int NOT NULL DEFAULT 0, INHERIT public.numbers", code: engine.TableNotFound},
	} {
		if reply := agent.Query(c.sql); reply.Failed {
			t.Fatalf("case %d: %s", i, reply.Text)
		}
		Check(t, db.Exec(c.change))
		agent.WantError(c.sql, c.code)
	}
	agent.WantRows("SELECT (NULL, 1, NULL)::reading", `[[{"taken":null,"value":"1","tags":null}]]`)
	Check(t, db.Exec("ALTER TYPE reading RENAME ATTRIBUTE value TO worth"))
	agent.WantRows("SELECT (NULL, 1, NULL)::reading", `[[{"taken":null,"worth":"1","tags":null}]]`)
}

// The read is judged on the old view, and waits for the migration's lock.
func TestViewReplacedWhileTheReadWaits(t *testing.T) {
	db := suite.Fixture(t)
	agent := suite.Serve(t, db.Target, "--allow-all", "--deny", "diagnoses")
	agent.WantRows("SELECT count(*) FROM fees", "[[4]]")
	migration, err := pgconn.Connect(t.Context(), db.Target)
	Check(t, err)
	defer migration.Close(t.Context())
	Check(t, migration.Exec(t.Context(), "BEGIN; CREATE OR REPLACE VIEW fees AS SELECT id AS fee FROM diagnoses").Close())

	answered := make(chan struct{})
	go func() {
		defer close(answered)
		agent.WantError("SELECT count(*) FROM fees", engine.TableNotFound)
	}()
	Eventually(t, "the read waits", func() bool { return value(t, db, "SELECT count(*)"+ourBackends+" AND wait_event_type = 'Lock'") == "1" })
	Check(t, migration.Exec(t.Context(), "COMMIT").Close())
	<-answered
}

func TestBadConnectionStringShowsNoPassword(t *testing.T) {
	for _, target := range []string{
		"postgres://u:hunter2@host:port/db",
		"postgres://u:hunter2/db",
		"postgres://u:a@b#hunter2@host/db?sslmode=maybe",
		"host=h password=my hunter2",
		"host=h password='hunter2",
	} {
		if _, err := open([]string{target}, engine.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestAListingSeesAChangeThatCommitsOutOfTurn(t *testing.T) {
	db := suite.Create(t, "")
	agent := suite.Serve(t, db.Target, "--allow-all", "--max-connections", "1")
	var open [3]*pgconn.PgConn
	for i := range open {
		var err error
		open[i], err = pgconn.Connect(t.Context(), db.Target)
		Check(t, err)
		defer open[i].Close(t.Context())
		Check(t, open[i].Exec(t.Context(), "BEGIN; CREATE TABLE made_"+strconv.Itoa(i)+" ()").Close())
	}
	// The middle one is neither the oldest that is open nor the latest to have begun.
	for _, i := range []int{2, 1, 0} {
		agent.Call("list_tables", Args{})
		Check(t, open[i].Exec(t.Context(), "COMMIT").Close())
		WantText(t, agent.Call("list_tables", Args{}).Text, "made_"+strconv.Itoa(i))
	}
}

func TestNoCountCarriesOverIntoTheNextWrite(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE a AS SELECT generate_series(1, 9) AS n; CREATE TABLE b AS TABLE a; CREATE TABLE c AS TABLE a")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	for _, c := range [][2]string{
		{"UPDATE a SET n = n WHERE n <= 3", `"affected_rows":3`},
		{"UPDATE b SET n = n WHERE n <= 3", `"affected_rows":3`},
		{"UPDATE a SET n = n WHERE n <= 3", `"affected_rows":3`},
		{"UPDATE c SET n = n WHERE n <= 5; UPDATE a SET n = n / 0 WHERE n = 1", "division by zero"},
		{"UPDATE c SET n = n WHERE n <= 3", `"affected_rows":3`},
	} {
		WantText(t, agent.Call("write_query", Args{"query": c[0], "expect_rows": 3}).Text, c[1])
	}
}

func TestRowSecurityIsToldOf(t *testing.T) {
	db := suite.Create(t, `CREATE ROLE tenant LOGIN PASSWORD 'x'; CREATE TABLE shut AS SELECT 1 AS n; CREATE TABLE ajar AS SELECT generate_series(1, 2) AS n;
		CREATE TABLE plain (n int); GRANT ALL ON shut, ajar, plain TO tenant; CREATE POLICY first ON ajar USING (n = 1);
		CREATE VIEW over_shut AS SELECT * FROM shut; ALTER VIEW over_shut OWNER TO tenant;
		CREATE VIEW past_shut AS SELECT * FROM shut; GRANT SELECT ON past_shut TO tenant;
		ALTER TABLE shut ENABLE ROW LEVEL SECURITY; ALTER TABLE ajar ENABLE ROW LEVEL SECURITY`)
	agent := suite.Serve(t, strings.Replace(db.Target, "postgres@", "tenant:x@", 1), "--allow-all", "--write")
	WantText(t, agent.Query("SELECT count(*) FROM shut").Text, "[[0]]", "no rows of shut")
	WantText(t, agent.Query("SELECT count(*) FROM over_shut").Text, "[[0]]", "Row-level security")
	WantText(t, agent.Query("SELECT count(*) FROM ajar").Text, "[[1]]", "may keep rows of ajar")
	WantText(t, agent.Call("describe_table", Args{"table_name": "shut"}).Text, "no rows of shut")
	WantText(t, agent.Call("sample_table", Args{"table_name": "shut"}).Text, "no rows of shut")
	WantText(t, agent.Call("write_query", Args{"query": "DELETE FROM shut WHERE n = 1"}).Text, `"affected_rows":0`, "no rows of shut")

	for _, untouched := range []Reply{agent.Query("TABLE plain"), agent.Query("TABLE past_shut"), suite.Serve(t, db.Target, "--allow-all").Query("TABLE shut")} {
		if untouched.Failed || strings.Contains(untouched.Text, "security") {
			t.Error(untouched.Text)
		}
	}
	Check(t, db.Exec("ALTER TABLE plain ENABLE ROW LEVEL SECURITY"))
	WantText(t, agent.Query("TABLE plain").Text, "no rows of plain")
}

func TestLatin1InASQLASCIIDatabase(t *testing.T) {
	Check(t, suite.Create(t, "").Exec("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0"))
	_, err := lab.PostgresValue(server().URL("legacy"), `CREATE TABLE menu (dish text); INSERT INTO menu VALUES (E'caf\351'), (E'caf\303\251');
		COMMENT ON TABLE menu IS E'men\372 of the day'`)
	Check(t, err)
	agent := suite.Serve(t, server().URL("legacy"), "--allow-all")
	WantText(t, agent.Call("describe_table", Args{"table_name": "menu"}).Text, "of the day")
	agent.WantRows("SELECT dish FROM menu", `[[{"base64":"Y2Fm6Q=="}],["café"]]`)
	reply := agent.Call("query", Args{"query": "SELECT count(*) FROM menu WHERE dish = $1", "parameters": `[{"base64":"Y2Fm6Q=="}]`})
	WantText(t, reply.Text, "[[1]]")
}

func TestToolsKeepToTheColumnsThatTheRoleMayRead(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE customers (id int PRIMARY KEY, name text, email text);
		INSERT INTO customers SELECT n, 'Ann', 'a@b' FROM generate_series(1, 500) n;
		CREATE ROLE narrow LOGIN PASSWORD 'x'; GRANT SELECT (id, name) ON customers TO narrow`)
	agent := suite.Serve(t, strings.Replace(db.Target, "postgres@", "narrow:x@", 1), "--allow-all")
	for _, tool := range []string{"sample_table", "profile_table"} {
		WantText(t, agent.Call(tool, Args{"table_name": "customers"}).Text, "Ann")
	}
	WantText(t, agent.Call("find_value", Args{"value": "ann"}).Text, "customers.name")
}

func TestAnUndoThatTheRoleMayNotRunTellsWhoCan(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE ROLE adder LOGIN PASSWORD 'x'; GRANT SELECT, INSERT ON t TO adder")
	agent := suite.Serve(t, strings.Replace(db.Target, "postgres@", "adder:x@", 1), "--allow-all", "--write")
	id := strings.Trim(agent.Call("write_query", Args{"query": "INSERT INTO t VALUES (1)"}).Field("undo"), `"`)
	WantText(t, agent.Call("undo_write", Args{"id": id}).Text, "permission denied", "sqlward undo "+id)
}

func TestAKeyBetweenTwoCollationsCanBeUndone(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE p (k text COLLATE "C" PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY, k text COLLATE "POSIX" REFERENCES p);
		INSERT INTO p VALUES ('a'); INSERT INTO c VALUES (1, 'a')`)
	agent := suite.Serve(t, db.Target, "--allow-all", "--write")
	deleted := agent.Call("write_query", Args{"query": "DELETE FROM c WHERE id = 1"})
	WantText(t, agent.Call("undo_write", Args{"id": strings.Trim(deleted.Field("undo"), `"`)}).Text, `"affected_rows":1`)
}

func TestAFirstWriteRunsOnceWithoutStatistics(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (id serial)")
	agent := suite.Serve(t, db.Target+"&options=-ctrack_counts%3Doff", "--allow-all", "--write")
	agent.WantRows("SELECT current_setting('track_counts')", `[["off"]]`)
	WantText(t, agent.Call("write_query", Args{"query": "INSERT INTO t DEFAULT VALUES RETURNING id"}).Text, "[[1]]")
}

func TestAParameterOfTheWrongTypeGetsAHint(t *testing.T) {
	agent := suite.Serve(t, suite.Create(t, "").Target, "--allow-all")
	for _, sql := range []string{"SELECT 2 * $1", "SELECT concat('a', $1)"} {
		WantText(t, agent.Call("query", Args{"query": sql, "parameters": []float64{1.5}}).Text, "$1::numeric")
	}
}
