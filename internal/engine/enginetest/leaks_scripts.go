package enginetest

import (
	"strings"
	"testing"

	"sqlward/internal/lazy"
)

// scriptsOnATable name the table T in each way that a script can. Those of other dialects must fail alike too.
const scriptsOnATable = `SELECT count(*) FROM T; DELETE FROM tens WHERE n < 0
	CREATE INDEX fresh ON T (id); DELETE FROM tens WHERE n < 0
	DELETE FROM tens WHERE n < 0; UPDATE T SET id = 0
	DELETE FROM tens WHERE n < 0; DROP TABLE IF EXISTS T
	CREATE TABLE fresh (id INTEGER REFERENCES T (id)); CREATE TABLE T (id INTEGER)
	CREATE TABLE fresh AS SELECT * FROM T; DROP TABLE T; ALTER TABLE fresh RENAME TO T
	CREATE TRIGGER fresh AFTER INSERT ON T BEGIN SELECT 1; END
	CREATE SEQUENCE T
	CREATE SEQUENCE fresh OWNED BY T.id
	ALTER SEQUENCE T RESTART
	ALTER SEQUENCE IF EXISTS T RESTART
	DROP SEQUENCE IF EXISTS T
	SELECT setval('T', 1)
	CREATE TYPE fresh AS (whole T)
	CREATE TYPE fresh AS RANGE (subtype = T)
	CREATE DOMAIN fresh AS T
	ALTER TYPE T ADD VALUE 'a'
	ALTER TYPE T RENAME TO fresh
	ALTER TYPE T SET SCHEMA archive
	COMMENT ON TYPE T IS 'a'
	DROP TYPE T
	DROP TYPE IF EXISTS T CASCADE
	DROP TYPE IF EXISTS urgency, T
	ALTER TABLE T SET SCHEMA archive
	ALTER TABLE IF EXISTS T SET (fillfactor = 50)
	CREATE STATISTICS fresh ON id, finding FROM T
	CREATE INDEX CONCURRENTLY fresh ON T (id)
	REINDEX TABLE T
	REINDEX INDEX T_pkey
	ALTER INDEX T_pkey SET (fillfactor = 50)
	ANALYZE T
	ANALYZE TABLE T
	LOCK TABLE T
	REFRESH MATERIALIZED VIEW T
	TRUNCATE T CASCADE
	DO $$ BEGIN IF false THEN DELETE FROM T WHERE id = 1; END IF; END $$
	DO $$ BEGIN PERFORM FROM T; EXCEPTION WHEN undefined_table THEN null; END $$
	DO $$ BEGIN DROP TABLE IF EXISTS T; END $$
	DO $$ BEGIN CREATE TABLE T (id int); EXCEPTION WHEN duplicate_table THEN RAISE 'there'; END $$
	SET @one = (SELECT count(*) FROM T); DELETE FROM tens WHERE n < 0
	RENAME TABLE tens TO fresh, T TO tens
	ALTER TABLE T DISABLE KEYS; DELETE FROM tens WHERE n < 0
	PRAGMA foreign_key_check(T); DELETE FROM tens WHERE n < 0`

var (
	tableMark = lazy.Regexp(`\bT(\b|_)`)
	elapsed   = lazy.Regexp(`"elapsed_ms":[\d.]+`)
)

func (s Suite) scriptsMissHiddenTables(t *testing.T) {
	const hidden, missing = "diagnoses", "diagnosez"
	agent := s.Serve(t, s.Fixture(t).Target, "--allow-all", "--deny", "diagnose*", "--write-schema", "--approve", "never",
		"--permit", "drop_table,truncate,routines,extensions,grants")
	reply := func(script, table string, stepwise bool) string {
		text := agent.Call("migrate", Args{"query": tableMark().ReplaceAllString(script, table+"$1"), "stepwise": stepwise}).Text
		return elapsed().ReplaceAllString(strings.ReplaceAll(text, table, "T"), "")
	}
	for script := range strings.Lines(scriptsOnATable) {
		for _, stepwise := range []bool{false, true} {
			if strings.Contains(script, "CREATE TABLE fresh") && stepwise {
				continue // its first step would stay
			}
			if got, want := reply(script, hidden, stepwise), reply(script, missing, stepwise); got != want {
				t.Errorf("%s\n hidden: %s\nmissing: %s", strings.TrimSpace(script), got, want)
			}
		}
	}
}
