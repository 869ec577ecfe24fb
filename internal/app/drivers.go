package app

import (
	"errors"
	"slices"

	"sqlward/internal/config"
	"sqlward/internal/engine"
)

// Drivers turn DATABASE arguments into engines. An argument goes to the first driver that accepts it.
type Drivers struct {
	all []engine.Driver
	// chosen remembers each argument's driver. To tell again, a driver would open and close
	// the file, and with that the process would lose every lock that it holds on it.
	chosen map[string]*engine.Driver
}

// NewDrivers returns drivers that are for one goroutine at a time.
func NewDrivers(all ...engine.Driver) *Drivers {
	return &Drivers{all: all, chosen: map[string]*engine.Driver{}}
}

// driverFor returns nil if none accepts the target.
func (d *Drivers) driverFor(target string) *engine.Driver {
	driver, known := d.chosen[target]
	if known {
		return driver
	}
	if at := slices.IndexFunc(d.all, func(driver engine.Driver) bool { return driver.Accepts(target) }); at >= 0 {
		driver = &d.all[at]
	}
	d.chosen[target] = driver
	return driver
}

// Open returns the one database that targets form. No error quotes one, since it may hold a password.
func (d *Drivers) Open(options engine.Options, targets ...string) (engine.Engine, error) {
	driver := d.driverFor(targets[0])
	if driver == nil {
		return nil, errors.New("DATABASE is neither a file that exists nor a kind of URL that sqlward knows; " +
			"write a server as postgres://USER:PASSWORD@HOST:PORT/NAME, mysql://USER:PASSWORD@HOST:PORT/NAME, libsql://HOST or trino://USER@HOST:PORT/CATALOG")
	}
	if len(d.Group(config.Database{}, targets)) > 1 {
		return nil, errors.New("only data files can form one database together")
	}
	if !driver.Remote && options.Route.SSH+options.Route.PasswordCommand != "" {
		return nil, errors.New("--ssh and --password-command are for a database server; a file must be on this machine")
	}
	return driver.Open(targets, options)
}

// Group makes a database of each DATABASE argument, but only one of all the data files. With none, it takes those of the settings.
func (d *Drivers) Group(settings config.Database, targets []string) []config.Database {
	if len(targets) == 0 {
		targets = settings.Targets
	}
	settings.Targets = nil
	var databases []config.Database
	for _, target := range targets {
		driver := d.driverFor(target)
		at := slices.IndexFunc(databases, func(db config.Database) bool {
			return driver != nil && driver.Gathers && d.driverFor(db.Targets[0]) == driver
		})
		if at < 0 {
			at = len(databases)
			databases = append(databases, settings)
		}
		databases[at].Targets = append(databases[at].Targets, target)
	}
	return databases
}
