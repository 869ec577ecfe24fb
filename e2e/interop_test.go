//go:build interop

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func typeScriptClient(t *testing.T, args ...string) {
	out, err := exec.Command("node", append([]string{"testdata/client.js"}, args...)...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "protocol error") {
		t.Fatalf("%v: %s", err, out)
	}
	WantText(t, string(out), "list_tables describe_table sample_table profile_table find_value query get_current_time", `"table":"customers"`,
		`[[150,"9007199254740993"]]`, `error {"error":{"code":"STATEMENT_REFUSED"`, "cancelled", "still here")
}

func TestInteropTypeScriptClientOverStdio(t *testing.T) {
	onBothEngines(t, func(t *testing.T, l lab.Lab) {
		target := create(t, l, "").Target
		Check(t, sqlward(t, "demo", "--into", target).Run())
		typeScriptClient(t, "stdio", binary, target, "--allow-all", "--audit-log", "off", "--max-connections", "1")
	})
}

func TestInteropTypeScriptClientOverHTTP(t *testing.T) {
	s := listen(t, "--demo", "--token", secret, "--max-connections", "1", "--timeout", "1h")
	typeScriptClient(t, "streamable", s.url+"/mcp", secret)
	typeScriptClient(t, "sse", s.url+"/sse", secret)
}

// answerWithTypeScript has the client send a write, and gives an answer once another connection has changed the same row.
func answerWithTypeScript(t *testing.T, db *lab.Database, server program, answer string, transport ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client := exec.CommandContext(ctx, "node", append([]string{"testdata/approve.js"}, transport...)...)
	client.Env = server.Env
	cue, err := client.StdinPipe()
	Check(t, err)
	out := &lockedBuffer{}
	client.Stdout = out
	client.Stderr = out
	Check(t, client.Start())
	Eventually(t, "the person is asked", func() bool { return strings.Contains(out.String(), "It can be undone.") })
	// If the server held a lock, this would fail, or wait until the client has been killed.
	Check(t, db.Exec("UPDATE accounts SET note = 'meanwhile' WHERE id = 1"))
	_, err = io.WriteString(cue, answer)
	Check(t, errors.Join(err, cue.Close()))
	if err := client.Wait(); err != nil || strings.Contains(out.String(), "protocol error") {
		t.Fatalf("%v: %s", err, out)
	}
	return out.String()
}

func TestInteropTypeScriptClientAnswersAnApproval(t *testing.T) {
	for _, transport := range []string{"stdio", "streamable", "sse"} {
		for _, c := range []struct {
			answer, told       string
			balance, approvals int
		}{
			{answer: "accept", told: `ok {"affected_rows":1`, balance: 105, approvals: 1},
			{answer: "decline", told: "the user did not agree", balance: 100},
			{answer: "cancel", told: "the user did not agree", balance: 100},
			{answer: "ignore", told: "gave up", balance: 100},
		} {
			t.Run(transport+"/"+c.answer, func(t *testing.T) {
				onBothEngines(t, func(t *testing.T, l lab.Lab) {
					db := create(t, l, accounts)
					server, reached := serveFor(t, transport, db.Target, "--allow-all", "--write", "--approve", "always", "--max-connections", "1")
					out := answerWithTypeScript(t, db, server, c.answer, reached...)
					WantText(t, out, "  | UPDATE accounts", `{"balance":100} -> {"balance":105}`, c.told, fmt.Sprintf(`"rows":[[%d]]`, c.balance))
					WantText(t, rowsOf(t, db, "SELECT balance, note FROM accounts ORDER BY id"), fmt.Sprintf("[[%d meanwhile] [100 ]]", c.balance))
					log := read(t, server.auditPath())
					if strings.Count(log, `"approved_by"`) != c.approvals || strings.Count(log, `"approved_by":"elicitation"`) != c.approvals {
						t.Errorf("the log holds %s", log)
					}
				})
			})
		}
	}
}

// serveFor returns a server, and the arguments by which transport.js reaches it. Over stdio, it is the client that starts it.
func serveFor(t *testing.T, transport string, args ...string) (program, []string) {
	if transport == "stdio" {
		server := sqlward(t, args...)
		return server, append([]string{transport}, server.Args...)
	}
	s := listen(t, append(args, "--token", secret)...)
	path := map[string]string{"streamable": "/mcp", "sse": "/sse"}[transport]
	return s.program, []string{transport, s.url + path, secret}
}

