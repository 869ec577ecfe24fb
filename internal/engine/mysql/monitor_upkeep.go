package mysql

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// integerLimit takes a type as the catalog has it.
func integerLimit(columnType string) float64 {
	name, _, _ := strings.Cut(strings.ReplaceAll(columnType, "(", " "), " ")
	bits, known := integerBits[name]
	switch {
	case name == "bigint":
		bits = 64
	case !known:
		return 0
	}
	if !strings.Contains(columnType, "unsigned") {
		bits--
	}
	return math.Ldexp(1, bits) - 1
}

// widen repeats the column's definition, since MODIFY drops whatever it leaves out.
// It gives no SQL for one in a foreign key, which must be dropped first.
func (c *conn) widen(ctx context.Context, table *engine.Table, column string, catalog *engine.Catalog) string {
	refers := func(key engine.ForeignKey) bool { return slices.Contains(key.Columns, column) }
	isReferred := func(key engine.Referrer) bool { return slices.Contains(key.References, column) }
	if slices.ContainsFunc(table.ForeignKeys, refers) || slices.ContainsFunc(catalog.Referrers(table), isReferred) {
		return ""
	}
	shown, err := c.rows(ctx, 2, showCreate(table))
	if err != nil || len(shown) == 0 {
		return ""
	}
	definition := shown[0][1]
	_, list := Syntax.Terms(definition, sqltext.Span{End: len(definition)}).Cut("(")
	if len(list) == 0 {
		return ""
	}
	parts, _ := list.Bracketed()
	for _, part := range parts.Items() {
		if part.At(0).Kind != sqltext.QuotedName || part[0].Name() != column {
			continue
		}
		rest := part.Skip(2)
		if rest.At(0).Is("(") {
			_, rest = rest.Bracketed()
		}
		sql := "ALTER TABLE " + c.tableSQL(table) + " MODIFY " + Syntax.Display(column) + " bigint"
		if len(rest) > 0 {
			sql += " " + rest.Span().Of(definition)
		}
		return sql
	}
	return ""
}

// eachFresh is eachOfTable for the figures in information_schema.tables, which MySQL 8 would otherwise take from a cache that is a day old.
func eachFresh[T any](g *gauging[T], tables []*engine.Table, width int, columns string, receive func(*engine.Table, []string)) {
	sql := func(s scope) string {
		return "SELECT table_schema, table_name, " + columns + " FROM information_schema.tables" + s.where("table_schema")
	}
	if g.conn.mariaDB || g.conn.mySQL57 {
		g.eachOfTable(tables, width, sql, receive)
		return
	}
	before := len(g.Items)
	g.rows(0, "SET information_schema_stats_expiry = 0, lock_wait_timeout = 1")
	g.eachOfTable(tables, width, sql, receive)
	if g.conn.exec(g.ctx, fmt.Sprint("SET information_schema_stats_expiry = DEFAULT, lock_wait_timeout = ", lockWaitSeconds), nil) != nil {
		g.conn.Close()
	}
	// The cache takes no lock.
	if g.passLock() {
		g.Items = g.Items[:before]
		g.eachOfTable(tables, width, sql, receive)
	}
}

// sequenceSQL takes none of the numbers in a sequence's cache for used.
const sequenceSQL = `SELECT IF(increment < 0, maximum_value, minimum_value), next_not_cached_value - 1e0 * greatest(cache_size, 1) * increment,
	IF(increment < 0, minimum_value, maximum_value) FROM `

func (c *conn) counters(ctx context.Context, within engine.Scope) (engine.Reading[engine.Counter], error) {
	g := gauge[engine.Counter](ctx, c)
	eachFresh(g, within.Tables, 1, "auto_increment", func(table *engine.Table, row []string) {
		if column := factsOf(within.Catalog).tables[table].autoIncrement; column != nil {
			g.Add(engine.Counter{Table: table, Column: column.Name, Reached: max(kit.Float(row[0])-1, 0), Limit: math.MaxUint64})
		}
	})
	for _, table := range within.Tables {
		if table.Kind != engine.SequenceKind {
			continue
		}
		for _, row := range g.rows(3, sequenceSQL+c.tableSQL(table)+" WHERE NOT cycle_option") {
			counter := engine.Counter{Sequence: table, Origin: kit.Float(row[0]), Reached: kit.Float(row[1]), Limit: kit.Float(row[2])}
			if counter.Origin < counter.Limit && counter.Limit < math.MaxInt64 {
				counter.ExtendSQL = "ALTER SEQUENCE " + c.tableSQL(table) + " NO MAXVALUE"
			}
			g.Add(counter)
		}
		g.passLock()
	}
	return g.result()
}

// churn misses a table whose name InnoDB writes with escapes, and one that is not open.
func (c *conn) churn(ctx context.Context, within engine.Scope) (engine.Reading[engine.Churn], error) {
	g := gauge[engine.Churn](ctx, c)
	source := "innodb_tablestats"
	if c.mariaDB || c.mySQL57 {
		source = "innodb_sys_tablestats"
	}
	named := kit.ByName(within.Tables)
	rows, _ := g.rowsOr("PROCESS ON *.*", "how old the statistics are", 3, "SELECT name, num_rows, modified_counter FROM information_schema."+source+" WHERE modified_counter > 0 ORDER BY 1")
	for _, row := range rows {
		schema, name, _ := strings.Cut(row[0], "/")
		if table := named[engine.Name{Schema: schema, Name: name}]; table != nil {
			g.Add(engine.Churn{Table: table, Rows: kit.Int(row[1]), Changed: kit.Int(row[2]), AnalyzeSQL: "ANALYZE TABLE " + c.tableSQL(table)})
		}
	}
	return g.result()
}

// reservedBytes is how much InnoDB keeps free in each file of a large table.
const reservedBytes = 7 << 20

// space leaves out partitioned tables, and servers whose tables share a file: each would be given the free space of all.
func (c *conn) space(ctx context.Context, within engine.Scope) (engine.Reading[engine.Space], error) {
	g := gauge[engine.Space](ctx, c)
	eachFresh(g, within.Tables, 3, "data_length + index_length, data_free, @@innodb_file_per_table", func(table *engine.Table, row []string) {
		if table.Kind == "" && row[2] == "1" && !factsOf(within.Catalog).tables[table].partitioned {
			free := kit.Int(row[1])
			g.Add(engine.Space{Table: table, Bytes: kit.Int(row[0]) + free, Free: free - reservedBytes, SQL: "OPTIMIZE TABLE " + c.tableSQL(table), Blocks: table.Irreversible})
		}
	})
	return g.result()
}
