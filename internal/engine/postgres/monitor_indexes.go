package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

const (
	// storedIndexesSQL leaves out the parts of a partitioned index, and adds their figures to it.
	// An index is invalid while it is being built, too. Whoever builds one holds a lock on its table.
	storedIndexesSQL = `
		SELECT i.indrelid, c.relname, c.relkind = 'I', m.amname, i.indisunique, i.indisvalid,
			NOT i.indisvalid AND c.relkind = 'i' AND i.indrelid NOT IN (
				SELECT relation FROM pg_catalog.pg_locks WHERE mode = 'ShareUpdateExclusiveLock' AND relation IS NOT NULL),
			i.indisreplident OR i.indisclustered OR k.conindid IS NOT NULL, i.indexprs, i.indpred,
			sums.pages * pg_catalog.current_setting('block_size')::int8, sums.scans, c.reltuples,
			i.indkey, i.indoption, i.indclass, i.indcollation,
			pg_catalog.concat(i.indimmediate, CASE WHEN i.indisunique THEN pg_catalog.to_jsonb(i)->>'indnullsnotdistinct' END)
		FROM pg_catalog.pg_index i
		JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid AND NOT c.relispartition
		JOIN pg_catalog.pg_am m ON m.oid = c.relam
		LEFT JOIN (SELECT DISTINCT conindid FROM pg_catalog.pg_constraint) k ON k.conindid = i.indexrelid
		JOIN (` + indexSumsSQL + `) sums ON sums.root = i.indexrelid
		WHERE i.indrelid = ANY ($1::oid[]) ORDER BY c.relname`

	indexSumsSQL = `
		WITH RECURSIVE parts(root, part) AS (
			SELECT indexrelid, indexrelid FROM pg_catalog.pg_index WHERE indrelid = ANY ($1::oid[])
			UNION ALL SELECT root, inhrelid FROM parts JOIN pg_catalog.pg_inherits ON inhparent = part)
		SELECT root, sum(relpages::int8) AS pages, sum(pg_catalog.pg_stat_get_numscans(part)) AS scans
		FROM parts JOIN pg_catalog.pg_class p ON p.oid = part GROUP BY root`

	keyColumnsSQL = `SELECT attrelid, attnum, attname, attcollation FROM pg_catalog.pg_attribute WHERE attrelid = ANY ($1::oid[]) AND attnum > 0`

	// classesSQL gives the operator classes that are a type's default, or that compare bytes.
	classesSQL = `SELECT oid, opcdefault FROM pg_catalog.pg_opclass WHERE opcdefault OR opcname ~ '_pattern_ops$'`

	// bytewiseSQL gives the collations that compare bytes. The database's own has the ID 100.
	bytewiseSQL = `SELECT oid FROM pg_catalog.pg_collation WHERE collname IN ('C', 'POSIX', 'ucs_basic') UNION ALL
		SELECT 100 FROM pg_catalog.pg_database d WHERE datname = pg_catalog.current_database() AND datcollate IN ('C', 'POSIX')
			AND coalesce(pg_catalog.to_jsonb(d)->>'datlocprovider', 'c') = 'c'`

	// countedSinceSQL falls back on the archiver's time, which a crash or initdb sets along with all statistics.
	countedSinceSQL = `
		SELECT extract(epoch FROM greatest(pg_catalog.pg_stat_get_db_stat_reset_time(oid), (SELECT stats_reset FROM pg_catalog.pg_stat_archiver)))::int8
		FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database() AND pg_catalog.current_setting('track_counts')::bool`
)

var (
	// treePlace matches the one part of a stored expression that depends on how it was typed.
	treePlace  = lazy.Regexp(` :location -?\d+`)
	treeColumn = lazy.Regexp(`:varattno (\d+)`)
	// treeCase matches lower or upper of a column, which may be cast to text.
	treeCase = lazy.Regexp(`^FUNCEXPR :funcid (870|871) [^{]*(?:\{RELABELTYPE :arg )?\{VAR [^{]*$`)

	caseFunctions = map[string]string{"870": "lower", "871": "upper"}
)

// An indexReader makes sense of the numbers in pg_index.
type indexReader struct {
	columns map[columnID]keyColumn
	// defaultClasses is false for a class that compares bytes, and lacks any other.
	defaultClasses map[string]bool
	bytewise       map[string]bool
	countedSince   time.Time
}

type keyColumn struct {
	name, collation string
}

func (c *conn) indexes(ctx context.Context, scope engine.Scope) (found engine.Reading[engine.StoredIndex], err error) {
	err = c.eachIndex(ctx, scope, func(index engine.StoredIndex, _ record) { found.Add(index) })
	return found, err
}

