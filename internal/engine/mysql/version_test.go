package mysql

import (
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func TestAListingReadsNoUnchangedCatalog(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE t (n int); CREATE PROCEDURE widen() ALTER TABLE t ADD by_procedure int")
	proxy, target := ThroughProxy(t, db.Target)
	agent := suite.Serve(t, target, "--allow-all", "--max-connections", "1")
	for _, change := range [][2]string{
		{"CALL widen()", "by_procedure"},
		{"PREPARE s FROM 'ALTER TABLE t ADD prepared int'; EXECUTE s", "prepared"},
		{"RENAME TABLE t TO renamed", "renamed"},
		{"CREATE VIEW seen AS SELECT 1", "seen"},
		{"ALTER VIEW seen AS SELECT 1 AS altered", "altered"},
		{"INSERT INTO renamed (n) VALUES (1), (2), (3); ANALYZE TABLE renamed", `"approx_rows":3`},
	} {
		Eventually(t, "a listing is one round trip", func() bool {
			before := proxy.Turns.Load()
			return !agent.Call("list_tables", Args{}).Failed && proxy.Turns.Load() == before+1
		})
		Check(t, db.Exec(change[0]))
		WantText(t, agent.Call("list_tables", Args{}).Text, change[1])
	}
}

func TestAChangeThatWasUnderWayDuringAListingIsSeenByTheNext(t *testing.T) {
	db := suite.Create(t, "")
	agent := suite.Serve(t, db.Target, "--allow-all", "--max-connections", "1")
	agent.Call("list_tables", Args{})
	thread := func(state string) string {
		return firstValue(t, db, "SELECT coalesce(max(id), 0) FROM information_schema.processlist WHERE db = database() AND state = '"+state+"'")
	}
	// The lock keeps the change waiting, after it has been counted.
	Check(t, db.Exec("CREATE TABLE source (n int)"))
	go db.Exec("LOCK TABLES source WRITE; DO sleep(60)") //nolint:errcheck // it is killed
	Eventually(t, "the lock is held", func() bool { return thread("User sleep") != "0" })
	changed := make(chan error)
	go func() { changed <- db.Exec("RENAME TABLE source TO latecomer") }()
	Eventually(t, "the change waits", func() bool { return thread("Waiting for table metadata lock") != "0" })

	agent.Call("list_tables", Args{})
	Check(t, db.Exec("KILL "+thread("User sleep")))
	Check(t, <-changed)
	WantText(t, agent.Call("list_tables", Args{}).Text, "latecomer")
}
