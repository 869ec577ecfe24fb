// Package engine declares what a database back end provides.
//
// An engine reports facts and never decides: what a statement is, what it
// names, what the catalog holds. Policy, paging, retries and the audit log
// are written once, above these interfaces.
package engine

import (
	"context"
	"slices"
	"time"

	"sqlward/internal/engine/sqltext"
)

// MaxValueBytes bounds one value or row that an engine will hold in memory.
const MaxValueBytes = 64 << 20

// A Driver opens the DATABASE arguments that it recognises.
type Driver struct {
	// Accepts reports whether target is this driver's to open.
	Accepts func(target string) bool
	// Gathers is true if all the targets that it accepts form one database. Otherwise Open is given one at a time.
	Gathers bool
	// Remote is true if it reaches a server, and so heeds Options.Route.
	Remote bool
	// Open checks its targets without connecting. Its errors hold no secret.
	Open func(targets []string, options Options) (Engine, error)
}

// Options are the settings that an engine needs.
type Options struct {
	// Schema is where unqualified names resolve; empty means the engine's own.
	Schema string
	// Schemas are all in which a table could be exposed, beside the default one. A confined catalog can leave the others out.
	Schemas []SchemaPattern
	// MaxScan, if set, is the most bytes that a query may read, on an engine that counts them.
	MaxScan int64
	// Writable is true if writers may be asked for. Otherwise no handle that can write may exist.
	Writable bool
	// AuthToken is for a server that takes one.
	AuthToken string
	Route     RouteSettings
	// Timeout is the most that any call lasts. A server that can is told to enforce it too.
	Timeout time.Duration
	// Encoding is that of the data files whose rule names none. Of the Files rules, the first that matches holds.
	Encoding string
	Files    []FileRule
	// RulesNameColumns is true if the first catalog must have every column, even at some cost.
	RulesNameColumns bool
}

// A SchemaPattern has * for any text. Its Catalog is "" for the home one.
type SchemaPattern struct {
	Catalog, Schema string
}

// RouteSettings tell how a server is reached. The zero value is a plain connection, with the password of the URL.
type RouteSettings struct {
	// SSH is the host to go through, as ssh takes it, and SSHConfig any file to use in the place of the user's own.
	SSH, SSHConfig string
	// PasswordCommand is a line for the shell that prints a password or a token.
	PasswordCommand string
}

// An Engine is one database. It is safe for concurrent use.
type Engine interface {
	// Info describes the database without connecting to it.
	Info() Info
	// Inspect parses sql and reports on each statement in it. The caller has
	// bounded its size and nesting.
	Inspect(ctx context.Context, sql string) ([]Statement, error)
	// Connect opens a connection through which nothing can be written.
	Connect(ctx context.Context) (Conn, error)
}

// A Closer is an Engine that keeps something beyond its connections.
type Closer interface {
	Close()
}

// A Seeder is an Engine that can be given its first tables.
type Seeder interface {
	// Seed runs a trusted script as one transaction, creating a missing file.
	Seed(ctx context.Context, script string) error
}

// Info is what is known of a database before it is opened.
type Info struct {
	// Name identifies the database in logs. It holds no secret.
	Name string
	// Location tells it from every other database: a path, or a server and a name. It holds no secret either.
	Location string
	// Dialect is the product whose SQL it speaks.
	Dialect string
	// Placeholders shows an agent how parameters are written.
	Placeholders string
	// Pitfalls tells an agent, in a few sentences, where the dialect would trip it up.
	Pitfalls string
	Syntax   sqltext.Syntax
	// SortKey gives what ORDER BY needs to tell all values of a result column apart, or "" if nothing can.
	// name is SQL, and is empty if another column shares it.
	SortKey func(place int, name, columnType string) string
	// ComparesUncast is set where a comparison may cast the column, and so fail on a row. It reports whether
	// a column of a type is compared with a kind of value as both are.
	ComparesUncast func(columnType string, kind ValueKind) bool
	// Shared is true of a server that commonly holds more than its owner means to show.
	Shared bool
	// HomeCatalog is set where Syntax.Catalogs is, and is the one in which a schema is sought.
	HomeCatalog string
	// Overhead is how long even the least query may take, if that counts.
	Overhead time.Duration
	// Excerpts is true if each Conn is an Excerpter.
	Excerpts bool
	// MayOverrun is true if one step of a statement can outlast its context by any length of time.
	MayOverrun bool
	// SingleWriter is true when a second writer would only wait for the first, or conflict with it.
	SingleWriter bool
	// MissesTriggers is true when its counts leave out what triggers do.
	MissesTriggers bool
	// BlindToKeys is true when the check of a table tells nothing of the keys that point to it, or of the routines that its triggers call.
	// Such an engine does not count what foreign keys change, unless Catalog.TalliesCascades.
	BlindToKeys bool
	// KeepsSettings is true when a script's setting outlasts its transaction. The writer is then not Usable for another call.
	KeepsSettings bool
	Values        *ValueForms
	// Rows is set for an engine that can be written.
	Rows *RowForms
	// Awaited, if set, blames the step that new connections now wait for, and returns nil if that is the server itself.
	Awaited func() *Error
	// ReleaseAfter, if set, is how soon idle connections must close because they block the file's other users.
	ReleaseAfter time.Duration
}

