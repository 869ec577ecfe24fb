// Package config turns flags and environment variables into one validated value.
package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// Flags are the settings as given. The tags are for kong, which also reads SQLWARD_MAX_ROWS for --max-rows, and so on.
type Flags struct {
	Allow         []string `group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Expose only these tables and views. Patterns take *."`
	AllowAll      bool     `group:"Exposure" help:"Expose every table. A PostgreSQL server exposes none until told to."`
	Deny          []string `group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Hide these tables and views."`
	DenyColumn    []string `group:"Exposure" sep:"none" placeholder:"TABLE.COLUMN,..." help:"Hide these columns."`
	AllowFunction []string `group:"Exposure" sep:"none" placeholder:"NAME,..." help:"Allow these functions beyond the safe ones."`
	Schema        string   `group:"Exposure" placeholder:"NAME" help:"Where unqualified names resolve."`
	Notes         string   `group:"Exposure" placeholder:"TEXT" help:"What the agent should know about the data."`

	Write       bool     `group:"Writes" help:"Add write_query."`
	WriteSchema bool     `group:"Writes" help:"Add create_table, alter_table and migrate too."`
	MaxAffected int64    `group:"Writes" default:"100" help:"Most existing rows that a call may change unless it says how many."`
	Restrict    []string `group:"Writes" sep:"none" placeholder:"OPERATION,..." help:"Refuse these operations, beside drop_table and truncate."`
	Permit      []string `group:"Writes" sep:"none" placeholder:"OPERATION,..." help:"Allow drop_table or truncate."`

	DefaultRows int           `group:"Replies" default:"100" help:"Rows in a page when the call does not say."`
	MaxRows     int           `group:"Replies" default:"10000" help:"Most rows in a page."`
	MaxBytes    int           `group:"Replies" default:"24000" help:"Most bytes in a reply."`
	Format      result.Format `group:"Replies" default:"rows" enum:"rows,objects,table" help:"Shape of a result: ${enum}."`
	Timeout     time.Duration `group:"Replies" default:"30s" help:"Time allowed for a call."`

	AuthToken      string        `group:"Connections" placeholder:"TOKEN" help:"For libSQL and Turso. LIBSQL_AUTH_TOKEN keeps it out of the process list."`
	ConnectTimeout time.Duration `group:"Connections" default:"30s" help:"How long a lost connection is retried."`
	RetryInterval  time.Duration `group:"Connections" default:"5s" help:"Longest wait between two tries."`
	MinConnections int           `group:"Connections" default:"1" help:"Connections kept open."`
	MaxConnections int           `group:"Connections" default:"10" help:"Most connections at once."`

	AuditLog string     `group:"Logs" placeholder:"PATH" help:"Where calls are recorded: a path, - for stderr, or off."`
	LogFile  string     `group:"Logs" placeholder:"PATH" help:"Also write diagnostics here."`
	LogLevel slog.Level `group:"Logs" default:"info" help:"error, warn, info or debug."`
}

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
	Gateway gateway.Settings
	Engine  engine.Options
	// AuditLog is a path, AuditToStderr or AuditOff. AuditChosen is false if it is the default.
	AuditLog    string
	AuditChosen bool
	LogFile     string
	LogLevel    slog.Level
}

// Config checks the flags. Its error names the flag at fault.
func (f Flags) Config() (Config, error) {
	lists := policy.Lists{Allow: f.Allow, Deny: f.Deny, DenyColumn: f.DenyColumn, AllowFunction: f.AllowFunction}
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
	)
	if err == nil && f.MaxConnections > maxConnections {
		err = fmt.Errorf("--max-connections must be at most %d", maxConnections)
	}
	return Config{
		Gateway: gateway.Settings{
			Rules:    rules,
			Writes:   writes,
			Rows:     policy.RowLimits{Default: f.DefaultRows, Max: f.MaxRows},
			MaxBytes: f.MaxBytes,
			Format:   f.Format,
			Timeout:  f.Timeout,
			Pool:     gateway.PoolSettings{Min: f.MinConnections, Max: f.MaxConnections, ConnectTimeout: f.ConnectTimeout, RetryInterval: f.RetryInterval},
			Notes:    f.Notes,
		},
		Engine:      engine.Options{Schema: f.Schema, Writable: f.level() > policy.ReadOnly, AuthToken: f.AuthToken, Timeout: f.Timeout},
		AuditLog:    cmp.Or(f.AuditLog, filepath.Join(xdg.StateHome, "sqlward", "audit.jsonl")),
		AuditChosen: f.AuditLog != "",
		LogFile:     f.LogFile,
		LogLevel:    f.LogLevel,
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
