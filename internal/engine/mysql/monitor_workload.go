package mysql

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// Times are in picoseconds.
const digestsSQL = `SELECT digest_text, count_star, sum_rows_sent + sum_rows_affected, sum_timer_wait / 1e12
	FROM performance_schema.events_statements_summary_by_digest WHERE schema_name = DATABASE() AND count_star > sum_errors ORDER BY sum_timer_wait DESC LIMIT 1000`

func (c *conn) workload(ctx context.Context, _ engine.Scope) (engine.Reading[engine.StatementCost], error) {
	const what = "what statements cost"
	g := gauge[engine.StatementCost](ctx, c)
	if !g.instrumented(what) {
		return g.result()
	}
	rows, _ := g.rowsOr(performanceGrant, what, 4, digestsSQL)
	for _, row := range rows {
		g.Add(engine.StatementCost{Statement: c.fromDigest(row[0]), Calls: kit.Int(row[1]), Rows: kit.Int(row[2]), Time: kit.Seconds(row[3])})
	}
	return g.result()
}

// digestForms are those in which a digest differs from SQL: lists of values, and some words.
var digestForms = strings.NewReplacer("(...)", "(?)", "?, ...", "?", "SQL_TSI_", "", "DISTINCTROW", "DISTINCT")

// fromDigest makes SQL that can be parsed, and is written as a person would. A digest has a space after every token,
// which before a bracket would turn a function's name into a table's.
func (c *conn) fromDigest(digest string) engine.ForeignSQL {
	var sql strings.Builder
	var before sqltext.Token
	for token := range Syntax.Tokens(digestForms.Replace(digest), 0) {
		isCall := token.Is("(") && before.IsName() && !before.IsAny("in", "and", "or", "not", "on", "as", "from", "join", "where", "select", "values", "exists", "using")
		if token.Start > before.End && !isCall && !token.IsAny(".", ",", ")") && !before.IsAny(".", "(") {
			sql.WriteByte(' ')
		}
		if before = token; token.Kind == sqltext.QuotedName {
			token.Text = Syntax.Display(token.Name())
		}
		sql.WriteString(token.Text)
	}
	// A server keeps 1024 bytes of tokens by default. MySQL 8 does not mark a cut.
	const shortestCut = 900
	unmarked := !c.mariaDB && !c.mySQL57 && len(digest) > shortestCut
	return engine.ForeignSQL{Text: sql.String(), Cut: unmarked || strings.HasSuffix(sql.String(), "...")}
}
