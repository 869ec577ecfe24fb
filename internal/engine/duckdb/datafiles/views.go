package datafiles

import (
	"context"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/duckdb/host"
)

// The first rows of all files are read within about outlineBytes, and those of each within the other two.
const (
	outlineBytes  = 8 << 20
	minHeadBytes  = 8 << 10
	mostHeadBytes = 1 << 20
)

// Views are a set's tables in one DuckDB.
type Views struct {
	// Paths are the files that DuckDB reads itself, and Folders hold the copies of the others.
	Paths, Folders []string
	// PassedOver names what makes no table.
	PassedOver []string

	set      *Set
	contents map[string]*content

	mu sync.Mutex
	// served holds the table that each view stands for now.
	served map[string]*Table
}

// CreateViews makes a view of each table. It looks only at the files that are new or changed.
func (s *Set) CreateViews(session Session) (*Views, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.survey()
	if err != nil {
		return nil, err
	}
	if err := s.learn(session, found.sources); err != nil {
		return nil, err
	}
	views := &Views{set: s, contents: map[string]*content{}, served: map[string]*Table{}}
	if s.folder.Path != "" {
		views.Folders = []string{s.folder.Path}
	}
	var contents []*content
	for _, path := range slices.Sorted(maps.Keys(s.known)) {
		source := s.known[path]
		contents = append(contents, source.contents...)
		if source.contents == nil {
			found.passedOver = append(found.passedOver, path)
		} else if format := source.format(); format == tabular.Parquet || format == tabular.Delimited {
			views.Paths = slices.AppendSeq(views.Paths, maps.Keys(source.versions))
		}
	}
	for _, path := range found.passedOver {
		views.PassedOver = append(views.PassedOver, filepath.Base(path))
	}
	script := []string{"BEGIN"}
	for i, name := range tableNames(namingsOf(contents)) {
		views.contents[name] = contents[i]
		views.served[name] = contents[i].table.Load()
		script = append(script, createViewSQL(name, views.served[name]))
	}
	return views, session.Exec(s.alive, strings.Join(append(script, "COMMIT"), ";\n"))
}

func createViewSQL(name string, table *Table) string {
	return "CREATE OR REPLACE VIEW " + dialect.Syntax.Quote(name) + " AS " + table.query
}

// learn outlines the sources that are new or changed, and forgets those that have gone.
func (s *Set) learn(session Session, sources map[string]*source) error {
	if err := s.alive.Err(); err != nil {
		return err
	}
	if s.folder.Path == "" && s.known == nil {
		s.folder = host.NewTempFolder()
	}
	files := 0
	for _, source := range sources {
		files += len(source.versions)
	}
	headBytes := int64(min(max(outlineBytes/files, minHeadBytes), mostHeadBytes))
	var outlining errgroup.Group
	outlining.SetLimit(runtime.GOMAXPROCS(0))
	for path, source := range sources {
		switch {
		case source.sameVersion(s.known[path]):
			sources[path] = s.known[path]
		case !source.listFiles(s.options):
		case source.format() == tabular.Parquet:
			source.outlineParquet(s.alive, session)
		default:
			outlining.Go(func() error { return s.outline(source, headBytes) })
		}
	}
	if err := outlining.Wait(); err != nil {
		return err
	}
	if session.Broken() {
		return host.EndedError()
	}
	for path, source := range s.known {
		if sources[path] != source {
			source.removeCopies()
		}
	}
	s.known = sources
	return nil
}

// outline takes no chances if rules name columns: a late object may have a new key, and late rows their columns in another order.
func (s *Set) outline(source *source, headBytes int64) error {
	if s.options.RulesNameColumns && source.format() == tabular.JSON {
		headBytes = 0
	}
	for _, head := range tabular.Examine(s.alive, tabular.Request{Files: source.files, HeadBytes: headBytes}) {
		if tabular.DifferInShape(head.Err) {
			continue
		}
		table := source.outlineOf(head)
		if !s.options.RulesNameColumns {
			table.readTentatively(source.plainSQL(head))
		}
		source.add(head.Sheet, head, table)
	}
	return s.alive.Err()
}

// Table returns what a view stands for now, or nil for a name that is no view's.
func (v *Views) Table(name string) *Table {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.served[name]
}

// OtherNames is engine.Table's, for the name of a view.
func (v *Views) OtherNames(name string) []string { return v.contents[name].otherNames() }

// Ready reports whether a name can be read without Load.
func (v *Views) Ready(name string) bool {
	table := v.Table(name)
	return table == nil || table.ready
}

// Load reads all of a table, however long that takes. If the rest belies its outline, it calls revised before the view is Ready.
func (v *Views) Load(session Session, name string, revised func()) error {
	table, err := v.set.load(session, v.contents[name])
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	before := v.served[name]
	if before == table {
		return nil
	}
	if err := session.Exec(context.Background(), createViewSQL(name, table)); err != nil {
		return err
	}
	v.served[name] = table
	if table.Rows != before.Rows || table.Remark != before.Remark || !reflect.DeepEqual(table.Columns, before.Columns) {
		revised()
	}
	return nil
}
