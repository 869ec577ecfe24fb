// Package native runs SQL on a DuckDB in this process.
//
// It uses the C interface directly, since the database/sql driver holds a whole
// result in memory and converts its values.
package native

import (
	"context"
	"maps"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

// commonSettings hold for every DuckDB.
var commonSettings = map[string]string{
	"max_temp_directory_size":      "16GiB",
	"autoinstall_known_extensions": "false",
	"autoload_known_extensions":    "false",
	"allow_community_extensions":   "false",
	"allow_persistent_secrets":     "false",
	"enable_external_file_cache":   "false",
}

// A Database is an open DuckDB.
type Database struct {
	handle duck.Database
}

// Open opens a file, or with no path a database in memory. Until told otherwise, its SQL can read and write any file.
func Open(path string, settings map[string]string) (*Database, error) {
	all := maps.Clone(commonSettings)
	maps.Copy(all, settings)
	var config duck.Config
	duck.CreateConfig(&config)
	defer duck.DestroyConfig(&config)
	for name, value := range all {
		if duck.SetConfig(config, name, value) != duck.StateSuccess {
			return nil, engine.Errorf(engine.Internal, "DuckDB rejects the setting %s", name)
		}
	}
	db := &Database{}
	var message string
	state := duck.OpenExt(path, &db.handle, config, &message)
	if state != duck.StateSuccess {
		return nil, openFailure(path, message, strings.EqualFold(all["access_mode"], "read_only"))
	}
	return db, nil
}

// Close closes the database, once its connections have been closed.
func (db *Database) Close() { duck.Close(&db.handle) }

// A Conn is one connection. It is used by one goroutine at a time.
type Conn struct {
	handle duck.Connection
}

// Connect opens a connection.
func (db *Database) Connect() (*Conn, error) {
	c := &Conn{}
	state := duck.Connect(db.handle, &c.handle)
	if state != duck.StateSuccess {
		return nil, engine.Errorf(engine.Unavailable, "cannot connect to DuckDB")
	}
	if err := c.Exec("SET errors_as_json = true"); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close closes the connection.
func (c *Conn) Close() { duck.Disconnect(&c.handle) }

// Interruptible runs work that uses the connection, and interrupts it when ctx ends.
func (c *Conn) Interruptible(ctx context.Context, work func() error) error {
	stop := kit.KeepInterrupting(ctx, func() { duck.Interrupt(c.handle) })
	err := work()
	stop()
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Exec runs a script of our own.
func (c *Conn) Exec(script string) error {
	var result duck.Result
	defer duck.DestroyResult(&result)
	state := duck.Query(c.handle, script, &result)
	if state != duck.StateSuccess {
		return failure(duck.ResultError(&result), "")
	}
	return nil
}

// Query runs a query of our own. The sink gets its rows, but not its columns.
func (c *Conn) Query(sql string, params []engine.Value, sink engine.Sink) error {
	st, err := c.Prepare(sql)
	if err != nil {
		return err
	}
	defer st.Close()
	return st.Run(params, sink)
}
