package mysql

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/lazy"
)

// An aside is a statement of ours that can share a round trip with others.
type aside struct {
	sql string
	// take, if set, gets the whole result, in which each row has at least width values. It must not use the connection.
	// After an error of its own, the results of the statements behind it are dropped.
	take  func(engine.Rows) error
	width int
	// rejected, if set, is what it means that the server will not run the statement. If that is nil, those behind it are sent again.
	rejected func() error
}

func tolerate() error { return nil }

// A trip is statements that go to the server as one text. The server stops at the first that fails.
type trip struct {
	parts []part
	// failure is the first error of an aside's take.
	failure error
	// abandon stops the statements whose results are no longer wanted.
	abandon func()
	// overdue calls abandon when one of those has outlasted its patience.
	overdue *time.Timer
}

// patience keeps a KILL from a trip of short statements. If one lands between two, the server ends the trip without its last reply.
const patience = 250 * time.Millisecond

// A part is one statement of a trip: an aside, one that the trip is for, or one that only prepares that.
type part struct {
	sql      string
	receiver wire.Receiver
	counted  bool
	aside    *aside
	answer   *answer
}

// An answer gathers the result of an aside.
type answer struct {
	feeder
	rows engine.Rows
}

func (t *trip) addAsides(asides []aside) {
	for i := range asides {
		next := part{sql: asides[i].sql, aside: &asides[i], answer: &answer{}}
		next.answer.feeder = feeder{sink: &next.answer.rows, takesRounded: true, kill: func() {}}
		next.receiver = &next.answer.feeder
		t.parts = append(t.parts, next)
	}
}

// addStatement takes the texts of one statement, the last of which runs it.
func (t *trip) addStatement(texts []string, rows wire.Receiver) {
	last := len(texts) - 1
	for _, sql := range texts[:last] {
		t.parts = append(t.parts, part{sql: sql})
	}
	t.parts = append(t.parts, part{sql: texts[last], receiver: rows, counted: true})
}

// send returns the count of each statement that succeeded, asides apart, and the index of any part that failed.
func (t *trip) send(link *wire.Conn) (counts []wire.Count, failed int, err error) {
	texts := make([]string, len(t.parts))
	for i, each := range t.parts {
		texts[i] = each.sql
	}
	all, err := link.QueryEach(strings.Join(texts, ";"), t.receiverOf)
	if err == nil && len(all) != len(t.parts) || len(all) > len(t.parts) {
		return nil, len(t.parts), errors.New("the server parted the statements differently")
	}
	if err == nil {
		t.finish(len(all) - 1)
	}
	for i, count := range all {
		if t.parts[i].counted {
			counts = append(counts, count)
		}
	}
	return counts, len(all), err
}

func (t *trip) receiverOf(index int) wire.Receiver {
	if index >= len(t.parts) {
		return nil
	}
	if index > 0 {
		t.finish(index - 1)
	}
	switch {
	case t.failure == nil:
		return t.parts[index].receiver
	case t.overdue == nil:
		t.overdue = time.AfterFunc(patience, t.abandon)
	default:
		t.overdue.Reset(patience)
	}
	return nil
}

func (t *trip) finish(index int) {
	done := t.parts[index]
	if t.failure != nil || done.aside == nil || done.aside.take == nil {
		return
	}
	if slices.ContainsFunc(done.answer.rows, func(row []string) bool { return len(row) < done.aside.width }) {
		t.failure = engine.Errorf(engine.SQLError, "%s", wire.ErrMalformed)
	} else {
		t.failure = cmp.Or(done.answer.stopped, done.aside.take(done.answer.rows))
	}
}

// quotedAsides matches those that a syntax error quotes along with the end of the statement before them.
var quotedAsides = lazy.Regexp(`;(?:SHOW |ROLLBACK)[^;]*(?:;ROLLBACK)?('[^']*)$`)

// travel sends a query between asides. If the server rejects one of those ahead and that is tolerated, it sends the rest again.
func (c *conn) travel(ahead []aside, q query, rows wire.Receiver, abandon func()) ([]wire.Count, error) {
	t := trip{abandon: abandon}
	t.addAsides(ahead)
	for _, statement := range q.statements() {
		t.addStatement(statement.asText(c.variable), rows)
		c.filled = max(c.filled, statement.variables())
	}
	t.addAsides(q.behind)
	if len(t.parts) == 0 {
		return nil, nil
	}
	counts, failed, err := t.send(c.wire)
	if refusal, ok := errors.AsType[*wire.ServerError](err); ok && refusal.Number == syntaxError {
		refusal.Message = quotedAsides().ReplaceAllString(refusal.Message, "$1")
	}
	err = c.failure(err)
	switch {
	case t.failure != nil:
		return nil, t.failure
	case failed >= len(ahead) || !isRejection(err) || ahead[failed].rejected == nil:
		return counts, err
	}
	if err := ahead[failed].rejected(); err != nil {
		return nil, err
	}
	return c.travel(ahead[failed+1:], q, rows, abandon)
}

// interrupted is the SQLSTATE of a statement that was killed.
const interrupted = "70100"

// isRejection tells a statement that the server will not run from a lost connection, a lock, a KILL or a timeout.
func isRejection(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && !failure.Transient && failure.Code != engine.Busy && failure.SQLState != interrupted
}
