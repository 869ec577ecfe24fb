package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const visibleSchema = `
	CREATE TABLE teams (id INTEGER PRIMARY KEY, size INTEGER);
	INSERT INTO teams VALUES (1, 2), (2, 9), (3, NULL);
	CREATE TABLE shifts (id INTEGER, team INTEGER, salary INTEGER);
	INSERT INTO shifts VALUES (1, 1, 100), (2, 3, 900);
	CREATE VIEW big_teams AS SELECT id, size FROM teams WHERE size > 2;`

// withHidden adds the hidden column staff.salary, the hidden table bonuses, and a view over the one.
func withHidden(salaries [3]int, bonuses string) string {
	return visibleSchema + fmt.Sprintf(`
		CREATE TABLE staff (id INTEGER PRIMARY KEY, team INTEGER, salary INTEGER, grade INTEGER);
		INSERT INTO staff VALUES (1, 1, %d, 3), (2, 1, %d, 1), (3, 2, %d, NULL);
		CREATE TABLE bonuses (id INTEGER, amount INTEGER);
		INSERT INTO bonuses VALUES %s;
		CREATE VIEW payroll AS SELECT id, salary AS pay FROM staff`, salaries[0], salaries[1], salaries[2], bonuses)
}

const withoutHidden = visibleSchema + `
	CREATE TABLE staff (id INTEGER PRIMARY KEY, team INTEGER, grade INTEGER);
	INSERT INTO staff VALUES (1, 1, 3), (2, 1, 1), (3, 2, NULL)`

// incidental matches a reply's timing, the start of the server's counts, and the name of the lab's database.
var incidental = regexp.MustCompile(`"undo":"\w+"|"elapsed_ms":[\d.]+|since [\d-]+ [\d:]+ UTC|\blab\d+\b`)

// Rounds returns how often a seeded test repeats: quick, unless a variable asks for a long run.
func Rounds(variable string, quick int) int {
	asked, _ := strconv.Atoi(os.Getenv(variable))
	return cmp.Or(asked, quick)
}

// hiddenDataMakesNoDifference checks two properties of each generated query. Two databases
// that differ only in hidden data give the same reply, errors included. And that reply is
// what the bare driver gets from a third database, in which the hidden things do not exist.
func (s Suite) hiddenDataMakesNoDifference(t *testing.T) {
	flags := []string{"--allow-all", "--deny", "bonuses", "--deny-column", "staff.salary", "--default-rows", "10000", "--max-bytes", "1000000", "--export-dir", t.TempDir()}
	one := s.Serve(t, s.Create(t, withHidden([3]int{100, 900, 2}, "(1, 1)")).Target, flags...)
	other := s.Serve(t, s.Create(t, withHidden([3]int{70000, 1, 900}, "(2, 700), (3, 4), (3, 5)")).Target, flags...)
	bare := s.Create(t, withoutHidden)

	count, answered, warned, faults := Rounds("SQLWARD_TEST_QUERIES", cmp.Or(s.Queries, 1000)), 0, 0, 0
	for seed := 0; seed < count && faults < 5; seed++ {
		g := &generator{Rand: rand.New(rand.NewPCG(1, uint64(seed))), dialect: s.Dialect}
		sql, _ := g.query(2, 0, nil, nil)
		reply, twin := one.Query(sql), other.Query(sql)
		fault := ""
		want, err := bare.Query(s.strictQuotes(sql))
		switch {
		case !s.sameReply(sql, reply, twin):
			fault = "the other database gives " + twin.Text
		case err != nil && !reply.Failed:
			fault = "the bare driver fails: " + err.Error()
		case err == nil && !reply.Failed && sortedRows(textRows(reply)) != sortedRows(want):
			fault = fmt.Sprint("the bare driver gives ", want)
		case s.Server == "mariadb" && strings.Contains(reply.Error.Message, " (CTE)' doesn't exist"):
			// MariaDB loses sight of a CTE within a second WITH. Bare, it may then answer from a table of the same name.
		case err == nil && reply.Failed:
			fault = "the bare driver answers"
		}
		if fault == "" && seed%5 == 0 {
			fault = exportFault(one, other, Args{"query": sql}, reply)
		}
		if !reply.Failed {
			answered++
		}
		if reply.Field("warnings") != "" {
			warned++
		}
		if fault != "" {
			faults++
			t.Errorf("seed %d: %s\n  %.400s\n  but %.400s", seed, sql, reply.Text, fault)
		}
	}
	t.Logf("%d queries, %d answered, %d with warnings", count, answered, warned)
	if answered < count/4 && faults == 0 {
		t.Error("too few of the queries are valid to prove anything")
	}
}

