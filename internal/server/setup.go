package server

import (
	"context"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/config"
	"sqlward/internal/export"
	"sqlward/internal/server/auth"
	"sqlward/internal/tools"
)

// A Setup is all that a server serves.
type Setup struct {
	// Menu is for stdio, and for callers whom no token narrows.
	Menu   *tools.Menu
	Tokens []config.Token
	// Exports is the folder that the menu's export tool writes to, if it has one.
	Exports export.Folder
}

// An activeSetup is a setup that is being served.
type activeSetup struct {
	menu       *tools.Menu
	exports    export.Folder
	tokens     auth.Tokens
	tokenMenus map[auth.Digest]*tools.Menu
	// users counts the requests under way.
	users sync.WaitGroup
	// replaced is closed once another setup is served.
	replaced chan struct{}
}

// activate makes each token's menu.
func (s Setup) activate() (*activeSetup, error) {
	tokens, err := auth.NewTokens(s.Tokens)
	if err != nil {
		return nil, err
	}
	active := &activeSetup{menu: s.Menu, exports: s.Exports, tokens: tokens, tokenMenus: map[auth.Digest]*tools.Menu{}, replaced: make(chan struct{})}
	for _, token := range s.Tokens {
		databases, err := databasesOf(token, s.Menu.Databases())
		if err != nil {
			return nil, err
		}
		active.tokenMenus[auth.DigestOf(token.Secret)] = s.Menu.Narrow(databases)
	}
	return active, nil
}

func databasesOf(token config.Token, all tools.Databases) (tools.Databases, error) {
	for _, name := range token.Databases {
		if name == "" || all.Find(name) == nil {
			return nil, fmt.Errorf("tokens.%s: there is no database called %q", token.Name, name)
		}
	}
	var databases tools.Databases
	for _, g := range all {
		if token.MayUse(g.Name()) {
			databases = append(databases, g.Narrow(token.Limits))
		}
	}
	return databases, nil
}

// menuOf returns nil for a token that the setup does not have.
func (s *activeSetup) menuOf(who auth.Identity) *tools.Menu {
	if who.Token == (auth.Digest{}) {
		return s.menu
	}
	return s.tokenMenus[who.Token]
}

// A caller is who made a request.
type caller struct {
	// name is for the audit log.
	name string
	// account is the same, if a token proves it.
	account string
	menu    *tools.Menu
}

type callerKey struct{}

func callerIn(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// callerOf looks a token up again for each request, since a stream can outlive it.
func (s *activeSetup) callerOf(ctx context.Context, request mcp.Request) (caller, error) {
	from := senderIn(ctx)
	if from == nil || from.identity.Name == "" {
		return caller{name: clientName(request), menu: s.menu}, nil
	}
	menu := s.menuOf(from.identity)
	if menu == nil {
		return caller{}, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the token has been withdrawn"}
	}
	return caller{name: from.identity.Name, account: from.identity.Name, menu: menu}, nil
}

// clientName is the name that a client gives itself.
func clientName(request mcp.Request) string {
	if named, ok := request.(interface{ ClientInfo() *mcp.Implementation }); ok {
		if client := named.ClientInfo(); client != nil && client.Name != "" {
			return client.Name
		}
	}
	return "unknown"
}

func (c caller) origin(database string) tools.Origin {
	return tools.Origin{Caller: c.name, Account: c.account, Databases: c.menu.Databases(), Database: database}
}
