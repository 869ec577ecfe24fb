package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// Read checks the basis and runs the statement in one transaction, whose locks keep the tables as the check finds them.
func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	defer c.rollBackLater()
	q := c.bindRead(read)
	q.last = true
	verify := c.verifyOnTheWay
	for {
		c.awaitRollback()
		c.filled = q.variables()
		q.behind = c.ending("ROLLBACK")
		c.transaction = wantedTransaction
		err := verify(ctx, read.Basis)
		if err == nil {
			err = c.read(ctx, q, sink)
		}
		switch {
		case errors.Is(err, errUnverified):
			verify = c.verify
		case errors.Is(err, errRoundedFloat):
			q.binary = true
		default:
			return err
		}
		c.rollBack()
	}
}

// selectsAll matches what may stand for all the columns of a table.
var selectsAll = lazy.Regexp(`(?:select|distinct|all|returning|[,.])\s*\*|\btable\b`)

// typesVariables is the first MySQL to give a number that came through a variable as a number, and not as bytes.
var typesVariables = release{8, 0, 22}

// bindRead expects a FLOAT where a statement may name a column of that type, or casts to it.
func (c *conn) bindRead(read engine.Read) query {
	q := c.bind(read.SQL, read.Params, read.Facts, read.Basis.Catalog)
	q.catalog = read.Basis.Catalog
	for _, resolution := range read.Basis.Names {
		q.tables = append(q.tables, resolution.Table)
	}
	sql := strings.ToLower(read.SQL)
	mistypes := len(q.params) > 0 && !c.mariaDB && c.release.before(typesVariables)
	q.binary = mistypes || strings.Contains(sql, "float") || q.hasColumn(func(_ *engine.Table, column engine.Column) bool {
		return isFloat(column) && (strings.Contains(sql, strings.ToLower(column.Name)) || selectsAll().MatchString(sql))
	})
	return q
}

func isFloat(column engine.Column) bool { return strings.HasPrefix(column.Type, "float") }

func (q query) hasColumn(suits func(*engine.Table, engine.Column) bool) bool {
	return slices.ContainsFunc(q.tables, func(table *engine.Table) bool {
		return slices.ContainsFunc(table.Columns, func(column engine.Column) bool { return suits(table, column) })
	})
}

func (c *conn) read(ctx context.Context, q query, sink engine.Sink) error {
	// Without the LIMIT, ProxySQL may answer by itself that there are none.
	var warnings engine.Rows
	showWarnings := keeping(&warnings, 3, "SHOW WARNINGS LIMIT 65535")
	computes := strings.Contains(q.sql, "(")
	if computes {
		q.behind = slices.Concat([]aside{showWarnings}, q.behind)
	}
	watched := &longNullWatcher{sink: sink}
	err := c.query(ctx, q, watched)
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Code == engine.SQLError {
		failure.BasisHeld = true // a new catalog can take seconds
	}
	if err != nil || !watched.seen || !computes {
		return err
	}
	if warnings == nil && c.transaction == openTransaction && c.Usable() {
		err = c.sendAsides(ctx, showWarnings)
	}
	return cmp.Or(overflowIn(warnings), err)
}

// A longNullWatcher is a Sink that passes all on, and notes a NULL in a column of a long type.
// A server sends such a NULL, with a warning, for a computed value that is longer than max_allowed_packet.
type longNullWatcher struct {
	sink engine.Sink
	// long holds the places of the long columns.
	long []int
	seen bool
}

func (l *longNullWatcher) Columns(columns []engine.ResultColumn) {
	for i, column := range columns {
		if strings.HasPrefix(column.Type, "long") || column.Type == "mediumtext" || column.Type == "mediumblob" {
			l.long = append(l.long, i)
		}
	}
	l.sink.Columns(columns)
}

func (l *longNullWatcher) Row(row []engine.Value) bool {
	l.seen = l.seen || slices.ContainsFunc(l.long, func(i int) bool { return row[i].Kind == engine.Null })
	return l.sink.Row(row)
}

// overflowIn fails if a warning tells of a value that was longer than max_allowed_packet.
func overflowIn(warnings engine.Rows) error {
	for _, warning := range warnings {
		if warning[1] == packetOverflowed {
			return engine.Errorf(engine.SQLError, "%s", warning[2]).WithHint("Compute a shorter value.")
		}
	}
	return nil
}

func holdsBits(table *engine.Table, column engine.Column) bool {
	return strings.HasPrefix(column.Type, "bit") && table.Kind == ""
}

// holdsJSON reports whether a MariaDB column is JSON, which there is a longtext with a check.
// It looks for the check in SHOW CREATE TABLE, since information_schema shows none to an account that has only SELECT.
func (q query) holdsJSON(table *engine.Table, column engine.Column) bool {
	facts := factsOf(q.catalog)
	if column.Type != "longtext" || facts.tables[table] == nil {
		return facts.mariaDB && column.Type == "json"
	}
	return facts.mariaDB && strings.Contains(facts.tables[table].verified(), "CHECK (json_valid("+Syntax.Quote(column.Name)+"))")
}
