package duckdb

import (
	"context"
	"sync/atomic"

	"sqlward/internal/engine/duckdb/datafiles"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/duckdb/host"
)

// An instance is one running DuckDB.
type instance struct {
	process *host.Process
	// views is nil unless it serves data files.
	views *datafiles.Views
	// ignoresStatistics is set once the optimizer has been told to.
	ignoresStatistics atomic.Bool
}

// confine leaves the instance able to reach only the given files and folders, for good. It must be called before
// an agent's SQL runs: read-only mode alone still reads and writes any file.
func (in *instance) confine(paths, folders []string) error {
	return in.exec(context.Background(), `
		SET GLOBAL TimeZone = 'UTC';
		SET allowed_paths = `+dialect.List(paths)+`;
		SET allowed_directories = `+dialect.List(folders)+`;
		SET enable_external_access = false;
		SET allowed_configs = ['errors_as_json', 'schema', 'disabled_optimizers'];
		SET lock_configuration = true`)
}

// ignoreStatistics stops the optimizer, for good, from settling a condition by a column's least and greatest value.
// Behind a fence, those may belong to a row that the view leaves out.
func (in *instance) ignoreStatistics(ctx context.Context) error {
	if in.ignoresStatistics.Load() {
		return nil
	}
	if err := in.exec(ctx, "SET GLOBAL disabled_optimizers = 'statistics_propagation'"); err != nil {
		return err
	}
	in.ignoresStatistics.Store(true)
	return nil
}

// exec runs a script in a session of its own.
func (in *instance) exec(ctx context.Context, script string) error {
	return in.inSession(func(session *host.Session) error { return session.Exec(ctx, script) })
}

func (in *instance) inSession(work func(*host.Session) error) error {
	session, err := in.process.Connect()
	if err != nil {
		return err
	}
	defer session.Close()
	return work(session)
}
