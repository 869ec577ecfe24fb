// Package gateway is the only road to a database. It inspects, decides, runs and audits what a tool asks for.
//
// A tool works within a [Call], which [Do] starts. It reads the catalog and rows through a [Session],
// and takes a [Write] through its stages: prepare, preview and commit.
package gateway

import (
	"cmp"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"sqlward/internal/audit"
	"sqlward/internal/engine"
	"sqlward/internal/journal"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// Settings govern one database. Every field but Name and Notes must be set.
type Settings struct {
	// Name is what agents and the audit log call the database. The default is the engine's own.
	Name     string
	Rules    policy.Rules
	Writes   policy.WriteRules
	Rows     policy.RowLimits
	MaxBytes int
	Format   result.Format
	Timeout  time.Duration
	// WarnTime is how long each probe behind a warning may take. With 0 there are no warnings.
	WarnTime time.Duration
	Pool     PoolSettings
	// UndoKeep is how long a write can be undone. With 0, none can.
	UndoKeep time.Duration
	// Notes are the owner's words about the data, for the agent.
	Notes string
}

// A Gateway serves one database under one set of rules. It is safe for concurrent use.
type Gateway struct {
	db       *database
	settings Settings
	exposure exposureCache
}

// Stores are where a gateway keeps what it has done.
type Stores struct {
	Audit *audit.Log
	// Journal is needed only if writes are allowed.
	Journal *journal.Journal
	Log     *slog.Logger
	// Tracer is nil unless the owner wants traces.
	Tracer trace.Tracer
}

// New returns at once, and connects in the background.
func New(e engine.Engine, settings Settings, stores Stores) (*Gateway, error) {
	settings.Name = cmp.Or(settings.Name, e.Info().Name)
	if _, err := settings.Rules.Fit(e.Info()); err != nil {
		return nil, err
	}
	db, err := openDatabase(e, settings, stores)
	if err != nil {
		return nil, err
	}
	g := &Gateway{db: db, settings: settings}
	if g.exposesNothing() {
		db.log.Warn(policy.ClosedHint)
	}
	db.start(g.warmUp)
	return g, nil
}

// With returns another gateway on the same connections and catalog. Its settings cannot change the pool, nor add writes where there were none.
func (g *Gateway) With(settings Settings) *Gateway {
	settings.Name = cmp.Or(settings.Name, g.db.info.Name)
	return &Gateway{db: g.db, settings: settings}
}

// Narrow is With for a gateway that allows only what both g and the limits do.
func (g *Gateway) Narrow(limits policy.Limits) *Gateway {
	settings := g.settings
	settings.Rules = settings.Rules.Within(limits)
	settings.Writes.Level = min(settings.Writes.Level, limits.Level)
	return g.With(settings)
}

// Close stops the calls in flight on all the database's gateways, and returns once nothing of ours runs in a server.
func (g *Gateway) Close() { g.db.close() }

// Info describes the database.
func (g *Gateway) Info() engine.Info { return g.db.info }

// Name is what agents call the database.
func (g *Gateway) Name() string { return g.settings.Name }

// Level tells how much may be written.
func (g *Gateway) Level() policy.Level { return g.settings.Writes.Level }

// MaxBytes is the most that a reply may hold.
func (g *Gateway) MaxBytes() int { return g.settings.MaxBytes }

// MaxRows is the most rows that a reply may hold.
func (g *Gateway) MaxRows() int { return g.settings.Rows.Max }

// Format is the shape of a page, unless a call chooses another.
func (g *Gateway) Format() result.Format { return g.settings.Format }

// WarnTime is that of the settings.
func (g *Gateway) WarnTime() time.Duration { return g.settings.WarnTime }

// Load tells how the database's connections are used.
func (g *Gateway) Load() Load {
	var load Load
	g.db.readers.addTo(&load)
	if g.db.writers != nil {
		g.db.writers.addTo(&load)
	}
	return load
}

// Notes returns what an agent should be told before it writes SQL.
func (g *Gateway) Notes() []string {
	notes := g.standingNotes()
	if g.settings.Notes != "" {
		notes = append(notes, g.settings.Notes)
	}
	return notes
}

// standingNotes go into every reply.
func (g *Gateway) standingNotes() []string {
	if g.exposesNothing() {
		return []string{policy.ClosedHint}
	}
	return nil
}

func (g *Gateway) exposesNothing() bool { return g.settings.Rules.Closed(g.db.info.Shared) }
