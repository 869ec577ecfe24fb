package trino

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sqlward/internal/engine"
)

// A viewSources is what the server has told of one view. Its text alone cannot tell, since its names resolve where it was made.
type viewSources struct {
	// query is the view's SQL at that time.
	query     string
	tables    []engine.Name
	functions []string
	// broken is true if the server could not resolve it.
	broken bool
}

// A viewCache spares each new catalog a query for each view.
type viewCache struct {
	mu     sync.Mutex
	byName map[engine.Name]viewSources
}

// forget is for when a read has reached a table that none of its views was known to.
func (v *viewCache) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byName = nil
}

// find returns the sources of a view, unless it or one that it reads has changed.
func (v *viewCache) find(view *engine.Table, catalog *engine.Catalog) (viewSources, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	queries := factsOf(catalog).queries
	sources, known := v.byName[view.QualifiedName()]
	hasChanged := func(name engine.Name) bool {
		table := catalog.Table(name)
		return table != nil && queries[table] != v.byName[name].query
	}
	return sources, known && sources.query == queries[view] && !slices.ContainsFunc(sources.tables, hasChanged)
}

func (v *viewCache) keep(view *engine.Table, sources viewSources) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byName == nil {
		v.byName = map[engine.Name]viewSources{}
	}
	v.byName[view.QualifiedName()] = sources
}

// defineViews gives each view of a catalog its definition, and adds that to the catalog's version.
func (d *database) defineViews(ctx context.Context, catalog *engine.Catalog, version io.Writer) error {
	views := slices.DeleteFunc(slices.Clone(catalog.Tables()), func(table *engine.Table) bool { return table.Kind == "" })
	all := make([]viewSources, len(views))
	var unknown []int
	for i, view := range views {
		var known bool
		if all[i], known = d.views.find(view, catalog); !known {
			unknown = append(unknown, i)
		}
	}
	var group errgroup.Group
	group.SetLimit(queriesAtOnce)
	for _, i := range unknown {
		group.Go(func() (err error) {
			// What has been learnt outlasts a call that runs out of time.
			if all[i], err = d.sourcesOf(ctx, views[i], factsOf(catalog).queries[views[i]]); err == nil {
				d.views.keep(views[i], all[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, view := range views {
		view.Definition = d.definition(all[i], catalog)
		fmt.Fprint(version, all[i])
	}
	return nil
}

func (d *database) sourcesOf(ctx context.Context, view *engine.Table, query string) (viewSources, error) {
	sources := viewSources{query: query}
	var info *queryInfo
	err := d.client.inTransaction(ctx, func(s *session) (err error) {
		info, err = s.resolve(ctx, []engine.Name{view.QualifiedName()})
		return err
	})
	if failure, ok := errors.AsType[*engine.Error](err); ok && (failure.Code == engine.SQLError || failure.Code == engine.TableNotFound) {
		sources.broken = true
		return sources, nil
	}
	if err != nil {
		return sources, err
	}
	for _, referenced := range info.ReferencedTables {
		if name := referenced.name(); name != view.QualifiedName() {
			name.Name, _ = withoutSide(name.Name)
			sources.tables = append(sources.tables, name)
		}
	}
	for _, routine := range info.Routines {
		sources.functions = append(sources.functions, routine.Routine)
	}
	slices.SortFunc(sources.tables, func(a, b engine.Name) int { return strings.Compare(a.String(), b.String()) })
	slices.Sort(sources.functions)
	return sources, nil
}

// definition adds a stand-in for each table in a schema that was not listed.
func (d *database) definition(sources viewSources, catalog *engine.Catalog) *engine.Definition {
	// The server does not tell what a table function reads.
	isPlain := func(statement engine.Statement) bool { return statement.Effect == engine.Reads }
	definition := &engine.Definition{Opaque: sources.broken || !slices.ContainsFunc(d.inspect(sources.query), isPlain)}
	for _, name := range sources.tables {
		if catalog.Table(name) == nil {
			catalog.AddTable(&engine.Table{Schema: name.Schema, Name: name.Name, Class: engine.Sensitive, Presumed: true, Unlisted: true})
		}
		definition.Tables = engine.Union(definition.Tables, []*engine.Table{catalog.Table(name)})
	}
	for _, name := range sources.functions {
		definition.Calls = noteCall(definition.Calls, strings.ToLower(name))
	}
	return definition
}
