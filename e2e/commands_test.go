//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "sqlward/internal/engine/enginetest"
)

const members = `CREATE TABLE members (id INTEGER, name TEXT, password TEXT, phone TEXT); CREATE TABLE dues (amount INTEGER);
	CREATE VIEW total_dues AS SELECT sum(amount) AS total FROM dues; INSERT INTO members VALUES (1, '漢字', 'x', 'y'), (20, NULL, 'x', 'y')`

func TestQueryCommand(t *testing.T) {
	db := create(t, sqlite, members).Target
	p := sqlward(t, "query", db)
	p.Stdin = strings.NewReader("\uFEFF-- from a file\r\nSELECT id, name, char(27) || '[2J' AS x FROM members ORDER BY id;\r\n")
	if out, status := p.run(); status != 0 || out != "id  name  x\n--  ----  -------\n 1  漢字  \\x1b[2J\n20  NULL  \\x1b[2J\n(2 rows)\n" {
		t.Errorf("status %d:\n%s", status, out)
	}
	out, _ := sqlward(t, "query", "--json", "SELECT ?", "--parameters", "[9007199254740993]").with("SQLWARD_DATABASE=" + db).run()
	WantText(t, out, `"rows":[["9007199254740993"]]`)
	for want, args := range map[int][]string{1: {db, "SELECT nope"}, 2: {db, "SELECT", "1"}, 3: {db, "DELETE FROM dues"}, 4: {db + "x", "SELECT 1"}} {
		p := sqlward(t, append([]string{"query"}, args...)...)
		if out, status := p.run(); status != want || out != "" || strings.Count(p.stderr.String(), "\n") != 1 {
			t.Errorf("%v: status %d, %q, %q", args, status, out, p.stderr)
		}
	}
}

func TestFlagsStandAnywhere(t *testing.T) {
	a, b := create(t, sqlite, members).Target, create(t, sqlite, members).Target
	for _, c := range []struct {
		words, flags []string
		want         string
	}{
		{[]string{"query", a, "SELECT id FROM members"}, []string{"--json", "--limit", "1"}, `"rows":[[1]]`},
		{[]string{"query", a, "-- a comment\nSELECT 7"}, []string{"--notes", "check", "--json"}, `"rows":[[7]]`},
		{[]string{"check", a, b}, []string{"--allow=members"}, "Exposed (1)"},
		{[]string{"connect", "claude-code", a, b}, []string{"--write"}, a + " " + b + " --write"},
		{[]string{a, b}, []string{"--write"}, ""},
	} {
		for at := range len(c.words) + 1 {
			p := sqlward(t, slices.Concat(c.words[:at], c.flags, c.words[at:])...)
			out, status := p.run()
			if status != 0 || !strings.Contains(out, c.want) {
				t.Errorf("%q: status %d: %s%s", p.Args[1:], status, out, p.stderr)
			}
		}
	}
	out, _ := sqlward(t, "check", a, "--", "--write").run()
	WantText(t, out, "no such file", "/--write")
}

func TestCheckProposesAnAccountThatSuffices(t *testing.T) {
	db := create(t, postgres, members)
	rules := []string{"--allow-all", "--deny", "dues,old_*", "--deny-column", "members.phone"}
	out, _ := sqlward(t, append([]string{"check", db.Target}, rules...)...).run()
	WantText(t, out, "Exposed (1): members", "dues: it is denied", "total_dues: it may draw", "members.phone", "--deny old_*", "  members.password", "is a superuser")
	_, script, _ := strings.Cut(out, "exposed now:")
	Check(t, db.Exec(script))

	narrower := strings.Replace(db.Target, "postgres@", "sqlward:choose%20one@", 1)
	out, _ = sqlward(t, append([]string{"check", narrower}, rules...)...).run()
	WantText(t, out, "Exposed (1): members", "no powers")
	out, _ = sqlward(t, append([]string{"query", narrower, "SELECT * FROM members"}, rules...)...).run()
	WantText(t, out, "漢字", "(2 rows)")
	if out, status := sqlward(t, "check", db.Target, "--allow-all", "--deny", "deus").run(); status != 1 || !strings.Contains(out, "Every call would fail") {
		t.Errorf("status %d: %s", status, out)
	}
}

func TestCheckAcceptsTheGrantThatTheManualAdvises(t *testing.T) {
	db := create(t, mysql, members+"; CREATE USER watcher@'127.0.0.1'; GRANT SELECT ON members TO watcher@'127.0.0.1'; GRANT PROCESS ON *.* TO watcher@'127.0.0.1'")
	out, _ := sqlward(t, "check", strings.Replace(db.Target, "root@", "watcher@", 1), "--allow-all").run()
	WantText(t, out, "Exposed (1): members", "no powers")
}

func TestCheckProposesPoliciesAndSequences(t *testing.T) {
	db := create(t, postgres, `CREATE TABLE tickets (id serial PRIMARY KEY); INSERT INTO tickets DEFAULT VALUES; ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
		CREATE SCHEMA helpers; CREATE FUNCTION helpers.one() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM helpers.one(); RETURN new; END';
		CREATE TRIGGER note AFTER INSERT ON tickets EXECUTE FUNCTION note();
		CREATE ROLE bare LOGIN PASSWORD 'x'; GRANT SELECT ON tickets TO bare`)
	out, _ := sqlward(t, "check", strings.Replace(db.Target, "postgres@", "bare:x@", 1), "--allow-all").run()
	WantText(t, out, "keeps rows from this account", "no rows of tickets")

	out, _ = sqlward(t, "check", db.Target, "--allow-all", "--write").run()
	_, script, _ := strings.Cut(out, "exposed now:")
	Check(t, db.Exec(strings.ReplaceAll(script, "sqlward", "writer")))
	agent := sqlward(t, strings.Replace(db.Target, "postgres@", "writer:choose%20one@", 1), "--allow-all", "--write", "--audit-log", "off").connect(t)
	WantText(t, agent.call("write_query", Args{"query": "INSERT INTO tickets DEFAULT VALUES"}).Text, `"affected_rows":1`)
	if reply := agent.query("SELECT count(*) FROM tickets"); reply.Field("rows") != "[[2]]" || reply.Field("notes") != "" {
		t.Error(reply.Text)
	}
}

