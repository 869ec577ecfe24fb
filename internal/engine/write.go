package engine

import (
	"context"
	"errors"
)

// A Writable is an Engine that can also change its database.
type Writable interface {
	// ConnectWriter is called only if Options.Writable was set.
	ConnectWriter(ctx context.Context) (Writer, error)
}

// A Writer is a connection that can write. Between Begin and the end of the
// transaction, the methods of Conn work inside it and see its changes.
type Writer interface {
	Conn
	// Begin starts a transaction for a script, in which foreign keys are enforced and a wait for a lock is bounded.
	// To save a round trip, an engine may leave the server to hear of it with the next statement.
	Begin(ctx context.Context, script []Statement) error
	// Exec runs statements in order, and gives the rows of each that returns any to sink.
	// The error of a statement has its place in the batch. After any error only Rollback may follow.
	Exec(ctx context.Context, batch Batch, sink Sink) (Tally, error)
	// Uncounted tells beforehand what Exec could not count of a statement, so that the caller can count it another way.
	Uncounted(statement Write, catalog *Catalog) Uncounted
	// Commit ends the transaction even if it fails. After a Transient error, it may or may not have taken effect.
	Commit(ctx context.Context) error
	// Rollback ends the transaction, or else leaves the connection unusable.
	Rollback()
}

// A LateBeginner is a Writer that leaves its Begin to go with the next statement.
type LateBeginner interface {
	// Begun is false until the server has answered that. A write that loses its connection before then is sent again:
	// the connection was most likely lost while it was idle, and whatever did run cannot commit.
	Begun() bool
}

// A NumberKeeper is a Writer whose rollback can give back the numbers that new rows draw.
type NumberKeeper interface {
	// KeepNumbers sees to that for some tables, as far as the account may. Until the transaction ends, others wait to draw from them.
	// It reports whether that has changed the catalog.
	KeepNumbers(ctx context.Context, tables []*Table, catalog *Catalog) (changed bool, err error)
}

// A Batch is statements that were judged on one catalog: changes to rows, changes to the schema, or one setting.
type Batch struct {
	Statements []Write
	// Basis must hold, or Exec fails with ErrStale.
	Basis Basis
	// Last is true of a transaction's last batch, after which deferred constraints must be checked.
	Last bool
	// Dry is true if the transaction will roll back, and so wants to know of sequences.
	Dry bool
	// ShownBytes is as in a Read.
	ShownBytes int
}

// Blame ties an error to the statement at an index, and returns it. Past the last statement, it is tied to none.
func (b Batch) Blame(index int, err error) error {
	if failure, ok := errors.AsType[*Error](err); ok && index < len(b.Statements) {
		failure.Statement = index + 1
	}
	return err
}

// A Write is one statement of a batch. It may also be a query of our own, about the rows that its neighbours change.
type Write struct {
	SQL    string
	Params []Value
	Facts  *Statement
	// Effects are what it may do to rows.
	Effects Effects
	// Replaces is true if a row that it adds or changes can take the place of another, by its own terms or by its table's.
	Replaces bool
	// Alone is true if nothing but its own failure can roll it back.
	Alone bool
	// Opaque is true if it runs a routine that may do more than its facts and effects tell, also to the session.
	Opaque bool
	// Sink, if set, gets its rows in the place of the batch's.
	Sink Sink
}

// IsQuery reports whether it is a query of our own.
func (w Write) IsQuery() bool { return w.Facts.Effect == Reads }

// SinkOr returns the sink for its rows.
func (w Write) SinkOr(batchSink Sink) Sink {
	if w.Sink != nil {
		return w.Sink
	}
	return batchSink
}

// A Tally is what a batch has changed.
type Tally struct {
	// Counts has one for each statement.
	Counts []Count
	// Indirect counts the existing rows that were changed or removed besides: by cascades, by triggers, or in a WITH.
	// Servers count those for a session, not for a statement.
	Indirect int64
	// UsedSequence is true if values were drawn that a rollback does not give back.
	UsedSequence bool
	// Uncountable, if set, is why more rows may have changed than the tally tells.
	Uncountable string
}

// A Count is what one statement has changed by itself. That of a schema change or a query is zero.
type Count struct {
	// Affected counts the rows that it inserted, matched or deleted.
	Affected int64
	// Overwritten counts the existing rows that it changed or removed. A REPLACE can remove more rows than it adds.
	Overwritten int64
	// Unchanged counts those of them that the engine knows it has left as they were.
	Unchanged int64
	// Exact is false if the engine cannot tell a row that took the place of another from a new one. Overwritten is then its best guess.
	Exact bool
}

// Count returns what follows from the number of rows that the database reports for the statement.
func (w Write) Count(affected int64) Count {
	switch {
	case w.Facts.Effect != ChangesRows:
		return Count{Exact: true}
	case w.Replaces:
		return Count{Affected: affected, Overwritten: affected}
	case w.Facts.Operations[0] == Insert: // any later operations are those of its WITH
		return Count{Affected: affected, Exact: true}
	default:
		return Count{Affected: affected, Overwritten: affected, Exact: true}
	}
}

// Overwritten adds up the existing rows that the statements have changed or removed by themselves.
func (t Tally) Overwritten() int64 {
	var total int64
	for _, count := range t.Counts {
		total += count.Overwritten
	}
	return total
}

// Uncounted is what an engine cannot count of a statement.
type Uncounted struct {
	// Overwrites is true if its Count will not be exact, and the growth of its table would make it so.
	Overwrites bool
	// Cascades is true if Tally.Indirect will miss the rows that its foreign keys change.
	Cascades bool
}
