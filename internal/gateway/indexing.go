package gateway

import (
	"context"
	"errors"
	"slices"

	"sqlward/internal/engine"
)

// TakesAdvice is false of an engine on which a new index would seldom make a query faster.
func (m *Monitor) TakesAdvice() bool { return m.forms.Indexing != nil }

// HashJoins is that of the engine's Indexing.
func (m *Monitor) HashJoins() bool { return m.forms.Indexing.HashJoins }

// Abridges is that of the engine's Indexing.
func (m *Monitor) Abridges(column engine.Column) bool {
	return m.forms.Indexing.Abridges != nil && m.forms.Indexing.Abridges(column)
}

// BuildingNote is what should be known before an index is built, or "".
func (m *Monitor) BuildingNote() string { return m.forms.Indexing.Advice }

// CreateIndexSQL returns "" for an index that the engine cannot have, or whose SQL would name a hidden part of its table.
func (m *Monitor) CreateIndexSQL(index engine.NewIndex) string {
	isHidden := func(part *engine.Table) bool { return part.Part && !m.Exposure.Visible(part) }
	if slices.ContainsFunc(m.Scope.Catalog.Descendants(index.Table), isHidden) {
		return ""
	}
	return m.forms.Indexing.Create(index, m.Scope.Catalog)
}

// Sizes is Session.Sizes. A table whose size cannot be told has none.
func (m *Monitor) Sizes(ctx context.Context, tables []*engine.Table) (sizes Sizes) {
	_ = m.call.Use(ctx, AnyCatalog, func(s *Session) (err error) {
		s.Exposure = m.Exposure
		sizes, err = s.Sizes(ctx, tables)
		return err
	})
	return sizes
}

// ViewSQL returns a view's query, or "" if the caller may not see it.
func (m *Monitor) ViewSQL(ctx context.Context, view *engine.Table) (sql string) {
	_ = m.call.Use(ctx, AnyCatalog, func(s *Session) error {
		logic, err := s.conn().Logic(ctx, view, m.Scope.Catalog)
		if err == nil {
			sql = m.Exposure.VisibleLogic(view, logic).Query
		}
		return err
	})
	return sql
}

// A Trial is a query with some indexes that are not there.
type Trial struct {
	Sought  *Sought
	Indexes []engine.NewIndex
}

// Forecast asks the planner about each trial, or gives a gap. One whose plan may not be shown counts as failed.
func (m *Monitor) Forecast(ctx context.Context, trials []Trial) (forecasts engine.Reading[engine.Forecast], err error) {
	if m.forms.Indexing.Forecast == nil {
		forecasts.Miss(engine.Gap{Why: "This planner cannot be asked about an index that is not there."})
		return forecasts, nil
	}
	asked := make([]engine.Trial, len(trials))
	for i, trial := range trials {
		asked[i] = engine.Trial{Read: trial.Sought.read, Indexes: trial.Indexes}
	}
	err = m.call.Use(ctx, AnyCatalog, func(s *Session) (err error) {
		forecasts, err = s.conn().Monitor().Indexing.Forecast(ctx, asked)
		if errors.Is(err, engine.ErrStale) {
			return schemaKeepsChanging() // the queries were judged on the old one
		}
		return err
	})
	for i := range forecasts.Items {
		if trials[i].Sought.opaque {
			forecasts.Items[i] = engine.Forecast{Failed: true}
		}
	}
	return forecasts, err
}
