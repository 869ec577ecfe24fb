package mysql

import (
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

var suite = Suite{Driver: Driver, Dialect: "mysql"}

func TestMain(m *testing.M) {
	Main(m, &suite, func() (*lab.MySQLServer, error) {
		server, err := lab.MySQL()
		if suite.Server = "oracle"; err == nil && server.MariaDB {
			suite.Server = "mariadb"
		}
		return server, err
	})
}

func TestContract(t *testing.T) { suite.Run(t) }
