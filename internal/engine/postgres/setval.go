package postgres

import (
	"fmt"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// renewSequenceSQL gives a sequence new storage, as any ALTER of its increment does. Until COMMIT, a rollback then undoes even setval.
const renewSequenceSQL = `BEGIN
	EXECUTE coalesce((SELECT pg_catalog.format('ALTER SEQUENCE %%s INCREMENT BY %%s', seqrelid::pg_catalog.regclass, seqincrement)
		FROM pg_catalog.pg_sequence WHERE seqrelid = pg_catalog.to_regclass(%s)), 'SELECT');
EXCEPTION WHEN undefined_table OR undefined_column THEN END`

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
	w.stmt.Setup = append(w.stmt.Setup, "DO "+sqltext.Literal(fmt.Sprintf(renewSequenceSQL, sequence)))
	// The call itself is accounted for, and only its values are left to visit.
	query.TargetList = call.Args[1:]
	return true
}
