package tools

import (
	"context"
	"encoding/json"
	"slices"

	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

// Written tells what a write did. Beside its Summary it has a Table, or returned Rows, or else a Closing.
type Written struct {
	Summary WriteSummary
	Table   *Description
	Rows    *result.Finished
	Closing *Closing
	// Change is for a caller that shows it to a person.
	Change *gateway.Change
}

// A WriteSummary opens the result of every write.
type WriteSummary struct {
	AffectedRows int64 `json:"affected_rows"`
	// Statements holds a count for each, when there are several, and ByTable likewise.
	Statements  []int64                   `json:"statements,omitempty"`
	AlsoChanged int64                     `json:"also_changed,omitempty"`
	ByTable     map[string]changes.Counts `json:"by_table,omitempty"`
	DryRun      bool                      `json:"dry_run,omitempty"`
	Changes     []changedRow              `json:"changes,omitempty"`
	Undo        string                    `json:"undo,omitempty"`
}

type changedRow struct {
	Table  string          `json:"table"`
	Key    json.RawMessage `json:"key,omitempty"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// A Closing ends a result that has nothing but its summary to show.
type Closing struct {
	ElapsedMS float64  `json:"elapsed_ms"`
	Notes     []string `json:"notes,omitempty"`
}

// Text implements Result.
func (w *Written) Text() []byte {
	summary := result.Marshal(w.Summary)
	switch {
	case w.Table != nil:
		return result.Merge(summary, w.Table.Text())
	case w.Rows != nil:
		return result.Merge(summary, w.Rows.Text())
	default:
		return result.Merge(summary, result.Marshal(w.Closing))
	}
}

// carryOut takes a prepared write through its other stages.
func carryOut(ctx context.Context, call *Call, write *gateway.Write, dry bool) (*Written, error) {
	var returned *returnedRows
	change, err := write.Preview(ctx, func() engine.Sink {
		returned = newReturnedRows(call.Gateway)
		return returned
	})
	if err != nil {
		return nil, err
	}
	if !dry {
		change, err = write.Commit(ctx)
		if err != nil {
			return nil, err
		}
	}
	call.Rows = int(change.Reach.Affected)
	call.Notes = append(call.Notes, change.Notes...)
	if returned.dropped {
		call.Notes = append(call.Notes, "Only the rows that have the first RETURNING's columns are shown.")
	}
	written := &Written{Summary: summarize(change, dry), Change: change}
	written.finish(call, returned)
	return written, nil
}

func summarize(change *gateway.Change, dry bool) WriteSummary {
	summary := WriteSummary{AffectedRows: change.Reach.Affected, AlsoChanged: change.Indirect, DryRun: dry, Undo: change.Undo}
	// A long schema has nothing to count.
	const manyStatements = 20
	if count := len(change.Statements); count > 1 && (count <= manyStatements || slices.Max(change.Statements) > 0) {
		summary.Statements = change.Statements
	}
	if len(change.ByTable) > 1 {
		summary.ByTable = change.ByTable
	}
	object := func(value engine.Value) json.RawMessage {
		if value.Kind == engine.Null {
			return nil
		}
		return result.ShortJSON(value)
	}
	for _, sample := range change.Samples {
		summary.Changes = append(summary.Changes, changedRow{Table: sample.Table, Key: object(sample.Key), Before: object(sample.Before), After: object(sample.After)})
	}
	return summary
}

// finish cannot fail, since the change has been made. What does not fit is left out.
func (w *Written) finish(call *Call, returned *returnedRows) {
	maxBytes := call.Gateway.MaxBytes()
	w.Summary.fit(call, maxBytes/2)
	room := maxBytes - len(result.Marshal(w.Summary))
	if w.Change.Table != nil {
		w.Table = newDescription(w.Change.Table)
		w.Table.Notes = call.Notes
		w.Table.finish(call, room)
		return
	}
	if returned.page != nil {
		returned.page.MaxBytes = room
		rows, err := returned.page.Finish(call.Outcome())
		if err == nil {
			w.Rows = rows
			return
		}
		call.Notes = append(call.Notes, "The returned rows do not fit.")
	}
	w.Closing = &Closing{ElapsedMS: result.Milliseconds(call.Elapsed()), Notes: call.Notes}
	for len(w.Closing.Notes) > 0 && len(result.Marshal(w.Closing)) > room {
		w.Closing.Notes = w.Closing.Notes[:len(w.Closing.Notes)-1]
	}
}

func (s *WriteSummary) fit(call *Call, maxBytes int) {
	fits := func() bool { return len(result.Marshal(s)) <= maxBytes }
	if !fits() && s.Statements != nil {
		s.Statements = nil
		call.Notes = append(call.Notes, "The count for each statement does not fit.")
	}
	for !fits() && len(s.Changes) > 0 {
		s.Changes = s.Changes[:len(s.Changes)-1]
	}
	if !fits() {
		s.ByTable = nil
	}
}
