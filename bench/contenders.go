package main

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sqlward/internal/lab"
	"sqlward/internal/lab/ducklab"
)

// An engine is one table of the report. Its first contender is sqlward.
type engine struct {
	name       string
	lab        func() (lab.Lab, error)
	contenders []contender
	// finish is run on the database once it is filled.
	finish string
	// longText is the type that holds a megabyte of text.
	longText string
	// boundsReplies is true if the rows of a large write do not fit in one, so that it cannot be undone.
	boundsReplies bool
	// hasPsql is true if exports are timed beside psql.
	hasPsql bool
	// analyze is set if advice on indexes is timed, and planners names the extensions with which it is timed again.
	analyze  string
	planners []string
	// numberedKey declares a primary key that the engine fills.
	numberedKey string
}

// mySQLAccount has a password, without which Toolbox does not start.
const mySQLAccount = "bench:bench"

var engines = []engine{
	{
		name:        "SQLite",
		lab:         lab.SQLite,
		analyze:     "ANALYZE",
		numberedKey: "INTEGER PRIMARY KEY AUTOINCREMENT",
		contenders:  []contender{sqlward, dbhub, toolbox},
		finish:      "ANALYZE",
		longText:    "TEXT",
	},
	{
		name:        "PostgreSQL",
		lab:         func() (lab.Lab, error) { return lab.Postgres() },
		hasPsql:     true,
		analyze:     "VACUUM ANALYZE",
		planners:    []string{"hypopg"},
		numberedKey: "serial PRIMARY KEY",
		contenders:  []contender{sqlward, dbhub, toolbox},
		finish:      "ANALYZE",
		longText:    "TEXT",
	},
	{
		name:        "MariaDB",
		lab:         func() (lab.Lab, error) { return lab.MySQL() },
		contenders:  []contender{sqlward, dbhub, toolbox},
		finish:      "ANALYZE TABLE items; CREATE USER IF NOT EXISTS bench@localhost IDENTIFIED BY 'bench'; GRANT ALL ON *.* TO bench@localhost",
		longText:    "LONGTEXT",
		analyze:     "ANALYZE TABLE accounts, tickets, replies",
		numberedKey: "INTEGER AUTO_INCREMENT PRIMARY KEY",
	},
	// The peer cannot talk to tursodb, which rejects its requests to close a stream.
	{
		name:          "libSQL",
		lab:           lab.LibSQL,
		contenders:    []contender{sqlward, mcpLibSQL},
		boundsReplies: true,
		finish:        "ANALYZE",
		longText:      "TEXT",
	},
	{
		name:       "DuckDB",
		lab:        ducklab.New,
		contenders: []contender{sqlward, bareDriver},
		finish:     "ANALYZE",
		longText:   "TEXT",
	},
}

// A contender is a server, and the way to hand it SQL.
type contender struct {
	name, tool, argument string
	// writeTool is empty if writes are not timed. batches is true if it takes several statements.
	writeTool string
	batches   bool
	// schema returns the call that describes the tables whose names hold a word. It is nil for a contender that is timed on plain reads over stdio only.
	schema func(word string) (tool string, arguments map[string]string)
	// mostRows, if set, is the most that it shows of a result.
	mostRows int
	// command is nil for the bare driver.
	command func(setting) *exec.Cmd
}

// A setting is where a contender runs.
type setting struct {
	options        options
	folder, target string
	protocol       protocol
	// withTables gives another database.
	withTables func(tables int) (*lab.Database, error)
	// writes is true if sqlward may write.
	writes bool
	// port is 0 for stdio.
	port int
}

// transport returns one of two sets of arguments, the second with the port at its end.
func (s setting) transport(stdio, http string) []string {
	if s.port == 0 {
		return strings.Fields(stdio)
	}
	return append(strings.Fields(http), fmt.Sprint(s.port))
}

