package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// Excerpt implements engine.Excerpter, for the tables of the URL's database.
func (c *conn) Excerpt(ctx context.Context, names []engine.Name) (*engine.Catalog, error) {
	l := c.newLoader()
	var scopes []scope
	for _, name := range names {
		if cmp.Or(name.Schema, c.db.name) != c.db.name {
			return nil, nil
		}
		scopes = engine.Union(scopes, []scope{{Schema: c.db.name, Name: name.Name}})
	}
	// All the tables must be there before a key can point to one.
	var listing, details []catalogQuery
	for _, s := range scopes {
		listing = append(listing, l.tablesQuery(s))
		details = slices.Concat(details, l.detailQueries(s), []catalogQuery{l.partitionsQuery(s)})
	}
	details = append(details, l.routinesQuery(scope{Schema: c.db.name}))
	if err := c.sendAsides(ctx, l.asides(slices.Concat(listing, details))...); err != nil {
		return nil, err
	}
	// Where case does not count, two spellings give a table twice.
	isOdd := func(table *engine.Table) bool {
		return table.Definition != nil || l.catalog.Table(table.QualifiedName()) != table
	}
	if slices.ContainsFunc(l.catalog.Tables(), isOdd) {
		return nil, nil
	}
	l.addBuiltins()
	l.catalog.Partial = true
	return l.catalog, nil
}

// Sketch implements engine.Excerpter. MariaDB opens a table to tell its keys or size, and that is where its time goes.
func (c *conn) Sketch(ctx context.Context, choose func(*engine.Catalog) []*engine.Table) (*engine.Catalog, error) {
	l := c.newLoader()
	s := c.wholeScope()
	where := s.where("table_schema")
	tables := catalogQuery{sql: unopenedTablesSQL + where, width: 8, add: l.addTable}
	if err := c.sendAsides(ctx, l.asides([]catalogQuery{tables, l.columnsQuery(where), l.routinesQuery(s)})...); err != nil {
		return nil, err
	}
	var views []catalogQuery
	isNoView := func(table *engine.Table) bool { return table.Kind != engine.ViewKind }
	for _, among := range byNames(slices.DeleteFunc(slices.Clone(l.catalog.Tables()), isNoView)) {
		views = append(views, l.viewsQuery(where+among))
	}
	if err := c.sendAsides(ctx, l.asides(views)...); err != nil {
		return nil, err
	}
	l.addBuiltins()
	l.define(c.db.name)

	var details []catalogQuery
	for _, among := range byNames(choose(l.catalog)) {
		details = append(details, catalogQuery{sql: sizesSQL + where + among, width: 3, add: ofKnownTable(addSize)}, l.keysQuery(where+among))
		if c.mariaDB && l.hasLongText() {
			details = append(details, checksQuery(s.where("constraint_schema")+among))
		}
	}
	return l.catalog, c.sendAsides(ctx, l.asides(details)...)
}

// namesPerList is under the length from which MariaDB turns a list into a subquery, and then opens every table.
const namesPerList = 500

// byNames returns conditions that between them take in each of the tables once.
func byNames(tables []*engine.Table) (conditions []string) {
	var names []string
	for _, table := range tables {
		names = append(names, literal(table.Name))
	}
	slices.Sort(names)
	for list := range slices.Chunk(slices.Compact(names), namesPerList) {
		conditions = append(conditions, " AND CAST(table_name AS BINARY) IN ("+strings.Join(list, ", ")+")")
	}
	return conditions
}
