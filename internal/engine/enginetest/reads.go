package enginetest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"sqlward/internal/engine"
)

// Runaway is a query on the fixture that would take hours.
const Runaway = "SELECT count(*) FROM numbers a, numbers b, numbers c, numbers d WHERE a.n * b.n + c.n = d.n * 7 + a.n + b.n"

func (s Suite) pagesCoverTheResult(t *testing.T) {
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--max-bytes", "1200", "--max-rows", "150")
	for _, c := range []struct {
		sql         string
		first, last int
	}{
		{"SELECT n FROM numbers ORDER BY n", 1, 1000},
		{"SELECT n, 'some padding to fill the page' FROM numbers ORDER BY n", 1, 1000},
		{"SELECT n FROM numbers ORDER BY n LIMIT 450", 1, 450},
		{"SELECT n FROM numbers ORDER BY n LIMIT 333 OFFSET 20;", 21, 353},
		{"SELECT n FROM numbers WHERE n <= 300 UNION SELECT 301 ORDER BY 1 -- the end", 1, 301},
	} {
		for _, limit := range []int{0, 75, 5000} {
			var got []int
			for offset, more := 0, true; more; {
				reply := agent.Call("query", Args{"query": c.sql, "limit": limit, "offset": offset})
				var page struct {
					Rows       [][]any
					HasMore    bool `json:"has_more"`
					NextOffset int  `json:"next_offset"`
				}
				if err := json.Unmarshal([]byte(reply.Text), &page); err != nil || len(page.Rows) == 0 || len(reply.Text) > 1200 {
					t.Fatalf("%s at %d: %s", c.sql, offset, reply.Text)
				}
				for _, row := range page.Rows {
					got = append(got, int(row[0].(float64)))
				}
				offset, more = page.NextOffset, page.HasMore
			}
			if len(got) != c.last-c.first+1 || got[0] != c.first || !slices.IsSorted(got) || len(slices.Compact(got)) != len(got) {
				t.Errorf("%s in pages of %d gave %d rows from %d to %d", c.sql, limit, len(got), got[0], got[len(got)-1])
			}
		}
	}
}

func (s Suite) repliesKeepToTheBudget(t *testing.T) {
	long := strings.Repeat("é|x", 4000)
	columns := make([]string, 200)
	for i := range columns {
		columns[i] = fmt.Sprintf("a_rather_long_column_name_%d INTEGER", i)
	}
	db := s.Create(t, "CREATE TABLE essays (id INTEGER, body TEXT); INSERT INTO essays VALUES (1, 'short'), (2, '"+long+"'), (3, 'last');"+
		"CREATE TABLE wide ("+strings.Join(columns, ", ")+"); CREATE VIEW wordy AS SELECT id FROM essays WHERE body = '"+long+"'")
	agent := s.Serve(t, db.Target, "--allow-all", "--max-bytes", "2000")
	for _, c := range []struct {
		tool string
		args Args
		want []string
	}{
		{"query", Args{"query": "SELECT * FROM essays ORDER BY id"}, []string{`"rows":[[1,"short"]]`, `"next_offset":1`}},
		{"query", Args{"query": "SELECT * FROM essays ORDER BY id", "offset": 1}, []string{`[2,"é|xé|x`, `…"]`, "were cut, as in body"}},
		{"query", Args{"query": "SELECT body, id, body FROM essays WHERE id = 2", "format": "objects", "explain": true}, []string{`…","id":2,"body_2":"é`}},
		{"query", Args{"query": "SELECT body FROM essays WHERE id = 2", "format": "table"}, []string{`é\|x`, "… |"}},
		{"query", Args{"query": "SELECT * FROM wide"}, []string{"INVALID_ARGUMENT", "fewer columns", "with AS"}},
		{"query", Args{"query": "SELECT " + strings.Repeat("x", 5000) + " FROM essays"}, []string{"SQL_ERROR"}},
		{"sample_table", Args{"table_name": "essays"}, []string{`"` + string([]rune(long)[:200]) + `…"`, `"last"`}},
		{"profile_table", Args{"table_name": "wide"}, []string{"of 200 columns"}},
		{"profile_table", Args{"table_name": "essays"}, []string{`"distinct":3`, `…"`}},
		{"find_value", Args{"value": "é|xé|x"}, []string{`"essays.body"`, `…"`}},
		{"query", Args{"query": "SELECT id FROM essays WHERE body = 'y" + long + "'"}, []string{`"warnings"`, `…'`}},
		{"describe_table", Args{"table_name": "wide"}, []string{"of 200 columns are shown"}},
		{"describe_table", Args{"table_name": "wordy"}, []string{`é|xé|x`, `…"`, "1 of 1 columns"}},
		{"list_tables", Args{}, []string{`"wide"`, "Columns do not fit"}},
	} {
		reply := agent.Call(c.tool, c.args)
		if len(reply.Text) > 2000 {
			t.Errorf("%s %.80v: %d bytes", c.tool, c.args, len(reply.Text))
		}
		WantText(t, reply.Text, c.want...)
	}
}

