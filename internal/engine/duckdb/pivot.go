package duckdb

import (
	"context"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// checkPivots explains why a statement has no tree, if the reason is a PIVOT that does not list its values.
// It parses each PIVOT apart, up to the bracket that closes it.
func checkPivots(ctx context.Context, sql string) error {
	c := newCursor(sql, 0)
	for !c.atEnd() {
		keyword := c.next()
		if !keyword.IsAny("pivot", "pivot_wider") || seesPivotClause(c) {
			continue
		}
		c.skipTo(")")
		end := len(sql)
		if !c.atEnd() {
			end = c.peek().Start
		}
		query, err := parseQuery(ctx, sql[keyword.Start:end])
		if query == nil && err == nil {
			return engine.Errorf(engine.StatementRefused, "PIVOT without IN (values) is refused: DuckDB gives no way to check it").
				WithHint("Each ON column needs its values written out, as in PIVOT sales ON year IN (2024, 2025) USING sum(amount). " +
					"A subquery will not do: find them first with SELECT DISTINCT.").
				At(sqltext.Position(sql, keyword.Start))
		}
	}
	return nil
}

// seesPivotClause reports whether the (… FOR …) of the standard's PIVOT comes next. Its grammar demands the values.
func seesPivotClause(c *cursor) bool {
	ahead := c.fork()
	if !ahead.take("(") {
		return false
	}
	ahead.skipTo("for", ")")
	return ahead.sees("for")
}