// A Conn is used by one goroutine at a time. When a method's context ends,
// the work stops inside the database before the method returns. No method
// leaves a setting, lock or transaction behind.
type Conn interface {
	// Catalog returns known if it is still true, and otherwise reads a new one.
	Catalog(ctx context.Context, known *Catalog) (*Catalog, error)
	// Describe reads what a catalog leaves out about one of its tables.
	Describe(ctx context.Context, table *Table, catalog *Catalog) (*Details, error)
	// Logic reads a view's SQL, and a table's triggers and policies, as far as the account may see them.
	Logic(ctx context.Context, table *Table, catalog *Catalog) (*Logic, error)
	// Read runs one statement and feeds its rows to sink.
	Read(ctx context.Context, read Read, sink Sink) error
	// Plan returns the plan of a plannable statement without running it.
	Plan(ctx context.Context, read Read) (string, error)
	// Monitor does no work itself, and may be called while another goroutine uses the connection.
	Monitor() *Monitor
	// Usable reports, without a round trip, whether the connection can serve another call.
	Usable() bool
	Close()
}

// An Excerpter is a Conn whose whole catalog can take seconds to read. Its engine sets Info.Excerpts.
type Excerpter interface {
	// Excerpt reads a catalog that has the named tables. It returns nil if one of them draws on other tables.
	Excerpt(ctx context.Context, names []Name) (*Catalog, error)
	// Sketch reads a catalog that will do for a listing. It has every table, but the keys and sizes of only those that choose returns.
	Sketch(ctx context.Context, choose func(*Catalog) []*Table) (*Catalog, error)
}

// A Read is one statement to run.
type Read struct {
	SQL string
	// Params holds one value for each of the statement's placeholders.
	Params []Value
	// Facts are those of the statement as the agent wrote it. They are nil for one of our own.
	Facts *Statement
	// Basis is what the statement was judged on. If any of it has changed,
	// the read fails with ErrStale.
	Basis Basis
	// ShownBytes, if set, is the most of a value that can be shown. An engine may cut text or binary anywhere past it.
	ShownBytes int
	// Whole is true if all rows are wanted, however many. Otherwise an engine may fail with an Oversized error, and be asked for fewer.
	Whole bool
	// AnyValues is true, in a Trial, if the Params only hold the places of values that are not known.
	AnyValues bool
	// Scanned, if set, is told how many bytes the statement has read, by an engine that counts them.
	Scanned func(bytes int64)
	// Probe is true of a query of our own that should start and stop at once, and not disturb the caller's.
	Probe bool
}

// A Basis is the part of a catalog that a decision relied on.
type Basis struct {
	Catalog *Catalog
	// Names are the table names in the statement, each with what it resolved to.
	Names []Resolution
	// Tables are all whose definition mattered, and WithColumns is true if their columns did.
	Tables      []*Table
	WithColumns bool
	// WithTriggers is true if it mattered what a change to their rows sets off.
	WithTriggers bool
	// WithReferrers is true if an engine that is BlindToKeys must make sure of the keys that point to them, and so of the whole catalog.
	WithReferrers bool
	// Fenced is true if it reads a view whose tables' statistics must not decide what is evaluated.
	Fenced bool
	// Calls are the functions that the statement, or a definition behind it, may call.
	Calls []Call
}

// Add makes b cover another basis on the same catalog as well.
func (b *Basis) Add(other Basis) {
	b.Names = Union(b.Names, other.Names)
	b.Tables = Union(b.Tables, other.Tables)
	b.Calls = Union(b.Calls, other.Calls)
	b.WithColumns = b.WithColumns || other.WithColumns
	b.WithTriggers = b.WithTriggers || other.WithTriggers
	b.WithReferrers = b.WithReferrers || other.WithReferrers
	b.Fenced = b.Fenced || other.Fenced
}

// Union adds to a set the items that it lacks.
func Union[T comparable](set, more []T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// A Resolution ties a name, as written, to its table.
type Resolution struct {
	Name  Name
	Table *Table
}

// A Sink receives a result: its columns once, then each row.
type Sink interface {
	Columns(columns []ResultColumn)
	// Row returns false to end the read. The row is valid only during the call.
	Row(row []Value) (more bool)
}

// A ResultColumn heads one column of a result. Type is empty where the engine has none.
type ResultColumn struct {
	Name, Type string
}
