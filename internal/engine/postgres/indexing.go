package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// createIndexSQL builds the index of a partitioned table part by part, since CONCURRENTLY cannot take it whole.
func createIndexSQL(index engine.NewIndex, catalog *engine.Catalog) string {
	table := index.Table
	if !isPartitioned(table, catalog) {
		return "CREATE INDEX CONCURRENTLY " + Syntax.Display(index.Name) + " ON " + indexTarget(index)
	}
	script := []string{"CREATE INDEX " + Syntax.Display(index.Name) + " ON ONLY " + indexTarget(index)}
	for _, part := range partitionsOf(table, catalog) {
		name := fmt.Sprintf("%.50s_%x", index.Name, crc32.ChecksumIEEE([]byte(tableSQL(part))))
		script = append(script,
			createIndexSQL(engine.NewIndex{Table: part, Name: name, Keys: index.Keys}, catalog),
			"ALTER INDEX "+sqlName(table.Schema, index.Name)+" ATTACH PARTITION "+sqlName(part.Schema, name))
	}
	return strings.Join(script, ";\n")
}

func isPartitioned(table *engine.Table, catalog *engine.Catalog) bool {
	facts := factsOf(catalog)
	_, hasFile := facts.files[facts.tables[table].oid]
	return table.Kind == "" && !hasFile
}

func partitionsOf(table *engine.Table, catalog *engine.Catalog) []*engine.Table {
	return slices.DeleteFunc(slices.Clone(catalog.Children(table)), func(child *engine.Table) bool { return child.Kind != "" })
}

// indexTarget is what follows ON.
func indexTarget(index engine.NewIndex) string {
	return tableSQL(index.Table) + " " + kit.KeyList(Syntax, index.Keys, func(key engine.IndexKey) string {
		switch {
		case key.NullsLow && key.Descends:
			return " DESC NULLS LAST"
		case key.NullsLow:
			return " NULLS FIRST"
		case key.Serves&engine.ByPrefix == 0:
			return kit.Direction(key)
		case strings.HasPrefix(index.Table.Column(key.Column).Type, "char") && key.Function == "":
			return " bpchar_pattern_ops"
		default:
			return " text_pattern_ops"
		}
	})
}

// forecast asks through hypopg. Its indexes outlive a rollback, and behind a pooler the next transaction is another session's,
// so they are removed within this one, which a savepoint keeps alive after an error.
func (c *conn) forecast(ctx context.Context, trials []engine.Trial) (found engine.Reading[engine.Forecast], err error) {
	schema, err := c.extensionSchema(ctx, "hypopg")
	if schema == "" {
		found.Miss(engine.Gap{Why: "The planner can be asked only through the extension hypopg.", SQL: "CREATE EXTENSION hypopg"})
		return found, err
	}
	reset := step{sql: "SELECT " + schema + ".hypopg_reset()"}
	defer c.forgetTrials(reset)
	err = c.failure(ctx, c.send(ctx, append(c.opening(begin), tuneForGauge, step{sql: "SAVEPOINT trial"}, reset)...))
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.SQLState == insufficientPrivilege {
		found.Miss(engine.Gap{Why: "The account may not use hypopg.", SQL: c.usageGrant(schema)})
		return found, nil
	}
	if err != nil {
		return found, err
	}
	// Parameters are bound within this transaction.
	c.inTransaction = true
	defer func() { c.inTransaction = false }()
	for _, trial := range trials {
		forecast, err := c.try(ctx, trial, schema, reset)
		if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Code == engine.SQLError {
			forecast.Failed = true
			err = c.failure(ctx, c.send(ctx, step{sql: "ROLLBACK TO trial"}))
		}
		if err != nil {
			return found, err
		}
		found.Add(forecast)
	}
	return found, nil
}

func (c *conn) forgetTrials(reset step) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	if c.pg.IsClosed() || c.send(ctx, step{sql: "ROLLBACK TO trial"}, reset, step{sql: rollback.sql}) != nil {
		c.Close()
	}
}

func (c *conn) try(ctx context.Context, trial engine.Trial, schema string, reset step) (forecast engine.Forecast, err error) {
	const explain = "EXPLAIN (FORMAT JSON) "
	read := trial.Read
	facts := factsOf(read.Basis.Catalog)
	var run step
	if read.AnyValues {
		run, err = c.bindUnknown(ctx, explain+read.SQL)
	} else {
		run, err = c.bind(ctx, explain+read.SQL, read.Params, facts)
	}
	if err != nil {
		return forecast, err
	}
	var plan []byte
	run.row = func(row [][]byte) bool {
		plan = slices.Clone(row[0])
		return true
	}
	// The basis is checked once the statement is parsed, and before planning can run any function.
	steps := []step{reset, {sql: run.sql, argTypes: run.argTypes, parsed: func(*pgconn.StatementDescription) error { return nil }}, facts.check(read.Basis)}
	names := make([]string, len(trial.Indexes))
	for i, index := range trial.Indexes {
		create := "SELECT indexrelid FROM " + schema + ".hypopg_create_index($1)"
		steps = append(steps, each(create, func(r record) { names[i] = `"Index Name": "<` + r.text(0) + ">" }, []byte("CREATE INDEX ON "+indexTarget(index))))
	}
	if err := c.failure(ctx, c.send(ctx, append(steps, run)...)); err != nil {
		return forecast, err
	}
	var plans []struct {
		Plan struct {
			Cost float64 `json:"Total Cost"`
		}
	}
	if err := json.Unmarshal(plan, &plans); err != nil {
		return forecast, err
	}
	forecast.Cost = max(plans[0].Plan.Cost, 0.01)
	for _, name := range names {
		forecast.Uses = append(forecast.Uses, strings.Contains(string(plan), name))
	}
	return forecast, nil
}

// bindUnknown puts each placeholder in a subquery, whose value the planner does not look at.
func (c *conn) bindUnknown(ctx context.Context, sql string) (step, error) {
	whole := sqltext.Span{End: len(sql)}
	var edits []sqltext.Edit
	for _, term := range Syntax.Terms(sql, whole) {
		if term.Kind == sqltext.Placeholder {
			edits = append(edits, sqltext.Edit{Span: term.Span, Text: "COALESCE((SELECT " + term.Text + "))"})
		}
	}
	run := step{sql: sqltext.Apply(sql, whole, edits).SQL}
	err := c.send(ctx, step{sql: sql, parsed: func(description *pgconn.StatementDescription) error {
		run.argTypes = description.ParamOIDs
		run.args = make([][]byte, len(run.argTypes))
		return nil
	}})
	return run, c.failure(ctx, err)
}
