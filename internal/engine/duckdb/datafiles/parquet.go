package datafiles

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/sqltext"
)

// outlineParquet leaves the files where they are, since they state their own types and are columnar already.
func (s *source) outlineParquet(ctx context.Context, session Session) {
	table, err := s.examineParquet(ctx, session)
	switch {
	case err != nil:
		s.add("", nil, s.unreadable(err))
	case table != nil:
		s.add("", nil, table)
	}
}

// parquetShapeSQL gives each different list of fields, those of them which DuckDB would round, and those that are INT96.
const parquetShapeSQL = `
	SELECT DISTINCT list(name ORDER BY name) FILTER (column_id > 0)::JSON, list(name ORDER BY name) FILTER (precision > 38)::JSON,
		list(name ORDER BY name) FILTER (type = 'INT96')::JSON
	FROM parquet_schema(%s) GROUP BY file_name`

// examineParquet returns nil for files that differ in shape.
func (s *source) examineParquet(ctx context.Context, session Session) (*Table, error) {
	if slices.ContainsFunc(s.files, func(file tabular.File) bool { return matchesOtherFiles(file.Path) }) {
		return nil, errors.New("its path, taken as a pattern, matches other files; rename it without *, ? and [")
	}
	paths := dialect.List(slices.Sorted(maps.Keys(s.versions)))
	shapes, err := session.Rows(ctx, fmt.Sprintf(parquetShapeSQL, paths))
	if err != nil {
		return nil, errors.New("it is damaged, or is not in Parquet's format")
	}
	if len(shapes) != 1 {
		return nil, nil
	}
	fields, rounded := dialect.Strings(shapes[0][0]), dialect.Strings(shapes[0][1])
	table := &Table{ready: true}
	values := []string{"*"}
	if len(rounded) > 0 {
		values[0] = "COLUMNS(lambda name: name NOT IN " + dialect.List(rounded) + ")"
		table.Remark = "A decimal column of over 38 digits is left out, since it would be rounded."
	}
	for i, key := range s.files[0].Keys {
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, key) }) {
			values = append(values, partitionSQL(s.files, i)+" AS "+dialect.Syntax.Quote(key))
		}
	}
	table.query = fmt.Sprintf("SELECT %s FROM read_parquet(%s, hive_partitioning = false, union_by_name = %t, int96_as = '%s')",
		strings.Join(values, ", "), paths, s.isFolder, int96Reading(ctx, session, paths, dialect.Strings(shapes[0][2])))
	table.Rows, err = countRows(ctx, session, "("+table.query+")")
	if err != nil && len(rounded) > 0 {
		return nil, errors.New("it has decimals of over 38 digits, which would be rounded; store them as text")
	}
	return table, err
}

func countRows(ctx context.Context, session Session, from string) (int64, error) {
	count, err := session.Rows(ctx, "SELECT count(*) FROM "+from)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count[0][0], 10, 64)
}

// int96Reading chooses between microseconds, which reach any year, and nanoseconds, which reach from 1678 to 2261.
// It takes nanoseconds if the first rows have any, and all rows are within those years.
func int96Reading(ctx context.Context, session Session, paths string, columns []string) string {
	holds := func(query string) bool {
		answer, err := session.Rows(ctx, fmt.Sprintf(query, dialect.List(columns), paths))
		return err == nil && answer[0][0] == "true"
	}
	const (
		hasNanoseconds = `SELECT bool_or(list_bool_or([*COLUMNS(*)])) FROM (
			SELECT epoch_ns(COLUMNS(%s)) %% 1000 <> 0 FROM read_parquet(%s, int96_as = 'timestamp_ns') LIMIT 100000)`
		fitsYears = `SELECT bool_and(list_bool_and([*COLUMNS(*)])) FROM (SELECT year(COLUMNS(%s)) BETWEEN 1678 AND 2261 FROM read_parquet(%s))`
	)
	if len(columns) > 0 && holds(hasNanoseconds) && holds(fitsYears) {
		return "timestamp_ns"
	}
	return "timestamp"
}

// partitionSQL gives each row the value that a key has for its file. DuckDB's own reading would take in the folders above the table's.
func partitionSQL(files []tabular.File, key int) string {
	literals := make([]string, len(files))
	numbers, dates := true, true
	for i, file := range files {
		value := file.Values[key]
		literals[i] = "NULL"
		if value == "" {
			continue
		}
		literals[i] = sqltext.Literal(value)
		_, numberErr := strconv.ParseInt(value, 10, 64)
		_, dateErr := time.Parse(time.DateOnly, value)
		numbers = numbers && numberErr == nil && (value[0] > '0' || value == "0" || value[0] == '-')
		dates = dates && dateErr == nil
	}
	typ := "VARCHAR"
	if numbers {
		typ = "BIGINT"
	} else if dates {
		typ = "DATE"
	}
	return fmt.Sprintf("([%s]::%s[])[file_index::BIGINT + 1]", strings.Join(literals, ", "), typ)
}

// matchesOtherFiles reports whether DuckDB, which takes every path for a pattern, would read some other file.
func matchesOtherFiles(path string) bool {
	matched, _ := filepath.Glob(path)
	return len(matched) > 0 && !slices.Equal(matched, []string{path})
}
