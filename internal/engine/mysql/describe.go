package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

var (
	checkLine = lazy.Regexp(`(?m)^  .*? CHECK \((.*)\)(?: /\*.*\*/)?,?$`)
	// periodLine matches one of MariaDB's periods, whose start must come before its end.
	periodLine = lazy.Regexp(`(?m)^  PERIOD FOR .*$`)
	// indexLine gives an index's quoted name, and its parts.
	indexLine = lazy.Regexp("(?m)^  (?:[A-Z]+ )?KEY (`(?:[^`]|``)*`) (.*)$")
)

// Describe takes checks from SHOW CREATE TABLE, since information_schema keeps them from an account that has only SELECT.
func (c *conn) Describe(ctx context.Context, table *engine.Table, _ *engine.Catalog) (*engine.Details, error) {
	details := &engine.Details{}
	where := scope(table.QualifiedName()).where("table_schema")
	var columns, keys, shown engine.Rows
	show := keeping(&shown, 2, showCreate(table))
	show.rejected = tolerate
	err := c.sendAsides(ctx,
		keeping(&columns, 8, `SELECT column_name, column_type, is_nullable, column_default, column_default IS NULL, extra, generation_expression, column_comment
			FROM information_schema.columns`+where+" ORDER BY ordinal_position"),
		keeping(&keys, 6, "SELECT index_name, non_unique, column_name, sub_part, collation, index_type FROM information_schema.statistics"+
			where+" AND index_name <> 'PRIMARY' ORDER BY index_name, seq_in_index"),
		show,
	)
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		details.Columns = append(details.Columns, c.describeColumn(table, row))
		if strings.Contains(strings.ToLower(row[5]), "on update") {
			details.Stamped = append(details.Stamped, row[0])
		}
	}
	describeIndexes(details, table, keys)
	if len(shown) == 0 {
		// An account with rights on only some columns is denied this. It goes without the checks, which may tie any columns.
		details.Ties = append(details.Ties, table.ColumnNames())
	} else if table.Kind == "" {
		describeChecks(details, shown[0][1])
		narrowIndexes(details, shown[0][1])
	}
	return details, nil
}

func describeChecks(details *engine.Details, definition string) {
	for _, match := range checkLine().FindAllStringSubmatch(definition, -1) {
		details.Checks = append(details.Checks, engine.Clause{SQL: match[1], Columns: namesIn(match[1])})
	}
	for _, period := range periodLine().FindAllString(definition, -1) {
		details.Ties = append(details.Ties, namesIn(period))
	}
}

// narrowIndexes finds the columns of each index in a table's definition, which alone tells those of an expression.
func narrowIndexes(details *engine.Details, definition string) {
	for _, match := range indexLine().FindAllStringSubmatch(definition, -1) {
		at := slices.IndexFunc(details.Indexes, func(index engine.Index) bool { return Syntax.Quote(index.Name) == match[1] })
		if at >= 0 {
			details.Indexes[at].Columns = namesIn(match[2])
		}
	}
}

func (c *conn) describeColumn(table *engine.Table, row []string) engine.ColumnDetails {
	column := engine.ColumnDetails{Name: row[0], Type: row[1], NotNull: row[2] == "NO", Generated: row[6], Comment: row[7]}
	column.Type = cmp.Or(table.Column(column.Name).Type, column.Type)
	kind, _, _ := strings.Cut(column.Type, "(")
	if kind == "enum" || kind == "set" {
		for token := range Syntax.Tokens(column.Type, 0) {
			if token.Kind == sqltext.String {
				column.Enum = append(column.Enum, strings.ReplaceAll(token.Name(), `\\`, `\`))
			}
		}
		column.Type = kind
	}
	value := row[3]
	extra := row[5]
	hasNoDefault := row[4] == "1" || c.mariaDB && value == "NULL"
	isNumber := value != "" && strings.Trim(value, "-.0123456789") == ""
	// MySQL 5.7 does not mark the one default that it can compute.
	isNow := (kind == "timestamp" || kind == "datetime") && strings.HasPrefix(value, "CURRENT_TIMESTAMP")
	switch {
	case strings.Contains(extra, "auto_increment"):
		column.Default = "auto_increment"
	case hasNoDefault:
	case c.mariaDB || isNumber || isNow || strings.Contains(extra, "DEFAULT_GENERATED"):
		column.Default = value
	default: // MySQL gives a constant's value, not its SQL
		column.Default = literal(value)
	}
	return column
}

// describeIndexes takes a row for each part of each index. Those of one index are together.
func describeIndexes(details *engine.Details, table *engine.Table, rows engine.Rows) {
	for len(rows) > 0 {
		end := 1
		for end < len(rows) && rows[end][0] == rows[0][0] {
			end++
		}
		index, wholeColumns := describeIndex(table, rows[:end])
		if index.Unique && wholeColumns {
			details.Unique = append(details.Unique, index.Columns)
		} else {
			details.Indexes = append(details.Indexes, index)
		}
		rows = rows[end:]
	}
}

// describeIndex also reports whether each part is a whole column, and neither a prefix nor an expression.
func describeIndex(table *engine.Table, rows engine.Rows) (index engine.Index, wholeColumns bool) {
	index = engine.Index{Name: rows[0][0], Unique: rows[0][1] == "0"}
	wholeColumns = true
	var parts []string
	for _, row := range rows {
		column := row[2]
		prefixLength := row[3]
		part := Syntax.Display(column)
		index.Columns = append(index.Columns, column)
		if column == "" {
			part = "an expression"
			wholeColumns = false
			index.Columns = append(index.Columns, table.ColumnNames()...) // it may draw on any
		}
		if prefixLength != "" {
			part += "(" + prefixLength + ")"
			wholeColumns = false
		}
		if row[4] == "D" {
			part += " DESC"
		}
		parts = append(parts, part)
	}
	index.SQL = "(" + strings.Join(parts, ", ") + ")"
	if kind := rows[0][5]; kind == "FULLTEXT" || kind == "SPATIAL" {
		index.SQL = kind + " " + index.SQL
	}
	return index, wholeColumns
}
