package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "sqlward/internal/engine/enginetest"
)

func TestAConcurrentIndexLetsOthersWriteAndLeavesNothingIfItTimesOut(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE orders (n int)")
	Check(t, db.Exec("ALTER DATABASE "+value(t, db, "SELECT current_database()")+" SET statement_timeout = '1s'"))
	agent := suite.Serve(t, db.Target, "--allow-all", "--write-schema", "--timeout", "3s")
	agent.WantRows("SELECT 1", "[[1]]")
	older, err := pgconn.Connect(t.Context(), db.Target)
	Check(t, err)
	defer older.Close(t.Context())
	Check(t, older.Exec(t.Context(), "BEGIN; INSERT INTO orders VALUES (1)").Close())

	answered := make(chan Reply, 1)
	go func() { answered <- agent.Call("migrate", Args{"query": "CREATE INDEX CONCURRENTLY ON orders (n)"}) }()
	invalid := func() string { return value(t, db, "SELECT count(*) FROM pg_index WHERE NOT indisvalid") }
	Eventually(t, "the index is under way", func() bool { return invalid() == "1" })
	Check(t, db.Exec("SET lock_timeout = '1s'; INSERT INTO orders VALUES (2)"))

	WantText(t, (<-answered).Text, "TIMEOUT", "orders_n_idx invalid. That is dropped when older transactions have ended")
	Check(t, older.Exec(t.Context(), "COMMIT").Close())
	Eventually(t, "the index is dropped", func() bool {
		return value(t, db, "SELECT count(*) FROM pg_index WHERE indrelid = 'orders'::regclass") == "0"
	})
}

func TestAnInvalidIndexDoesNotPassForOneThatExists(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE orders AS SELECT 1 AS n FROM generate_series(1, 2)")
	const create = "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS one_each ON orders (n)"
	if db.Exec(create) == nil {
		t.Fatal("the index was built")
	}
	agent := suite.Serve(t, db.Target, "--allow-all", "--write-schema")
	WantText(t, agent.Call("migrate", Args{"query": create}).Text, "is there already, but invalid")
}

func TestALongSchemaTakesNoMoreRoundTripsThanAShortOne(t *testing.T) {
	proxy, target := ThroughProxy(t, suite.Create(t, "").Target)
	agent := suite.Serve(t, target, "--allow-all", "--write-schema")
	turns := func(tables int) int64 {
		var script strings.Builder
		for i := range tables {
			fmt.Fprintf(&script, "CREATE TABLE t%d (id int PRIMARY KEY, n int); CREATE INDEX ON t%[1]d (n); ALTER TABLE t%[1]d ADD FOREIGN KEY (n) REFERENCES t0;", i)
		}
		before := proxy.Turns.Load()
		WantText(t, agent.Call("migrate", Args{"query": script.String(), "dry_run": true}).Text, `"affected_rows":0`)
		return proxy.Turns.Load() - before
	}
	turns(1)
	// A proxy takes a long pipeline, whose answers start before its end, for a few turns.
	if short, long := turns(2), turns(50); long > short+10 {
		t.Errorf("%d round trips for 50 tables, and %d for 2", long, short)
	}
}
