package native

import (
	"slices"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// A result is that of a statement under way. Its rows are made as they are fetched.
type result struct {
	handle  *duck.Result
	sql     string
	columns []engine.ResultColumn
	types   []*dataType
	// statement, if set, is closed with it.
	statement *Statement
}

// close may be called more than once.
func (r *result) close() {
	duck.DestroyResult(r.handle)
	if r.statement != nil {
		r.statement.Close()
		r.statement = nil
	}
}

// started takes the state in which DuckDB has left the handle.
func (r *result) started(state duck.State) (*result, error) {
	if state != duck.StateSuccess {
		defer r.close()
		return nil, failure(duck.ResultError(r.handle), r.sql)
	}
	r.describe()
	return r, nil
}

// describe fills in the columns and their types.
func (r *result) describe() {
	count := duck.ColumnCount(r.handle)
	r.columns = make([]engine.ResultColumn, count)
	r.types = make([]*dataType, count)
	for i := range count {
		r.types[i] = describeType(duck.ColumnLogicalType(r.handle, i))
		r.columns[i] = engine.ResultColumn{Name: duck.ColumnName(r.handle, i), Type: r.types[i].name}
	}
}

// opaque reports whether some column has a type whose values cannot be read.
func (r *result) opaque() bool { return slices.ContainsFunc(r.types, (*dataType).opaque) }

// feed gives a sink the rows, for as long as it wants more.
func (r *result) feed(sink engine.Sink) error {
	var d decoder
	for {
		chunk := duck.FetchChunk(*r.handle)
		if chunk.Ptr == nil {
			break
		}
		more, err := d.feed(chunk, r.types, sink)
		duck.DestroyDataChunk(&chunk)
		if !more {
			return err
		}
	}
	if message := duck.ResultError(r.handle); message != "" {
		return failure(message, r.sql)
	}
	return nil
}
