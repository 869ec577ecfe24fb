package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/policy"
)

// A transaction is one attempt at a write, or at one of its steps. It admits each statement on the catalog as those before it have left it.
type transaction struct {
	write    *Write
	session  *Session
	writer   engine.Writer
	settings *Settings
	returned engine.Sink
	step     policy.Step
	// earlierSettings holds the index of each setting in the steps before.
	earlierSettings []int

	// exposure is the transaction's own, since its catalog may come to hold what is never committed.
	exposure *policy.Exposure
	// lag is nil unless the schema has changed since that catalog was read.
	lag *policy.Lag
	// pending holds the statements that have been admitted and wait to be sent together.
	pending []admitted
	// lastGrant is nil as long as no statement has been admitted.
	lastGrant *policy.Grant
	// written names the tables that have been changed, on any of which a deferred constraint may fail.
	written []engine.Name

	own *ownStatements
	// recorder has the rows that change, if recordsRows, and schema their shapes in the present catalog.
	recorder    *changes.Recorder
	recordsRows bool
	schema      *changes.Schema
	// recorded is all the record, once every statement has run.
	recorded changes.Record
	byTable  changes.ByTable

	change Change
	open   bool
	// counted is true once every statement has run, and so the reach is whole.
	counted bool
	// usedSequence is true if the engine has told of numbers that a rollback does not give back.
	usedSequence bool
	// irreversible is true once something has been sent that no rollback undoes.
	irreversible bool
}

func newTransaction(w *Write, s *Session, returned engine.Sink, step policy.Step) *transaction {
	t := &transaction{
		write:       w,
		session:     s,
		writer:      s.conn().(engine.Writer),
		settings:    &s.gateway.settings,
		returned:    returned,
		step:        step,
		exposure:    s.Exposure,
		change:      Change{Statements: make([]int64, len(w.statements)), Exact: true},
		recordsRows: w.wantsRows(),
		byTable:     changes.ByTable{},
	}
	t.own = newOwnStatements(t)
	t.recorder = changes.NewRecorder(t.own, journal.MaxRecordBytes)
	if !t.recordsRows {
		t.recorder.Miss(undoIsOff)
	}
	if reason := w.plan.Unrecordable(); reason != "" {
		t.recorder.GiveUp(reason)
	}
	return t
}

// lookOver makes the checks of a whole script that need the catalog, and returns its cautions even if they fail.
func (t *transaction) lookOver(ctx context.Context) (cautions []string, err error) {
	plan := t.write.plan
	if err := plan.CheckHiding(t.exposure); err != nil {
		return nil, err
	}
	cautions, err = plan.Cautions(t.exposure, func(table *engine.Table) (bool, error) { return t.isLarge(ctx, table) })
	return cautions, cmp.Or(err, plan.CheckDry())
}

// preview leaves the transaction open, unless it fails.
func (t *transaction) preview(ctx context.Context) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	run := t.runScript
	if t.write.undoes != nil {
		run = t.runUndo
	}
	err := t.keepNumbers(ctx)
	if err == nil {
		err = run(ctx)
	}
	if err == nil {
		t.noteDryRun()
		return nil
	}
	t.session.inTransaction = isTransient(err) && t.hasBegun()
	t.rollBack()
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Transient {
		return failure.WithHint("Nothing was changed. It is safe to send the call again.")
	}
	return err
}

func (t *transaction) hasBegun() bool {
	late, isLate := t.writer.(engine.LateBeginner)
	return !isLate || late.Begun()
}

func (t *transaction) begin(ctx context.Context) error {
	var script []engine.Statement
	for _, index := range t.earlierSettings {
		script = append(script, t.write.statements[index])
	}
	script = append(script, t.write.statements[t.step.From:t.step.To]...)
	if err := t.writer.Begin(ctx, script); err != nil {
		return err
	}
	t.open = true
	t.session.inTransaction = true
	return nil
}

func (t *transaction) keepNumbers(ctx context.Context) error {
	keeper, can := t.writer.(engine.NumberKeeper)
	tables := t.write.plan.Seeded(t.exposure)
	if !can || len(tables) == 0 {
		return nil
	}
	changed, err := keeper.KeepNumbers(ctx, tables, t.exposure.Catalog)
	if changed {
		t.lag = policy.UnknownLag()
	}
	return err
}

func (t *transaction) rollBack() {
	if t.open {
		t.open = false
		t.writer.Rollback()
	}
}

