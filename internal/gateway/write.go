package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"sqlward/internal/audit"
	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/policy"
)

// commitTime bounds a COMMIT, which neither the call's deadline nor its cancellation may interrupt.
const commitTime = 15 * time.Second

// A Script is the SQL of a write, and the terms on which it is sent.
type Script struct {
	SQL        string
	Parameters Parameters
	Terms      policy.WriteRequest
}

// A Write is a script that has passed the checks which need no catalog. Preview comes next, and then Commit.
// Whatever has not been committed when the call ends is rolled back.
type Write struct {
	call *Call
	// id ties the audit record of the intent to that of the outcome.
	id         string
	script     Script
	statements []engine.Statement
	params     [][]engine.Value
	plan       *policy.Plan
	// undoes is set for an undo, which has no statements.
	undoes     *journal.Record
	approvedBy string

	// session is set by Preview, and transaction by each of its attempts.
	session     *Session
	transaction *transaction
	// previewed is true between Preview and Commit.
	previewed bool
	// applied, if set, counts the statements that a stepwise call had committed when it failed.
	applied *int
}

// A Change is what a write has done.
type Change struct {
	// Statements holds the rows that each statement inserted, matched or deleted itself.
	Statements []int64
	Reach      policy.Reach
	// Indirect counts the existing rows that were changed besides those, as by cascades and triggers.
	Indirect int64
	// Uncountable, if set, is why more rows may have changed than Reach tells.
	Uncountable string
	ByTable     map[string]changes.Counts
	// Samples are some of the changed rows. They are read only for a dry run, or for a person.
	Samples []changes.Sample
	// Undo is the ID by which a committed write can be undone. Final, if set, is why it cannot be.
	Undo, Final string
	// Held is true while a statement that no rollback undoes waits for Commit. Only the rows that it would erase are counted.
	Held bool
	// AtMost is true while steps wait for Commit. Reach is then what they will be held to.
	AtMost bool
	// Exact is false if Reach.Existing may take some new rows for old ones.
	Exact bool
	// Table is what a tool that creates or alters one table has left of it. It is nil for any other, and if the table cannot be shown.
	Table *Table
	Notes []string
}

// Prepare checks a script, and records the intent to run it. It sends nothing to the database. A call may prepare one write.
func (c *Call) Prepare(ctx context.Context, script Script) (*Write, error) {
	g := c.Gateway
	if script.Terms.Tool == policy.Migrate {
		script.SQL = c.asApplied(script.SQL)
	}
	statements, err := g.inspect(ctx, script.SQL)
	if err != nil {
		return nil, err
	}
	plan, err := g.settings.Writes.Plan(script.Terms, script.SQL, statements)
	if err != nil {
		return nil, err
	}
	params, err := bind(statements, script.Parameters, g.db.info.Placeholders)
	if err != nil {
		return nil, err
	}
	return c.begin(&Write{script: script, statements: statements, params: params, plan: plan})
}

// asApplied returns what a migration tool would run of a file.
func (c *Call) asApplied(file string) string {
	if rest, marked := strings.CutPrefix(file, "\uFEFF"); marked {
		file = " " + rest
	}
	if len(file) > policy.MaxSQLBytes {
		return file
	}
	up, hasDown := c.Gateway.db.info.Syntax.WithoutDown(file)
	if hasDown {
		c.Notes = append(c.Notes, "The file's Down section is left out. To run it, send it alone.")
	}
	return up
}

// begin makes a write the call's, and records the intent to run it.
func (c *Call) begin(w *Write) (*Write, error) {
	if !c.request.Writes || c.write != nil {
		return nil, errors.New("this call may not prepare a write")
	}
	w.call = c
	w.id = audit.NewID()
	c.write = w
	if err := c.record(audit.Started); err != nil {
		return nil, engine.Errorf(engine.StatementRefused, "the write did not run, because the audit log cannot be written").
			WithHint("The owner must make room for it, or choose another place with --audit-log.")
	}
	return c.write, nil
}

