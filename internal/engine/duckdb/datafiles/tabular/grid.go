package tabular

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A grid is the cells of one delimited file, or of one sheet.
type grid interface {
	// records starts from the top each time. It stops at the first error that yield returns.
	records(yield func(record) error) error
	// traits are known once records has started, and share once it has ended.
	traits() traits
}

type traits struct {
	// delimiter is 0 for a sheet, whose records end with their last value.
	delimiter rune
	// share is how much of the file was read. It is 1 for all.
	share float64
	// width is that of a sheet's widest record.
	width int
}

// A record is one line of a file, or more if its cells have line breaks.
type record struct {
	line  int
	cells []string
	// gap counts the empty lines before it.
	gap int
}

// cell returns "" past the last one.
func (r record) cell(index int) string {
	if index >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[index])
}

func (r record) filled() (count int) {
	for i := range r.cells {
		if r.cell(i) != "" {
			count++
		}
	}
	return count
}

// extent is the number of cells up to the last that is filled.
func (r record) extent() int {
	extent := len(r.cells)
	for extent > 0 && r.cell(extent-1) == "" {
		extent--
	}
	return extent
}

// examineGrids reads each grid once, for its layout and for what its values are.
func examineGrids(ctx context.Context, files []File, grids []grid) (*Table, error) {
	var columns []*column
	var bodies []*body
	table := &Table{Whole: true}
	for i, file := range files {
		b, err := findBody(grids[i], file)
		if err == nil && i > 0 && !slices.Equal(b.names(), bodies[0].names()) {
			err = errOtherColumns
		}
		if err == nil && i == 0 {
			columns = newColumns(b)
		}
		if err == nil {
			err = b.examine(ctx, columns)
		}
		if err != nil {
			return nil, inFile(err, file, files)
		}
		bodies = append(bodies, b)
		share := grids[i].traits().share
		table.Rows += int64(float64(b.rows) / share)
		table.Whole = table.Whole && share == 1
	}
	table.Remarks = bodies[0].remarks
	settleColumns(columns, bodies[0].grid.traits().delimiter)
	columns = slices.DeleteFunc(columns, (*column).isFiller)
	if len(columns) == 0 {
		return nil, errEmpty
	}
	for _, c := range columns {
		table.Columns = append(table.Columns, c.Column)
	}
	nameColumns(table.Columns)
	for i, c := range columns {
		table.Columns[i].Headings = engine.Union(table.Columns[i].Headings, bodies[0].rivalNames(c.index))
	}
	table.bodies = bodies
	table.columns = columns
	table.write = func(ctx context.Context, out *lineWriter) error { return writeBodies(ctx, bodies, columns, out) }
	return table, nil
}

// errOtherColumns is the error of files that do not have one shape.
var errOtherColumns = errors.New("it has other columns than the first")

// DifferInShape reports whether an error is that of files which do not have the same columns.
func DifferInShape(err error) bool { return errors.Is(err, errOtherColumns) }

// inFile tells in which of several files an error is.
func inFile(err error, file File, all []File) error {
	if len(all) == 1 {
		return err
	}
	return fmt.Errorf("in %s, %w", filepath.Base(file.Path), err)
}

func writeBodies(ctx context.Context, bodies []*body, columns []*column, out *lineWriter) error {
	keys := make([]string, len(columns))
	for i := range keys {
		keys[i] = Key(i)
	}
	for _, b := range bodies {
		left := b.rows
		err := b.eachRow(ctx, func(row record) error {
			if left--; left < 0 {
				return errEnough
			}
			out.open('{')
			for i, c := range columns {
				if value, present := c.value(b.cellOf(row, c.index)); present {
					out.key(keys[i])
					out.text(value)
				}
			}
			return out.endRow()
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

// errEnough stops the records of a grid.
var errEnough = errors.New("no more records are wanted")
