package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// take admits a statement. Most then wait to be sent with their neighbours.
func (t *transaction) take(ctx context.Context, index int) error {
	grant, err := t.admit(ctx, index)
	if err != nil || grant == nil {
		return err
	}
	next := t.ready(index, grant)
	t.noteAdmitted(next)
	if err := t.watch(ctx, &next); err != nil {
		return err
	}
	if len(t.pending) > 0 && !t.pending[len(t.pending)-1].joins(next) {
		if err := t.send(ctx, false); err != nil {
			return err
		}
	}
	if err := t.countErased(ctx, next); err != nil {
		return err
	}
	t.pending = append(t.pending, next)
	t.lag = t.lag.With(next.write.Facts, grant)
	if grant.MayLose && !next.irreversible() {
		return t.checkLosses(ctx, next)
	}
	return nil
}

// admit returns no grant for a statement that is not to be sent.
func (t *transaction) admit(ctx context.Context, index int) (*policy.Grant, error) {
	w := t.write
	statement := &w.statements[index]
	if !statement.IsSent() {
		return nil, nil
	}
	// An engine holds a batch against the catalog before its first statement, unless that is one which it commits at once.
	if t.lag != nil && (t.pendsSchemaChange() || statement.Irreversible) {
		if w.plan.SkipsAhead(t.exposure, index, t.lag) {
			return nil, nil
		}
		if grant := w.plan.AdmitAhead(t.exposure, index, t.step, t.lag); grant != nil {
			return grant, nil
		}
	}
	if err := t.catchUp(ctx); err != nil || t.exposure.Skips(statement) {
		return nil, err
	}
	grant, err := w.plan.Admit(t.exposure, index, t.step)
	if refusal, ok := errors.AsType[*engine.Error](err); ok {
		return nil, refusal.In(index, len(w.statements))
	}
	if err != nil {
		return nil, err
	}
	// What cannot be rolled back runs in Commit, where it is too late to start over.
	if (grant.NeedsFreshCatalog || grant.Irreversible) && !t.session.fresh {
		return nil, engine.ErrStale
	}
	return grant, t.checkTies(ctx, grant)
}

func (t *transaction) pendsSchemaChange() bool {
	return len(t.pending) > 0 && t.pending[0].write.Facts.Effect == engine.ChangesSchema
}

// catchUp sends the changes that the catalog lacks, and reads it as they have left it.
func (t *transaction) catchUp(ctx context.Context) error {
	if t.lag == nil {
		return nil
	}
	if len(t.pending) > 0 {
		if err := t.send(ctx, false); err != nil {
			return err
		}
	}
	catalog, err := t.writer.Catalog(ctx, nil)
	if err != nil {
		return err
	}
	t.exposure = t.exposure.Reapply(catalog)
	t.schema = nil
	t.lag = nil
	return t.exposure.Err()
}

// checkLosses runs a statement that may drop more than it names, and finds out what it has dropped.
func (t *transaction) checkLosses(ctx context.Context, last admitted) error {
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	note, uncountable, err := t.write.plan.CheckLosses(last.index, last.grant, t.exposure.Catalog)
	t.note(note)
	t.change.Uncountable = cmp.Or(t.change.Uncountable, uncountable)
	return err
}

// ready gives a statement the form in which it is sent.
func (t *transaction) ready(index int, grant *policy.Grant) admitted {
	w := t.write
	statement := &w.statements[index]
	next := admitted{index: index, grant: grant, write: engine.Write{
		Params:   w.params[index],
		Facts:    statement,
		Effects:  grant.Effects,
		Replaces: policy.Replaces(statement, grant.Targets...),
		Alone:    t.step.Alone,
		Opaque:   grant.Opaque,
	}}
	if statement.Effect != engine.ChangesRows {
		next.write.Sink = unshown{}
	}
	next.uncounted = t.writer.Uncounted(next.write, t.exposure.Catalog)
	if grant.Uncountable != "" {
		next.uncounted.Cascades = false // a person is asked instead
	}
	edits := slices.Concat(grant.Edits, statement.Edits)
	if next.uncounted.Cascades {
		edits = append(edits, grant.SettledLimit(statement)...)
	}
	next.text = sqltext.Apply(w.script.SQL, statement.Span, edits)
	next.write.SQL = next.text.SQL
	return next
}

// unshown is the Sink of a script's reads, which run for what they do.
type unshown struct{}

func (unshown) Columns([]engine.ResultColumn) {}

func (unshown) Row([]engine.Value) bool { return true }

// checkTies reads the constraints of each table in which a trigger sets columns beside hidden ones.
func (t *transaction) checkTies(ctx context.Context, grant *policy.Grant) error {
	for _, step := range grant.BesideHidden {
		details, err := t.writer.Describe(ctx, step.Table, t.exposure.Catalog)
		if err != nil {
			return err
		}
		if err := grant.CheckTies(step, details); err != nil {
			return err
		}
	}
	return nil
}

// noteAdmitted adds to the change what is known of a statement before it runs.
func (t *transaction) noteAdmitted(next admitted) {
	statement := next.write.Facts
	t.lastGrant = next.grant
	for _, note := range next.grant.RowSecurityNotes() {
		t.note(note)
	}
	t.note(next.grant.DroppedTriggersNote(statement))
	for _, table := range next.grant.Targets {
		if name := table.QualifiedName(); !slices.Contains(t.written, name) {
			t.written = append(t.written, name)
		}
	}
	t.change.Uncountable = cmp.Or(t.change.Uncountable, next.grant.Uncountable)
	switch {
	case next.grant.Opaque || len(statement.Parts) > 0:
		t.recorder.GiveUp("it runs a routine, or several changes in one statement")
	case statement.Effect == engine.ChangesSchema:
		t.recorder.Miss("it changes the schema")
	case next.irreversible():
		t.recorder.Miss("its table cannot roll back")
	}
	if statement.Unbounded {
		t.change.Reach.Unbounded = true
	}
	if next.write.Replaces || next.grant.Opaque || statement.Effect == engine.ChangesSchema || statement.Does(engine.Update, engine.Delete) {
		t.change.Reach.Overwrites = true
	}
}
