package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

// standIn returns a URL of db at which each query is rewritten, so that the real server answers as another product would.
func standIn(t *testing.T, db *lab.Database, rewriteSQL func(sql string) string) string {
	const queryCommand, headerBytes = 3, 4
	proxy, target := ThroughProxy(t, db.Target+"?ssl-mode=DISABLED")
	rewrite := func(sent []byte) []byte {
		isWholeQuery := len(sent) > headerBytes && int(binary.LittleEndian.Uint32(sent)) == len(sent)-headerBytes && sent[headerBytes] == queryCommand
		if !isWholeQuery {
			return sent
		}
		body := append([]byte{queryCommand}, rewriteSQL(string(sent[headerBytes+1:]))...)
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
	}
	proxy.Rewrite.Store(&rewrite)
	return target
}

func posingAs(version, comment string) func(string) string {
	return strings.NewReplacer("VERSION(), @@version_comment", literal(version)+", "+literal(comment)).Replace
}

func wantUnsupported(t *testing.T, target string, access accessMode, words ...string) {
	t.Helper()
	e, err := Driver.Open([]string{target}, engine.Options{})
	Check(t, err)
	_, err = e.(*database).connect(t.Context(), access)
	failure, coded := errors.AsType[*engine.Error](err)
	if !coded || failure.Code != engine.Unavailable || failure.Transient {
		t.Fatalf("want a lasting refusal, got %#v", err)
	}
	WantText(t, failure.Message, words...)
}

func TestAServerThatCannotBeGuardedIsNamed(t *testing.T) {
	db := suite.Create(t, "")
	for _, c := range []struct{ version, comment, want string }{
		{"8.0.11-TiDB-v8.5.0", "", "TiDB is not supported"},
		{"5.7.30", "TiDB Server (Apache License 2.0) Community Edition", "TiDB is not supported"},
		{"8.4.6-Vitess", "", "Vitess is not supported"},
		{"5.7.30", "Version: 24.0.4 (Git revision 0 branch 'main')", "Vitess is not supported"},
		{"5.6.51-log", "", "MySQL 5.6.51-log is not supported: it is older than 5.7.9"},
		{"10.1.48-MariaDB", "", "MariaDB 10.1.48-MariaDB is not supported: it is older than 10.3.10"},
	} {
		target := standIn(t, db, posingAs(c.version, c.comment))
		wantUnsupported(t, target, readOnly, c.want)
		wantUnsupported(t, target, readWrite, c.want)
	}
}

func TestAnOldMariaDBIsOnlyRead(t *testing.T) {
	old := product{version: "10.4.34-MariaDB"}
	Check(t, old.refusal(readOnly))
	WantText(t, fmt.Sprint(old.refusal(readWrite)), "writing to MariaDB 10.4.34")
}

func TestAnUnknownServerMustTakeEverySetting(t *testing.T) {
	db := suite.Create(t, "")
	ignoresReadOnly := standIn(t, db, strings.NewReplacer(", READ ONLY", "", "READ ONLY", "READ WRITE").Replace)
	lacksASetting := standIn(t, db, strings.NewReplacer("group_concat_max_len", "no_such_setting").Replace)
	for _, access := range []accessMode{readOnly, readWrite} {
		wantUnsupported(t, ignoresReadOnly, access, "does not make a session read-only")
		wantUnsupported(t, lacksASetting, access, "rejects a setting", "no_such_setting")
	}
}

// asProxySQL answers what ProxySQL answers by itself. Its ids are not the server's, and it knows of no warnings.
func asProxySQL(sql string) string {
	const idOffset = 1_000_000
	if id, kills := strings.CutPrefix(sql, "KILL QUERY "); kills {
		number, _ := strconv.Atoi(id)
		return fmt.Sprint("KILL QUERY ", max(number-idOffset, 0))
	}
	switch sql {
	case "select @@version_comment limit 1":
		return "SELECT '(ProxySQL)'"
	case "SELECT CONNECTION_ID()":
		return fmt.Sprint("SELECT CONNECTION_ID() + ", idOffset)
	case "SHOW WARNINGS":
		return "SHOW WARNINGS LIMIT 0"
	default:
		return sql
	}
}

// otherSessionSQL takes the mark and a setting from a session, as one that ProxySQL has newly lent would lack them.
const otherSessionSQL = "SET " + markVariable + " = NULL, time_zone = '+05:00'"

