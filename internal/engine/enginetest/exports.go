package enginetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
)

// Export calls the export tool with further arguments, and returns the file's text too. It removes the file, and leaves its path out of the reply's fields.
func (a *Agent) Export(file string, call Args) (reply Reply, text string) {
	a.t.Helper()
	arguments := Args{"file": file, "query": call["query"], "parameters": call["parameters"]}
	reply = a.Call("export_query", arguments)
	if !reply.Failed {
		path := filepath.Join(a.exports, file)
		data, err := os.ReadFile(path)
		Check(a.t, err)
		Check(a.t, os.Remove(path))
		text = string(data)
		delete(reply.Fields, "path")
	}
	if left, _ := os.ReadDir(a.exports); len(left) > 0 {
		a.t.Errorf("%v left %s behind", arguments, left[0].Name())
	}
	return reply, text
}

// exportFault requires of two databases that differ only in hidden data the same export, which must agree with the reply of query.
// It returns "" if all is well.
func exportFault(one, other *Agent, call Args, queried Reply) string {
	lines := func(text string) string { return fmt.Sprint(slices.Sorted(strings.Lines(text))) }
	reply, text := one.Export("twin.jsonl", call)
	twin, twinText := other.Export("twin.jsonl", call)
	switch {
	case promised(reply) != promised(twin) || lines(text) != lines(twinText):
		return fmt.Sprintf("the exports differ: %s %s and %s %s", reply.Text, text, twin.Text, twinText)
	case reply.Error.Code != queried.Error.Code, queried.Field("has_more") == "false" && reply.Field("row_count") != queried.Field("row_count"):
		return "the export gives " + reply.Text
	default:
		return ""
	}
}

func (s Suite) exportsHoldTheWholeResult(t *testing.T) {
	// So much is more than one reply of a libSQL server holds.
	padding := strings.Repeat("x", 400)
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--export-dir", t.TempDir(), "--max-rows", "10", "--timeout", "5m")
	reply, text := agent.Export("all.csv", statement("SELECT a.n, b.n, '"+padding+"' AS pad FROM numbers a, numbers b WHERE b.n <= «30» ORDER BY 1, 2").arguments(s.Dialect))
	var want strings.Builder
	want.WriteString("n,n_2,pad\n")
	for i := range 30000 {
		fmt.Fprintf(&want, "%d,%d,%s\n", i/30+1, i%30+1, padding)
	}
	if text != want.String() {
		t.Errorf("%s gave %d bytes: %.100s", reply.Text, len(text), text)
	}
	WantText(t, reply.Text, `"row_count":30000`, fmt.Sprint(`"bytes":`, want.Len()))
}

func (s Suite) exportsSeeSchemaChanges(t *testing.T) {
	db := s.Create(t, "CREATE TABLE shown (id INTEGER, note VARCHAR(20)); INSERT INTO shown VALUES (1, 'SECRET')")
	agent := s.Serve(t, db.Target, "--allow-all", "--deny-column", "*.pin*", "--export-dir", t.TempDir())
	agent.WantRows("SELECT id FROM shown", "[[1]]")
	Check(t, db.Exec("ALTER TABLE shown RENAME COLUMN note TO pin_code"))
	if reply, text := agent.Export("a.csv", Args{"query": "SELECT * FROM shown"}); text != "id\n1\n" {
		t.Errorf("%s gave %q", reply.Text, text)
	}
}

func (s Suite) stoppedExportsLeaveNothing(t *testing.T) {
	// MySQL joins all tables but one before it sends a row.
	const large = "SELECT a.n FROM numbers a, numbers b"
	target := s.Fixture(t).Target
	for code, limit := range map[engine.Code]string{engine.Timeout: "--timeout=500ms", engine.InvalidArgument: "--max-export=1kb"} {
		sql := large
		if code == engine.Timeout {
			sql = Runaway
		} else if s.Lab.Name() == "libsql" {
			sql += " LIMIT 500000" // the stand-in server gathers a whole result before it sends any
		}
		agent := s.Serve(t, target, "--allow-all", "--export-dir", t.TempDir(), limit, "--max-connections", "1")
		if reply, _ := agent.Export("a.parquet", Args{"query": sql}); reply.Error.Code != code {
			t.Errorf("%s gave %s", limit, reply.Text)
		}
		agent.WantRows("SELECT count(*) FROM patients", "[[4]]")
	}

	agent := s.Serve(t, target, "--allow-all", "--export-dir", t.TempDir(), "--timeout", "1h")
	entries := func() int {
		all, _ := os.ReadDir(agent.exports)
		return len(all)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = agent.CallContext(ctx, "export_query", Args{"query": Runaway, "file": "a.csv"}) }()
	Eventually(t, "the export starts", func() bool { return entries() > 0 })
	cancel()
	Eventually(t, "the folder is empty", func() bool { return entries() == 0 })
}
