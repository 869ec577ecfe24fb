package mysql

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

func (c *conn) Logic(ctx context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Logic, error) {
	logic := &engine.Logic{}
	if table.Kind == engine.ViewKind {
		views, err := c.rows(ctx, 3, viewsSQL+scope(table.QualifiedName()).where("table_schema"))
		for _, row := range views {
			logic.Query = withoutSchema(row[2], catalog.DefaultSchema)
		}
		return logic, err
	}
	triggers, err := c.rows(ctx, 4, "SELECT trigger_name, action_timing, event_manipulation, action_statement FROM information_schema.triggers"+
		" WHERE event_object_schema = "+literal(table.Schema)+" AND event_object_table = "+literal(table.Name)+" ORDER BY trigger_name")
	for _, row := range triggers {
		body := strings.TrimSuffix(row[3], ";")
		reader := &bodyReader{catalog: catalog, body: &engine.Body{}}
		reader.read(body, table.Schema)
		sql := strings.Join([]string{Syntax.Display(row[0]), row[1], row[2], "ON", Syntax.Display(table.Name), "FOR EACH ROW", body}, " ")
		logic.Triggers = append(logic.Triggers, engine.TriggerSQL{SQL: sql, Opaque: reader.body.Opaque})
	}
	return logic, err
}

// withoutSchema takes a schema's name off the tables and columns of a view, where the server has written it before each.
func withoutSchema(sql, schema string) string {
	whole := sqltext.Span{End: len(sql)}
	terms := Syntax.Terms(sql, whole)
	var edits []sqltext.Edit
	for i, term := range terms {
		if term.Text == Syntax.Quote(schema) && terms.At(i+1).Is(".") && !terms.At(i-1).Is(".") {
			edits = append(edits, sqltext.Edit{Span: terms[i : i+2].Span()})
		}
	}
	return sqltext.Apply(sql, whole, edits).SQL
}
