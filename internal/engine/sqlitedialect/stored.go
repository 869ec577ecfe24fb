package sqlitedialect

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

// StoresRegexp reports whether a definition keeps what REGEXP gave, in an index or a generated column.
func StoresRegexp(sql string) bool {
	if !strings.Contains(engine.LowerASCII(sql), "regexp") {
		return false
	}
	tree, err := grammar.ParseStatement(sql)
	if err != nil {
		return true
	}
	switch tree := tree.(type) {
	case *ast.CreateIndexStmt:
		return callsRegexp(tree)
	case *ast.CreateTableStmt:
		// Even a column that is not stored may be in an index.
		return slices.ContainsFunc(tree.Columns, func(column *ast.ColumnDef) bool {
			return slices.ContainsFunc(column.Constraints, func(constraint *ast.ColumnConstraint) bool {
				return constraint.Kind == ast.ColumnGenerated && callsRegexp(constraint.Expr)
			})
		})
	default:
		return false
	}
}

func callsRegexp(node ast.Node) bool {
	found := false
	ast.Walk(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncCall:
			found = found || strings.EqualFold(node.Name.Name, "regexp")
		case *ast.LikeExpr:
			found = found || strings.EqualFold(node.Op.Name, "regexp")
		}
		return !found
	})
	return found
}
