package e2e

import (
	"path/filepath"
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func TestOutputShowsProgressOnATerminal(t *testing.T) {
	const endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r"
	db := create(t, sqlite, "CREATE TABLE t (n)")
	shown, _ := sqlward(t, "query", db.Target, endless, "--timeout", "2s", "--output", filepath.Join(t.TempDir(), "a.csv")).onTerminal(t, "")
	WantText(t, shown, " rows, ", " \rsqlward: TIMEOUT")
}
