package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// forecast is the preview of a stepwise script, which cannot be tried first. Its transaction runs nothing, and gathers what the steps do.
func (t *transaction) forecast(ctx context.Context) error {
	plan := t.write.plan
	forecast := plan.Forecast(t.exposure)
	rows, err := t.countRows(ctx, engine.Basis{Catalog: t.exposure.Catalog}, forecast.Reached...)
	if err != nil {
		return err
	}
	t.change.AtMost = true
	t.change.Reach = policy.Reach{Existing: plan.Ceiling(), Unbounded: forecast.Unbounded && rows > 0}
	t.change.Uncountable = forecast.Uncountable
	t.change.Final = plan.Unrecordable()
	return plan.CheckForecast(forecast, rows)
}

// runSteps commits each step before it starts the next.
func (w *Write) runSteps(ctx context.Context) error {
	whole := w.transaction
	whole.change.AtMost = false
	whole.change.Reach = policy.Reach{}
	whole.counted = true
	var settings []int
	for _, step := range w.plan.Steps {
		t, err := w.runStep(ctx, step, settings)
		whole.irreversible = whole.irreversible || t.irreversible || err == nil
		if err != nil {
			return w.stoppedAt(step, err)
		}
		whole.absorb(t)
		for index := step.From; index < step.To; index++ {
			if w.statements[index].Effect == engine.Configures {
				settings = append(settings, index)
			}
		}
	}
	return nil
}

// runStep starts over if someone else has changed the schema.
func (w *Write) runStep(ctx context.Context, step policy.Step, settings []int) (t *transaction, err error) {
	whole := w.transaction
	for range maxCatalogChanges {
		t = newTransaction(w, w.session, whole.returned, step)
		t.earlierSettings = settings
		t.exposure = whole.exposure
		t.lag = whole.lag
		err = w.session.run(ctx, func() error { return t.previewStep(ctx) })
		if err == nil {
			return t, t.commit(ctx)
		}
		t.rollBack()
		if !errors.Is(err, engine.ErrStale) {
			return t, err
		}
		whole.lag = policy.UnknownLag()
	}
	return t, schemaKeepsChanging()
}

func (t *transaction) previewStep(ctx context.Context) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	if !t.session.gateway.db.info.KeepsSettings {
		for _, index := range t.earlierSettings {
			if err := t.take(ctx, index); err != nil {
				return err
			}
		}
	}
	if err := t.runScript(ctx); err != nil {
		return err
	}
	return t.runHeld(ctx)
}

// weighStep holds a step to the terms on which the whole call has started.
func (t *transaction) weighStep() error {
	plan, whole := t.write.plan, &t.write.transaction.change
	if whole.Uncountable == "" {
		if err := plan.CheckUnforeseen(t.change.Uncountable); err != nil {
			return err
		}
	}
	return plan.CheckStep(whole.Reach.Existing, t.change.Reach.Existing)
}

// absorb adds a committed step to the whole.
func (t *transaction) absorb(step *transaction) {
	t.exposure = step.exposure
	t.lag = step.lag
	t.byTable.Merge(step.byTable)
	t.change.ByTable = t.shownByTable()
	from, to := step.step.From, step.step.To
	copy(t.change.Statements[from:to], step.change.Statements[from:to])
	t.change.Reach.Existing += step.change.Reach.Existing
	t.change.Reach.Affected += step.change.Reach.Affected
	t.change.Indirect += step.change.Indirect
	for _, note := range step.change.Notes {
		t.note(note)
	}
}

// stoppedAt tells exactly what a failed step has left of the script.
func (w *Write) stoppedAt(step policy.Step, err error) error {
	failure := w.call.Gateway.explain(err)
	failure.Statement = cmp.Or(failure.Statement, step.To)
	w.applied = &step.From
	if step.From > 0 {
		failure.Message = strings.TrimSuffix(failure.Message, "; nothing was changed")
		w.call.Notes = append(w.call.Notes, fmt.Sprintf(
			"All before statement %d was applied, and stays. Nothing after the failure was run. Go on from statement %[1]d, after any settings.", step.From+1))
	}
	return failure
}
