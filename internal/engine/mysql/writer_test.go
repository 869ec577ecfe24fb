package mysql

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
)

func TestABatchTakesNoMoreRoundTripsThanOneStatement(t *testing.T) {
	proxy, target := ThroughProxy(t, suite.Create(t, "CREATE TABLE t (n int)").Target)
	agent := suite.Serve(t, target, "--allow-all", "--write", "--min-connections", "0")
	turns := func(statements int) int64 {
		before := proxy.Turns.Load()
		reply := agent.Call("write_query", Args{"query": strings.Repeat("INSERT INTO t VALUES (1);", statements)})
		WantText(t, reply.Text, fmt.Sprintf(`"affected_rows":%d,`, statements))
		return proxy.Turns.Load() - before
	}
	agent.WantRows("SELECT count(*) FROM t", "[[0]]")
	turns(1)
	one := turns(1)
	many := turns(50)
	if many != one {
		t.Errorf("one statement took %d round trips, and fifty %d", one, many)
	}
}

func TestEachStatementOfABatchIsCountedAndBlamed(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int PRIMARY KEY, note text); INSERT INTO t VALUES (0, '')")
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	script := []string{
		"INSERT INTO t VALUES (1, ''), (2, '')", "UPDATE t SET note = 'x' WHERE n >= 0", "DELETE FROM t WHERE n = 9",
		"INSERT INTO t VALUES (3, 'a;b')", "REPLACE INTO t VALUES (3, 'c;d')", "DELETE FROM t WHERE n = 1", "UPDATE t SET note = 'y' WHERE n IN (0, 2)",
	}
	for i := range script {
		broken := strings.Join(script[:i], ";") + ";INSERT INTO t VALUES (0, '');" + strings.Join(script[i:], ";")
		reply := agent.Call("write_query", Args{"query": broken})
		WantText(t, reply.Text, string(engine.ConstraintViolation), fmt.Sprintf(`"statement":%d`, i+1))
	}
	WantText(t, agent.Call("write_query", Args{"query": strings.Join(script, ";")}).Text, `"statements":[2,3,0,1,1,1,2]`)
	agent.WantRows("SELECT * FROM t ORDER BY n", `[[0,"y"],[2,"y"],[3,"c;d"]]`)
}

func TestAWriterRunsNoStatementThatTheParserMissed(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int)")
	e, err := Driver.Open([]string{db.Target}, engine.Options{})
	Check(t, err)
	w, err := e.(engine.Writable).ConnectWriter(t.Context())
	Check(t, err)
	defer w.Close()
	catalog, err := w.Catalog(t.Context(), nil)
	Check(t, err)
	stacked := engine.Write{SQL: "INSERT INTO t VALUES (1); DROP TABLE t", Facts: &engine.Statement{}}
	_, err = w.Exec(t.Context(), engine.Batch{Statements: []engine.Write{stacked, stacked}, Basis: engine.Basis{Catalog: catalog}}, nil)
	WantText(t, fmt.Sprint(err), "syntax")
	wantValue(t, db, "SELECT count(*) FROM t", "0")
}

const parentsAndChildren = `CREATE TABLE parents (id int PRIMARY KEY, name text); INSERT INTO parents VALUES (1, 'a'), (2, 'b');
	CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE); INSERT INTO children VALUES (1), (1)`

func TestAnAccountThatCannotSeeEveryKeyDeletesNothing(t *testing.T) {
	db := suite.Create(t, parentsAndChildren)
	database := path.Base(db.Target)
	target := newAccount(t, db, "x", "", "parents")
	grant := func(rights string) { Check(t, db.Exec("GRANT "+rights+" TO reader_"+database+"@'127.0.0.1'")) }
	write := func(sql string) Reply {
		return suite.Serve(t, target, "--allow-all", "--write").Call("write_query", Args{"query": sql})
	}
	grant("UPDATE, DELETE ON parents")
	wantField(t, write("UPDATE parents SET name = 'c' WHERE id = 1"), "affected_rows", "1")
	WantText(t, write("DELETE FROM parents WHERE id = 1").Text, "STATEMENT_REFUSED", "GRANT REFERENCES, TRIGGER")
	grant("SELECT, REFERENCES, TRIGGER ON " + database + ".*")
	deleted := write("DELETE FROM parents WHERE id = 1")
	wantField(t, deleted, "affected_rows", "1")
	wantField(t, deleted, "also_changed", "2")
}

