package postgres

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
)

// idle is the transaction status outside a transaction.
const idle = 'I'

type conn struct {
	pg *pgconn.PgConn
	// pooled is true behind a pooler, where nothing may be left in the session.
	pooled bool
	// backend is the server's process. Behind a pooler it is known only within a write.
	backend  atomic.Int64
	settings step
	// writable is true when the catalog must tell what only a write needs.
	writable bool
	// tracksCounts is track_counts, as it was on connecting or when the latest write began.
	tracksCounts bool
	// inTransaction is true within that of a write or of a forecast, which other steps then join.
	inTransaction bool
	// unbegun holds the steps that start that transaction, until the server has answered them.
	unbegun []step
	user    string
	// prepared holds the statements of the steps marked keepPrepared, by their SQL.
	prepared     map[string]*pgconn.StatementDescription
	preparations int
	decoder      decoder
	lastVersion  versionReading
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
	run, err := c.bind(ctx, read.SQL, read.Params, facts)
	if err != nil {
		return err
	}
	rows := &rowFeed{decoder: &c.decoder, facts: facts, sink: sink}
	parse := step{sql: read.SQL, argTypes: run.argTypes, parsed: func(description *pgconn.StatementDescription) error {
		return rows.describe(description.Fields)
	}}
	run.reuse = true
	run.row = rows.row
	steps := []step{parse, facts.check(read.Basis), run}
	if facts.mayTakeLocks(read.Basis) {
		steps = append(steps, unlock)
	}
	if read.Probe {
		steps = slices.Insert(steps, 0, tuneForProbe)
	}
	err = c.transact(ctx, begin, steps...)
	if err != nil || !slices.ContainsFunc(rows.types, (*dataType).hasFields) {
		return err
	}
	// The names of a composite's fields came from the catalog, and are not part of any basis.
	version, err := c.version(ctx)
	if err != nil {
		return err
	}
	if version != read.Basis.Catalog.Version {
		return engine.ErrStale
	}
	return nil
}

// mayTakeLocks is false if a read can run nothing but pure functions: none in a view, a policy or an index, and none behind an operator or a cast.
func (f *facts) mayTakeLocks(basis engine.Basis) bool {
	isImpure := func(call engine.Call) bool { return len(basis.Catalog.Functions(call)) > 0 }
	hasCode := func(name engine.Resolution) bool { return name.Table.Kind != "" || name.Table.Entangled }
	runsUnnamed := len(f.implementations) > 0 || f.hasDoubtfulImmutable
	return runsUnnamed || slices.ContainsFunc(basis.Calls, isImpure) || slices.ContainsFunc(basis.Names, hasCode)
}

// A rowFeed gives one statement's result to a sink.
type rowFeed struct {
	decoder *decoder
	facts   *facts
	sink    engine.Sink
	types   []*dataType
}

func (f *rowFeed) describe(fields []pgconn.FieldDescription) error {
	columns := make([]engine.ResultColumn, len(fields))
	f.types = make([]*dataType, len(fields))
	for i, field := range fields {
		f.types[i] = f.facts.types[field.DataTypeOID]
		if f.types[i] == nil {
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
