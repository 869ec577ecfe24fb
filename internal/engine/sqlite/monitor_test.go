package sqlite

import (
	"os"
	"slices"
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func TestIndexThatDisagreesWithItsTable(t *testing.T) {
	// The schema is made to say that the index is on another column.
	db := suite.Numbers(t, "CREATE TABLE t AS SELECT n AS a, -n AS b, 0 AS pin FROM numbers; CREATE INDEX t_a ON t (a); "+
		"PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = 'CREATE INDEX t_a ON t (b)' WHERE name = 't_a'")
	for _, hiding := range [][]string{{"--deny", "t"}, {"--deny-column", "t.pin"}} {
		if told := suite.Serve(t, db.Target, append(hiding, "--diagnose")...).Diagnose("integrity"); len(told.Findings) > 0 {
			t.Errorf("%v: %s", hiding, told.Text)
		}
	}
	suite.Serve(t, db.Target, "--diagnose", "--deny", "tens").Find("integrity", "check of t fails: the index t_a disagrees")
	suite.Serve(t, db.Target, "--diagnose").Mend(db, "integrity", "the index t_a disagrees")
}

func TestOverwrittenPage(t *testing.T) {
	db := suite.Numbers(t, "")
	content, err := os.ReadFile(db.Target)
	Check(t, err)
	copy(content[len(content)/2:], slices.Repeat([]byte{0xff}, 8192))
	Check(t, os.WriteFile(db.Target, content, 0o600))
	told := suite.Serve(t, db.Target, "--diagnose").Diagnose("")
	if len(told.Findings) == 0 || told.Findings[0].Check != "integrity" || told.Findings[0].Severity != "critical" {
		t.Error(told.Text)
	}
}

func FuzzAdvice(f *testing.F) { suite.FuzzAdvice(f) }
