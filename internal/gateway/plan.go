package gateway

import (
	"context"
	"errors"
	"strings"
	"time"

	"sqlward/internal/engine"
)

const (
	// slowCall is how long a call takes before its plan is given unasked.
	slowCall = time.Second
	// latePlanTime bounds the planning of a query that has timed out, which may be waiting for the same lock.
	latePlanTime = 120 * time.Millisecond

	planWithheld = "The plan is withheld: it names something that is not exposed."
)

// wantsPlan takes the error with which the read has ended.
func (r *read) wantsPlan(err error) bool {
	switch {
	case r.isProbe || !r.query.statement.Plannable:
		return false
	case err != nil:
		return errors.Is(err, context.DeadlineExceeded)
	default:
		return r.withPlan || r.query.call.Elapsed() > max(slowCall, 10*r.overhead())
	}
}

func (r *read) overhead() time.Duration { return r.query.call.Gateway.db.info.Overhead }

// addPlan adds the statement's plan to the reply. The rows, or the timeout, are worth giving without it.
func (r *read) addPlan(ctx context.Context, granted engine.Read) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), max(latePlanTime, r.overhead()/3))
		defer cancel()
	}
	call := r.query.call
	plan, err := r.conn.Plan(ctx, granted)
	switch {
	case err != nil:
		call.Notes = append(call.Notes, "The plan could not be read.")
	case r.grant.MayShowPlan(plan):
		call.Plan = plan
	default:
		call.Notes = append(call.Notes, planWithheld)
	}
}

// sendExplain runs the agent's own EXPLAIN. All of the plan is seen before any page of it is shown.
func (r *read) sendExplain(ctx context.Context, granted engine.Read, sink engine.Sink) error {
	held := &heldPlan{next: sink}
	if err := r.conn.Read(ctx, granted, held); err != nil {
		return err
	}
	if !r.grant.MayShowPlan(held.text.String()) {
		call := r.query.call
		call.Notes = append(call.Notes, planWithheld)
		return nil
	}
	for _, row := range held.rows {
		if !sink.Row(row) {
			break
		}
	}
	return nil
}

// A heldPlan is a Sink that passes on the columns of a plan and keeps its rows, whose values are never nested.
type heldPlan struct {
	next engine.Sink
	rows [][]engine.Value
	text strings.Builder
}

func (h *heldPlan) Columns(columns []engine.ResultColumn) { h.next.Columns(columns) }

func (h *heldPlan) Row(row []engine.Value) bool {
	for _, value := range row {
		h.text.Write(value.Bytes)
		h.text.WriteByte('\n')
	}
	h.rows = append(h.rows, engine.CloneRow(row))
	return true
}
