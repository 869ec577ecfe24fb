package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// A session is a connection, and the exposure under which one call uses it.
type session struct {
	*policy.Exposure
	conn engine.Conn
	// fresh is true when the catalog was checked during this call.
	fresh bool
}

type freshness bool

const (
	// anyCatalog is for work that has the engine check its Basis.
	anyCatalog   freshness = false
	freshCatalog freshness = true
)

const warmUpWait = 100 * time.Millisecond

// maxCatalogChanges is how often one call starts over because the schema changed under it.
const maxCatalogChanges = 8

// session lends work a connection that only reads.
func (g *Gateway) session(ctx context.Context, need freshness, work func(*session) error) error {
	if g.exposure.Load() == nil {
		// The first call would only repeat what the warm-up is doing.
		select {
		case <-g.warm:
		case <-time.After(warmUpWait):
		}
	}
	return g.readers.use(ctx, func(conn engine.Conn) error { return g.judge(ctx, conn, need, work) })
}

// judge runs work, and runs it again if the catalog that it relied on proves out of date. Work that fails must have changed nothing.
func (g *Gateway) judge(ctx context.Context, conn engine.Conn, need freshness, work func(*session) error) error {
	s := &session{Exposure: g.exposure.Load(), conn: conn}
	if need == freshCatalog || s.Exposure == nil {
		if err := g.refresh(ctx, s, need); err != nil {
			return err
		}
	}
	for range maxCatalogChanges {
		err := s.Err()
		if err == nil {
			err = work(s)
		}
		stale := errors.Is(err, engine.ErrStale)
		if !stale && (s.fresh || !restsOnCatalog(err) || !conn.Usable()) {
			return err
		}
		judgedOn := s.Exposure
		if err := g.refresh(ctx, s, freshCatalog); err != nil {
			return err
		}
		if !stale && s.Exposure == judgedOn {
			return err
		}
	}
	return engine.Errorf(engine.Busy, "the schema keeps changing").WithHint("Try again when the migration is over.")
}

// restsOnCatalog reports whether a newer catalog could turn the error into another, or into success.
func restsOnCatalog(err error) bool {
	coded, ok := errors.AsType[*engine.Error](err)
	return ok && !coded.Transient && !coded.Final && slices.Contains([]engine.Code{
		engine.TableNotFound, engine.StatementRefused, engine.SQLError, engine.InvalidArgument, engine.SchemaMismatch, engine.Unavailable,
	}, coded.Code)
}

func (g *Gateway) refresh(ctx context.Context, s *session, need freshness) error {
	select {
	case g.refreshing <- struct{}{}:
		defer func() { <-g.refreshing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var known *engine.Catalog
	if s.Exposure = g.exposure.Load(); s.Exposure != nil {
		if known = s.Catalog; need == anyCatalog {
			return nil // another call has just read the first one
		}
	}
	catalog, err := s.conn.Catalog(ctx, known)
	if err != nil {
		return err
	}
	if catalog != known {
		s.Exposure = g.settings.Rules.Expose(catalog, g.info)
		g.exposure.Store(s.Exposure)
	}
	s.fresh = true
	return nil
}