// scenarios are those of the conformance suite, by protocol version, that check a server with no fixture tools and no sessions.
var scenarios = map[string]string{
	"2025-11-25": "server-initialize ping logging-set-level completion-complete tools-list resources-list prompts-list dns-rebinding-protection",
	"2026-07-28": "server-stateless completion-complete tools-list resources-list prompts-list dns-rebinding-protection " +
		"sep-2164-resource-not-found caching http-header-validation",
}

func TestInteropConformance(t *testing.T) {
	if exec.Command("node", "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		t.Fatal("the conformance suite needs Node 22 or later")
	}
	s := listen(t, "--demo", "--no-auth")
	for version, names := range scenarios {
		for name := range strings.FieldsSeq(names) {
			t.Run(version+"/"+name, func(t *testing.T) {
				folder := t.TempDir()
				// Its exit status also counts checks that it could not make without a fixture tool.
				out, _ := exec.Command("node", "node_modules/.bin/conformance", "server",
					"--url", s.url+"/mcp", "--scenario", name, "--spec-version", version, "--output-dir", folder).CombinedOutput()
				reports, _ := filepath.Glob(filepath.Join(folder, "*", "checks.json"))
				if len(reports) != 1 {
					t.Fatalf("no report: %s", out)
				}
				report := read(t, reports[0])
				WantText(t, report, `"SUCCESS"`)
				var checks []struct{ ID, Status, ErrorMessage string }
				Check(t, json.Unmarshal([]byte(report), &checks))
				for _, check := range checks {
					if (check.Status == "FAILURE" || check.Status == "WARNING") && !strings.Contains(check.ErrorMessage, "does not list the diagnostic tool") {
						t.Errorf("%+v", check)
					}
				}
			})
		}
	}
}

func turso(t *testing.T, script string) string {
	servers, err := lab.Turso(lab.NPMBinary("node_modules", lab.TursoPattern))
	Check(t, err)
	t.Cleanup(servers.Close)
	return create(t, servers, script).Target
}

func TestInteropTursoServer(t *testing.T) {
	agent := sqlward(t, "--deny-column", "pets.chip", turso(t, `
		CREATE TABLE owners (id INTEGER PRIMARY KEY);
		CREATE TABLE pets (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES owners, name TEXT, photo BLOB, chip TEXT);
		INSERT INTO pets VALUES (9223372036854775807, NULL, 'Zoë "Z"', x'00ff10', 'SECRET'), (1, NULL, 'Rex', x'', 'SECRET')`)).connect(t)
	WantText(t, agent.call("list_tables", nil).Text, "id integer pk, owner integer -> owners, name text, photo blob\"")
	WantText(t, agent.call("describe_table", Args{"table_name": "owners"}).Text, `"referenced_by":[{"table":"pets"`)
	WantText(t, agent.call("query", Args{"query": "SELECT * FROM pets WHERE id > :n ORDER BY id DESC", "parameters": Args{"n": 0}, "limit": 1, "explain": true}).Text,
		`[["9223372036854775807",null,"Zoë \"Z\"",{"base64":"AP8Q"}]]`, `"has_more":true`, `"plan"`)
	WantText(t, agent.query(`SELECT "nmae" FROM pets`).Text, `"message":"no such column: nmae"`, "Did you mean name?") //nolint:misspell // the slip is the test
	WantText(t, agent.query("SELECT chip FROM pets").Text, "SQL_ERROR")
	WantText(t, agent.query("SELECT vector_extract(vector('[1,2]'))").Field("rows"), "[1,2]")
	WantText(t, agent.query("DELETE FROM pets").Text, "STATEMENT_REFUSED")
}

func TestInteropWritesOnTurso(t *testing.T) {
	agent := sqlward(t, "--write-schema", turso(t, "CREATE TABLE pets (id INTEGER PRIMARY KEY)")).connect(t)
	WantText(t, agent.call("write_query", Args{"query": "INSERT INTO pets VALUES (1); INSERT INTO pets VALUES (2)"}).Text, `"affected_rows":2`)
	WantText(t, agent.call("write_query", Args{"query": "INSERT INTO pets VALUES (3); INSERT INTO pets VALUES (1)"}).Text, "CONSTRAINT_VIOLATION")
	WantText(t, agent.call("write_query", Args{"query": "DELETE FROM pets"}).Text, "TOO_MANY_ROWS")
	WantText(t, agent.query("SELECT id FROM pets ORDER BY id").Text, "[[1],[2]]")
}

