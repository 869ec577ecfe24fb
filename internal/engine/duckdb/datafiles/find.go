package datafiles

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/duckdb/datafiles/tabular"
)

// Accepts reports whether a path is a folder, a glob, a file that is named like data, or one that holds text.
func Accepts(path string) bool {
	info, err := os.Stat(path)
	switch {
	case tabular.FormatOf(path) != tabular.Unknown:
		return true
	case err != nil:
		return strings.Contains(path, "*")
	default:
		return info.IsDir() || info.Mode().IsRegular() && holdsText(path)
	}
}

// otherExtensions are those of a file that, even if it is text, was not meant as a table.
var otherExtensions = engine.NewNameSet(".db .db3 .sqlite .sqlite3 .duckdb .ddb .sql .toml .env")

func holdsText(path string) bool {
	if otherExtensions[strings.ToLower(filepath.Ext(path))] {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 4096))
	isUTF16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	return isUTF16 || tabular.IsPacked(path) || bytes.IndexByte(head, 0) < 0 && bytes.ContainsAny(head, "\r\n")
}

// A survey is what the set's paths hold now.
type survey struct {
	sources    map[string]*source
	passedOver []string
}

// Stat returns the state of each file by its path, without opening any. What is passed over has a nil entry.
func (s *Set) Stat() (map[string]os.FileInfo, error) {
	found, err := s.survey()
	if err != nil {
		return nil, err
	}
	files := map[string]os.FileInfo{}
	for _, path := range found.passedOver {
		files[path] = nil
	}
	for _, source := range found.sources {
		maps.Copy(files, source.versions)
	}
	return files, nil
}

func (s *Set) survey() (*survey, error) {
	found := &survey{sources: map[string]*source{}}
	for _, path := range s.paths {
		if err := found.addNamed(path); err != nil {
			return nil, err
		}
	}
	if len(found.sources) == 0 {
		return nil, engine.Errorf(engine.Unavailable, "%s holds no CSV, TSV, JSON, Parquet or Excel file", s.paths[0])
	}
	return found, nil
}

// addNamed adds a path that the owner gave.
func (v *survey) addNamed(path string) error {
	entries, err := os.ReadDir(path)
	if err == nil {
		v.addFolder(path, entries)
		return nil
	}
	info, err := address.StatFile(path)
	if err == nil {
		v.addFile(path, info)
		return nil
	}
	matches, _ := filepath.Glob(path)
	if len(matches) == 0 || slices.Contains(matches, path) {
		return err
	}
	for _, match := range matches {
		if hiddenParts(match) == hiddenParts(path) {
			v.addFound(match)
		}
	}
	return nil
}

// hiddenParts counts the hidden names in a path. As in a shell, a glob reaches only those that it spells.
func hiddenParts(path string) (count int) {
	for name := range strings.SplitSeq(path, string(filepath.Separator)) {
		if isHidden(name) {
			count++
		}
	}
	return count
}

// addFolder makes one table of a folder's partitions, whatever lies beside them.
func (v *survey) addFolder(path string, entries []os.DirEntry) {
	isPartitioned := slices.ContainsFunc(entries, isPartition)
	var partitions []string
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		switch {
		case isHidden(entry.Name()), isPartitioned && isBookkeeping(entry.Name()):
		case isPartition(entry):
			partitions = append(partitions, inside)
		default:
			v.addFound(inside)
		}
	}
	if isPartitioned && (slices.ContainsFunc(entries, isTableFormatLog) || !v.addDataSet(path, partitions...)) {
		v.passedOver = append(v.passedOver, path)
	}
}

// addFound adds what a folder or a glob holds. It follows a link to a file, but not one to a folder.
func (v *survey) addFound(path string) {
	if info, err := address.StatFile(path); err == nil && tabular.FormatOf(path) != tabular.Unknown {
		v.addFile(path, info)
	} else if !v.addDataSet(path, path) {
		v.passedOver = append(v.passedOver, path)
	}
}

func (v *survey) addFile(path string, info os.FileInfo) {
	v.sources[path] = &source{path: path, versions: map[string]os.FileInfo{path: info}}
}

// isHidden is true of dot files and Excel's lock files, which are not the owner's data.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") }
