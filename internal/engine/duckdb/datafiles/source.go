package datafiles

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/dialect"
)

// A source is one version of a file, or of a folder whose files form one table.
type source struct {
	path     string
	isFolder bool
	versions map[string]os.FileInfo

	// These are set by outline. A folder whose files differ in shape has no contents.
	files    []tabular.File
	contents []*content
}

// A content is one table of a source. Only a workbook has several.
type content struct {
	source *source
	sheet  string
	table  atomic.Pointer[Table]
	// head is what the first rows told, until the table is ready. mu guards it, and is held while the copy is made.
	mu   sync.Mutex
	head *tabular.Table
	// copyPath is set once there is a copy.
	copyPath atomic.Pointer[string]
}

func (s *source) sameVersion(other *source) bool {
	return other != nil && maps.EqualFunc(s.versions, other.versions, address.SameVersion)
}

// unchanged reports whether the files are still as they were found.
func (s *source) unchanged() bool {
	for path, version := range s.versions {
		if now, err := os.Stat(path); err != nil || !address.SameVersion(version, now) {
			return false
		}
	}
	return true
}

func (s *source) format() tabular.Format { return tabular.FormatOf(s.files[0].Path) }

// listFiles reports whether all the files lie in the same partitions' keys.
func (s *source) listFiles(options engine.Options) (alike bool) {
	for _, path := range slices.Sorted(maps.Keys(s.versions)) {
		file := tabular.File{Path: path}
		if at := slices.IndexFunc(options.Files, func(rule engine.FileRule) bool { return rule.Matches(path) }); at >= 0 {
			file.Settings = options.Files[at].FileSettings
		}
		file.Settings.Encoding = cmp.Or(file.Settings.Encoding, options.Encoding)
		if s.isFolder {
			file.Keys, file.Values = partitionOf(s.path, path)
		}
		s.files = append(s.files, file)
	}
	return !slices.ContainsFunc(s.files, func(file tabular.File) bool { return !slices.Equal(file.Keys, s.files[0].Keys) })
}

func (s *source) add(sheet string, head *tabular.Table, table *Table) {
	c := &content{source: s, sheet: sheet, head: head}
	c.table.Store(table)
	s.contents = append(s.contents, c)
}

func (s *source) removeCopies() {
	for _, c := range s.contents {
		if path := c.copyPath.Load(); path != nil {
			_ = os.Remove(*path) // if it is in use, it goes with its folder
		}
	}
}

// outlineOf returns a table that has the columns, and that fails if it is read.
func (s *source) outlineOf(found *tabular.Table) *Table {
	if found.Err != nil {
		return s.unreadable(found.Err)
	}
	columns := make([]string, len(found.Columns))
	for i, column := range found.Columns {
		columns[i] = "NULL::" + column.Type + " AS " + dialect.Syntax.Quote(column.Name)
	}
	return &Table{
		Rows:    found.Rows,
		Remark:  strings.Join(found.Remarks, " "),
		Columns: found.Columns,
		query:   "SELECT " + strings.Join(columns, ", ") + " WHERE error('the file has not been read yet')",
	}
}

// unreadable gives a file that cannot be read a table all the same, so that it spoils no other and the agent learns why.
func (s *source) unreadable(reason error) *Table {
	fault := fmt.Sprintf("%s cannot be read: %v", filepath.Base(s.path), reason)
	return &Table{Remark: fault, Fault: fault, query: "SELECT NULL AS unreadable", ready: true}
}
