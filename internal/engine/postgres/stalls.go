package postgres

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
)

const blocksAll = ", and blocks its reads and writes meanwhile"

var (
	indexStall = engine.Stall{Does: "blocks writes to it until the index is built", Safer: "With CONCURRENTLY it would not."}
	keyStall   = engine.Stall{
		Does:  "builds an index on it" + blocksAll,
		Safer: "CREATE UNIQUE INDEX CONCURRENTLY first, and add the constraint USING INDEX.",
	}
	checkStall = engine.Stall{
		Does:  "checks all its rows, and blocks writes meanwhile",
		Safer: "Add the constraint NOT VALID, and VALIDATE CONSTRAINT in a later call.",
	}
	notNullStall = engine.Stall{
		Does:  "checks all its rows" + blocksAll,
		Safer: "It would not after a CHECK (column IS NOT NULL) had been added NOT VALID, and validated.",
	}
	retypeStall = engine.Stall{
		Does:  "rewrites it, unless only a length or a precision grows" + blocksAll,
		Safer: "Add a column of the new type, fill it in batches, and swap the two.",
	}
	fillStall = engine.Stall{
		Does:  "rewrites it to fill the new column" + blocksAll,
		Safer: "Add a plain column, then its default, and fill the old rows in batches.",
	}
	rewriteStall = engine.Stall{Does: "rewrites it" + blocksAll}
)

// volatileDefaults are the common functions whose value differs for each row. Any other default is stored once.
var volatileDefaults = engine.NewNameSet(`nextval random clock_timestamp timeofday gen_random_uuid gen_random_bytes uuidv4 uuidv7
	uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4`)

// sharingActions are the common ones that let others read the table. So does the adding of a foreign key.
var sharingActions = []ast.AlterTableType{
	ast.AlterTableType_AT_ValidateConstraint, ast.AlterTableType_AT_SetStatistics, ast.AlterTableType_AT_SetRelOptions, ast.AlterTableType_AT_AttachPartition,
	ast.AlterTableType_AT_EnableTrig, ast.AlterTableType_AT_DisableTrig, ast.AlterTableType_AT_EnableTrigUser, ast.AlterTableType_AT_DisableTrigUser,
	ast.AlterTableType_AT_EnableTrigAll, ast.AlterTableType_AT_DisableTrigAll,
}

func (w *walker) noteStalls(action *ast.AlterTableCmd) {
	shares := slices.Contains(sharingActions, action.Subtype) || action.Def.GetConstraint().GetContype() == ast.ConstrType_CONSTR_FOREIGN
	w.stmt.Excludes = w.stmt.Excludes || !shares
	switch action.Subtype {
	case ast.AlterTableType_AT_AddColumn:
		w.noteColumnStalls(action.Def.GetColumnDef())
	case ast.AlterTableType_AT_AddConstraint:
		w.noteConstraintStall(action.Def.GetConstraint())
	case ast.AlterTableType_AT_SetNotNull:
		w.stmt.Stall(notNullStall)
	case ast.AlterTableType_AT_AlterColumnType:
		w.stmt.Stall(retypeStall)
	case ast.AlterTableType_AT_SetExpression, ast.AlterTableType_AT_SetLogged, ast.AlterTableType_AT_SetTableSpace:
		w.stmt.Stall(rewriteStall)
	default:
	}
}

func (w *walker) noteColumnStalls(column *ast.ColumnDef) {
	fills := serialTypes[qualifiedName(column.TypeName.Names).Name]
	for _, node := range column.Constraints {
		switch constraint := node.GetConstraint(); constraint.GetContype() {
		case ast.ConstrType_CONSTR_IDENTITY:
			fills = true
		case ast.ConstrType_CONSTR_GENERATED:
			fills = constraint.GeneratedKind == "s"
		case ast.ConstrType_CONSTR_DEFAULT:
			fills = fills || w.callsVolatile(constraint.RawExpr)
		case ast.ConstrType_CONSTR_FOREIGN: // a new column holds nothing to check
		default:
			w.noteConstraintStall(constraint)
		}
	}
	if fills {
		w.stmt.Stall(fillStall)
	}
}

func (w *walker) callsVolatile(expression *ast.Node) bool {
	inner := walker{sql: w.sql, stmt: &engine.Statement{Span: w.stmt.Span}}
	inner.visit(expression)
	return slices.ContainsFunc(inner.stmt.Calls, func(call engine.Call) bool { return volatileDefaults[call.Name.Name] })
}

func (w *walker) noteConstraintStall(constraint *ast.Constraint) {
	switch constraint.GetContype() {
	case ast.ConstrType_CONSTR_CHECK, ast.ConstrType_CONSTR_FOREIGN:
		if !constraint.SkipValidation {
			w.stmt.Stall(checkStall)
		}
	case ast.ConstrType_CONSTR_PRIMARY, ast.ConstrType_CONSTR_UNIQUE:
		if constraint.Indexname == "" {
			w.stmt.Stall(keyStall)
		}
	case ast.ConstrType_CONSTR_EXCLUSION:
		w.stmt.Stall(engine.Stall{Does: keyStall.Does})
	default:
	}
}
