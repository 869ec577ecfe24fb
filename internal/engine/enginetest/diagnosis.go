package enginetest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/lab"
)

// A Finding is one of a diagnosis, or with Why something that it could not check.
type Finding struct {
	Check, Severity, Evidence, Statement, Why, SQL string
}

// A Diagnosis is a reply of diagnose.
type Diagnosis struct {
	Text                string
	Findings, Unchecked []Finding
	Passed              []string
}

// Diagnose runs a check, or with "" all of them.
func (a *Agent) Diagnose(check string) Diagnosis {
	a.t.Helper()
	reply := a.Call("diagnose", Args{"check": check})
	if reply.Failed {
		a.t.Fatalf("diagnose %s: %s", check, reply.Text)
	}
	diagnosis := Diagnosis{Text: reply.Text}
	Check(a.t, json.Unmarshal([]byte(reply.Text), &diagnosis))
	return diagnosis
}

// With returns the first finding or gap whose words hold a text, or nil.
func (d Diagnosis) With(text string) *Finding {
	for _, finding := range slices.Concat(d.Findings, d.Unchecked) {
		if strings.Contains(finding.Evidence+finding.Statement+finding.Why, text) {
			return &finding
		}
	}
	return nil
}

// Find waits for a finding with a text, since a server may count late.
func (a *Agent) Find(check, text string) (found *Finding) {
	a.t.Helper()
	var latest Diagnosis
	defer func() {
		if found == nil {
			a.t.Log(latest.Text)
		}
	}()
	Eventually(a.t, check+" finds "+text, func() bool {
		latest = a.Diagnose(check)
		found = latest.With(text)
		return found != nil
	})
	return found
}

// Mend requires a finding, has the owner run its SQL, and requires it to go.
func (a *Agent) Mend(db *lab.Database, check, text string) *Finding {
	a.t.Helper()
	found := a.Find(check, text)
	if found.SQL == "" {
		a.t.Fatalf("no SQL mends: %+v", found)
	}
	RunEach(a.t, db, found.SQL)
	a.WantGone(check, text)
	return found
}

// WantGone waits until no finding has a text.
func (a *Agent) WantGone(check, text string) {
	a.t.Helper()
	Eventually(a.t, check+" no longer finds "+text, func() bool { return a.Diagnose(check).With(text) == nil })
}

