package enginetest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/lab"
)

// SalesScript goes on from Numbers.
const SalesScript = `CREATE TABLE buyers (id INTEGER PRIMARY KEY, email VARCHAR(40), town INTEGER, pin INTEGER);
INSERT INTO buyers SELECT n, 'Buyer' || n || '@example.org', n % 500, n FROM numbers WHERE n < 5000;
CREATE TABLE sales (id INTEGER PRIMARY KEY, buyer INTEGER, clerk INTEGER, till INTEGER, state VARCHAR(9), day INTEGER, cents INTEGER, code VARCHAR(9), remark VARCHAR(40));
INSERT INTO sales SELECT n, n * 7 % 5000, n % 40, n % 37, CASE WHEN n % 500 = 0 THEN 'open' ELSE 'paid' END, n * 13 % 1000, n * 31 % 9973, 'c' || n, 'none' FROM numbers;
CREATE VIEW open_sales AS SELECT id, buyer AS who, cents FROM sales WHERE state = 'open';
CREATE INDEX sales_code ON sales (code, day)`

// An advice is a query, and the tables and keys of the indexes for it.
type advice struct {
	query string
	want  []string
}

var advices = []advice{
	{"SELECT * FROM sales WHERE day > 800 AND clerk = 7", []string{"sales (clerk, day)"}},
	{"SELECT * FROM sales WHERE clerk = 7 ORDER BY cents DESC LIMIT 5", []string{"sales (clerk, cents)"}},
	{"[-mariadb] SELECT * FROM sales ORDER BY day, cents DESC LIMIT 5", []string{"sales (day, cents DESC)"}},
	{"SELECT max(cents) FROM sales", []string{"sales (cents)"}},
	{"SELECT * FROM sales WHERE day BETWEEN 10 AND 12", []string{"sales (day)"}},
	{"SELECT * FROM sales WHERE state = 'open'", []string{"sales (state)"}},
	{"SELECT * FROM sales WHERE buyer = 5 OR cents = 7", []string{"sales (buyer)", "sales (cents)"}},
	{"SELECT s.* FROM buyers b JOIN sales s ON s.buyer = b.id WHERE b.email = 'Buyer7@example.org'", []string{"buyers (email)", "sales (buyer)"}},
	{"SELECT (SELECT count(*) FROM sales WHERE buyer = b.id) FROM buyers b WHERE id < 50", []string{"sales (buyer)"}},
	{"SELECT * FROM open_sales", []string{"sales (state)"}},
	{"[-mysql] SELECT * FROM buyers WHERE lower(email) = 'buyer7@example.org'", []string{"buyers ((lower(email)))"}},
	{"[postgres] SELECT * FROM sales ORDER BY cents DESC NULLS LAST LIMIT 5", []string{"sales (cents NULLS FIRST)"}},
	{"[postgres] UPDATE sales SET day = 0 WHERE id = (SELECT id FROM sales ORDER BY cents LIMIT 1 FOR UPDATE SKIP LOCKED)", []string{"sales (cents)"}},
	{"WITH RECURSIVE t (id) AS (SELECT 7 UNION ALL SELECT s.id FROM t JOIN sales s ON s.buyer = t.id) SELECT id FROM t", []string{"sales (buyer)"}},
	{"DELETE FROM sales WHERE buyer = 5", []string{"sales (buyer)"}},
	{"UPDATE sales SET remark = 'x' WHERE buyer IN (5, 6)", []string{"sales (buyer)"}},
	{"SELECT * FROM sales WHERE clerk = 1 AND till = 2; SELECT * FROM sales WHERE till = 3", []string{"sales (till, clerk)"}},
	{"[sqlite mysql] SELECT * FROM sales WHERE buyer = ? LIMIT ?", []string{"sales (buyer)"}},
	{"[postgres] SELECT * FROM sales WHERE buyer = ANY ($1) FOR UPDATE", []string{"sales (buyer)"}},

	{"SELECT * FROM sales WHERE id = 7", nil},
	{"SELECT * FROM sales WHERE code = 'c7'", nil},
	{"SELECT * FROM sales WHERE day = 91 AND code = 'c7'", nil},
	{"SELECT * FROM sales WHERE state = 'paid'", nil},
	{"SELECT * FROM sales WHERE day > 100", nil},
	{"SELECT * FROM sales WHERE clerk = 7 LIMIT 1", nil},
	{"SELECT * FROM sales ORDER BY id DESC LIMIT 5", nil},
	{"SELECT * FROM sales WHERE abs(cents) = 7 AND remark LIKE '%x'", nil},
	{"[sqlite] SELECT * FROM sales WHERE buyer IN ()", nil},
	{"WITH unread AS (SELECT * FROM sales WHERE buyer = 5) SELECT 1", nil},
	{"SELECT * FROM tens WHERE n + 0 = 1", nil},
}

