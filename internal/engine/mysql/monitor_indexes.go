package mysql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

// keyPartsSQL lacks its last two columns, an expression and whether the index is hidden from the planner, which not every server has.
const keyPartsSQL = "SELECT table_schema, table_name, index_name, seq_in_index, non_unique, column_name, sub_part, collation, index_type, "

type indexID struct {
	table *engine.Table
	name  string
}

func (c *conn) indexes(ctx context.Context, within engine.Scope) (engine.Reading[engine.StoredIndex], error) {
	g := gauge[engine.StoredIndex](ctx, c)
	parts := map[indexID]engine.Rows{}
	var ids []indexID
	sql := func(s scope) string {
		return keyPartsSQL + c.lateKeyColumns() + " FROM information_schema.statistics" + s.where("table_schema")
	}
	g.eachOfTable(within.Tables, 9, sql, func(table *engine.Table, row []string) {
		id := indexID{table, row[0]}
		if parts[id] == nil {
			ids = append(ids, id)
		}
		parts[id] = append(parts[id], row[1:])
	})
	slices.SortFunc(ids, func(a, b indexID) int {
		return cmp.Or(cmp.Compare(a.table.Name, b.table.Name), cmp.Compare(a.name, b.name))
	})
	for _, id := range ids {
		index := c.storedIndex(id, parts[id])
		// A numbered column must be the first of some key.
		numbered := factsOf(within.Catalog).tables[id.table].autoIncrement
		if numbered != nil && index.Keys[0].Column == numbered.Name && slices.Index(id.table.PrimaryKey, numbered.Name) != 0 {
			index.DropSQL = ""
		}
		g.Add(index)
	}
	addUses(g, within.Tables)
	return g.result()
}

func (c *conn) lateKeyColumns() string {
	switch {
	case c.mariaDB && !c.release.before(release{10, 6, 0}):
		return "'', ignored = 'YES'"
	case !c.mariaDB && !c.release.before(release{8, 0, 13}):
		return "expression, is_visible = 'NO'"
	default:
		return "'', 0"
	}
}

func (c *conn) storedIndex(id indexID, parts engine.Rows) engine.StoredIndex {
	slices.SortFunc(parts, func(a, b []string) int { return cmp.Compare(kit.Int(a[0]), kit.Int(b[0])) })
	index := engine.StoredIndex{
		Table:     id.table,
		Name:      id.name,
		Unique:    parts[0][1] == "0",
		Method:    strings.TrimPrefix(parts[0][5], "BTREE"),
		Disabled:  parts[0][7] == "1",
		HoldsRows: id.name == "PRIMARY" && !id.table.Irreversible,
	}
	if id.name != "PRIMARY" {
		index.DropSQL = "DROP INDEX " + Syntax.Display(id.name) + " ON " + c.tableSQL(id.table)
	}
	if id.name != "PRIMARY" && !id.table.Irreversible {
		index.Carried, index.SortsCarried = id.table.PrimaryKey, true
	}
	for _, part := range parts {
		column, length, order, expression := part[2], part[3], part[4], part[6]
		key := engine.IndexKey{Column: column, Form: length}
		if column == "" {
			key = kit.KeyOf(Syntax, expression, id.table)
			index.Columns = engine.Union(index.Columns, namesIn(expression))
		} else {
			index.Columns = engine.Union(index.Columns, []string{column})
		}
		key.Descends = order == "D"
		key.NullsLow, key.Abridged = true, length != ""
		key.Serves = map[string]engine.Lookup{"": engine.ByValue | engine.ByPrefix, "HASH": engine.ByEquality}[index.Method]
		// MariaDB's hash of a long value only enforces that it is unique.
		if index.Method == "HASH" && !id.table.Irreversible {
			key.Serves = 0
		}
		index.Keys = append(index.Keys, key)
	}
	return index
}

