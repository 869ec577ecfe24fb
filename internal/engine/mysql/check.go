package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// verify fails with ErrStale if what a statement was judged on has changed. The servers keep no version of a schema.
func (c *conn) verify(ctx context.Context, basis engine.Basis) error {
	if slices.ContainsFunc(basis.Calls, func(call engine.Call) bool {
		return slices.ContainsFunc(basis.Catalog.Functions(call), func(f *engine.Function) bool { return f.Reach == engine.ReadsAnything })
	}) {
		now, err := c.Catalog(ctx, basis.Catalog)
		if err == nil && now != basis.Catalog {
			return engine.ErrStale
		}
		return err
	}
	tables := slices.Clone(basis.Tables)
	for _, resolution := range basis.Names {
		if !slices.Contains(tables, resolution.Table) {
			tables = append(tables, resolution.Table)
		}
	}
	facts := factsOf(basis.Catalog)
	// The others are built in, or out of sight.
	return c.verifyTables(ctx, slices.DeleteFunc(tables, func(table *engine.Table) bool { return facts.tables[table] == nil }), facts)
}

func showCreate(table *engine.Table) string {
	return "SHOW CREATE TABLE " + Syntax.Quote(table.Schema) + "." + Syntax.Quote(table.Name)
}

// verifyTables asks for all the definitions at once. The server stops at one that it denies or lacks, so the rest are asked for again.
func (c *conn) verifyTables(ctx context.Context, tables []*engine.Table, facts *catalogFacts) error {
	for len(tables) > 0 {
		asked := make([]string, len(tables))
		for i, table := range tables {
			asked[i] = showCreate(table)
		}
		var shown engine.Rows
		err := c.query(ctx, query{sql: strings.Join(asked, ";"), several: true}, &shown)
		if failure, ok := errors.AsType[*engine.Error](err); err != nil && (!ok || failure.Transient || failure.Code == engine.Busy) {
			return err
		}
		if len(shown) < len(tables) {
			shown = append(shown, []string{"", ""})
		}
		for i, row := range shown {
			if err := c.verifyTable(ctx, tables[i], row[1], facts); err != nil {
				return err
			}
		}
		tables = tables[len(shown):]
	}
	return nil
}

var nextNumber = engine.LazyRegexp(` AUTO_INCREMENT=\d+`)

// verifyTable reads information_schema, which is slow, only when the server has shown a new definition, or none.
func (c *conn) verifyTable(ctx context.Context, table *engine.Table, shown string, facts *catalogFacts) error {
	if facts.tables[table].counts {
		shown = nextNumber().ReplaceAllString(shown, "")
	}
	if verified, _ := facts.verified.Load(table); shown != "" && verified == shown {
		return nil
	}
	now, err := c.load(ctx, scope(table.QualifiedName()))
	if err != nil {
		return err
	}
	if current := now.Table(table.QualifiedName()); current == nil || !bytes.Equal(factsOf(now).tables[current].shape, facts.tables[table].shape) {
		c.trusted = trust{}
		return engine.ErrStale
	}
	facts.verified.Store(table, shown)
	return nil
}
