package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A Level is how much may be changed.
type Level uint8

// The levels, each of which includes those before it.
const (
	ReadOnly Level = iota
	WriteRows
	WriteSchema
)

// WriteRules are the owner's choices about writes.
type WriteRules struct {
	Level       Level
	MaxAffected int64
	Approve     Approval
	restricted  []engine.Operation
}

var (
	// unbounded are the operations whose effects on tables cannot be followed. They are permitted only when nothing is hidden.
	unbounded           = []engine.Operation{engine.Routines, engine.Extensions, engine.Grants}
	restrictedByDefault = append([]engine.Operation{engine.DropTable, engine.Truncate}, unbounded...)
)

// NewWriteRules restricts a few operations, and then what the two comma-separated lists say.
func NewWriteRules(level Level, maxAffected int64, restrict, permit []string) (WriteRules, error) {
	added, err := parseOperations("--restrict", restrict)
	if err != nil {
		return WriteRules{}, err
	}
	removed, err := parseOperations("--permit", permit)
	if err != nil {
		return WriteRules{}, err
	}
	permitted := func(op engine.Operation) bool { return slices.Contains(removed, op) }
	restricted := slices.DeleteFunc(slices.Clone(restrictedByDefault), permitted)
	// These come last, so that an operation in both lists stays restricted.
	restricted = append(restricted, added...)
	return WriteRules{Level: level, MaxAffected: maxAffected, restricted: restricted}, nil
}

func parseOperations(flag string, lists []string) ([]engine.Operation, error) {
	var operations []engine.Operation
	text := strings.ToLower(strings.Join(lists, ","))
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(engine.Operations, engine.Operation(name)) {
			return nil, fmt.Errorf("%s: %q is none of %v", flag, name, engine.Operations)
		}
		operations = append(operations, engine.Operation(name))
	}
	return operations, nil
}

// A WriteTool is the kind of call that statements came in.
type WriteTool struct {
	Name  string
	Needs Level
	// Only, if set, makes it take a single statement of that operation.
	Only engine.Operation
}

// The tools that write.
var (
	WriteQuery  = WriteTool{Name: "write_query", Needs: WriteRows}
	CreateTable = WriteTool{Name: "create_table", Needs: WriteSchema, Only: engine.CreateTable}
	AlterTable  = WriteTool{Name: "alter_table", Needs: WriteSchema, Only: engine.AlterTable}
	Migrate     = WriteTool{Name: "migrate", Needs: WriteSchema}
)

// A WriteRequest is what an agent asks of a write beside its SQL.
type WriteRequest struct {
	Tool WriteTool
	Dry  bool
	// Stepwise is true if each statement may be committed by itself.
	Stepwise bool
	// Expect is the number of rows that the agent says it will change, or nil.
	Expect *int64
}

// checkTool refuses a tool that writes more than the caller may.
func (r WriteRules) checkTool(tool WriteTool) error {
	if r.Level < tool.Needs {
		return engine.Errorf(engine.StatementRefused, "this caller may not use %s", tool.Name)
	}
	return nil
}

func (r WriteRules) permits(op engine.Operation) bool { return !slices.Contains(r.restricted, op) }

// checkOperations refuses those that are restricted. The hint names them all, so that the owner is asked once.
func (r WriteRules) checkOperations(operations ...engine.Operation) *engine.Error {
	var names []string
	for _, op := range operations {
		if !r.permits(op) && !slices.Contains(names, string(op)) {
			names = append(names, string(op))
		}
	}
	if names == nil {
		return nil
	}
	unless := "it is in --restrict"
	if slices.ContainsFunc(unbounded, func(op engine.Operation) bool { return slices.Contains(names, string(op)) }) {
		unless += " or anything is hidden"
	}
	return engine.Errorf(engine.StatementRefused, "the operation %s is restricted", names[0]).
		WithHint("The owner can allow it with --permit %s, unless %s.", strings.Join(names, ","), unless)
}

// advice tells where a statement that came to the wrong tool belongs.
func (l Level) advice(statement *engine.Statement) string {
	switch effect := statement.Effect; {
	case effect == engine.ControlsTransaction && l == ReadOnly:
		return "Each call is its own transaction. Send the read alone."
	case effect == engine.ControlsTransaction:
		return "Each call is its own transaction. Send the statements together in one call, without BEGIN, COMMIT or ROLLBACK."
	case effect == engine.Configures && l == WriteSchema:
		return "A setting ends with its call. migrate takes one before the statements that it is for."
	case effect == engine.Unaccounted, effect == engine.Configures:
		return cmp.Or(statement.Instead, "No tool runs it. Give the SQL to the user, if it is needed.")
	case effect == engine.Reads:
		return "Use query."
	case statement.Explains:
		return l.explainAdvice(statement)
	case effect == engine.ChangesRows && l >= WriteRows:
		return "Use write_query."
	case effect == engine.ChangesRows:
		return "This server is read-only. The owner can add write_query with --write."
	case l < WriteSchema:
		return "The schema is read-only here. The owner can add create_table, alter_table and migrate with --write-schema."
	default:
		return "Use migrate."
	}
}

// Reach is what a write has done so far.
type Reach struct {
	// Existing counts the rows that were there and have been changed or removed.
	Existing int64
	// Affected counts the rows that the statements themselves inserted, matched or deleted.
	Affected int64
	// Unbounded is true after an UPDATE or DELETE with no WHERE.
	Unbounded bool
	// Overwrites is false as long as nothing but plain inserts has run.
	Overwrites bool
}

// sweeps is true when a statement with no WHERE may have changed rows. On empty tables it does no harm.
func (r Reach) sweeps() bool { return r.Unbounded && r.Existing > 0 }

// CheckReach decides whether a write may stand. A dry run, whose point is to learn the reach, gets a note instead of a refusal.
func (r WriteRules) CheckReach(request WriteRequest, reach Reach) (note string, err error) {
	rows := reach.Existing
	verb := "changes or removes"
	if !reach.Overwrites && reach.Existing == 0 {
		rows = reach.Affected
		verb = "inserts"
	}
	does := fmt.Sprintf("%s %d rows", verb, rows)
	if rows == 1 {
		does = verb + " 1 row"
	}
	var objection string
	switch {
	case request.Expect != nil && *request.Expect == rows:
		return "", nil
	case request.Expect != nil:
		return "", engine.Errorf(engine.TooManyRows, "the call %s, not the %d of expect_rows; nothing was changed", does, *request.Expect).
			WithHint("Check the WHERE clause, or preview with dry_run.")
	case reach.Existing > r.MaxAffected:
		objection = fmt.Sprintf("more than the limit of %d", r.MaxAffected)
	case reach.sweeps():
		objection = "with no WHERE"
	default:
		return "", nil
	}
	if request.Dry {
		return fmt.Sprintf("This %s, %s: a real run needs expect_rows %d.", does, objection, rows), nil
	}
	return "", engine.Errorf(engine.TooManyRows, "the call %s, %s; nothing was changed", does, objection).
		WithHint("If that is meant, repeat it with expect_rows %d.", rows)
}
