package gateway

import (
	"context"
	"fmt"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// execAndCount runs a batch of the pending statements, and counts what the engine cannot.
func (t *transaction) execAndCount(ctx context.Context, batch engine.Batch) (engine.Tally, error) {
	if len(t.pending) > 0 && t.pending[0].uncounted.Overwrites {
		return t.execWithGrowth(ctx, batch)
	}
	return t.exec(ctx, batch)
}

// execWithGrowth takes a batch of statements that may replace rows of one table. It counts the table's rows before and after:
// as many of the statements' rows were new as the table has grown.
func (t *transaction) execWithGrowth(ctx context.Context, batch engine.Batch) (engine.Tally, error) {
	grant := t.pending[0].grant
	before, err := t.countRows(ctx, grant.Basis, grant.Targets...)
	if err != nil {
		return engine.Tally{}, err
	}
	tally, err := t.exec(ctx, batch)
	if err != nil {
		return engine.Tally{}, err
	}
	after, err := t.countRows(ctx, grant.Basis, grant.Targets...)
	if err != nil {
		return engine.Tally{}, err
	}
	return withGrowth(tally, after-before), nil
}

// withGrowth corrects a tally that takes every row for an old one. Only the sum is known, so the first statements get the new rows.
func withGrowth(tally engine.Tally, growth int64) engine.Tally {
	for i := range tally.Counts {
		count := &tally.Counts[i]
		added := min(growth, count.Affected)
		count.Overwritten = count.Affected - added
		count.Exact = true
		growth -= added
	}
	return tally
}

// countErased counts the rows that a schema change erases, before they are gone.
func (t *transaction) countErased(ctx context.Context, next admitted) error {
	rows, err := t.countRows(ctx, next.grant.Basis, next.grant.Erased...)
	if err != nil {
		return err
	}
	erases := true
	if t.write.plan.Rebuilds(next.index) {
		erases, err = t.checkRebuild(ctx, next, rows)
	}
	if erases {
		t.change.Reach.Existing += rows
	}
	return err
}

// checkRebuild takes a DROP TABLE that ends a rebuild, with the number of rows in its table.
func (t *transaction) checkRebuild(ctx context.Context, drop admitted, old int64) (erases bool, err error) {
	plan := t.write.plan
	copying := plan.CopyFor(drop.index)
	rows := policy.RebuiltRows{Old: old, Copied: t.change.Statements[copying]}
	if rebuilt := t.exposure.Catalog.Table(t.write.statements[copying].Copy.To); rebuilt != nil {
		if rows.New, err = t.countRows(ctx, drop.grant.Basis, rebuilt); err != nil {
			return false, err
		}
	}
	return plan.CheckRebuild(t.exposure, drop.index, rows)
}

// isLarge reads no more rows than it takes to tell.
func (t *transaction) isLarge(ctx context.Context, table *engine.Table) (bool, error) {
	if table.ApproxRows >= policy.LargeTable {
		return true, nil
	}
	first := fmt.Sprintf("(SELECT 1 AS one FROM %s LIMIT %d) t", t.exposure.Quote(table), policy.LargeTable)
	rows, err := t.count(ctx, engine.Basis{Catalog: t.exposure.Catalog}, first)
	return rows == policy.LargeTable, err
}

func (t *transaction) countRows(ctx context.Context, basis engine.Basis, tables ...*engine.Table) (int64, error) {
	var total int64
	for _, table := range tables {
		rows, err := t.count(ctx, basis, t.exposure.Quote(table))
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

func (t *transaction) count(ctx context.Context, basis engine.Basis, source string) (int64, error) {
	var rows engine.Rows
	if err := t.writer.Read(ctx, engine.Read{SQL: "SELECT count(*) FROM " + source, Basis: basis}, &rows); err != nil {
		return 0, t.blame(err, -1)
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}
