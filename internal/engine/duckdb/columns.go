package duckdb

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"sqlward/internal/engine/sqltext"
)

const textType = "VARCHAR"

// A column is one of a text file's, with the type that DuckDB's sniffer proposed.
type column struct {
	name, typ string
	// exactIf, if set, is an aggregate over the column's text, written {v}, that is true if the type loses and guesses nothing.
	exactIf string
	// conversion, if set, makes the value from the text.
	conversion string
}

// allValues is the aggregate that a condition holds for every value.
func allValues(condition string) string { return "coalesce(bool_and(" + condition + "), true)" }

func matches(pattern string) string { return "regexp_full_match({v}, '" + pattern + "')" }

// exactDouble is true of text that has few enough digits, or is how a double prints.
const exactDouble = `(length({v}) <= 16 OR length(trim(regexp_replace({v}, '[eE].*|\D', '', 'g'), '0')) <= 15 AND contains({v}, '.')
	OR TRY_CAST({v} AS DOUBLE)::VARCHAR = {v})`

func (c column) over(sql string) string { return strings.ReplaceAll(sql, "{v}", Syntax.Quote(c.name)) }

func columnsOption(columns []column, typeOf func(column) string) string {
	entries := make([]string, len(columns))
	for i, c := range columns {
		entries[i] = sqltext.Literal(c.name) + ": " + sqltext.Literal(typeOf(c))
	}
	return "columns = {" + strings.Join(entries, ", ") + "}"
}

// settleTypes reads the whole file once, turns to text each column whose type is not exact, and counts the rows.
// read is the start of a call that takes the columns as its last option, and where an optional clause.
func settleTypes(ctx context.Context, s *session, columns []column, read, where string) (rows int64, err error) {
	tests := []string{"count(*)"}
	for _, c := range columns {
		// Counting a column that needs no test still makes DuckDB read it, and so report what it cannot.
		tests = append(tests, c.over(cmp.Or(c.exactIf, "count({v}) >= 0")))
	}
	asRead := columnsOption(columns, func(c column) string {
		if c.exactIf != "" {
			return textType
		}
		return c.typ
	})
	answer, err := s.rows(ctx, "SELECT "+strings.Join(tests, ", ")+" "+read+asRead+")"+where)
	if err != nil {
		return 0, err
	}
	for i := range columns {
		if answer[0][i+1] != "true" {
			columns[i].typ, columns[i].conversion = textType, ""
		}
	}
	return strconv.ParseInt(answer[0][0], 10, 64)
}
