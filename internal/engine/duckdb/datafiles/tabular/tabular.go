// Package tabular finds the table in a text file or a workbook, and the types that keep all its values as they were meant.
//
// No error or remark of a table quotes its data, which may be in a hidden column. A column's own comment may.
package tabular

import (
	"bufio"
	"context"
	"io"

	"sqlward/internal/engine"
)

// A File is one of those that hold a table.
type File struct {
	Path     string
	Settings engine.FileSettings
	// Keys and Values are what its folders' names add to each of its rows.
	Keys, Values []string
}

// A Table is what some files of one shape hold, or one sheet of a workbook.
type Table struct {
	Sheet   string
	Columns []Column
	// Rows is an estimate, and the types are those of the first rows, unless Whole is true.
	Rows  int64
	Whole bool
	// Remarks tell what was done to make a table of the file.
	Remarks []string
	// Err completes "The file cannot be read: ". Nothing but Sheet is then set.
	Err error

	// bodies and columns are those of a grid.
	bodies  []*body
	columns []*column
	// write gives the rows to a writer of lines.
	write func(ctx context.Context, out *lineWriter) error
}

// A Column has one of DuckDB's types.
type Column struct {
	Name, Type, Comment string
	// Headings are the names that the file has, or may have, for it.
	Headings []string
	// WrittenAs is the type that reads what Write gives, and is then cast to Type.
	WrittenAs string
}

// A Request tells what to examine.
type Request struct {
	Files []File
	// HeadBytes, if set, is about how much of the first files is read.
	HeadBytes int64
	// Sheet, if set, is the only one that is read.
	Sheet string
}

// Examine returns a table for each sheet of a workbook that has cells, and one for any other files.
func Examine(ctx context.Context, request Request) []*Table {
	for _, file := range request.Files {
		if request.HeadBytes == 0 && IsPacked(file.Path) {
			if err := checkUnpacking(ctx, file); err != nil {
				return []*Table{{Err: inFile(err, file, request.Files)}}
			}
		}
	}
	var table *Table
	var err error
	switch FormatOf(request.Files[0].Path) {
	case Workbook:
		return examineWorkbook(ctx, request)
	case JSON:
		table, err = examineJSON(ctx, request)
	default:
		table, err = examineDelimited(ctx, request)
	}
	if err != nil {
		table = &Table{Err: err}
	}
	return []*Table{table}
}

// Write gives the rows of a Whole table as lines of JSON, in which the key of each column is its Key.
func (t *Table) Write(ctx context.Context, to io.Writer) error {
	out := &lineWriter{to: bufio.NewWriterSize(to, 1<<16)}
	if err := t.write(ctx, out); err != nil {
		return err
	}
	return out.to.Flush()
}
