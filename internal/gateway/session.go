package gateway

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

const (
	// maxCatalogChanges is how often one call may find that the schema has changed under it.
	maxCatalogChanges = 8
	// maxReconnects stops a read that itself brings connections down from doing so again and again.
	maxReconnects = 2
)

// A Session is one connection, and the catalog by which its statements are judged.
type Session struct {
	// Exposure is what the caller may see of that catalog.
	Exposure *policy.Exposure

	gateway *Gateway
	lease   *lease
	// fresh is true when the catalog has been checked during this attempt.
	fresh bool
	// inTransaction is true from the start of a write until it is known to be rolled back.
	inTransaction bool
}

func (s *Session) conn() engine.Conn { return s.lease.conn() }

// Use lends work a connection that only reads. It runs work again if the connection is lost, or the catalog proves out of date.
func (c *Call) Use(ctx context.Context, need Freshness, work func(*Session) error) error {
	c.Gateway.db.awaitWarmUp()
	if need == AnyCatalog && c.servedByExcerpt(ctx, work) {
		return nil
	}
	return c.Gateway.use(ctx, need, work)
}

func (g *Gateway) use(ctx context.Context, need Freshness, work func(*Session) error) error {
	s, err := g.openSession(g.db.readers)
	if err != nil {
		return err
	}
	defer s.lease.end()
	return s.retry(ctx, need, s.whenRulesFit(work))
}

// openSession takes a place in a pool's queue, which the session's lease keeps until its end.
func (g *Gateway) openSession(from *pool) (*Session, error) {
	lease, err := from.enter()
	if err != nil {
		return nil, err
	}
	return &Session{gateway: g, lease: lease}, nil
}

// whenRulesFit keeps work from a catalog that the owner's rules do not fit, of which nothing may be served.
func (s *Session) whenRulesFit(work func(*Session) error) func() error {
	return func() error {
		if err := s.Exposure.Err(); err != nil {
			return err
		}
		return work(s)
	}
}

// retry is the one place where work is run again. Work that fails must have changed nothing.
func (s *Session) retry(ctx context.Context, need Freshness, work func() error) error {
	var catalogChanges, reconnects int
	for {
		if err := s.lease.connect(ctx); err != nil {
			return err
		}
		err := s.run(ctx, func() error { return s.attempt(ctx, need, work) })
		switch {
		case s.inTransaction:
			return err // a write that has lost its connection is not sent again
		case errors.Is(err, engine.ErrStale):
			catalogChanges++
			if catalogChanges == maxCatalogChanges {
				return schemaKeepsChanging()
			}
			need = FreshCatalog
		case isTransient(err) && reconnects < maxReconnects:
			reconnects++
			s.lease.discardAll(err)
		default:
			return err
		}
	}
}

// attempt runs work once. Its error is ErrStale if a newer catalog might give another outcome.
func (s *Session) attempt(ctx context.Context, need Freshness, work func() error) error {
	defer stage(ctx, "database", trace.SpanKindClient)()
	if err := s.loadCatalog(ctx, need); err != nil {
		return err
	}
	err := work()
	if s.fresh || !restsOnCatalog(err) || !s.conn().Usable() {
		return err
	}
	judgedOn := s.Exposure.Catalog
	if err := s.loadCatalog(ctx, FreshCatalog); err != nil {
		return err
	}
	if s.Exposure.Catalog != judgedOn {
		return engine.ErrStale
	}
	return err
}

func (s *Session) loadCatalog(ctx context.Context, need Freshness) error {
	catalog, fresh, err := s.gateway.db.catalog.get(ctx, s.conn(), need)
	if err != nil {
		return err
	}
	s.Exposure = s.gateway.expose(catalog)
	s.fresh = fresh
	return nil
}

// catalogCodes are those of the errors that a newer catalog could turn into another, or into success.
var catalogCodes = []engine.Code{
	engine.TableNotFound, engine.StatementRefused, engine.SQLError, engine.InvalidArgument, engine.SchemaMismatch, engine.Unavailable,
}

func restsOnCatalog(err error) bool {
	coded, ok := errors.AsType[*engine.Error](err)
	return ok && !coded.Transient && !coded.BasisHeld && slices.Contains(catalogCodes, coded.Code)
}

func isTransient(err error) bool {
	coded, ok := errors.AsType[*engine.Error](err)
	return ok && coded.Transient
}

func schemaKeepsChanging() error {
	return engine.Errorf(engine.Busy, "the schema keeps changing").WithHint("Try again when the migration is over.")
}