// addUses counts what has been fetched, even by a search that found nothing. A table that has not been opened has no counts.
func addUses(g *gauging[engine.StoredIndex], tables []*engine.Table) {
	const what = "which indexes are used"
	if !g.instrumented(what) {
		return
	}
	sql := func(s scope) string {
		return "SELECT object_schema, object_name, index_name, count_fetch FROM performance_schema.table_io_waits_summary_by_index_usage" +
			strings.Replace(s.where("object_schema"), " AND table_name", " AND object_name", 1)
	}
	uses := map[indexID]int64{}
	g.eachOfTable(tables, 2, sql, func(table *engine.Table, row []string) { uses[indexID{table, row[0]}] = kit.Int(row[1]) })
	if g.denied() {
		g.needs(performanceGrant, what)
	}
	var withUnused []*engine.Table
	for i, index := range g.Items {
		scans, counted := uses[indexID{index.Table, index.Name}]
		g.Items[i].Scans = scans
		if counted && scans == 0 && !index.Unique {
			withUnused = append(withUnused, index.Table)
		}
	}
	starts := countingStarts(g, withUnused)
	for i, index := range g.Items {
		if _, counted := uses[indexID{index.Table, index.Name}]; counted {
			g.Items[i].CountedSince = starts[index.Table]
		}
	}
}

// countingStarts gives the start of the server, or a table's last alteration if that is later. One to its indexes sets all their counts to 0.
func countingStarts(g *gauging[engine.StoredIndex], tables []*engine.Table) map[*engine.Table]time.Time {
	starts := map[*engine.Table]time.Time{}
	sql := func(s scope) string {
		return "SELECT table_schema, table_name, timestampdiff(SECOND, create_time, now()) FROM information_schema.tables" + s.where("table_schema")
	}
	for _, uptime := range g.rows(2, "SHOW GLOBAL STATUS LIKE 'Uptime'") {
		g.eachOfTable(slices.Compact(tables), 1, sql, func(table *engine.Table, row []string) {
			starts[table] = time.Now().Add(-min(kit.Seconds(uptime[1]), kit.Seconds(row[0])))
		})
	}
	return starts
}

// keyCharacters of utf8mb4 fit a key in any row format, and indexCharacters the 3072 bytes of all its keys.
const keyCharacters, indexCharacters = 191, 768

// keyLength counts a key that is no text as two characters.
func keyLength(columnType string) int {
	name, size, _ := strings.Cut(strings.TrimSuffix(columnType, ")"), "(")
	switch {
	case isLong(columnType):
		return keyCharacters
	case strings.HasSuffix(name, "char") || strings.HasSuffix(name, "binary"):
		return int(kit.Int(size))
	default:
		return 2
	}
}

// createIndexSQL has the server refuse an index that it could build only by blocking writers. One on an expression is such.
func (c *conn) createIndexSQL(index engine.NewIndex, _ *engine.Catalog) string {
	characters := 0
	for _, key := range index.Keys {
		columnType := index.Table.Column(key.Column).Type
		characters += keyLength(columnType)
		if key.Function != "" || characters > indexCharacters || engine.FamilyOf(columnType) == engine.JSONFamily {
			return ""
		}
	}
	sql := "CREATE INDEX " + Syntax.Display(index.Name) + " ON " + c.tableSQL(index.Table) + " " + kit.KeyList(Syntax, index.Keys, func(key engine.IndexKey) string {
		if isLong(index.Table.Column(key.Column).Type) {
			return "(" + strconv.Itoa(keyCharacters) + ")" + kit.Direction(key)
		}
		return kit.Direction(key)
	})
	if index.Table.Irreversible {
		return sql // only InnoDB builds beside writers
	}
	return sql + " LOCK=NONE"
}

// isLong is true of a type of which only the start can be a key, or should be.
func isLong(columnType string) bool {
	name, size, _ := strings.Cut(strings.TrimSuffix(columnType, ")"), "(")
	isVariable := name == "varchar" || name == "varbinary"
	return strings.HasSuffix(name, "text") || strings.HasSuffix(name, "blob") || isVariable && kit.Int(size) > 255
}
