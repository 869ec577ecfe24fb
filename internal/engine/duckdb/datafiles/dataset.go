package datafiles

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
)

// maxDataSetEntries bounds the files and folders of one table, which every call looks at.
const maxDataSetEntries = 20_000

var errNoDataSet = errors.New("the folder is not one table")

// addDataSet adds a folder as one table, if all the files below the roots, which are it or lie in it, are of one format.
func (v *survey) addDataSet(folder string, roots ...string) (added bool) {
	versions := map[string]os.FileInfo{}
	format := tabular.Unknown
	entries := 0
	visit := func(path string, entry fs.DirEntry, err error) error {
		entries++
		isIgnored := path != folder && (isHidden(entry.Name()) || isBookkeeping(entry.Name()))
		switch own := tabular.FormatOf(path); {
		case err != nil || entries > maxDataSetEntries:
			return errNoDataSet
		case isTableFormatLog(entry):
			return errNoDataSet
		case isIgnored && entry.IsDir():
			return fs.SkipDir
		case isIgnored || entry.IsDir():
			return nil
		case !entry.Type().IsRegular() || own == tabular.Unknown || own == tabular.Workbook || len(versions) > 0 && own != format:
			return errNoDataSet
		default:
			format = own
			versions[path], err = entry.Info()
			return err
		}
	}
	for _, root := range roots {
		if filepath.WalkDir(root, visit) != nil {
			return false
		}
	}
	if len(versions) == 0 {
		return false
	}
	v.sources[folder] = &source{path: folder, isFolder: true, versions: versions}
	return true
}

// isTableFormatLog is true of what marks a Delta or Hudi table, whose files include rows that have been deleted.
func isTableFormatLog(entry os.DirEntry) bool {
	return entry.Name() == "_delta_log" || entry.Name() == ".hoodie"
}

// isBookkeeping is true of what lies beside the files of a data set, as Spark's _SUCCESS does.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.Contains(name, "=") && tabular.FormatOf(name) == tabular.Unknown ||
		strings.EqualFold(tabular.Stem(name), "readme")
}

func isPartition(entry os.DirEntry) bool {
	return entry.IsDir() && strings.Index(entry.Name(), "=") > 0
}

// partitionOf returns what the key=value folders between a data set's own and one of its files say.
func partitionOf(folder, path string) (keys, values []string) {
	for part := range strings.SplitSeq(strings.TrimPrefix(filepath.Dir(path), folder), string(filepath.Separator)) {
		key, value, found := strings.Cut(part, "=")
		if !found || key == "" {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
			value = ""
		}
		keys = append(keys, unescape(key))
		values = append(values, unescape(value))
	}
	return keys, values
}

// unescape leaves a name that someone typed, such as 50%, as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return strings.ToValidUTF8(plain, "\uFFFD")
	}
	return text
}
