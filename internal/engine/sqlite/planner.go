package sqlite

import (
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
	"sqlward/internal/engine/sqltext"
)

// Planner returns an Indexing.Forecast. It copies the tables' definitions and statistics into memory, without their rows,
// and makes the indexes there. SQLite's planner tells which it would use, but no cost.
func Planner(read sqlitedialect.Reader) func(context.Context, []engine.Trial) (engine.Reading[engine.Forecast], error) {
	return func(ctx context.Context, trials []engine.Trial) (found engine.Reading[engine.Forecast], err error) {
		var answers []engine.Rows
		err = read(ctx, func(batch sqlitedialect.Batch) (err error) {
			answers, err = batch(sqlitedialect.SchemaQuery, "SELECT tbl, idx, stat FROM sqlite_stat1")
			return err
		})
		if err != nil {
			return found, err
		}
		h, err := openOrCreate(":memory:")
		if err != nil {
			return found, err
		}
		defer h.close()
		err = h.interruptible(ctx, func() error {
			if err := h.copySchema(needed(answers[0], trials), answers[1]); err != nil {
				return err
			}
			for _, trial := range trials {
				found.Add(h.try(trial))
			}
			return ctx.Err()
		})
		return found, err
	}
}

// needed returns those rows of a schema that the trials read, tables first.
func needed(schema engine.Rows, trials []engine.Trial) (objects engine.Rows) {
	var tables []*engine.Table
	for _, trial := range trials {
		for _, resolution := range trial.Read.Basis.Names {
			tables = engine.Union(tables, []*engine.Table{resolution.Table})
		}
	}
	names := map[string]bool{}
	for i := 0; i < len(tables); i++ {
		names[engine.LowerASCII(tables[i].Name)] = true
		if definition := tables[i].Definition; definition != nil {
			tables = engine.Union(tables, definition.Tables)
		}
	}
	for _, kind := range []string{"table", "view", "index"} {
		for _, row := range schema {
			if row[0] == kind && names[engine.LowerASCII(row[2])] && row[3] != "" {
				objects = append(objects, row)
			}
		}
	}
	return objects
}

// copySchema passes over an object that cannot be made. A statement that needs it then fails its trial.
func (h *handle) copySchema(objects, statistics engine.Rows) error {
	for _, name := range ownCollations(objects) {
		if err := h.addStandIn(name); err != nil {
			return err
		}
	}
	for _, row := range objects {
		_, _ = h.runOne(row[3])
	}
	const load = "ANALYZE sqlite_schema;"
	script := []string{load}
	for _, row := range statistics {
		values := sqltext.Literal(row[0]) + ", nullif(" + sqltext.Literal(row[1]) + ", ''), " + sqltext.Literal(row[2])
		script = append(script, "INSERT INTO sqlite_stat1 VALUES ("+values+");")
	}
	return h.exec(strings.Join(append(script, load), "\n"))
}

func (h *handle) runOne(sql string, params ...engine.Value) (rows engine.Rows, err error) {
	s, err := h.compile(sql)
	if err != nil {
		return nil, err
	}
	defer s.finalize()
	err = s.feed(params, &rows)
	return rows, err
}

func (h *handle) try(trial engine.Trial) (forecast engine.Forecast) {
	for _, index := range trial.Indexes {
		if _, err := h.runOne(sqlitedialect.CreateIndexSQL(index, nil)); err != nil {
			return engine.Forecast{Failed: true}
		}
		// A rollback would have the whole schema read again.
		defer func() { _, _ = h.runOne("DROP INDEX " + sqlitedialect.Syntax.Quote(index.Name)) }()
	}
	plan, err := h.runOne("EXPLAIN QUERY PLAN "+trial.Read.SQL, trial.Read.Params...)
	forecast.Failed = err != nil
	for _, index := range trial.Indexes {
		usesIt := func(step []string) bool { return strings.Contains(step[3]+" ", " INDEX "+index.Name+" ") }
		forecast.Uses = append(forecast.Uses, slices.ContainsFunc(plan, usesIt))
	}
	return forecast
}
