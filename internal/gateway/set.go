package gateway

import (
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// A Set is the databases that one caller may use. It is never empty.
type Set []*Gateway

// Names returns the names of the databases.
func (s Set) Names() []string {
	names := make([]string, len(s))
	for i, g := range s {
		names[i] = g.Name()
	}
	return names
}

// Level is the most that may be written in any of the databases.
func (s Set) Level() policy.Level {
	return slices.MaxFunc(s, func(a, b *Gateway) int { return int(a.Level()) - int(b.Level()) }).Level()
}

// Find returns nil if no database has the name. With no name, it returns the only one.
func (s Set) Find(name string) *Gateway {
	for _, g := range s {
		if name == "" && len(s) == 1 || strings.EqualFold(name, g.Name()) {
			return g
		}
	}
	return nil
}

// Do runs one call on the database that it names, and audits it. It fails only if the call was cancelled.
func (s Set) Do(ctx context.Context, op Operation, request Request) (Reply, error) {
	switch {
	case s.Find(request.Database) != nil:
	case request.Database != "":
		op = rejection(op.name, s.invalid("there is no database called %.100q", request.Database))
	case op.name == ListTables.name:
		op.run = func(_ *Gateway, _ context.Context, c *call) ([]byte, error) { return s.listDatabases(c), nil }
	case op.name != CurrentTime.name:
		op = rejection(op.name, s.invalid("database is required"))
	}
	return s.route(ctx, op, request)
}

// Reject answers and audits a call that was turned away before it reached a gateway.
func (s Set) Reject(ctx context.Context, tool string, request Request, cause error) (Reply, error) {
	return s.route(ctx, rejection(tool, cause), request)
}

// route leaves an operation that needs no database to the first gateway, under no name.
func (s Set) route(ctx context.Context, op Operation, request Request) (Reply, error) {
	g := s.Find(request.Database)
	if request.Database = ""; g == nil {
		return s[0].do(ctx, op, request)
	}
	request.Database = g.Name()
	return g.do(ctx, op, request)
}

func (s Set) invalid(format string, args ...any) error {
	return engine.Errorf(engine.InvalidArgument, format, args...).WithHint("The databases are: %s.", strings.Join(s.Names(), ", "))
}

type listedDatabase struct {
	Name     string `json:"name"`
	Dialect  string `json:"dialect"`
	Writable bool   `json:"writable,omitempty"`
	Notes    string `json:"notes,omitempty"`
}

// listDatabases touches none of them, so that one which is down cannot hold it up.
func (s Set) listDatabases(c *call) []byte {
	var reply struct {
		Databases []listedDatabase `json:"databases"`
		listing
	}
	for _, g := range s {
		notes := result.Shorten(strings.Join(g.Notes(), " "), max(s[0].settings.MaxBytes/2/len(s), 20))
		reply.Databases = append(reply.Databases, listedDatabase{g.Name(), g.info.Dialect, g.Level() > policy.ReadOnly, notes})
	}
	reply.listing = listing{Tables: []listedTable{}, ElapsedMS: c.elapsedMS(), Notes: []string{"Call again with database to see its tables."}}
	return result.Marshal(reply)
}
