package native

import (
	"slices"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// A Statement is one prepared statement.
type Statement struct {
	handle duck.PreparedStatement
	sql    string
}

// Prepare fails if sql holds more than one statement.
func (c *Conn) Prepare(sql string) (*Statement, error) {
	st := &Statement{sql: sql}
	state := duck.Prepare(c.handle, sql, &st.handle)
	if state != duck.StateSuccess {
		err := failure(duck.PrepareError(st.handle), sql)
		st.Close()
		return nil, err
	}
	return st, nil
}

// Close frees the statement.
func (st *Statement) Close() { duck.DestroyPrepare(&st.handle) }

// isAny reports whether DuckDB takes the statement for one of the types.
func (st *Statement) isAny(types []duck.StatementType) bool {
	return slices.Contains(types, duck.PreparedStatementType(st.handle))
}

// Run feeds a sink with the rows of a statement of our own.
func (st *Statement) Run(params []engine.Value, sink engine.Sink) error {
	res, err := st.start(params)
	if err != nil {
		return err
	}
	defer res.close()
	return res.feed(sink)
}

// start begins to run one statement, which must be of one of the types if any are given.
// DuckDB plans a prepared statement twice. So if atOnce vouches for the type and for the size of the result, it is not prepared.
func (c *Conn) start(sql string, params []engine.Value, atOnce bool, types []duck.StatementType) (*result, error) {
	if atOnce && len(params) == 0 && c.isOneStatement(sql) {
		res := &result{handle: new(duck.Result), sql: sql}
		return res.started(duck.Query(c.handle, sql, res.handle))
	}
	st, err := c.Prepare(sql)
	if err != nil {
		return nil, err
	}
	if types != nil && !st.isAny(types) {
		st.Close()
		return nil, NotARead()
	}
	res, err := st.start(params)
	if err != nil {
		st.Close()
		return nil, err
	}
	res.statement = st
	return res, nil
}

func (c *Conn) isOneStatement(sql string) bool {
	var statements duck.ExtractedStatements
	defer duck.DestroyExtracted(&statements)
	return duck.ExtractStatements(c.handle, sql, &statements) == 1
}

// start begins to execute the statement.
func (st *Statement) start(params []engine.Value) (*result, error) {
	for i, param := range params {
		if err := st.bind(duck.IdxT(i+1), param); err != nil {
			return nil, err
		}
	}
	res := &result{handle: new(duck.Result), sql: st.sql}
	return res.started(duck.ExecutePreparedStreaming(st.handle, res.handle))
}

// bind gives a value to a parameter, counted from 1.
func (st *Statement) bind(number duck.IdxT, param engine.Value) error {
	value := newParameter(param, duck.ParamLogicalType(st.handle, number))
	defer duck.DestroyValue(&value)
	if value.Ptr == nil || duck.BindValue(st.handle, number, value) != duck.StateSuccess {
		return engine.Errorf(engine.InvalidArgument, "parameter %d does not fit the type of its place", number)
	}
	return nil
}