func TestCheckProposesUpdatesOfVisibleColumns(t *testing.T) {
	db := create(t, postgres, "CREATE TABLE staff (id int PRIMARY KEY, grade int, desk int, pay int); INSERT INTO staff VALUES (1, 1, 1, 50)")
	rules := []string{"--allow-all", "--deny-column", "staff.pay", "--write", "--audit-log", "off"}
	out, _ := sqlward(t, append([]string{"check", db.Target}, rules...)...).run()
	_, script, _ := strings.Cut(out, "exposed now:")
	WantText(t, script, `UPDATE ("id", "grade", "desk") ON`)
	Check(t, db.Exec(strings.ReplaceAll(script, "sqlward", "mender")))
	// Only an account like this one is bound by a policy, which ties its columns as a check does.
	Check(t, db.Exec("ALTER TABLE staff ENABLE ROW LEVEL SECURITY; CREATE POLICY capped ON staff USING (true) WITH CHECK (grade < pay)"))
	agent := sqlward(t, append([]string{strings.Replace(db.Target, "postgres@", "mender:choose%20one@", 1)}, rules...)...).connect(t)
	WantText(t, agent.call("write_query", Args{"query": "UPDATE staff SET desk = 2 WHERE id = 1 RETURNING *"}).Text, "[[1,1,2]]")
	WantText(t, agent.call("write_query", Args{"query": "UPDATE staff SET grade = 60 WHERE id = 1"}).Text, "ties grade to what is not exposed")
}

func TestCheckNamesTheGapsThatApply(t *testing.T) {
	db := create(t, sqlite, `CREATE TABLE vault (id INTEGER PRIMARY KEY); CREATE TABLE staff (name TEXT, pay INT); CREATE INDEX by_pay ON staff (pay);
		CREATE TABLE loans (vault INT REFERENCES vault (id)); CREATE TRIGGER stash AFTER INSERT ON loans BEGIN DELETE FROM vault; END`)
	out, _ := sqlward(t, "check", db.Target, "--deny", "vault", "--deny-column", "staff.pay", "--write").run()
	WantText(t, out, "index on the hidden column pay", "keys of the hidden table vault", "stash, on loans, which names vault")
	if out, _ := sqlward(t, "check", db.Target, "--write").run(); strings.Contains(out, "cannot prevent") || strings.Contains(out, "stash") {
		t.Errorf("with nothing hidden: %s", out)
	}
}

func TestCheckFindsATokenThatCannotWork(t *testing.T) {
	db := create(t, sqlite, members)
	out, status := sqlward(t, "check", "--config", saveSettings(t, besideFile(db), db, "database = '{db}'\ntokens.clerk = { secret = 'x', deny = ['deus'] }")).run()
	WantText(t, fmt.Sprint(status, out), "1", "the token clerk would fail")
}

func TestConnectPrintsALaunchThatWorksFromAnyFolder(t *testing.T) {
	folder := t.TempDir()
	Check(t, os.Rename(create(t, sqlite, members).Target, filepath.Join(folder, "it's $my.db")))
	printed := func(client string) string {
		p := sqlward(t, "connect", client, "it's $my.db", "--deny", "dues", "--audit-log", "off")
		p.Dir = folder
		out, _ := p.run()
		return out
	}
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	Check(t, json.Unmarshal([]byte(printed("claude-desktop")), &settings))
	_, shellWords, _ := strings.Cut(printed("claude-code"), " -- ")
	entry := settings.MCPServers["sqlward"]
	for _, command := range []*exec.Cmd{exec.Command(entry.Command, entry.Args...), exec.Command("sh", "-c", shellWords)} {
		c := connect(t, &mcp.CommandTransport{Command: command})
		WantText(t, c.query("SELECT count(*) FROM members").Text+c.query("SELECT * FROM dues").Text, "[[2]]", "TABLE_NOT_FOUND")
	}
}

func TestConnectPrintsNoSecret(t *testing.T) {
	for _, client := range strings.Fields("claude-desktop claude-code cursor vscode codex gemini generic") {
		for _, target := range []string{"postgres://me:hunter2@127.0.0.1/shop", "host=127.0.0.1 password=hunter2",
			"postgres://me:a hunter2@127.0.0.1/shop", "jdbc:mysql://127.0.0.1/shop?password=hunter2", "https://127.0.0.1?authToken=hunter2"} {
			p := sqlward(t, "connect", client, target, "--auth-token", "hunter2")
			out, _ := p.run()
			WantText(t, out, "SQLWARD_DATABASE", "SQLWARD_AUTH_TOKEN")
			if strings.Contains(fmt.Sprint(out, p.stderr), "hunter2") {
				t.Errorf("%s: %s", client, out)
			}
		}
	}
}

func TestHelpFitsAScreenAndCompletionKnowsTheFlags(t *testing.T) {
	if out, status := sqlward(t, "--help").run(); status != 0 || strings.Count(out, "\n") > 24 || !strings.Contains(out, "sqlward demo") {
		t.Errorf("status %d: %s", status, out)
	}
	script, _ := sqlward(t, "completion", "bash").run()
	out, err := exec.Command("bash", "-c", script+"complete -p sqlward").Output()
	Check(t, err)
	WantText(t, string(out), "--deny-column", " check ", "cursor")
}
