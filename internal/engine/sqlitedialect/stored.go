package sqlitedialect

import (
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
	return err != nil || storesRegexp(tree)
}

func storesRegexp(definition ast.Node) bool {
	found := false
	ast.Walk(definition, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CreateIndexStmt:
			found = callsRegexp(node)
		case *ast.ColumnConstraint:
			// Even a column that is not stored may be in an index.
			found = found || node.Kind == ast.ColumnGenerated && callsRegexp(node.Expr)
		}
		return !found
	})
	return found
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