// RunEach runs each line of a script by itself, as some statements must be.
func RunEach(t testing.TB, db *lab.Database, script string) {
	t.Helper()
	for statement := range strings.SplitSeq(script, ";\n") {
		if err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// numbersScript makes a table of the numbers below 20,000.
const numbersScript = `CREATE TABLE tens (n INTEGER PRIMARY KEY);
	INSERT INTO tens VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	CREATE TABLE numbers (n INTEGER PRIMARY KEY);
	INSERT INTO numbers SELECT a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n FROM tens a, tens b, tens c, tens d, tens e WHERE e.n < 2;
`

// Numbers makes a database with the table numbers, whose n runs from 0 to 19,999, and whatever a script adds.
func (s Suite) Numbers(t testing.TB, script string) *lab.Database {
	t.Helper()
	db := s.Create(t, numbersScript)
	if script != "" {
		RunEach(t, db, script)
	}
	return db
}

// A plant is a fault, and the words of its finding. One whose mend is set has no SQL of its own.
type plant struct {
	script, check, evidence, mend string
}

var plants = []plant{
	{"CREATE TABLE a (id INTEGER PRIMARY KEY, x INTEGER); CREATE INDEX a1 ON a (x); CREATE INDEX a2 ON a (x)", "indexes", "a2 on a (x) is a duplicate of a1", ""},
	{"[-duckdb] CREATE TABLE b (id INTEGER PRIMARY KEY); CREATE INDEX b1 ON b (id)", "indexes", "b1 on b (id) is a duplicate of", ""},
	{"[-duckdb] CREATE TABLE c (id INTEGER PRIMARY KEY, x INTEGER, y INTEGER); CREATE INDEX c1 ON c (x); CREATE UNIQUE INDEX c2 ON c (x, y)", "indexes", "c1 on c (x) is redundant: c2", ""},
	{`[sqlite postgres] CREATE TABLE "D d" (id INTEGER PRIMARY KEY, "order" TEXT); CREATE INDEX "d 1" ON "D d" (lower("order")) WHERE id > 0;
		CREATE INDEX "d 2" ON "D d" (lower("order")) WHERE id > 0`, "indexes", `"d 2" on "D d"`, ""},
	{"[sqlite postgres] CREATE TABLE e (id INTEGER PRIMARY KEY, ten INTEGER REFERENCES tens (n))", "keys", "e (ten) has no index", ""},
	{"[-duckdb] CREATE TABLE f (x INTEGER)", "keys", "f has no primary key", "CREATE UNIQUE INDEX f1 ON f (x)"},
	{"[sqlite] PRAGMA foreign_keys = OFF;\nCREATE TABLE g (id INTEGER PRIMARY KEY REFERENCES tens); INSERT INTO g VALUES (1), (77), (78)",
		"keys", "g (id) points to no row of tens in 2 rows", "DELETE FROM g WHERE id > 9"},
	{"[sqlite] CREATE TABLE g2 (id INTEGER PRIMARY KEY REFERENCES c (y))", "keys", "cannot check g2 for orphans", "DROP TABLE g2"},
	{"[postgres] CREATE TABLE w (id serial PRIMARY KEY); CREATE VIEW w2 AS SELECT id FROM w; SELECT setval('w_id_seq', 2000000000)",
		"sequences", "must be dropped first", "DROP TABLE w CASCADE"},
	{"[postgres] CREATE TABLE x (id serial PRIMARY KEY); INSERT INTO x VALUES (50)", "sequences", "x_id_seq is at 1, behind the 50 of x.id", ""},
	{"[postgres] CREATE TABLE h (id serial PRIMARY KEY); CREATE TABLE h_lines (h int PRIMARY KEY REFERENCES h); SELECT setval('h_id_seq', 2000000000)",
		"sequences", "h.id is int, and h_lines.h is int", ""},
	{"[postgres] CREATE SEQUENCE i_seq; CREATE TABLE i (id smallint PRIMARY KEY DEFAULT nextval('i_seq')); SELECT setval('i_seq', 30000)", "sequences", "i_seq has reached 30000, 91%", ""},
	{"[postgres] CREATE TABLE j (id int GENERATED ALWAYS AS IDENTITY (START 2100000000) PRIMARY KEY); INSERT INTO j DEFAULT VALUES", "sequences", "j_id_seq", ""},
	{"[postgres] CREATE SEQUENCE k_seq INCREMENT -1 MINVALUE -1000; SELECT setval('k_seq', -950)", "sequences", "k_seq has reached -950, 94%", ""},
	{"[mysql] CREATE TABLE h (id smallint unsigned AUTO_INCREMENT PRIMARY KEY COMMENT 'kept') AUTO_INCREMENT = 60001", "sequences", "h.id has reached 60000, 91%", ""},
	{"[mariadb] CREATE SEQUENCE k_seq MAXVALUE 1000 START 951 NOCACHE", "sequences", "k_seq has reached 950", ""},
	{"[postgres mysql] CREATE TABLE l (id INTEGER PRIMARY KEY); INSERT INTO l VALUES (2140000000)", "sequences", "l.id has reached 2140000000", ""},
	{"[sqlite] CREATE TABLE h (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO h VALUES (9000000000000000000)",
		"sequences", "h.id has reached 9000000000000000000", "DROP TABLE h"},
	{"[postgres] CREATE TABLE m AS SELECT * FROM numbers; ALTER TABLE m ADD PRIMARY KEY (n);\nDELETE FROM m WHERE n > 5000", "vacuum", "m has 14999 dead rows", ""},
	{"[postgres] CREATE TABLE o (n int PRIMARY KEY);\nINSERT INTO o SELECT n FROM numbers", "vacuum", "statistics of o are stale", ""},
	{"[mysql] CREATE TABLE o (n INTEGER PRIMARY KEY) STATS_AUTO_RECALC = 0; INSERT INTO o SELECT n FROM numbers", "vacuum", "statistics of o are stale", ""},
	{"[sqlite -libsql] CREATE TABLE o (n INTEGER PRIMARY KEY); INSERT INTO o VALUES (-1); ANALYZE o; INSERT INTO o SELECT n FROM numbers", "vacuum", "statistics of o are stale", ""},
	{"[postgres] CREATE TABLE p AS SELECT n, repeat('x', 200) AS pad FROM numbers ORDER BY n; ALTER TABLE p ADD PRIMARY KEY (n); DELETE FROM p WHERE n % 10 > 0;\nVACUUM ANALYZE p",
		"vacuum", "p is bloated", ""},
	{"[mysql] CREATE TABLE p (n INTEGER PRIMARY KEY, pad TEXT); INSERT INTO p SELECT n, repeat('x', 2000) FROM numbers;\nDELETE FROM p WHERE n > 100;\nANALYZE TABLE p",
		"vacuum", "p is bloated", ""},
	{"[sqlite -libsql] CREATE TABLE p AS SELECT zeroblob(200) FROM numbers; DROP TABLE p", "vacuum", "of free pages", ""},
	{"[postgres] CREATE TABLE q (id int PRIMARY KEY) WITH (autovacuum_enabled = off)", "settings", "q has autovacuum turned off", ""},
	{"[postgres] CREATE UNLOGGED TABLE r (id int PRIMARY KEY)", "settings", "r is unlogged", ""},
	{"[mysql] CREATE TABLE r (id INTEGER PRIMARY KEY) ENGINE = MyISAM", "settings", "r is stored by MyISAM", ""},
	{"[postgres] CREATE TABLE s (id int PRIMARY KEY); ALTER TABLE s ENABLE ROW LEVEL SECURITY", "security", "s has row security on, and no policy", "CREATE POLICY p ON s USING (id > 0)"},
	{"[postgres] CREATE TABLE u (id int PRIMARY KEY); CREATE POLICY p ON u USING (id > 0)", "security", "u has policies, and row security off", ""},
	{"[postgres] CREATE TABLE v (id int PRIMARY KEY); GRANT ALL ON v TO PUBLIC", "security", "v grants writes to PUBLIC", ""},
}

func (s Suite) plantedFaultsAreMended(t *testing.T) {
	db := s.Numbers(t, "")
	agent := s.Serve(t, db.Target, "--allow-all", "--diagnose", "--timeout", "5m")
	for _, p := range plants {
		script, selected := s.selected(p.script)
		if !selected {
			continue
		}
		if early := agent.Diagnose(p.check).With(p.evidence); early != nil {
			t.Fatalf("found before it was planted: %+v", early)
		}
		RunEach(t, db, script)
		if p.mend == "" {
			agent.Mend(db, p.check, p.evidence)
			continue
		}
		agent.Find(p.check, p.evidence)
		RunEach(t, db, p.mend)
		agent.WantGone(p.check, p.evidence)
	}
}

// soundScript has indexes that only look needless.
var soundScript = []string{
	"CREATE TABLE makers (id INTEGER PRIMARY KEY, code VARCHAR(9), name VARCHAR(40), town VARCHAR(40))",
	"CREATE TABLE parts (maker INTEGER REFERENCES makers (id), number INTEGER, size INTEGER, PRIMARY KEY (maker, number))",
	"CREATE UNIQUE INDEX makers_code ON makers (code)",
	"CREATE INDEX makers_code_name ON makers (code, name)",
	"CREATE INDEX makers_name_code ON makers (name, code)",
	"[sqlite postgres] CREATE INDEX makers_some ON makers (name) WHERE town = 'a'",
	"[sqlite postgres] CREATE INDEX makers_others ON makers (name) WHERE town = 'b'",
	"[sqlite postgres] CREATE INDEX makers_lower ON makers (lower(name)); CREATE INDEX makers_upper ON makers (upper(name))",
	"[sqlite postgres] CREATE INDEX parts_mixed ON parts (size, number DESC); CREATE INDEX parts_plain ON parts (size, number)",
	"[sqlite] CREATE INDEX makers_any_case ON makers (name COLLATE NOCASE)",
	"[postgres] CREATE INDEX makers_like ON makers (name text_pattern_ops); CREATE INDEX makers_hash ON makers USING hash (name)",
	"[postgres] CREATE INDEX makers_carrying ON makers (name) INCLUDE (town)",
	"[postgres] ALTER TABLE makers ADD UNIQUE (town) DEFERRABLE; CREATE UNIQUE INDEX makers_at_once ON makers (town)",
	"[postgres] CREATE SEQUENCE six_digits MINVALUE 900000 MAXVALUE 999999; CREATE SEQUENCE countdown INCREMENT -1 MINVALUE 1 MAXVALUE 1000",
	"[postgres] SELECT nextval('six_digits'), nextval('countdown')",
	"[mariadb] CREATE SEQUENCE cached MAXVALUE 1000; DO nextval(cached)",
	"[mysql] CREATE FULLTEXT INDEX makers_words ON makers (name)",
}

func (s Suite) healthyDatabaseGetsFewLines(t *testing.T) {
	agent := s.Serve(t, s.Create(t, strings.Join(s.selectedOf(soundScript), ";\n")).Target, "--allow-all", "--diagnose", "--timeout", "5m")
	diagnosis := agent.Diagnose("")
	// A test's server gives up safety for speed, and other tests use it too.
	isOwn := func(finding Finding) bool {
		return !slices.Contains([]string{"settings", "replication", "security"}, finding.Check)
	}
	if slices.ContainsFunc(diagnosis.Findings, isOwn) || len(diagnosis.Text) > 1200 {
		t.Error(diagnosis.Text)
	}
	WantText(t, diagnosis.Text, `indexes`)
}

// hiddenFaults are in the table bonuses and the column staff.salary.
var hiddenFaults = []string{
	"ALTER TABLE staff ADD salary INTEGER",
	"CREATE TABLE bonuses (id INTEGER, staff INTEGER, FOREIGN KEY (staff) REFERENCES staff (id))",
	"CREATE INDEX b1 ON bonuses (id); CREATE INDEX b2 ON bonuses (id)",
	"[-duckdb] CREATE INDEX s1 ON staff (salary); CREATE INDEX s2 ON staff (salary); CREATE INDEX s3 ON staff (grade, salary)",
	"[sqlite postgres] CREATE INDEX s4 ON staff (grade) WHERE salary > 5; CREATE INDEX s5 ON staff (grade) WHERE salary > 5",
	"[sqlite postgres] CREATE INDEX s6 ON staff (abs(salary)); CREATE INDEX s7 ON staff (abs(salary))",
	"[sqlite] PRAGMA foreign_keys = OFF; INSERT INTO bonuses VALUES (1, 99)",
	"[postgres] ALTER TABLE staff ADD salary_number serial; ALTER TABLE bonuses ADD number serial, ENABLE ROW LEVEL SECURITY, SET (autovacuum_enabled = off)",
	"[postgres] SELECT setval('staff_salary_number_seq', 2100000000), setval('bonuses_number_seq', 2100000000)",
	"[mysql] ALTER TABLE bonuses ADD number tinyint AUTO_INCREMENT UNIQUE; INSERT INTO bonuses (number) VALUES (126)",
}

// diagnosisMissesWhatIsHidden requires the findings of a database that lacks the hidden faults.
func (s Suite) diagnosisMissesWhatIsHidden(t *testing.T) {
	const shared = "CREATE TABLE spare (n INTEGER); CREATE TABLE staff (id INTEGER PRIMARY KEY, grade INTEGER, salute INTEGER);\n"
	const sharedFault = ";\nCREATE INDEX g1 ON staff (grade); CREATE INDEX g2 ON staff (grade)"
	findings := func(script string) []Finding {
		agent := s.Serve(t, s.Create(t, shared+script+sharedFault).Target, "--allow-all", "--deny", "bonuse*,spare", "--deny-column", "staff.sal*", "--diagnose", "--timeout", "5m")
		all := agent.Diagnose("").Findings
		for _, check := range []string{"indexes", "keys", "sequences", "vacuum", "security"} {
			all = append(all, agent.Diagnose(check).Findings...)
		}
		return slices.DeleteFunc(all, func(finding Finding) bool { return finding.Check == "replication" })
	}
	got, want := findings(strings.Join(s.selectedOf(hiddenFaults), ";\n")), findings("SELECT 1")
	if !slices.Equal(got, want) || (Diagnosis{Findings: got}).With("g2 on staff (grade)") == nil {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
