package postgres

import (
	"context"
	"errors"
	"math"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const (
	// sequencesSQL gives a row for each column that a sequence fills, and one for a sequence that fills none.
	sequencesSQL = `
		SELECT s.seqrelid, fills.tab, a.attname, CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,
			pg_catalog.has_sequence_privilege(s.seqrelid, 'SELECT, USAGE'), CASE WHEN seqincrement > 0 THEN seqmin ELSE seqmax END
		FROM pg_catalog.pg_sequence s LEFT JOIN (
			SELECT objid, refobjid, refobjsubid FROM pg_catalog.pg_depend
			WHERE classid = 'pg_catalog.pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i') AND refobjsubid > 0
			UNION SELECT refobjid, adrelid, adnum FROM pg_catalog.pg_attrdef d
			JOIN pg_catalog.pg_depend ON classid = d.tableoid AND objid = d.oid AND refclassid = 'pg_catalog.pg_class'::regclass
		) fills(seq, tab, col) ON fills.seq = s.seqrelid AND NOT (SELECT relispartition FROM pg_catalog.pg_class WHERE oid = fills.tab)
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = fills.tab AND a.attnum = fills.col
		WHERE NOT seqcycle ORDER BY 1, 2, 3`

	lastValuesSQL = `SELECT * FROM pg_catalog.unnest($1::oid[]) id, pg_catalog.pg_sequence_last_value(id) last WHERE last IS NOT NULL`

	// sequencesAtOnce bounds the locks of one transaction, which come from a pool that all sessions share.
	sequencesAtOnce = 250
)

var integerLimits = map[string]float64{"smallint": math.MaxInt16, "integer": math.MaxInt32, "int": math.MaxInt32, "bigint": math.MaxInt64}

func integerLimit(columnType string) float64 { return integerLimits[columnType] }

// widen gives no SQL for a column that a view or a policy uses, which must be dropped first.
func (c *conn) widen(ctx context.Context, table *engine.Table, column string, catalog *engine.Catalog) (sql string) {
	const unusedSQL = `SELECT WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
		WHERE refobjid = $1 AND attname = $2 AND classid IN ('pg_catalog.pg_rewrite'::regclass, 'pg_catalog.pg_policy'::regclass))`
	allow := func(record) {
		sql = "ALTER TABLE " + tableSQL(table) + " ALTER " + Syntax.Display(column) + " TYPE bigint"
	}
	_ = c.measure(ctx, each(unusedSQL, allow, []byte(factsOf(catalog).tables[table].oid), []byte(column)))
	return sql
}

func (c *conn) counters(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Counter], err error) {
	facts := factsOf(scope.Catalog)
	wanted := map[*engine.Table]bool{}
	for _, table := range scope.Tables {
		wanted[table] = true
	}
	var sequences []*engine.Table
	err = c.measure(ctx, eachOfTable(sequencesSQL, scope, func(sequence *engine.Table, r record) {
		switch readable := r.bool(4); {
		case !wanted[sequence]:
		case !readable:
			grant := "GRANT SELECT ON ALL SEQUENCES IN SCHEMA " + Syntax.Display(sequence.Schema) + " TO " + Syntax.Display(c.user)
			found.Miss(engine.Gap{Why: "The account may not read some sequences.", SQL: grant})
		default:
			sequences = append(sequences, sequence)
			found.Add(counterOf(sequence, facts.byOID[r.oid(1)], r))
		}
	}))
	if err != nil {
		return found, err
	}
	reached := map[*engine.Table]float64{}
	for batch := range slices.Chunk(slices.Compact(sequences), sequencesAtOnce) {
		err := c.measure(ctx, eachOfTable(lastValuesSQL, scope, func(sequence *engine.Table, r record) { reached[sequence] = r.float(1) }, facts.tableIDs(batch)))
		if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Code == engine.Busy {
			found.Miss(engine.Gap{Why: "Some sequences are locked by another session."})
		} else if err != nil {
			return found, err
		}
	}
	for i, counter := range found.Items {
		if last, used := reached[counter.Sequence]; used {
			found.Items[i].Reached = last
		}
	}
	return found, nil
}

func counterOf(sequence, table *engine.Table, r record) engine.Counter {
	counter := engine.Counter{Sequence: sequence, Origin: r.float(5), Reached: r.float(5), Limit: r.float(3)}
	if table != nil {
		counter.Table = table
		counter.Column = r.text(2)
		counter.CatchUpSQL = "SELECT setval(" + sqltext.Literal(tableSQL(sequence)) + ", max(" + Syntax.Display(counter.Column) + ")) FROM " + tableSQL(table)
	}
	switch alter := "ALTER SEQUENCE " + tableSQL(sequence) + " AS bigint"; {
	case math.Abs(counter.Limit) >= math.MaxInt64:
	case counter.Limit > counter.Origin:
		counter.ExtendSQL = alter + " NO MAXVALUE"
	default:
		counter.ExtendSQL = alter + " NO MINVALUE"
	}
	return counter
}

// churnSQL counts all rows as changed in a table that has no statistics, as after a restore or an upgrade.
const churnSQL = `
	SELECT oid, rows, CASE WHEN reltuples <= 0 AND pg_catalog.pg_stat_get_last_analyze_time(oid) IS NULL AND pg_catalog.pg_stat_get_last_autoanalyze_time(oid) IS NULL
		THEN rows ELSE pg_catalog.pg_stat_get_mod_since_analyze(oid) END, pg_catalog.pg_stat_get_dead_tuples(oid)
	FROM pg_catalog.pg_class, greatest(pg_catalog.pg_stat_get_live_tuples(oid), reltuples::int8 - pg_catalog.pg_stat_get_dead_tuples(oid), 0) rows
	WHERE oid >= ` + firstUserOID + ` AND relkind IN ('r', 'm') AND NOT pg_catalog.pg_is_in_recovery() ORDER BY relname`

