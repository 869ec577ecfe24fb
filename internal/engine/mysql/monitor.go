package mysql

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
)

func (c *conn) Monitor() *engine.Monitor {
	m := &engine.Monitor{
		Sessions:    c.sessions,
		Workload:    c.workload,
		Indexes:     c.indexes,
		Counters:    c.counters,
		Churn:       c.churn,
		Space:       c.space,
		Connections: c.connections,
		Replication: c.replication,
		Settings:    c.unsafeSettings,
		Security:    c.unsafeAccounts,
		Integers:    &engine.IntegerForms{Limit: integerLimit, Widen: c.widen},
		// MariaDB has hash joins, but leaves them off.
		Indexing: &engine.Indexing{Create: c.createIndexSQL, Abridges: func(column engine.Column) bool { return isLong(column.Type) }, HashJoins: !c.mariaDB && !c.mySQL57},
	}
	if c.mark == "" {
		m.Self = c.id
	}
	return m
}

// deniedState is the SQLSTATE of every error for want of a privilege.
const deniedState = "42000"

// A gauging runs the queries of one gauge. Once one has failed, the rest give no rows.
type gauging[T any] struct {
	conn *conn
	ctx  context.Context
	engine.Reading[T]
	err error
}

func gauge[T any](ctx context.Context, c *conn) *gauging[T] { return &gauging[T]{conn: c, ctx: ctx} }

func (g *gauging[T]) result() (engine.Reading[T], error) { return g.Reading, g.err }

func (g *gauging[T]) rows(width int, sql string) (rows engine.Rows) {
	if g.err == nil {
		rows, g.err = g.conn.rows(g.ctx, width, sql)
	}
	return rows
}

// denied reports whether the latest query has failed for want of a privilege, and then lets the next one run.
func (g *gauging[T]) denied() bool {
	failure, ok := errors.AsType[*engine.Error](g.err)
	if ok && failure.SQLState == deniedState {
		g.err = nil
	}
	return ok && g.err == nil
}

// passLock is denied for a query that has waited for a lock. It notes a gap.
func (g *gauging[T]) passLock() bool {
	failure, ok := errors.AsType[*engine.Error](g.err)
	if ok && failure.Code == engine.Busy {
		g.err = nil
		g.Miss(engine.Gap{Why: "Another session has locked a table, so some figures are old or missing."})
	}
	return ok && g.err == nil
}

// rowsOr is rows for a query that takes a privilege, without which it notes a gap.
func (g *gauging[T]) rowsOr(privilege, what string, width int, sql string) (rows engine.Rows, allowed bool) {
	rows = g.rows(width, sql)
	if !g.denied() {
		return rows, true
	}
	g.needs(privilege, what)
	return nil, false
}

func (g *gauging[T]) needs(privilege, what string) {
	for _, row := range g.rows(1, "SELECT CURRENT_USER()") {
		at := strings.LastIndex(row[0], "@")
		g.Miss(engine.Gap{Why: "The account cannot see " + what + ".", SQL: "GRANT " + privilege + " TO " + account(row[0][:at], row[0][at+1:])})
	}
}

func account(user, host string) string { return literal(user) + "@" + literal(host) }

// instrumented reports whether performance_schema is on, and otherwise notes a gap.
func (g *gauging[T]) instrumented(what string) bool {
	on := slices.ContainsFunc(g.rows(1, "SELECT @@performance_schema"), func(row []string) bool { return row[0] == "1" })
	if !on {
		g.Miss(engine.Gap{Why: "To know " + what + ", the server must be started with performance_schema=ON."})
	}
	return on
}

// eachOfTable runs a query on each database of some tables. Its first two columns name one of them, and receive gets the rest.
func (g *gauging[T]) eachOfTable(tables []*engine.Table, width int, sql func(scope) string, receive func(*engine.Table, []string)) {
	named := kit.ByName(tables)
	for _, within := range scopesOf(tables) {
		for _, row := range g.rows(2+width, sql(within)) {
			if table := named[engine.Name{Schema: row[0], Name: row[1]}]; table != nil {
				receive(table, row[2:])
			}
		}
	}
}

// fewTables is how many are asked about one by one, which spares MariaDB opening all the others.
const fewTables = 20

func scopesOf(tables []*engine.Table) []scope {
	scopes := map[scope]bool{}
	for _, table := range tables {
		within := scope(table.QualifiedName())
		if len(tables) > fewTables {
			within.Name = ""
		}
		scopes[within] = true
	}
	return slices.SortedFunc(maps.Keys(scopes), func(a, b scope) int { return strings.Compare(engine.Name(a).String(), engine.Name(b).String()) })
}

// tableSQL leaves out the connection's own database.
func (c *conn) tableSQL(table *engine.Table) string {
	if table.Schema == c.db.name {
		return Syntax.Display(table.Name)
	}
	return Syntax.Display(table.Schema) + "." + Syntax.Display(table.Name)
}
