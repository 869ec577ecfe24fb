package postgres

import (
	"bytes"
	"context"
	"strconv"
	"strings"
)

// PostgreSQL has no schema version. But a catalog row that changes gets a new
// xmin, so a sum over the rows behind a table or a function name is a stamp for it.
const (
	stampSQL = "coalesce(sum(pg_catalog.hashtext(r.xmin::text)), 0)"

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
			UNION ALL SELECT xmin FROM pg_catalog.pg_cast WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_description WHERE objoid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND objid >= ` + firstUserOID + `
			UNION ALL SELECT xmin FROM pg_catalog.pg_trigger
			UNION ALL SELECT xmin FROM pg_catalog.pg_attrdef
			UNION ALL SELECT xmin FROM pg_catalog.pg_policy
			UNION ALL SELECT xmin FROM pg_catalog.pg_inherits
			UNION ALL SELECT xmin FROM pg_catalog.pg_namespace
			UNION ALL SELECT xmin FROM pg_catalog.pg_auth_members
		) r`

	// changedVersionSQL gives the moment, which identifies the snapshot, and the version unless the moment is still $1.
	// Equal snapshots see the same rows. The moment is NULL within a write ($2), which also sees its own changes,
	// and on a standby, whose snapshots list no open transaction.
	changedVersionSQL = `
		SELECT moment, CASE WHEN moment = $1 THEN NULL ELSE (` + versionSQL + `) END FROM (
			SELECT CASE WHEN NOT ($2 OR pg_catalog.pg_is_in_recovery()) THEN pg_catalog.concat(
				pg_catalog.txid_current_snapshot(), pg_catalog.current_schemas(true), pg_catalog.pg_postmaster_start_time()) END
		) m(moment)`

	// firstUserOID is FirstNormalObjectId: everything below it came with the server.
	firstUserOID = "16384"
)

// An aspect is a part of a table's definition that has a stamp of its own.
type aspect int

const (
	identity aspect = iota
	parents
	children
	columns
	rules
	constraints
	triggers
	aspectCount
)

// aspectRowsSQL yields the rows behind each aspect of the table t.oid.
var aspectRowsSQL = [aspectCount]string{
	identity:    "SELECT xmin FROM pg_catalog.pg_class WHERE oid = t.oid",
	parents:     "SELECT xmin FROM pg_catalog.pg_inherits WHERE inhrelid = t.oid",
	children:    "SELECT xmin FROM pg_catalog.pg_inherits WHERE inhparent = t.oid",
	columns:     "SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = t.oid AND attnum > 0",
	rules:       "SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = t.oid",
	constraints: "SELECT xmin FROM pg_catalog.pg_constraint WHERE conrelid = t.oid",
	// A foreign key puts triggers on the table that it points to.
	triggers: "SELECT xmin FROM pg_catalog.pg_trigger WHERE tgrelid = t.oid UNION ALL SELECT xmin FROM pg_catalog.pg_attrdef WHERE adrelid = t.oid",
}

// aspectStampsSQL selects every stamp of t. A table that came with the server has none.
func aspectStampsSQL() string {
	var stamps []string
	for _, rows := range aspectRowsSQL {
		stamps = append(stamps, "CASE WHEN t.oid >= "+firstUserOID+" THEN (SELECT "+stampSQL+" FROM ("+rows+") r) END")
	}
	return strings.Join(stamps, ", ")
}

// A versionReading is the version that a connection found at a moment.
type versionReading struct {
	moment  []byte
	version string
}

// readVersion returns the step that sets version. It sums the catalogs only if a transaction has ended since the last time.
func (c *conn) readVersion(version *string) step {
	return each(changedVersionSQL, func(r record) {
		if r[1] != nil {
			c.lastVersion = versionReading{moment: bytes.Clone(r[0]), version: r.text(1)}
		}
		*version = c.lastVersion.version
	}, c.lastVersion.moment, strconv.AppendBool(nil, c.inTransaction))
}

func (c *conn) version(ctx context.Context) (version string, err error) {
	read := c.readVersion(&version)
	read.keepPrepared = true
	err = c.transact(ctx, begin, read)
	return version, err
}
