package gateway

import (
	"context"
	"errors"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// A Monitor reads an engine's gauges, and gives only what the caller may see. Each reading takes a connection of its own.
type Monitor struct {
	Exposure *policy.Exposure
	// Scope holds the tables that it tells of.
	Scope engine.Scope

	call *Call
	// forms is the monitor of some connection, of which only what needs none may be used.
	forms *engine.Monitor
}

// ErrNoGauge is the error of a reading that the engine has no such thing for.
var ErrNoGauge = errors.New("the engine has no such gauge")

// Monitor goes by the catalog as it is now.
func (c *Call) Monitor(ctx context.Context) (*Monitor, error) {
	m := &Monitor{call: c}
	err := c.Use(ctx, FreshCatalog, func(s *Session) error {
		m.Exposure = s.Exposure
		m.forms = s.conn().Monitor()
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.Scope = m.Exposure.Scope()
	return m, nil
}

// measure keeps the items that are shown.
func measure[T any](ctx context.Context, m *Monitor, scope engine.Scope, gauge func(*engine.Monitor) engine.Gauge[T], shown func(T) bool) (engine.Reading[T], error) {
	var reading engine.Reading[T]
	if gauge(m.forms) == nil {
		return reading, ErrNoGauge
	}
	err := m.call.Use(ctx, AnyCatalog, func(s *Session) (err error) {
		reading, err = gauge(s.conn().Monitor())(ctx, scope)
		return err
	})
	if err != nil {
		return engine.Reading[T]{}, err
	}
	reading.Items = slices.DeleteFunc(reading.Items, func(item T) bool { return !shown(item) })
	return reading, nil
}

func always[T any](T) bool { return true }

// tells reports whether something is about a visible table, or about none.
func (m *Monitor) tells(table *engine.Table) bool {
	return table == nil || m.Exposure.Observable(table)
}

// Sessions gives each statement without its literals, or else empty.
func (m *Monitor) Sessions(ctx context.Context) (engine.Reading[engine.Session], error) {
	reading, err := measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Session] { return e.Sessions }, always)
	for i := range reading.Items {
		session := &reading.Items[i]
		sql := session.Statement
		session.Statement = engine.ForeignSQL{}
		if !session.Foreign && session.State != engine.Idle {
			session.Statement.Text, _ = m.show(ctx, sql)
		}
		if !m.Exposure.MayShowLabels() {
			session.Application = ""
		}
	}
	return reading, err
}

// shownSQL is enough to tell which statement is meant.
const shownSQL = 400

// show returns another client's statement as the caller may see it, with what the parser makes of it. It returns "" if the caller may not.
func (m *Monitor) show(ctx context.Context, sql engine.ForeignSQL) (string, []engine.Statement) {
	g := m.call.Gateway
	statements, _ := g.inspect(ctx, sql.Text)
	shown := m.Exposure.ShowForeign(sql, statements)
	if shown == "" {
		return "", nil
	}
	return result.Shorten(shown, shownSQL), statements
}

// A Costly is one of the statements that the database spends its time on. Its Statement is without literals.
type Costly struct {
	engine.StatementCost
	// sql is as the database has it.
	sql string
}

// maxCostly is more than anyone reads, or indexes for.
const maxCostly = 50

// Workload gives, costliest first, the statements that read or change rows of the owner's tables and name nothing hidden.
func (m *Monitor) Workload(ctx context.Context) (engine.Reading[Costly], error) {
	all, err := measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.StatementCost] { return e.Workload }, always)
	reading := engine.Reading[Costly]{Gaps: all.Gaps}
	for _, cost := range all.Items {
		sql := cost.Statement.Text
		if len(reading.Items) == maxCostly {
			break
		}
		if !m.call.Gateway.db.info.Syntax.Next(sql, 0).IsAny("select", "with", "(", "insert", "replace", "update", "delete", "merge") {
			continue
		}
		shown, statements := m.show(ctx, cost.Statement)
		if len(statements) == 1 && slices.ContainsFunc(statements[0].Tables, m.isOwners) {
			cost.Statement.Text = shown
			reading.Add(Costly{StatementCost: cost, sql: sql})
		}
	}
	return reading, err
}

