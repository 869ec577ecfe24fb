package e2e

import (
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func TestDiagnoseCommand(t *testing.T) {
	const sound = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER); CREATE INDEX one ON t (a);"
	for _, c := range []struct {
		script string
		flags  []string
		status int
		want   string
	}{
		{sound, nil, 0, "Passed: integrity, sequences, vacuum, indexes, keys."},
		{sound + "CREATE INDEX \"two\x1b[2J\" ON t (a)", nil, 5, `  | DROP INDEX "two\x1b[2J";`},
		{sound + "CREATE INDEX two ON t (a)", []string{"--json"}, 5, `"sql":"DROP INDEX two"`},
		{sound + "CREATE INDEX two ON t (a)", []string{"--check", "keys"}, 0, "Passed: keys."},
		{sound + "CREATE INDEX two ON t (a)", []string{"--deny", "t"}, 0, "Passed: "},
		{"CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (9000000000000000000)", nil, 6, "CRITICAL, sequences: t.id"},
		{sound, []string{"--check", "luck"}, 2, ""},
	} {
		out, status := sqlward(t, append([]string{"diagnose", create(t, sqlite, c.script).Target}, c.flags...)...).run()
		if status != c.status {
			t.Errorf("%s %v: status %d: %s", c.script, c.flags, status, out)
		}
		WantText(t, out, c.want)
	}
}
