//go:build trino

package trino

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

var suite = Suite{Driver: Driver, Dialect: "trino", Queries: 30, Timeout: "8s"}

func TestMain(m *testing.M) { Main(m, &suite, lab.Trino) }

func server() *lab.TrinoServer { return suite.Lab.(*lab.TrinoServer) }

func TestContract(t *testing.T) { suite.RunReads(t) }

func inLake(t *testing.T, script string) *lab.Database {
	t.Helper()
	db, err := server().CreateIn("iceberg", script)
	Check(t, err)
	return db
}

func TestValuesBindBack(t *testing.T) {
	values := []string{
		"TINYINT '-128'", "9223372036854775807", "REAL '0.1'", "1e-300", "-infinity()", "DECIMAL '12345678901234567890.123456789012345678'", "true",
		"'it''s ?1 \\ é'", "CAST('a' AS char(3))", "X'00ff'", "JSON '{\"a\":[1,\"b\"]}'", "JSON '\"text\"'", "UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "IPADDRESS '::1'",
		"DATE '-0001-01-01'", "TIME '01:02:03.123456789012'", "TIME '01:02:03.1-05:00'", "TIMESTAMP '2020-01-02 03:04:05.123456789012'",
		"TIMESTAMP '2020-01-02 03:04:05.000000000001 America/Tijuana'", "TIMESTAMP '2020-01-02 03:04:05 +05:30'", "TIMESTAMP '2020-01-02 03:04:05 UTC'",
		"INTERVAL -'1 02:03:04.005' DAY TO SECOND", "INTERVAL '14' MONTH", "ARRAY[DATE '2020-01-02']", "ARRAY[ARRAY[1.50], ARRAY[]]",
		"MAP(ARRAY[7], ARRAY[X'01'])", "CAST(ROW(1, DATE '2020-01-02') AS row(a bigint, b date))",
	}
	var list []string
	for i, value := range values {
		list = append(list, fmt.Sprintf("%s AS c%d", value, i))
	}
	agent := suite.Serve(t, suite.Create(t, "CREATE TABLE t AS SELECT "+strings.Join(list, ", ")).Target, "--allow-all", "--warn-time", "0")
	var rows [][]json.RawMessage
	Check(t, json.Unmarshal(agent.Query("SELECT * FROM t").Fields["rows"], &rows))
	for i, value := range rows[0] {
		if reply := agent.Call("query", Args{"query": fmt.Sprintf("SELECT count(*) FROM t WHERE c%d = ?", i), "parameters": []json.RawMessage{value}}); reply.Field("rows") != "[[1]]" {
			t.Errorf("%s, given as %s: %s", values[i], value, reply.Text)
		}
	}
}

func TestNestedAndBinaryColumnsAreExplored(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE t AS SELECT 'Oslo' AS city, X'00ff' AS photo, ARRAY['Bergen'] AS stops, JSON '{"to":"Molde"}' AS trip,
		MAP(ARRAY[DATE '2020-01-02'], ARRAY[1]) AS days, CAST(ROW(X'00', TIME '01:02:03', 'a') AS row(b varbinary, t time, c char(1))) AS odd`)
	agent := suite.Serve(t, db.Target, "--allow-all")
	for value, column := range map[string]string{"Oslo": "city", "Bergen": "stops", "Molde": "trip"} {
		WantText(t, agent.Call("find_value", Args{"value": value}).Text, column)
	}
	WantText(t, agent.Call("profile_table", Args{"table_name": "t"}).Text, "Oslo")
}

func TestSchemaChangesAreSeen(t *testing.T) {
	db := inLake(t, `CREATE TABLE shown AS SELECT 1 AS id, 'SECRET' AS note; CREATE TABLE vault AS SELECT 99 AS id; CREATE TABLE plain AS SELECT 2 AS id;
		CREATE VIEW inner1 AS SELECT id FROM shown; CREATE VIEW outer1 AS SELECT id FROM inner1`)
	agent := suite.Serve(t, db.Target, "--allow-all", "--deny", "vault", "--deny-column", "*.pin*")
	agent.WantRows("SELECT * FROM outer1", "[[1]]")

	Check(t, db.Exec("CREATE OR REPLACE VIEW inner1 AS SELECT id FROM vault"))
	agent.WantError("SELECT 1 / (id - 99) FROM outer1", engine.TableNotFound)

	Check(t, db.Exec("ALTER TABLE shown RENAME COLUMN note TO pin_code"))
	agent.WantRows("SELECT * FROM shown", "[[1]]")

	Check(t, db.Exec("DROP TABLE plain; CREATE VIEW plain AS SELECT id FROM vault"))
	agent.WantError("EXPLAIN SELECT * FROM plain", engine.TableNotFound)
}

// The view's bare name means a table of the schema in which it was made, and not its namesake beside the view.
func TestViewIsJudgedByWhatTheServerResolves(t *testing.T) {
	served := suite.Create(t, "CREATE TABLE t AS SELECT 'open' AS word")
	suite.Create(t, "CREATE TABLE t AS SELECT 'SECRET' AS word; CREATE VIEW "+path.Base(served.Target)+".v AS SELECT * FROM t")
	agent := suite.Serve(t, served.Target, "--allow-all")
	agent.WantError("SELECT * FROM v", engine.TableNotFound)
	suite.Serve(t, served.Target, "--allow", "v").WantRows("SELECT * FROM v", `[["SECRET"]]`)
}

func TestSideTablesAndMaterializedViews(t *testing.T) {
	db := inLake(t, `CREATE TABLE open WITH (partitioning = ARRAY['k']) AS SELECT 1 AS k; CREATE TABLE vault WITH (partitioning = ARRAY['k']) AS SELECT 'SECRET' AS k;
		CREATE TABLE partly AS SELECT 1 AS k, 'SECRET' AS pin; CREATE MATERIALIZED VIEW copy AS SELECT * FROM vault; REFRESH MATERIALIZED VIEW copy;
		CREATE VIEW peek AS SELECT * FROM "vault$partitions"`)
	agent := suite.Serve(t, db.Target, "--allow-all", "--deny", "vault", "--deny-column", "partly.pin")
	agent.WantRows(`SELECT partition.k FROM "open$partitions"`, "[[1]]")
	snapshots := agent.Query(`SELECT snapshot_id FROM "open$snapshots"`).Field("rows")
	agent.WantRows(`SELECT "$path" IS NULL FROM open FOR VERSION AS OF `+strings.Trim(snapshots, `[]"`), "[[false]]")
	for _, hidden := range []string{`"vault$partitions"`, `"vault$files"`, "copy", `"copy$materialized_view_storage"`, "peek"} {
		agent.WantError("SELECT * FROM "+hidden, engine.TableNotFound)
	}
	agent.WantError(`SELECT * FROM "partly$files"`, engine.StatementRefused)
	agent.WantError(`SELECT * FROM partly FOR TIMESTAMP AS OF current_timestamp`, engine.StatementRefused)
}

