package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

const (
	// slowCall is how long a call takes before its plan is given unasked.
	slowCall = time.Second
	// latePlanTime bounds the planning of a query that has timed out, which may be waiting for the same lock.
	latePlanTime = 120 * time.Millisecond

	planWithheld = "The plan is withheld: it names something that is not exposed."
)

// addPlan adds the statement's plan to the reply. The rows, or the timeout, are worth giving without it.
func (c *call) addPlan(ctx context.Context, conn engine.Conn, read engine.Read, grant *policy.Grant) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), latePlanTime)
		defer cancel()
	}
	switch plan, err := conn.Plan(ctx, read); {
	case err != nil:
		c.Notes = append(c.Notes, "The plan could not be read.")
	case grant.MayShowPlan(plan):
		c.Plan = plan
	default:
		c.Notes = append(c.Notes, planWithheld)
	}
}

// readExplanation runs the agent's own EXPLAIN. All of the plan is seen before any page of it is shown.
func (c *call) readExplanation(ctx context.Context, conn engine.Conn, read engine.Read, grant *policy.Grant, page engine.Sink) error {
	held := &heldPlan{page: page}
	if err := conn.Read(ctx, read, held); err != nil {
		return err
	}
	if !grant.MayShowPlan(held.text.String()) {
		c.Notes = append(c.Notes, planWithheld)
		return nil
	}
	for _, row := range held.rows {
		if !page.Row(row) {
			break
		}
	}
	return nil
}

// A heldPlan is a Sink that passes on the columns of a plan and keeps its rows, whose values are never nested.
type heldPlan struct {
	page engine.Sink
	rows [][]engine.Value
	text strings.Builder
}

func (h *heldPlan) Columns(columns []engine.ResultColumn) { h.page.Columns(columns) }

func (h *heldPlan) Row(row []engine.Value) bool {
	row = slices.Clone(row)
	for i := range row {
		row[i].Bytes = slices.Clone(row[i].Bytes)
		h.text.Write(row[i].Bytes)
		h.text.WriteByte('\n')
	}
	h.rows = append(h.rows, row)
	return true
}
