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

	"sqlward/internal/app"
	"sqlward/internal/config"
	"sqlward/internal/diagnose"
	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
)

// The exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
	// exitRefused is for SQL that the guard stopped, and exitUnavailable for a database that could not answer.
	exitRefused     = 3
	exitUnavailable = 4
	// exitWarning and exitCritical tell the worst that a diagnosis has found.
	exitWarning  = 5
	exitCritical = 6
)

type commandLine struct {
	config.Flags
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve serveCommand `cmd:"" default:"withargs" help:"Serve databases over MCP. This is the default."`
	Demo  demoCommand  `cmd:"" help:"Tour the bundled shop database through an MCP client."`

	Query      queryCommand      `cmd:"" help:"Run one guarded query, and show it as a table."`
	Check      checkCommand      `cmd:"" help:"Tell whether a database connects, what is exposed, and whether the account is too powerful."`
	Diagnose   diagnoseCommand   `cmd:"" help:"Tell what is wrong with a database, and how to mend it."`
	History    historyCommand    `cmd:"" help:"List the calls and writes in the audit log."`
	Approve    approveCommand    `cmd:"" help:"Show a write that waits for a person, and ask whether it may run."`
	Undo       undoCommand       `cmd:"" help:"Show what taking a write back would do, and ask whether to."`
	Connect    connectCommand    `cmd:"" help:"Print the configuration for an MCP client."`
	Completion completionCommand `cmd:"" help:"Print shell completion."`
}

// A usageError is the user's to mend by changing the command line.
type usageError struct{ error }

// A shownError has been told already, and only sets the exit status.
type shownError struct{ cause error }

func (e shownError) Error() string { return e.cause.Error() }
func (e shownError) Unwrap() error { return e.cause }

// Run carries out a command line and returns the exit status. A DATABASE goes to the first driver that accepts it.
func Run(args []string, drivers ...engine.Driver) int {
	tuneCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := run(ctx, args, drivers)
	if err == nil {
		return 0
	}
	if _, shown := errors.AsType[shownError](err); !shown {
		fmt.Fprintln(os.Stderr, "sqlward:", explanation(err))
	}
	return exitStatus(err)
}

// heapFloor is never touched, and so takes no memory. The collector counts it all the same.
var heapFloor []byte //nolint:unused // it only has to be reachable

// tuneCollector lets 16 MB of garbage gather, since every call makes some. Beyond that, the heap grows by a quarter of what is live.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		heapFloor = make([]byte, 64<<20)
		debug.SetGCPercent(25)
	}
}

// explanation is one line, with the hint and without any password.
func explanation(err error) string {
	message := err.Error()
	if coded, ok := errors.AsType[*engine.Error](err); ok && coded.Hint != "" {
		message += ". " + coded.Hint
	}
	return oneLine(address.Redact(message))
}

func exitStatus(err error) int {
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	worst, _ := errors.AsType[unhealthy](err)
	coded, ok := errors.AsType[*engine.Error](err)
	switch {
	case worst == unhealthy(diagnose.Warning):
		return exitWarning
	case worst == unhealthy(diagnose.Critical):
		return exitCritical
	case ok && coded.Code == engine.StatementRefused:
		return exitRefused
	case ok && (coded.Code == engine.Unavailable || coded.Code == engine.Timeout || coded.Code == engine.Busy):
		return exitUnavailable
	default:
		return exitFailure
	}
}

func parse(ctx context.Context, args []string) (*commandLine, *kong.Context, error) {
	line := &commandLine{}
	parser := kong.Must(line,
		kong.Name("sqlward"),
		kong.Description("Let an AI agent work with a SQL database, safely, over the Model Context Protocol."),
		kong.DefaultEnvars("SQLWARD"),
		kong.Vars{"version": version()},
		kong.BindFor(ctx),
		kong.Help(help),
	)
	command, err := parser.Parse(flagsFirst(args, parser.Model))
	return line, command, err
}

func run(ctx context.Context, args []string, drivers []engine.Driver) error {
	line, command, err := parse(ctx, args)
	if err == nil && line.EnvFile != "" {
		if err := config.LoadEnvFile(line.EnvFile); err != nil {
			return usageError{err}
		}
		// Its variables may set flags.
		line, command, err = parse(ctx, args)
	}
	if err != nil {
		return usageError{withoutSecrets(err, args)}
	}
	given := config.GivenIn(command)
	p := &program{given: given, drivers: app.NewDrivers(drivers...)}
	p.load = func() (config.Config, error) { return config.Load(line.Flags, given) }
	p.config, err = p.load()
	if err != nil {
		return usageError{withoutSecrets(err, args)}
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

// release is set by the linker.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
