// Package app opens the logs and databases of a configuration, serves them, reloads them and shuts them down.
package app

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync/atomic"

	"sqlward/internal/config"
	"sqlward/internal/engine/address"
	"sqlward/internal/journal"
	"sqlward/internal/server"
	"sqlward/internal/tools"
	"sqlward/internal/tracing"
)

// Options are what an app needs beside its configuration.
type Options struct {
	Drivers *Drivers
	Version string
	// Beside returns the databases that come from the command line, not from the file.
	Beside func(config.Config) []config.Database
	// Load reads the configuration anew.
	Load func() (config.Config, error)
}

// An App is a server with its logs and its open databases.
type App struct {
	Server *server.Server
	// RandomToken is set if HTTP is served and the owner chose no way to let callers in.
	RandomToken string

	// started is the configuration at the start, whose HTTP and log settings stay in force.
	started   config.Config
	options   Options
	logs      *logs
	traces    *tracing.Sender
	journal   *journal.Journal
	databases openDatabases
	// longestCall is the longest timeout that has been in force, which a shutdown may have to wait out.
	longestCall atomic.Int64
}

// Open does not wait for any database. Its errors are the owner's to mend.
func Open(c config.Config, options Options) (*App, error) {
	logs, err := openLogs(c.Logs)
	if err != nil {
		return nil, err
	}
	a := &App{started: c, options: options, logs: logs, traces: tracing.Start(options.Version, logs.diagnostics), journal: journal.Open(c.StateFolder)}
	if c.HTTP.Address != "" && !c.HTTP.NoAuth && !c.HTTP.OAuth.On() && len(c.Tokens) == 0 {
		a.RandomToken = rand.Text()
	}
	if err := a.apply(c); err != nil {
		a.traces.Close()
		logs.close()
		return nil, err
	}
	return a, nil
}

// Databases returns those that are open. It must not be called during a reload.
func (a *App) Databases() tools.Databases { return a.databases.gateways() }

// Close leaves nothing running.
func (a *App) Close() {
	a.databases.closeAllBut(nil)
	// Calls end when their databases close, and must then still be audited.
	a.Server.Wait()
	_ = a.journal.Close() // all that it was given is on disk
	a.traces.Close()
	a.logs.close()
}

// reload keeps the old settings unless all of the new ones are good.
func (a *App) reload() {
	log := a.logs.diagnostics
	c, err := a.options.Load()
	if err == nil {
		err = a.apply(c)
	}
	if err != nil {
		log.Error("the configuration was not reloaded, and the old one stays", "cause", address.Redact(err.Error()))
		return
	}
	if !reflect.DeepEqual(c.HTTP, a.started.HTTP) || c.Logs != a.started.Logs {
		log.Warn("changes to the HTTP and log settings need a restart")
	}
	log.Info("the configuration was reloaded")
}

// apply opens what a configuration needs and serves it. It then closes what is left unused, whether old or new.
func (a *App) apply(c config.Config) error {
	if a.started.HTTP.NoAuth && slices.ContainsFunc(c.Tokens, config.Token.Named) {
		return errors.New("--no-auth would let anyone past the limits of the tokens; leave out one or the other")
	}
	if c.Exports.Path != "" {
		// It is made first, since it may be a DATABASE too.
		if err := os.MkdirAll(c.Exports.Path, 0o700); err != nil {
			return fmt.Errorf("--export-dir: %w", err)
		}
	}
	opened, err := a.openAll(slices.Concat(c.Databases, a.options.Beside(c)))
	if err == nil {
		err = a.publish(c, opened)
	}
	if err != nil {
		opened.closeAllBut(a.databases)
		return err
	}
	a.databases.closeAllBut(opened)
	a.databases = opened
	return nil
}

// publish returns once the calls under any earlier configuration have ended.
func (a *App) publish(c config.Config, databases openDatabases) error {
	exports := tools.Exports(c.Exports, databases.reading(c.Exports.Path))
	menu, err := tools.NewMenu(databases.gateways(), c.Queries, c.Tools, slices.Concat(exports, tools.Diagnosis(c.Diagnose))...)
	if err != nil {
		return err
	}
	setup := server.Setup{Menu: menu, Tokens: c.Tokens, Exports: c.Exports}
	if a.RandomToken != "" && len(c.Tokens) == 0 {
		setup.Tokens = []config.Token{config.FullToken(a.RandomToken)}
	}
	if a.Server != nil {
		return a.Server.Replace(setup)
	}
	a.Server, err = server.New(setup, a.options.Version, c.File != "")
	return err
}
