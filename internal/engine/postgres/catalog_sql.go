package postgres

// The catalog is read from pg_catalog: information_schema hides keys from a role that has only SELECT.
const (
	searchPathSQL = `SELECT pg_catalog.current_schemas(true), pg_catalog.current_schema()`

	// Composite types are read with the tables because their fields are columns.
	userRelationsSQL = `t.oid >= ` + firstUserOID + ` AND t.relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') AND t.relpersistence <> 't'`

	columnsSQL = `
		SELECT t.oid, a.attnum, a.attname, a.atttypid, pg_catalog.format_type(a.atttypid, a.atttypmod), d.description,
			CASE WHEN a.attgenerated <> '' THEN ARRAY(
				SELECT m[1] FROM pg_catalog.pg_attrdef e, pg_catalog.regexp_matches(e.adbin::text, ':varattno (\d+)', 'g') m
				WHERE e.adrelid = t.oid AND e.adnum = a.attnum) END, a.attidentity = 'a', a.attcollation,
			CASE WHEN pg_catalog.has_table_privilege(t.oid, 'SELECT') THEN false
				ELSE a.attacl IS NULL OR NOT pg_catalog.has_column_privilege(t.oid, a.attnum, 'SELECT') END
		FROM pg_catalog.pg_class t
		JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
		LEFT JOIN pg_catalog.pg_description d ON d.objoid = t.oid AND d.classoid = t.tableoid AND d.objsubid = a.attnum
		WHERE a.attrelid >= ` + firstUserOID + ` AND ` + userRelationsSQL + `
		ORDER BY t.oid, a.attnum`

	// A key to a partitioned table has a copy for each partition, which is left out.
	keysSQL = `
		SELECT conrelid, conkey, confrelid, confkey, confdeltype, confupdtype FROM pg_catalog.pg_constraint k
		WHERE conrelid >= ` + firstUserOID + ` AND contype IN ('p', 'f')
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)
		ORDER BY conrelid, conkey, conname`

	unprovenSQL = `
		SELECT conrelid, attname FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
		WHERE contype IN ('c', 'n') AND NOT convalidated`

	policyNamesSQL = `SELECT polrelid, polname FROM pg_catalog.pg_policy ORDER BY 2`

	indexTablesSQL = `SELECT indrelid, relname FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid WHERE indrelid >= ` + firstUserOID

	parentsSQL = `
		SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits
		UNION ALL
		SELECT d.objid, d.refobjid FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_depend d
			ON d.objid = s.seqrelid AND d.classid = 'pg_catalog.pg_class'::regclass AND d.refclassid = d.classid AND d.deptype IN ('a', 'i')`

	// Views are read from their stored trees: pg_depend leaves out what is built in, and pg_get_viewdef waits for locks.
	viewsSQL = `
		SELECT DISTINCT w.ev_class, m[1] = 'relid', m[2]::oid, n.nspname, p.proname
		FROM pg_catalog.pg_rewrite w
		CROSS JOIN pg_catalog.regexp_matches(w.ev_action::text, ':(relid|funcid|opfuncid|aggfnoid|winfnoid) (\d+)', 'g') m
		LEFT JOIN pg_catalog.pg_proc p ON m[1] <> 'relid' AND p.oid = m[2]::oid
		LEFT JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
		WHERE w.ev_class >= ` + firstUserOID + ` AND w.ev_type = '1'`

	// A partition is chosen by its parent's key, and a child table by the columns of its own checks.
	partitionKeysSQL = `
		SELECT partrelid, a.attname FROM pg_catalog.pg_partitioned_table JOIN pg_catalog.pg_attribute a ON a.attrelid = partrelid
		WHERE a.attnum = ANY (partattrs::int2[]) OR partexprs::text ~ pg_catalog.concat(':varattno (0|', a.attnum, ') ') AND a.attnum > 0
		UNION SELECT inhparent, a.attname FROM pg_catalog.pg_inherits
		JOIN pg_catalog.pg_constraint k ON k.conrelid = inhrelid AND contype = 'c' AND coninhcount = 0
		JOIN pg_catalog.pg_attribute a ON a.attrelid = inhrelid AND a.attnum = ANY (conkey)`

	// Only postgres_fdw is known to tie its server's transaction to ours.
	foreignTablesSQL = `
		SELECT ftrelid, fdwhandler::pg_catalog.regproc::text ~ 'postgres_fdw_handler$' FROM pg_catalog.pg_foreign_table
		JOIN pg_catalog.pg_foreign_server s ON s.oid = ftserver JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = srvfdw`

	defaultSequencesSQL = `
		SELECT DISTINCT adrelid, refobjid FROM pg_catalog.pg_attrdef d
		JOIN pg_catalog.pg_depend ON classid = d.tableoid AND objid = d.oid AND refclassid = 'pg_catalog.pg_class'::regclass
		JOIN pg_catalog.pg_sequence ON seqrelid = refobjid ORDER BY 1, 2`

	// A view's column shows a table's column unchanged if all entries of its tree with that place and name have the same origin.
	shownColumnsSQL = `
		SELECT ev_class, attname, min(m[3]), min(m[4]) FROM pg_catalog.pg_rewrite
		CROSS JOIN pg_catalog.regexp_matches(ev_action::text, ':resno (\d+) :resname (\S+) :ressortgroupref \d+ :resorigtbl (\d+) :resorigcol (\d+)', 'g') m
		JOIN pg_catalog.pg_attribute ON attrelid = ev_class AND attnum::text = m[1] AND attname = m[2]
		WHERE ev_class >= ` + firstUserOID + ` AND ev_type = '1' GROUP BY 1, 2 HAVING count(DISTINCT m[3:4]) = 1`

	// These views have nothing that could leave out a row, and nothing in FROM but tables.
	projectionsSQL = `
		SELECT ev_class FROM pg_catalog.pg_rewrite WHERE ev_class >= ` + firstUserOID + ` AND ev_type = '1' AND ev_action::text !~
			':((quals|havingQual|limitCount|limitOffset|tablesample|setOperations) [{]|has(DistinctOn|SubLinks|TargetSRFs) true|rtekind [1-9])'`
)

