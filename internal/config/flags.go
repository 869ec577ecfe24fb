package config

import (
	"log/slog"
	"time"

	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// Flags declares every setting once. The toml tag is its key in the file, which is its flag with _ for -.
// The other tags are for kong, which also reads SQLWARD_MAX_ROWS for --max-rows, and so on.
type Flags struct {
	Config  Path `placeholder:"FILE" help:"Read settings, databases, saved queries and tokens from this TOML file."`
	EnvFile Path `placeholder:"FILE" help:"Take variables from this file, and its DATABASE_URL if no DATABASE is given."`
	DatabaseFlags
	ServerFlags
}

// DatabaseFlags are those that the file can also set for one database.
type DatabaseFlags struct {
	Allow         List            `toml:"allow" group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Expose only these tables and views. Patterns take *."`
	AllowAll      Switch          `toml:"allow_all" group:"Exposure" help:"Expose every table. A database server exposes none until told to."`
	Deny          List            `toml:"deny" group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Hide these tables and views."`
	DenyColumn    List            `toml:"deny_column" group:"Exposure" sep:"none" placeholder:"TABLE.COLUMN,..." help:"Hide these columns."`
	AllowFunction List            `toml:"allow_function" group:"Exposure" sep:"none" placeholder:"NAME,..." help:"Allow these functions beyond the safe ones."`
	Schema        Setting[string] `toml:"schema" group:"Exposure" placeholder:"NAME" help:"Where unqualified names resolve."`
	Notes         Setting[string] `toml:"notes" group:"Exposure" placeholder:"TEXT" help:"What the agent should know about the data."`
	Encoding      Setting[string] `toml:"encoding" group:"Exposure" placeholder:"NAME" help:"Encoding of data files that are not UTF-8, such as windows-1252."`
	Require       List            `toml:"require" group:"Exposure" sep:"none" placeholder:"TABLE[.COLUMN],..." help:"Serve nothing unless these are there."`

	Write       Switch       `toml:"write" group:"Writes" help:"Add write_query."`
	WriteSchema Switch       `toml:"write_schema" group:"Writes" help:"Add create_table, alter_table and migrate too."`
	MaxAffected Setting[int] `toml:"max_affected" group:"Writes" default:"100" help:"Most existing rows that a call may change unless it says how many."`
	Restrict    List         `toml:"restrict" group:"Writes" sep:"none" placeholder:"OPERATION,..." help:"Refuse these operations, beside those of --permit."`
	Permit      List         `toml:"permit" group:"Writes" sep:"none" placeholder:"OPERATION,..." help:"Allow drop_table, truncate, routines, extensions or grants."`

	Approve  Setting[policy.Approval] `toml:"approve" group:"Writes" default:"irreversible" help:"Which writes a person must agree to: irreversible, large, always or never."`
	UndoKeep Setting[Span]            `toml:"undo_keep" group:"Writes" default:"7d" help:"How long a write can be undone. 0 turns undo off."`

	DefaultRows Setting[int]           `toml:"default_rows" group:"Replies" default:"100" help:"Rows in a page when the call does not say."`
	MaxRows     Setting[int]           `toml:"max_rows" group:"Replies" default:"10000" help:"Most rows in a page."`
	MaxBytes    Setting[int]           `toml:"max_bytes" group:"Replies" default:"24000" help:"Most bytes in a reply."`
	Format      Setting[result.Format] `toml:"format" group:"Replies" default:"rows" help:"Shape of a result: rows, objects or table."`
	Timeout     Setting[time.Duration] `toml:"timeout" group:"Replies" default:"30s" help:"Time allowed for a call."`
	MaxScan     Setting[Size]          `toml:"max_scan" group:"Replies" placeholder:"SIZE" help:"On Trino, the most bytes that a query may scan."`
	WarnTime    Setting[Span]          `toml:"warn_time" group:"Replies" default:"100ms" help:"Time allowed for each check behind a query's warnings. 0 turns them off."`

	SSH             Setting[string]        `toml:"ssh" group:"Connections" name:"ssh" placeholder:"[USER@]HOST" help:"Reach the server through this host, as ssh would."`
	SSHConfig       Setting[Path]          `toml:"ssh_config" group:"Connections" name:"ssh-config" placeholder:"FILE" help:"Use this in the place of ~/.ssh/config."`
	PasswordCommand Setting[string]        `toml:"password_command" group:"Connections" placeholder:"COMMAND" help:"Run this for each new connection's password or token."`
	AuthToken       Setting[string]        `toml:"auth_token" group:"Connections" placeholder:"TOKEN" help:"For libSQL, Turso and Trino. SQLWARD_AUTH_TOKEN keeps it out of the process list."`
	ConnectTimeout  Setting[time.Duration] `toml:"connect_timeout" group:"Connections" default:"30s" help:"How long a lost connection is retried."`
	RetryInterval   Setting[time.Duration] `toml:"retry_interval" group:"Connections" default:"5s" help:"Longest wait between two tries."`
	MinConnections  Setting[int]           `toml:"min_connections" group:"Connections" default:"1" help:"Connections kept open."`
	MaxConnections  Setting[int]           `toml:"max_connections" group:"Connections" default:"10" help:"Most connections at once."`
	MaxQueue        Setting[int]           `toml:"max_queue" group:"Connections" default:"256" help:"Most HTTP calls that may wait for a connection."`
}

// ServerFlags are those that hold for the whole process.
type ServerFlags struct {
	Tools List `toml:"tools" group:"Exposure" placeholder:"NAME,..." help:"List only these tools."`

	Diagnose Switch `toml:"diagnose" group:"Exposure" help:"Add diagnose and suggest_indexes, which also tell of the server and its other sessions."`

	ExportDir Setting[Path] `toml:"export_dir" group:"Exports" placeholder:"FOLDER" help:"Add export_query, which writes new files here."`
	MaxExport Setting[Size] `toml:"max_export" group:"Exports" default:"1GiB" help:"Most bytes in an exported file."`

	HTTP          Setting[string] `toml:"http" group:"HTTP" placeholder:"ADDR" help:"Serve over HTTP instead of stdio. :8777 means loopback."`
	Token         Setting[string] `toml:"token" group:"HTTP" placeholder:"SECRET" help:"The bearer token. SQLWARD_TOKEN keeps it out of the process list."`
	NoAuth        Switch          `toml:"no_auth" group:"HTTP" help:"Ask for no token. On loopback only."`
	AllowHost     List            `toml:"allow_host" group:"HTTP" placeholder:"NAME,..." help:"Further names by which the server is reached."`
	TLSCert       Setting[Path]   `toml:"tls_cert" group:"HTTP" name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this certificate chain."`
	TLSKey        Setting[Path]   `toml:"tls_key" group:"HTTP" name:"tls-key" placeholder:"FILE" help:"The certificate's private key."`
	OAuthIssuer   List            `toml:"oauth_issuer" group:"HTTP" name:"oauth-issuer" placeholder:"URL,..." help:"Accept JWTs from these issuers. Clients are sent to the first."`
	OAuthAudience List            `toml:"oauth_audience" group:"HTTP" name:"oauth-audience" placeholder:"URL,..." help:"This server's public URL, and any other audience that means it, such as an Entra client ID."`
	OAuthScope    List            `toml:"oauth_scope" group:"HTTP" name:"oauth-scope" placeholder:"SCOPE,..." help:"Scopes that a JWT must have."`
	OAuthRole     List            `toml:"oauth_role" group:"HTTP" name:"oauth-role" placeholder:"ROLE,..." help:"Roles that an application's JWT must have, in place of scopes."`

	AuditLog Setting[Path]       `toml:"audit_log" group:"Logs" placeholder:"PATH" help:"Where calls are recorded: a path, - for stderr, or off."`
	LogFile  Setting[Path]       `toml:"log_file" group:"Logs" placeholder:"PATH" help:"Also write diagnostics here."`
	LogLevel Setting[slog.Level] `toml:"log_level" group:"Logs" default:"info" help:"error, warn, info or debug."`
}
