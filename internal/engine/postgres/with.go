package postgres

import "sqlward/internal/engine"

// ownRowsSQL gives the session's counts of the rows inserted into some tables, and of those updated or deleted there.
const ownRowsSQL = `
	SELECT sum(pg_catalog.pg_stat_get_xact_tuples_inserted(t)),
		sum(pg_catalog.pg_stat_get_xact_tuples_updated(t) + pg_catalog.pg_stat_get_xact_tuples_deleted(t))
	FROM pg_catalog.unnest($1::oid[]) t`

// countingWith is counting for a DO, or a SELECT whose WITH changes rows. The server does not report how many,
// so its count is how far the statistics of its own tables grow.
func countingWith(run step, statement engine.Write, catalog *engine.Catalog, tally *engine.Tally) []step {
	var ids arrayLiteral
	for id := range ownTables(statement, catalog) {
		ids.add(id)
	}
	tables := ids.close()
	var inserted, overwritten int64
	before := each(ownRowsSQL, func(r record) {
		inserted -= r.int(0)
		overwritten -= r.int(1)
	}, tables)
	after := each(ownRowsSQL, func(r record) {
		inserted += r.int(0)
		overwritten += r.int(1)
		count := engine.Count{Affected: overwritten, Overwritten: overwritten, Exact: true}
		// A row that an UPDATE moves to another partition counts as inserted too.
		if statement.Facts.Does(engine.Insert) {
			count.Affected += inserted
		}
		tally.Counts = append(tally.Counts, count)
	}, tables)
	return []step{before, run, after}
}
