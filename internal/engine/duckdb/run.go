package duckdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// read runs one statement that DuckDB itself must judge not to write.
func (n *native) read(sql string, params []engine.Value, sink engine.Sink) error {
	if err := n.refuseCopy(sql, params); err != nil {
		return err
	}
	return n.stream(sql, params, nil, sink)
}

var errNotARead = engine.Error{Code: engine.StatementRefused, Message: "DuckDB does not take this for a read"}

// refuseCopy has DuckDB's planner look for a COPY, which can hide in a WITH. Neither
// a read-only transaction nor the confinement stops one from overwriting the very files that are served.
func (n *native) refuseCopy(sql string, params []engine.Value) error {
	if !strings.Contains(engine.LowerASCII(sql), "copy") {
		return nil
	}
	_, start := peelExplain(sql, 0)
	var plan engine.Rows
	if err := n.stream(planPrefix+sql[start:], params, nil, &plan); err != nil {
		return shift(err, start-len(planPrefix))
	}
	if copyOperator().MatchString(plan[0][1]) {
		return new(errNotARead)
	}
	return nil
}

// stream runs a query. columns, if given, stand in for those that the result reports.
func (n *native) stream(sql string, params []engine.Value, columns []engine.ResultColumn, sink engine.Sink) error {
	st, err := n.prepare(sql)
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
		return n.stream(withReadableTypes(sql, types), params, reported, sink)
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

// writeTypes keeps a statement that our own reading of DDL has mistaken from being anything but a plain change.
var writeTypes = []duck.StatementType{
	duck.StatementTypeInsert, duck.StatementTypeUpdate, duck.StatementTypeDelete, duck.StatementTypeMergeInto,
	duck.StatementTypeCreate, duck.StatementTypeAlter, duck.StatementTypeDrop,
}

// write runs one statement that changes rows.
func (n *native) write(sql string, params []engine.Value, sink engine.Sink) (affected int64, err error) {
	st, err := n.prepare(sql)
	if err != nil {
		return 0, err
	}
	defer st.close()
	result, err := st.start(params)
	if err != nil {
		return 0, err
	}
	defer duck.DestroyResult(result)
	columns, types := describeResult(result)
	if duck.ResultReturnType(*result) == duck.ResultTypeChangedRows {
		var count engine.Rows
		if err := st.fetch(result, types, &count); err != nil {
			return 0, err
		}
		return strconv.ParseInt(count[0][0], 10, 64)
	}
	if slices.ContainsFunc(types, (*dataType).opaque) {
		return 0, engine.Errorf(engine.SQLError, "RETURNING cannot give a VARIANT or a GEOMETRY").WithHint("Cast it to JSON or VARCHAR.")
	}
	sink.Columns(columns)
	counter := &rowCounter{Sink: sink}
	err = st.fetch(result, types, counter)
	return counter.rows, err
}

// alter runs one schema change, which DuckDB may expand into several steps.
func (n *native) alter(sql string) error {
	var steps duck.ExtractedStatements
	defer duck.DestroyExtracted(&steps)
	count := duck.ExtractStatements(n.conn, sql, &steps)
	if count == 0 {
		return failure(duck.ExtractStatementsError(steps), sql)
	}
	for i := range count {
		st := &statement{sql: sql}
		defer st.close()
		if duck.PrepareExtractedStatement(n.conn, steps, i, &st.prepared) != duck.StateSuccess {
			return failure(duck.PrepareError(st.prepared), sql)
		}
		if !slices.Contains(writeTypes, duck.PreparedStatementType(st.prepared)) {
			return engine.Errorf(engine.StatementRefused, "DuckDB does not take this for a plain schema change")
		}
		if err := st.run(nil, new(engine.Rows)); err != nil {
			return err
		}
	}
	return nil
}

type rowCounter struct {
	engine.Sink
	rows int64
}

func (c *rowCounter) Row(row []engine.Value) bool {
	c.rows++
	return c.Sink.Row(row)
}
