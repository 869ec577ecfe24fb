package postgres

import (
	"context"
	"slices"
	"strconv"

	"sqlward/internal/engine"
)

const powersSQL = `
	SELECT power FROM pg_catalog.pg_roles, LATERAL (VALUES
		(rolsuper, 'is a superuser'),
		(rolcreaterole OR rolcreatedb, 'can create roles or databases'),
		(rolbypassrls, 'bypasses row security'),
		(EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.rolname ~ '^pg_.*_server_(files|program)$' AND pg_catalog.pg_has_role(r.oid, 'MEMBER')),
			'can reach the server''s files or programs'),
		(NOT $1::bool AND EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid >= ` + firstUserOID + ` AND relkind IN ('r', 'p')
			AND pg_catalog.has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')), 'can change tables')
	) AS powers (held, power) WHERE rolname = current_user AND held`

func (c *conn) Powers(ctx context.Context, writes bool) (powers []string, err error) {
	read := each(powersSQL, func(r record) { powers = append(powers, r.text(0)) })
	read.args = [][]byte{strconv.AppendBool(nil, writes)}
	err = c.transact(ctx, begin, read)
	return powers, err
}

func (*conn) NarrowerSQL(privileges []engine.Privilege) []string {
	script := []string{"CREATE ROLE sqlward LOGIN PASSWORD 'choose one';"}
	for _, p := range privileges {
		if usage := "GRANT USAGE ON SCHEMA " + Syntax.Quote(p.Schema) + " TO sqlward;"; !slices.Contains(script, usage) {
			script = append(script, usage)
		}
		script = append(script, "GRANT "+p.Grant+" ON "+p.Table+" TO sqlward;")
	}
	return script
}
