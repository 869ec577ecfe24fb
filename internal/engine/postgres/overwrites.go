package postgres

import (
	"slices"

	"sqlward/internal/engine"
)

// overwrites holds, by the ID of a table, the session's count of the rows updated or deleted there, cascades and triggers included.
// A count can carry over from an earlier transaction, so only its growth has meaning.
type overwrites map[string]int64

const (
	overwritesSQL = `
		SELECT oid, pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)
		FROM pg_catalog.pg_class WHERE relkind = 'r'`
	// Going through every table takes a microsecond for each.
	ofAllSQL    = overwritesSQL + ` AND oid >= ` + firstUserOID
	ofListedSQL = overwritesSQL + ` AND oid = ANY ((SELECT $1::oid[])::oid[])`
	// A transaction keeps a lock on each table that it has changed.
	ofLockedSQL = overwritesSQL + ` AND oid = ANY (ARRAY(
		SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND relation >= ` + firstUserOID + `))`
)

// readAmong returns the step that fills o with the counts of the given tables, or of all tables if that is nil.
func (o overwrites) readAmong(tables overwrites) step {
	if tables == nil {
		return o.read(ofAllSQL)
	}
	var ids arrayLiteral
	for id := range tables {
		ids.add(id)
	}
	return o.read(ofListedSQL, ids.close())
}

func (o overwrites) readLocked() step { return o.read(ofLockedSQL) }

func (o overwrites) read(sql string, args ...[]byte) step {
	read := each(sql, func(r record) {
		if count := r.int(1); count > 0 {
			o[r.text(0)] = count
		}
	}, args...)
	read.keepPrepared = true
	return read
}

func (o overwrites) since(before overwrites) (growth int64) {
	for id, count := range o {
		growth += max(count-before[id], 0) // TRUNCATE starts a count anew
	}
	return growth
}

// changedSQL gives the tables that the transaction has locked as TRUNCATE and DROP do, with their files, and the foreign ones that it has changed.
const changedSQL = `
	SELECT relation, relfilenode, relkind = 'f' FROM pg_catalog.pg_locks LEFT JOIN pg_catalog.pg_class c ON c.oid = relation
	WHERE pid = pg_catalog.pg_backend_pid() AND relation >= ` + firstUserOID + `
		AND (mode = 'AccessExclusiveLock' OR mode = 'RowExclusiveLock' AND relkind = 'f')`

// findUncounted returns the step that sets found if a batch has changed rows in a way that no statistics show.
func (f *facts) findUncounted(batch engine.Batch, found *bool) step {
	foreseen := func(oid string) bool {
		hasOID := func(table *engine.Table) bool { return f.tables[table].oid == oid }
		reaches := func(step engine.Step) bool {
			return slices.ContainsFunc(batch.Basis.Catalog.Descendants(step.Table), hasOID)
		}
		return slices.ContainsFunc(batch.Statements, func(statement engine.Write) bool { return statement.Effects.Any(reaches) })
	}
	// A schema change may rewrite the table that it names.
	altered := func(oid string) bool {
		first := batch.Statements[0].Facts
		return first.Effect == engine.ChangesSchema && slices.ContainsFunc(first.Tables, func(ref engine.TableRef) bool {
			return ref.Written && f.tables[batch.Basis.Catalog.Table(ref.Name)].oid == oid
		})
	}
	return each(changedSQL, func(r record) {
		oid, file, foreign := r.text(0), r.text(1), r.bool(2)
		oldFile, known := f.files[oid]
		if known && oldFile != file && !altered(oid) || foreign && !foreseen(oid) {
			*found = true
		}
	})
}
