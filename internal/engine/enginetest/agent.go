package enginetest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"sqlward/internal/audit"
	"sqlward/internal/config"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/journal"
	"sqlward/internal/server"
	"sqlward/internal/tools"
)

// An Agent is an MCP client with a server of its own, in this process.
type Agent struct {
	t      testing.TB
	client *server.Client
	// sent counts the reads, and the batches of writes, that policy has let through to the engine.
	sent *atomic.Int64
	// faults counts the panics that the server has survived.
	faults *atomic.Int64
	// exports is the export folder, if there is one.
	exports string
}

// Serve starts a server on a database, with flags as on the command line. Several targets are parted by line breaks.
func (s Suite) Serve(t testing.TB, target string, flags ...string) *Agent {
	t.Helper()
	var given config.Flags
	_, err := kong.Must(&given).Parse(slices.Concat(s.extraFlags, flags))
	Check(t, err)
	settings, err := config.Load(given, nil)
	Check(t, err)
	if !slices.Contains(flags, "--warn-time") {
		// A busy machine must not change a reply.
		settings.Default.Gateway.WarnTime = time.Minute
	}
	e, err := s.Driver.Open(strings.Split(target, "\n"), settings.Default.Engine)
	Check(t, err)
	counted := &countingEngine{Engine: e}
	log := panicCounter{Handler: testLog(t), count: new(atomic.Int64)}
	t.Cleanup(func() {
		if log.count.Load() > 0 {
			t.Error("the server has panicked; SQLWARD_TEST_LOG=1 shows where")
		}
	})
	stores := gateway.Stores{Audit: audit.New(io.Discard), Journal: journal.Open(t.TempDir()), Log: slog.New(log)}
	t.Cleanup(func() { _ = stores.Journal.Close() })
	g, err := gateway.New(counted, settings.Default.Gateway, stores)
	Check(t, err)
	if closer, ok := e.(engine.Closer); ok {
		t.Cleanup(closer.Close)
	}
	t.Cleanup(g.Close)
	menu, err := tools.NewMenu(tools.Databases{g}, nil, nil, slices.Concat(tools.Exports(settings.Exports, nil), tools.Diagnosis(settings.Diagnose))...)
	Check(t, err)
	served, err := server.New(server.Setup{Menu: menu}, "test", false)
	Check(t, err)
	client, err := served.NewClient(context.Background(), "test")
	Check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &Agent{t: t, client: client, sent: &counted.sent, faults: log.count, exports: settings.Exports.Path}
}

// testLog shows the server's diagnostics if SQLWARD_TEST_LOG is set.
func testLog(t testing.TB) slog.Handler {
	if os.Getenv("SQLWARD_TEST_LOG") == "" {
		return slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelError})
	}
	return slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})
}

// A panicCounter is a log that counts the records of a panic.
type panicCounter struct {
	slog.Handler
	count *atomic.Int64
}

func (p panicCounter) Handle(ctx context.Context, record slog.Record) error {
	if strings.Contains(record.Message, "panicked") {
		p.count.Add(1)
	}
	return p.Handler.Handle(ctx, record)
}

func (p panicCounter) WithAttrs(attributes []slog.Attr) slog.Handler {
	return panicCounter{Handler: p.Handler.WithAttrs(attributes), count: p.count}
}

// Args are a tool's arguments.
type Args map[string]any

// A Reply is a tool's text, with its JSON taken apart.
type Reply struct {
	Text   string
	Failed bool
	Fields map[string]json.RawMessage
	Error  struct {
		Code          engine.Code
		Message, Hint string
		Position      int
	}
}

// Field returns one field's JSON as it was written, or "" if it is absent.
func (r Reply) Field(name string) string { return string(r.Fields[name]) }

// Call calls a tool.
func (a *Agent) Call(tool string, arguments any) Reply {
	a.t.Helper()
	reply, err := a.CallContext(a.t.Context(), tool, arguments)
	Check(a.t, err)
	return reply
}

// CallContext calls a tool, and cancels the call when ctx ends.
func (a *Agent) CallContext(ctx context.Context, tool string, arguments any) (Reply, error) {
	text, failed, err := a.client.Call(ctx, tool, arguments)
	return ParseReply(text, failed), err
}

// ParseReply takes a tool's text apart. A table has no fields.
func ParseReply(text string, failed bool) Reply {
	reply := Reply{Text: text, Failed: failed}
	if json.Unmarshal([]byte(text), &reply.Fields) == nil && failed {
		_ = json.Unmarshal(reply.Fields["error"], &reply.Error)
	}
	return reply
}

// Query calls the query tool.
func (a *Agent) Query(sql string) Reply {
	a.t.Helper()
	return a.Call("query", Args{"query": sql})
}

// WantRows fails the test unless a query gives exactly this JSON.
func (a *Agent) WantRows(sql, rows string) {
	a.t.Helper()
	if reply := a.Query(sql); reply.Field("rows") != rows {
		a.t.Errorf("%s\n got %s\nwant rows %s", sql, reply.Text, rows)
	}
}

// WantError fails the test unless a query fails with the code, and its reply holds each of the texts.
func (a *Agent) WantError(sql string, code engine.Code, texts ...string) {
	a.t.Helper()
	reply := a.Query(sql)
	if reply.Error.Code != code {
		a.t.Errorf("%s\n got %s\nwant %s", sql, reply.Text, code)
	}
	WantText(a.t, reply.Text, texts...)
}

// WantText fails the test unless got holds each of the texts.
func WantText(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from %.2000s", text, got)
		}
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Column returns the first column of a query that gives at least one row.
func (a *Agent) Column(sql string) []string {
	a.t.Helper()
	reply := a.Query(sql)
	var rows [][]string
	if err := json.Unmarshal(reply.Fields["rows"], &rows); err != nil || len(rows) == 0 || reply.Field("has_more") != "false" {
		a.t.Fatalf("%s: %.300s", sql, reply.Text)
	}
	column := make([]string, len(rows))
	for i, row := range rows {
		column[i] = row[0]
	}
	return column
}
