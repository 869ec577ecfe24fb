// Package datafiles makes tables of data files, as views in a DuckDB.
//
// A table is listed by its first rows. When it is first needed, all of it is examined and copied to
// a Parquet file of our own, which serves for as long as its files stay as they are.
package datafiles

import (
	"context"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/host"
)

// A Set is the files and folders that form one database. It is safe for concurrent use.
type Set struct {
	paths   []string
	options engine.Options

	// alive ends at Close, and all reading with it.
	alive context.Context
	stop  context.CancelFunc
	// loading is shared by all who make a copy, so that Close can wait for them.
	loading sync.RWMutex
	// large admits one large table at a time to be copied, which bounds the memory.
	large  sync.Mutex
	copies atomic.Int64

	mu sync.Mutex
	// folder holds the copies. It is made on first use, if it can be.
	folder host.TempFolder
	// known holds each source as it was last found, by path.
	known map[string]*source
}

// NewSet takes absolute paths or globs, at least one. It reads nothing.
func NewSet(paths []string, options engine.Options) *Set {
	s := &Set{paths: paths, options: options}
	s.alive, s.stop = context.WithCancel(context.Background())
	return s
}

// Name identifies the set in logs.
func (s *Set) Name() string {
	if len(s.paths) > 1 {
		return "files"
	}
	return filepath.Base(s.paths[0])
}

// Close stops all reading, and deletes the copies.
func (s *Set) Close() {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loading.Lock()
	defer s.loading.Unlock()
	s.folder.Remove()
}

func (s *Set) newCopyPath() string {
	return filepath.Join(s.folder.Path, strconv.FormatInt(s.copies.Add(1), 10)+".parquet")
}

// A Table is what is known of one at some time. It never changes.
type Table struct {
	Rows int64
	// Remark tells the agent what was done to make a table of the file.
	Remark string
	// Fault, if set, tells why the file cannot be read.
	Fault string
	// Columns is nil for Parquet, whose view tells them.
	Columns []tabular.Column
	// Tentative is true if it can be read before it is ready. Such a read either is right or fails.
	Tentative bool
	// query reads the table, once it is ready.
	query string
	ready bool
}

// A Session is a connection to the DuckDB that serves the set.
type Session interface {
	Exec(ctx context.Context, script string) error
	Rows(ctx context.Context, query string, params ...string) (engine.Rows, error)
	// Broken is true once the DuckDB has ended.
	Broken() bool
}
