package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/auth"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// schemaChange leaves Operations empty for what no tool runs. Every change to the schema commits by itself.
func (w *walker) schemaChange(tree ast.StmtNode) {
	if second := w.token(1); second.Kind == sqltext.Word {
		w.facts.Verb += " " + strings.ToUpper(second.Text)
	}
	w.facts.Irreversible = true
	switch tree := tree.(type) {
	case *ast.CreateTableStmt:
		w.create(tree.Table, engine.CreateTable)
		w.attach(tree.ReferTable, false)
		if tree.TemporaryKeyword != ast.TemporaryNone {
			w.facts.Refuse("CREATE TEMPORARY")
		}
	case *ast.CreateViewStmt:
		w.create(tree.ViewName, engine.CreateView)
		if tree.OrReplace {
			w.facts.Record(engine.DropView)
		}
		w.noteDefiner(tree.Definer)
	case *ast.AlterViewStmt:
		w.write(tree.ViewName, engine.CreateView, engine.DropView)
		w.noteDefiner(tree.Definer)
	case *ast.CreateIndexStmt:
		w.write(tree.Table, engine.CreateIndex)
		if tree.KeyType == ast.IndexKeyTypeFulltext || tree.KeyType == ast.IndexKeyTypeSpatial {
			w.facts.Stall(indexStall)
		}
	case *ast.DropIndexStmt:
		w.write(tree.Table, engine.DropIndex)
	case *ast.DropTableStmt:
		w.drop(tree)
	case *ast.TruncateTableStmt:
		w.write(tree.Table, engine.Truncate)
	case *ast.RenameTableStmt:
		w.renameTables(tree.TableToTables)
	case *ast.AlterTableStmt:
		w.write(tree.Table, engine.AlterTable)
		if w.hasWordsAt(1, "ignore") || w.hasWordsAt(2, "ignore") {
			w.facts.Refuse("ALTER IGNORE") // it deletes the rows that do not fit, uncounted
		}
		for _, spec := range tree.Specs {
			w.alter(spec)
		}
		w.noteStalls(tree.Specs)
	default:
		w.objectChange(tree)
	}
}

func (w *walker) noteDefiner(definer *auth.UserIdentity) {
	if definer != nil && !definer.CurrentUser {
		w.facts.Record(engine.Grants)
	}
}

// objectChange takes the statements on sequences, statistics and the database itself.
func (w *walker) objectChange(tree ast.StmtNode) {
	switch tree := tree.(type) {
	case *ast.CreateSequenceStmt:
		w.create(tree.Name, engine.Sequences)
	case *ast.AlterSequenceStmt:
		w.facts.IfExists = tree.IfExists
		w.write(tree.Name, engine.Sequences)
	case *ast.DropSequenceStmt:
		w.facts.IfExists = tree.IfExists
		for _, sequence := range tree.Sequences {
			w.write(sequence, engine.Sequences)
		}
	case *ast.AnalyzeTableStmt:
		for _, table := range tree.TableNames {
			w.write(table, engine.AlterTable)
		}
	case *ast.OptimizeTableStmt:
		for _, table := range tree.Tables {
			w.write(table, engine.AlterTable)
		}
	case *ast.AlterDatabaseStmt:
		isOther := func(option *ast.DatabaseOption) bool {
			return option.Tp != ast.DatabaseOptionCharset && option.Tp != ast.DatabaseOptionCollate
		}
		if (tree.AlterDefaultDatabase || tree.Name.O == w.database) && !slices.ContainsFunc(tree.Options, isOther) {
			w.facts.Record(engine.Schemas)
		}
	}
}

// renameTables takes several renames for the parts of one statement.
func (w *walker) renameTables(pairs []*ast.TableToTable) {
	if len(pairs) > engine.MaxParts {
		w.facts.Refuse(fmt.Sprintf("RENAME of over %d tables", engine.MaxParts))
		return
	}
	whole := w.facts
	for _, pair := range pairs {
		if len(pairs) > 1 {
			w.facts = &engine.Statement{Span: whole.Span, Verb: whole.Verb, Effect: engine.Reads}
		}
		w.write(pair.OldTable, engine.AlterTable)
		w.rename(pair.NewTable)
		if w.facts != whole {
			whole.AddPart("", *w.facts)
		}
	}
	w.facts = whole
}

func (w *walker) create(name *ast.TableName, op engine.Operation) {
	w.facts.Creates = tableName(name)
	w.noted = append(w.noted, name)
	w.facts.Record(op)
}

