package postgres

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
)

// sealedLanguages are those in which a routine can do no more than SQL can. The others reach the server's files and programs.
var sealedLanguages = engine.NewNameSet("sql plpgsql plv8")

// routineChange takes the statements whose effects cannot be followed, and of which only the operation is told.
func (w *walker) routineChange(statement any) {
	switch s := statement.(type) {
	case *ast.CreateFunctionStmt:
		w.stmt.Record(engine.Routines)
		w.stmt.Sweeping = true
		w.inSchema(qualifiedName(s.Funcname).Schema)
		w.checkLanguage(stringOption(s.Options, "language", "sql"))
	case *ast.AlterFunctionStmt, *ast.CreateCastStmt:
		w.stmt.Record(engine.Routines)
		w.stmt.Sweeping = true
	case *ast.CreateTrigStmt, *ast.CreatePolicyStmt, *ast.AlterPolicyStmt, *ast.RuleStmt:
		w.stmt.Record(engine.Routines)
	case *ast.CallStmt:
		w.stmt.RunsRoutine()
	case *ast.DoStmt:
		w.block(s)
	case *ast.CreateExtensionStmt, *ast.AlterExtensionStmt:
		w.stmt.Record(engine.Extensions)
		w.stmt.Sweeping = true
	case *ast.GrantStmt, *ast.AlterDefaultPrivilegesStmt, *ast.CreatePublicationStmt, *ast.AlterPublicationStmt:
		w.stmt.Record(engine.Grants)
	default:
		w.stmt.Effect = engine.Unaccounted
	}
}

func (w *walker) checkLanguage(language string) {
	w.refuseIf(!sealedLanguages[engine.LowerASCII(language)], w.stmt.Verb+" in the language "+language)
}

// stringOption returns the last value that a list gives to an option.
func stringOption(options []*ast.Node, name, otherwise string) string {
	for _, node := range slices.Backward(options) {
		if option := node.GetDefElem(); option.GetDefname() == name {
			return option.Arg.GetString_().GetSval()
		}
	}
	return otherwise
}