func (c *conn) churn(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Churn], err error) {
	err = c.measure(ctx,
		eachOfTable(churnSQL, scope, func(table *engine.Table, r record) {
			name := tableSQL(table)
			found.Add(engine.Churn{Table: table, Rows: r.int(1), Changed: r.int(2), Dead: r.int(3), AnalyzeSQL: "ANALYZE " + name, VacuumSQL: "VACUUM (ANALYZE) " + name})
		}),
		each("SELECT WHERE pg_catalog.pg_is_in_recovery()", func(record) { found.Miss(engine.Gap{Why: "Only the primary counts dead and changed rows."}) }),
	)
	return found, err
}

const (
	// widthsSQL gives the tables of 128 pages or more, with the mean bytes of each column that has statistics.
	widthsSQL = `
		SELECT c.oid, c.relpages * pg_catalog.current_setting('block_size')::int8, c.reltuples,
			coalesce(pg_catalog.substring(c.reloptions::text, 'fillfactor=(\d+)')::int, 100), s.attname, (1 - s.null_frac) * s.avg_width
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace, LATERAL (
			SELECT * FROM pg_catalog.pg_stats WHERE schemaname = n.nspname AND tablename = c.relname AND NOT inherited OFFSET 0) s
		WHERE c.oid = ANY ($1::oid[]) AND c.relkind IN ('r', 'm') AND c.relpages >= 128 AND c.reltuples >= 0
			AND c.relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap') ORDER BY c.relname`

	// A row takes a header and a pointer, and an index's entry likewise. Both allow for padding.
	rowOverhead, entryOverhead = 36, 20
	// indexFill is how full the pages of a b-tree are after inserts in random order.
	indexFill = 0.65
)

// A tableSize holds what a table's least size is estimated from.
type tableSize struct {
	bytes      int64
	rows, fill float64
	widths     map[string]float64
}

// widthOf is false if a column has no statistics.
func (s *tableSize) widthOf(columns []string) (width float64, known bool) {
	for _, column := range columns {
		bytes, known := s.widths[column]
		if !known {
			return 0, false
		}
		width += bytes
	}
	return width, true
}

// space estimates from the planner's statistics, and so is as old as the last VACUUM or ANALYZE.
func (c *conn) space(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Space], err error) {
	sizes := map[*engine.Table]*tableSize{}
	var large []*engine.Table
	err = c.measure(ctx, eachOfTable(widthsSQL, scope, func(table *engine.Table, r record) {
		if sizes[table] == nil {
			sizes[table] = &tableSize{bytes: r.int(1), rows: r.float(2), fill: r.float(3) / 100, widths: map[string]float64{}}
			large = append(large, table)
		}
		sizes[table].widths[r.text(4)] = r.float(5)
	}, factsOf(scope.Catalog).tableIDs(scope.Tables)))
	if err != nil || large == nil {
		return found, err
	}
	for _, table := range large {
		size := sizes[table]
		if width, known := size.widthOf(table.ColumnNames()); known {
			needed := int64(size.rows * (width + rowOverhead) / size.fill)
			found.Add(engine.Space{Table: table, Bytes: size.bytes, Free: size.bytes - needed, SQL: "VACUUM (FULL, ANALYZE) " + tableSQL(table), Blocks: true})
		}
	}
	err = c.eachIndex(ctx, engine.Scope{Catalog: scope.Catalog, Tables: large}, func(index engine.StoredIndex, r record) {
		width, known := sizes[index.Table].widthOf(index.Columns)
		hasExpressions := r[8] != nil
		if known && index.Method == "" && !index.Disabled && !hasExpressions {
			needed := int64(r.float(12) * (width + entryOverhead) / indexFill)
			sql := "REINDEX INDEX CONCURRENTLY " + sqlName(index.Table.Schema, index.Name)
			found.Add(engine.Space{Table: index.Table, Index: &index, Bytes: index.Bytes, Free: index.Bytes - needed, SQL: sql})
		}
	})
	return found, err
}

const (
	// A server stops writing shortly before a transaction ID, or a multixact's, is 2^31 old.
	agesSQL = `
		SELECT c.oid, greatest(pg_catalog.age(c.relfrozenxid), pg_catalog.mxid_age(c.relminmxid), pg_catalog.age(t.relfrozenxid))
		FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_class t ON t.oid = c.reltoastrelid
		WHERE c.oid >= ` + firstUserOID + ` AND c.relkind IN ('r', 'm') AND c.relfrozenxid <> '0' ORDER BY 2 DESC`

	databaseAgesSQL = `
		SELECT datname = pg_catalog.current_database(), max(greatest(pg_catalog.age(datfrozenxid), pg_catalog.mxid_age(datminmxid)))
		FROM pg_catalog.pg_database GROUP BY 1 ORDER BY 1 DESC`
)

func (c *conn) wraparound(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.Quota], err error) {
	err = c.measure(ctx,
		each(databaseAgesSQL, func(r record) {
			quota := engine.Quota{Of: "another database of the server", Used: r.int(1), Limit: math.MaxInt32}
			if r.bool(0) {
				quota.Of = "this database"
				quota.SQL = "VACUUM"
			}
			found.Add(quota)
		}),
		eachOfTable(agesSQL, scope, func(table *engine.Table, r record) {
			found.Add(engine.Quota{Table: table, Used: r.int(1), Limit: math.MaxInt32, SQL: "VACUUM " + tableSQL(table)})
		}),
	)
	return found, err
}
