package lab

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
)

// PostgresServer is a Lab with a server of its own. Its superuser is "postgres",
// and is trusted; every other role must give its password.
type PostgresServer struct {
	Port        int
	bin, folder string
	daemon      *daemon
	count       atomic.Int32
	// front, if set, is what listens on targetPort.
	front      *daemon
	targetPort int
}

// Postgres starts the server whose programs are in $SQLWARD_TEST_POSTGRES, on the PATH, or in a usual place.
// $SQLWARD_TEST_POSTGRES_VIA may name a way to it.
func Postgres() (*PostgresServer, error) { return PostgresVia(os.Getenv("SQLWARD_TEST_POSTGRES_VIA")) }

// PostgresVia is Postgres through "pgbouncer" or a "standby", or with "" directly.
func PostgresVia(via string) (*PostgresServer, error) {
	s := &PostgresServer{}
	var err error
	s.bin, err = postgresPrograms()
	if err != nil {
		return nil, err
	}
	s.Port, err = FreePort()
	if err != nil {
		return nil, err
	}
	s.folder, err = os.MkdirTemp("", "sqlward-postgres-")
	if err != nil {
		return nil, err
	}
	initdb, err := s.command("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync", "data")
	if err != nil {
		return nil, err
	}
	if _, err := output(initdb); err != nil {
		return nil, err
	}
	rules := "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	if err := os.WriteFile(filepath.Join(s.folder, "data", "pg_hba.conf"), []byte(rules), 0o600); err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	return s, s.startFront(via)
}

// PostgresProgram returns the path of a program that comes with the server which Postgres starts.
func PostgresProgram(name string) (string, error) {
	bin, err := postgresPrograms()
	return filepath.Join(bin, name), err
}

func postgresPrograms() (string, error) {
	if bin := os.Getenv("SQLWARD_TEST_POSTGRES"); bin != "" {
		return bin, nil
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*", "/usr/pgsql-*", "/opt/homebrew/opt/postgresql*", "/usr/local/opt/postgresql*"} {
		if found, _ := filepath.Glob(pattern + "/bin/initdb"); len(found) > 0 {
			return filepath.Dir(slices.Max(found)), nil
		}
	}
	return "", errors.New("PostgreSQL is not installed; make test installs it")
}

func (s *PostgresServer) command(program string, args ...string) (*exec.Cmd, error) {
	return unprivileged(s.folder, filepath.Join(s.bin, program), args...)
}

// Start starts a server that was stopped, with any further options.
func (s *PostgresServer) Start(options ...string) error {
	postgres, err := s.command("postgres", append([]string{"-D", "data", "-p", strconv.Itoa(s.Port), "-h", "127.0.0.1", "-k", "", "-F",
		"-c", "timezone=UTC", "-c", "autovacuum=off", "-c", "jit=off", "-c", "max_connections=200"}, options...)...)
	if err != nil {
		return err
	}
	s.daemon, err = startDaemon(postgres, func(context.Context) error {
		_, err := PostgresValue(s.URL("postgres"), "SELECT 1")
		return err
	})
	return err
}

// Stop shuts the server down, ending its connections.
func (s *PostgresServer) Stop() { s.daemon.stop(os.Interrupt) }

// Name implements Lab.
func (*PostgresServer) Name() string { return "postgres" }

// Close implements Lab.
func (s *PostgresServer) Close() {
	s.Stop()
	if s.front != nil {
		s.front.stop(os.Interrupt)
	}
	_ = os.RemoveAll(s.folder)
}

// URL returns the superuser's way into a database.
func (s *PostgresServer) URL(database string) string { return postgresURL(s.Port, database) }

func postgresURL(port int, database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", port, database)
}

// dumpKey matches the random key that pg_dump writes into each dump.
var dumpKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*`)

// Create implements Lab.
func (s *PostgresServer) Create(script string) (*Database, error) {
	name := fmt.Sprintf("lab%d", s.count.Add(1))
	if _, err := PostgresValue(s.URL("postgres"), "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	reader, err := sql.Open("pgx", s.URL(name)+"&default_query_exec_mode=exec")
	if err != nil {
		return nil, err
	}
	reader.SetConnMaxIdleTime(time.Second)
	db := &Database{
		Target:  postgresURL(s.targetPort, name),
		Clients: reader,
		Exec: func(script string) error {
			_, err := PostgresValue(s.URL(name), script)
			return err
		},
		Query: func(query string) ([][]string, error) { return queryText(reader, query) },
		Dump: func() (string, error) {
			dump, err := output(exec.Command(filepath.Join(s.bin, "pg_dump"), s.URL(name)))
			return dumpKey.ReplaceAllString(dump, ""), err
		},
	}
	return db, db.Exec(script)
}

// PostgresValue runs a script on a connection of its own, and returns the first value of the last result, if any.
func PostgresValue(url, script string) (string, error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, script).ReadAll()
	if err != nil || len(results) == 0 || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}