// rename spells out the database, since a new name without one moves the table to the session's.
func (w *walker) rename(name *ast.TableName) {
	if w.facts.Does(engine.RenameTable) {
		w.facts.Refuse("a second RENAME")
	}
	w.create(name, engine.RenameTable)
	if w.facts.Creates.Schema == "" {
		w.facts.Creates.Schema = w.database
	}
}

// attach notes a table that a definition refers to, as by REFERENCES or LIKE.
func (w *walker) attach(name *ast.TableName, referenced bool) {
	if name == nil {
		return
	}
	w.noted = append(w.noted, name)
	attached := tableName(name)
	if referenced {
		attached.Schema = cmp.Or(attached.Schema, w.facts.SubjectSchema())
	}
	if attached != w.facts.Creates {
		w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: attached, Start: w.facts.Start, Attached: true, Referenced: referenced})
	}
}

func (w *walker) drop(tree *ast.DropTableStmt) {
	w.facts.IfExists = tree.IfExists
	op := engine.DropTable
	if tree.IsView {
		op = engine.DropView
	}
	for _, table := range tree.Tables {
		w.write(table, op)
	}
}

func (w *walker) alter(spec *ast.AlterTableSpec) {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		w.facts.Record(engine.AddColumn)
	case ast.AlterTableDropColumn:
		w.facts.Record(engine.DropColumn)
	case ast.AlterTableModifyColumn:
		w.facts.Record(engine.RetypeColumn)
	case ast.AlterTableChangeColumn:
		w.facts.Record(engine.RetypeColumn, engine.RenameColumn)
	case ast.AlterTableRenameColumn:
		w.facts.Record(engine.RenameColumn)
		w.facts.NewColumns = append(w.facts.NewColumns, spec.NewColumnName.Name.O)
	case ast.AlterTableRenameTable:
		w.rename(spec.NewTable)
	case ast.AlterTableAddConstraint:
		if tp := spec.Constraint.Tp; tp != ast.ConstraintForeignKey && tp != ast.ConstraintCheck {
			w.facts.Record(engine.CreateIndex)
		}
	case ast.AlterTableDropIndex:
		w.facts.Record(engine.DropIndex)
	case ast.AlterTableDropPartition:
		w.facts.Record(engine.DropTable)
	case ast.AlterTableTruncatePartition:
		w.facts.Record(engine.Truncate)
	case ast.AlterTableOption, ast.AlterTableDropPrimaryKey, ast.AlterTableDropForeignKey, ast.AlterTableAlterColumn, ast.AlterTableLock,
		ast.AlterTableAlgorithm, ast.AlterTableRenameIndex, ast.AlterTableForce, ast.AlterTableAddPartitions, ast.AlterTablePartition,
		ast.AlterTableRemovePartitioning, ast.AlterTableAlterCheck, ast.AlterTableDropCheck, ast.AlterTableIndexInvisible,
		ast.AlterTableAlterColumnVisibility, ast.AlterTableCoalescePartitions:
	default:
		w.facts.Refuse("this ALTER TABLE")
	}
}

// durableEngines are those that keep a table's rows, in the server's own files.
var durableEngines = engine.NewNameSet("innodb myisam aria rocksdb")

// tableOption refuses the options that reach files, other servers or other tables, or that would lose the rows.
func (w *walker) tableOption(option *ast.TableOption) {
	switch option.Tp {
	case ast.TableOptionEngine:
		if !durableEngines[strings.ToLower(option.StrValue)] {
			w.facts.Refuse("ENGINE=" + option.StrValue)
		}
	case ast.TableOptionCharset:
		if option.UintValue == ast.TableOptionCharsetWithConvertTo {
			w.facts.Record(engine.RetypeColumn)
		}
	case ast.TableOptionCollate, ast.TableOptionAutoIncrement, ast.TableOptionComment, ast.TableOptionRowFormat,
		ast.TableOptionKeyBlockSize, ast.TableOptionCompression, ast.TableOptionStatsPersistent, ast.TableOptionStatsAutoRecalc,
		ast.TableOptionStatsSamplePages, ast.TableOptionAvgRowLength, ast.TableOptionMaxRows, ast.TableOptionMinRows,
		ast.TableOptionCheckSum, ast.TableOptionPackKeys, ast.TableOptionDelayKeyWrite, ast.TableOptionPageChecksum, ast.TableOptionTransactional,
		ast.TableOptionPageCompressed, ast.TableOptionPageCompressionLevel:
	default:
		w.facts.Refuse("this table option")
	}
}
