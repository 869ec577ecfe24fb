package trino

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// queryInfo is the part of what the server tells of a query that says what it names, however deep in views, and whether or not it needs to read that.
type queryInfo struct {
	// ReferencedTables is empty if the query has failed before its names were resolved.
	ReferencedTables []referencedTable
	Routines         []struct{ Routine string }
}

type referencedTable struct {
	Catalog, Schema, Table string
	DirectlyReferenced     bool
	// Filters and each Mask are the server's own access rules.
	Filters []string
	Columns []struct{ Column, Mask string }
}

func (r referencedTable) name() engine.Name {
	return engine.Name{Schema: fullSchema(r.Catalog, r.Schema), Name: r.Table}
}

func (r referencedTable) hasRules() bool {
	return len(r.Filters) > 0 || slices.ContainsFunc(r.Columns, func(c struct{ Column, Mask string }) bool { return c.Mask != "" })
}

func (c *client) info(ctx context.Context, id string) (*queryInfo, error) {
	info := new(queryInfo)
	return info, c.request(ctx, http.MethodGet, c.transport.base.String()+"/v1/query/"+url.PathEscape(id)+"?pruned=true", info)
}

// resolve has the server resolve all the columns of some tables, and read none of their rows.
func (s *session) resolve(ctx context.Context, tables []engine.Name) (*queryInfo, error) {
	var arms []string
	for _, table := range tables {
		arms = append(arms, "SELECT 1 FROM (SELECT * FROM "+Syntax.QuoteIn(table.Schema, table.Name)+" LIMIT 0)")
	}
	last, err := s.run(ctx, statement{sql: strings.Join(arms, " UNION ALL "), sink: new(engine.Rows)})
	if err != nil {
		return nil, err
	}
	return s.info(ctx, last.id)
}

// A basisCheck fails with ErrStale if a read has reached anything that its basis does not account for.
type basisCheck struct {
	db   *database
	read engine.Read
	// held is true once the server has told of the read's tables.
	held bool
}

func (b *basisCheck) ofQuery(ctx context.Context, id string) error {
	if len(b.read.Basis.Names) == 0 {
		return nil
	}
	info, err := b.db.client.info(ctx, id)
	if err != nil {
		return err
	}
	return b.check(info)
}

func (b *basisCheck) beforehand(ctx context.Context, s *session) error {
	var tables []engine.Name
	for _, resolution := range b.read.Basis.Names {
		if resolution.Table.Class == engine.User {
			tables = append(tables, resolution.Table.QualifiedName())
		}
	}
	if tables == nil {
		return nil
	}
	info, err := s.resolve(ctx, tables)
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		failure.Position = 0
	}
	if err != nil {
		return err
	}
	return b.check(info)
}

func (b *basisCheck) check(info *queryInfo) error {
	// A row filter or a mask may read any table, and shows nothing of it.
	ruled := slices.ContainsFunc(info.ReferencedTables, referencedTable.hasRules)
	for _, referenced := range info.ReferencedTables {
		table := b.accountFor(referenced)
		switch {
		case table == nil && !referenced.DirectlyReferenced && ruled:
		case table == nil:
			b.db.views.forget()
			return engine.ErrStale
		case b.read.Basis.WithColumns && hasOtherColumns(referenced, table):
			return b.otherColumns()
		}
	}
	b.held = len(info.ReferencedTables) > 0
	return nil
}

// accountFor returns the table of the basis that the server has told of, or nil.
func (b *basisCheck) accountFor(referenced referencedTable) *engine.Table {
	own, _ := withoutSide(referenced.Table)
	for _, resolution := range b.read.Basis.Names {
		table := resolution.Table
		// One catalog may hand a table on to another, as Hive does those of Iceberg.
		_, schema, _ := strings.Cut(table.Schema, ".")
		if referenced.DirectlyReferenced && schema == referenced.Schema && table.Name == own {
			return cmp.Or(b.named(engine.Name{Schema: referenced.name().Schema, Name: own}), table)
		}
		if referenced.DirectlyReferenced || table.Definition == nil {
			continue
		}
		isIt := func(source *engine.Table) bool {
			return source.QualifiedName() == engine.Name{Schema: referenced.name().Schema, Name: own}
		}
		if at := slices.IndexFunc(table.Definition.Tables, isIt); at >= 0 {
			return table.Definition.Tables[at]
		}
	}
	return nil
}

// named returns the table with a full name if the statement names it, or nil.
func (b *basisCheck) named(name engine.Name) *engine.Table {
	for _, resolution := range b.read.Basis.Names {
		if resolution.Table.QualifiedName() == name {
			return resolution.Table
		}
	}
	return nil
}

// hasOtherColumns is true of a column that no rule has been held against. Those that start with $ tell where a row lies.
func hasOtherColumns(referenced referencedTable, table *engine.Table) bool {
	if table.Presumed || table.Class != engine.User || referenced.Table != table.Name {
		return false
	}
	return slices.ContainsFunc(referenced.Columns, func(c struct{ Column, Mask string }) bool {
		return !strings.HasPrefix(c.Column, "$") && table.Column(strings.ToLower(c.Column)).Name == ""
	})
}

func (b *basisCheck) otherColumns() error {
	if b.read.Facts != nil && slices.ContainsFunc(b.read.Facts.Tables, func(ref engine.TableRef) bool { return ref.Historical }) {
		return engine.Errorf(engine.StatementRefused, "that version has columns which the table no longer has").WithHint("Name only those that it has now.")
	}
	return engine.ErrStale
}