func TestBehindProxySQL(t *testing.T) {
	db := suite.Fixture(t)
	var moves atomic.Bool
	target := standIn(t, db, func(sql string) string {
		if strings.HasPrefix(sql, "START TRANSACTION") && moves.Swap(false) {
			return otherSessionSQL + strings.TrimPrefix(sql, "START TRANSACTION")
		}
		return asProxySQL(sql)
	})
	agent := suite.Serve(t, target, "--allow-all", "--write", "--timeout", "1h", "--max-connections", "1")
	wantField(t, agent.Call("write_query", Args{"query": "INSERT INTO rooms VALUES (3, 30, 1)"}), "affected_rows", "1")
	agent.WantError("SELECT repeat('x', 1000000000)", engine.SQLError, "max_allowed_packet")

	ctx, cancel := context.WithCancel(t.Context())
	go agent.CallContext(ctx, "query", Args{"query": Runaway}) //nolint:errcheck // it is cancelled
	Eventually(t, "the query runs", func() bool { return runaways(t, db) != "0" })
	cancel()
	Eventually(t, "the query stops", func() bool { return runaways(t, db) == "0" })

	for _, sql := range []string{"SELECT hour(from_unixtime(0))", "SELECT hour(from_unixtime(0)) FROM rooms WHERE floor = 1"} {
		agent.WantRows(sql, "[[0]]")
		moves.Store(true)
		agent.WantRows(sql, "[[0]]")
		if moves.Load() {
			t.Errorf("%s ran outside a transaction", sql)
		}
	}

	moves.Store(true)
	agent.Call("write_query", Args{"query": "INSERT INTO tens VALUES (100 + hour(from_unixtime(0)))"})
	wantValue(t, db, "SELECT count(*) FROM tens WHERE n > 100", "0")
}

func TestProxySQLMustKeepToOneSession(t *testing.T) {
	db := suite.Create(t, "")
	// The second is a rule that sends each SELECT to another host group, which ProxySQL then refuses.
	for _, answer := range []string{"SELECT '', NULL", "SELECT no_such_column"} {
		target := standIn(t, db, func(sql string) string {
			if strings.HasPrefix(sql, "SELECT '', "+markVariable) {
				return answer
			}
			return asProxySQL(sql)
		})
		wantUnsupported(t, target, readOnly, "ProxySQL", "another session")
	}
}

// These take other SQL on MySQL 5.7 than on later servers.
func TestWhatMySQL57SpellsOtherwise(t *testing.T) {
	db := suite.Create(t, `SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
		CREATE TABLE gauges (id INT AUTO_INCREMENT PRIMARY KEY, small FLOAT, large DOUBLE, day DATE, seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP);
		INSERT INTO gauges (id, small, large, day) VALUES (0, 1.2345678, 0.1234567890123456, '2020-00-00'), (1, 3e38, -1e-300, NULL)`)
	agent := suite.Serve(t, db.Target, "--allow-all", "--write")
	WantText(t, strings.ToLower(agent.Call("describe_table", Args{"table_name": "gauges"}).Text), `"default":"current_timestamp`)

	const rowsSQL = "SELECT group_concat(concat_ws(' ', id, small * 1e0, large, day, seen) ORDER BY id) FROM gauges"
	before := firstValue(t, db, rowsSQL)
	id := agent.Call("write_query", Args{"query": "DELETE FROM gauges WHERE id < 2"}).Field("undo")
	wantField(t, agent.Call("undo_write", Args{"id": strings.Trim(id, `"`)}), "affected_rows", "2")
	wantValue(t, db, rowsSQL, before)
	WantText(t, agent.Call("write_query", Args{"query": "UPDATE gauges SET day = 'soon' WHERE id = 1"}).Text, "Incorrect date")

	for _, rows := range []string{"SELECT id + %d FROM gauges ORDER BY id LIMIT 1", "SELECT %d UNION SELECT 3"} {
		insert := func(id int) Reply {
			return agent.Call("write_query", Args{"query": "INSERT INTO gauges (id) " + fmt.Sprintf(rows, id), "dry_run": true})
		}
		WantText(t, insert(2).Text, `"changes"`)
		WantText(t, insert(5000).Text, "AUTO_INCREMENT far past")
	}
}
