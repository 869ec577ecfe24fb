package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// startFront puts "pgbouncer" or a "standby" between the server and each Target, or with "" nothing.
func (s *PostgresServer) startFront(via string) (err error) {
	if via == "" {
		s.targetPort = s.Port
		return nil
	}
	s.targetPort, err = FreePort()
	if err != nil {
		return err
	}
	switch via {
	case "pgbouncer":
		return s.startPooler()
	case "standby":
		return s.startStandby()
	default:
		return fmt.Errorf("SQLWARD_TEST_POSTGRES_VIA is %q, not pgbouncer or standby", via)
	}
}

func (s *PostgresServer) startPooler() error {
	settings := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%d user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\nserver_idle_timeout = 1\n", s.Port, s.targetPort)
	if err := os.WriteFile(filepath.Join(s.folder, "pgbouncer.ini"), []byte(settings), 0o644); err != nil {
		return err
	}
	pooler, err := unprivileged(s.folder, "pgbouncer", "pgbouncer.ini")
	if err != nil {
		return err
	}
	s.front, err = startDaemon(pooler, s.targetAnswers)
	return err
}

// startStandby makes each commit wait until the standby shows it.
func (s *PostgresServer) startStandby() error {
	backup, err := s.command("pg_basebackup", "-d", s.URL("postgres"), "-D", "standby", "-R", "-c", "fast", "-N")
	if err != nil {
		return err
	}
	if _, err := output(backup); err != nil {
		return err
	}
	standby, err := s.command("postgres", "-D", "standby", "-p", strconv.Itoa(s.targetPort), "-h", "127.0.0.1", "-k", "", "-F",
		"-c", "timezone=UTC", "-c", "jit=off", "-c", "max_connections=200")
	if err != nil {
		return err
	}
	s.front, err = startDaemon(standby, s.targetAnswers)
	if err != nil {
		return err
	}
	for _, sql := range []string{"ALTER SYSTEM SET synchronous_standby_names = '*'", "ALTER SYSTEM SET synchronous_commit = remote_apply", "SELECT pg_reload_conf()"} {
		if _, err := PostgresValue(s.URL("postgres"), sql); err != nil {
			return err
		}
	}
	return nil
}

func (s *PostgresServer) targetAnswers(context.Context) error {
	_, err := PostgresValue(postgresURL(s.targetPort, "postgres"), "SELECT 1")
	return err
}