func (m *Monitor) isOwners(ref engine.TableRef) bool {
	return m.Exposure.Observable(m.Exposure.Catalog.Table(ref.Name))
}

// Indexes reads those of some of the Scope's tables.
func (m *Monitor) Indexes(ctx context.Context, tables []*engine.Table) (engine.Reading[engine.StoredIndex], error) {
	scope := engine.Scope{Catalog: m.Scope.Catalog, Tables: tables}
	reading, err := measure(ctx, m, scope, func(e *engine.Monitor) engine.Gauge[engine.StoredIndex] { return e.Indexes }, always)
	reading.Items = m.Exposure.VisibleIndexes(reading.Items)
	return reading, err
}

// Orphans gives those of the keys that are visible at both ends.
func (m *Monitor) Orphans(ctx context.Context) (engine.Reading[engine.Orphans], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Orphans] { return e.Orphans }, m.Exposure.MayShowOrphans)
}

// Counters gives those of visible sequences and columns.
func (m *Monitor) Counters(ctx context.Context) (engine.Reading[engine.Counter], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Counter] { return e.Counters }, m.Exposure.MayShowCounter)
}

// Churn gives that of each visible table.
func (m *Monitor) Churn(ctx context.Context) (engine.Reading[engine.Churn], error) {
	shown := func(churn engine.Churn) bool { return m.tells(churn.Table) }
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Churn] { return e.Churn }, shown)
}

// Space leaves out the tables that have a hidden column.
func (m *Monitor) Space(ctx context.Context) (engine.Reading[engine.Space], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Space] { return e.Space }, m.Exposure.MayShowSpace)
}

// Wraparound gives the ages of the databases, and of visible tables.
func (m *Monitor) Wraparound(ctx context.Context) (engine.Reading[engine.Quota], error) {
	shown := func(quota engine.Quota) bool { return m.tells(quota.Table) }
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Quota] { return e.Wraparound }, shown)
}

// Connections gives all, since they tell of no table.
func (m *Monitor) Connections(ctx context.Context) (engine.Reading[engine.Quota], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Quota] { return e.Connections }, always)
}

// Replication gives all, since they tell of no table.
func (m *Monitor) Replication(ctx context.Context) (engine.Reading[engine.Stream], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Stream] { return e.Replication }, always)
}

// Settings gives those of the server, and of visible tables.
func (m *Monitor) Settings(ctx context.Context) (engine.Reading[engine.Hazard], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Hazard] { return e.Settings }, m.tellsHazard)
}

// Security gives the hazards of the server, and of visible tables.
func (m *Monitor) Security(ctx context.Context) (engine.Reading[engine.Hazard], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Hazard] { return e.Security }, m.tellsHazard)
}

func (m *Monitor) tellsHazard(hazard engine.Hazard) bool { return m.tells(hazard.Table) }

// Damage leaves out the tables that have a hidden column.
func (m *Monitor) Damage(ctx context.Context) (engine.Reading[engine.Damage], error) {
	return measure(ctx, m, m.Scope, func(e *engine.Monitor) engine.Gauge[engine.Damage] { return e.Damage }, m.Exposure.MayShowDamage)
}

// IntegerLimit returns the greatest value of a column, or 0 if its type sets none that could be raised.
func (m *Monitor) IntegerLimit(table *engine.Table, column string) float64 {
	if m.forms.Integers == nil {
		return 0
	}
	return m.forms.Integers.Limit(table.Column(column).Type)
}

// WidenSQL is for a visible column that has an IntegerLimit. It returns "" if there is none to give.
func (m *Monitor) WidenSQL(ctx context.Context, table *engine.Table, column string) (sql string) {
	_ = m.call.Use(ctx, AnyCatalog, func(s *Session) error {
		sql = s.conn().Monitor().Integers.Widen(ctx, table, column, m.Scope.Catalog)
		return nil
	})
	if !m.Exposure.MayShow(sql, table) {
		return ""
	}
	return sql
}
