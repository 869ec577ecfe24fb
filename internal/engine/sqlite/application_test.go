package sqlite

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mattn/go-sqlite3"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
)

// The application sorts backwards and ignores case, so that its indexes are in no order that SQLite has.
func init() {
	sql.Register("application", &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		if err := c.RegisterFunc("shout", strings.ToUpper, true); err != nil {
			return err
		}
		if err := c.RegisterFunc("regexp", strings.EqualFold, true); err != nil {
			return err
		}
		return c.RegisterCollation("backwards", func(a, b string) int { return strings.Compare(strings.ToLower(b), strings.ToLower(a)) })
	}})
}

func applicationFile(t *testing.T, script string) (path string, application *sql.DB) {
	path = filepath.Join(t.TempDir(), "application.db")
	application, err := sql.Open("application", path)
	Check(t, err)
	t.Cleanup(func() { application.Close() })
	_, err = application.Exec(script)
	Check(t, err)
	return path, application
}

const collated = `
	CREATE TABLE decks (id INTEGER PRIMARY KEY, name TEXT COLLATE backwards, cards INTEGER, pin TEXT);
	CREATE UNIQUE INDEX decks_by_name ON decks (name);
	INSERT INTO decks VALUES (1, 'b', 10, ''), (2, 'A', 20, ''), (3, 'c', 30, '');
	CREATE TABLE tags (tag TEXT PRIMARY KEY COLLATE "Backwards") WITHOUT ROWID;
	INSERT INTO tags VALUES ('x'), ('y'), ('z');
	CREATE VIEW small AS SELECT id, name, cards FROM decks WHERE cards < 25;`

func TestAnApplicationsCollationIsNeverGuessed(t *testing.T) {
	path, _ := applicationFile(t, collated)
	for _, flags := range [][]string{{}, {"--deny-column", "decks.pin", "--allow", "decks,tags,small"}} {
		agent := suite.Serve(t, path, flags...)
		for _, compares := range []string{
			"SELECT id FROM decks WHERE name = 'a'",
			"SELECT id FROM decks NOT INDEXED WHERE name > 'a'",
			"SELECT tag FROM tags WHERE tag IN ('x', 'z')",
			"SELECT name FROM decks ORDER BY cards / 100, name",
			"SELECT name FROM decks UNION SELECT tag FROM tags",
			"SELECT count(*) FROM decks JOIN tags ON name = tag",
		} {
			agent.WantError(compares, engine.SQLError, "collation backwards", "COLLATE NOCASE")
			agent.WantRows("SELECT count(*) FROM decks", "[[3]]")
		}
		agent.WantRows("SELECT * FROM tags ORDER BY tag", `[["z"],["y"],["x"]]`)
		agent.WantRows("SELECT * FROM tags ORDER BY tag COLLATE BINARY", `[["x"],["y"],["z"]]`)
		agent.WantRows("SELECT * FROM tags WHERE tag COLLATE BINARY = 'x'", `[["x"]]`)
		agent.WantRows("SELECT id FROM decks WHERE name COLLATE NOCASE = 'a'", "[[2]]")
		agent.WantRows("SELECT * FROM small WHERE name LIKE 'a%'", `[[2,"A",20]]`)
		agent.WantError("SELECT name FROM decks ORDER BY name COLLATE nocsae", engine.SQLError, "BINARY, NOCASE and RTRIM")
		for _, table := range []string{"decks", "tags", "small"} {
			for _, tool := range []string{"describe_table", "sample_table"} {
				if reply := agent.Call(tool, Args{"table_name": table}); reply.Failed {
					t.Errorf("%s of %s: %s", tool, table, reply.Text)
				}
			}
		}
	}
}

func TestALargeSortStopsAtAnApplicationsCollation(t *testing.T) {
	path, _ := applicationFile(t, collated)
	agent := suite.Serve(t, path)
	agent.WantError(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000)
		SELECT max(i) FROM n GROUP BY printf('%200d', i) COLLATE backwards`, engine.SQLError, "collation backwards")
	agent.WantRows("SELECT count(*) FROM tags", "[[3]]")
}

func TestAnApplicationsCollationTellsOfNoRowThatAViewLeavesOut(t *testing.T) {
	path, _ := applicationFile(t, collated+"DROP INDEX decks_by_name")
	agent := suite.Serve(t, path, "--allow", "small")
	leftOut := agent.Query("SELECT id FROM small WHERE name = 'q' AND id = 3")
	absent := agent.Query("SELECT id FROM small WHERE name = 'q' AND id = 4")
	if leftOut.Error != absent.Error {
		t.Errorf("%s\n%s", leftOut.Text, absent.Text)
	}
}

func TestAnIndexInAnApplicationsCollationIsNotWritten(t *testing.T) {
	path, application := applicationFile(t, collated)
	agent := suite.Serve(t, path, "--write")
	for _, write := range []string{
		"INSERT INTO decks (name) VALUES ('d')",
		"UPDATE decks SET name = 'd' WHERE id = 1",
		"DELETE FROM decks WHERE id = 1",
		"INSERT INTO tags VALUES ('a')",
	} {
		WantText(t, agent.Call("write_query", Args{"query": write}).Text, "only the file's own application has")
	}
	WantText(t, agent.Call("write_query", Args{"query": "UPDATE decks SET cards = 0 WHERE id = 1"}).Text, `"affected_rows":1`)
	var verdict string
	Check(t, application.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	WantText(t, verdict, "ok")
}

func TestAnApplicationsFunctionsAndModulesAreNamed(t *testing.T) {
	path, _ := applicationFile(t, `
		CREATE TABLE books (title TEXT, loud TEXT AS (shout(title)));
		CREATE INDEX books_shouted ON books (shout(title));
		INSERT INTO books VALUES ('a');
		CREATE VIEW shouted AS SELECT shout(title) FROM books;
		PRAGMA writable_schema = on;
		INSERT INTO sqlite_schema VALUES ('table', 'near', 'near', 0, 'CREATE VIRTUAL TABLE near USING vec0 (v)')`)
	agent := suite.Serve(t, path, "--write")
	agent.WantRows("SELECT title FROM books", `[["a"]]`)
	agent.WantError("SELECT * FROM books", engine.SQLError, "shout", "own application")
	agent.WantError("SELECT * FROM shouted", engine.SQLError, "shout", "own application")
	agent.WantError("SELECT * FROM near", engine.SQLError, "vec0", "cannot load")
	WantText(t, agent.Call("write_query", Args{"query": "INSERT INTO books VALUES ('b')"}).Text, "shout", "own application")
	if reply := agent.Query("SELECT whisper(title) FROM books"); !reply.Failed || strings.Contains(reply.Text, "application") {
		t.Error(reply.Text)
	}
}

func TestOurRegexpIsNotMixedWithAnApplications(t *testing.T) {
	path, _ := applicationFile(t, "CREATE TABLE t (word TEXT); CREATE INDEX t_a ON t (word) WHERE word REGEXP 'a'; INSERT INTO t VALUES ('ab')")
	agent := suite.Serve(t, path, "--write")
	agent.WantError("SELECT * FROM t WHERE word REGEXP 'b'", engine.SQLError, "REGEXP is off")
	WantText(t, agent.Call("write_query", Args{"query": "INSERT INTO t VALUES ('ac')"}).Text, "REGEXP is off")
}
