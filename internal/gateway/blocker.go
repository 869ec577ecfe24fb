package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/written"
)

// lookEvery is shorter than any engine's wait for a lock.
const lookEvery = time.Second

// run does work on the session's connection. If that fails after waiting for a lock, its error tells who held it.
// A server knows that only during the wait, so work that lasts is looked at from another connection.
func (s *Session) run(ctx context.Context, work func() error) error {
	db := s.gateway.db
	if !db.info.Shared {
		return s.lease.run(work)
	}
	watch := &lockWatch{gateway: s.gateway, conn: s.conn(), writes: s.lease.pool == db.writers}
	timer := time.AfterFunc(lookEvery, func() { watch.keepLooking(ctx) })
	defer watch.ended.Store(true)
	defer timer.Stop()
	err := s.lease.run(work)
	blocker := watch.blocker.Load()
	if blocker == nil || err == nil {
		return err
	}
	failure := s.gateway.explain(err)
	if failure.Code != engine.Busy && failure.Code != engine.Timeout {
		return err
	}
	failure.Blocked = true
	if !failure.Aftermath {
		failure.Hint = ""
	}
	failure.Hint = strings.TrimSpace(blockedHint(blocker) + " " + failure.Hint)
	return errors.Join(failure, err)
}

// A lockWatch finds who keeps one connection waiting.
type lockWatch struct {
	gateway *Gateway
	conn    engine.Conn
	writes  bool
	ended   atomic.Bool
	// blocker is set while the latest look has found a wait. It has no ID if the server does not tell whose the lock is.
	blocker atomic.Pointer[engine.Session]
}

// keepLooking leaves a read alone once it runs, since a read takes its locks at the start.
func (w *lockWatch) keepLooking(ctx context.Context) {
	defer (&Call{Gateway: w.gateway}).Survive()
	self := w.conn.Monitor().Self
	for self != "" && !w.ended.Load() {
		sessions, err := w.sessions(ctx)
		// A look that the call's own end has cut short says nothing.
		if err == nil || ctx.Err() == nil {
			w.blocker.Store(engine.ByID(sessions).Blocking(self))
		}
		if !w.writes && w.blocker.Load() == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
	}
}

// sessions takes no connection that a call is waiting for.
func (w *lockWatch) sessions(ctx context.Context) ([]engine.Session, error) {
	readers := w.gateway.db.readers
	if int(readers.users.Load()) >= readers.settings.Max {
		return nil, errors.New("no connection is free")
	}
	lease, err := readers.enter()
	if err != nil {
		return nil, err
	}
	defer lease.end()
	if err := lease.connect(ctx); err != nil {
		return nil, err
	}
	var reading engine.Reading[engine.Session]
	err = lease.run(func() (err error) {
		reading, err = lease.conn().Monitor().Sessions(ctx, engine.Scope{})
		return err
	})
	return reading.Items, err
}

// blockedHint gives the age of the blocker's transaction, since no server tells when a lock was taken.
func blockedHint(blocker *engine.Session) string {
	const retry = " Try again once it has ended."
	age := written.Span(max(blocker.InTransaction, blocker.InState))
	switch {
	case blocker.ID == "":
		return "Another session holds a lock, and the server does not say which." + retry
	case blocker.State == engine.Unseen:
		return fmt.Sprintf("Session %s holds the lock, and the account cannot see for how long.", blocker.ID) + retry
	case blocker.State == engine.Prepared:
		return fmt.Sprintf("A prepared transaction has held the lock for %s.", age) + retry
	case blocker.State == engine.Running:
		return fmt.Sprintf("Session %s has held the lock for up to %s, and is running a statement.", blocker.ID, age) + retry
	default:
		return fmt.Sprintf("Session %s has held the lock for up to %s, and has been idle for %s.", blocker.ID, age, written.Span(blocker.InState)) + retry
	}
}
