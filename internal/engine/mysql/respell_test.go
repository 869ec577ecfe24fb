package mysql

import (
	"slices"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// respelledForms holds a statement for each rule that stands next to an expression.
var respelledForms = []string{
	"ANALYZE FORMAT = JSON SELECT convert(1, int), cast(2 AS varchar(3)), column_get(4, 5 AS int), weight_string(6 AS char(7) LEVEL 1)",
	"SELECT group_concat(1 ORDER BY 2 SEPARATOR 0x2c LIMIT 3, 4), json_arrayagg(5 ORDER BY 6 LIMIT 7), count(ALL *), srid(8)",
	"SELECT percentile_cont(1) WITHIN GROUP (ORDER BY 2) OVER (PARTITION BY 3), median(4) OVER (ORDER BY 5 ROWS 6 PRECEDING EXCLUDE NO OTHERS)",
	"SELECT lead, lead(1, 2) OVER (ORDER BY 3), 4 NOT LIKE 5 + 6 ESCAPE 7, MATCH a, b AGAINST (8), 9 COLLATE nopad FROM DUAL WHERE 1",
	"SELECT 1 FROM t FOR SYSTEM_TIME BETWEEN 2 AND 3 + INTERVAL 4 DAY, u FOR SYSTEM_TIME FROM 5 TO 6, v FOR SYSTEM_TIME AS OF TIMESTAMP 7 WHERE 8",
	"WITH RECURSIVE c (n) AS (VALUES (1), (2)) CYCLE n RESTRICT SELECT 3 FROM c ORDER BY 4 OFFSET 5 ROWS FETCH FIRST 6 ROWS WITH TIES",
	"SELECT 1 FROM t LIMIT 2 ROWS EXAMINED 3",
	"SELECT 1 FROM t LIMIT 2 PROCEDURE ANALYSE(3, 4)",
	"INSERT INTO groups VALUES (1) ON DUPLICATE KEY UPDATE rank = VALUE(rank) + 2 RETURNING 3, 4 AS n",
	"DELETE FROM t WHERE 1 ORDER BY 2 LIMIT 3 RETURNING 4",
	"CREATE TABLE t (a uuid DEFAULT abs(1), b int AS (2) PERSISTENT, c text COMPRESSED CHECK (3)) PAGE_COMPRESSED = 1 WITH SYSTEM VERSIONING AS SELECT 4",
	"ALTER ONLINE TABLE t NOWAIT ADD IF NOT EXISTS a inet6 DEFAULT abs(1), ALTER b SET DEFAULT abs(2), ADD CONSTRAINT IF NOT EXISTS c CHECK (3)",
}

func TestRespelledFormsAreTaken(t *testing.T) {
	for _, sql := range respelledForms {
		if _, taken := factsIfTaken(sql); !taken {
			t.Errorf("not taken: %s", sql)
		}
	}
}

// FuzzNothingIsLost puts a subquery in the place of each token. If the statement is still taken, its facts must have that subquery's table.
func FuzzNothingIsLost(f *testing.F) {
	for _, sql := range respelledForms {
		f.Add(sql)
	}
	isPlanted := func(ref engine.TableRef) bool { return ref.Name.Name == "planted" }
	f.Fuzz(func(t *testing.T, sql string) {
		if len(sql) > 1000 || policy.CheckText(sql, Syntax) != nil {
			return
		}
		for token := range Syntax.Tokens(sql, 0) {
			changed := sql[:token.Start] + " (SELECT 1 FROM planted) " + sql[token.End:]
			inComment := !Syntax.Terms(changed, sqltext.Span{End: len(changed)}).Has("planted")
			facts, taken := factsIfTaken(changed)
			if taken && !inComment && !slices.ContainsFunc(facts.Tables, isPlanted) {
				t.Errorf("a table is lost from %s", changed)
			}
		}
	})
}

func factsIfTaken(sql string) (facts engine.Statement, taken bool) {
	statements, err := inspect(sql, "clinic")
	if err != nil || len(statements) != 1 {
		return facts, false
	}
	return statements[0], statements[0].Effect != engine.Unaccounted
}
