package enginetest

import (
	"strings"
	"testing"
)

// openLogic names nothing hidden, and hiddenLogic names staff.salary or bonuses.
var (
	openLogic = []string{
		"[sqlite] CREATE TRIGGER a AFTER INSERT ON staff /* as for bonuses */ BEGIN INSERT INTO teams (id) VALUES (new.team); END",
		"[mysql] CREATE TRIGGER a AFTER INSERT ON staff FOR EACH ROW /* as for bonuses */ INSERT INTO teams (id) VALUES (new.team)",
		"[duckdb] CREATE TRIGGER a AFTER INSERT ON staff INSERT INTO teams (id) VALUES (1)",
		"[postgres] CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END'",
		"[postgres] CREATE TRIGGER a AFTER INSERT ON staff EXECUTE FUNCTION act()",
		"[postgres] ALTER TABLE teams ENABLE ROW LEVEL SECURITY; ALTER TABLE staff ENABLE ROW LEVEL SECURITY; CREATE POLICY a ON staff USING (grade > 0)",
	}
	hiddenLogic = []string{
		"[sqlite] CREATE TRIGGER b AFTER UPDATE OF SALARY ON staff BEGIN SELECT 1; END",
		"[sqlite] CREATE TRIGGER c AFTER DELETE ON teams BEGIN DELETE FROM 'Bonuses'; END",
		"[sqlite] CREATE TRIGGER d AFTER DELETE ON shifts BEGIN SELECT max(salary) FROM staff; END",
		"[sqlite] CREATE TRIGGER before_bonuses AFTER DELETE ON teams BEGIN SELECT 1; END",
		"[mysql] CREATE TRIGGER b BEFORE UPDATE ON staff FOR EACH ROW SET new.SALARY = 1",
		"[mysql] CREATE TRIGGER c AFTER DELETE ON teams FOR EACH ROW DELETE FROM bonuses",
		"[mysql] CREATE TRIGGER d AFTER DELETE ON shifts FOR EACH ROW DELETE FROM elsewhere.ledger",
		"[sqlite] CREATE TRIGGER e AFTER INSERT ON shifts BEGIN INSERT INTO staff VALUES (9, 1, 9000, 1, ''); END",
		"[mysql] CREATE TRIGGER e AFTER INSERT ON shifts FOR EACH ROW INSERT staff VALUES (9, 1, 9000, 1, '')",
		"[duckdb] CREATE TRIGGER c AFTER DELETE ON teams DELETE FROM bonuses",
		"[duckdb] CREATE TRIGGER d AFTER DELETE ON shifts INSERT INTO teams SELECT id, salary FROM staff",
		"[postgres] CREATE TRIGGER b AFTER UPDATE ON staff FOR EACH ROW WHEN (new.salary > 5) EXECUTE FUNCTION act()",
		"[postgres] CREATE TRIGGER c AFTER DELETE ON teams EXECUTE FUNCTION act('public.bonuses')",
		"[postgres] CREATE POLICY b ON staff USING (salary < 500); CREATE POLICY c ON teams USING (id IN (SELECT id FROM payroll))",
		"[postgres] CREATE SCHEMA closed; CREATE TABLE closed.shifts (n int); CREATE POLICY d ON teams USING (EXISTS (SELECT FROM closed.shifts))",
	}
)

// questionsOfSchema ask about the schema in SQL.
var questionsOfSchema = []string{
	"[sqlite duckdb] PRAGMA table_info('staff')",
	"[sqlite] PRAGMA main.table_xinfo = STAFF",
	"[sqlite duckdb] SELECT pragma_table_info.name, cid, pk FROM pragma_table_info('staff') WHERE cid > 1",
	"[sqlite] SELECT * FROM pragma_table_xinfo('staff', 'main') a JOIN pragma_table_info('shifts') b USING (name)",
	"[duckdb] CALL pragma_table_info('main.staff')",
	"[duckdb] SELECT s.* FROM pragma_show('staff') s",
	"[mysql duckdb] DESCRIBE staff",
	"[duckdb] SHOW main.staff",
	"[mysql] DESCRIBE staff salary",
	"[mysql] DESC staff grade",
	"[mysql] SHOW FULL COLUMNS FROM staff",
	"[mysql] SHOW FIELDS IN staff LIKE '%A%'",
	"[mysql] SHOW COLUMNS FROM staff WHERE `Null` = 'YES' AND `Default` IS NULL",
	"[sqlite] EXPLAIN UPDATE staff SET grade = 1 WHERE id = 1",
	"[sqlite postgres] EXPLAIN UPDATE staff SET grade = 1 WHERE salary > 500",
	"[sqlite postgres] EXPLAIN DELETE FROM bonuses",
	"[sqlite postgres] EXPLAIN DELETE FROM shifts WHERE id = 1",
	"[sqlite postgres] EXPLAIN UPDATE shifts AS bonuses SET id = 2",
	"[sqlite postgres] EXPLAIN UPDATE shifts SET id = bonuses",
	"SELECT * FROM bonuses",
}

// schemaMissesWhatIsHidden requires the replies of a database that lacks the hidden tables and columns, and all that names them.
// That one hides another table, so that the statements get the same precautions.
func (s Suite) schemaMissesWhatIsHidden(t *testing.T) {
	script := func(tables string, logic ...[]string) string {
		statements := []string{tables, "CREATE TABLE spare (n INTEGER)", "ALTER TABLE staff ADD motto VARCHAR(9) DEFAULT 'it''s'"}
		for _, lines := range logic {
			statements = append(statements, s.selectedOf(lines)...)
		}
		return strings.Join(statements, ";\n")
	}
	flags := []string{"--allow-all", "--deny", "bonuse*,spare,closed.*", "--deny-column", "staff.sal*"}
	hiding := s.Serve(t, s.Create(t, script(withHidden([3]int{100, 900, 2}, "(1, 1)"), openLogic, hiddenLogic)).Target, flags...)
	lacking := s.Serve(t, s.Create(t, script(withoutHidden, openLogic)).Target, flags...)
	compare := func(tool string, call Args) Reply {
		reply, want := hiding.Call(tool, call), lacking.Call(tool, call)
		// A subquery may widen a type, and a server may update its estimate at any time.
		for _, field := range []string{"types", "approx_rows"} {
			delete(reply.Fields, field)
			delete(want.Fields, field)
		}
		if promised(reply) != promised(want) || reply.Field("rows") != want.Field("rows") {
			t.Errorf("%v\n got %s\nwant %s", call, reply.Text, want.Text)
		}
		return reply
	}
	for _, table := range []string{"teams", "shifts", "payroll"} {
		compare("describe_table", Args{"table_name": table})
	}
	WantText(t, compare("describe_table", Args{"table_name": "staff"}).Text, `"triggers":["a AFTER INSERT ON staff`)
	WantText(t, compare("describe_table", Args{"table_name": "big_teams"}).Text, `"sql":`)
	for _, sql := range s.selectedOf(questionsOfSchema) {
		compare("query", Args{"query": sql})
	}
}

// selectedOf returns the lines that are for the suite's engine, without their lists.
func (s Suite) selectedOf(lines []string) []string {
	var chosen []string
	for _, line := range lines {
		if text, selected := s.selected(line); selected {
			chosen = append(chosen, text)
		}
	}
	return chosen
}
