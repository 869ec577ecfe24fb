package gateway

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"

	"sqlward/internal/engine"
)

// PoolSettings govern a database's connections.
type PoolSettings struct {
	Min, Max int
	// MaxWaiting, if set, is how many calls may queue for a connection.
	MaxWaiting int
	// ConnectTimeout bounds one attempt to connect, and all the retries after a loss.
	ConnectTimeout time.Duration
	// RetryInterval is the longest wait between two attempts.
	RetryInterval time.Duration
}

// Load counts connections, and the calls that wait for one.
type Load struct {
	InUse, Idle, Waiting int
}

const (
	// maxReruns stops a read that itself brings connections down from doing so again and again.
	maxReruns = 2
	// spareIdleTime is how long a connection beyond the minimum may stay idle.
	spareIdleTime = time.Minute
	firstRetry    = 25 * time.Millisecond
)

type pool struct {
	PoolSettings
	conns *puddle.Pool[engine.Conn]
	log   *slog.Logger
	// idleTime is how long a connection beyond Min is kept.
	idleTime time.Duration
	// reached is set once the database has answered, after which its absence is taken to be passing.
	reached *atomic.Bool
	// users counts the calls that hold a connection or wait for one.
	users atomic.Int32
}

type connector func(context.Context) (engine.Conn, error)

func newPool(connect connector, info engine.Info, settings PoolSettings, log *slog.Logger) (*pool, error) {
	p := &pool{PoolSettings: settings, log: log, idleTime: spareIdleTime, reached: new(atomic.Bool)}
	if after := info.ReleaseAfter; after > 0 {
		p.Min, p.idleTime = 0, after
	}
	var err error
	p.conns, err = puddle.NewPool(&puddle.Config[engine.Conn]{
		Constructor: func(ctx context.Context) (engine.Conn, error) { return p.connect(ctx, connect) },
		Destructor:  engine.Conn.Close,
		MaxSize:     int32(settings.Max),
	})
	return p, err
}

func (p *pool) connect(ctx context.Context, connect connector) (engine.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.ConnectTimeout)
	defer cancel()
	conn, err := connect(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, noAnswer()
	}
	if err == nil {
		p.reached.Store(true)
	}
	return conn, err
}

func noAnswer() *engine.Error {
	return &engine.Error{
		Code:      engine.Unavailable,
		Message:   "the database did not answer in time",
		Hint:      "The owner should check the host, the port and any firewall between.",
		Transient: true,
	}
}

// use lends a connection to work, which runs again if it fails with a Transient error.
func (p *pool) use(ctx context.Context, work func(engine.Conn) error) error {
	defer p.users.Add(-1)
	if waiting := int(p.users.Add(1)) - p.Max; p.MaxWaiting > 0 && waiting > p.MaxWaiting {
		return engine.Errorf(engine.Busy, "%d calls are already waiting for this database", p.MaxWaiting).WithHint("Try again in a moment.")
	}
	for reruns := 0; ; reruns++ {
		lease, err := p.acquire(ctx)
		if err != nil {
			return err
		}
		if err = lend(lease, work); !transient(err) || reruns == maxReruns {
			return err
		}
		p.log.Warn("the connection was lost", "cause", err)
		// The idle connections have most likely gone with it.
		p.conns.Reset()
	}
}

func lend(lease *puddle.Resource[engine.Conn], work func(engine.Conn) error) error {
	sound := false
	defer func() {
		if sound {
			lease.Release()
		} else {
			lease.Destroy()
		}
	}()
	err := work(lease.Value())
	sound = !transient(err)
	return err
}

// acquire waits out an absence, but only of a database that has been reached before.
func (p *pool) acquire(ctx context.Context) (*puddle.Resource[engine.Conn], error) {
	started := time.Now()
	for wait := firstRetry; ; wait *= 2 {
		lease, err := p.acquireOnce(ctx)
		left := p.ConnectTimeout - time.Since(started)
		if !transient(err) || !p.reached.Load() || left <= 0 {
			return lease, err
		}
		wait = min(wait, p.RetryInterval)
		select {
		case <-time.After(min(wait, left)):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (p *pool) acquireOnce(ctx context.Context) (*puddle.Resource[engine.Conn], error) {
	for {
		lease, err := p.conns.Acquire(ctx)
		switch {
		case err == nil && lease.Value().Usable():
			return lease, nil
		case err == nil:
			lease.Destroy()
		case !errors.Is(err, context.DeadlineExceeded):
			return nil, err
		case p.conns.Stat().ConstructingResources() > 0:
			return nil, noAnswer()
		default:
			return nil, engine.Errorf(engine.Busy, "all %d connections stayed in use", p.Max).
				WithHint("Try again, with fewer calls at once.")
		}
	}
}

func transient(err error) bool {
	coded, ok := errors.AsType[*engine.Error](err)
	return ok && coded.Transient
}

// maintain keeps the minimum of connections open and closes idle ones beyond it, until ctx ends.
func (p *pool) maintain(ctx context.Context) {
	ticker := time.NewTicker(min(p.idleTime/4, p.RetryInterval))
	defer ticker.Stop()
	for {
		for p.reached.Load() && int(p.conns.Stat().TotalResources()) < p.Min {
			if err := p.conns.CreateResource(ctx); err != nil {
				p.log.Debug("cannot open a spare connection", "cause", err)
				break
			}
		}
		select {
		case <-ticker.C:
			p.closeIdle()
		case <-ctx.Done():
			return
		}
	}
}

func (p *pool) closeIdle() {
	spare := int(p.conns.Stat().TotalResources()) - p.Min
	for _, lease := range p.conns.AcquireAllIdle() {
		if spare > 0 && lease.IdleDuration() > p.idleTime || !lease.Value().Usable() {
			lease.Destroy()
			spare--
		} else {
			lease.ReleaseUnused()
		}
	}
}

// close waits for the connections that are lent out.
func (p *pool) close() { p.conns.Close() }
