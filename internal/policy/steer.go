package policy

import (
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A planner that DropsFilters must be steered around two faults, wherever a subquery takes a table's place.
// It loses the WHERE of a query that reads nothing but a materialized subquery, and that of a semijoin within an outer join.
// The hints name no table, since an alias could end their comment.
const (
	// mergeHint is needed in a write, where a subquery is not merged unasked.
	mergeHint = " /*+ MERGE() */ "
	fenceHint = " /*+ MERGE() NO_SEMIJOIN() */ "
)

// accompanied joins a fence, which is always materialized, to one row.
func accompanied(fence string) string {
	return "(SELECT fenced.* FROM " + fence + " AS fenced, (SELECT 1) AS company)"
}

// steer gives a hint to each SELECT that reads one of the replaced tables.
func (g *Grant) steer(statement *engine.Statement, replaced []engine.TableRef) {
	e := g.exposure
	if !e.Catalog.DropsFilters || len(replaced) == 0 {
		return
	}
	terms := e.syntax.Terms(g.sql, statement.Span)
	hints := map[int]string{}
	for _, ref := range replaced {
		keyword, found := terms.SelectAround(ref.Start)
		switch {
		case !found || hints[keyword.End] == fenceHint:
		case e.needsFence(e.Catalog.Table(ref.Name)):
			hints[keyword.End] = fenceHint
		default:
			hints[keyword.End] = mergeHint
		}
	}
	for at, hint := range hints {
		g.Edits = append(g.Edits, sqltext.Insert(at, hint))
	}
}
