// Command sqlward lets AI agents work with SQL databases over the Model Context Protocol.
package main

import (
	"os"

	"sqlward/internal/cli"
	"sqlward/internal/engine/duckdb"
	"sqlward/internal/engine/libsql"
	"sqlward/internal/engine/mysql"
	"sqlward/internal/engine/postgres"
	"sqlward/internal/engine/sqlite"
	"sqlward/internal/engine/trino"
)

func main() {
	duckdb.HostIfAsked()
	os.Exit(cli.Run(os.Args[1:], postgres.Driver, mysql.Driver, libsql.Driver, trino.Driver, duckdb.Driver, duckdb.DataFiles, sqlite.Driver))
}