// guards has sqlward's guards and audit log on. Only the byte budget is raised, to let 10,000 rows through.
func (s setting) guards() []string {
	return []string{"--allow-all", "--max-bytes", "100000000", "--audit-log", filepath.Join(s.folder, "audit.jsonl")}
}

var sqlward = contender{name: "sqlward", tool: "query", argument: "query", writeTool: "write_query", batches: true, schema: listTables, command: func(s setting) *exec.Cmd {
	return exec.Command(s.options.binary, slices.Concat(s.transport("", "--token "+benchToken+" --http"), s.guards(), []string{fmt.Sprint("--write=", s.writes), s.target})...)
}}

// besideItself returns sqlward, and a variant of it.
func besideItself(name, binary string, flags ...string) []contender {
	return []contender{sqlward, withFlags(name, binary, flags...)}
}

func withFlags(name, binary string, flags ...string) contender {
	variant := sqlward
	variant.name = name
	variant.command = func(s setting) *exec.Cmd {
		return exec.Command(binary, append(sqlward.command(s).Args[1:], flags...)...)
	}
	return variant
}

var dbhub = contender{name: "DBHub", tool: "execute_sql", argument: "sql", writeTool: "execute_sql", batches: true, schema: searchObjects, command: func(s setting) *exec.Cmd {
	dsn := s.target
	if filepath.IsAbs(dsn) {
		dsn = "sqlite://" + dsn
	}
	return exec.Command("node", append([]string{filepath.Join(s.options.peers, ".bin", "dbhub"), "--dsn", dsn},
		s.transport("--transport stdio", "--transport http --host 127.0.0.1 --port")...)...)
}}

// toolbox runs without its Node launcher, which would only slow its start.
var toolbox = contender{name: "Toolbox", tool: "execute_sql", argument: "sql", writeTool: "execute_sql", schema: listNamedTables, command: func(s setting) *exec.Cmd {
	kind := "sqlite"
	variables := []string{"SQLITE_DATABASE=" + s.target}
	if server, err := url.Parse(s.target); err == nil && server.Host != "" {
		kind = server.Scheme
		variables = nil
		password, _ := server.User.Password()
		password = cmp.Or(password, "unused")
		for name, value := range map[string]string{
			"HOST": server.Hostname(), "PORT": server.Port(), "DATABASE": server.Path[1:], "USER": server.User.Username(), "PASSWORD": password,
		} {
			variables = append(variables, strings.ToUpper(kind)+"_"+name+"="+value)
		}
	}
	command := exec.Command(lab.NPMBinary(s.options.peers, "@toolbox-sdk/server-*/bin/toolbox"),
		append(s.transport("--stdio", "--port"), "--prebuilt", kind, "--disable-version-check")...)
	command.Env = append(os.Environ(), variables...)
	return command
}}

func listTables(word string) (string, map[string]string) {
	return "list_tables", map[string]string{"pattern": word}
}

func searchObjects(word string) (string, map[string]string) {
	return "search_objects", map[string]string{"object_type": "table", "pattern": "%" + word + "%", "detail_level": "full"}
}

// listNamedTables is as near as Toolbox comes to a search: it takes only whole names.
func listNamedTables(word string) (string, map[string]string) {
	return "list_tables", map[string]string{"table_names": word}
}

var mcpLibSQL = contender{name: "mcp-libsql", tool: "read-query", argument: "query", mostRows: 100, command: func(s setting) *exec.Cmd {
	return exec.Command("node", filepath.Join(s.options.peers, ".bin", "mcp-libsql"), "--url", s.target, "--log-mode", "none")
}}

// bareDriver is no server: it shows what the query alone costs.
var bareDriver = contender{name: "bare driver", writeTool: "exec", batches: true}

// queryBare reads a result through database/sql, and encodes it as JSON.
func queryBare(db *sql.DB, query string) ([]byte, error) {
	rows, err := lab.QueryValues(db, query)
	if err != nil {
		return nil, err
	}
	return json.Marshal(rows)
}
