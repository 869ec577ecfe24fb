package sqltext

import (
	"cmp"
	"slices"
	"testing"
)

var clauseSamples = []string{
	"WITH a (n) AS (SELECT 1), b AS MATERIALIZED (DELETE FROM t USING a WHERE t.n = a.n RETURNING *) SELECT 1, 2 AS x FROM b",
	"WITH c AS (SELECT 1) UPDATE s.t AS a SET (x, y) = (1, 2), z[1] = ?, a.n := 3 FROM o WHERE a.id = ? ORDER BY 1 LIMIT 2 RETURNING *",
	"DELETE a FROM t PARTITION (p) a JOIN o ON o.id = a.id WHERE o.n > 1",
	"DELETE FROM ONLY t * USING o WHERE o.id = t.id",
	"INSERT IGNORE INTO t (a, t.b) OVERRIDING SYSTEM VALUE VALUES (1, DEFAULT), ROW(2, 3) ON DUPLICATE KEY UPDATE b = 1",
	"INSERT OR REPLACE INTO t SELECT * FROM o ON CONFLICT (a) DO UPDATE SET b = 1 WHERE a > 0",
	"REPLACE t SET a = 1, b = 2",
	"MERGE INTO t USING o JOIN p ON true ON t.id = o.id WHEN MATCHED AND CASE WHEN a THEN b END THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT VALUES (1)",
}

// FuzzClauses checks that any text can be taken apart and made into queries. An engine's parser may accept more than is foreseen here.
func FuzzClauses(f *testing.F) {
	for _, sql := range clauseSamples {
		for end := range len(sql) + 1 {
			f.Add(sql[:end], end%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, sql string, likeMySQL bool) {
		syntax := Syntax{Sigils: "?$", Backslashes: likeMySQL, UsingRepeatsTable: likeMySQL}
		c := cmp.Or(syntax.ClausesInWith(sql), syntax.Clauses(sql))
		if c.End > len(c.SQL) || !slices.Contains([]string{"insert", "update", "delete", "merge"}, c.Verb) {
			t.Fatalf("%+v", c)
		}
		c.SelectMatched("1")
		if c.LoneAlias() != "" {
			c.SelectMatchedOnce("1")
		}
		c.WithNewRows([]string{"a"})
		if values := c.InsertedValues([]string{"a"}, "a"); len(values) != max(len(c.Rows), 1) {
			t.Fatalf("%d values for %d rows", len(values), len(c.Rows))
		}
	})
}

func TestMatchedRowsComeOnce(t *testing.T) {
	c := Syntax{Sigils: "?"}.Clauses("UPDATE t AS a SET n = ? FROM o, p WHERE o.id = a.id AND p.n = ?")
	const want = "SELECT a.n FROM t AS a WHERE EXISTS (SELECT 1 FROM o, p WHERE o.id = a.id AND p.n = ?2 ) "
	if got := c.SelectMatchedOnce("a.n"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
