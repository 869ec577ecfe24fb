package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"

	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/policy"
)

// An Undo asks that an earlier write be taken back.
type Undo struct {
	ID  string
	Dry bool
	// By names the person at a terminal who asks. That person may undo anyone's write, and needs no approval.
	By string
}

// PrepareUndo is Prepare for the write that takes another back.
func (c *Call) PrepareUndo(ctx context.Context, undo Undo) (*Write, error) {
	db := c.Gateway.db
	terms := policy.WriteRequest{Tool: policy.Undo, Dry: undo.Dry}
	plan, err := c.Gateway.settings.Writes.PlanUndo(terms)
	if err != nil {
		return nil, err
	}
	earlier, err := db.journal.Get(ctx, undo.ID)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return nil, err
	}
	if err != nil || earlier.Location != db.info.Location || undo.By == "" && earlier.Caller != c.request.Caller {
		return nil, engine.Errorf(engine.InvalidArgument, "no write of yours to this database can be undone by the id %.40q", undo.ID).
			WithHint(`Give the "undo" of a write's reply. It expires after some days.`)
	}
	return c.begin(&Write{script: Script{Terms: terms}, plan: plan, undoes: &earlier, approvedBy: undo.By})
}

// runUndo makes the inverse of an earlier write's record, which then is this write's.
func (t *transaction) runUndo(ctx context.Context) error {
	earlier := t.write.undoes
	record, err := changes.Decode(earlier.Changes)
	if err != nil {
		return err
	}
	if err := changes.NewSchema(t.exposure, t.session.gateway.db.info).Bind(record); err != nil {
		return err
	}
	// Rows that have keys show by themselves whether they have been put back.
	if earlier.UndoneBy != "" && record.HasKeylessRows() {
		return alreadyUndone(earlier).
			WithHint("If the server stopped during that undo, read the rows: in a table without a key, they cannot show whether it went through.")
	}
	record = record.Inverse()
	if err := t.admitUndo(ctx, record); err != nil {
		return err
	}
	t.byTable = record.ByTable()
	t.written = slices.Collect(maps.Keys(t.byTable))
	t.lastGrant = t.exposure.ScriptGrant(t.written)
	err = changes.Apply(ctx, t.own, record)
	if err == nil {
		err = t.sendLast(ctx)
	}
	if err != nil {
		return t.blameUndo(err)
	}
	t.recorded = record
	for _, counts := range t.byTable {
		t.change.Reach.Existing += counts.Updated + counts.Deleted
		t.change.Reach.Affected += counts.Inserted + counts.Updated + counts.Deleted
	}
	t.change.ByTable = t.shownByTable()
	return t.weighUndo(ctx)
}

func alreadyUndone(earlier *journal.Record) *engine.Error {
	return engine.Errorf(engine.Conflict, "the write %s has been undone already; nothing was changed", earlier.ID)
}

// admitUndo holds each kind of statement that a record takes against the caller's present limits.
func (t *transaction) admitUndo(ctx context.Context, record changes.Record) error {
	for _, use := range record.Uses() {
		grant, err := t.settings.Writes.AdmitUndo(t.exposure, use.Table, use.Operation, use.Columns)
		if err != nil {
			return err
		}
		if err := t.checkTies(ctx, grant); err != nil {
			return err
		}
		t.own.grants[rowOperation{use.Table, use.Operation}] = grant
	}
	return nil
}

// blameUndo makes an error fit to show. A broken constraint means that other rows have changed since.
func (t *transaction) blameUndo(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	failure.Statement = 0
	failure.Position = 0
	if failure.Code != engine.Conflict {
		t.wholeGrant().ClarifyViolation(failure)
	}
	switch {
	case failure.Code == engine.Conflict && t.write.undoes.UndoneBy != "":
		return alreadyUndone(t.write.undoes)
	case failure.Code == engine.ConstraintViolation:
		failure.Code = engine.Conflict
		failure.Message = "other rows have changed since the write, so that it cannot be undone: " + failure.Message
	case failure.Denied:
		failure.Hint = "The owner can GRANT that right, or run `sqlward undo " + t.write.undoes.ID + "` under an account that has it."
	}
	return failure
}

