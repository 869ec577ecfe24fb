// Package cli is the command line: its commands, and what they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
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

	Serve serveCommand `cmd:"" default:"withargs" help:"Serve databases over MCP. This is the default."`
	Demo  demoCommand  `cmd:"" help:"Tour the bundled shop database through an MCP client."`
}

// A program is what every command is given.
type program struct {
	config.Config
	drivers []engine.Driver
	// chosen remembers each DATABASE's driver. To tell again, a driver would open and close
	// the file, and with that the process would lose every lock that it holds on it.
	chosen map[string]int
	// load reads the settings anew.
	load func() (config.Config, error)
}

// A usageError is the user's to mend by changing the command line.
type usageError struct{ error }

// Run carries out a command line and returns the exit status. A DATABASE goes to the first driver that accepts it.
func Run(args []string, drivers ...engine.Driver) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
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
	given := config.GivenIn(command)
	p := &program{drivers: drivers, chosen: map[string]int{}, load: func() (config.Config, error) { return config.Load(line.Flags, given) }}
	if p.Config, err = p.load(); err != nil {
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
