package duckdb

import (
	"os"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/duckdb/datafiles"
	"sqlward/internal/engine/duckdb/host"
)

// DataFiles accepts data files and folders of them, which together form one database.
var DataFiles = engine.Driver{Gathers: true, Accepts: acceptsDataFiles, Open: openDataFiles}

func acceptsDataFiles(target string) bool {
	path, isPath := address.FilePath(target)
	if !isPath {
		return false
	}
	// A folder that is not there yet can be told by its last character alone.
	return datafiles.Accepts(path) || os.IsPathSeparator(target[len(target)-1])
}

func openDataFiles(targets []string, options engine.Options) (engine.Engine, error) {
	paths := make([]string, len(targets))
	for i, target := range targets {
		paths[i], _ = address.FilePath(target)
	}
	set := datafiles.NewSet(paths, options)
	return filesDatabase{database: &database{source: dataFiles{set: set}, options: options}, set: set}, nil
}

// A filesDatabase is the engine of data files, whose copies outlast its instances.
type filesDatabase struct {
	*database
	set *datafiles.Set
}

func (d filesDatabase) Close() { d.set.Close() }

// dataFiles is the source of a DuckDB in memory that has a view for each file.
type dataFiles struct {
	set *datafiles.Set
}

func (f dataFiles) name() string { return f.set.Name() }

func (dataFiles) location() string { return "" }

func (dataFiles) locksFiles() bool { return false }

func (f dataFiles) stat() (snapshot, error) { return f.set.Stat() }

func (dataFiles) stillServes(opened, now snapshot) bool { return opened.equal(now) }

func (f dataFiles) open(snapshot) (*instance, error) {
	process, err := host.Start(host.Config{})
	if err != nil {
		return nil, err
	}
	in := &instance{process: process}
	err = in.inSession(func(session *host.Session) (err error) {
		in.views, err = f.set.CreateViews(session)
		return err
	})
	if err == nil {
		err = in.confine(in.views.Paths, in.views.Folders)
	}
	if err != nil {
		process.Close()
		return nil, err
	}
	return in, nil
}
