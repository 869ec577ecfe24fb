package datafiles

import (
	"context"
	"fmt"
	"strings"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/sqltext"
)

// minPlainBytes is the size from which a file is worth leaving to DuckDB's reader.
const minPlainBytes = 2 << 20

// plainSQL returns a query by which DuckDB reads a large CSV file that looks plain, and "" for any other. The query fails at
// the first cell that is not spelt as plainly as those of the first rows, and the file is then left to our own, slower reader.
func (s *source) plainSQL(head *tabular.Table) string {
	file := s.files[0].Path
	if s.versions[file].Size() < minPlainBytes || matchesOtherFiles(file) {
		return ""
	}
	plain := head.Plain()
	if plain == nil {
		return ""
	}
	var types, values []string
	for i, column := range head.Columns {
		types = append(types, tabular.Key(i)+": 'VARCHAR'")
		values = append(values, plainValueSQL(tabular.Key(i), column.Type, plain.Spellings[i])+" AS "+tabular.Key(i))
	}
	return fmt.Sprintf(`SELECT %s FROM read_csv(%s, auto_detect = false, header = true, hive_partitioning = false, strict_mode = true,
		delim = %s, quote = '"', escape = '"', columns = {%s}) WHERE CASE WHEN %[5]s >= '-' AND %[5]s < ':' AND %[5]s <> %[6]s THEN true ELSE error('not plain') END`,
		strings.Join(values, ", "), sqltext.Literal(file), sqltext.Literal(string(plain.Delimiter)), strings.Join(types, ", "),
		tabular.Key(plain.Witness), sqltext.Literal(plain.Heading))
}

// readTentatively has an outline read its file by the query of plainSQL, if there is one.
func (t *Table) readTentatively(query string) {
	if query != "" {
		t.query = nameColumnsSQL(t.Columns, "("+query+")")
		t.Tentative = true
	}
}

// copyIfPlain returns nil if the file is not plain to its end.
func (c *content) copyIfPlain(ctx context.Context, session Session, path string) *tabular.Table {
	query := c.source.plainSQL(c.head)
	if query == "" || session.Exec(ctx, copySQL(query, path)) != nil {
		return nil
	}
	count, err := countRows(ctx, session, readCopySQL(path))
	if err != nil {
		return nil
	}
	whole := *c.head
	whole.Rows = count
	return &whole
}

func plainValueSQL(key, typ, spelling string) string {
	if spelling == "" {
		return key
	}
	return fmt.Sprintf("(CASE WHEN NOT regexp_full_match(%[1]s, %[2]s) THEN error('not plain') ELSE %[1]s END)::%[3]s", key, sqltext.Literal(spelling), typ)
}
