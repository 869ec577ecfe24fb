package duckdb

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// A writableDatabase is a DuckDB file. Data files are never written.
type writableDatabase struct {
	*database
}

type writer struct {
	*conn
}

func (d writableDatabase) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(ctx)
	return writer{c}, err
}

func (w writer) Begin(ctx context.Context) error {
	err := w.exec(ctx, "BEGIN")
	if w.writing = err == nil; !w.writing {
		w.Rollback()
	}
	return err
}

const sequencesSQL = "SELECT list(last_value ORDER BY sequence_oid)::VARCHAR FROM system.main.duckdb_sequences() WHERE last_value IS NOT NULL"

func (w writer) Exec(ctx context.Context, batch engine.Batch, sink engine.Sink) (tally engine.Tally, err error) {
	if err := w.checkBasis(batch.Basis); err != nil {
		return tally, err
	}
	var before, after engine.Rows
	if batch.Dry {
		if before, err = w.rows(ctx, sequencesSQL); err != nil {
			return tally, err
		}
	}
	err = w.interruptible(ctx, func() error {
		for _, statement := range batch.Statements {
			w.schemaChanged = w.schemaChanged || statement.Facts.Effect == engine.ChangesSchema
			sql, actions := withActions(statement, batch.Basis.Catalog, sink)
			statement.SQL = sql
			affected, err := w.write(statement, actions)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			tally.Affected = append(tally.Affected, affected)
			// Of an upsert, only the table's growth tells.
			if facts := statement.Facts; facts.Does(engine.Update, engine.Delete) && facts.Verb != "INSERT" {
				tally.Overwritten += affected - actions.inserted
			}
		}
		return nil
	})
	if err == nil && batch.Dry {
		after, err = w.rows(ctx, sequencesSQL)
		tally.UsedSequence = !slices.EqualFunc(before, after, slices.Equal)
	}
	return tally, err
}

// writeTypes keeps a statement that our own reading of DDL has mistaken from being anything but a plain change.
var writeTypes = []duck.StatementType{
	duck.StatementTypeInsert, duck.StatementTypeUpdate, duck.StatementTypeDelete, duck.StatementTypeMergeInto,
	duck.StatementTypeCreate, duck.StatementTypeAlter, duck.StatementTypeDrop,
}

func (w writer) write(statement engine.Write, sink engine.Sink) (affected int64, err error) {
	if statement.Facts.Effect == engine.ChangesSchema {
		return 0, w.alter(statement.SQL)
	}
	st, err := w.prepare(statement.SQL)
	if err != nil {
		return 0, err
	}
	defer st.close()
	result, err := st.start(statement.Params)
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
func (w writer) alter(sql string) error {
	var steps duck.ExtractedStatements
	defer duck.DestroyExtracted(&steps)
	count := duck.ExtractStatements(w.session.conn, sql, &steps)
	if count == 0 {
		return failure(duck.ExtractStatementsError(steps), sql)
	}
	for i := range count {
		st := &statement{sql: sql}
		defer st.close()
		if duck.PrepareExtractedStatement(w.session.conn, steps, i, &st.prepared) != duck.StateSuccess {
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

func (w writer) Commit(context.Context) error {
	defer w.Rollback()
	if !w.schemaChanged {
		return w.exec(context.Background(), "COMMIT")
	}
	// No reader may take the new schema for the old.
	w.opening.schema.Lock()
	defer w.opening.schema.Unlock()
	w.opening.schemaChanges++
	return w.exec(context.Background(), "COMMIT")
}

func (w writer) Rollback() {
	// It fails if there is no transaction any more, which is as good.
	_ = w.exec(context.Background(), "ROLLBACK")
	w.writing, w.schemaChanged = false, false
}
