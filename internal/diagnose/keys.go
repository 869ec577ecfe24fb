package diagnose

import (
	"context"
	"fmt"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/written"
)

// largeTable is the number of rows from which a missing key or index is a warning.
const largeTable = 10_000

func (x *examination) orphans(ctx context.Context) {
	var findings []Finding
	for _, orphans := range read(ctx, x, x.Orphans) {
		evidence := fmt.Sprintf("The foreign key %s points to no row of %s in %s: orphans.",
			x.columns(orphans.Table, orphans.Key.Columns), x.Exposure.Display(orphans.Key.Target), written.Count(orphans.Rows, "row"))
		findings = append(findings, Finding{Severity: Warning, Evidence: evidence, weight: float64(orphans.Rows)})
	}
	x.report(findings)
}

// missingKeys finds tables without a key, and foreign keys without an index. Neither matters to an engine that reads by scanning.
func (x *examination) missingKeys(ctx context.Context) {
	if !x.TakesAdvice() {
		return
	}
	// How much an index is used does not matter here.
	complete := false
	indexes := read(ctx, x, func(ctx context.Context) (engine.Reading[engine.StoredIndex], error) {
		reading, err := x.indexes(ctx)
		complete = err == nil
		return engine.Reading[engine.StoredIndex]{Items: reading.Items}, err
	})
	if !complete {
		return
	}
	_, grouped := byTable(indexes)
	var keyless []*engine.Table
	var unindexed []engine.Referrer
	for _, table := range x.Scope.Tables {
		if table.Kind != "" || table.Part {
			continue
		}
		isKey := func(index *engine.StoredIndex) bool { return index.Unique && index.Condition == "" && !index.Invalid }
		if table.PrimaryKey == nil && !slices.ContainsFunc(grouped[table], isKey) {
			keyless = append(keyless, table)
		}
		for _, key := range x.Exposure.ForeignKeys(table) {
			if !slices.ContainsFunc(grouped[table], func(index *engine.StoredIndex) bool { return servesKey(index, key) }) {
				unindexed = append(unindexed, engine.Referrer{Table: table, ForeignKey: key})
			}
		}
	}
	tables := slices.Clone(keyless)
	for _, referrer := range unindexed {
		tables = append(tables, referrer.Table)
	}
	sizes := x.Sizes(ctx, tables)
	x.report(x.unindexedKeys(unindexed, sizes, indexes))
	x.report(x.keylessTables(keyless, sizes))
}

// servesKey takes a partial index whose condition is on the key alone, such as IS NOT NULL.
func servesKey(index *engine.StoredIndex, key engine.ForeignKey) bool {
	isOther := func(column string) bool { return !slices.Contains(key.Columns, column) && !index.Holds(column) }
	return index.Leads(key.Columns) && (index.Condition == "" || !slices.ContainsFunc(index.Columns, isOther))
}

func (x *examination) unindexedKeys(keys []engine.Referrer, sizes gateway.Sizes, indexes []engine.StoredIndex) (findings []Finding) {
	names := x.NewNames(indexes)
	// The index for a longer key may serve a shorter one.
	slices.SortStableFunc(keys, func(a, b engine.Referrer) int { return len(b.Columns) - len(a.Columns) })
	planned := map[*engine.Table][]*engine.StoredIndex{}
	for _, key := range keys {
		if slices.ContainsFunc(planned[key.Table], func(index *engine.StoredIndex) bool { return index.Leads(key.Columns) }) {
			continue
		}
		index := engine.NewIndex{Table: key.Table}
		for _, column := range key.Columns {
			index.Keys = append(index.Keys, engine.IndexKey{Column: column, Serves: engine.ByValue})
		}
		index.Name = names.For(index)
		planned[key.Table] = append(planned[key.Table], &engine.StoredIndex{Keys: index.Keys})
		finding := sized(sizes.Of(key.Table))
		finding.Evidence = fmt.Sprintf("The foreign key %s has no index, so each delete from %s reads the whole table%s.",
			x.columns(key.Table, key.Columns), x.Exposure.Display(key.Target), finding.Evidence)
		finding.SQL = x.CreateIndexSQL(index)
		findings = append(findings, finding)
	}
	return findings
}

func (x *examination) keylessTables(tables []*engine.Table, sizes gateway.Sizes) (findings []Finding) {
	for _, table := range tables {
		finding := sized(sizes.Of(table))
		finding.Evidence = x.Exposure.Display(table) + " has no primary key or unique key" + finding.Evidence + "."
		findings = append(findings, finding)
	}
	return findings
}

// sized starts a finding that matters the more the larger its table is. Its evidence is the end of a sentence.
func sized(rows int64) Finding {
	if rows < largeTable {
		return Finding{weight: float64(rows)}
	}
	return Finding{Severity: Warning, Evidence: fmt.Sprintf(" (about %d rows)", rows), weight: float64(rows)}
}
