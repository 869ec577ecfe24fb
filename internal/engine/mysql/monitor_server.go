package mysql

import (
	"cmp"
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

// namedRows is a Sink that keeps each row by the names of its columns, with MySQL's newer words for master and slave.
type namedRows struct {
	names []string
	rows  []map[string]string
}

func (n *namedRows) Columns(columns []engine.ResultColumn) {
	for _, column := range columns {
		n.names = append(n.names, strings.NewReplacer("Master", "Source", "Slave", "Replica").Replace(column.Name))
	}
}

func (n *namedRows) Row(row []engine.Value) bool {
	named := map[string]string{}
	for i, value := range row {
		named[n.names[i]] = value.String()
	}
	n.rows = append(n.rows, named)
	return true
}

// replication gives the number of a replica's error, and not its text, which quotes rows.
func (c *conn) replication(ctx context.Context, _ engine.Scope) (engine.Reading[engine.Stream], error) {
	show, start, privilege := "SHOW REPLICA STATUS", "START REPLICA", "REPLICATION CLIENT"
	switch {
	case c.mariaDB:
		show, start = "SHOW ALL SLAVES STATUS", "START ALL SLAVES"
		if !c.release.before(release{10, 5, 9}) {
			privilege = "SLAVE MONITOR"
		}
	case c.release.before(release{8, 0, 22}):
		show, start = "SHOW SLAVE STATUS", "START SLAVE"
	}
	g := gauge[engine.Stream](ctx, c)
	var status namedRows
	g.err = c.query(ctx, query{sql: show}, &status)
	if g.denied() {
		g.needs(privilege+" ON *.*", "whether this server is a replica")
	}
	for _, row := range status.rows {
		stream := engine.Stream{Kind: engine.Upstream, Name: cmp.Or(row["Channel_Name"], row["Connection_name"])}
		stream.Lag = kit.Seconds(row["Seconds_Behind_Source"]) - kit.Seconds(row["SQL_Delay"])
		switch receives, applies := row["Replica_IO_Running"], row["Replica_SQL_Running"]; {
		case applies != "Yes" && row["Last_SQL_Errno"] != "0":
			stream.Stopped = "has stopped at error " + row["Last_SQL_Errno"]
		case receives != "Yes" && row["Last_IO_Errno"] != "0":
			stream.Stopped = "has lost its primary, with error " + row["Last_IO_Errno"]
		case receives == "No" || applies == "No":
			stream.Stopped = "is paused"
			stream.SQL = start
		}
		g.Add(stream)
	}
	return g.result()
}

// A riskySetting is a condition that should not hold, and the SQL that ends it.
type riskySetting struct {
	condition string
	engine.Hazard
}

var riskySettings = []riskySetting{
	{"@@innodb_doublewrite IN ('OFF', '0')", engine.Hazard{Fact: "innodb_doublewrite is off", Risk: engine.Corrupts}},
	{"@@innodb_force_recovery > 0", engine.Hazard{Fact: "innodb_force_recovery is set", Risk: engine.Corrupts}},
	{"@@innodb_flush_log_at_trx_commit IN (0, 2)", engine.Hazard{
		Fact: "innodb_flush_log_at_trx_commit is not 1", Risk: engine.LosesCommits, SQL: "SET GLOBAL innodb_flush_log_at_trx_commit = 1",
	}},
	{"@@log_bin AND @@sync_binlog <> 1", engine.Hazard{Fact: "sync_binlog is not 1", Risk: engine.LosesCommits, SQL: "SET GLOBAL sync_binlog = 1"}},
	{"NOT @@innodb_stats_auto_recalc", engine.Hazard{
		Fact: "innodb_stats_auto_recalc is off", Risk: engine.Misplans, SQL: "SET GLOBAL innodb_stats_auto_recalc = ON",
	}},
	{"@@global.sql_mode NOT LIKE '%STRICT%'", engine.Hazard{
		Fact: "sql_mode is not strict", Risk: engine.StoresWrongValues, SQL: "SET GLOBAL sql_mode = concat(@@global.sql_mode, ',STRICT_TRANS_TABLES')",
	}},
	{"NOT @@global.foreign_key_checks", engine.Hazard{
		Fact: "foreign_key_checks is off", Risk: engine.StoresWrongValues, SQL: "SET GLOBAL foreign_key_checks = ON",
	}},
}

func (c *conn) unsafeSettings(ctx context.Context, within engine.Scope) (engine.Reading[engine.Hazard], error) {
	g := gauge[engine.Hazard](ctx, c)
	conditions := make([]string, len(riskySettings))
	for i, risky := range riskySettings {
		conditions[i] = risky.condition
	}
	for _, row := range g.rows(len(conditions), "SELECT "+strings.Join(conditions, ", ")) {
		for i, risky := range riskySettings {
			if row[i] == "1" {
				g.Add(risky.Hazard)
			}
		}
	}
	for _, table := range within.Tables {
		if facts := factsOf(within.Catalog).tables[table]; facts != nil && facts.storage == "MyISAM" {
			g.Add(engine.Hazard{Table: table, Fact: "is stored by MyISAM", Risk: engine.NoRollback, SQL: "ALTER TABLE " + c.tableSQL(table) + " ENGINE = InnoDB"})
		}
	}
	return g.result()
}

const (
	remoteAccountsSQL = "host NOT IN ('', 'localhost', '127.0.0.1', '::1', lower(@@hostname)) ORDER BY 1, 2"

	openAccountsSQL = `SELECT user, host FROM mysql.user WHERE authentication_string = '' AND account_locked = 'N'
		AND plugin IN ('mysql_native_password', 'caching_sha2_password', 'sha256_password') AND ` + remoteAccountsSQL

	openMariaDBAccountsSQL = `SELECT user, host FROM mysql.global_priv WHERE coalesce(json_value(priv, '$.authentication_string'), '') = ''
		AND coalesce(json_value(priv, '$.plugin'), '') IN ('', 'mysql_native_password') AND priv NOT LIKE '%"account_locked":true%' AND ` + remoteAccountsSQL
)

// unsafeAccounts asks for no grant, since the one that it needs would show the hashes of all passwords.
func (c *conn) unsafeAccounts(ctx context.Context, _ engine.Scope) (engine.Reading[engine.Hazard], error) {
	g := gauge[engine.Hazard](ctx, c)
	sql := openAccountsSQL
	if c.mariaDB && !c.release.before(release{10, 4, 2}) {
		sql = openMariaDBAccountsSQL
	}
	for _, row := range g.rows(2, sql) {
		name := account(row[0], row[1])
		g.Add(engine.Hazard{Fact: "The account " + name + " has no password", Risk: engine.LetsAnyoneIn, SQL: "ALTER USER " + name + " ACCOUNT LOCK"})
	}
	if g.denied() {
		g.Miss(engine.Gap{Why: "Only an administrator's account can see which others have no password."})
	}
	return g.result()
}
