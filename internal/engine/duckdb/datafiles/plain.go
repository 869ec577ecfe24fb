package datafiles

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/sqltext"
)

// copyIfPlain has DuckDB copy a large CSV file in one pass, and check that each cell is spelt plainly, as those of the first rows are.
// It returns nil at the first that is not, which leaves the file to our own, slower reader.
func (c *content) copyIfPlain(ctx context.Context, session Session, path string) *tabular.Table {
	file := c.source.files[0].Path
	plain := c.head.Plain()
	if plain == nil || matchesOtherFiles(file) {
		return nil
	}
	var types, values, keys []string
	for i, column := range c.head.Columns {
		key := tabular.Key(i)
		keys = append(keys, key)
		types = append(types, key+": 'VARCHAR'")
		values = append(values, plainValueSQL(key, column.Type, plain.Spellings[i])+" AS "+key)
	}
	query := fmt.Sprintf(`SELECT %s FROM read_csv(%s, auto_detect = false, header = true, hive_partitioning = false, strict_mode = true,
		delim = %s, quote = '"', escape = '"', columns = {%s}) WHERE CASE WHEN %s THEN error('blank') ELSE true END`,
		strings.Join(values, ", "), sqltext.Literal(file), sqltext.Literal(string(plain.Delimiter)), strings.Join(types, ", "),
		strings.Join(keys, " IS NULL AND ")+" IS NULL")
	if session.Exec(ctx, copySQL(query, path)) != nil {
		return nil
	}
	count, err := session.Rows(ctx, "SELECT count(*) FROM read_parquet("+sqltext.Literal(path)+")")
	if err != nil {
		return nil
	}
	whole := *c.head
	whole.Rows, _ = strconv.ParseInt(count[0][0], 10, 64)
	return &whole
}

func plainValueSQL(key, typ, spelling string) string {
	if spelling == "" {
		return key
	}
	return fmt.Sprintf("(CASE WHEN NOT regexp_full_match(%[1]s, %[2]s) THEN error('not plain') ELSE %[1]s END)::%[3]s", key, sqltext.Literal(spelling), typ)
}
