package duckdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A reader works out, from the whole of a file, the query that reads it exactly.
type reader func(ctx context.Context, s *session, path string) (*dataFile, error)

var readers = map[string]reader{
	".csv": readCSV, ".tsv": readCSV, ".parquet": readParquet, ".json": readJSON, ".jsonl": readJSON, ".ndjson": readJSON,
	".xlsx": readWorkbook, ".xlsm": readWorkbook, ".xls": readWorkbook, ".ods": readWorkbook, ".numbers": readWorkbook,
}

func readerFor(path string) reader { return readers[strings.ToLower(filepath.Ext(path))] }

// DataFiles accepts data files and folders of them, which together form one database.
var DataFiles = engine.Driver{
	Gathers: true,
	Accepts: func(target string) bool {
		path, ok := engine.FilePath(target)
		info, err := os.Stat(path)
		return ok && (readerFor(path) != nil || err == nil && info.IsDir() || os.IsPathSeparator(target[len(target)-1]))
	},
	Open: func(targets []string, options engine.Options) (engine.Engine, error) {
		files := &dataFiles{read: map[string]*dataFile{}}
		for _, target := range targets {
			path, _ := engine.FilePath(target)
			files.paths = append(files.paths, path)
		}
		return &database{source: files, Options: options}, nil
	},
}

// A dataFile is what is known of one version of a file.
type dataFile struct {
	version os.FileInfo
	query   string
	rows    int64
	// remark tells the agent what was done to make a table of the file, and fault why none could be made.
	remark, fault string
}

type dataFiles struct {
	paths []string

	mu   sync.Mutex
	read map[string]*dataFile
}

func (f *dataFiles) name() string {
	if len(f.paths) > 1 {
		return "files"
	}
	return filepath.Base(f.paths[0])
}

func (f *dataFiles) look() (snapshot, error) {
	files := snapshot{}
	for _, path := range f.paths {
		entries, notFolder := os.ReadDir(path)
		if notFolder != nil {
			var err error
			if files[path], err = engine.StatFile(path); err != nil {
				return nil, err
			}
		}
		for _, entry := range entries {
			// Hidden files, and Excel's lock files, are not the owner's data.
			name, inside := entry.Name(), filepath.Join(path, entry.Name())
			if info, err := engine.StatFile(inside); readerFor(name) != nil && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "~$") && err == nil {
				files[inside] = info
			}
		}
	}
	if len(files) == 0 {
		return nil, engine.Errorf(engine.Unavailable, "%s holds no CSV, TSV, Parquet, JSON or JSON Lines file", f.paths[0]).
			WithHint("Folders within it are not searched.")
	}
	return files, nil
}

func (f *dataFiles) open(files snapshot) (*instance, error) {
	in, err := openInstance("", "AUTOMATIC")
	if err != nil {
		return nil, err
	}
	err = in.withSession(func(s *session) (err error) {
		in.files, err = f.createViews(s, files)
		return err
	})
	if err != nil {
		in.close()
		return nil, err
	}
	return in, in.confine(slices.Collect(maps.Keys(files)))
}

// createViews returns the files by the names of their views. It examines only those that are new or changed.
func (f *dataFiles) createViews(s *session, files snapshot) (map[string]*dataFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.read, func(path string, file *dataFile) bool {
		return files[path] == nil || !engine.SameVersion(file.version, files[path])
	})
	paths, views := slices.Sorted(maps.Keys(files)), map[string]*dataFile{}
	for i, name := range tableNames(paths) {
		path := paths[i]
		if f.read[path] == nil {
			file := examine(s, path, files[path])
			if !s.process.alive() && !s.process.outgrewMemory() {
				return nil, errProcessEnded() // it is no fault of the file's
			}
			f.read[path] = file
		}
		views[name] = f.read[path]
		if err := s.exec(context.Background(), "CREATE VIEW "+Syntax.Quote(name)+" AS "+views[name].query); err != nil {
			return nil, err
		}
	}
	return views, nil
}

// examine gives a file that cannot be read a table all the same, so that it spoils no other and the agent learns why.
func examine(s *session, path string, version os.FileInfo) *dataFile {
	file, err := readChecked(s, path, version)
	if err != nil {
		fault := fmt.Sprintf("%s cannot be read: %v", filepath.Base(path), err)
		file = &dataFile{query: "SELECT NULL AS unreadable", remark: fault, fault: fault}
	}
	file.version = version
	return file
}

func readChecked(s *session, path string, version os.FileInfo) (*dataFile, error) {
	if version.Size() == 0 {
		return nil, errors.New("it is empty")
	}
	// DuckDB takes every path for a pattern, and reads whatever else it matches.
	if matches, _ := filepath.Glob(path); len(matches) > 0 && !slices.Equal(matches, []string{path}) {
		return nil, errors.New("its path, taken as a pattern, matches other files; rename it without *, ? and [")
	}
	read := readerFor(path)
	if read == nil {
		return nil, errors.New("it is not a folder, nor a kind of data file")
	}
	return read(context.Background(), s, path)
}