func (t *transaction) runScript(ctx context.Context) error {
	for index := t.step.From; index < t.step.To; index++ {
		if err := t.take(ctx, index); err != nil {
			return err
		}
	}
	if t.holdsIrreversible() {
		t.change.Held = true
		return t.weigh(ctx)
	}
	// With no COMMIT to check deferred constraints, an engine may need to know the tables as they now stand.
	if t.write.script.Terms.Dry {
		if err := t.catchUp(ctx); err != nil {
			return err
		}
	}
	if err := t.sendLast(ctx); err != nil {
		return err
	}
	if err := t.weigh(ctx); err != nil {
		return err
	}
	return t.describeTable(ctx)
}

// holdsIrreversible reports whether a statement that no rollback undoes is waiting. Policy admits one only if it is alone.
func (t *transaction) holdsIrreversible() bool {
	return len(t.pending) > 0 && t.pending[0].irreversible()
}

// runHeld runs the statement that preview has left waiting, if there is one.
func (t *transaction) runHeld(ctx context.Context) error {
	if !t.change.Held {
		return nil
	}
	t.change.Held = false
	t.irreversible = true
	held := t.pending[0].write.Facts
	err := t.sendLast(ctx)
	failure, coded := errors.AsType[*engine.Error](err)
	switch {
	case err == nil:
		_ = t.describeTable(ctx) // the change is made, whether or not it can be shown
		return nil
	case errors.Is(err, engine.ErrStale):
		t.irreversible = false // the basis is checked before the statement runs
		return err
	case !coded || failure.Transient:
		return unknownOutcome(err)
	case !held.Irreversible:
		return failure.WithHint("The table cannot roll back, so any rows before the failure stay.")
	default:
		return failure
	}
}

func (t *transaction) note(note string) {
	if note != "" && !slices.Contains(t.change.Notes, note) {
		t.change.Notes = append(t.change.Notes, note)
	}
}

// weigh decides whether what the statements have done may stand, and finds out whether it could be undone.
func (t *transaction) weigh(ctx context.Context) error {
	t.change.ByTable = t.shownByTable()
	if t.write.plan.Stepwise() {
		return t.weighStep()
	}
	if err := t.settings.Writes.CheckCountable(t.change.Uncountable); err != nil {
		return err
	}
	note, err := t.settings.Writes.CheckReach(t.write.script.Terms, t.change.Reach)
	if err != nil {
		return err
	}
	t.note(note)
	t.recorder.Miss(t.change.Uncountable)
	t.recorded, _ = t.recorder.Record()
	return t.weighUndo(ctx)
}

const sequenceNote = " used up sequence values, which a rollback does not give back."

// noteDryRun tells what would be different about a real run.
func (t *transaction) noteDryRun() {
	if !t.write.script.Terms.Dry {
		return
	}
	if t.usedSequence {
		t.note("The dry run" + sequenceNote)
	}
	t.noteFinal("A real run could not be undone, because %s.")
	if t.change.Uncountable != "" {
		t.note("More rows may change than are counted, since " + t.change.Uncountable + ".")
	}
	if t.settings.Writes.NeedsApproval(t.change.Reach, t.change.Uncountable, t.change.Final) != "" {
		t.note("A real run needs a person's approval.")
	}
}

// noteFinal tells why a write that has changed rows cannot be undone, if it cannot.
func (t *transaction) noteFinal(format string) {
	change := &t.change
	if change.Final != "" && (change.Reach.Affected+change.Reach.Existing > 0 || change.Uncountable != "") {
		t.note(fmt.Sprintf(format, change.Final))
	}
}

// describeTable reads the table that create_table or alter_table has left, while the transaction can still see it.
func (t *transaction) describeTable(ctx context.Context) error {
	if t.write.script.Terms.Tool.Only == "" || t.lastGrant == nil {
		return nil
	}
	name := t.lastGrant.Subject(&t.write.statements[0])
	err := t.catchUp(ctx)
	if err != nil {
		return err
	}
	if table := t.exposure.Catalog.Table(name); t.exposure.Visible(table) {
		t.change.Table, err = describe(ctx, t.writer, t.exposure, table)
	}
	return err
}

// wholeGrant returns the grant by which an error that belongs to no one statement is made fit to show.
func (t *transaction) wholeGrant() *policy.Grant {
	if t.lastGrant != nil && len(t.write.statements) == 1 {
		return t.lastGrant
	}
	return t.exposure.ScriptGrant(t.written)
}
