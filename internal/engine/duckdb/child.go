package duckdb

import (
	"fmt"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/host"
	"sqlward/internal/engine/duckdb/native"
)

// HostIfAsked must be the first thing that a program with this engine does. It does not return in a process that the engine has started.
func HostIfAsked() { host.ServeIfAsked(openChildDatabase) }

// A childDatabase is the DuckDB in a child process.
type childDatabase struct {
	db          *native.Database
	memoryLimit int64
}

func openChildDatabase(config host.Config, spillFolder string) (host.Database, error) {
	db, err := native.Open(config.Path, map[string]string{"access_mode": accessMode(config), "temp_directory": spillFolder})
	if err != nil {
		return nil, err
	}
	limit, err := limitMemory(db)
	if err != nil {
		db.Close()
		return nil, err
	}
	return childDatabase{db: db, memoryLimit: limit}, nil
}

func accessMode(config host.Config) string {
	switch {
	case config.Path == "":
		return "AUTOMATIC"
	case config.ReadOnly:
		return "READ_ONLY"
	default:
		return "READ_WRITE"
	}
}

// memoryLimitSQL gives 2 GiB, or on a small machine half of DuckDB's own choice, which is 80% of the machine or container.
const memoryLimitSQL = "SELECT least(parse_formatted_bytes(current_setting('memory_limit')) // 2, 2147483648)"

// limitMemory lowers a database's memory limit, and returns it in bytes.
func limitMemory(db *native.Database) (int64, error) {
	conn, err := db.Connect()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var rows engine.Rows
	if err := conn.Query(memoryLimitSQL, nil, &rows); err != nil {
		return 0, err
	}
	limit, err := strconv.ParseInt(rows[0][0], 10, 64)
	if err != nil {
		return 0, err
	}
	return limit, conn.Exec(fmt.Sprintf("SET memory_limit = '%d bytes'", limit))
}

func (d childDatabase) MemoryLimit() int64 { return d.memoryLimit }

func (d childDatabase) Close() { d.db.Close() }

func (d childDatabase) Connect() (host.Conn, error) {
	conn, err := d.db.Connect()
	if err != nil {
		return nil, err
	}
	begin, err := conn.Prepare("BEGIN TRANSACTION READ ONLY")
	if err != nil {
		conn.Close()
		return nil, err
	}
	rollback, err := conn.Prepare("ROLLBACK")
	if err != nil {
		begin.Close()
		conn.Close()
		return nil, err
	}
	return &childConn{conn: conn, begin: begin, rollback: rollback}, nil
}
