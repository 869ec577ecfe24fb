package postgres

import (
	"context"
	"strconv"

	"sqlward/internal/engine"
)

func (c *conn) Monitor() *engine.Monitor {
	m := &engine.Monitor{
		Sessions:    c.sessions,
		Workload:    c.workload,
		Indexes:     c.indexes,
		Counters:    c.counters,
		Churn:       c.churn,
		Space:       c.space,
		Wraparound:  c.wraparound,
		Connections: c.connections,
		Replication: c.replication,
		Settings:    c.unsafeSettings,
		Security:    c.unsafeRights,
		Integers:    &engine.IntegerForms{Limit: integerLimit, Widen: c.widen},
		Indexing:    &engine.Indexing{Create: createIndexSQL, HashJoins: true, Forecast: c.forecast},
	}
	if backend := c.backend.Load(); backend != 0 {
		m.Self = strconv.FormatInt(backend, 10)
	}
	return m
}

// tuneForGauge turns off compiling, which would take longer than the queries, and bounds the wait for a lock.
// The gauges do without pg_relation_size, pg_get_indexdef and the like, which lock their tables.
var tuneForGauge = step{sql: "SELECT pg_catalog.set_config('jit', 'off', true), pg_catalog.set_config('lock_timeout', '200ms', true)"}

func (c *conn) measure(ctx context.Context, steps ...step) error {
	return c.transact(ctx, begin, append([]step{tuneForGauge}, steps...)...)
}

// eachOfTable is each for a query whose first column is a table's ID. It drops the rows of one that the catalog lacks.
func eachOfTable(sql string, scope engine.Scope, receive func(*engine.Table, record), args ...[]byte) step {
	return each(sql, func(r record) {
		if table := factsOf(scope.Catalog).byOID[r.oid(0)]; table != nil {
			receive(table, r)
		}
	}, args...)
}

// sqlName is as short as a name can be and still hold under any search path.
func sqlName(schema, name string) string { return Syntax.Display(schema) + "." + Syntax.Display(name) }

func tableSQL(table *engine.Table) string { return sqlName(table.Schema, table.Name) }

// statisticsGap is that of an account which sees only its own sessions and statements.
func (c *conn) statisticsGap(what string) engine.Gap {
	return engine.Gap{Why: "The account cannot see " + what + ".", SQL: "GRANT pg_read_all_stats TO " + Syntax.Display(c.user)}
}

// extensionSchema returns, as SQL, where an extension is installed, or "" if it is not.
func (c *conn) extensionSchema(ctx context.Context, name string) (schema string, err error) {
	const sql = "SELECT nspname FROM pg_catalog.pg_extension JOIN pg_catalog.pg_namespace n ON n.oid = extnamespace WHERE extname = $1"
	err = c.measure(ctx, each(sql, func(r record) { schema = Syntax.Display(r.text(0)) }, []byte(name)))
	return schema, err
}