var untidy = engine.LazyRegexp(`[^\pL\pM\pN]+`)

// tableNames returns names that need no quotes. Files that would share one are told apart by extension, and then by number.
func tableNames(paths []string) []string {
	tidy := func(text string) string {
		name := strings.Trim(untidy().ReplaceAllString(strings.ToLower(text), "_"), "_")
		if Syntax.Display(name) != name {
			name = strings.TrimSuffix("t_"+name, "_")
		}
		return name
	}
	names, uses := make([]string, len(paths)), map[string]int{}
	for i, path := range paths {
		names[i] = tidy(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		uses[names[i]]++
	}
	for i, path := range paths {
		if uses[names[i]] > 1 {
			names[i] = tidy(filepath.Base(path))
		}
	}
	return sqltext.Distinct(names)
}

func readWorkbook(context.Context, *session, string) (*dataFile, error) {
	return nil, errors.New("it is a workbook; save each sheet as CSV")
}

func readParquet(ctx context.Context, s *session, path string) (*dataFile, error) {
	file := &dataFile{query: "FROM read_parquet(" + sqltext.Literal(path) + ", hive_partitioning = false)"}
	rows, err := s.rows(ctx, "SELECT count(*) "+file.query)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Sscan(rows[0][0], &file.rows)
	return file, err
}

const (
	// exactWhole is false of the whole numbers of 16 digits that come near 2^53 or pass it.
	exactWhole  = `NOT regexp_full_match({v}, '9\d{15}')`
	exactNumber = exactDouble + " AND " + exactWhole
)

// allNumbers is the aggregate that a condition holds for each number within JSON texts. Strings are matched only to be passed over.
func allNumbers(condition string) string {
	return allValues(`list_bool_and(list_transform(regexp_extract_all({v}, '"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)', 1), lambda n: ` +
		strings.ReplaceAll(condition, "{v}", "n") + "))")
}

// readJSON keeps strings as text unless they are ISO dates, and whole numbers as text where a double would round them.
func readJSON(ctx context.Context, s *session, path string) (*dataFile, error) {
	read := "FROM read_json(" + sqltext.Literal(path) + ", hive_partitioning = false, dateformat = 'iso', timestampformat = 'iso', "
	described, err := s.rows(ctx, "DESCRIBE "+read+"sample_size = -1, field_appearance_threshold = 0)")
	if err != nil {
		return nil, explainJSON(err)
	}
	if len(described) == 1 && described[0][0] == "json" {
		return nil, errors.New("it holds neither an array of objects nor one object on each line")
	}
	columns := make([]column, len(described))
	for i, row := range described {
		columns[i] = column{name: row[0], typ: row[1]}
		switch {
		case row[1] == "DOUBLE":
			columns[i].exactIf = allValues(exactNumber)
		case strings.Contains(row[1], "DOUBLE"):
			columns[i].exactIf = allNumbers(exactNumber)
		case row[1] == "UUID":
			columns[i].typ = textType
		}
	}
	file := &dataFile{}
	if file.rows, err = settleTypes(ctx, s, columns, read, ""); err != nil {
		return nil, explainJSON(err)
	}
	file.query = read + columnsOption(columns, func(c column) string { return c.typ }) + ")"
	file.remark, err = roundingRemark(ctx, s, path)
	return file, explainJSON(err)
}

// roundingRemark owns up to long fractions, which DuckDB makes doubles of as it parses, even for a column of text.
func roundingRemark(ctx context.Context, s *session, path string) (string, error) {
	exact := column{name: "json"}.over(allNumbers("NOT contains({v}, '.') OR " + exactDouble))
	rows, err := s.rows(ctx, "SELECT "+exact+" FROM read_json_objects("+sqltext.Literal(path)+`, hive_partitioning = false) WHERE regexp_matches(json, '[\d.]{17}')`)
	if err != nil || rows[0][0] == "true" {
		return "", err
	}
	return "Some fractions in the file have more digits than a double holds, and are rounded.", nil
}

var (
	malformedJSON = engine.LazyRegexp(`(?s)^Malformed JSON in file ".*", (at byte \d+ in [a-z/]+ \d+: .*?)\.?\s*$`)
	misfitJSON    = engine.LazyRegexp(`(?s)^JSON transform error in file ".*?", in ([a-z/]+ \d+): `)
)

// explainJSON keeps the place and the cause, but not the record, which may hold a hidden column.
func explainJSON(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	if match := malformedJSON().FindStringSubmatch(failure.Message); match != nil {
		return errors.New("its JSON is malformed " + match[1])
	}
	switch match := misfitJSON().FindStringSubmatch(failure.Message); {
	case match == nil:
		return err
	case strings.Contains(failure.Message, "duplicate key"):
		return errors.New(match[1] + " has the same key twice")
	default:
		return errors.New(match[1] + " does not fit the shape of the others")
	}
}