// Preview runs the script in a transaction that it leaves open, and fails if the reach is not allowed.
// It changes nothing for good: a statement that no rollback undoes is admitted and weighed, but left for Commit to run.
// So are all the steps of a stepwise script.
//
// The rows of any RETURNING go to a sink. Preview may start over with another, and only the last one has them.
func (w *Write) Preview(ctx context.Context, newSink func() engine.Sink) (*Change, error) {
	if w.session != nil {
		return nil, errors.New("the write has been previewed already")
	}
	g := w.call.Gateway
	session, err := g.openSession(g.db.writers)
	if err != nil {
		return nil, err
	}
	w.session = session
	var cautions []string
	err = session.retry(ctx, w.freshness(), session.whenRulesFit(func(s *Session) (err error) {
		w.transaction = newTransaction(w, s, newSink(), w.plan.Steps[0])
		if cautions, err = w.transaction.lookOver(ctx); err != nil {
			return err
		}
		if w.plan.Stepwise() {
			return w.transaction.forecast(ctx)
		}
		err = w.transaction.preview(ctx)
		if !errors.Is(err, errUnwatchable) {
			return err
		}
		_, gap := w.transaction.recorder.Record()
		w.transaction = newTransaction(w, s, newSink(), w.plan.Steps[0])
		w.transaction.recorder.GiveUp(cmp.Or(gap, "its rows cannot be read"))
		return w.transaction.preview(ctx)
	}))
	w.call.Notes = append(w.call.Notes, cautions...)
	if err != nil {
		return nil, err
	}
	w.previewed = true
	return &w.transaction.change, nil
}

func (w *Write) freshness() Freshness {
	needsFresh := func(statement engine.Statement) bool {
		return statement.Effect != engine.ChangesRows || len(statement.Parts) > 0
	}
	if w.undoes != nil || w.plan.Stepwise() || slices.ContainsFunc(w.statements, needsFresh) {
		return FreshCatalog
	}
	return AnyCatalog
}

// Commit makes a previewed write last, and returns all that it has done. The record by which it can be undone is on disk first.
// It fails with a *Question if a person must agree.
func (w *Write) Commit(ctx context.Context) (*Change, error) {
	t := w.transaction
	if !w.previewed || w.script.Terms.Dry {
		return nil, errors.New("there is no previewed write to commit")
	}
	w.previewed = false
	defer stage(ctx, "commit", trace.SpanKindClient)()
	w.keep(ctx)
	err := w.session.run(ctx, func() error { return w.readyToCommit(ctx) })
	switch {
	case err == nil && w.plan.Stepwise():
		err = w.runSteps(ctx)
	case err == nil:
		err = t.commit(ctx)
	}
	if err != nil {
		t.rollBack()
		w.forget(ctx)
		if errors.Is(err, engine.ErrStale) {
			return nil, schemaKeepsChanging()
		}
		return nil, err
	}
	t.noteFinal("This cannot be undone, because %s.")
	return &t.change, nil
}

func (w *Write) readyToCommit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.approve(ctx); err != nil {
		return err
	}
	if err := w.claim(ctx); err != nil {
		return err
	}
	return w.transaction.runHeld(ctx)
}

func (t *transaction) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTime)
	defer cancel()
	w := t.write
	t.open = false
	err := w.session.lease.run(func() error { return t.writer.Commit(ctx) })
	if refusal, ok := errors.AsType[*engine.Error](err); ok && !refusal.Transient {
		if w.undoes != nil {
			return t.blameUndo(refusal)
		}
		t.wholeGrant().ClarifyViolation(refusal)
		return refusal
	}
	if err != nil {
		w.undoes = nil // its claim stays, since it may have been undone
		return unknownOutcome(err)
	}
	return nil
}

// end rolls back whatever is open, and gives up the connection.
func (w *Write) end() {
	if w.session == nil {
		return
	}
	defer w.session.lease.end()
	if w.transaction != nil {
		w.transaction.rollBack()
	}
}

func unknownOutcome(cause error) error {
	return engine.Errorf(engine.OutcomeUnknown, "the change may or may not have been made: %v", cause).
		WithHint("Read the data to find out, before you send the call again.")
}
