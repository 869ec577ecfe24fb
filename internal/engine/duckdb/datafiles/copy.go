package datafiles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/duckdb/host"
	"sqlward/internal/engine/sqltext"
)

// load returns a content's table when it is ready. It fails only for a cause that another try may not meet.
func (s *Set) load(session Session, c *content) (*Table, error) {
	s.loading.RLock()
	defer s.loading.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if table := c.table.Load(); table.ready {
		return table, nil
	}
	if s.folder.Path == "" {
		return nil, cannotCopy(errors.New("it cannot be written"))
	}
	if !c.head.Whole {
		s.large.Lock()
		defer s.large.Unlock()
	}
	path := s.newCopyPath()
	whole, err := c.copyTo(s.alive, session, path)
	switch {
	case s.alive.Err() != nil:
		err = s.alive.Err()
	case session.Broken():
		err = host.EndedError()
	case !c.source.unchanged():
		err = &engine.Error{Code: engine.Busy, Message: "the file changed while it was being read", Hint: "Try again.", Transient: true}
	}
	if err != nil {
		_ = os.Remove(path) // it may not have been made
		return nil, err
	}
	table := c.source.outlineOf(whole)
	if whole.Err == nil {
		table.query = nameColumnsSQL(whole.Columns, readCopySQL(path))
		table.ready = true
	}
	c.head = nil
	c.copyPath.Store(&path)
	c.table.Store(table)
	return table, nil
}

// copyTo returns what was found, with its own Err if the files are at fault.
func (c *content) copyTo(ctx context.Context, session Session, path string) (*tabular.Table, error) {
	if whole := c.copyIfPlain(ctx, session, path); whole != nil {
		return whole, nil
	}
	whole := c.head
	if !whole.Whole {
		whole = tabular.Examine(ctx, tabular.Request{Files: c.source.files, Sheet: c.sheet})[0]
	}
	if whole.Err != nil {
		return whole, nil
	}
	lines := path + ".jsonl"
	defer os.Remove(lines)
	if err := writeLines(ctx, whole, lines); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return nil, cannotCopy(err)
	}
	if err := session.Exec(ctx, copySQL(readLinesSQL(lines, whole.Columns), path)); err != nil {
		// DuckDB's message may quote a value.
		return nil, cannotCopy(errors.New("DuckDB could not store it"))
	}
	return whole, nil
}

func cannotCopy(cause error) error {
	return engine.Errorf(engine.Unavailable, "the file's copy cannot be made in the temporary folder: %v", cause).
		WithHint("The owner may need to free some space there, or set TMPDIR.")
}

func writeLines(ctx context.Context, table *tabular.Table, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(table.Write(ctx, file), file.Close())
}

func readLinesSQL(path string, columns []tabular.Column) string {
	types := make([]string, len(columns))
	for i, column := range columns {
		types[i] = tabular.Key(i) + ": " + sqltext.Literal(column.WrittenAs)
	}
	return fmt.Sprintf("FROM read_json(%s, format = 'newline_delimited', records = true, hive_partitioning = false, columns = {%s}, maximum_object_size = %d)",
		sqltext.Literal(path), strings.Join(types, ", "), 2*engine.MaxValueBytes)
}

func copySQL(query, path string) string {
	return "COPY (" + query + ") TO " + sqltext.Literal(path) + " (FORMAT parquet, COMPRESSION lz4_raw, USE_TMP_FILE false)"
}

func readCopySQL(path string) string {
	return "read_parquet(" + sqltext.Literal(path) + ", hive_partitioning = false)"
}

func nameColumnsSQL(columns []tabular.Column, from string) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = tabular.Key(i) + "::" + column.Type + " AS " + dialect.Syntax.Quote(column.Name)
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + from
}
