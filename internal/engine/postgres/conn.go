package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
)

// idle is the transaction status outside a transaction.
const idle = 'I'

type conn struct {
	pg *pgconn.PgConn
	// pooled is true behind a pooler, where nothing may be left in the session.
	pooled   bool
	settings step
	// writing is true within the transaction of a write.
	writing bool
	// prepared holds our own routine statements by their SQL.
	prepared     map[string]*pgconn.StatementDescription
	preparations int
	decoder      decoder
	sighted      sighting
}

func (c *conn) Usable() bool { return !c.pg.IsClosed() && c.pg.TxStatus() == idle }

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	_ = c.pg.Close(ctx) // the socket is closed whether or not the goodbye gets through
}

// Read parses the statement before it checks the basis: parsing takes the locks
// that keep the tables as the check finds them, and nothing has run by then.
func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	facts := factsOf(read.Basis.Catalog)
	args, err := c.arguments(ctx, read.SQL, read.Params, facts)
	if err != nil {
		return err
	}
	rows := &rowFeed{conn: c, facts: facts, sink: sink}
	err = c.transact(ctx, begin,
		step{sql: read.SQL, parsed: func(description *pgconn.StatementDescription) error { return rows.describe(description.Fields) }},
		facts.check(read.Basis),
		step{sql: read.SQL, reuse: true, args: args, row: rows.row},
		unlock,
	)
	if err != nil || !slices.ContainsFunc(rows.types, (*dataType).hasFields) {
		return err
	}
	// The names of a composite's fields came from the catalog, and are not part of any basis.
	version, err := c.version(ctx)
	if err == nil && version != read.Basis.Catalog.Version {
		return engine.ErrStale
	}
	return err
}

// A rowFeed gives one statement's result to a sink.
type rowFeed struct {
	*conn
	facts *facts
	sink  engine.Sink
	types []*dataType
}

func (f *rowFeed) describe(fields []pgconn.FieldDescription) error {
	columns := make([]engine.ResultColumn, len(fields))
	f.types = make([]*dataType, len(fields))
	for i, field := range fields {
		if f.types[i] = f.facts.types[field.DataTypeOID]; f.types[i] == nil {
			return engine.ErrStale
		}
		columns[i] = engine.ResultColumn{Name: field.Name, Type: f.types[i].name}
	}
	f.sink.Columns(columns)
	return nil
}

func (f *rowFeed) row(cells [][]byte) bool { return f.sink.Row(f.decoder.row(f.types, cells)) }

func (c *conn) Plan(ctx context.Context, read engine.Read) (string, error) {
	var rows engine.Rows
	read.SQL = "EXPLAIN " + read.SQL
	err := c.Read(ctx, read, &rows)
	return strings.Join(slices.Concat(rows...), "\n"), err
}

// arguments returns the parameters as text, which the server reads as whatever type each placeholder has.
// Only a JSON array needs that type first, in a round trip of its own: it may be meant as an array or as JSON.
func (c *conn) arguments(ctx context.Context, sql string, params []engine.Value, facts *facts) ([][]byte, error) {
	args := make([][]byte, len(params))
	var typeIDs []uint32
	for i, param := range params {
		if param.Kind == engine.Null {
			continue
		}
		args[i] = append([]byte{}, param.String()...)
		if param.Kind != engine.JSON || param.Bytes[0] != '[' {
			continue
		}
		if typeIDs == nil {
			err := c.transact(ctx, begin, step{sql: sql, parsed: func(description *pgconn.StatementDescription) error {
				typeIDs = description.ParamOIDs
				return nil
			}})
			if err != nil {
				return nil, err
			}
		}
		typ := facts.types[typeIDs[i]]
		if typ == nil {
			return nil, engine.ErrStale
		}
		if typ = typ.underlying(); typ.form == arrayForm {
			args[i] = appendArrayParameter(nil, param.Bytes, typ.element.underlying(), maxDimensions)
		}
	}
	return args, nil
}