// eachIndex also gives the row of storedIndexesSQL.
func (c *conn) eachIndex(ctx context.Context, scope engine.Scope, receive func(engine.StoredIndex, record)) error {
	x := &indexReader{columns: map[columnID]keyColumn{}, defaultClasses: map[string]bool{}, bytewise: map[string]bool{}}
	ids := factsOf(scope.Catalog).tableIDs(scope.Tables)
	return c.measure(ctx,
		each(keyColumnsSQL, func(r record) { x.columns[columnID{r.oid(0), r.text(1)}] = keyColumn{r.text(2), r.text(3)} }, ids),
		each(classesSQL, func(r record) { x.defaultClasses[r.text(0)] = r.bool(1) }),
		each(bytewiseSQL, func(r record) { x.bytewise[r.text(0)] = true }),
		each(countedSinceSQL, func(r record) { x.countedSince = time.Unix(r.int(0), 0) }),
		eachOfTable(storedIndexesSQL, scope, func(table *engine.Table, r record) { receive(x.index(table, r), r) }, ids),
	)
}

func (f *facts) tableIDs(tables []*engine.Table) []byte {
	var ids arrayLiteral
	for _, table := range tables {
		ids.add(f.tables[table].oid)
	}
	return ids.close()
}

func (x *indexReader) index(table *engine.Table, r record) engine.StoredIndex {
	index := engine.StoredIndex{
		Table:        table,
		Name:         r.text(1),
		Method:       strings.TrimPrefix(r.text(3), "btree"),
		Unique:       r.bool(4),
		Strictness:   r.text(17),
		Disabled:     !r.bool(5),
		Invalid:      r.bool(6),
		Condition:    treePlace().ReplaceAllString(r.text(9), ""),
		Bytes:        r.int(10),
		Scans:        r.int(11),
		CountedSince: x.countedSince,
	}
	switch partitioned, needed := r.bool(2), r.bool(7); {
	case needed:
	case partitioned:
		index.DropSQL = "DROP INDEX " + sqlName(table.Schema, index.Name)
	default:
		index.DropSQL = "DROP INDEX CONCURRENTLY " + sqlName(table.Schema, index.Name)
	}
	x.addKeys(&index, r)
	for _, match := range treeColumn().FindAllStringSubmatch(r.text(8)+r.text(9), -1) {
		if match[1] == "0" {
			index.Columns = append(index.Columns, table.ColumnNames()...) // the whole row
		}
		index.Columns = engine.Union(index.Columns, []string{x.columns[columnID{r.oid(0), match[1]}].name})
	}
	return index
}

func (x *indexReader) addKeys(index *engine.StoredIndex, r record) {
	expressions := treeItems(treePlace().ReplaceAllString(r.text(8), ""))
	options, classes, collations := r.vector(14), r.vector(15), r.vector(16)
	for i, number := range r.vector(13) {
		key := engine.IndexKey{}
		if number == "0" {
			key.Form = expressions[0]
			expressions = expressions[1:]
			if match := treeCase().FindStringSubmatch(key.Form); match != nil {
				key.Function = caseFunctions[match[1]]
				number = treeColumn().FindStringSubmatch(key.Form)[1]
			}
		}
		column := x.columns[columnID{r.oid(0), number}]
		key.Column = column.name
		if key.Column != "" {
			index.Columns = engine.Union(index.Columns, []string{key.Column})
		}
		if i >= len(classes) {
			index.Carried = append(index.Carried, key.Column)
			continue
		}
		// The options are 1 for DESC and 2 for NULLS FIRST, which goes with it unless otherwise asked.
		key.Descends = slices.Contains([]string{"1", "3"}, options[i])
		key.Form += " " + classes[i] + " " + collations[i]
		key.Serves = x.lookups(index.Method, classes[i], collations[i], column)
		key.NullsLow = slices.Contains([]string{"1", "2"}, options[i])
		index.Keys = append(index.Keys, key)
	}
}

func (x *indexReader) lookups(method, class, collation string, column keyColumn) engine.Lookup {
	isDefault, known := x.defaultClasses[class]
	switch {
	case !known || method != "" && method != "hash":
		return 0
	case method == "hash":
		return engine.ByEquality
	case !isDefault:
		return engine.ByEquality | engine.ByPrefix
	}
	var lookups engine.Lookup
	if collation == column.collation {
		lookups = engine.ByValue
	}
	if x.bytewise[collation] {
		lookups |= engine.ByPrefix
	}
	return lookups
}

// treeItems returns what stands within each outermost pair of braces of a stored list. A brace in a name has a backslash before it.
func treeItems(list string) []string {
	var items []string
	var depth, start int
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case '{':
			if depth == 0 {
				start = i + 1
			}
			depth++
		case '}':
			depth--
			if depth == 0 {
				items = append(items, list[start:i])
			}
		}
	}
	return items
}
