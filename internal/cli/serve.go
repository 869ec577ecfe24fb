package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"sqlward/internal/app"
)

type serveCommand struct {
	Database []string `arg:"" optional:"" sep:"none" env:"SQLWARD_DATABASE" help:"A SQLite or DuckDB file, data files, or a postgres://, mysql://, libsql:// or trino:// URL."`
	Demo     bool     `help:"Serve the bundled shop database."`
}

func (c *serveCommand) Run(ctx context.Context, p *program) error {
	// A client that goes away must not kill us before its queries have been stopped.
	signal.Ignore(syscall.SIGPIPE)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	serve := func(a *app.App) error {
		return a.WhileReloading(ctx, hangUps, func(ctx context.Context) error {
			if p.config.HTTP.Address == "" {
				return serveStdio(ctx, a)
			}
			return serveHTTP(ctx, a)
		})
	}
	switch {
	case c.Demo && len(c.Database) > 0:
		return usageError{errors.New("give --demo or a DATABASE, not both")}
	case c.Demo:
		return p.withShop(ctx, serve)
	}
	return p.withTargets(c.Database, serve)
}

func serveStdio(ctx context.Context, a *app.App) error {
	if stdinIsTerminal() {
		fmt.Fprintln(os.Stderr, `sqlward: waiting for an MCP client to speak on stdin. To set one up, see "sqlward connect"; to type SQL, "sqlward query". Ctrl-C stops.`)
	}
	in, out := standardStreams()
	return a.Server.ServeStream(ctx, in, out)
}

func serveHTTP(ctx context.Context, a *app.App) error {
	web, err := a.Listen()
	if err != nil {
		return usageError{err}
	}
	if a.RandomToken != "" {
		// This is no log line, which could be kept in a file.
		fmt.Fprintf(os.Stderr, "sqlward: no token was set, so this run's is %s\n", a.RandomToken)
	}
	return a.ServeWeb(ctx, web)
}
