package duckdb

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/duckdb/host"
)

const scheme = "duckdb"

// Driver accepts a file that has DuckDB's header, whatever its name. Only a file that is not there yet goes by its name.
var Driver = engine.Driver{Accepts: acceptsFile, Open: openFile}

func filePath(target string) (string, bool) { return address.FilePath(target, scheme, "sqlite") }

func acceptsFile(target string) bool {
	path, isPath := filePath(target)
	if !isPath {
		return false
	}
	if isDuckDB, err := hasDuckDBHeader(path); err == nil {
		return isDuckDB
	}
	written, _ := address.CutScheme(target)
	extension := strings.ToLower(filepath.Ext(path))
	return written.Name == scheme || extension == ".duckdb" || extension == ".ddb"
}

func hasDuckDBHeader(path string) (bool, error) {
	// Opening a named pipe would wait for its writer.
	if _, err := address.StatFile(path); err != nil {
		return false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	// Eight bytes of checksum come first.
	magic, err := io.ReadAll(io.NewSectionReader(file, 8, 4))
	return string(magic) == "DUCK", err
}

func openFile(targets []string, options engine.Options) (engine.Engine, error) {
	path, _ := filePath(targets[0])
	file := databaseFile{path: path, writable: options.Writable}
	return writableDatabase{&database{source: file, options: options}}, nil
}

// A databaseFile is a DuckDB file. One process cannot hold it both read-only
// and writable, so beside a writer the readers rely on their read-only transactions.
type databaseFile struct {
	path     string
	writable bool
}

func (f databaseFile) name() string { return filepath.Base(f.path) }

func (f databaseFile) location() string { return f.path }

func (databaseFile) locksFiles() bool { return true }

func (f databaseFile) stat() (snapshot, error) {
	file, err := address.StatFile(f.path)
	if err != nil {
		return nil, err
	}
	logPath := f.path + ".wal"
	log, _ := os.Stat(logPath) // there is none after a clean close
	return snapshot{f.path: file, logPath: log}, nil
}

func (f databaseFile) stillServes(opened, now snapshot) bool {
	if f.writable {
		// The instance holds the only lock, so any change within the file is its own.
		return os.SameFile(opened[f.path], now[f.path])
	}
	return opened.equal(now)
}

func (f databaseFile) open(files snapshot) (*instance, error) {
	held, err := claimFile(files[f.path], f.writable)
	if err != nil {
		return nil, err
	}
	process, err := host.Start(host.Config{Path: f.path, ReadOnly: !f.writable})
	if err != nil {
		held.release()
		return nil, err
	}
	// DuckDB's lock goes with its process, however that ends.
	go func() {
		<-process.Exited()
		held.release()
	}()
	in := &instance{process: process}
	if err := in.confine(nil, nil); err != nil {
		process.Close()
		return nil, err
	}
	return in, nil
}