// tursodb has one connection for all clients, so a transaction that is left open would take in their writes.
func TestInteropAWriteWhoseReplyIsLostOnTursoIsRolledBack(t *testing.T) {
	proxy, target := ThroughProxy(t, turso(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, n); INSERT INTO t VALUES (1, 0)"))
	agent := sqlward(t, "--write", target).connect(t)
	proxy.Inspect.Store(new(func(sent []byte) bool {
		return !strings.Contains(string(sent), "n + 1") || proxy.Inspect.Swap(nil) == nil
	}))
	WantText(t, agent.call("write_query", Args{"query": "UPDATE t SET n = n + 1 WHERE id = 1"}).Text, `"affected_rows":1`)
	WantText(t, agent.query("SELECT n FROM t").Text, "[[1]]")
}

func TestInteropPragmasOnTurso(t *testing.T) {
	agent := sqlward(t, turso(t, "PRAGMA user_version = 7; CREATE TABLE owners (id INTEGER PRIMARY KEY); CREATE TABLE pets (owner REFERENCES owners)")).connect(t)
	WantText(t, agent.query("PRAGMA user_version").Text, "[[7]]")
	WantText(t, agent.query("PRAGMA foreign_key_list(pets)").Text, `"owners","owner"`)
	WantText(t, agent.query("SELECT json('{')").Text, "malformed JSON")
}

func TestInteropBrokenObjectsOnTursoLeaveTheRestUsable(t *testing.T) {
	agent := sqlward(t, "--write-schema", turso(t, `CREATE TABLE pets (id INTEGER); CREATE TABLE gone (id);
		CREATE VIEW broken AS SELECT id FROM gone; DROP TABLE gone`)).connect(t)
	WantText(t, agent.call("migrate", Args{"query": "CREATE TABLE toys (id INTEGER); INSERT INTO pets VALUES (1)"}).Text, `"affected_rows":1`)
	WantText(t, agent.query("SELECT id FROM pets").Text, "[[1]]")
}

func TestInteropMigrationOnTursoIsOneTransaction(t *testing.T) {
	agent := sqlward(t, "--write-schema", turso(t, "CREATE TABLE pets (id INTEGER PRIMARY KEY)")).connect(t)
	const script = "CREATE TABLE toys (id INTEGER PRIMARY KEY); INSERT INTO pets VALUES (1)"
	WantText(t, agent.call("migrate", Args{"query": script, "dry_run": true}).Text, `"dry_run":true`)
	WantText(t, agent.call("migrate", Args{"query": script + "; INSERT INTO pets VALUES (1)"}).Text, "CONSTRAINT_VIOLATION")
	WantText(t, agent.query("SELECT count(*) FROM pets").Text, "[[0]]")
	WantText(t, agent.call("migrate", Args{"query": script}).Text, `"affected_rows":1`)
}

func TestInteropTypeScriptClientCancelsAWrite(t *testing.T) {
	s := listen(t, create(t, sqlite, ledger).Target, "--write", "--token", secret, "--timeout", "1h")
	client := exec.Command("node", "testdata/cancel.js", s.url+"/mcp", secret, endlessWrite)
	cue, err := client.StdinPipe()
	Check(t, err)
	out := &lockedBuffer{}
	client.Stdout, client.Stderr = out, out
	Check(t, client.Start())
	defer cue.Close()
	s.awaitRecords(`"outcome":"started"`, 1)
	_, err = io.WriteString(cue, "cancel\n")
	Check(t, err)
	s.awaitRecords(`"outcome":"cancelled"`, 1)
	Check(t, cue.Close())
	Check(t, client.Wait())
	WantText(t, "<"+out.String(), "<cancelled\n{", "[[0]]")
}

// The stand-in server is worth something only if the makers' client takes it for theirs.
func TestInteropOfficialClientAcceptsTheStandIn(t *testing.T) {
	server := lab.ServeHrana(create(t, sqlite, "").Target)
	defer server.Close()
	out, err := exec.Command("node", "testdata/libsql.js", server.URL, lab.FullToken, lab.ExpiredToken).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	WantText(t, string(out), "9223372036854775807 0,255 1.5 null é", "batch failed: SQLITE_CONSTRAINT", "rows: 2", "expired: 401")
}
