// Package cli is the command line: its commands, and what they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/alecthomas/kong"

	"sqlward/internal/config"
	"sqlward/internal/engine"
)

// The exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

type commandLine struct {
	config.Flags
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve serveCommand `cmd:"" default:"withargs" help:"Serve a database over MCP on stdio. This is the default."`
	Demo  demoCommand  `cmd:"" help:"Tour the bundled shop database through an MCP client."`
}

// A program is what every command is given.
type program struct {
	config.Config
	drivers []engine.Driver
}

// A usageError is the user's to mend by changing the command line.
type usageError struct{ error }

// Run carries out a command line and returns the exit status. A DATABASE goes to the first driver that accepts it.
func Run(args []string, drivers ...engine.Driver) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := run(ctx, args, drivers)
	if err == nil {
		return 0
	}
	message := err.Error()
	if coded, ok := errors.AsType[*engine.Error](err); ok && coded.Hint != "" {
		message += ". " + coded.Hint
	}
	fmt.Fprintln(os.Stderr, "sqlward:", oneLine(engine.Redact(message)))
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}

func run(ctx context.Context, args []string, drivers []engine.Driver) error {
	var line commandLine
	parser := kong.Must(&line,
		kong.Name("sqlward"),
		kong.Description("Let an AI agent work with a SQL database, safely, over the Model Context Protocol."),
		kong.DefaultEnvars("SQLWARD"),
		kong.Vars{"version": version()},
		kong.BindFor(ctx),
	)
	command, err := parser.Parse(args)
	if err != nil {
		return usageError{err}
	}
	p := &program{drivers: drivers}
	if p.Config, err = line.Config(); err != nil {
		return usageError{err}
	}
	return command.Run(p)
}

// oneLine keeps text from the command line or a database from moving the cursor.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// open returns the one database that the DATABASE arguments form. No error quotes an argument, which may hold a password.
func (p *program) open(targets ...string) (engine.Engine, error) {
	chosen := -1
	for i, target := range targets {
		at := slices.IndexFunc(p.drivers, func(driver engine.Driver) bool { return driver.Accepts(target) })
		if at < 0 {
			return nil, usageError{errors.New("DATABASE is neither a file's path nor a kind of URL that sqlward knows; see sqlward --help")}
		}
		if i > 0 && (at != chosen || !p.drivers[at].Gathers) {
			return nil, usageError{errors.New("name one DATABASE; a path with spaces needs quotes")}
		}
		chosen = at
	}
	e, err := p.drivers[chosen].Open(targets, p.Engine)
	if err != nil {
		return nil, usageError{err}
	}
	return e, nil
}
