package mysql

import (
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

var checkLine = engine.LazyRegexp(`(?m)^  .*? CHECK \((.*)\)(?: /\*.*\*/)?,?$`)

// Describe takes checks from SHOW CREATE TABLE, since information_schema keeps them from an account that has only SELECT.
func (c *conn) Describe(ctx context.Context, table *engine.Table, _ *engine.Catalog) (*engine.Details, error) {
	where, details := scope(table.QualifiedName()).where("table_schema"), &engine.Details{}
	columns, err := c.rows(ctx, `SELECT column_name, column_type, is_nullable, column_default, column_default IS NULL, extra, generation_expression, column_comment
		FROM information_schema.columns`+where+" ORDER BY ordinal_position")
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		details.Columns = append(details.Columns, c.describeColumn(table, row))
	}
	keys, err := c.rows(ctx, "SELECT index_name, non_unique, column_name, sub_part, collation, index_type FROM information_schema.statistics"+
		where+" AND index_name <> 'PRIMARY' ORDER BY index_name, seq_in_index")
	if err != nil {
		return nil, err
	}
	describeIndexes(details, table, keys)
	if shown, denied := c.rows(ctx, showCreate(table)); denied == nil && table.Kind == "" {
		for _, match := range checkLine().FindAllStringSubmatch(shown[0][1], -1) {
			details.Checks = append(details.Checks, engine.Clause{SQL: match[1], Columns: namesIn(match[1])})
		}
	}
	return details, ctx.Err()
}

func (c *conn) describeColumn(table *engine.Table, row []string) engine.ColumnDetails {
	column := engine.ColumnDetails{Name: row[0], Type: row[1], NotNull: row[2] == "NO", Generated: row[6], Comment: row[7]}
	if at := slices.IndexFunc(table.Columns, func(known engine.Column) bool { return known.Name == column.Name }); at >= 0 {
		column.Type = table.Columns[at].Type
	}
	if kind, _, _ := strings.Cut(column.Type, "("); kind == "enum" || kind == "set" {
		for token := range Syntax.Tokens(column.Type, 0) {
			if token.Kind == sqltext.String {
				column.Enum = append(column.Enum, strings.ReplaceAll(token.Name(), `\\`, `\`))
			}
		}
		column.Type = kind
	}
	switch value, extra := row[3], row[5]; {
	case strings.Contains(extra, "auto_increment"):
		column.Default = "auto_increment"
	case row[4] == "1", c.mariaDB && value == "NULL":
	case c.mariaDB, strings.Contains(extra, "DEFAULT_GENERATED"), strings.Trim(value, "-.0123456789") == "" && value != "":
		column.Default = value
	default: // MySQL gives a constant's value, not its SQL
		column.Default = literal(value)
	}
	return column
}

func describeIndexes(details *engine.Details, table *engine.Table, keys engine.Rows) {
	for len(keys) > 0 {
		index, plain := engine.Index{Name: keys[0][0], Unique: keys[0][1] == "0"}, true
		var parts []string
		for ; len(keys) > 0 && keys[0][0] == index.Name; keys = keys[1:] {
			column, part := keys[0][2], Syntax.Display(keys[0][2])
			if index.Columns = append(index.Columns, column); column == "" {
				// An expression may draw on any column.
				part, plain = "an expression", false
				for _, other := range table.Columns {
					index.Columns = append(index.Columns, other.Name)
				}
			}
			if prefix := keys[0][3]; prefix != "" {
				part, plain = part+"("+prefix+")", false
			}
			if keys[0][4] == "D" {
				part += " DESC"
			}
			if parts, index.SQL = append(parts, part), ""; keys[0][5] == "FULLTEXT" || keys[0][5] == "SPATIAL" {
				index.SQL = keys[0][5] + " "
			}
		}
		if index.SQL += "(" + strings.Join(parts, ", ") + ")"; index.Unique && plain {
			details.Unique = append(details.Unique, index.Columns)
		} else {
			details.Indexes = append(details.Indexes, index)
		}
	}
}
