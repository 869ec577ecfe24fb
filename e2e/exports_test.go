package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

// DuckDB, which shares no code with the writer, reads each file back.
func TestTypesSurviveInParquet(t *testing.T) {
	const common = `-9223372036854775807, -12.50, 0.1, '2024-02-29', '23:59:59.123456', '1969-12-31 23:59:59.5', '{"a":1.5}', `
	const wantCommon = `-9223372036854775807,"-12.50",0.1,"2024-02-29","23:59:59.123456","1969-12-31T23:59:59.5",{"a":1.5},"2024-01-01T04:30:00+00:00",{"base64":"AP8="}`
	const types = `"bigint","decimal(18,2)","double","date","time","timestamp","json","timestamptz","blob"`
	for _, c := range []struct {
		lab                  lab.Lab
		columns, values      string
		lastType, lastResult string
	}{
		{postgres, "ts TIMESTAMP, j JSONB, z TIMESTAMPTZ, b BYTEA, last BOOLEAN", `'2024-01-01 10:00:00+05:30', '\x00ff', true`, "boolean", "true"},
		{duckdb, "ts TIMESTAMP, j JSON, z TIMESTAMPTZ, b BLOB, last INTEGER[]", `'2024-01-01 10:00:00+05:30', '\x00\xff', [1, NULL]`, "json", "[1,null]"},
		{mysql, "ts DATETIME(6), j JSON, z TIMESTAMP NULL, b BLOB, last BIGINT UNSIGNED", `FROM_UNIXTIME(1704083400), x'00ff', 18446744073709551615`, "decimal(38,0)", `"18446744073709551615"`},
	} {
		t.Run(c.lab.Name(), func(t *testing.T) {
			clock := "TIME"
			if c.lab == mysql {
				clock = "TIME(6)"
			}
			db := create(t, c.lab, "CREATE TABLE t (i BIGINT, d DECIMAL(10,2), f DOUBLE PRECISION, day DATE, tm "+clock+", "+c.columns+");"+
				"INSERT INTO t VALUES ("+common+c.values+"); INSERT INTO t (i) VALUES (NULL)")
			path := filepath.Join(t.TempDir(), "t.parquet")
			out, _ := sqlward(t, "query", db.Target, "SELECT * FROM t", "--allow-all", "--output", path).run()
			WantText(t, out, "t.parquet: 2 rows")
			reply := sqlward(t, path).connect(t).query("FROM t")
			WantText(t, strings.Replace(reply.Text, `"-9223372036854775807"`, "-9223372036854775807", 1),
				`"types":[`+types+`,"`+c.lastType+`"]`, "[["+wantCommon+","+c.lastResult+"],[null,null,")
		})
	}
}

func TestAnExportIsATableInTheNextCall(t *testing.T) {
	mine, exports := t.TempDir(), filepath.Join(t.TempDir(), "new")
	for name, content := range map[string]string{"targets.csv": "id,target\n1,5\n", "hr_secret.csv": "id,pay\n1,CANARY\n"} {
		Check(t, os.WriteFile(filepath.Join(mine, name), []byte(content), 0o600))
	}
	db := create(t, sqlite, "CREATE TABLE sales (id INTEGER, total INTEGER); INSERT INTO sales VALUES (1, 7)")
	settings := filepath.Join(t.TempDir(), "sqlward.toml")
	Check(t, os.WriteFile(settings, []byte("export_dir = '"+exports+"'\nmax_export = '1MB'\n[databases.shop]\nurl = '"+db.Target+"'\n"+
		"[databases.files]\nurl = ['"+mine+"', '"+exports+"']\ndeny = ['*_secret']"), 0o600))
	p := sqlward(t, "--config", settings)
	agent := p.connect(t)
	export := func(file string) string {
		return agent.call("export_query", Args{"database": "shop", "query": "SELECT * FROM sales", "file": file}).Text
	}
	WantText(t, export("sales.parquet"), `{"path":"`+filepath.Join(exports, "sales.parquet")+`","row_count":1,"bytes":`)
	WantText(t, agent.call("query", Args{"database": "files", "query": "SELECT total - target FROM sales JOIN targets USING (id)"}).Text, "[[2]]")
	WantText(t, read(t, p.auditPath()), `"tool":"export_query","sql":"SELECT * FROM sales","file":"sales.parquet","outcome":"ok","rows":1`)

	// A namesake would have the hidden table renamed, and so no longer hidden.
	for _, file := range []string{"hr_secret.jsonl", "HR - secret.csv", "targets.parquet"} {
		WantText(t, export(file), "INVALID_ARGUMENT", "its name is taken")
	}
}

