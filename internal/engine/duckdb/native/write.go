package native

import (
	"strconv"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// Write runs one statement that changes rows, and counts them. The sink gets what RETURNING gives.
func (c *Conn) Write(sql string, params []engine.Value, sink engine.Sink) (affected int64, err error) {
	res, err := c.start(sql, params, true, nil)
	if err != nil {
		return 0, err
	}
	defer res.close()
	if duck.ResultReturnType(*res.handle) == duck.ResultTypeChangedRows {
		var count engine.Rows
		if err := res.feed(&count); err != nil {
			return 0, err
		}
		return strconv.ParseInt(count[0][0], 10, 64)
	}
	if res.opaque() {
		return 0, engine.Errorf(engine.SQLError, "RETURNING cannot give a VARIANT or a GEOMETRY").WithHint("Cast it to JSON or VARCHAR.")
	}
	sink.Columns(res.columns)
	counter := &rowCounter{Sink: sink}
	err = res.feed(counter)
	return counter.rows, err
}

// A rowCounter counts the rows on their way to a sink.
type rowCounter struct {
	engine.Sink
	rows int64
}

func (c *rowCounter) Row(row []engine.Value) bool {
	c.rows++
	return c.Sink.Row(row)
}

// changeTypes are all that a step of a schema change may be. They are a second guard, should our own reading of the DDL be wrong.
var changeTypes = []duck.StatementType{
	duck.StatementTypeInsert, duck.StatementTypeUpdate, duck.StatementTypeDelete, duck.StatementTypeMergeInto,
	duck.StatementTypeCreate, duck.StatementTypeAlter, duck.StatementTypeDrop,
}

// Alter runs one schema change, which DuckDB may expand into several steps.
func (c *Conn) Alter(sql string) error {
	var steps duck.ExtractedStatements
	defer duck.DestroyExtracted(&steps)
	count := duck.ExtractStatements(c.handle, sql, &steps)
	if count == 0 {
		return failure(duck.ExtractStatementsError(steps), sql)
	}
	for i := range count {
		if err := c.runStep(sql, steps, i); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conn) runStep(sql string, steps duck.ExtractedStatements, index duck.IdxT) error {
	st := &Statement{sql: sql}
	defer st.Close()
	state := duck.PrepareExtractedStatement(c.handle, steps, index, &st.handle)
	if state != duck.StateSuccess {
		return failure(duck.PrepareError(st.handle), sql)
	}
	if !st.isAny(changeTypes) {
		return engine.Errorf(engine.StatementRefused, "DuckDB does not take this for a plain schema change")
	}
	return st.Run(nil, new(engine.Rows))
}
