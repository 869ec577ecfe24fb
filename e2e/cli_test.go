package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func TestBadCommandLineIsOneLineAndStatus2(t *testing.T) {
	for _, c := range []struct{ args, want string }{
		{"", "name a DATABASE"},
		{"a.db --max-rowz 5", "--max-rows"},
		{"a.db --max-rows 0", "--max-rows must be at least 1"},
		{"a.db --timeout 30", "--timeout"},
		{"a.db --format csv", "rows"},
		{"a.db --min-connections 5 --max-connections 2", "--max-connections"},
		{"a.db --deny a.b.c", "table or schema.table"},
		{"a.db --deny '*'", "--deny"},
		{"a.db --deny-column email", "table.column"},
		{"a.db --schema sales", "only the schema main"},
		{"a.db --audit-log /dev/null/audit", "--audit-log"},
		{"postgress://u:hunter2@h/db", "kind of URL"},
		{"postgres:/u:hunter2@h/db", "kind of URL"},
		{"a.db --timeout postgres://u:hunter2@h/db", "--timeout"},
		{"a.db --timeout u:hunter2@tcp(h)/db", "--timeout"},
		{"a.db --config Server=h;Pwd=hunter2", "--config"},
		{"a.db --deny", "--deny"},
		{"demo u:hunter2@h/db", "unexpected argument"},
		{"connect u:hunter2@h/db", "must be one of"},
		{"query a.db u:hunter2@tcp(h)/db", "put the SQL last"},
		{"postgres://u:hunter2@h/db?sslmode=perhaps", "sslmode"},
		{"trino://u:hunter2@127.0.0.1:1/lake --write", "leave out --write"},
	} {
		p := sqlward(t, strings.Fields(c.args)...)
		out, status := p.run()
		message := p.stderr.String()
		if status != 2 || out != "" || strings.Count(message, "\n") != 1 || !strings.Contains(message, c.want) || strings.Contains(message, "hunter2") {
			t.Errorf("sqlward %s: status %d: %s%s", c.args, status, out, message)
		}
	}
}

func TestFlagBeatsVariable(t *testing.T) {
	db := create(t, sqlite, "CREATE TABLE a (n); CREATE TABLE b (n); INSERT INTO a VALUES (1), (2), (3)")
	variables := []string{"SQLWARD_DATABASE=" + db.Target, "SQLWARD_MAX_ROWS=1", "SQLWARD_ALLOW=a,b"}
	agent := sqlward(t).with(variables...).connect(t)
	WantText(t, agent.query("SELECT * FROM a, (SELECT count(*) FROM b)").Text, `"row_count":1`)

	agent = sqlward(t, "--max-rows", "2", "--allow", "a").with(variables...).connect(t)
	WantText(t, agent.query("SELECT * FROM a").Text, `"row_count":2`)
	WantText(t, agent.query("SELECT * FROM b").Text, "TABLE_NOT_FOUND")
}

func TestPostgresIsFoundAsPsqlFindsIt(t *testing.T) {
	server := postgres.(*lab.PostgresServer)
	create(t, postgres, "CREATE ROLE analyst LOGIN PASSWORD 'hunter2'")
	passwords := filepath.Join(t.TempDir(), "pgpass")
	Check(t, os.WriteFile(passwords, []byte("*:*:*:analyst:hunter2\n"), 0o600))
	p := sqlward(t, "host=127.0.0.1 dbname=postgres", "--log-level", "debug").
		with(fmt.Sprint("PGPORT=", server.Port), "PGUSER=analyst", "PGPASSFILE="+passwords)
	WantText(t, p.connect(t).query("SELECT current_user").Field("rows"), "analyst")
	WantText(t, p.stderr.String(), "--allow-all")
	if strings.Contains(p.stderr.String(), "hunter2") {
		t.Errorf("the password is in the log: %s", p.stderr)
	}
}

func TestEveryCallIsAudited(t *testing.T) {
	diagnostics := filepath.Join(t.TempDir(), "sqlward.log")
	p := sqlward(t, "--demo", "--log-file", diagnostics)
	session := p.initialized(t)
	for i, call := range []struct {
		tool string
		args Args
	}{
		{"query", Args{"query": "SELECT name\nFROM customers WHERE country <> ? LIMIT 2", "parameters": []string{"Atlantis"}}},
		{"query", Args{"query": "DELETE FROM orders"}},
		{"query", Args{"query": "SELECT 1", "limit": "many"}},
		{"sample_table", Args{"table_name": "orders"}},
		{"write_query", nil},
	} {
		exchange(t, session, lab.ToolCall(i+1, call.tool, call.args))
	}

	path := filepath.Join(p.state, "sqlward", "audit.jsonl")
	text, err := os.ReadFile(path)
	Check(t, err)
	var got []string
	for line := range strings.Lines(string(text)) {
		var record map[string]any
		Check(t, json.Unmarshal([]byte(line), &record))
		if record["time"] == nil || record["duration_ms"] == nil || record["caller"] != "lab" || record["database"] != "shop.db" {
			t.Errorf("incomplete: %s", line)
		}
		got = append(got, fmt.Sprintf("%v %v %v %.6q", record["tool"], record["outcome"], record["rows"], fmt.Sprint(record["sql"])))
	}
	WantText(t, strings.Join(got, "; "), `query ok 2 "SELECT"; query STATEMENT_REFUSED 0 "DELETE"; query INVALID_ARGUMENT 0 "SELECT"; `+
		`sample_table ok 5 "<nil>"; write_query INVALID_ARGUMENT 0 "<nil>"`)
	if strings.Contains(string(text), "Atlantis") || strings.Contains(string(text), "Customer 0") {
		t.Errorf("a parameter or a result is in the audit log: %s", text)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}

	Check(t, session.Close())
	logged, err := os.ReadFile(diagnostics)
	Check(t, err)
	WantText(t, string(logged), `"msg":"ready"`)
	if strings.Contains(string(logged)+p.stderr.String(), "SELECT") {
		t.Errorf("SQL is in the diagnostics: %s", logged)
	}
}