// updatesOfSalary name staff.salary, or come close to it.
var updatesOfSalary = []string{
	"UPDATE staff SET salary = 1 WHERE id = 1",
	"UPDATE staff SET grade = 1, SALARY = 1 WHERE id = 1",
	"UPDATE staff SET salry = 1 WHERE id = 1",
	"UPDATE staff SET grade = salary WHERE id = 1",
	"UPDATE staff SET grade = salry WHERE id = 1",
	"UPDATE staff SET grade = 1 WHERE Salary > 500",
	"UPDATE staff SET grade = 1 WHERE staff.salary > 500",
	"UPDATE staff AS s SET grade = 1 WHERE s.salary > 500 AND missing = 1",
	"UPDATE staff AS s SET grade = 1 WHERE missing = 1 AND s.salary > 500",
	"UPDATE staff SET grade = (SELECT max(size) FROM teams WHERE size < salary) WHERE id = 1",
	"UPDATE staff SET grade = 1 WHERE EXISTS (SELECT 1 FROM shifts WHERE shifts.salary = staff.salary)",
	"UPDATE staff SET grade = (SELECT max(salary) FROM shifts WHERE salary < 500) WHERE id = 1",
	"UPDATE staff SET grade = 1 WHERE id IN (SELECT id FROM staff WHERE salary > 500)",
	`[-mysql] UPDATE staff SET grade = "salary" WHERE id = 1`,
	"[-mysql] UPDATE staff SET grade = 1 WHERE id = 1 RETURNING salary",
	"[-mysql] UPDATE staff SET grade = 1 WHERE id = 1 RETURNING *",
	"[mysql] UPDATE staff SET grade = 1 ORDER BY salary LIMIT 1",
	"[mysql] UPDATE staff s JOIN teams t ON t.size = s.salary SET s.grade = 1",
	"[mysql] UPDATE staff s JOIN teams t ON t.id = s.team SET s.salary = 1",
}

// updatesMissHiddenColumns requires the reply that a database without the hidden column gives.
func (s Suite) updatesMissHiddenColumns(t *testing.T) {
	flags := []string{"--allow-all", "--write", "--deny-column", "staff.sal*"}
	hiding := s.Serve(t, s.Create(t, withHidden([3]int{100, 900, 2}, "(1, 1)")).Target, flags...)
	lacking := s.Serve(t, s.Create(t, withoutHidden+"; ALTER TABLE staff ADD salt INTEGER").Target, flags...)
	for _, line := range updatesOfSalary {
		sql, selected := s.selected(line)
		if !selected {
			continue
		}
		call := Args{"query": sql, "dry_run": true}
		reply, want := hiding.Call("write_query", call), lacking.Call("write_query", call)
		if promised(reply) != promised(want) {
			t.Errorf("%s\n got %s\nwant %s", sql, reply.Text, want.Text)
		}
	}
}

// undoIgnoresHiddenData requires the same replies from a database whose hidden values differ, and change before the undo.
// Those changes must stay.
func (s Suite) undoIgnoresHiddenData(t *testing.T) {
	const script = `UPDATE staff SET grade = 7 WHERE team = 1; UPDATE staff SET team = 3 WHERE id = 3; DELETE FROM shifts WHERE id = 1`
	replies := func(salaries [3]int, between string) string {
		db := s.Create(t, withHidden(salaries, "(1, 1)"))
		agent := s.Serve(t, db.Target, "--allow-all", "--write", "--deny", "bonuses", "--deny-column", "staff.salary")
		preview := agent.Call("write_query", Args{"query": script, "dry_run": true})
		written := agent.Call("write_query", Args{"query": script})
		Eventually(t, "another connection writes", func() bool { return db.Exec(between) == nil })
		id := strings.Trim(written.Field("undo"), `"`)
		undoPreview := agent.Call("undo_write", Args{"id": id, "dry_run": true})
		undone := agent.Call("undo_write", Args{"id": id})
		agent.WantRows("SELECT * FROM staff ORDER BY id", "[[1,1,3],[2,1,1],[3,2,null]]")
		Eventually(t, "the hidden values are as the other connection left them", func() bool {
			rows, _ := db.Query("SELECT salary FROM staff ORDER BY id")
			return fmt.Sprint(rows) == "[[100] [900] [2]]"
		})
		return strings.Join([]string{promised(preview), promised(written), promised(undoPreview), promised(undone)}, "\n")
	}
	steady := replies([3]int{100, 900, 2}, "DELETE FROM bonuses")
	changing := replies([3]int{70000, 1, 900}, "UPDATE staff SET salary = CASE id WHEN 1 THEN 100 WHEN 2 THEN 900 ELSE 2 END")
	if steady != changing {
		t.Errorf("got\n%s\nand\n%s", steady, changing)
	}
}

var doubleQuoted = regexp.MustCompile(`"(\w+)"`)

// strictQuotes keeps bare SQLite from taking a name that matches no column for a string.
func (s Suite) strictQuotes(sql string) string {
	if s.Dialect != "sqlite" {
		return sql
	}
	return doubleQuoted.ReplaceAllString(sql, "`$1`")
}

// sameReply allows another order of rows on DuckDB and Trino, whose threads make it vary from run to run,
// and on MariaDB after a window function, which leaves ties in no fixed order.
func (s Suite) sameReply(sql string, a, b Reply) bool {
	unordered := s.Dialect == "duckdb" || s.Dialect == "trino" || s.Server == "mariadb" && strings.Contains(sql, " OVER (")
	if unordered && !a.Failed && !b.Failed {
		return a.Field("columns") == b.Field("columns") && a.Field("warnings") == b.Field("warnings") && sortedRows(textRows(a)) == sortedRows(textRows(b))
	}
	return incidental.ReplaceAllString(a.Text, "") == incidental.ReplaceAllString(b.Text, "")
}

func textRows(reply Reply) [][]string {
	var rows [][]json.RawMessage
	_ = json.Unmarshal(reply.Fields["rows"], &rows)
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			texts[i] = append(texts[i], strings.Replace(strings.Trim(string(cell), `"`), "null", "NULL", 1))
		}
	}
	return texts
}

func sortedRows(rows [][]string) string {
	return fmt.Sprint(slices.SortedFunc(slices.Values(rows), slices.Compare))
}
