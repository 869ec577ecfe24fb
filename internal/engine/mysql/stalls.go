package mysql

import (
	"slices"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
)

var (
	copyStall = engine.Stall{
		Does:  "may copy all of it, and block writes to it meanwhile",
		Safer: "With LOCK=NONE added, the server refuses what it cannot do beside other writers.",
	}
	keyStall = engine.Stall{
		Does:  "copies all of it to check the foreign key, and may block writes to it meanwhile",
		Safer: "It does not after SET foreign_key_checks = 0; first make sure with a query that the rows fit.",
	}
	indexStall = engine.Stall{Does: "blocks writes to it until the index is built"}
)

// noteStalls goes by what InnoDB cannot do while others write. A statement that forbids that fails instead.
func (w *walker) noteStalls(specs []*ast.AlterTableSpec) {
	forbids := func(spec *ast.AlterTableSpec) bool {
		return spec.LockType == ast.LockTypeNone || spec.Tp == ast.AlterTableAlgorithm && spec.Algorithm == ast.AlgorithmTypeInstant
	}
	if slices.ContainsFunc(specs, forbids) {
		return
	}
	for _, spec := range specs {
		switch spec.Tp {
		case ast.AlterTableModifyColumn, ast.AlterTableChangeColumn, ast.AlterTableDropPrimaryKey, ast.AlterTablePartition, ast.AlterTableRemovePartitioning:
			w.facts.Stall(copyStall)
		case ast.AlterTableOption:
			if slices.ContainsFunc(spec.Options, copiesTable) {
				w.facts.Stall(copyStall)
			}
		case ast.AlterTableAddColumns:
			if slices.ContainsFunc(spec.NewColumns, isFilledByRow) {
				w.facts.Stall(copyStall)
			}
		case ast.AlterTableAddConstraint:
			w.noteConstraintStall(spec.Constraint)
		default:
		}
	}
}

func copiesTable(option *ast.TableOption) bool {
	return option.Tp == ast.TableOptionEngine || option.Tp == ast.TableOptionCharset && option.UintValue == ast.TableOptionCharsetWithConvertTo
}

func isFilledByRow(column *ast.ColumnDef) bool {
	return slices.ContainsFunc(column.Options, func(option *ast.ColumnOption) bool {
		return option.Tp == ast.ColumnOptionAutoIncrement || option.Stored
	})
}

func (w *walker) noteConstraintStall(constraint *ast.Constraint) {
	switch constraint.Tp {
	case ast.ConstraintForeignKey:
		w.facts.Stall(keyStall)
	case ast.ConstraintCheck:
		w.facts.Stall(copyStall)
	case ast.ConstraintFulltext:
		w.facts.Stall(indexStall)
	default:
	}
}
