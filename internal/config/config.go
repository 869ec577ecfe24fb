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
	"sqlward/internal/export"
	"sqlward/internal/gateway"
	"sqlward/internal/lazy"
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
	// Exports has no path unless agents may export.
	Exports  export.Folder
	Diagnose bool
	// StateFolder holds the journal and, by default, the audit log.
	StateFolder string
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
	database, err := f.database()
	if err != nil {
		return Config{}, err
	}
	http, err := f.http()
	if err != nil {
		return Config{}, err
	}
	c := Config{File: string(f.Config), Default: database, Tools: f.Tools.names(), HTTP: http, Logs: f.logs(), StateFolder: stateFolder()}
	c.Diagnose = f.Diagnose.value
	c.Exports, err = f.exports()
	if err != nil {
		return Config{}, err
	}
	if f.Token.value != "" {
		c.Tokens = []Token{FullToken(f.Token.value)}
	}
	return c, nil
}

func stateFolder() string { return filepath.Join(xdg.StateHome, "sqlward") }

// exports makes the path absolute, since an agent is told it and may work in another folder.
func (f ServerFlags) exports() (folder export.Folder, err error) {
	folder.MaxBytes = int64(f.MaxExport.value)
	if f.ExportDir.value != "" {
		folder.Path, err = filepath.Abs(string(f.ExportDir.value))
	}
	return folder, err
}

func (f ServerFlags) logs() Logs {
	return Logs{
		Audit:       cmp.Or(string(f.AuditLog.value), filepath.Join(stateFolder(), "audit.jsonl")),
		AuditChosen: f.AuditLog.value != "",
		File:        string(f.LogFile.value),
		Level:       f.LogLevel.value,
	}
}

func (f Flags) database() (Database, error) {
	level := writeLevel(f.Write.value, f.WriteSchema.value)
	rules, rulesErr := f.rules()
	writes, writesErr := policy.NewWriteRules(level, int64(f.MaxAffected.value), f.Restrict.values(), f.Permit.values())
	encoding, encodingErr := encodingName("--encoding", f.Encoding.value)
	if err := cmp.Or(rulesErr, writesErr, encodingErr, f.checkLimits(), f.checkSSH()); err != nil {
		return Database{}, err
	}
	writes.Approve = f.Approve.value
	return Database{
		Engine: engine.Options{
			Schema:           f.Schema.value,
			Schemas:          rules.Schemas(),
			MaxScan:          int64(f.MaxScan.value),
			Writable:         level > policy.ReadOnly,
			AuthToken:        f.AuthToken.value,
			Route:            engine.RouteSettings{SSH: f.SSH.value, SSHConfig: string(f.SSHConfig.value), PasswordCommand: f.PasswordCommand.value},
			Timeout:          f.Timeout.value,
			Encoding:         encoding,
			RulesNameColumns: rules.NamesColumns(),
		},
		Gateway: gateway.Settings{
			Rules:    rules,
			Writes:   writes,
			Rows:     policy.RowLimits{Default: f.DefaultRows.value, Max: f.MaxRows.value},
			MaxBytes: f.MaxBytes.value,
			Format:   f.Format.value,
			Timeout:  f.Timeout.value,
			WarnTime: time.Duration(f.WarnTime.value),
			Pool:     f.pool(),
			UndoKeep: time.Duration(f.UndoKeep.value),
			Notes:    f.Notes.value,
		},
	}, nil
}

func (f DatabaseFlags) rules() (policy.Rules, error) {
	lists := policy.Lists{
		Allow:         f.Allow.values(),
		Deny:          f.Deny.values(),
		DenyColumn:    f.DenyColumn.values(),
		AllowFunction: f.AllowFunction.values(),
		Require:       f.Require.values(),
	}
	if f.AllowAll.value {
		lists.Allow = append(lists.Allow, "*")
	}
	return policy.NewRules(lists)
}

func (f Flags) pool() gateway.PoolSettings {
	pool := gateway.PoolSettings{
		Min:            f.MinConnections.value,
		Max:            f.MaxConnections.value,
		ConnectTimeout: f.ConnectTimeout.value,
		RetryInterval:  f.RetryInterval.value,
	}
	if f.HTTP.value != "" {
		pool.MaxWaiting = f.MaxQueue.value
	}
	return pool
}

func (f DatabaseFlags) checkLimits() error {
	return cmp.Or(
		atLeast("--max-affected", f.MaxAffected.value, 0),
		atLeast("--default-rows", f.DefaultRows.value, 1),
		atLeast("--max-rows", f.MaxRows.value, 1),
		atLeast("--max-bytes", f.MaxBytes.value, minReplyBytes),
		atLeast("--timeout", f.Timeout.value, time.Millisecond),
		atLeast("--connect-timeout", f.ConnectTimeout.value, time.Millisecond),
		atLeast("--retry-interval", f.RetryInterval.value, time.Millisecond),
		atLeast("--min-connections", f.MinConnections.value, 0),
		atLeast("--max-connections", f.MaxConnections.value, max(f.MinConnections.value, 1)),
		atLeast("--max-queue", f.MaxQueue.value, 1),
		unless(f.MaxConnections.value <= maxConnections, fmt.Sprintf("--max-connections must be at most %d", maxConnections)),
	)
}

// sshHost cannot be taken for an option, and has no place for a password.
var sshHost = lazy.Regexp(`^(ssh://)?([^-\s:/][^\s:/]*@)?(\w[\w.-]*(:\d+)?|\[?[[:xdigit:]:.]+(\](:\d+)?)?)$`)

func (f DatabaseFlags) checkSSH() error {
	if f.SSH.value == "" {
		return unless(f.SSHConfig.value == "" || f.SSH.set, "--ssh-config needs --ssh")
	}
	return unless(sshHost().MatchString(f.SSH.value), "--ssh takes HOST, USER@HOST or USER@HOST:PORT, and no options or password; put those in the SSH configuration")
}

func writeLevel(rows, schema bool) policy.Level {
	switch {
	case schema:
		return policy.WriteSchema
	case rows:
		return policy.WriteRows
	default:
		return policy.ReadOnly
	}
}

func atLeast[T int | time.Duration](flag string, value, least T) error {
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
