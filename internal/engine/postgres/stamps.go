package postgres

import (
	"context"

	"sqlward/internal/engine"
)

// PostgreSQL has no schema version. But a catalog row that changes gets a new
// xmin, so a sum over the rows behind a table or a function name is a stamp for it.
const (
	stampSQL = "coalesce(sum(pg_catalog.hashtext(r.xmin::text)), 0)"

	// These yield the rows behind the table t.oid.
	tableRowsSQL = `
		SELECT xmin FROM pg_catalog.pg_class WHERE oid = t.oid
		UNION ALL SELECT xmin FROM pg_catalog.pg_inherits WHERE inhrelid = t.oid
		UNION ALL SELECT xmin FROM pg_catalog.pg_inherits WHERE inhparent = t.oid`
	columnRowsSQL = `SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = t.oid AND attnum > 0`
	viewRowsSQL   = `SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = t.oid`

	// These yield the rows behind the name f.name, built-in ones aside.
	functionRowsSQL = `SELECT xmin FROM pg_catalog.pg_proc WHERE proname = f.name AND oid >= ` + firstUserOID
	operatorRowsSQL = `SELECT xmin FROM pg_catalog.pg_operator WHERE oprname = f.name AND oid >= ` + firstUserOID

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
	oid                           string
	stamp, columnStamp, viewStamp int64
}

func factsOf(catalog *engine.Catalog) *facts { return catalog.Private.(*facts) }

func (c *conn) version(ctx context.Context) (version string, err error) {
	read := each(versionSQL, func(r record) { version = r.text(0) })
	read.routine = true
	err = c.transact(ctx, begin, read)
	return version, err
}
