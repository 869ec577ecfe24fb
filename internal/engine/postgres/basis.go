package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
)

// PostgreSQL has no schema version. But a catalog row that changes gets a new
// xmin, so a sum over the rows behind a table or a function name is a stamp for it.
const (
	stampSQL = "coalesce(sum(pg_catalog.hashtext(r.xmin::text)), 0)"

	// tableRowsSQL yields the rows behind the table t.oid.
	tableRowsSQL = `
		SELECT xmin FROM pg_catalog.pg_class WHERE oid = t.oid
		UNION ALL SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = t.oid AND attnum > 0
		UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = t.oid
		UNION ALL SELECT xmin FROM pg_catalog.pg_inherits WHERE inhrelid = t.oid
		UNION ALL SELECT xmin FROM pg_catalog.pg_inherits WHERE inhparent = t.oid`

	// functionRowsSQL yields the rows behind the name f.name, built-in ones aside.
	functionRowsSQL = `
		SELECT xmin FROM pg_catalog.pg_proc WHERE proname = f.name AND oid >= ` + firstUserOID + `
		UNION ALL SELECT xmin FROM pg_catalog.pg_operator WHERE oprname = f.name AND oid >= ` + firstUserOID

	// checkSQL raises an error, and so ends the pipeline, unless the names still mean
	// the same tables and the stamps add up. The subselects hide the arrays from
	// the planner, which would otherwise plan the statement anew for every call.
	checkSQL = `
		SELECT CASE WHEN $1::pg_catalog.regclass[]::oid[] = $2::oid[] AND pg_catalog.current_schemas(true)::text = $3 AND $4::int8 = (
			SELECT ` + stampSQL + ` FROM (
				SELECT r.xmin FROM pg_catalog.unnest((SELECT $5::oid[])) t(oid), LATERAL (` + tableRowsSQL + ` OFFSET 0) r
				UNION ALL
				SELECT r.xmin FROM pg_catalog.unnest((SELECT $6::name[])) f(name), LATERAL (` + functionRowsSQL + ` OFFSET 0) r
			) r
		) THEN '1' ELSE 'sqlward: the catalog has changed, and will be read again' END::int`

	// versionSQL stamps all that a catalog is read from.
	versionSQL = `
		SELECT ` + stampSQL + ` || pg_catalog.current_schemas(true)::text FROM (
			SELECT xmin FROM pg_catalog.pg_class WHERE relpersistence <> 't'
			UNION ALL SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid >= ` + firstUserOID + ` AND attnum > 0
			UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_constraint WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_proc WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_operator WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_description WHERE objoid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND objid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_inherits
			UNION ALL SELECT xmin FROM pg_catalog.pg_namespace
			UNION ALL SELECT xmin FROM pg_catalog.pg_auth_members
		) r`

	// firstUserOID is FirstNormalObjectId: everything below it came with the server.
	firstUserOID = "16384"
)

// facts is what this engine keeps with a catalog for itself.
type facts struct {
	// searchPath is the text of current_schemas(true).
	searchPath string
	tables     map[*engine.Table]tableFacts
	// functionStamps is by name, and implementations lists the functions behind an operator or an aggregate.
	functionStamps  map[string]int64
	implementations map[string][]string
	types           map[uint32]*dataType
}

type tableFacts struct {
	oid   string
	stamp int64
}

func factsOf(catalog *engine.Catalog) *facts { return catalog.Private.(*facts) }

// check returns the step that fails with ErrStale if the basis no longer holds.
func (f *facts) check(basis engine.Basis) step {
	var names, resolved, tables, functions arrayLiteral
	var stamp int64
	for _, resolution := range basis.Names {
		name := Syntax.Quote(resolution.Name.Name)
		if resolution.Name.Schema != "" {
			name = Syntax.Quote(resolution.Name.Schema) + "." + name
		}
		names.add(name)
		resolved.add(f.tables[resolution.Table].oid)
	}
	for _, table := range basis.Tables {
		tables.add(f.tables[table].oid)
		stamp += f.tables[table].stamp
	}
	seen := map[string]bool{}
	var addFunction func(name string)
	addFunction = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		functions.add(name)
		stamp += f.functionStamps[name]
		for _, implementation := range f.implementations[name] {
			addFunction(implementation)
		}
	}
	for _, call := range basis.Calls {
		addFunction(call.Name.Name)
	}
	return step{
		sql:    checkSQL,
		args:   [][]byte{names.close(), resolved.close(), []byte(f.searchPath), strconv.AppendInt(nil, stamp, 10), tables.close(), functions.close()},
		failed: staleUnlessInterrupted,
	}
}

// staleUnlessInterrupted takes a failed cast (class 22) and a name that no longer resolves (42, 3F) for a changed catalog.
func staleUnlessInterrupted(server *pgconn.PgError) error {
	for _, class := range []string{"22", "42", "3F"} {
		if strings.HasPrefix(server.Code, class) {
			return engine.ErrStale
		}
	}
	return server
}

func (c *conn) version(ctx context.Context) (version string, err error) {
	err = c.transact(ctx, beginSQL, each(versionSQL, func(r record) { version = r.text(0) }))
	return version, err
}
