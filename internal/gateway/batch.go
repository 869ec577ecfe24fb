package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// admitted is a statement that policy has let through, in the form in which it will be sent.
type admitted struct {
	write engine.Write
	// index is its place in the script.
	index int
	grant *policy.Grant
	text  sqltext.Rewrite
	// uncounted is what the gateway must count for the engine.
	uncounted engine.Uncounted
	// watch, if set, finds its rows for the recorder.
	watch    *changes.Watch
	recorder *changes.Recorder
}

func (a admitted) irreversible() bool { return a.write.Facts.Irreversible || a.grant.Irreversible }

// writes returns the statement between any queries that find its rows, and its own index among them.
func (a admitted) writes() (writes []engine.Write, own int) {
	if a.watch == nil {
		return []engine.Write{a.write}, 0
	}
	return slices.Concat(a.watch.Before, []engine.Write{a.watch.Statement}, a.watch.After), len(a.watch.Before)
}

func (a admitted) isRewritten() bool { return a.watch != nil && a.watch.Statement.SQL != a.write.SQL }

func (a admitted) foresees() bool { return a.watch != nil && a.watch.Foresees() }

// joins reports whether next can be sent, and counted, together with a.
func (a admitted) joins(next admitted) bool {
	switch {
	case a.write.Facts.Effect != next.write.Facts.Effect, next.write.Facts.Effect == engine.Configures, next.grant.MayLose:
		return false
	case a.uncounted != next.uncounted, next.watch != nil && next.watch.StartsBatch(), a.watch != nil && a.watch.EndsBatch():
		return false
	case a.uncounted.Overwrites:
		return slices.Equal(a.grant.Targets, next.grant.Targets)
	default:
		return true
	}
}

// sendLast sends what is left, and has the deferred constraints checked.
func (t *transaction) sendLast(ctx context.Context) error {
	if t.lastGrant != nil {
		if err := t.send(ctx, true); err != nil {
			return err
		}
	}
	t.counted = true
	return nil
}

// send runs the pending statements as one batch, and adds what they did to the change.
func (t *transaction) send(ctx context.Context, last bool) error {
	batch := engine.Batch{Last: last, Dry: t.write.script.Terms.Dry, ShownBytes: t.settings.MaxBytes, Basis: engine.Basis{Catalog: t.exposure.Catalog}}
	for _, next := range t.pending {
		batch.Basis.Add(next.grant.Basis)
		if t.session.gateway.db.info.BlindToKeys && !t.session.fresh && next.write.Facts.Does(engine.Update, engine.Delete) {
			batch.Basis.WithReferrers = true
		}
		if next.watch != nil {
			batch.Basis.WithColumns = true
			batch.ShownBytes = 0
		}
	}
	if len(t.pending) > 0 && t.pending[0].foresees() {
		if err := t.foresee(ctx, t.pending[0], batch.Basis); err != nil {
			return t.blame(err, 0)
		}
	}
	tally, err := t.execAndCount(ctx, batch)
	if err != nil {
		return err
	}
	findings, err := t.record(ctx, &tally)
	if err != nil {
		return t.blame(err, len(t.pending)-1)
	}
	t.add(tally)
	t.countByTable(tally, findings)
	t.usedSequence = t.usedSequence || tally.UsedSequence
	t.pending = nil // their watches hold much
	return nil
}

// exec runs the pending statements, and returns a tally that leaves out our own queries.
func (t *transaction) exec(ctx context.Context, batch engine.Batch) (engine.Tally, error) {
	// owners has the index among the pending statements of each write, and places that of each statement among the writes.
	var owners, places []int
	for i, next := range t.pending {
		writes, own := next.writes()
		places = append(places, len(batch.Statements)+own)
		owners = append(owners, slices.Repeat([]int{i}, len(writes))...)
		batch.Statements = append(batch.Statements, writes...)
	}
	tally, err := t.writer.Exec(ctx, batch, t.returned)
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Statement > 0 {
		at := failure.Statement - 1
		culprit := owners[at]
		if at != places[culprit] {
			failure.Position = 0
		}
		if at != places[culprit] || failure.Code != engine.ConstraintViolation && t.pending[culprit].isRewritten() {
			err = t.spoiled(t.pending[culprit], err)
		}
		return engine.Tally{}, t.blame(err, culprit)
	}
	if err != nil {
		return engine.Tally{}, t.blame(err, -1)
	}
	counts := make([]engine.Count, len(places))
	for i, place := range places {
		counts[i] = tally.Counts[place]
	}
	tally.Counts = counts
	return tally, nil
}

// add takes the tally of the pending statements into the change.
func (t *transaction) add(tally engine.Tally) {
	change := &t.change
	change.Reach.Existing += tally.Overwritten() + tally.Indirect
	change.Indirect += tally.Indirect
	change.Uncountable = cmp.Or(change.Uncountable, tally.Uncountable)
	for i, count := range tally.Counts {
		change.Statements[t.pending[i].index] = count.Affected
		change.Reach.Affected += count.Affected
		if displaced := count.Overwritten - count.Affected; displaced > 0 {
			change.Indirect += displaced
		}
		if !count.Exact {
			change.Exact = false
		}
	}
}

// blame makes an error fit to show, and gives it the place in the script of a pending statement. An index of -1 is that of none.
func (t *transaction) blame(err error, index int) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	grant := t.wholeGrant()
	if index >= 0 {
		culprit := t.pending[index]
		grant = culprit.grant
		statements := len(t.write.statements)
		failure = failure.In(culprit.index, statements)
		failure.Position = culprit.text.OriginalPosition(failure.Position)
		if failure.Position == 0 && statements > 1 {
			failure.Position = sqltext.Position(t.write.script.SQL, culprit.write.Facts.Start)
		}
	}
	grant.ClarifyViolation(failure)
	grant.Clarify(failure)
	return failure
}