var indexOn = regexp.MustCompile(` ON (?:public\.)?(.*\))`)

// Advice returns the SQL of each index that is advised for a query.
func (a *Agent) Advice(query string) (indexes []string, reply Reply) {
	a.t.Helper()
	reply = a.Call("suggest_indexes", Args{"query": query, "limit": 20})
	var advised []struct{ SQL string }
	if reply.Failed || json.Unmarshal(reply.Fields["indexes"], &advised) != nil {
		a.t.Fatalf("%s: %s", query, reply.Text)
	}
	for _, index := range advised {
		indexes = append(indexes, index.SQL)
	}
	return indexes, reply
}

// WantAdvice holds the advice on a database of SalesScript against what it should be, and returns the queries that get some.
func (s Suite) WantAdvice(t *testing.T, agent *Agent) (helped []string) {
	t.Helper()
	for _, a := range advices {
		query, selected := s.selected(a.query)
		if !selected {
			continue
		}
		indexes, reply := agent.Advice(query)
		var got []string
		for _, sql := range indexes {
			got = append(got, indexOn.FindStringSubmatch(sql)[1])
		}
		if slices.Sort(got); !slices.Equal(got, a.want) {
			t.Errorf("%s\n got %s\nwant %q", query, reply.Text, a.want)
		}
		if a.want != nil {
			helped = append(helped, query)
		}
	}
	return helped
}

// advisedIndexesCanBeBuilt also requires that asking changes nothing, and that no advice is left once it has been taken.
func (s Suite) advisedIndexesCanBeBuilt(t *testing.T) {
	db := s.Numbers(t, SalesScript)
	agent := s.Serve(t, db.Target, "--allow-all", "--deny-column", "buyers.pin", "--diagnose", "--timeout", "5m")
	if s.Dialect == "duckdb" {
		WantText(t, agent.Call("suggest_indexes", Args{"query": "SELECT 1"}).Text, "reads by scanning")
		return
	}
	before := dump(t, db)
	helped := strings.Join(s.WantAdvice(t, agent), ";\n")
	if dump(t, db) != before {
		t.Error("the database has changed")
	}
	_, hindered := agent.Advice("SELECT * FROM sales WHERE abs(cents) = 7 AND remark LIKE '%x'")
	WantText(t, hindered.Text, "computes with sales.cents", "sales.remark can serve a LIKE")
	hidden, missing := agent.Call("suggest_indexes", Args{"query": "SELECT id FROM buyers WHERE pin = 1"}), agent.Call("suggest_indexes", Args{"query": "SELECT id FROM buyers WHERE pim = 1"})
	if !hidden.Failed || promised(hidden) != strings.ReplaceAll(promised(missing), "pim", "pin") {
		t.Errorf("a hidden column gives %s\nand a missing one %s", hidden.Text, missing.Text)
	}
	if reply := agent.Call("suggest_indexes", Args{"query": "DROP TABLE sales"}); reply.Error.Code != engine.StatementRefused {
		t.Error(reply.Text)
	}
	indexes, _ := agent.Advice(helped)
	for _, sql := range indexes {
		RunEach(t, db, sql)
	}
	if left, reply := agent.Advice(helped); len(indexes) < 6 || len(left) > 0 {
		t.Errorf("after %q: %s", indexes, reply.Text)
	}
}

func dump(t *testing.T, db *lab.Database) string {
	t.Helper()
	text, err := db.Dump()
	Check(t, err)
	return text
}

// FuzzAdvice checks that no statement makes the advice panic.
func (s Suite) FuzzAdvice(f *testing.F) {
	for _, a := range advices {
		f.Add(engineList.ReplaceAllString(a.query, ""))
	}
	agent := s.Serve(f, s.Numbers(f, SalesScript).Target, "--allow-all", "--diagnose", "--timeout", "2s")
	f.Fuzz(func(t *testing.T, sql string) {
		reply, err := agent.CallContext(t.Context(), "suggest_indexes", Args{"query": sql})
		Check(t, err)
		if agent.faults.Load() > 0 {
			t.Fatal(reply.Text)
		}
	})
}