// rowSecuritySQL gives t's engine.RowSecurity, by the policies for reads by this role. Without a permissive one there are no rows.
const rowSecuritySQL = `CASE WHEN NOT t.relrowsecurity THEN 0 WHEN NOT pg_catalog.row_security_active(t.oid) THEN 1 ELSE (
	SELECT CASE WHEN bool_and(polpermissive) AND bool_or(polqual::text ~ '^[{]CONST .* :constisnull false .* [[] 1 ') THEN 1
		WHEN bool_or(polpermissive) THEN 2 ELSE 3 END
	FROM pg_catalog.pg_policy, pg_catalog.unnest(polroles) r WHERE polrelid = t.oid AND polcmd IN ('r', '*')
		AND CASE r WHEN 0 THEN true ELSE pg_catalog.pg_has_role(r, 'USAGE') END) END`

// heedsRowSecuritySQL is true of a view t that reads with the account's rights, or whose owner is not exempt from a table's policies.
const heedsRowSecuritySQL = `CASE WHEN t.relkind = 'v' AND t.oid >= ` + firstUserOID + ` THEN t.reloptions::text ~ 'security_invoker=(t|on|1|y)' OR EXISTS (
	SELECT FROM pg_catalog.pg_rewrite w JOIN pg_catalog.pg_depend ON classid = w.tableoid AND objid = w.oid AND refclassid = t.tableoid
	JOIN pg_catalog.pg_class s ON s.oid = refobjid AND s.oid <> t.oid JOIN pg_catalog.pg_roles r ON r.oid = t.relowner
	WHERE ev_class = t.oid AND (s.relkind = 'v' OR s.relrowsecurity AND NOT rolsuper AND NOT rolbypassrls AND (s.relforcerowsecurity OR s.relowner <> r.oid))) END`

var tablesSQL = `
		SELECT t.oid, n.nspname, t.relname, t.relkind, t.relispartition, t.reltuples::int8, d.description,
			pg_catalog.has_any_column_privilege(t.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
			t.relrowsecurity OR t.relhassubclass, t.relfilenode, ` + rowSecuritySQL + `,
			` + heedsRowSecuritySQL + `, t.relrowsecurity AND pg_catalog.row_security_active(t.oid), ` + aspectStampsSQL() + `
		FROM pg_catalog.pg_class t
		JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
		LEFT JOIN pg_catalog.pg_description d ON d.objoid = t.oid AND d.classoid = t.tableoid AND d.objsubid = 0
		WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND t.relpersistence <> 't'
		ORDER BY n.nspname <> pg_catalog.current_schema(), n.nspname, t.relname`
