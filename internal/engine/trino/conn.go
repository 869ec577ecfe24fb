package trino

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// A conn holds nothing between calls. The HTTP client keeps its sockets alive.
type conn struct {
	db *database
}

func (*conn) Usable() bool { return true }

func (*conn) Close() {}

func (*conn) Monitor() *engine.Monitor { return &engine.Monitor{} }

// Read checks the basis against what the server says that the statement has read, before it tells anything of it.
// The server does not say that of EXPLAIN or SHOW, so their tables are checked first, in the same transaction.
func (c *conn) Read(ctx context.Context, read engine.Read, sink engine.Sink) error {
	if err := c.checkSideTables(read); err != nil {
		return err
	}
	bound := bind(read)
	q := statement{sql: bound.SQL, sink: sink}
	check := &basisCheck{db: c.db, read: read}
	err := c.db.client.inTransaction(ctx, func(s *session) error {
		if Syntax.Next(read.SQL, 0).IsAny(queryStarts...) && read.Facts != nil && read.Facts.Plannable {
			q.vet = check.ofQuery
		} else if err := check.beforehand(ctx, s); err != nil {
			return err
		}
		last, err := s.run(ctx, q)
		if read.Scanned != nil {
			read.Scanned(last.scanned)
		}
		return err
	})
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		failure.Position = bound.OriginalPosition(failure.Position)
		if blamesOurLimit(failure, read) {
			failure.Message = "the statement ends too soon"
		}
		// A new catalog takes several queries, and matters to an error in the statement only if columns were left out.
		failure.BasisHeld = failure.BasisHeld || failure.Code == engine.SQLError && (check.held || !read.Basis.WithColumns)
	}
	return err
}

// checkSideTables refuses a name that only looks like that of a side table. It would be another table's.
func (c *conn) checkSideTables(read engine.Read) error {
	if !strings.Contains(read.SQL, "$") {
		return nil
	}
	for _, name := range c.db.walk(Syntax.Terms(read.SQL, sqltext.Span{End: len(read.SQL)})).sideTables {
		if catalog, _, _ := strings.Cut(name.Schema, "."); !factsOf(read.Basis.Catalog).lakes[catalog] {
			return &engine.Error{Code: engine.TableNotFound, Message: "no such table: " + name.Name, BasisHeld: true}
		}
	}
	return nil
}

func (c *conn) Plan(ctx context.Context, read engine.Read) (string, error) {
	var rows engine.Rows
	read.SQL = "EXPLAIN " + read.SQL
	read.Scanned = nil
	err := c.Read(ctx, read, &rows)
	return withoutDetails(strings.Join(slices.Concat(rows...), "\n")), err
}

var planStep = lazy.Regexp(`^Fragment |^[ │]*(?:[└├]─ )?[A-Z]\w*\[`)

// withoutDetails keeps the operators of a plan. The rest is several times as long.
func withoutDetails(plan string) string {
	var kept []string
	for line := range strings.SplitSeq(plan, "\n") {
		if planStep().MatchString(line) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

func (*conn) Describe(_ context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Details, error) {
	return &engine.Details{Columns: slices.Clone(factsOf(catalog).columns[table])}, nil
}

func (*conn) Logic(_ context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Logic, error) {
	return &engine.Logic{Query: factsOf(catalog).queries[table]}, nil
}

// maxEstimated is how many tables are worth a query each.
const maxEstimated = 4

// EstimateRows implements engine.Estimator.
func (c *conn) EstimateRows(ctx context.Context, tables []*engine.Table, _ func(*engine.Table) bool) ([]int64, error) {
	counts := make([]int64, len(tables))
	if len(tables) > maxEstimated {
		return counts, nil
	}
	for i, table := range tables {
		// The last row is about the whole table. A connector may have no statistics, or deny them.
		if rows, err := c.db.client.rows(ctx, "SHOW STATS FOR "+Syntax.QuoteIn(table.Schema, table.Name)); err == nil && len(rows) > 0 {
			counts[i] = kit.Int(rows[len(rows)-1][4])
		}
	}
	return counts, ctx.Err()
}
