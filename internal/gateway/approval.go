package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/audit"
	"sqlward/internal/changes"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/result"
	"sqlward/internal/screen"
)

// questionWidth fits a dialog, and a terminal even behind a second margin.
const questionWidth = 74

// approve fails with a *Question if a person must agree to the write, and has not.
func (w *Write) approve(ctx context.Context) error {
	g := w.call.Gateway
	change := &w.transaction.change
	reason := g.settings.Writes.NeedsApproval(change.Reach, change.Uncountable, change.Final)
	if reason == "" || w.approvedBy != "" {
		return nil
	}
	digest := w.digest()
	if answer := w.call.request.Answer; answer != nil {
		err := g.db.journal.UseAnswered(ctx, digest, answer.State)
		switch {
		case !answer.Agreed:
			return engine.Errorf(engine.StatementRefused, "the user did not agree to the write; nothing was changed").
				WithHint("Ask the user what to do. Do not send it again, or in parts.")
		case err == nil:
			w.approvedBy = "elicitation"
			return nil
		}
	}
	var err error
	w.approvedBy, err = g.db.journal.UseApproved(ctx, digest)
	if errors.Is(err, journal.ErrNotFound) {
		return w.ask(ctx, digest, reason)
	}
	if err != nil {
		return cannotAsk(g, reason, err)
	}
	return nil
}

// digest stands for all that an approval is bound to.
func (w *Write) digest() [sha256.Size]byte {
	change := &w.transaction.change
	bound := []any{
		w.call.request.Caller, w.call.Gateway.db.info.Location, w.call.Gateway.Name(), w.summary(), w.script.SQL, w.params,
		change.Reach, change.ByTable, change.Uncountable, change.Final == "",
	}
	return sha256.Sum256(fmt.Appendf(nil, "%#v", bound))
}

func (w *Write) ask(ctx context.Context, digest [sha256.Size]byte, reason string) error {
	g := w.call.Gateway
	if err := w.transaction.addSamples(ctx); err != nil {
		return err
	}
	request := journal.Approval{Digest: digest, Caller: w.call.request.Caller, Database: g.Name(), Message: w.question(reason)}
	request, err := g.db.journal.Ask(ctx, request)
	if err != nil {
		return cannotAsk(g, reason, err)
	}
	return &Question{Message: request.Message, State: request.Secret, Otherwise: engine.Error{
		Code:    engine.ApprovalRequired,
		Message: "a person must agree to this write, because " + reason + "; nothing was changed",
		Hint:    "Ask the user to run this in a terminal: sqlward approve " + request.ID + ". Then repeat the call unchanged, within 15 minutes.",
	}}
}

func cannotAsk(g *Gateway, reason string, cause error) error {
	g.db.log.Error("cannot keep a request for approval", "cause", cause)
	if errors.Is(cause, journal.ErrFull) {
		return engine.Errorf(engine.Busy, "a person must agree to this write, because %s, and too many writes wait for that already", reason).
			WithHint("Try again when they have been approved, or in 15 minutes.")
	}
	return engine.Errorf(engine.StatementRefused, "a person must agree to this write, because %s, and the request cannot be kept", reason).
		WithHint("The owner must make sqlward's state folder writable.")
}

// summary tells in few words what the write is.
func (w *Write) summary() string {
	if w.undoes != nil {
		return "undo of " + w.undoes.ID
	}
	if audit.Overlong(w.script.SQL) {
		return audit.Abridge(w.script.SQL, w.call.Gateway.db.info.Syntax)
	}
	return w.script.SQL
}

// question is what a person is shown. Whatever others have written stands behind a margin.
func (w *Write) question(reason string) string {
	var text strings.Builder
	s := screen.New(&text, questionWidth)
	change := &w.transaction.change
	s.Line(fmt.Sprintf("%s asks to change %s.", screen.Word(result.Shorten(w.call.request.Caller, 60)), screen.Word(w.call.Gateway.Name())))
	s.Line("You are asked because")
	s.Quote(reason)
	switch {
	case w.undoes != nil:
		s.Line("It undoes the write " + w.undoes.ID + ":")
		s.Quote(w.undoes.SQL)
	case audit.Overlong(w.script.SQL):
		s.Line(fmt.Sprintf("SQL, shortened from %d bytes and %d statements:", len(w.script.SQL), len(w.statements)))
		s.Quote(w.summary())
	default:
		s.Line("SQL:")
		s.Quote(w.script.SQL)
	}
	if parameters := w.script.Parameters.JSON; len(parameters) > 0 {
		s.Line("Parameters:")
		s.Quote(result.Shorten(string(parameters), 2000))
	}
	change.Show(s)
	return text.String()
}

// Show tells a person what a write changes.
func (c *Change) Show(s screen.Screen) {
	switch {
	case c.Uncountable != "" && c.AtMost:
		s.Line("Existing rows changed or removed: any number.")
	case c.Uncountable != "":
		s.Line(fmt.Sprintf("Existing rows changed or removed: %d, and maybe many more.", c.Reach.Existing))
	case c.AtMost:
		s.Line(fmt.Sprintf("Existing rows changed or removed: at most %d.", c.Reach.Existing))
	default:
		s.Line(fmt.Sprintf("Existing rows changed or removed: %d.", c.Reach.Existing))
	}
	for _, table := range slices.Sorted(maps.Keys(c.ByTable)) {
		counts := c.ByTable[table]
		s.Quote(fmt.Sprintf("%s: %d inserted, %d updated, %d deleted", screen.Word(table), counts.Inserted, counts.Updated, counts.Deleted))
	}
	if len(c.Samples) > 0 {
		s.Line("Some of the rows:")
	}
	for _, sample := range c.Samples {
		s.Quote(spell(sample))
	}
	if c.Final != "" {
		s.Line("It CANNOT be undone, because")
		s.Quote(c.Final)
	} else {
		s.Line("It can be undone.")
	}
}

func spell(sample changes.Sample) string {
	object := func(value engine.Value, otherwise string) string {
		if value.Kind == engine.Null {
			return otherwise
		}
		return result.Shorten(string(result.ShortJSON(value)), 400)
	}
	return fmt.Sprintf("%s %s: %s -> %s", screen.Word(sample.Table), object(sample.Key, "row"), object(sample.Before, "new"), object(sample.After, "deleted"))
}
