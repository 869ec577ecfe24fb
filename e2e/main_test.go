// Package e2e tests the built binary as its users run it.
package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
	"sqlward/internal/lab/ducklab"
)

var (
	binary                          string
	sqlite, duckdb, postgres, mysql lab.Lab
)

func TestMain(m *testing.M) {
	if err := setUp(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setUp(m *testing.M) error {
	folder, err := os.MkdirTemp("", "sqlward-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "sqlward")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "../cmd/sqlward").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	// This is for the runs that another program starts, as a shell or a client does.
	if err := os.Setenv("XDG_STATE_HOME", folder); err != nil {
		return err
	}
	sqlite, err = lab.SQLite()
	if err != nil {
		return err
	}
	defer sqlite.Close()
	duckdb, err = ducklab.New()
	if err != nil {
		return err
	}
	defer duckdb.Close()
	postgres, err = lab.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Close()
	mysql, err = lab.MySQL()
	if err != nil {
		return err
	}
	defer mysql.Close()
	m.Run()
	return nil
}

func onBothEngines(t *testing.T, test func(*testing.T, lab.Lab)) {
	for _, l := range []lab.Lab{sqlite, postgres} {
		t.Run(l.Name(), func(t *testing.T) { test(t, l) })
	}
}

func create(t *testing.T, l lab.Lab, script string) *lab.Database {
	t.Helper()
	db, err := l.Create(script)
	Check(t, err)
	return db
}

// A program is one run of the binary, with a state folder of its own.
type program struct {
	*exec.Cmd
	stderr *lockedBuffer
	state  string
}

func sqlward(t *testing.T, args ...string) program {
	p := program{exec.Command(binary, args...), &lockedBuffer{}, t.TempDir()}
	p.Env = append(os.Environ(), "XDG_STATE_HOME="+p.state, "TZ=America/St_Johns")
	p.Stderr = p.stderr
	return p
}

func (p program) with(variables ...string) program {
	p.Env = append(p.Env, variables...)
	return p
}

// run returns the program's output and exit status.
func (p program) run() (string, int) {
	out, _ := p.Output()
	return string(out), p.ProcessState.ExitCode()
}

// lines starts the program for a test that speaks JSON-RPC itself.
func (p program) lines(t *testing.T) *lab.Session {
	session, err := lab.Start(p.Cmd)
	Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// A client is the official Go client.
type client struct {
	*mcp.ClientSession
	t *testing.T
}

func (p program) connect(t *testing.T) client {
	return connect(t, &mcp.CommandTransport{Command: p.Cmd})
}

func connect(t *testing.T, transport mcp.Transport) client {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return client{session, t}
}

func (c client) call(tool string, arguments Args) Reply {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	Check(c.t, err)
	if len(result.Content) != 1 || result.StructuredContent != nil {
		c.t.Fatalf("the reply is not one text block: %+v", result)
	}
	return ParseReply(result.Content[0].(*mcp.TextContent).Text, result.IsError)
}

func (c client) query(sql string) Reply {
	c.t.Helper()
	return c.call("query", Args{"query": sql})
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