func TestACascadeIntoAnotherDatabaseIsRefused(t *testing.T) {
	db := suite.Create(t, parentsAndChildren)
	other := suite.Create(t, "")
	Check(t, other.Exec("CREATE TABLE far (parent int, FOREIGN KEY (parent) REFERENCES "+path.Base(db.Target)+".parents (id) ON DELETE CASCADE); INSERT INTO far VALUES (2)"))
	narrow := newAccount(t, db, "x", "", path.Base(db.Target)+".*")
	account := "reader_" + path.Base(db.Target) + "@'127.0.0.1'"
	Check(t, db.Exec("GRANT DELETE, TRIGGER ON "+path.Base(db.Target)+".* TO "+account+"; "+referencesGrant+account))
	for _, target := range []string{db.Target, narrow} {
		reply := suite.Serve(t, target, "--allow-all", "--write").Call("write_query", Args{"query": "DELETE FROM parents WHERE id = 2"})
		WantText(t, reply.Text, "STATEMENT_REFUSED", "could cascade")
	}
	wantValue(t, other, "SELECT count(*) FROM far", "1")
}

func TestATriggerThatTheAccountCannotReadMayDoAnything(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE pay (n int); INSERT INTO pay VALUES (987654); CREATE TABLE slips (n int);
		CREATE TRIGGER fill BEFORE INSERT ON slips FOR EACH ROW SET new.n = (SELECT n FROM pay)`)
	database := path.Base(db.Target)
	target := newAccount(t, db, "x", "", database+".*")
	Check(t, db.Exec("GRANT INSERT, UPDATE, DELETE ON "+database+".* TO reader_"+database+"@'127.0.0.1'"))
	insert := func(flags ...string) Reply {
		agent := suite.Serve(t, target, append(flags, "--allow-all", "--write")...)
		return agent.Call("write_query", Args{"query": "INSERT INTO slips VALUES (0)", "dry_run": true})
	}
	wantField(t, insert(), "affected_rows", "1")
	WantText(t, insert("--deny", "pay").Text, "STATEMENT_REFUSED", "GRANT REFERENCES, TRIGGER")
	Check(t, db.Exec("CREATE TABLE lasting (n int) ENGINE = MyISAM"))
	WantText(t, insert().Text, "STATEMENT_REFUSED", "GRANT REFERENCES, TRIGGER")
}

func TestAReplaceCascadesToTheRightRowsOrIsRefused(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE a (id int PRIMARY KEY, code int UNIQUE);
		CREATE TABLE b (id int PRIMARY KEY, a int, n int, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
		CREATE TABLE c (id int PRIMARY KEY, b int, FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE);
		INSERT INTO a VALUES (1, 1), (3, 3); INSERT INTO b VALUES (1, 1, 0), (3, 3, 0); INSERT INTO c VALUES (1, 1), (3, 3)`)
	agent := suite.Serve(t, db.Target, "--allow-all", "--write", "--max-connections", "1")
	wantField(t, agent.Call("write_query", Args{"query": "UPDATE b SET n = 1 WHERE id = 1"}), "affected_rows", "1")
	reply := agent.Call("write_query", Args{"query": "REPLACE INTO a VALUES (9, 3)"})
	left := "1"
	if reply.Failed && !labServer().MariaDB {
		WantText(t, reply.Text, "ON DUPLICATE KEY UPDATE")
		left = "1,3"
	}
	wantValue(t, db, "SELECT group_concat(id ORDER BY id) FROM c", left)
}
