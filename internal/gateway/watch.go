package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/policy"
)

// errUnwatchable ends an attempt that our own queries have spoiled. The next one does without them.
var errUnwatchable = errors.New("the rows cannot be recorded")

// wantsRows reports whether anyone may look at the rows that a write changes, or want them back.
func (w *Write) wantsRows() bool {
	settings := &w.call.Gateway.settings
	terms := w.script.Terms
	return settings.UndoKeep > 0 || terms.Dry || terms.Expect != nil || settings.Writes.Approve == policy.ApproveAlways
}

// watch readies the recording of a statement's rows. Even where those are not wanted, a watch counts the cascades that the engine cannot.
func (t *transaction) watch(ctx context.Context, next *admitted) error {
	counts := next.uncounted.Cascades
	if next.write.Facts.Effect != engine.ChangesRows || next.irreversible() {
		return nil
	}
	if t.schema == nil {
		t.schema = changes.NewSchema(t.exposure, t.session.gateway.db.info)
	}
	schema := t.schema
	next.recorder = t.recorder
	if !t.recordsRows || t.recorder.Full() {
		if !counts {
			return nil
		}
		schema = schema.KeysOnly()
		next.recorder = changes.NewRecorder(t.own, journal.MaxRecordBytes)
	}
	watch, err := next.recorder.Watch(ctx, schema, next.write, t.returned)
	switch {
	case err != nil:
		return err
	case counts && (watch == nil || watch.PicksByChance()):
		return engine.Errorf(engine.StatementRefused, "the rows that the statement picks cannot be foreseen, and so its cascade cannot be counted").
			WithHint("Select them first, and name them by their key.")
	case watch != nil && watch.EndsBatch() && !counts && t.isLate(ctx):
		t.recorder.GiveUp("recording its rows would take too long")
	default:
		next.watch = watch
	}
	return nil
}

// isLate reports whether half of the call's time is gone. The rest is left to the statements themselves.
func (t *transaction) isLate(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) < t.settings.Timeout/2
}

// foresee runs just before a statement whose watch follows foreign keys.
func (t *transaction) foresee(ctx context.Context, next admitted, basis engine.Basis) error {
	t.own.basis = basis
	if err := next.watch.Foresee(ctx); err != nil {
		if failure, ok := errors.AsType[*engine.Error](err); ok {
			failure.Position = 0
		}
		return t.spoiled(next, err)
	}
	return t.checkRoom(next)
}

// checkRoom fails if a cascade that must be counted has more rows than can be held.
func (t *transaction) checkRoom(next admitted) error {
	switch {
	case !next.uncounted.Cascades || !next.recorder.Full():
		return nil
	case next.recorder == t.recorder:
		return errUnwatchable
	default:
		return engine.Errorf(engine.TooManyRows, "with its cascade, the statement reaches more rows than can be counted; nothing was changed").
			WithHint("Change fewer rows at once, or those that refer to them first.")
	}
}

// spoiled turns an error that may be due to the recording of a statement into errUnwatchable.
func (t *transaction) spoiled(cause admitted, err error) error {
	if mayBeOurs(err) && cause.watch != nil && cause.recorder == t.recorder {
		t.session.gateway.db.log.Debug("the rows of a write cannot be recorded", "cause", err)
		if failure, _ := errors.AsType[*engine.Error](err); failure.Oversized {
			t.recorder.Miss("its rows take more than one reply of the server may")
		}
		t.recorder.Miss(cause.grant.ForbiddenColumn())
		return errUnwatchable
	}
	return err
}

// mayBeOurs reports whether an error may be due to the SQL that was sent, and not to the state of the database.
func mayBeOurs(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && !failure.Transient && failure.Code != engine.Busy && failure.Code != engine.Timeout
}

// record finishes the watches of the pending statements, and returns what each has found. It adds to the tally any cascade that the engine cannot count.
func (t *transaction) record(ctx context.Context, tally *engine.Tally) ([]changes.Findings, error) {
	findings := make([]changes.Findings, len(t.pending))
	for i, next := range t.pending {
		if next.watch == nil {
			continue
		}
		var err error
		findings[i], err = next.recorder.Finish(ctx, next.watch, tally.Counts[i])
		if err != nil {
			return nil, t.spoiled(next, err)
		}
		if err := t.checkRoom(next); err != nil {
			return nil, err
		}
		t.recorder.Miss(next.grant.TriggerObstacle(slices.Concat(next.grant.Targets, t.tablesOf(findings[i].Cascaded))))
		if !next.uncounted.Cascades {
			continue
		}
		cascaded, complete := findings[i].Beyond(tally.Counts[i])
		if !complete {
			return nil, engine.Errorf(engine.StatementRefused, "the statement changed other rows than were foreseen, so its cascade could not be counted; nothing was changed").
				WithHint("Name the rows by their key, or give a LIMIT an ORDER BY on it.")
		}
		tally.Indirect += cascaded
	}
	if t.recordsRows && !t.recorder.Full() && !slices.ContainsFunc(t.pending, func(next admitted) bool { return next.watch == nil }) {
		t.recorder.Prove(findings, *tally)
	}
	return findings, nil
}

func (t *transaction) tablesOf(counts changes.ByTable) []*engine.Table {
	var tables []*engine.Table
	for name := range counts {
		tables = append(tables, t.exposure.Catalog.Table(name))
	}
	slices.SortFunc(tables, func(a, b *engine.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}
