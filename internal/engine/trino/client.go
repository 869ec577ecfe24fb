package trino

import (
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/trinodb/trino-go-client/trino"

	"sqlward/internal/engine"
	"sqlward/internal/engine/route"
)

// A client is safe for concurrent use.
type client struct {
	connector *trino.Connector
	http      *http.Client
	transport *transport
}

// attempts is how often a request is sent to a server that is busy or away. The gateway tries for longer.
const attempts = 3

// newClient names no catalog and no schema, so that the server resolves only full names.
func newClient(t *target, way *route.Route, maxScan int64) (*client, error) {
	next := http.DefaultTransport.(*http.Transport).Clone()
	next.MaxIdleConnsPerHost = next.MaxIdleConns
	if way.Tunnelled() {
		next.DialContext = way.Dial
		next.Proxy = nil
	}
	t.tls.ServerURI = t.base.String()
	var err error
	if next.TLSClientConfig, err = t.tls.TLSConfig(); err != nil {
		return nil, err
	}
	c := &client{transport: &transport{next: next, route: way, target: t, maxScan: maxScan}}
	// A redirect could carry the SQL to a server that the owner never named.
	c.http = &http.Client{Transport: c.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	config := &trino.Config{ServerURI: t.base.String(), Source: "sqlward", TimeZone: "UTC", HTTPClient: c.http, RequestRetryMaxAttempts: new(attempts)}
	if maxScan > 0 {
		config.SessionProperties = map[string]string{"query_max_scan_physical_bytes": fmt.Sprintf("%dB", maxScan)}
	}
	c.connector, err = trino.NewConnector(config)
	return c, err
}

// A session is for one goroutine.
type session struct {
	*client
	conn driver.Conn
}

// inTransaction gives work a session in a read-only transaction, in which the server refuses every change and every procedure.
func (c *client) inTransaction(ctx context.Context, work func(*session) error) error {
	conn, err := c.connector.Connect(ctx)
	if err != nil {
		return c.failure(ctx, err, "")
	}
	defer conn.Close()
	if _, err := conn.(driver.ConnBeginTx).BeginTx(context.WithValue(ctx, watchKey{}, new(watch)), driver.TxOptions{ReadOnly: true}); err != nil {
		return c.failure(ctx, err, "")
	}
	s := &session{client: c, conn: conn}
	// The client's own Rollback would wait without end. The server drops one that is left open.
	defer func() {
		soon, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		_, _ = s.run(soon, statement{sql: "ROLLBACK", sink: new(engine.Rows)})
	}()
	return work(s)
}

// rows runs a query of our own, and returns its whole result as text.
func (c *client) rows(ctx context.Context, sql string) (rows engine.Rows, err error) {
	err = c.inTransaction(ctx, func(s *session) error {
		_, err := s.run(ctx, statement{sql: sql, sink: &rows})
		return err
	})
	return rows, err
}

// A statement is one to run.
type statement struct {
	sql  string
	sink engine.Sink
	// vet, if set, must pass the query with an ID before anything is told of it, its error included.
	vet func(ctx context.Context, id string) error
}

// run ends the query on the cluster if it leaves before that has ended.
func (s *session) run(ctx context.Context, q statement) (last sighting, err error) {
	w := new(watch)
	watched, cancel := context.WithCancel(context.WithValue(ctx, watchKey{}, w))
	prepared, err := s.conn.(driver.ConnPrepareContext).PrepareContext(watched, q.sql)
	if err != nil {
		cancel()
		return last, s.failure(ctx, err, q.sql)
	}
	defer func() {
		cancel()
		_ = prepared.Close()
		if last = w.state(); last.next != "" {
			_ = s.request(context.WithoutCancel(ctx), http.MethodDelete, last.next, nil) // the server also ends a query that nobody fetches
		}
	}()
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(watched, nil)
	if _, fromServer := errors.AsType[*trino.ErrTrino](err); q.vet != nil && (err == nil || fromServer) {
		if err := q.vet(ctx, w.state().id); err != nil {
			return last, err
		}
	}
	if err == nil {
		err = feed(rows, w, q.sink)
	}
	return last, s.failure(ctx, err, q.sql)
}

func feed(rows driver.Rows, w *watch, sink engine.Sink) error {
	columns := w.state().columns
	heads := make([]engine.ResultColumn, len(columns))
	for i, c := range columns {
		heads[i] = engine.ResultColumn{Name: c.Name, Type: engine.LowerASCII(c.Type)}
	}
	sink.Columns(heads)
	cells := make([]driver.Value, len(columns))
	row := make([]engine.Value, len(columns))
	for {
		err := rows.Next(cells)
		switch {
		case errors.Is(err, io.EOF) && w.state().next != "":
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		for i, cell := range cells {
			row[i] = columns[i].TypeSignature.value(cell)
		}
		if !sink.Row(row) {
			return nil
		}
	}
}

// request is for what the makers' client has no call for. into may be nil.
func (c *client) request(ctx context.Context, method, link string, into *queryInfo) error {
	request, err := http.NewRequestWithContext(ctx, method, link, nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.failure(ctx, err, "")
	}
	defer response.Body.Close()
	if into == nil {
		return nil
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(into) != nil || into.ReferencedTables == nil {
		return engine.Errorf(engine.Unavailable, "the server does not tell which tables a query reads (%s)", cmp.Or(response.Status, "no status")).
			WithHint("The owner must let this user reach /v1/query for its own queries.")
	}
	return nil
}
