package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	. "sqlward/internal/engine/enginetest"
)

// This process is the other one: locks do not conflict within a process.
func TestDuckDBFileIsSharedWithAWriter(t *testing.T) {
	db := create(t, duckdb, "CREATE TABLE t AS SELECT 1 AS n")
	agent := sqlward(t, db.Target).connect(t)
	WantText(t, agent.query("FROM t").Field("rows"), "[[1]]")

	var writer *sql.DB
	Eventually(t, "the file is released", func() bool {
		var err error
		writer, err = sql.Open("duckdb", db.Target)
		return err == nil
	})
	_, err := writer.Exec("ALTER TABLE t ADD COLUMN m INTEGER DEFAULT 2")
	Check(t, err)
	WantText(t, agent.query("FROM t").Text, "BUSY", "open for writing", "ask the user to close it")
	Check(t, writer.Close())
	WantText(t, agent.query("FROM t").Field("rows"), "[[1,2]]")

	reader, err := sql.Open("duckdb", db.Target+"?access_mode=read_only")
	Check(t, err)
	WantText(t, sqlward(t, db.Target, "--write").connect(t).query("FROM t").Text, "BUSY", "With --write, sqlward needs the file to itself")
	Check(t, reader.Close())

	Check(t, agent.Close())
	if beside, _ := filepath.Glob(db.Target + "?*"); len(beside) > 0 {
		t.Errorf("left beside the file: %v", beside)
	}
}

func TestDataFilesFormOneDatabase(t *testing.T) {
	folder, temporary := t.TempDir(), t.TempDir()
	Check(t, os.Mkdir(filepath.Join(folder, "exports"), 0o700))
	for name, content := range map[string]string{"Q1 Sales.csv": "id,total\n1,5\n", "exports/events.jsonl": `{"id":1,"kind":"click"}`, "unnamed.csv": "a\n1\n"} {
		Check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	p := sqlward(t, "Q1 Sales.csv", "exports/").with("TMPDIR=" + temporary)
	p.Dir = folder
	agent := p.connect(t)
	WantText(t, agent.query("FROM q1_sales JOIN events USING (id)").Field("rows"), `[[1,5,"click"]]`)
	WantText(t, agent.query("FROM unnamed").Text, "TABLE_NOT_FOUND")
	Check(t, agent.Close())
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}
