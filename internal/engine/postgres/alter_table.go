package postgres

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// alterations gives the operation of each ALTER TABLE action that is taken.
var alterations = map[ast.AlterTableType]engine.Operation{
	ast.AlterTableType_AT_AddColumn: engine.AddColumn, ast.AlterTableType_AT_DropColumn: engine.DropColumn,
	ast.AlterTableType_AT_AlterColumnType: engine.RetypeColumn, ast.AlterTableType_AT_SetExpression: engine.RetypeColumn,
	ast.AlterTableType_AT_DetachPartition: engine.DropTable,

	ast.AlterTableType_AT_ColumnDefault: engine.AlterTable, ast.AlterTableType_AT_DropExpression: engine.AlterTable,
	ast.AlterTableType_AT_SetNotNull: engine.AlterTable, ast.AlterTableType_AT_DropNotNull: engine.AlterTable,
	ast.AlterTableType_AT_AddConstraint: engine.AlterTable, ast.AlterTableType_AT_DropConstraint: engine.AlterTable,
	ast.AlterTableType_AT_AlterConstraint: engine.AlterTable, ast.AlterTableType_AT_ValidateConstraint: engine.AlterTable,
	ast.AlterTableType_AT_AddIdentity: engine.AlterTable, ast.AlterTableType_AT_SetIdentity: engine.AlterTable,
	ast.AlterTableType_AT_DropIdentity: engine.AlterTable, ast.AlterTableType_AT_AttachPartition: engine.AlterTable,
	ast.AlterTableType_AT_SetStatistics: engine.AlterTable, ast.AlterTableType_AT_SetStorage: engine.AlterTable,
	ast.AlterTableType_AT_SetCompression: engine.AlterTable, ast.AlterTableType_AT_SetLogged: engine.AlterTable,
	ast.AlterTableType_AT_SetOptions: engine.AlterTable, ast.AlterTableType_AT_ResetOptions: engine.AlterTable,
	ast.AlterTableType_AT_SetRelOptions: engine.AlterTable, ast.AlterTableType_AT_ResetRelOptions: engine.AlterTable,
	ast.AlterTableType_AT_ClusterOn: engine.AlterTable, ast.AlterTableType_AT_DropCluster: engine.AlterTable,
	ast.AlterTableType_AT_ReplicaIdentity: engine.AlterTable, ast.AlterTableType_AT_SetTableSpace: engine.AlterTable,

	ast.AlterTableType_AT_EnableRowSecurity: engine.Routines, ast.AlterTableType_AT_DisableRowSecurity: engine.Routines,
	ast.AlterTableType_AT_ForceRowSecurity: engine.Routines, ast.AlterTableType_AT_NoForceRowSecurity: engine.Routines,
	ast.AlterTableType_AT_EnableTrig: engine.Routines, ast.AlterTableType_AT_DisableTrig: engine.Routines,
	ast.AlterTableType_AT_EnableTrigUser: engine.Routines, ast.AlterTableType_AT_DisableTrigUser: engine.Routines,
	ast.AlterTableType_AT_EnableTrigAll: engine.Routines, ast.AlterTableType_AT_DisableTrigAll: engine.Routines,
	ast.AlterTableType_AT_EnableAlwaysTrig: engine.Routines, ast.AlterTableType_AT_EnableReplicaTrig: engine.Routines,

	ast.AlterTableType_AT_ChangeOwner: engine.Grants,
}

func (w *walker) alter(s *ast.AlterTableStmt) {
	w.stmt.IfExists = s.MissingOk
	switch s.Objtype {
	case ast.ObjectType_OBJECT_TYPE:
		w.alterComposite(s)
		return
	case ast.ObjectType_OBJECT_INDEX:
		w.alterIndex(s)
		return
	default:
	}
	w.written = s.Relation
	w.stmt.Record(engine.AlterTable)
	items := w.terms().Items()
	for i, node := range s.Cmds {
		w.alterAction(node.GetAlterTableCmd(), items[min(i, len(items)-1)])
	}
	// The rows of a detached partition stay, in a table of their own.
	w.stmt.Erases = w.stmt.Does(engine.DropColumn, engine.RetypeColumn)
	w.define(s)
}

func (w *walker) alterAction(action *ast.AlterTableCmd, text sqltext.Terms) {
	op, taken := alterations[action.Subtype]
	if !taken {
		w.stmt.Refuse("ALTER TABLE with " + strings.TrimPrefix(action.Subtype.String(), "AT_"))
		return
	}
	w.stmt.Record(op)
	// These options of a view decide whose rights it reads with.
	securesView := func(option *ast.Node) bool { return strings.HasPrefix(option.GetDefElem().GetDefname(), "security_") }
	if slices.ContainsFunc(action.Def.GetList().GetItems(), securesView) {
		w.stmt.Record(engine.Grants)
	}
	w.refuseIf(action.Def.GetPartitionCmd().GetConcurrent(), "DETACH PARTITION CONCURRENTLY")
	if action.Def.GetPartitionCmd() != nil {
		w.stmt.Sweeping = true // the table comes to stand for other rows
	}
	w.cascades(action.Behavior, text)
	w.noteStalls(action)
}

func (w *walker) alterIndex(s *ast.AlterTableStmt) {
	w.stmt.Record(engine.CreateIndex)
	w.stmt.Indexes = []engine.Name{tableName(s.Relation)}
	for _, node := range s.Cmds {
		action := node.GetAlterTableCmd()
		w.refuseIf(alterations[action.Subtype] != engine.AlterTable, "this ALTER INDEX")
		if partition := action.Def.GetPartitionCmd(); partition != nil {
			w.stmt.Indexes = append(w.stmt.Indexes, tableName(partition.Name))
		}
	}
}

// alterComposite only adds attributes. To drop or retype one would change rows that are not counted.
func (w *walker) alterComposite(s *ast.AlterTableStmt) {
	w.stmt.Record(engine.Types)
	w.stmt.Unconfined = true
	w.changesType(tableName(s.Relation))
	for _, node := range s.Cmds {
		action := node.GetAlterTableCmd()
		w.refuseIf(action.Subtype != ast.AlterTableType_AT_AddColumn, "ALTER TYPE that drops or retypes an attribute")
		w.define(action)
	}
}