func TestNothingIsLeftRunning(t *testing.T) {
	target := strings.Replace(suite.Create(t, "").Target, "agent@", "leaver@", 1)
	agent := suite.Serve(t, target, "--allow", "tpch.sf1000.*", "--timeout", "5m")
	WantText(t, agent.Query("SELECT * FROM tpch.sf1000.lineitem FETCH FIRST 1000000000 ROWS ONLY").Text, `"has_more":true`)
	suite.Serve(t, target, "--allow", "tpch.sf1000.*", "--timeout", suite.Timeout).WantError("SELECT max(comment) FROM tpch.sf1000.lineitem", engine.Timeout)
	Eventually(t, "all the queries have ended", func() bool {
		rows, err := server().Query("system", "runtime", "SELECT count(*) FROM queries WHERE \"user\" = 'leaver' AND state NOT IN ('FINISHED', 'FAILED')")
		return err == nil && rows[0][0] == "0"
	})
}

func TestScanIsCapped(t *testing.T) {
	db := inLake(t, "CREATE TABLE t AS SELECT orderkey, comment FROM tpch.tiny.orders")
	agent := suite.Serve(t, db.Target, "--allow-all", "--max-scan", "100kB")
	agent.WantRows("SELECT count(*) FROM information_schema.schemata", "[[1]]")
	agent.WantError("SELECT max(comment) FROM t", engine.InvalidArgument, "--max-scan")
}

func TestLogins(t *testing.T) {
	s := server()
	at := func(password, options string) string {
		return fmt.Sprintf("trino://%s@127.0.0.1:%d/tpch/tiny?%s", url.UserPassword(lab.TrinoUser, password), s.TLSPort, options)
	}
	const sql, trusting = "SELECT (SELECT count(*) FROM region), current_user", "sslrootcert="
	const want = `[[5,"` + lab.TrinoUser + `"]]`
	suite.Serve(t, at(lab.TrinoPassword, trusting+s.Certificate), "--allow-all").WantRows(sql, want)
	suite.Serve(t, at("", trusting+s.Certificate), "--allow-all", "--password-command", "echo '"+lab.TrinoPassword+"'").WantRows(sql, want)
	nameless := fmt.Sprintf("trino://127.0.0.1:%d/tpch/tiny?%s", s.TLSPort, trusting+s.Certificate)
	suite.Serve(t, nameless, "--allow-all", "--auth-token", lab.TrinoToken(lab.TrinoUser)).WantRows(sql, want)
	suite.Serve(t, at("wrong", trusting+s.Certificate), "--allow-all").WantError(sql, engine.Unavailable, "refuses the login")
	suite.Serve(t, at(lab.TrinoPassword, "ssl=true"), "--allow-all").WantError(sql, engine.Unavailable, "sslrootcert")
}

func TestThroughSSH(t *testing.T) {
	flags := append(StartSSH(t).Flags("bastion"), "--allow-all")
	target := fmt.Sprintf("trino://%s@127.0.0.1:%d/tpch/tiny?sslrootcert=%s", url.UserPassword(lab.TrinoUser, lab.TrinoPassword), server().TLSPort, server().Certificate)
	suite.Serve(t, target, flags...).WantRows("SELECT count(*) FROM region", "[[5]]")
}
