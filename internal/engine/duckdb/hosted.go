package duckdb

import (
	"context"
	"sync/atomic"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// answerBytes is about what a pipe holds, and more than a page usually does.
const answerBytes = 60 << 10

// A hostedSession is the host's end of a session. As a Sink it hands rows on in parts, and works one part ahead.
type hostedSession struct {
	*native
	// begin and rollback are kept prepared, since parsing them would cost as much as a small query.
	begin, rollback *statement

	cancel  atomic.Pointer[context.CancelFunc]
	shown   int
	next    Answer
	answers chan Answer
	wanted  atomic.Bool
}

func newHostedSession(db duck.Database) (*hostedSession, error) {
	n, err := connectNative(db)
	if err != nil {
		return nil, err
	}
	s := &hostedSession{native: n, answers: make(chan Answer)}
	if s.begin, err = n.prepare("BEGIN TRANSACTION READ ONLY"); err == nil {
		s.rollback, err = n.prepare("ROLLBACK")
	}
	if err != nil {
		s.disconnect()
	}
	return s, err
}

func (s *hostedSession) disconnect() {
	for _, st := range []*statement{s.begin, s.rollback} {
		if st != nil {
			st.close()
		}
	}
	s.close()
}

// start runs a task in the background.
func (s *hostedSession) start(task Task) (done <-chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel.Store(&cancel)
	s.wanted.Store(true)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer cancel()
		s.next, s.shown = Answer{}, task.ShownBytes
		s.next.fail(s.transact(ctx, task))
		s.answers <- s.next
	}()
	return ended
}

func (s *hostedSession) transact(ctx context.Context, task Task) error {
	if task.Alone {
		if err := s.begin.run(nil, new(engine.Rows)); err != nil {
			return err
		}
		defer func() { s.next.Broken = s.rollback.run(nil, new(engine.Rows)) != nil }()
	}
	return s.interruptible(ctx, func() (err error) {
		switch task.Kind {
		case scriptTask:
			return s.exec(task.SQL)
		case queryTask:
			return s.query(task.SQL, task.Params, s)
		case writeTask:
			s.next.Affected, err = s.write(task.SQL, task.Params, s)
			return err
		case alterTask:
			return s.alter(task.SQL)
		default:
			return s.read(task.SQL, task.Params, s)
		}
	})
}

func (s *hostedSession) Columns(columns []engine.ResultColumn) { s.next.Columns = columns }

// cutHuge keeps a row within the limit on its size, by dropping what no reply could show.
func (s *hostedSession) cutHuge(row []engine.Value) {
	size := 0
	for i := range row {
		size += len(row[i].Bytes)
	}
	if size < engine.MaxValueBytes/2 || s.shown == 0 {
		return
	}
	for i, value := range row {
		if value.Kind == engine.Text || value.Kind == engine.Binary {
			row[i].Bytes = value.Bytes[:min(len(value.Bytes), s.shown+1)]
		}
	}
}

func (s *hostedSession) Row(row []engine.Value) bool {
	s.cutHuge(row)
	switch longer := appendValue(s.next.Rows, &engine.Value{Kind: engine.List, Items: row}); {
	case len(longer)-len(s.next.Rows) > engine.MaxValueBytes:
		s.next.fail(engine.TooLarge())
		return false
	case len(longer) < answerBytes:
		s.next.Rows = longer
		return true
	default:
		s.next.Rows, s.next.More = longer, true
	}
	s.answers <- s.next
	s.next = Answer{Rows: make([]byte, 0, answerBytes+answerBytes/16)}
	return s.wanted.Load()
}
