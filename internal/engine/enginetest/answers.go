package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sqlward/internal/engine"
)

// readingsScript makes 120,000 rows, more than are read whole. They are sorted by kind, so that the first are not typical.
const readingsScript = `
	CREATE TABLE d (n INTEGER);
	INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	CREATE TABLE sensors (id INTEGER PRIMARY KEY);
	INSERT INTO sensors SELECT a.n + 10 * b.n FROM d a, d b WHERE b.n < 9;
	CREATE TABLE readings (id INTEGER PRIMARY KEY, sensor_id INTEGER, kind VARCHAR(12), level INTEGER);
	INSERT INTO readings SELECT 3 * n, n % 100, CASE WHEN n < 90000 THEN 'early' WHEN n < 119999 THEN 'late' ELSE 'Überlauf' END, CASE WHEN n % 5 > 0 THEN n % 2000 END
	FROM (SELECT a.n + 10 * b.n + 100 * c.n + 1000 * e.n + 10000 * f.n + 100000 * g.n AS n FROM d a, d b, d c, d e, d f, d g WHERE g.n < 2) s WHERE n < 120000 ORDER BY n;
	CREATE VIEW all_readings AS SELECT * FROM readings`

// largeTablesAreSampled holds a profile's estimates against the true figures, and looks for what only the last rows have.
func (s Suite) largeTablesAreSampled(t *testing.T) {
	agent := s.Serve(t, s.Create(t, readingsScript).Target, "--allow-all", "--timeout", "5m")
	for _, table := range []string{"readings", "all_readings"} {
		reply := agent.Call("profile_table", Args{"table_name": table})
		var profile struct {
			Rows, Sampled float64
			References    []struct{ Orphans float64 }
			Columns       map[string]struct {
				Nulls, Distinct float64
				Top             [][2]json.RawMessage
			}
		}
		Check(t, json.Unmarshal([]byte(reply.Text), &profile))
		if profile.Rows != 120000 || len(profile.References) != 1 || len(profile.Columns["kind"].Top) < 2 {
			t.Fatalf("%s: %s", table, reply.Text)
		}
		WantText(t, reply.Text, "estimates from the sample")
		var late float64
		Check(t, json.Unmarshal(profile.Columns["kind"].Top[1][1], &late))
		for name, figures := range map[string][2]float64{
			"sampled rows":    {profile.Sampled, 10000},
			"distinct keys":   {profile.Columns["id"].Distinct, 120000},
			"distinct levels": {profile.Columns["level"].Distinct, 1600},
			"nulls":           {profile.Columns["level"].Nulls, 24000},
			"late rows":       {late, 30000},
			"orphans":         {profile.References[0].Orphans, 12000},
		} {
			if got, want := figures[0], figures[1]; math.Abs(got-want) > want/4 {
				t.Errorf("%s, %s: got %v, want about %v", table, name, got, want)
			}
		}
	}
	Eventually(t, "a sample has one of the later rows", func() bool {
		return strings.Contains(agent.Call("sample_table", Args{"table_name": "readings"}).Text, `"late"`)
	})
	found := agent.Call("find_value", Args{"value": "uberlauf", "pattern": "readings"})
	WantText(t, found.Text, `[["Überlauf",1]]`)
	WantText(t, agent.Query("SELECT level FROM readings WHERE kind = 'Ueberlauf'").Text, "Nearest: 'Überlauf'")
}

// warningsLoseNoRows pages through an ordered result with ties, under budgets that it fills but for its warnings.
func (s Suite) warningsLoseNoRows(t *testing.T) {
	const sql = `SELECT n, 'a row of some length' AS s FROM (SELECT 99 - a.n - 10 * b.n AS n FROM tens a, tens b) t
		WHERE n < 40 OR n = NULL OR n <> NULL OR -n = NULL OR -n <> NULL ORDER BY n % 2`
	target := s.Fixture(t).Target
	for budget := 1400; budget <= 1700; budget += 50 {
		agent := s.Serve(t, target, "--allow-all", "--max-bytes", strconv.Itoa(budget))
		seen := map[string]bool{}
		for offset := "0"; offset != ""; {
			reply := agent.Call("query", Args{"query": sql, "offset": offset})
			if offset == "0" {
				WantText(t, reply.Text, `"warnings"`)
			}
			for _, row := range textRows(reply) {
				seen[row[0]] = true
			}
			offset = reply.Field("next_offset")
		}
		if len(seen) != 40 {
			t.Errorf("under %d bytes, the pages have %d of 40 rows", budget, len(seen))
		}
	}
}

