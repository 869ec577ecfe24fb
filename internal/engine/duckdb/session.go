package duckdb

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// A session is one connection to an instance. It uses DuckDB's C interface
// directly, since the database/sql driver holds a whole result in memory and converts its values.
type session struct {
	conn duck.Connection
}

func (in *instance) connect() (*session, error) {
	s := &session{}
	if duck.Connect(in.db, &s.conn) != duck.StateSuccess {
		return nil, engine.Errorf(engine.Unavailable, "cannot connect to DuckDB")
	}
	if err := s.exec(context.Background(), "SET errors_as_json = true"); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() { duck.Disconnect(&s.conn) }

// interruptible runs work, and interrupts it when ctx ends.
func (s *session) interruptible(ctx context.Context, work func() error) error {
	stop := engine.KeepInterrupting(ctx, func() { duck.Interrupt(s.conn) })
	err := work()
	if stop(); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// exec runs a script of our own.
func (s *session) exec(ctx context.Context, script string) error {
	return s.interruptible(ctx, func() error {
		var result duck.Result
		defer duck.DestroyResult(&result)
		if duck.Query(s.conn, script, &result) != duck.StateSuccess {
			return failure(duck.ResultError(&result), "")
		}
		return nil
	})
}

// rows runs a query of our own, whose parameters are text.
func (s *session) rows(ctx context.Context, sql string, params ...string) (rows engine.Rows, err error) {
	err = s.interruptible(ctx, func() error {
		statement, err := s.prepare(sql)
		if err != nil {
			return err
		}
		defer statement.close()
		values := make([]engine.Value, len(params))
		for i, param := range params {
			values[i] = engine.TextValue(param)
		}
		return statement.run(values, &rows)
	})
	return rows, err
}

type statement struct {
	prepared duck.PreparedStatement
	sql      string
}

// prepare fails if sql holds more than one statement.
func (s *session) prepare(sql string) (*statement, error) {
	st := &statement{sql: sql}
	if duck.Prepare(s.conn, sql, &st.prepared) != duck.StateSuccess {
		defer st.close()
		return nil, failure(duck.PrepareError(st.prepared), sql)
	}
	return st, nil
}

func (st *statement) close() { duck.DestroyPrepare(&st.prepared) }

// start begins to execute the statement. Rows are made as they are fetched from the result, which must be destroyed.
func (st *statement) start(params []engine.Value) (*duck.Result, error) {
	for i, param := range params {
		value := newParameter(param, st.takesText(duck.IdxT(i+1)))
		state := duck.BindValue(st.prepared, duck.IdxT(i+1), value)
		duck.DestroyValue(&value)
		if state != duck.StateSuccess {
			return nil, engine.Errorf(engine.InvalidArgument, "parameter %d cannot be bound", i+1)
		}
	}
	result := new(duck.Result)
	if duck.ExecutePreparedStreaming(st.prepared, result) != duck.StateSuccess {
		defer duck.DestroyResult(result)
		return nil, failure(duck.ResultError(result), st.sql)
	}
	return result, nil
}

// run feeds a sink with the result of a statement of our own.
func (st *statement) run(params []engine.Value, sink engine.Sink) error {
	result, err := st.start(params)
	if err != nil {
		return err
	}
	defer duck.DestroyResult(result)
	_, types := describeResult(result)
	return st.fetch(result, types, sink)
}

func (st *statement) fetch(result *duck.Result, types []*dataType, sink engine.Sink) error {
	var d decoder
	for {
		chunk := duck.FetchChunk(*result)
		if chunk.Ptr == nil {
			if message := duck.ResultError(result); message != "" {
				return failure(message, st.sql)
			}
			return nil
		}
		more, err := d.feed(chunk, types, sink)
		if duck.DestroyDataChunk(&chunk); !more {
			return err
		}
	}
}

func (st *statement) takesText(parameter duck.IdxT) bool {
	return duck.ParamType(st.prepared, parameter) == duck.TypeVarchar
}

// exactFloatDigits is how many digits always survive a trip through a double.
const exactFloatDigits = 15

// newParameter makes a value that must be destroyed. Text is cast to whatever type its place needs, as a literal would be.
func newParameter(param engine.Value, asText bool) duck.Value {
	text := param.String()
	switch {
	case param.Kind == engine.Null:
		return duck.CreateNullValue()
	case param.Kind == engine.Bool:
		return duck.CreateBool(param.Int != 0)
	case param.Kind == engine.Integer:
		return duck.CreateInt64(param.Int)
	case param.Kind == engine.Number && len(text) <= exactFloatDigits+len("."):
		float, _ := strconv.ParseFloat(text, 64) // out of range is infinite
		return duck.CreateDouble(float)
	case param.Kind == engine.JSON && text[0] == '[' && !asText:
		return newList(param.Bytes)
	default:
		return duck.CreateVarcharLength(text, duck.IdxT(len(text)))
	}
}

// newList makes a list of the narrowest type that holds all the items of a JSON array.
func newList(array []byte) duck.Value {
	var items []json.RawMessage
	_ = json.Unmarshal(array, &items) // a parameter is valid JSON
	values, kinds := make([]duck.Value, len(items)), map[engine.ValueKind]bool{}
	for i, item := range items {
		param := engine.ParameterValue(item)
		if param.Kind == engine.Number && !strings.ContainsAny(param.String(), ".eE") {
			param.Kind = engine.Text
		}
		values[i], kinds[param.Kind] = newParameter(param, true), true
		defer duck.DestroyValue(&values[i])
	}
	element := duck.TypeBigInt
	switch {
	case kinds[engine.Text] || kinds[engine.JSON]:
		element = duck.TypeVarchar
	case kinds[engine.Number]:
		element = duck.TypeDouble
	case kinds[engine.Bool] && !kinds[engine.Integer]:
		element = duck.TypeBoolean
	}
	elementType := duck.CreateLogicalType(element)
	defer duck.DestroyLogicalType(&elementType)
	return duck.CreateListValue(elementType, values)
}
