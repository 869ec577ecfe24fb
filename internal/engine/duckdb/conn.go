package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

type conn struct {
	*session
	database *database
	opening  *opening
	// begin and rollback are kept prepared, since parsing them would cost as much as a small query.
	begin, rollback *statement
	broken          bool
	// writing is true within the transaction of a write, and schemaChanged once that has changed the schema.
	writing, schemaChanged bool
}

func newConn(d *database, o *opening) (*conn, error) {
	s, err := o.connect()
	if err != nil {
		return nil, err
	}
	c := &conn{session: s, database: d, opening: o}
	if c.begin, err = s.prepare("BEGIN TRANSACTION READ ONLY"); err == nil {
		c.rollback, err = s.prepare("ROLLBACK")
	}
	if err == nil && d.Schema != "" && s.exec(context.Background(), "SET schema = "+sqltext.Literal(Syntax.Quote(d.Schema))) != nil {
		err = engine.Errorf(engine.SchemaMismatch, "--schema %s is not in the database", d.Schema)
	}
	if err != nil {
		c.disconnect()
		return nil, err
	}
	return c, nil
}

// Usable is false once a file has changed, since an instance is made for one version of its files.
func (c *conn) Usable() bool {
	now, err := c.database.source.look()
	return !c.broken && err == nil && c.database.serves(c.opening, now)
}

func (c *conn) Close() {
	c.disconnect()
	c.database.leave(c.opening)
}

func (c *conn) disconnect() {
	for _, st := range []*statement{c.begin, c.rollback} {
		if st != nil {
			st.close()
		}
	}
	c.close()
}

func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	if !c.writing {
		if err := c.begin.run(nil, new(engine.Rows)); err != nil {
			return err
		}
		defer func() { c.broken = c.rollback.run(nil, new(engine.Rows)) != nil }()
	}
	err := c.interruptible(ctx, func() error {
		if err := cmp.Or(c.checkBasis(read.Basis), c.refuseCopy(read)); err != nil {
			return err
		}
		return c.stream(read.SQL, read.Params, nil, sink)
	})
	// DuckDB takes its view of the catalog only as the query starts.
	return cmp.Or(c.checkBasis(read.Basis), err)
}

func (c *conn) checkBasis(basis engine.Basis) error {
	if basis.Catalog.Version != c.opening.version() {
		return engine.ErrStale
	}
	return nil
}

var errNotARead = engine.Error{Code: engine.StatementRefused, Message: "DuckDB does not take this for a read"}

// refuseCopy has DuckDB's planner look for a COPY, which can hide in a WITH. Neither
// a read-only transaction nor the confinement stops one from overwriting the very files that are served.
func (c *conn) refuseCopy(read engine.Read) error {
	if !strings.Contains(engine.LowerASCII(read.SQL), "copy") {
		return nil
	}
	_, start := peelExplain(read.SQL, 0)
	var plan engine.Rows
	if err := c.stream(planPrefix+read.SQL[start:], read.Params, nil, &plan); err != nil {
		return shift(err, start-len(planPrefix))
	}
	if copyOperator.MatchString(plan[0][1]) {
		return new(errNotARead)
	}
	return nil
}

// stream runs a query. columns, if given, stand in for those that the result reports.
func (c *conn) stream(sql string, params []engine.Value, columns []engine.ResultColumn, sink engine.Sink) error {
	st, err := c.prepare(sql)
	if err != nil {
		return err
	}
	defer st.close()
	if kind := duck.PreparedStatementType(st.prepared); kind != duck.StatementTypeSelect && kind != duck.StatementTypeExplain {
		return new(errNotARead)
	}
	result, err := st.start(params)
	if err != nil {
		return err
	}
	defer duck.DestroyResult(result)
	reported, types := describeResult(result)
	if columns == nil && slices.ContainsFunc(types, (*dataType).opaque) {
		// A connection can have only one result open.
		duck.DestroyResult(result)
		return c.stream(withReadableTypes(sql, types), params, reported, sink)
	}
	if columns == nil {
		columns = reported
	}
	sink.Columns(columns)
	return st.fetch(result, types, sink)
}

// withReadableTypes has DuckDB turn into JSON or text what its C interface cannot read.
func withReadableTypes(sql string, types []*dataType) string {
	columns := make([]string, len(types))
	for i, typ := range types {
		switch columns[i] = fmt.Sprint("#", i+1); {
		case typ.id == duck.TypeVariant || typ.opaque() && len(typ.children) > 0:
			columns[i] += "::JSON"
		case typ.opaque():
			columns[i] += "::VARCHAR"
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + sql + ")"
}