func TestEachTokenHasItsOwnExports(t *testing.T) {
	folder := t.TempDir()
	Check(t, os.WriteFile(filepath.Join(folder, "staff.csv"), []byte("id,pay\n1,987654\n"), 0o600))
	settings := filepath.Join(t.TempDir(), "sqlward.toml")
	Check(t, os.WriteFile(settings, []byte("[tokens.ann]\nsecret = 'ann'\n[tokens.bob]\nsecret = 'bob'\ndeny_column = ['staff.pay']"), 0o600))
	s := listen(t, "--config", settings, folder, "--export-dir", folder)
	ann, bob := s.as("ann"), s.as("bob")
	call := Args{"query": "SELECT * FROM staff", "file": "pay day.csv"}
	const path = "/exports/pay%20day.csv"

	WantText(t, ann.agent().call("export_query", call).Text, `"path":"`+path+`"`)
	WantText(t, ann.send(path, ""), "200 OK", "attachment", "no-store", "id,pay\n1,987654\n")
	WantText(t, s.as("").send(path, ""), "401")
	folders, _ := filepath.Glob(filepath.Join(folder, ".ann*"))
	for _, other := range []string{path, "/exports/staff.csv", "/exports/..%2Fstaff.csv", "/exports/..%2F" + filepath.Base(folders[0]) + "%2Fpay%20day.csv"} {
		WantText(t, bob.send(other, ""), "404", "there is no such export")
	}
	if listed := bob.agent().call("list_tables", nil).Text; strings.Contains(listed, "pay") || strings.Contains(listed, "ann") {
		t.Errorf("another's export is listed: %s", listed)
	}
	WantText(t, bob.agent().call("export_query", call).Text, `"row_count":1`)
	WantText(t, bob.send(path, ""), "\nid\n1\n")
	WantText(t, listen(t, folder, "--no-auth").send("/exports/staff.csv", ""), "404")
}

func TestQueryOutput(t *testing.T) {
	db := create(t, sqlite, "CREATE TABLE t (n); INSERT INTO t VALUES (1), ('=2')")
	folder := t.TempDir()
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"--output", "a.csv"}, 0, "a.csv: 2 rows, 8 bytes, 1 cells escaped"},
		{[]string{"--output", "a.csv"}, 1, "a.csv already exists"},
		{[]string{"--output", "b.jsonl", "--json"}, 0, `{"path":"b.jsonl","row_count":2,"bytes":19,`},
		{[]string{"--output", "c.xlsx", "--max-export", "1kb"}, 1, "larger than 1000 bytes"},
		{[]string{"--output", "c.csv", "--max-export", "0"}, 2, "a size above 0"},
		{[]string{"--output", "c.csv", "--limit", "1"}, 2, "whole result"},
		{[]string{"--output", "c.doc"}, 2, "must end in"},
		{[]string{"--output", "missing/c.csv"}, 2, "no folder missing"},
	} {
		p := sqlward(t, append([]string{"query", db.Target, "SELECT * FROM t"}, c.args...)...)
		p.Dir = folder
		out, status := p.run()
		if shown := out + p.stderr.String(); status != c.status || !strings.Contains(shown, c.want) {
			t.Errorf("%v: status %d: %s", c.args, status, shown)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}
