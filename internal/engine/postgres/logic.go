package postgres

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

const (
	viewQuerySQL = `SELECT pg_catalog.pg_get_viewdef($1::oid, true)`

	triggerTextsSQL = `
		SELECT pg_catalog.pg_get_triggerdef(t.oid, true), nspname FROM pg_catalog.pg_trigger t
		JOIN pg_catalog.pg_proc p ON p.oid = tgfoid JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
		WHERE tgrelid = $1 AND NOT tgisinternal AND tgenabled IN ('O', 'A') ORDER BY tgname`

	// Policies do nothing until row security is enabled.
	policiesSQL = `
		SELECT pg_catalog.concat_ws(' ', pg_catalog.quote_ident(polname), CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
			'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
			'TO ' || pg_catalog.array_to_string(nullif(polroles, '{0}')::pg_catalog.regrole[], ', '),
			'USING (' || pg_catalog.pg_get_expr(polqual, polrelid, true) || ')',
			'WITH CHECK (' || pg_catalog.pg_get_expr(polwithcheck, polrelid, true) || ')')
		FROM pg_catalog.pg_policy JOIN pg_catalog.pg_class t ON t.oid = polrelid WHERE polrelid = $1 AND relrowsecurity ORDER BY polname`
)

func (c *conn) Logic(ctx context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Logic, error) {
	logic := &engine.Logic{}
	oid := []byte(factsOf(catalog).tables[table].oid)
	err := c.transact(ctx, beginSnapshot,
		each(viewQuerySQL, func(r record) { logic.Query = strings.TrimSuffix(r.text(0), ";") }, oid),
		each(triggerTextsSQL, func(r record) { logic.Triggers = append(logic.Triggers, triggerText(r.text(0), r.text(1))) }, oid),
		each(policiesSQL, func(r record) { logic.Policies = append(logic.Policies, r.text(0)) }, oid),
	)
	return logic, err
}

// triggerText leaves out the arguments of a host's function, such as a webhook's, which can hold a credential.
func triggerText(create, functionSchema string) engine.TriggerSQL {
	sql := kit.FromName(Syntax, create)
	if secretSchemas[functionSchema] || keySchemas[functionSchema] {
		_, call := Syntax.Terms(sql, sqltext.Span{End: len(sql)}).Cut("execute")
		_, arguments := call.Cut("(")
		sql = sql[:arguments.At(0).End] + "…)"
	}
	return engine.TriggerSQL{SQL: sql}
}
