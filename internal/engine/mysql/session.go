package mysql

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
)

// An accessMode is what a session's transactions may do. A read-only one refuses changes to the schema as well as to rows.
type accessMode string

const (
	readOnly  accessMode = "READ ONLY"
	readWrite accessMode = "READ WRITE"
)

// serverTimeoutLag lets our own deadline come first. The server's is for when our KILL cannot arrive.
const serverTimeoutLag = 100 * time.Millisecond

const lockWaitSeconds = 2

// writerSilence is when the server ends a writer that has been cut off, and so frees its locks. The pool closes an idle one sooner.
const writerSilence = 3 * time.Minute

// keptModes are those of the server's sql_mode that do not change how SQL is read.
var keptModes = engine.NewNameSet(`ONLY_FULL_GROUP_BY NO_ZERO_DATE NO_ZERO_IN_DATE ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO
	NO_AUTO_VALUE_ON_ZERO NO_UNSIGNED_SUBTRACTION`)

func (d *database) connect(ctx context.Context, access accessMode) (*conn, error) {
	link, err := d.logIn(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{db: d, wire: link, variable: "sqlward_" + rand.Text(), nextIDs: map[*engine.Table]float64{}}
	if err := c.setUpSession(ctx, access); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// setUpSession learns what kind of server this is, and fixes every setting that a result depends on.
func (c *conn) setUpSession(ctx context.Context, access accessMode) error {
	server, err := c.identify(ctx)
	if err != nil {
		return err
	}
	if err := server.refusal(access); err != nil {
		return err
	}
	c.mariaDB = server.isMariaDB()
	c.mySQL57 = server.isMySQL57()
	c.release = server.release()
	c.exactTables = server.exactTables
	// A writer's session is read-only at first too, since a server that only feigns that cannot be trusted with the rest.
	script := []string{
		c.settingsSQL(sessionModes(server.modes, access)),
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, " + string(readOnly),
		"SHOW SESSION VARIABLES WHERE Variable_name IN ('transaction_read_only', 'tx_read_only')",
		"SET SESSION TRANSACTION " + string(access),
	}
	if access == readWrite {
		script = append(script, fmt.Sprint("SET wait_timeout = ", writerSilence.Seconds()))
	}
	if server.behindProxySQL {
		c.mark = rand.Text()
		script = append(script, "SET "+markVariable+" = "+literal(c.mark))
	}
	var shown engine.Rows
	if err := c.query(ctx, joining(script...), &shown); err != nil {
		return server.blame(err)
	}
	if len(shown) == 0 || !slices.Contains(shown[0], "ON") {
		return server.refuse("it does not make a session read-only when asked")
	}
	if server.behindProxySQL {
		return c.settleBehindProxySQL(ctx)
	}
	c.id = server.connectionID
	return nil
}

// sessionModes makes the session's sql_mode of the server's.
func sessionModes(serverModes string, access accessMode) string {
	modes := slices.DeleteFunc(strings.Split(serverModes, ","), func(mode string) bool {
		// On MySQL, NO_ZERO_IN_DATE makes zero of a stored 2020-02-00 that passes through a temporary table.
		return !keptModes[mode] || access == readOnly && strings.HasPrefix(mode, "NO_ZERO")
	})
	return strings.Join(append(modes, "STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION"), ",")
}

// settingsSQL also lifts the limits at which a server cuts a result short with no more than a warning.
func (c *conn) settingsSQL(modes string) string {
	sql := fmt.Sprintf("SET NAMES utf8mb4, sql_mode = '%s', time_zone = '+00:00', autocommit = 1, foreign_key_checks = 1, unique_checks = 1, "+
		"sql_auto_is_null = 0, sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, completion_type = 'NO_CHAIN', "+
		"group_concat_max_len = %d, lock_wait_timeout = %d, innodb_lock_wait_timeout = %[3]d, ", modes, engine.MaxValueBytes+1, lockWaitSeconds)
	timeout := c.db.options.Timeout
	if timeout > 0 {
		timeout += serverTimeoutLag
	}
	if c.mariaDB {
		return sql + fmt.Sprintf("max_recursive_iterations = 4294967295, max_statement_time = %.3f", timeout.Seconds())
	}
	if !c.mySQL57 {
		sql += "cte_max_recursion_depth = 4294967295, "
	}
	return sql + fmt.Sprint("max_execution_time = ", timeout.Milliseconds())
}
