package gateway

import (
	"cmp"
	"context"
	"errors"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// maxExcerpted bounds the tables that are read one by one.
const maxExcerpted = 50

var errNoExcerpt = errors.New("the tables cannot be judged apart from the rest")

// beforeCatalog spares a call the wait for the first catalog, by running work that reads only the part which it needs.
// It reports whether that has succeeded. Only the whole catalog can give a failure its right words.
func (g *Gateway) beforeCatalog(ctx context.Context, work func(*Session, engine.Excerpter) error) bool {
	if !g.db.mayExcerpt() || !g.db.readers.reached.Load() {
		return false
	}
	if _, possible := g.settings.Rules.Excerpt(); !possible {
		return false
	}
	s, err := g.openSession(g.db.readers)
	if err != nil {
		return false
	}
	defer s.lease.end()
	if s.lease.connect(ctx) != nil || !g.db.mayExcerpt() {
		return false
	}
	return s.run(ctx, func() error { return work(s, s.conn().(engine.Excerpter)) }) == nil
}

func (db *database) mayExcerpt() bool { return db.info.Excerpts && db.catalog.latest.Load() == nil }

// servedByExcerpt tries the work of a query on the tables that it names.
func (c *Call) servedByExcerpt(ctx context.Context, work func(*Session) error) bool {
	g := c.Gateway
	if !g.db.mayExcerpt() || c.query == nil || !c.query.Plannable {
		return false
	}
	names, _ := g.settings.Rules.Excerpt()
	for _, ref := range c.query.Tables {
		names = engine.Union(names, []engine.Name{ref.Name})
	}
	return len(names) <= maxExcerpted && g.beforeCatalog(ctx, func(s *Session, excerpter engine.Excerpter) error {
		catalog, err := excerpter.Excerpt(ctx, names)
		if catalog == nil {
			return cmp.Or(err, errNoExcerpt)
		}
		s.Exposure = g.settings.Rules.Expose(catalog, g.db.info)
		return s.whenRulesFit(work)()
	})
}

// List returns what the caller may see of the catalog as it is now. Only the tables that choose returns are sure to have their keys and sizes.
func (c *Call) List(ctx context.Context, choose func(*policy.Exposure) []*engine.Table) (exposure *policy.Exposure, sizes Sizes, err error) {
	g := c.Gateway
	g.db.awaitWarmUp()
	fromSketch := func(_ *Session, excerpter engine.Excerpter) error {
		sketch, err := excerpter.Sketch(ctx, func(bare *engine.Catalog) []*engine.Table {
			return choose(g.settings.Rules.Expose(bare, g.db.info))
		})
		if err != nil {
			return err
		}
		exposure = g.settings.Rules.Expose(sketch, g.db.info)
		return exposure.Err()
	}
	if g.beforeCatalog(ctx, fromSketch) {
		return exposure, nil, nil
	}
	err = g.use(ctx, FreshCatalog, func(s *Session) (err error) {
		exposure = s.Exposure
		sizes, err = s.Sizes(ctx, choose(exposure))
		return err
	})
	return exposure, sizes, err
}
