package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sqlward/internal/audit"
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// A scripted engine answers as a test tells it to, and keeps a list of what it was asked.
// Its SQL is a verb and a table, such as "update a; upsert b".
type scripted struct {
	mu      sync.Mutex
	catalog *engine.Catalog
	asked   []string
	// failures holds, for each method, the errors of its next calls.
	failures map[string][]error
	// tallies are what Exec gives next, and rowCounts what a count of a table's rows gives.
	tallies   []engine.Tally
	rowCounts []int64
	// blindToOverwrites makes it an engine that cannot tell an upsert's new rows from the others.
	blindToOverwrites bool
}

// setTables makes a new catalog. A table called "myisam" cannot roll back.
func (e *scripted) setTables(names ...string) {
	catalog := &engine.Catalog{SearchPath: []string{"main"}, DefaultSchema: "main"}
	for _, name := range names {
		catalog.AddTable(&engine.Table{Schema: "main", Name: name, Class: engine.User, Columns: []engine.Column{{Name: "id"}}, Irreversible: name == "myisam"})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.catalog = catalog
}

func (e *scripted) fail(method string, errs ...error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failures[method] = errs
}

// answer notes a call, and returns its scripted error.
func (e *scripted) answer(method string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asked = append(e.asked, method)
	errs := e.failures[method]
	if len(errs) == 0 {
		return nil
	}
	e.failures[method] = errs[1:]
	return errs[0]
}

// takeAsked returns the calls since the last time.
func (e *scripted) takeAsked() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	asked := strings.Join(e.asked, " ")
	e.asked = nil
	return asked
}

func (*scripted) Info() engine.Info {
	return engine.Info{Name: "scripted", Syntax: sqlitedialect.Syntax, Rows: sqlitedialect.RowForms}
}

func (*scripted) Inspect(_ context.Context, sql string) ([]engine.Statement, error) {
	var statements []engine.Statement
	start := 0
	for text := range strings.SplitSeq(sql, "; ") {
		verb, table, _ := strings.Cut(text, " ")
		statement := engine.Statement{Span: sqltext.Span{Start: start, End: start + len(text)}, Effect: engine.Reads, Verb: verb}
		statement.Tables = []engine.TableRef{{Name: engine.Name{Name: table}, Alias: table, Written: verb != "select"}}
		switch verb {
		case "select":
		case "upsert":
			statement.Record(engine.Insert, engine.Update)
			statement.MayReplace = true
		default:
			statement.Record(engine.Operation(verb))
		}
		statements = append(statements, statement)
		start += len(text + "; ")
	}
	return statements, nil
}

func (e *scripted) Connect(context.Context) (engine.Conn, error) {
	return scriptedConn{e}, e.answer("connect")
}

func (e *scripted) ConnectWriter(context.Context) (engine.Writer, error) {
	return scriptedConn{e}, e.answer("connect")
}

type scriptedConn struct {
	e *scripted
}

func (c scriptedConn) Catalog(context.Context, *engine.Catalog) (*engine.Catalog, error) {
	err := c.e.answer("catalog")
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	return c.e.catalog, err
}

func (c scriptedConn) Logic(context.Context, *engine.Table, *engine.Catalog) (*engine.Logic, error) {
	return &engine.Logic{}, nil
}

func (c scriptedConn) Describe(context.Context, *engine.Table, *engine.Catalog) (*engine.Details, error) {
	return &engine.Details{}, c.e.answer("describe")
}

func (c scriptedConn) Read(_ context.Context, read engine.Read, sink engine.Sink) error {
	sink.Columns([]engine.ResultColumn{{Name: "id"}})
	if strings.HasPrefix(read.SQL, "SELECT count(*)") {
		sink.Row([]engine.Value{{Kind: engine.Integer, Int: c.e.rowCounts[0]}})
		c.e.rowCounts = c.e.rowCounts[1:]
		return c.e.answer("count")
	}
	sink.Row([]engine.Value{engine.TextValue("row")})
	return c.e.answer("read")
}

func (c scriptedConn) Plan(context.Context, engine.Read) (string, error) {
	return "", c.e.answer("plan")
}

func (scriptedConn) Monitor() *engine.Monitor { return &engine.Monitor{} }

func (scriptedConn) Usable() bool { return true }

func (scriptedConn) Close() {}

func (c scriptedConn) Begin(context.Context, []engine.Statement) error { return c.e.answer("begin") }

// Exec finds one row for each statement, unless it has a tally to give.
func (c scriptedConn) Exec(_ context.Context, batch engine.Batch, _ engine.Sink) (engine.Tally, error) {
	var tally engine.Tally
	for _, statement := range batch.Statements {
		tally.Counts = append(tally.Counts, statement.Count(1))
	}
	if len(c.e.tallies) > 0 {
		tally = c.e.tallies[0]
		c.e.tallies = c.e.tallies[1:]
	}
	return tally, c.e.answer("exec")
}

func (c scriptedConn) Uncounted(statement engine.Write, _ *engine.Catalog) engine.Uncounted {
	return engine.Uncounted{Overwrites: c.e.blindToOverwrites && statement.Replaces}
}

func (c scriptedConn) Commit(context.Context) error { return c.e.answer("commit") }

func (c scriptedConn) Rollback() { _ = c.e.answer("rollback") }

// A bench is a gateway to a scripted engine that has the tables a, b and myisam. It has warmed up, and allows 100 rows to a write.
type bench struct {
	t       *testing.T
	engine  *scripted
	gateway *Gateway
	log     *bytes.Buffer
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, engine: &scripted{failures: map[string][]error{}}, log: &bytes.Buffer{}}
	b.engine.setTables("a", "b", "myisam")
	settings := Settings{
		Writes:   policy.WriteRules{Level: policy.WriteRows, MaxAffected: 100},
		Rows:     policy.RowLimits{Default: 10, Max: 10},
		MaxBytes: 1000,
		Format:   result.Rows,
		Timeout:  time.Minute,
		Pool:     PoolSettings{Max: 1, ConnectTimeout: time.Minute, RetryInterval: time.Minute},
	}
	var err error
	b.gateway, err = New(b.engine, settings, Stores{Audit: audit.New(b.log), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.gateway.Close)
	<-b.gateway.db.warm
	b.wantAsked("connect catalog")
	return b
}

func (b *bench) wantAsked(want string) {
	b.t.Helper()
	if got := b.engine.takeAsked(); got != want {
		b.t.Errorf("the engine was asked\n     %s\nwant %s", got, want)
	}
}

// wantOutcomes holds the audit log's records, each as "outcome reach" or "outcome reach partial", against the given ones.
func (b *bench) wantOutcomes(want ...string) {
	b.t.Helper()
	var got []string
	for line := range bytes.Lines(b.log.Bytes()) {
		var record audit.Record
		if err := json.Unmarshal(line, &record); err != nil {
			b.t.Fatal(err)
		}
		outcome := record.Outcome
		if record.Reach != nil {
			outcome += fmt.Sprint(" ", *record.Reach)
		}
		if record.Partial {
			outcome += " partial"
		}
		got = append(got, outcome)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("the audit log has %q, want %q", got, want)
	}
}

// codeOf returns "" for no error.
func codeOf(err error) engine.Code {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Shown.Code
	}
	if err != nil {
		return engine.Code(err.Error())
	}
	return ""
}

func lost() error { return &engine.Error{Code: engine.Unavailable, Message: "lost", Transient: true} }

func repeat(times int, err error) []error { return slices.Repeat([]error{err}, times) }
