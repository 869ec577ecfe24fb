package gateway

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/trace"

	"sqlward/internal/audit"
	"sqlward/internal/engine"
	"sqlward/internal/result"
)

// stopGrace is how long past its end a call waits for an engine to stop.
const stopGrace = 750 * time.Millisecond

// A Request tells who calls which tool, and about what.
type Request struct {
	Caller, Tool string
	Subject      Subject
	Trace        TraceParent
	// Answer is set when the call is repeated after a Question.
	Answer *Answer
	// Writes must be true if the call may prepare a write.
	Writes bool
	// Brief is true if the call does little but wait for the database.
	Brief bool
	// Unaddressed is true of a call that is about no one database. The gateway then only lends it a timeout and the audit log.
	Unaddressed bool
}

// A Subject is what the audit log keeps of a call's arguments.
type Subject struct {
	SQL, Table string
	// File is the name of an export.
	File string
	// Undoes is the ID of a write to be undone.
	Undoes string
	DryRun bool
}

// A Call is a request under way. It is for one goroutine.
type Call struct {
	Gateway *Gateway
	// Notes and Plan go into the reply, whether or not the call fails.
	Notes []string
	Plan  string
	// Warnings go into a page.
	Warnings []string
	// Scanned, if set, adds up the bytes that its reads took in.
	Scanned *int64
	// Rows is the audit log's count of what the call gave or affected.
	Rows int

	request Request
	started time.Time
	// span is nil unless the owner wants traces.
	span trace.Span
	// query is the latest read that the call has parsed, or nil.
	query *engine.Statement
	// write is set once the call has prepared one.
	write *Write
}

// Elapsed is the time since the call began.
func (c *Call) Elapsed() time.Duration { return time.Since(c.started) }

// Outcome returns what a page must be told to become the call's reply.
func (c *Call) Outcome() result.Outcome {
	return result.Outcome{Elapsed: c.Elapsed(), Scanned: c.Scanned, Plan: c.Plan, Warnings: c.Warnings, Notes: c.Notes}
}

// A Failure is the answer to a call that has failed.
type Failure struct {
	// Shown is the cause as an agent is told it.
	Shown *engine.Error

	cause    error
	outcome  result.Outcome
	maxBytes int
}

func (f *Failure) Error() string { return f.Shown.Message }

// Unwrap returns Shown, and the error of the call's work.
func (f *Failure) Unwrap() []error { return []error{f.Shown, f.cause} }

// Text returns the reply.
func (f *Failure) Text() []byte { return result.Error(f.Shown, f.outcome, f.maxBytes) }

// Do runs the work of one call within the timeout, and audits it. Its error is a *Failure, or context.Canceled.
func Do[R any](ctx context.Context, g *Gateway, request Request, work func(context.Context, *Call) (R, error)) (R, error) {
	c := &Call{Gateway: g, request: request, started: time.Now()}
	if !request.Unaddressed {
		c.Notes = g.standingNotes()
	}
	ctx, cancel := context.WithTimeout(c.startSpan(ctx), g.settings.Timeout)
	defer cancel()
	unwatch := context.AfterFunc(g.db.alive, cancel)
	defer unwatch()

	// After an error the work may still be running, so its answer is not touched.
	var answer, none R
	err := c.run(ctx, func(c *Call) (err error) {
		answer, err = work(ctx, c)
		return err
	})
	if err != nil {
		return none, c.fail(ctx, err)
	}
	c.end(audit.OK)
	return answer, nil
}

func (c *Call) end(outcome string) {
	_ = c.record(outcome) // only a write depends on a record, and that is the one of its intent
	c.endSpan(outcome)
}

// fail audits a call that has failed, and returns its answer.
func (c *Call) fail(ctx context.Context, err error) error {
	shown := c.Gateway.explain(err)
	if shown.Code == engine.Timeout && c.write != nil && c.write.undoes != nil {
		shown.Hint = "Ask the user to run this in a terminal: sqlward undo " + c.write.undoes.ID + " --timeout 1h"
	}
	if errors.Is(ctx.Err(), context.Canceled) && shown.Code != engine.OutcomeUnknown {
		c.end(audit.Cancelled)
		return context.Canceled
	}
	c.end(string(shown.Code))
	if c.write != nil && c.write.transaction != nil && c.write.transaction.usedSequence {
		c.Notes = append(c.Notes, "The call"+sequenceNote)
	}
	outcome := c.Outcome()
	switch w := c.write; {
	case w == nil:
	case w.applied != nil:
		outcome.Applied = w.applied
	case shown.Code == engine.TooManyRows && len(w.transaction.change.ByTable) > 0:
		outcome.ByTable = result.Marshal(w.transaction.change.ByTable)
	}
	return &Failure{Shown: shown, cause: err, outcome: outcome, maxBytes: c.Gateway.settings.MaxBytes}
}

// run always waits for the outcome of a write. A read that will not stop is left behind, and keeps its connection until it does.
func (c *Call) run(ctx context.Context, work func(*Call) error) error {
	if c.request.Writes || c.request.Brief && !c.Gateway.db.info.MayOverrun {
		return c.runToEnd(work)
	}
	detached := *c
	var err error
	ended := await(ctx, func() { err = detached.runToEnd(work) })
	if !ended {
		c.Gateway.db.log.Warn("a query has not stopped, and is left to finish", "tool", c.request.Tool)
		return ctx.Err()
	}
	*c = detached
	return err
}

// runToEnd rolls back a write that work has left open. It turns a panic into an error, so that one call cannot end the others.
func (c *Call) runToEnd(work func(*Call) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.logPanic(cause)
			err = engine.Errorf(engine.Internal, "sqlward failed; its log has the details")
		}
	}()
	defer func() {
		if c.write != nil {
			c.write.end()
		}
	}()
	return work(c)
}

// Survive is to be deferred. It keeps a panic in work that the reply can do without from failing the call.
func (c *Call) Survive() {
	if cause := recover(); cause != nil {
		c.logPanic(cause)
	}
}

func (c *Call) logPanic(cause any) {
	c.Gateway.db.log.Error("a call panicked", "tool", c.request.Tool, "cause", cause, "stack", string(debug.Stack()))
}

// await runs work on another goroutine, and reports whether it has ended. Once ctx has, it waits only a little longer:
// an engine in this process cannot be stopped within one step, such as the making of a huge value.
func await(ctx context.Context, work func()) (ended bool) {
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(stopGrace):
		return false
	}
}

// explain gives any error a code.
func (g *Gateway) explain(err error) *engine.Error {
	if coded, ok := errors.AsType[*engine.Error](err); ok {
		return coded
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return engine.Errorf(engine.Timeout, "the call was stopped after %s", g.settings.Timeout).
			WithHint("Filter on an indexed column or read less. The owner can raise --timeout.")
	}
	return engine.Errorf(engine.Internal, "%v", err)
}