func (s Suite) manyTables(t *testing.T) {
	const count = 2000
	script := []string{"BEGIN"}
	for i := range count {
		script = append(script, fmt.Sprintf("CREATE TABLE ledger_%04d (id INTEGER, field_%04d_x INTEGER)", i, count-i))
	}
	agent := s.Serve(t, s.Create(t, strings.Join(append(script, "COMMIT"), ";\n")).Target, "--allow-all")
	seen := map[string]bool{}
	for offset, more := 0, true; more; {
		reply := agent.Call("list_tables", Args{"offset": offset})
		var tables []struct{ Name string }
		if err := json.Unmarshal(reply.Fields["tables"], &tables); err != nil || len(reply.Text) > 24000 {
			t.Fatalf("%d bytes: %.300s", len(reply.Text), reply.Text)
		}
		for _, table := range tables {
			seen[table.Name] = true
		}
		offset, _ = strconv.Atoi(reply.Field("next_offset"))
		more = reply.Field("has_more") == "true"
	}
	if len(seen) != count {
		t.Errorf("the pages name %d tables", len(seen))
	}
	WantText(t, agent.Call("list_tables", Args{"pattern": "FIELD_0007"}).Text, `{"tables":[{"name":"ledger_1993"`, "field_0007_x")
}

func (s Suite) schemaChangesAreSeen(t *testing.T) {
	db := s.Create(t, `CREATE TABLE shown (id INTEGER, note VARCHAR(20)); INSERT INTO shown VALUES (1, 'SECRET-note');
		CREATE TABLE vault (id INTEGER); INSERT INTO vault VALUES (99);
		CREATE VIEW window1 AS SELECT id FROM shown`)
	agent := s.Serve(t, db.Target, "--allow-all", "--deny", "vault", "--deny-column", "*.pin*")
	change := func(script string) { Check(t, db.Exec(script)) }
	agent.WantRows("SELECT * FROM window1", "[[1]]")
	agent.WantError("SELECT * FROM fresh", engine.TableNotFound)

	change("CREATE TABLE fresh (id INTEGER); INSERT INTO fresh VALUES (2)")
	agent.WantRows("SELECT * FROM fresh", "[[2]]")

	change("ALTER TABLE fresh ADD COLUMN pin INTEGER")
	agent.WantRows("SELECT * FROM fresh", "[[2]]")

	change("DROP VIEW window1; CREATE VIEW window1 AS SELECT id FROM vault")
	agent.WantError("SELECT * FROM window1", engine.TableNotFound)

	change("ALTER TABLE shown RENAME COLUMN note TO pin_code")
	agent.WantRows("SELECT * FROM shown", "[[1]]")

	change("DROP TABLE fresh")
	agent.WantError("SELECT * FROM fresh", engine.TableNotFound)

	change("CREATE TABLE newest (id INTEGER)")
	WantText(t, agent.Call("list_tables", Args{}).Text, "newest")

	change("DROP VIEW window1; DROP TABLE shown; ALTER TABLE vault RENAME TO shown")
	agent.WantError("SELECT * FROM shown", engine.SchemaMismatch)
}

// With one connection, the next call is answered only if the runaway has really stopped.
func (s Suite) timeout(t *testing.T) {
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--timeout", cmp.Or(s.Timeout, "700ms"), "--max-connections", "1")
	agent.WantError(Runaway, engine.Timeout, "--timeout")
	agent.WantRows("SELECT count(*) FROM patients", "[[4]]")
}

func (s Suite) cancellation(t *testing.T) {
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--timeout", "1h", "--max-connections", "2")
	for range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		before := agent.sent.Load()
		go func() {
			_, err := agent.CallContext(ctx, "query", Args{"query": Runaway})
			ended <- err
		}()
		Eventually(t, "the runaway starts", func() bool { return agent.sent.Load() > before })
		agent.WantRows("SELECT count(*) FROM patients", "[[4]]")
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
}

func (s Suite) concurrentCalls(t *testing.T) {
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--max-connections", "4")
	var callers sync.WaitGroup
	for caller := range 16 {
		callers.Go(func() {
			for i := range 25 {
				n := 1 + caller*25 + i
				agent.WantRows(fmt.Sprintf("SELECT n FROM numbers WHERE n = %d", n), fmt.Sprintf("[[%d]]", n))
			}
		})
	}
	callers.Wait()
}

// Eventually waits for a condition. Its deadline only ends a hang, and measures nothing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
