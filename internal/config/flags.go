package config

import (
	"log/slog"
	"time"

	"sqlward/internal/result"
)

// Flags are the settings as given. The tags are for kong, which also reads SQLWARD_MAX_ROWS for --max-rows, and so on.
type Flags struct {
	Config string `placeholder:"FILE" help:"Read settings, databases, saved queries and tokens from this TOML file."`
	DatabaseFlags
	ServerFlags
}

// DatabaseFlags are those that the file can also set for one database.
type DatabaseFlags struct {
	Allow         []string `group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Expose only these tables and views. Patterns take *."`
	AllowAll      bool     `group:"Exposure" help:"Expose every table. A database server exposes none until told to."`
	Deny          []string `group:"Exposure" sep:"none" placeholder:"TABLE,..." help:"Hide these tables and views."`
	DenyColumn    []string `group:"Exposure" sep:"none" placeholder:"TABLE.COLUMN,..." help:"Hide these columns."`
	AllowFunction []string `group:"Exposure" sep:"none" placeholder:"NAME,..." help:"Allow these functions beyond the safe ones."`
	Schema        string   `group:"Exposure" placeholder:"NAME" help:"Where unqualified names resolve."`
	Notes         string   `group:"Exposure" placeholder:"TEXT" help:"What the agent should know about the data."`
	Require       []string `group:"Exposure" sep:"none" placeholder:"TABLE[.COLUMN],..." help:"Serve nothing unless these are there."`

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
	MaxQueue       int           `group:"Connections" default:"256" help:"Most HTTP calls that may wait for a connection."`
}

// ServerFlags are those that hold for the whole process.
type ServerFlags struct {
	Tools []string `group:"Exposure" placeholder:"NAME" help:"List only these tools."`

	HTTP          string   `group:"HTTP" placeholder:"ADDR" help:"Serve over HTTP instead of stdio. :8777 means loopback."`
	Token         string   `group:"HTTP" placeholder:"SECRET" help:"The bearer token. SQLWARD_TOKEN keeps it out of the process list."`
	NoAuth        bool     `group:"HTTP" help:"Ask for no token. On loopback only."`
	AllowHost     []string `group:"HTTP" placeholder:"NAME" help:"Further names by which the server is reached."`
	TLSCert       string   `group:"HTTP" name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this certificate chain."`
	TLSKey        string   `group:"HTTP" name:"tls-key" placeholder:"FILE" help:"The certificate's private key."`
	OAuthIssuer   string   `group:"HTTP" name:"oauth-issuer" placeholder:"URL" help:"Accept JWTs from this issuer."`
	OAuthAudience string   `group:"HTTP" name:"oauth-audience" placeholder:"URL" help:"This server's public URL, for which a JWT must be meant."`
	OAuthScope    []string `group:"HTTP" name:"oauth-scope" placeholder:"SCOPE" help:"Scopes that a JWT must have."`

	AuditLog string     `group:"Logs" placeholder:"PATH" help:"Where calls are recorded: a path, - for stderr, or off."`
	LogFile  string     `group:"Logs" placeholder:"PATH" help:"Also write diagnostics here."`
	LogLevel slog.Level `group:"Logs" default:"info" help:"error, warn, info or debug."`
}
