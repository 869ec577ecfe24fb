package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// renewal is a statement in PL/pgSQL that gives the sequence s new storage, as any ALTER of its increment does.
// Until COMMIT, a rollback then undoes even nextval and setval.
const renewal = `EXECUTE pg_catalog.format('ALTER SEQUENCE %%s INCREMENT BY %%s', s.seqrelid::pg_catalog.regclass, s.seqincrement);`

const (
	renewNamedSQL = `DECLARE s record; BEGIN
		FOR s IN SELECT * FROM pg_catalog.pg_sequence WHERE seqrelid = pg_catalog.to_regclass(%s) LOOP ` + renewal + ` END LOOP;
	EXCEPTION WHEN undefined_table OR undefined_column THEN END`
	// renewListedSQL passes over a sequence that is another's, or in use.
	renewListedSQL = `DECLARE s record; BEGIN
		FOR s IN SELECT * FROM pg_catalog.pg_sequence WHERE seqrelid = ANY (%s::oid[]) LOOP
			BEGIN ` + renewal + ` EXCEPTION WHEN insufficient_privilege OR lock_not_available THEN END;
		END LOOP; END`
)

// KeepNumbers implements engine.NumberKeeper.
func (w *writer) KeepNumbers(ctx context.Context, tables []*engine.Table, catalog *engine.Catalog) (changed bool, err error) {
	var ids arrayLiteral
	for _, table := range tables {
		for _, part := range slices.Concat(table.Sequences, catalog.Children(table)) {
			if part.Kind == engine.SequenceKind {
				ids.add(factsOf(catalog).tables[part].oid)
			}
		}
	}
	if ids == nil {
		return false, nil
	}
	block := fmt.Sprintf(renewListedSQL, sqltext.Literal(string(ids.close())))
	return true, w.failure(ctx, w.send(ctx, step{sql: "DO " + sqltext.Literal(block)}))
}

// setval takes a query that is one call of setval, on a sequence that it spells out, for the change to that sequence which it is.
// It reports whether the query is one.
func (w *walker) setval(query *ast.SelectStmt) bool {
	call := loneCall(query, "setval")
	if call == nil || len(call.Args) < 2 {
		return false
	}
	named := withoutRegclass(call.Args[0])
	var sequence string
	if name, plain := sequenceName(named.GetAConst()); plain {
		sequence = sqltext.Literal(named.GetAConst().GetSval().GetSval())
		w.writes(name)
	} else if column := stringArguments(builtinCall(named, "pg_get_serial_sequence")); len(column) == 2 {
		sequence = "pg_catalog.pg_get_serial_sequence(" + sqltext.Literal(column[0]) + ", " + sqltext.Literal(column[1]) + ")"
		w.stmt.Unconfined = true
	} else {
		return false
	}
	w.stmt.Verb = "setval"
	w.stmt.Record(engine.Sequences)
	w.stmt.Setup = append(w.stmt.Setup, "DO "+sqltext.Literal(fmt.Sprintf(renewNamedSQL, sequence)))
	// The call itself is accounted for, and only its values are left to visit.
	query.TargetList = call.Args[1:]
	return true
}
