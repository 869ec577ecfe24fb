package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// errUnverified is the error of a check that cannot tell. The next one of that table will look closer.
var errUnverified = errors.New("a table may have changed")

// verify fails with ErrStale if what a statement was judged on has changed. The servers keep no version of a schema, so it checks
// each table. Before that it locks the tables against change until the transaction ends.
func (c *conn) verify(ctx context.Context, basis engine.Basis) error {
	for {
		checks, err := c.checksOf(basis)
		if err == nil && checks != nil {
			err = c.sendAsides(ctx, checks...)
		}
		if err == nil {
			return c.verifyFunctions(ctx, basis)
		}
		if !errors.Is(err, errUnverified) {
			return err
		}
	}
}

// verifyOnTheWay is verify, but where there are gates it leaves the checks to go ahead of the next query. That may then fail with
// errUnverified, or ErrStale, and none of its rows or errors are told.
func (c *conn) verifyOnTheWay(ctx context.Context, basis engine.Basis) (err error) {
	facts := factsOf(basis.Catalog)
	lacksGate := func(table *engine.Table) bool {
		return facts.tables[table] != nil && !hasGate(table, facts.tables[table])
	}
	if c.mark != "" || callsAnyStored(basis) || slices.ContainsFunc(tablesOf(basis), lacksGate) {
		return c.verify(ctx, basis)
	}
	c.ahead, err = c.checksOf(basis)
	return err
}

func tablesOf(basis engine.Basis) []*engine.Table {
	var named []*engine.Table
	for _, resolution := range basis.Names {
		named = append(named, resolution.Table)
	}
	return engine.Union(slices.Clone(basis.Tables), named)
}

func (c *conn) checksOf(basis engine.Basis) (checks []aside, err error) {
	if c.mark != "" {
		checks = append(checks, c.markCheck())
	}
	if basis.WithReferrers {
		if !c.lease.isFor(basis.Catalog) {
			return nil, engine.ErrStale
		}
		checks = append(checks, c.leaseChecks()...)
	}
	// The catalog has other tables too, which are built in or which the account cannot see.
	facts := factsOf(basis.Catalog)
	tables := slices.DeleteFunc(tablesOf(basis), func(table *engine.Table) bool { return facts.tables[table] == nil })
	for _, table := range tables {
		if slices.ContainsFunc(basis.Names, func(resolution engine.Resolution) bool { return resolution.Table == table }) {
			checks = append(checks, c.locking(table, facts.tables[table]))
		}
	}
	if basis.WithTriggers && slices.ContainsFunc(tables, assumesReversibleTriggers) {
		checks = append(checks, c.allTablesRollBack())
	}
	clear(c.nextIDs)
	for _, table := range tables {
		if basis.WithTriggers {
			checks = append(checks, c.writeGates(table, facts.tables[table])...)
		}
		checks = append(checks, c.definitionChecks(table, facts.tables[table])...)
	}
	return checks, nil
}

// definitionChecks compare a table's SHOW CREATE TABLE with the last. Only if there is none do they read information_schema, which is slow.
func (c *conn) definitionChecks(table *engine.Table, facts *tableFacts) []aside {
	shownIn := func(rows engine.Rows) string {
		if len(rows) == 0 {
			return ""
		}
		return c.withoutNextID(rows[0][1], table, facts)
	}
	doubt := func() error {
		facts.definition.Store(nil)
		return errUnverified
	}
	if verified := facts.verified(); verified != "" {
		return []aside{{sql: showCreate(table), width: 2, rejected: doubt, take: func(rows engine.Rows) error {
			if shownIn(rows) != verified {
				return doubt()
			}
			return nil
		}}}
	}
	var shown engine.Rows
	show := keeping(&shown, 2, showCreate(table))
	show.rejected = tolerate // an account with rights on only some columns is denied it
	now := c.newLoader()
	compare := aside{sql: "DO 0", take: func(engine.Rows) error {
		current := now.catalog.Table(table.QualifiedName())
		if current == nil || !bytes.Equal(now.tables[current].fingerprint, facts.fingerprint) {
			return c.markStale()
		}
		facts.definition.Store(new(shownIn(shown)))
		return nil
	}}
	return slices.Concat([]aside{show}, now.fingerprinting(table, facts.partitioned), []aside{compare})
}

func showCreate(table *engine.Table) string {
	return "SHOW CREATE TABLE " + Syntax.QuoteIn(table.Schema, table.Name)
}

var autoIncrementOption = lazy.Regexp(`(?m)^(\) ENGINE=\w+) AUTO_INCREMENT=(\d+)`)

// withoutNextID takes the one thing out of a definition that rows change, and notes it.
func (c *conn) withoutNextID(definition string, table *engine.Table, facts *tableFacts) string {
	options := strings.Index(definition, "\n) ENGINE=")
	if facts.autoIncrement == nil || options < 0 {
		return definition
	}
	match := autoIncrementOption().FindStringSubmatch(definition[options:])
	if match == nil {
		return definition
	}
	c.nextIDs[table], _ = strconv.ParseFloat(match[2], 64)
	return strings.Replace(definition, match[0], match[1], 1)
}

// callsAnyStored is true as well of a function that only --allow-function lets run.
func callsAnyStored(basis engine.Basis) bool {
	return slices.ContainsFunc(basis.Calls, func(call engine.Call) bool { return len(basis.Catalog.Functions(call)) > 0 })
}

// verifyFunctions checks the whole catalog if a statement calls a stored function, which may read any table.
func (c *conn) verifyFunctions(ctx context.Context, basis engine.Basis) error {
	readsAnything := func(function *engine.Function) bool { return function.Access == engine.ReadsAnything }
	isStored := func(call engine.Call) bool { return slices.ContainsFunc(basis.Catalog.Functions(call), readsAnything) }
	if !slices.ContainsFunc(basis.Calls, isStored) {
		return nil
	}
	now, err := c.Catalog(ctx, basis.Catalog)
	if err == nil && now != basis.Catalog {
		return engine.ErrStale
	}
	return err
}

// markStale returns ErrStale, and makes the next call of Catalog read a new one.
func (c *conn) markStale() error {
	c.lease = catalogLease{}
	return engine.ErrStale
}
