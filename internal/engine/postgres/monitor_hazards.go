package postgres

import (
	"context"

	"sqlward/internal/engine"
)

// A riskySetting is a value that a setting should not have.
type riskySetting struct {
	value, safe string
	risk        engine.Risk
}

var (
	riskySettings = map[string]riskySetting{
		"fsync":                   {"off", "on", engine.Corrupts},
		"full_page_writes":        {"off", "on", engine.Corrupts},
		"zero_damaged_pages":      {"on", "off", engine.Corrupts},
		"ignore_checksum_failure": {"on", "off", engine.Corrupts},
		"synchronous_commit":      {"off", "on", engine.LosesCommits},
		"autovacuum":              {"off", "on", engine.Bloats},
		"track_counts":            {"off", "on", engine.Bloats},
		"enable_indexscan":        {"off", "on", engine.Misplans},
		"enable_seqscan":          {"off", "on", engine.Misplans},
	}
	riskyLogins = map[string]riskySetting{"password_encryption": {"md5", "'scram-sha-256'", engine.WeakensPasswords}}
)

const (
	valuesSQL = `SELECT name, setting, source, pg_catalog.current_database() FROM pg_catalog.pg_settings WHERE name = ANY ($1::text[]) ORDER BY name`

	tableSettingsSQL = `SELECT oid, reloptions::text ~* 'autovacuum_enabled=(f|of|0|n)', relpersistence = 'u' FROM pg_catalog.pg_class
		WHERE oid >= ` + firstUserOID + ` AND relkind IN ('r', 'm') AND (reloptions IS NOT NULL OR relpersistence = 'u') ORDER BY relname`

	tableRightsSQL = `
		SELECT c.oid, relrowsecurity, EXISTS (SELECT FROM pg_catalog.pg_policy WHERE polrelid = c.oid), EXISTS (
			SELECT FROM pg_catalog.aclexplode(relacl) WHERE grantee = 0 AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE'))
		FROM pg_catalog.pg_class c WHERE c.oid >= ` + firstUserOID + ` AND relkind IN ('r', 'p')
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e') ORDER BY relname`
)

// readRisky returns the step that finds those of some settings which have their risky value.
func readRisky(settings map[string]riskySetting, found *engine.Reading[engine.Hazard]) step {
	var names arrayLiteral
	for name := range settings {
		names.add(name)
	}
	return each(valuesSQL, func(r record) {
		name, risky := r.text(0), settings[r.text(0)]
		if r.text(1) != risky.value {
			return
		}
		hazard := engine.Hazard{Fact: name + " is " + risky.value, Risk: risky.risk}
		switch source := r.text(2); source {
		case "default", "configuration file":
			hazard.SQL = "ALTER SYSTEM SET " + name + " = " + risky.safe + ";\nSELECT pg_reload_conf()"
		case "database":
			hazard.SQL = "ALTER DATABASE " + Syntax.Display(r.text(3)) + " RESET " + name
		default:
			hazard.Fact += ", as set by the " + source
		}
		found.Add(hazard)
	}, names.close())
}

func (c *conn) unsafeSettings(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Hazard], err error) {
	err = c.measure(ctx, readRisky(riskySettings, &found), eachOfTable(tableSettingsSQL, scope, func(table *engine.Table, r record) {
		alter := "ALTER TABLE " + tableSQL(table)
		if r.bool(1) {
			found.Add(engine.Hazard{Table: table, Fact: "has autovacuum turned off", Risk: engine.Bloats, SQL: alter + " RESET (autovacuum_enabled)"})
		}
		if r.bool(2) {
			found.Add(engine.Hazard{Table: table, Fact: "is unlogged", Risk: engine.LosesCommits, SQL: alter + " SET LOGGED"})
		}
	}))
	return found, err
}

func (c *conn) unsafeRights(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Hazard], err error) {
	err = c.measure(ctx, readRisky(riskyLogins, &found), eachOfTable(tableRightsSQL, scope, func(table *engine.Table, r record) {
		secured, hasPolicy, public := r.bool(1), r.bool(2), r.bool(3)
		switch {
		case secured && !hasPolicy:
			found.Add(engine.Hazard{Table: table, Fact: "has row security on, and no policy", Risk: engine.ShowsNoRows})
		case hasPolicy && !secured:
			sql := "ALTER TABLE " + tableSQL(table) + " ENABLE ROW LEVEL SECURITY"
			found.Add(engine.Hazard{Table: table, Fact: "has policies, and row security off", Risk: engine.ShowsAllRows, SQL: sql})
		}
		if public && !secured {
			sql := "REVOKE INSERT, UPDATE, DELETE, TRUNCATE ON " + tableSQL(table) + " FROM PUBLIC"
			found.Add(engine.Hazard{Table: table, Fact: "grants writes to PUBLIC", Risk: engine.LetsAnyoneWrite, SQL: sql})
		}
	}))
	return found, err
}
