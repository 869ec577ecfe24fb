package gateway

import (
	"context"
	"log/slog"
	"time"

	"sqlward/internal/audit"
	"sqlward/internal/engine"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

const (
	// maxAuditedName keeps a client from filling the log through a field that is not SQL.
	maxAuditedName = 256
	// outlineTime bounds the search for the tables in overlong SQL.
	outlineTime = 2 * time.Second
)

// record writes a line about the call to the audit log.
func (c *Call) record(outcome string) error {
	db := c.Gateway.db
	record := c.auditRecord(outcome)
	if audit.Overlong(record.SQL) {
		record.Abridged = audit.Abridge(c.request.Subject.SQL, db.info.Syntax)
		if record.Outcome != audit.Started && !record.MayHaveCommitted() {
			// More padded calls can push this one's whole SQL out.
			record.Tables = c.tablesNamed()
		}
	}
	err := db.audit.Write(record)
	wasFailing := db.auditFailing.Swap(err != nil)
	if err != nil && !wasFailing {
		db.log.Error("cannot write the audit log", "cause", err)
	}
	if db.log.Enabled(db.alive, slog.LevelDebug) {
		db.log.Debug("call", "tool", record.Tool, "sql", record.SQL, "outcome", record.Outcome, "duration_ms", record.DurationMS)
	}
	return err
}

func (c *Call) auditRecord(outcome string) *audit.Record {
	subject := c.request.Subject
	record := &audit.Record{
		Time:       audit.Timestamp(c.started),
		Caller:     result.Shorten(c.request.Caller, maxAuditedName),
		Tool:       result.Shorten(c.request.Tool, maxAuditedName),
		DryRun:     subject.DryRun,
		SQL:        result.Shorten(subject.SQL, policy.MaxSQLBytes),
		Table:      result.Shorten(subject.Table, maxAuditedName),
		File:       result.Shorten(subject.File, maxAuditedName),
		Undoes:     result.Shorten(subject.Undoes, maxAuditedName),
		Outcome:    outcome,
		Rows:       c.Rows,
		DurationMS: float64(c.Elapsed().Microseconds()) / 1000,
	}
	if !c.request.Unaddressed {
		record.Database = c.Gateway.Name()
	}
	if c.write != nil {
		c.write.addTo(record)
	}
	return record
}

// addTo tells in a record how far the write has come.
func (w *Write) addTo(record *audit.Record) {
	record.ID = w.id
	if !w.script.Terms.Dry {
		record.ApprovedBy = w.approvedBy
	}
	t := w.transaction
	if t == nil {
		return
	}
	if t.counted {
		record.Reach = &t.change.Reach.Existing
	}
	if record.Outcome == audit.OK {
		record.Undo = t.change.Undo
	}
	record.Partial = t.irreversible && record.Outcome != audit.OK
}

// tablesNamed parses the call's SQL again, under the guards of any read. It returns nil if that fails.
func (c *Call) tablesNamed() []string {
	ctx, cancel := context.WithTimeout(c.Gateway.db.alive, outlineTime)
	defer cancel()
	parser := &Call{Gateway: c.Gateway, request: Request{Tool: c.request.Tool}}
	var statements []engine.Statement
	err := parser.run(ctx, func(*Call) (err error) {
		statements, err = c.Gateway.inspect(ctx, c.request.Subject.SQL)
		return err
	})
	if err != nil {
		return nil
	}
	return audit.TablesIn(statements)
}
