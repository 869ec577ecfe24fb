package cli

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/server"
)

type serveCommand struct {
	Database []string `arg:"" optional:"" sep:"none" env:"SQLWARD_DATABASE" help:"A SQLite file, or a postgres:// URL."`
	Demo     bool     `help:"Serve the bundled shop database."`
}

func (c *serveCommand) Run(ctx context.Context, p *program) error {
	tuneCollector()
	// A client that goes away must not kill us before its queries have been stopped.
	signal.Ignore(syscall.SIGPIPE)
	serve := func(s *server.Server) error {
		s.Overlap = useCoresOnDemand()
		in, out := standardStreams()
		return s.ServeStream(ctx, in, out)
	}
	switch {
	case c.Demo && len(c.Database) > 0:
		return usageError{errors.New("give --demo or a DATABASE, not both")}
	case c.Demo:
		return p.withShop(ctx, serve)
	case len(c.Database) == 0:
		return usageError{errors.New("name a DATABASE, or try: sqlward demo")}
	}
	e, err := p.open(c.Database...)
	if err != nil {
		return err
	}
	return p.withServer(e, serve)
}

// withServer runs use with a server for the engine, and leaves nothing running afterwards.
func (p *program) withServer(e engine.Engine, use func(*server.Server) error) error {
	logs, err := p.openLogs()
	if err != nil {
		return usageError{err}
	}
	defer logs.close()
	g, err := gateway.New(e, p.Gateway, logs.audit, logs.diagnostics)
	if err != nil {
		return usageError{err}
	}
	defer g.Close()
	return use(server.New(g, version()))
}
