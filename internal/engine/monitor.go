package engine

import (
	"context"
	"time"
)

// A Monitor measures the state of a database through one connection. A gauge is nil where the engine has no such thing.
// No gauge waits long for a lock, since they are read when the database is in trouble.
type Monitor struct {
	// Self is the connection's own Session.ID, or "".
	Self string
	// Sessions leaves out the connection's own.
	Sessions Gauge[Session]
	// Workload gives the costliest first.
	Workload    Gauge[StatementCost]
	Indexes     Gauge[StoredIndex]
	Orphans     Gauge[Orphans]
	Counters    Gauge[Counter]
	Churn       Gauge[Churn]
	Space       Gauge[Space]
	Wraparound  Gauge[Quota]
	Connections Gauge[Quota]
	Replication Gauge[Stream]
	Settings    Gauge[Hazard]
	Security    Gauge[Hazard]
	Damage      Gauge[Damage]

	// Integers is nil if all have one width, and Indexing if a new index would seldom make a query faster.
	Integers *IntegerForms
	Indexing *Indexing
}

// A Gauge takes one kind of measurement.
type Gauge[T any] func(context.Context, Scope) (Reading[T], error)

// A Scope tells a gauge what is wanted. One that finds it cheaper may report on more.
type Scope struct {
	Catalog *Catalog
	Tables  []*Table
	// Everything is true if those are all the owner's tables.
	Everything bool
}

// A Reading is what a gauge could see, and what it could not.
type Reading[T any] struct {
	Items []T
	Gaps  []Gap
}

// Add adds an item.
func (r *Reading[T]) Add(item T) { r.Items = append(r.Items, item) }

// Miss adds a gap, unless it is there.
func (r *Reading[T]) Miss(gap Gap) { r.Gaps = Union(r.Gaps, []Gap{gap}) }

// A Gap is a sentence on what could not be seen, with any SQL by which the owner would show it.
type Gap struct {
	Why, SQL string
}

// SessionState is what a session is doing.
type SessionState uint8

// The states.
const (
	// Unseen is that of a session which the account may not look into.
	Unseen SessionState = iota
	Idle
	Running
	IdleInTransaction
	// Prepared is a two-phase transaction that waits for its coordinator.
	Prepared
)

// A Session is another client of the server.
type Session struct {
	ID                string
	User, Application string
	// Foreign is true if it works in another database.
	Foreign bool
	State   SessionState
	// InState is how long it has run its statement, or been idle. InTransaction is 0 if it has none.
	InState, InTransaction time.Duration
	// Waits is true if it waits for a lock. BlockedBy holds those who stand in its way, as far as they are known.
	Waits     bool
	BlockedBy []string
	// Statement is the one that it runs, or ran last.
	Statement ForeignSQL
	// CancelSQL stops its statement, and EndSQL the session.
	CancelSQL, EndSQL string
}

// ForeignSQL is a statement that another client has sent.
type ForeignSQL struct {
	Text string
	// Cut is true if the server has kept only its start.
	Cut bool
}

// A StatementCost sums up the runs of one statement, whatever its values.
type StatementCost struct {
	Statement   ForeignSQL
	Calls, Rows int64
	Time        time.Duration
}

// Orphans are the rows whose foreign key points to nothing.
type Orphans struct {
	Table *Table
	Key   ForeignKey
	Rows  int64
}

// A Counter gives out numbers.
type Counter struct {
	// Sequence is nil for one that is a part of its table.
	Sequence *Table
	// Table and Column are where its numbers go. They are not set if that is unknown.
	Table  *Table
	Column string
	// Its own range runs from Origin to Limit, in either direction, whatever the column can hold.
	Origin, Reached, Limit float64
	// ExtendSQL, if set, raises the limit. CatchUpSQL is set if a row's own number does not move the counter, and then moves it past them all.
	ExtendSQL, CatchUpSQL string
}

// IntegerForms tell of an engine's types of integer.
type IntegerForms struct {
	// Limit returns the greatest value of a type, or 0 if it is no integer.
	Limit func(columnType string) float64
	// Widen returns the SQL that gives a column the widest type, or "" if it cannot tell.
	Widen func(ctx context.Context, table *Table, column string, catalog *Catalog) string
}

// Churn is how far a table has moved from the planner's statistics, and from its last cleaning.
type Churn struct {
	Table *Table
	// Changed counts rows since the statistics were taken, and Dead those that wait to be removed.
	Rows, Changed, Dead   int64
	AnalyzeSQL, VacuumSQL string
}

// Space is room that is taken and holds nothing.
type Space struct {
	// Table is nil for the whole file. Index is set if it is one of the table's.
	Table       *Table
	Index       *StoredIndex
	Bytes, Free int64
	SQL         string
	// Blocks is true if that keeps others out while it runs.
	Blocks bool
}

// A Quota is an allowance that can run out.
type Quota struct {
	// Table is set if it is one table's. Of says whose it is otherwise: "the server".
	Table       *Table
	Of          string
	Used, Limit int64
	SQL         string
}

// StreamKind is what a Stream leads to.
type StreamKind string

// The kinds.
const (
	// Replica follows this server, and Upstream is this server following another.
	Replica  StreamKind = "replica"
	Upstream StreamKind = "upstream"
	// Slot has the server keep its log for a consumer.
	Slot    StreamKind = "slot"
	Archive StreamKind = "archive"
)

// A Stream is the server's changes on their way elsewhere.
type Stream struct {
	Kind StreamKind
	Name string
	// Lag and Bytes are how far it is behind.
	Lag   time.Duration
	Bytes int64
	// Stopped, if set, says how it stands still: "is paused". It holds none of the data.
	Stopped string
	// SQL starts it again, or removes a slot.
	SQL string
}

// Risk is what may come of a Hazard.
type Risk uint8

// The risks.
const (
	Corrupts Risk = iota
	LosesCommits
	// Bloats and Misplans are those of upkeep that is turned off.
	Bloats
	Misplans
	// StoresWrongValues is for one that turns errors into warnings.
	StoresWrongValues
	// NoRollback is for a table that has no transactions.
	NoRollback
	LetsAnyoneIn
	LetsAnyoneWrite
	WeakensPasswords
	ShowsNoRows
	ShowsAllRows
)

// A Hazard is a setting, or a right, that carries a risk.
type Hazard struct {
	// Table is set if it concerns one. Fact then follows its name, and is otherwise a sentence without its full stop.
	Table *Table
	Fact  string
	Risk  Risk
	SQL   string
}

// Damage is a fault in what is stored.
type Damage struct {
	// Table is nil if the fault is not known to lie in one.
	Table *Table
	// Text is the database's own, and may name any column or index of the table.
	Text string
	SQL  string
}
