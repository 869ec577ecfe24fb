package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/config"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// An Offer is all that a server serves.
type Offer struct {
	Databases gateway.Set
	Queries   []config.Query
	// Tools, if not empty, names all that may be listed.
	Tools  []string
	Tokens []config.Token
}

// An edition is an offer, as each caller sees it.
type edition struct {
	// full is for stdio, and for callers whom no token narrows.
	full   *view
	tokens []token
	// users counts the requests under way.
	users sync.WaitGroup
	// replaced is closed once another edition is served.
	replaced chan struct{}
}

type token struct {
	name   string
	digest [sha256.Size]byte
	view   *view
}

// publish checks that the parts of an offer name one another rightly.
func (o Offer) publish() (*edition, error) {
	if err := o.checkTools(); err != nil {
		return nil, err
	}
	e := &edition{full: o.view(o.Databases), replaced: make(chan struct{})}
	for _, t := range o.Tokens {
		var databases gateway.Set
		for _, g := range o.Databases {
			if t.MayUse(g.Name()) {
				databases = append(databases, g.Narrow(t.Limits))
			}
		}
		if at := slices.IndexFunc(t.Databases, func(name string) bool { return name == "" || o.Databases.Find(name) == nil }); at >= 0 {
			return nil, fmt.Errorf("tokens.%s: there is no database called %q", t.Name, t.Databases[at])
		}
		digest := sha256.Sum256([]byte(t.Secret))
		if twin := e.token(digest); twin != nil {
			return nil, fmt.Errorf("tokens.%s has the same secret as %s", t.Name, twin.name)
		}
		e.tokens = append(e.tokens, token{t.Name, digest, o.view(databases)})
	}
	return e, nil
}

func (o Offer) checkTools() error {
	var names []string
	for _, t := range tools("", "", policy.WriteSchema) {
		names = append(names, t.operation.Name())
	}
	for _, q := range o.Queries {
		if slices.Contains(names, q.Name) {
			return fmt.Errorf("queries.%s: a built-in tool has that name", q.Name)
		}
		if o.Databases.Find(q.Database) == nil {
			return fmt.Errorf("queries.%s: database must be one of %v", q.Name, o.Databases.Names())
		}
		names = append(names, q.Name)
	}
	for _, name := range o.Tools {
		if !slices.Contains(names, name) {
			return fmt.Errorf("tools: %q is none of %v", name, names)
		}
	}
	return nil
}

// view shows some of the offer's databases.
func (o Offer) view(databases gateway.Set) *view {
	v := &view{databases: databases}
	dialect, placeholders := v.dialect()
	for _, t := range tools(dialect, placeholders, databases.Level()) {
		if len(o.Databases) > 1 {
			t = t.choosing(databases)
		}
		v.tools = append(v.tools, t)
	}
	for _, q := range o.Queries {
		if q.Database = o.Databases.Find(q.Database).Name(); databases.Find(q.Database) != nil {
			v.tools = append(v.tools, saved(q))
		}
	}
	v.tools = slices.DeleteFunc(v.tools, func(t tool) bool { return len(o.Tools) > 0 && !slices.Contains(o.Tools, t.operation.Name()) })
	return v
}

// anonymous is the caller until a token or the client itself gives a name.
const anonymous = "unknown"

// A visit is one request's view, and the name under which it is audited.
type visit struct {
	*view
	caller string
}

type visitKey struct{}

func visitIn(ctx context.Context) visit { return ctx.Value(visitKey{}).(visit) }

// visit looks a token up again for each request, since a stream can outlive it.
func (e *edition) visit(ctx context.Context, request mcp.Request) (visit, error) {
	v := visit{e.full, anonymous}
	if who := identityIn(ctx); who != nil && who.name != "" {
		if v = (visit{e.viewOf(who), who.name}); v.view == nil {
			return v, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the token has been withdrawn"}
		}
	} else if session, ok := request.GetSession().(*mcp.ServerSession); ok {
		if opening := session.InitializeParams(); opening != nil && opening.ClientInfo != nil && opening.ClientInfo.Name != "" {
			v.caller = opening.ClientInfo.Name
		}
	}
	return v, nil
}

// viewOf returns nil for a token that the edition does not have.
func (e *edition) viewOf(who *identity) *view {
	if who.digest == nil {
		return e.full
	}
	if t := e.token(*who.digest); t != nil {
		return t.view
	}
	return nil
}
