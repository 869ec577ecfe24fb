package policy

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// The limits on SQL that keep parsers quick and their stacks small.
const (
	MaxSQLBytes = 256 << 10
	MaxNesting  = 200
)

// CheckText refuses SQL that must not reach a parser.
func CheckText(sql string, syntax sqltext.Syntax) error {
	switch {
	case len(sql) > MaxSQLBytes:
		return engine.Errorf(engine.InvalidArgument, "the SQL is %d bytes long; the limit is %d KiB", len(sql), MaxSQLBytes>>10).
			WithHint("Pass long values in parameters.")
	case strings.Contains(sql, "\x00"):
		return engine.Errorf(engine.InvalidArgument, "the SQL holds a NUL character").
			At(sqltext.Position(sql, strings.IndexByte(sql, 0)))
	case syntax.DeeperThan(sql, MaxNesting):
		return engine.Errorf(engine.InvalidArgument, "the SQL is nested deeper than %d levels", MaxNesting)
	}
	return nil
}

// SingleRead returns the one statement of a query, if there is one and it only reads or plans.
func (l Level) SingleRead(sql string, statements []engine.Statement) (*engine.Statement, error) {
	if len(statements) == 0 {
		return nil, errNoStatement()
	}
	if len(statements) > 1 {
		return nil, engine.Errorf(engine.StatementRefused, "query runs one statement, and this is %d", len(statements)).
			WithHint("Send each read in a call of its own.").At(sqltext.Position(sql, statements[1].Start))
	}
	statement := &statements[0]
	if statement.Effect == engine.Reads || statement.PlansWrite {
		return statement, nil
	}
	refused := statement.Verb
	if statement.Explains {
		refused = "EXPLAIN of " + refused
	}
	return nil, engine.Errorf(engine.StatementRefused, "%s is refused: query only reads", refused).WithHint("%s", l.advice(statement))
}

func errNoStatement() error {
	return engine.Errorf(engine.InvalidArgument, "the query holds no statement")
}
