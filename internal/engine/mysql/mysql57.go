package mysql

import (
	"context"
	"strings"

	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/engine/sqltext"
)

// runInItsMode runs a query of writes. MySQL 5.7 has no setting for one statement, so there the session
// takes the sql_mode that verbatim asks for. Only an undo's statements open so, since the agent's lose their comments.
func (w *writer) runInItsMode(ctx context.Context, q query, rows wire.Receiver) ([]wire.Count, error) {
	if !w.mySQL57 || !strings.HasPrefix(q.statements()[0].sql, verbatimOpening) {
		return w.run(ctx, q, rows)
	}
	var counts []wire.Count
	err := w.exec(ctx, "SET @sqlward_modes = @@sql_mode, "+verbatimSetting, nil)
	if err == nil {
		counts, err = w.run(ctx, q, rows)
	}
	if restoreErr := w.exec(ctx, "SET sql_mode = @sqlward_modes", nil); restoreErr != nil {
		w.Close()
		return counts, restoreErr
	}
	return counts, err
}

// inlineNewRows spares MySQL 5.7 the WITH by which our own probes read the rows of an INSERT's query, once. It returns other SQL as it is.
// The agent's own WITH never has that name, since each is renamed.
func inlineNewRows(sql string) string {
	if !strings.HasPrefix(sql, "WITH "+sqltext.NewRows+" (") {
		return sql
	}
	terms := Syntax.Terms(sql, sqltext.Span{End: len(sql)})
	names, rest := terms.Skip(2).Bracketed()
	rows, probe := rest.Past("as").Bracketed()
	_, from := probe.Cut("from")
	if len(rows) == 0 || !from.At(1).Is(sqltext.NewRows) {
		return sql
	}
	// An empty first part of a UNION names the columns.
	var columns []string
	for _, name := range names.Items() {
		columns = append(columns, "NULL AS "+name[0].Text)
	}
	source := "(" + rows.Span().Of(sql) + ")"
	if _, union := rows.Cut("union"); len(union) > 0 || rows[0].Is("(") {
		source = "SELECT * FROM " + source + " AS parts"
	}
	table := "(SELECT " + strings.Join(columns, ", ") + " FROM DUAL WHERE FALSE UNION ALL " + source + ") AS "
	return sqltext.Apply(sql, probe.Span(), []sqltext.Edit{sqltext.Insert(from[1].Start, table)}).SQL
}
