// Package config turns flags, environment variables and the configuration file into one validated value.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// The values of --audit-log that are not paths.
const (
	AuditToStderr = "-"
	AuditOff      = "off"
)

const (
	// minReplyBytes leaves room for the longest error.
	minReplyBytes  = 500
	maxConnections = 1000
)

// Config is the settings, checked.
type Config struct {
	// File is the path of the configuration file, if there is one.
	File string
	// Default is for DATABASE arguments. Its Targets are the file's key database, which they replace.
	Default   Database
	Databases []Database
	Queries   []Query
	// Tools, if not empty, names all that may be listed.
	Tools  []string
	Tokens []Token
	HTTP   HTTP
	Logs   Logs
}

// A Database is how to reach one database, and the rules for it.
type Database struct {
	// Targets are DATABASE arguments. Only data files come several to a database.
	Targets []string
	Engine  engine.Options
	Gateway gateway.Settings
}

// Logs tells where records and diagnostics go.
type Logs struct {
	// Audit is a path, AuditToStderr or AuditOff. AuditChosen is false if it is the default.
	Audit       string
	AuditChosen bool
	File        string
	Level       slog.Level
}

// Check turns flags alone into a Config. Its error names the flag at fault.
func (f Flags) Check() (Config, error) {
	c := Config{File: f.Config, Tools: f.Tools, Logs: Logs{
		Audit:       cmp.Or(f.AuditLog, filepath.Join(xdg.StateHome, "sqlward", "audit.jsonl")),
		AuditChosen: f.AuditLog != "",
		File:        f.LogFile,
		Level:       f.LogLevel,
	}}
	if f.Token != "" {
		c.Tokens = []Token{FullToken(f.Token)}
	}
	var databaseErr, httpErr error
	c.Default, databaseErr = f.database()
	c.HTTP, httpErr = f.http()
	return c, cmp.Or(databaseErr, httpErr)
}

func (f Flags) database() (Database, error) {
	lists := policy.Lists{Allow: f.Allow, Deny: f.Deny, DenyColumn: f.DenyColumn, AllowFunction: f.AllowFunction, Require: f.Require}
	if f.AllowAll {
		lists.Allow = append(lists.Allow, "*")
	}
	rules, err := policy.NewRules(lists)
	writes, writesErr := policy.NewWriteRules(f.level(), f.MaxAffected, f.Restrict, f.Permit)
	err = cmp.Or(err, writesErr,
		atLeast("--max-affected", f.MaxAffected, 0),
		atLeast("--default-rows", f.DefaultRows, 1),
		atLeast("--max-rows", f.MaxRows, 1),
		atLeast("--max-bytes", f.MaxBytes, minReplyBytes),
		atLeast("--timeout", f.Timeout, time.Millisecond),
		atLeast("--connect-timeout", f.ConnectTimeout, time.Millisecond),
		atLeast("--retry-interval", f.RetryInterval, time.Millisecond),
		atLeast("--min-connections", f.MinConnections, 0),
		atLeast("--max-connections", f.MaxConnections, max(f.MinConnections, 1)),
		atLeast("--max-queue", f.MaxQueue, 1),
	)
	if err == nil && f.MaxConnections > maxConnections {
		err = fmt.Errorf("--max-connections must be at most %d", maxConnections)
	}
	pool := gateway.PoolSettings{Min: f.MinConnections, Max: f.MaxConnections, ConnectTimeout: f.ConnectTimeout, RetryInterval: f.RetryInterval}
	if f.HTTP != "" {
		pool.MaxWaiting = f.MaxQueue
	}
	return Database{
		Engine: engine.Options{Schema: f.Schema, OtherSchemas: rules.NamesSchemas(), Writable: f.level() > policy.ReadOnly, AuthToken: f.AuthToken, Timeout: f.Timeout},
		Gateway: gateway.Settings{
			Rules:    rules,
			Writes:   writes,
			Rows:     policy.RowLimits{Default: f.DefaultRows, Max: f.MaxRows},
			MaxBytes: f.MaxBytes,
			Format:   f.Format,
			Timeout:  f.Timeout,
			Pool:     pool,
			Notes:    f.Notes,
		},
	}, err
}

func (f Flags) level() policy.Level {
	switch {
	case f.WriteSchema:
		return policy.WriteSchema
	case f.Write:
		return policy.WriteRows
	default:
		return policy.ReadOnly
	}
}

func atLeast[T int | int64 | time.Duration](flag string, value, least T) error {
	if value < least {
		return fmt.Errorf("%s must be at least %v", flag, least)
	}
	return nil
}

// unless returns an error with the message if a condition does not hold.
func unless(holds bool, message string) error {
	if holds {
		return nil
	}
	return errors.New(message)
}