// wardsScript has text in all three places: visible, in a hidden column and in a hidden table.
func wardsScript(hidden ...string) string {
	const beds = "CREATE TABLE beds (id INTEGER PRIMARY KEY, ward VARCHAR(20), size VARCHAR(5), nurse_id INTEGER"
	if hidden == nil {
		return beds + `); INSERT INTO beds VALUES (1, 'north', '9', 1), (2, 'north', '9', 1), (3, 'south', '10', 7); CREATE TABLE spare (n INTEGER)`
	}
	return beds + fmt.Sprintf(`, patient VARCHAR(20));
		INSERT INTO beds VALUES (1, 'north', '9', 1, '%s'), (2, 'north', '9', 1, '%s'), (3, 'south', '10', 7, '%[2]s');
		CREATE TABLE nurses (id INTEGER PRIMARY KEY, ward VARCHAR(20));
		INSERT INTO nurses VALUES (1, '%[1]s'), (%[3]s, '%[2]s');
		CREATE VIEW rota AS SELECT ward FROM nurses`, hidden[0], hidden[1], hidden[2])
}

// answersMissWhatIsHidden requires the same profiles, searches, samples and warnings whatever is hidden, and if it is not there at all.
func (s Suite) answersMissWhatIsHidden(t *testing.T) {
	var agents []*Agent
	for _, script := range []string{wardsScript(), wardsScript("nord", "nord", "7"), wardsScript("9", "North ", "2")} {
		agents = append(agents, s.Serve(t, s.Create(t, script).Target, "--allow-all", "--deny", "nurse*,spar*", "--deny-column", "beds.pat*"))
	}
	compare := func(tool string, call Args, want string) {
		reply := agents[0].Call(tool, call)
		WantText(t, reply.Text, want)
		for _, agent := range agents[1:] {
			// A subquery may widen a type.
			twin := agent.Call(tool, call)
			delete(reply.Fields, "types")
			delete(twin.Fields, "types")
			if promised(reply) != promised(twin) {
				t.Errorf("%s %v\n got %s\nwant %s", tool, call, twin.Text, reply.Text)
			}
		}
	}
	// Two rows differ in the key alone, which Trino does not know to be one.
	compare("profile_table", Args{"table_name": "beds"}, cmp.Or(map[string]string{"trino": `"unique":["id"]`}[s.Dialect], `"duplicates":1`))
	compare("profile_table", Args{"table_name": "beds", "columns": "patient"}, "has no column")
	compare("profile_table", Args{"table_name": "nurses"}, "TABLE_NOT_FOUND")
	compare("sample_table", Args{"table_name": "beds", "limit": 2}, "south")
	for value, want := range map[string]string{"nord": `"found":[]`, "North": "beds.ward", "9": "beds.size", "7": "beds.nurse_id"} {
		compare("find_value", Args{"value": value}, want)
	}
	for _, pattern := range []string{"nurses", "rota", "patient"} {
		compare("find_value", Args{"value": "nord", "pattern": pattern}, "matches the pattern")
	}
	for _, sql := range s.selectedOf([]string{
		"SELECT * FROM beds WHERE ward = 'nord'",
		"SELECT max(size) FROM beds",
		"SELECT sum(a.nurse_id) FROM (SELECT * FROM beds) a JOIN beds b USING (ward)",
		"[-trino] SELECT count(*) FROM beds NATURAL JOIN (SELECT ward FROM beds) w",
	}) {
		compare("query", Args{"query": sql}, `"warnings"`)
	}
}

// FuzzWarnings checks that no query makes the search for warnings panic, or changes whether the call succeeds.
func (s Suite) FuzzWarnings(f *testing.F) {
	text, _ := testdata.ReadFile("testdata/answers.txt")
	var script []string
	for line := range strings.Lines(string(text)) {
		if given, isGiven := strings.CutPrefix(line, "given "); isGiven {
			script = append(script, given)
		} else if line = engineList.ReplaceAllString(line, ""); slices.Contains([]string{"SELE", "WITH"}, (line + "    ")[:4]) {
			f.Add(line)
		}
	}
	db := s.Fixture(f)
	Check(f, db.Exec(strings.Join(script, ";")))
	warning := s.Serve(f, db.Target, "--timeout", "1s", "--warn-time", "100ms")
	silent := s.Serve(f, db.Target, "--timeout", "1s", "--warn-time", "0")
	f.Fuzz(func(t *testing.T, sql string) {
		reply, err := warning.CallContext(t.Context(), "query", Args{"query": sql})
		Check(t, err)
		want, err := silent.CallContext(t.Context(), "query", Args{"query": sql})
		Check(t, err)
		if warning.faults.Load() > 0 || reply.Error.Code != want.Error.Code && !slices.Contains([]engine.Code{reply.Error.Code, want.Error.Code}, engine.Timeout) {
			t.Fatalf("got %s\nwithout warnings %s", reply.Text, want.Text)
		}
	})
}
