package lab

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql" // registers the driver
)

// MySQLServer is a Lab with a server of its own, whose root has no password.
type MySQLServer struct {
	Port int
	// Socket is the path of its Unix socket.
	Socket  string
	MariaDB bool

	program, folder string
	daemon          *daemon
	count           atomic.Int32
}

// MySQL starts the mysqld that $SQLWARD_TEST_MYSQL names, or else MariaDB.
func MySQL() (*MySQLServer, error) {
	s := &MySQLServer{program: os.Getenv("SQLWARD_TEST_MYSQL")}
	var err error
	s.MariaDB = s.program == ""
	if s.MariaDB {
		onPath, _ := exec.LookPath("mariadbd")
		s.program = cmp.Or(onPath, "/usr/sbin/mariadbd")
	}
	if _, err := os.Stat(s.program); err != nil {
		return nil, errors.New("MariaDB is not installed; make test installs it")
	}
	s.Port, err = FreePort()
	if err != nil {
		return nil, err
	}
	s.folder, err = os.MkdirTemp("", "sqlward-mysql-")
	if err != nil {
		return nil, err
	}
	s.Socket = filepath.Join(s.folder, "socket")
	install, err := s.command(s.program, "--initialize-insecure")
	if s.MariaDB {
		install, err = s.command("mariadb-install-db", "--auth-root-authentication-method=normal", "--skip-test-db")
	}
	if err == nil {
		_, err = output(install)
	}
	if err != nil {
		return nil, err
	}
	return s, s.Start()
}

func (s *MySQLServer) command(program string, args ...string) (*exec.Cmd, error) {
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(s.folder, "data"), "--tmpdir=" + s.folder}
	// Some builds of MySQL 5.7 do not find their own messages.
	messages := filepath.Join(filepath.Dir(s.program), "..", "share", "mysql")
	if _, err := os.Stat(filepath.Join(messages, "english")); err == nil && !s.MariaDB {
		options = append(options, "--lc-messages-dir="+messages)
	}
	return unprivileged(s.folder, program, append(options, args...)...)
}

// Start starts a server that was stopped, with any further options.
// It may read and write any file, so that only sqlward stands in the way.
func (s *MySQLServer) Start(options ...string) error {
	server, err := s.command(s.program, append([]string{fmt.Sprint("--port=", s.Port), "--bind-address=127.0.0.1", "--socket=" + s.Socket, "--loose-mysqlx=OFF",
		"--skip-log-bin", "--secure-file-priv=", "--innodb-flush-log-at-trx-commit=0", "--character-set-server=utf8mb4", "--loose-debug-no-sync"}, options...)...)
	if err != nil {
		return err
	}
	s.daemon, err = startDaemon(server, func(context.Context) error { return s.exec("", "DO 0") })
	return err
}

// Stop shuts the server down, ending its connections.
func (s *MySQLServer) Stop() { s.daemon.stop(syscall.SIGTERM) }

// Name implements Lab.
func (*MySQLServer) Name() string { return "mysql" }

// Close implements Lab.
func (s *MySQLServer) Close() {
	s.daemon.stop(os.Kill)
	_ = os.RemoveAll(s.folder)
}

// open reads SQL as the other engines do, so that one script serves them all.
func (s *MySQLServer) open(database string) (*sql.DB, error) {
	return sql.Open("mysql", fmt.Sprintf("root@tcp(127.0.0.1:%d)/%s?multiStatements=true&tinyInt1IsBool=false&sql_mode=CONCAT(@@sql_mode,',ANSI_QUOTES,PIPES_AS_CONCAT')", s.Port, database))
}

func (s *MySQLServer) exec(database, script string) error {
	db, err := s.open(database)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(strings.TrimRight("DO 0;"+script, "; \n\t"))
	return err
}

// Create implements Lab.
func (s *MySQLServer) Create(script string) (*Database, error) {
	name := fmt.Sprintf("lab%d", s.count.Add(1))
	if err := s.exec("", "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	reader, err := s.open(name)
	if err != nil {
		return nil, err
	}
	reader.SetConnMaxIdleTime(time.Second)
	db := &Database{
		Target:  fmt.Sprintf("mysql://root@127.0.0.1:%d/%s", s.Port, name),
		Clients: reader,
		Exec:    func(script string) error { return s.exec(name, script) },
		Query:   func(query string) ([][]string, error) { return queryText(reader, query) },
		Dump:    func() (string, error) { return dumpMySQL(reader) },
	}
	return db, db.Exec(script)
}

func dumpMySQL(db *sql.DB) (string, error) {
	tables, err := queryText(db, "SHOW FULL TABLES")
	var dump [][]string
	for _, table := range tables {
		name := "`" + strings.ReplaceAll(table[0], "`", "``") + "`"
		definition, definitionErr := queryText(db, "SHOW CREATE TABLE "+name)
		checksum, checksumErr := queryText(db, "CHECKSUM TABLE "+name)
		dump, err = slices.Concat(dump, definition, checksum), cmp.Or(err, definitionErr, checksumErr)
	}
	return fmt.Sprint(dump), err
}
