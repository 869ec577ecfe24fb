package sqlite

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqlitedialect"
)

func (c *conn) Monitor() *engine.Monitor {
	m := sqlitedialect.Monitor(c.read)
	m.Churn = c.churn
	m.Indexing.Forecast = Planner(c.read)
	return m
}

// read is a sqlitedialect.Reader.
func (c *conn) read(ctx context.Context, work func(sqlitedialect.Batch) error) error {
	return c.transact(ctx, func() error { return work(c.batch(ctx)) })
}

// churn holds what ANALYZE counted against the size of each table now. A file that was never analyzed has nothing to go stale.
func (c *conn) churn(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Churn], err error) {
	analyzed := map[string]int64{}
	err = c.read(ctx, func(batch sqlitedialect.Batch) error {
		answers, err := batch("SELECT tbl, stat FROM sqlite_stat1")
		if err != nil {
			return err
		}
		for _, row := range answers[0] {
			rows, _, _ := strings.Cut(row[1], " ")
			analyzed[row[0]] = max(analyzed[row[0]], kit.Int(rows))
		}
		return nil
	})
	var tables []*engine.Table
	for _, table := range scope.Tables {
		if analyzed[table.Name] > 0 {
			tables = append(tables, table)
		}
	}
	if err != nil || tables == nil {
		return found, err
	}
	sizes, err := c.EstimateRows(ctx, tables, func(*engine.Table) bool { return scope.Everything })
	for i, table := range tables {
		if then, now := analyzed[table.Name], sizes[i]; now > 0 {
			sql := "ANALYZE " + sqlitedialect.Syntax.Display(table.Name)
			found.Add(engine.Churn{Table: table, Rows: now, Changed: max(now-then, then-now), AnalyzeSQL: sql})
		}
	}
	return found, err
}
