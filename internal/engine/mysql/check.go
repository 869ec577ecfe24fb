package mysql

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"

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
	for _, table := range tables {
		if err := c.verifyTable(ctx, table, factsOf(basis.Catalog)); err != nil {
			return err
		}
	}
	return nil
}

var nextNumber = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// verifyTable reads information_schema, which is slow, only when SHOW CREATE TABLE says something new or is denied.
func (c *conn) verifyTable(ctx context.Context, table *engine.Table, facts *catalogFacts) error {
	if facts.tables[table] == nil {
		return nil // it is built in, or out of sight
	}
	var shown string
	rows, err := c.rows(ctx, "SHOW CREATE TABLE "+Syntax.Quote(table.Schema)+"."+Syntax.Quote(table.Name))
	if failure, ok := errors.AsType[*engine.Error](err); err == nil {
		if shown = rows[0][1]; facts.tables[table].counts {
			shown = nextNumber.ReplaceAllString(shown, "")
		}
		if verified, _ := facts.verified.Load(table); verified == shown {
			return nil
		}
	} else if !ok || failure.Transient || failure.Code == engine.Busy {
		return err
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
