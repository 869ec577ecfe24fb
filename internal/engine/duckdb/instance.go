package duckdb

import (
	"context"
	"maps"
	"os"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// settings hold for every instance. A query past the memory limit spills to a private folder, up to the second limit.
var settings = map[string]string{
	"memory_limit":                 "2GiB",
	"max_temp_directory_size":      "16GiB",
	"autoinstall_known_extensions": "false",
	"autoload_known_extensions":    "false",
	"allow_community_extensions":   "false",
	"allow_persistent_secrets":     "false",
	"enable_external_file_cache":   "false",
}

// An instance is one running DuckDB.
type instance struct {
	db duck.Database
	// spill is the folder for temporary files, or "".
	spill string
	// files describes the views that stand for data files, by name.
	files map[string]*dataFile
	claim *claim
}

// openInstance opens a file, or with no path a database in memory. It must be confined before an agent uses it.
func openInstance(path string, overrides map[string]string) (*instance, error) {
	in, all := &instance{}, maps.Clone(settings)
	maps.Copy(all, overrides)
	if _, chosen := all["temp_directory"]; !chosen {
		// Without a folder, a large query fails instead of spilling.
		in.spill, _ = os.MkdirTemp("", "sqlward-duckdb-")
		all["temp_directory"] = in.spill
	}
	var config duck.Config
	duck.CreateConfig(&config)
	defer duck.DestroyConfig(&config)
	for name, value := range all {
		if duck.SetConfig(config, name, value) != duck.StateSuccess {
			in.close()
			return nil, engine.Errorf(engine.Internal, "DuckDB rejects the setting %s", name)
		}
	}
	var message string
	if duck.OpenExt(path, &in.db, config, &message) != duck.StateSuccess {
		in.close()
		return nil, openFailure(path, message)
	}
	return in, nil
}

// confine leaves the instance able to reach only the given files, for good. Read-only mode alone still
// reads and writes any file. On an error the instance is closed.
func (in *instance) confine(paths []string) error {
	literals := make([]string, len(paths))
	for i, path := range paths {
		literals[i] = sqltext.Literal(path)
	}
	err := in.withSession(func(s *session) error {
		return s.exec(context.Background(), "SET GLOBAL TimeZone = 'UTC'; SET allowed_paths = ["+strings.Join(literals, ", ")+"];"+
			"SET enable_external_access = false; SET allowed_configs = ['errors_as_json', 'schema']; SET lock_configuration = true")
	})
	if err != nil {
		in.close()
	}
	return err
}

func (in *instance) withSession(use func(*session) error) error {
	s, err := in.connect()
	if err != nil {
		return err
	}
	defer s.close()
	return use(s)
}

func (in *instance) close() {
	duck.Close(&in.db)
	in.claim.release()
	if in.spill != "" {
		_ = os.RemoveAll(in.spill)
	}
}
