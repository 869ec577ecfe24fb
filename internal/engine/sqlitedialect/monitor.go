package sqlitedialect

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// A Reader runs work, which asks all it needs through a Batch, until its context ends.
type Reader func(ctx context.Context, work func(Batch) error) error

// Monitor returns the gauges that need nothing but queries.
func Monitor(read Reader) *engine.Monitor {
	return &engine.Monitor{
		Indexes:  gauge(read, storedIndexes),
		Orphans:  gauge(read, orphans),
		Counters: gauge(read, counters),
		Space:    gauge(read, freePages),
		Damage:   gauge(read, damage),
		Indexing: &engine.Indexing{
			Create: CreateIndexSQL,
			Advice: "Writers wait while SQLite builds an index. Run ANALYZE afterwards.",
			// It makes an index for the one statement, which comes to the same.
			HashJoins: true,
		},
	}
}

func gauge[T any](read Reader, measure func(Batch, engine.Scope, *engine.Reading[T]) error) engine.Gauge[T] {
	return func(ctx context.Context, scope engine.Scope) (found engine.Reading[T], err error) {
		err = read(ctx, func(batch Batch) error { return measure(batch, scope, &found) })
		return found, err
	}
}

// CreateIndexSQL is Indexing.Create. LIKE ignores case, and so needs an index that does.
func CreateIndexSQL(index engine.NewIndex, _ *engine.Catalog) string {
	keys := kit.KeyList(Syntax, index.Keys, func(key engine.IndexKey) string {
		if key.Serves&engine.ByPrefix != 0 {
			return " COLLATE NOCASE"
		}
		return kit.Direction(key)
	})
	return "CREATE INDEX " + Syntax.Display(index.Name) + " ON " + Syntax.Display(index.Table.Name) + " " + keys
}

func orphans(batch Batch, scope engine.Scope, found *engine.Reading[engine.Orphans]) error {
	tables := slices.DeleteFunc(slices.Clone(scope.Tables), func(table *engine.Table) bool { return table.ForeignKeys == nil })
	var queries []string
	for _, table := range tables {
		name := sqltext.Literal(table.Name)
		queries = append(queries, `SELECT orphans.count, parent, "from", id FROM (SELECT fkid, parent, count(*) AS count FROM pragma_foreign_key_check(`+name+
			`) GROUP BY fkid) AS orphans JOIN pragma_foreign_key_list(`+name+`) ON id = fkid ORDER BY id, seq`)
		// This gives rows unless the check cannot be made.
		queries = append(queries, "EXPLAIN PRAGMA foreign_key_check("+name+")")
	}
	answers, err := batch(queries...)
	if err != nil {
		return err
	}
	for i, table := range tables {
		if answers[2*i+1] == nil {
			found.Miss(engine.Gap{Why: "SQLite cannot check " + Syntax.Display(table.Name) + " for orphans, as when a foreign key points to columns that are not unique."})
		}
		for _, parts := range runsOf(answers[2*i], 3) {
			var columns []string
			for _, part := range parts {
				columns = append(columns, spelled(table, part[2]))
			}
			target := scope.Catalog.Table(engine.Name{Name: parts[0][1]})
			isIt := func(key engine.ForeignKey) bool { return key.Target == target && slices.Equal(key.Columns, columns) }
			if at := slices.IndexFunc(table.ForeignKeys, isIt); at >= 0 {
				found.Add(engine.Orphans{Table: table, Key: table.ForeignKeys[at], Rows: kit.Int(parts[0][0])})
			}
		}
	}
	return nil
}

// runsOf splits rows wherever one column changes.
func runsOf(rows engine.Rows, column int) (runs []engine.Rows) {
	for i, row := range rows {
		if i == 0 || row[column] != rows[i-1][column] {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], row)
	}
	return runs
}

// counters are those of AUTOINCREMENT. Any other table looks for a free number once it has used the greatest.
func counters(batch Batch, scope engine.Scope, found *engine.Reading[engine.Counter]) error {
	answers, err := batch("SELECT name, seq FROM sqlite_sequence ORDER BY name")
	if err != nil {
		return err
	}
	for _, row := range answers[0] {
		if table := scope.Catalog.Table(engine.Name{Name: row[0]}); table != nil && table.PrimaryKey != nil {
			found.Add(engine.Counter{Table: table, Column: table.PrimaryKey[0], Reached: kit.Float(row[1]), Limit: math.MaxInt64})
		}
	}
	return nil
}

func freePages(batch Batch, _ engine.Scope, found *engine.Reading[engine.Space]) error {
	answers, err := batch("SELECT page_count * page_size, freelist_count * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
	if err != nil {
		return err
	}
	for _, row := range answers[0] {
		found.Add(engine.Space{Bytes: kit.Int(row[0]), Free: kit.Int(row[1]), SQL: "VACUUM", Blocks: true})
	}
	return nil
}

// damage checks the whole file if it may, since only that finds lost pages.
func damage(batch Batch, scope engine.Scope, found *engine.Reading[engine.Damage]) error {
	tables := []*engine.Table{nil}
	queries := []string{"SELECT * FROM pragma_integrity_check"}
	if !scope.Everything {
		tables = slices.DeleteFunc(slices.Clone(scope.Tables), func(table *engine.Table) bool { return table.Kind != "" })
		queries = nil
		for _, table := range tables {
			queries = append(queries, "PRAGMA integrity_check("+Syntax.Quote(table.Name)+")")
		}
	}
	answers, err := batch(queries...)
	if failure, ok := errors.AsType[*engine.Error](err); ok && strings.Contains(failure.Message, "malformed") {
		found.Add(engine.Damage{Text: "the file is malformed"})
		return nil
	}
	if err != nil {
		return err
	}
	for i, table := range tables {
		if answers[i] == nil {
			found.Miss(engine.Gap{Why: "SQLite could not check all of the file, which may need a function or a collation of its application."})
		}
		addDamage(table, answers[i], scope.Catalog, found)
	}
	return nil
}

// addDamage gives one item for each index that disagrees with its table, however many rows do.
func addDamage(table *engine.Table, messages engine.Rows, catalog *engine.Catalog, found *engine.Reading[engine.Damage]) {
	for _, row := range messages {
		item := engine.Damage{Table: table, Text: strings.TrimPrefix(row[0], "*** in database main ***\n")}
		if _, index, _ := strings.Cut(item.Text, " index "); catalog.Index(engine.Name{Name: index}) != nil || strings.HasPrefix(index, "sqlite_autoindex_") {
			item.Text = "the index " + index + " disagrees with its table"
			item.SQL = "REINDEX " + Syntax.Display(index)
		}
		if item.Text != "ok" {
			found.Items = engine.Union(found.Items, []engine.Damage{item})
		}
	}
}