// weighUndo finds out whether the write could be undone.
func (t *transaction) weighUndo(ctx context.Context) error {
	change := &t.change
	_, gap := t.recorder.Record()
	switch {
	case gap != "":
		change.Final = gap
	case len(t.recorded) == 0:
	case t.settings.UndoKeep == 0:
		change.Final = undoIsOff
	default:
		obstacle, err := t.obstacleTo(ctx, t.recorded.Inverse())
		if err != nil {
			return err
		}
		change.Final = obstacle
	}
	if t.write.script.Terms.Dry {
		return t.addSamples(ctx)
	}
	return nil
}

// obstacleTo tells why a record could not be applied, or returns "".
func (t *transaction) obstacleTo(ctx context.Context, record changes.Record) (string, error) {
	err := t.admitUndo(ctx, record)
	if refusal, ok := errors.AsType[*engine.Error](err); ok && refusal.Code == engine.StatementRefused {
		return "its undo would be refused: " + refusal.Message, nil
	}
	if err != nil {
		return "", err
	}
	obstacle, err := record.Obstacle(ctx, t.own)
	if mayBeOurs(err) {
		t.recorder.Miss("the rows that its rows refer to cannot be read")
		return "", errUnwatchable
	}
	return obstacle, err
}

const undoIsOff = "the owner has turned undo off"

// maxSamples is how many changed rows a dry run or a person is shown.
const maxSamples = 10

func (t *transaction) addSamples(ctx context.Context) error {
	if len(t.recorded) == 0 {
		return nil
	}
	err := t.catchUp(ctx)
	if err != nil {
		return err
	}
	t.change.Samples, err = t.recorded.Samples(ctx, t.own, maxSamples)
	if mayBeOurs(err) { // a rollback follows in any case
		t.note("The changed rows cannot be shown.")
		return nil
	}
	return err
}

// keep puts the write's record on disk, if it can be undone. Where that fails, it cannot.
func (w *Write) keep(ctx context.Context) {
	t := w.transaction
	if t.change.Final != "" || len(t.recorded) == 0 {
		return
	}
	g := w.call.Gateway
	record := journal.Record{Caller: w.call.request.Caller, Database: g.Name(), Location: g.db.info.Location, SQL: w.summary()}
	var err error
	record.Changes, err = t.recorded.Encode()
	if err == nil {
		t.change.Undo, err = g.db.journal.Add(ctx, record, g.settings.UndoKeep)
	}
	switch {
	case errors.Is(err, journal.ErrFull):
		t.change.Final = "the undo journal has no room for it"
	case err != nil:
		g.db.log.Error("cannot write the undo journal", "cause", err)
		t.change.Final = "the undo journal cannot be written"
	}
}

// claim notes in the journal that the earlier write is being undone, so that two calls cannot both do it.
func (w *Write) claim(ctx context.Context) error {
	if w.undoes == nil {
		return nil
	}
	marked, err := w.call.Gateway.db.journal.MarkUndone(ctx, w.undoes.ID, w.undoes.UndoneBy, w.id)
	if err == nil && !marked {
		return alreadyUndone(w.undoes)
	}
	return err
}

// forget takes back what keep and claim have written, once the write is known not to have committed.
// What it cannot remove expires, and nobody has been told its ID.
func (w *Write) forget(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	store := w.call.Gateway.db.journal
	change := &w.transaction.change
	if change.Undo != "" {
		_ = store.Remove(ctx, change.Undo)
		change.Undo = ""
	}
	if w.undoes != nil {
		_, _ = store.MarkUndone(ctx, w.undoes.ID, w.id, w.undoes.UndoneBy)
	}
}
