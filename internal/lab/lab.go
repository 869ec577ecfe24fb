// Package lab makes real databases for tests and benchmarks, in temporary folders and on loopback.
package lab

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// A Lab makes the databases of one engine.
type Lab interface {
	// Name is the engine's, in lower case.
	Name() string
	// Create returns a new database that holds what script makes.
	Create(script string) (*Database, error)
	// Close removes every database, and stops any server.
	Close()
}

// A Database is reached as its owner would reach it, beside sqlward.
type Database struct {
	// Target is the DATABASE argument.
	Target string
	// Exec runs a script.
	Exec func(script string) error
	// Query returns a result as the bare driver reads it, in text, with "NULL" for NULL.
	Query func(sql string) ([][]string, error)
	// Dump returns text that changes whenever the database does.
	Dump func() (string, error)
	// Clients, if the database has a server, gives connections on which a transaction can stay open.
	Clients *sql.DB
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command.Path, err, out)
	}
	return string(out), nil
}

// A daemon is a server process.
type daemon struct {
	command *exec.Cmd
	exited  chan struct{}
}

// startDaemon returns once ready succeeds.
func startDaemon(command *exec.Cmd, ready func(context.Context) error) (*daemon, error) {
	dieWithParent(command)
	if err := command.Start(); err != nil {
		return nil, err
	}
	d := &daemon{command, make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(d.exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return d, nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-d.exited:
		case <-ctx.Done():
			d.stop(os.Kill)
		}
		return nil, fmt.Errorf("%s did not start: %w", command.Path, err)
	}
}

func (d *daemon) stop(signal os.Signal) {
	_ = d.command.Process.Signal(signal)
	<-d.exited
}
