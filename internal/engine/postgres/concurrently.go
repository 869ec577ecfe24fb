package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
)

const (
	// lexingSQL gives the settings by which the server reads a statement.
	lexingSQL = `SELECT pg_catalog.current_setting('search_path'), pg_catalog.current_setting('standard_conforming_strings')`
	// invalidIndexesSQL gives the invalid indexes of some tables, their partitions included in $1, with the table that can be locked for each.
	invalidIndexesSQL = `
		SELECT indexrelid, i.relname, pg_catalog.format('%I.%I', n.nspname, i.relname), CASE t.relkind WHEN 'r' THEN t.oid::pg_catalog.regclass END
		FROM pg_catalog.pg_class t JOIN pg_catalog.pg_index ON indrelid IN (t.oid, t.reltoastrelid) AND NOT indisvalid
		JOIN pg_catalog.pg_class i ON i.oid = indexrelid AND i.relkind = 'i' JOIN pg_catalog.pg_namespace n ON n.oid = i.relnamespace
		WHERE t.oid = ANY ($1::oid[])`

	// cleanUpWait is how long a reply waits for an invalid index to be dropped, which in turn waits for older transactions.
	cleanUpWait = 5 * time.Second
	// cleanUpTime bounds the dropping itself.
	cleanUpTime = time.Hour
)

// execConcurrently leaves the transaction, in which nothing but settings has run, for a statement that no transaction can hold.
// Its waits hold nobody else up, so only the call's timeout bounds them.
func (w *writer) execConcurrently(ctx context.Context, batch engine.Batch) (engine.Tally, error) {
	facts := factsOf(batch.Basis.Catalog)
	left := leftovers{db: w.db, pooled: w.pooled, tables: facts.idsOf(batch.Basis), earlier: map[string]string{}}
	statement := batch.Statements[0]
	var inside, outside []string
	err := w.failure(ctx, w.send(ctx,
		facts.check(batch.Basis),
		each(invalidIndexesSQL, func(r record) { left.earlier[r.text(0)] = r.text(1) }, left.tables),
		each(lexingSQL, func(r record) { inside = []string{r.text(0), r.text(1)} }),
		step{sql: rollback.sql},
		each(lexingSQL, func(r record) { outside = []string{r.text(0), r.text(1)} }),
	))
	if err != nil {
		return engine.Tally{}, err
	}
	w.inTransaction = false
	if name := statement.Facts.NewIndex; slices.Contains(slices.Collect(maps.Values(left.earlier)), name) {
		// IF NOT EXISTS would take it for a sound one.
		return engine.Tally{}, engine.Errorf(engine.SQLError, "the index %s is there already, but invalid", Syntax.Display(name)).
			WithHint("Unless it is being built, DROP INDEX CONCURRENTLY it first.")
	}
	if !slices.Equal(inside, outside) {
		if w.pooled {
			return engine.Tally{}, engine.Errorf(engine.StatementRefused, "behind a pooler, CONCURRENTLY cannot be given its own search_path or settings").
				WithHint("Leave out SET search_path, or the owner can connect directly.")
		}
		defer w.setSearchPath(context.WithoutCancel(ctx), outside[0])
		if w.setSearchPath(ctx, inside[0]); w.spoiled {
			return engine.Tally{}, engine.Errorf(engine.Unavailable, "the search path could not be set")
		}
	}
	err = w.send(ctx, step{sql: statement.SQL})
	if err != nil {
		return engine.Tally{}, batch.Blame(0, left.explain(w.concurrentFailure(ctx, err), statement.Facts))
	}
	return engine.Tally{Counts: []engine.Count{{Exact: true}}}, nil
}

// setSearchPath sets it for the session, or else spoils the connection.
func (w *writer) setSearchPath(ctx context.Context, path string) {
	ctx, cancel := context.WithTimeout(ctx, cleanUpWait)
	defer cancel()
	if err := w.send(ctx, step{sql: "SELECT pg_catalog.set_config('search_path', $1, false)", args: [][]byte{[]byte(path)}}); err != nil {
		w.spoiled = true
	}
}

// concurrentFailure gives a code even to a timeout, if the server has confirmed that the statement did not finish.
func (w *writer) concurrentFailure(ctx context.Context, err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == queryCanceled {
		return engine.Errorf(engine.Timeout, "the statement did not finish in time").
			WithHint("It waits for every older transaction, and then reads the whole table. The owner can raise --timeout.")
	}
	return w.failure(ctx, err)
}

// idsOf returns an array of the tables of a basis, and their partitions.
func (f *facts) idsOf(basis engine.Basis) []byte {
	var ids arrayLiteral
	for _, table := range basis.Tables {
		for _, part := range basis.Catalog.Descendants(table) {
			ids.add(f.tables[part].oid)
		}
	}
	return ids.close()
}

// leftovers are the invalid indexes that a failed statement has left on its tables. Each would slow every write, and serve no read.
type leftovers struct {
	db     *database
	pooled bool
	tables []byte
	// earlier holds the names of those that were there before, by their IDs.
	earlier map[string]string
}

// explain drops them, and tells so in the statement's error.
func (l leftovers) explain(cause error, statement *engine.Statement) error {
	names, err := l.drop()
	var told string
	switch listed := strings.Join(names, ", "); {
	case errors.Is(err, errStillDropping):
		told = "It left " + listed + " invalid. That is dropped when older transactions have ended, unless sqlward exits first."
	case err != nil:
		told = "It may have left an invalid index, which could not be dropped: " + err.Error() + "."
	case names != nil:
		told = "It left " + listed + " invalid, which has been dropped."
	}
	if names != nil && statement.Does(engine.DropIndex) {
		told += " So send the statement again only with IF EXISTS."
	}
	if failure, ok := errors.AsType[*engine.Error](cause); ok {
		failure.Hint = strings.TrimSpace(failure.Hint + " " + told)
		failure.Aftermath = told != ""
	}
	return cause
}

var errStillDropping = errors.New("the indexes are still being dropped")

// drop works on a connection of its own, which outlasts the call if it must.
func (l leftovers) drop() (names []string, err error) {
	soon, cancel := context.WithTimeout(context.Background(), cleanUpWait)
	defer cancel()
	c, err := l.db.dial(soon)
	if err != nil {
		return nil, err
	}
	names, tables, err := l.find(soon, c)
	if err != nil || names == nil {
		c.Close()
		return nil, err
	}
	done := make(chan error, 1)
	go func() {
		defer c.Close()
		done <- l.dropFrom(tables, c)
	}()
	select {
	case err := <-done:
		return names, err
	case <-soon.Done():
		return names, errStillDropping
	}
}

func (l leftovers) dropFrom(tables []string, c *conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTime)
	defer cancel()
	var steps []step
	if !l.pooled {
		steps = append(steps, step{sql: "SET lock_timeout = 0"}, step{sql: "SET statement_timeout = 0"})
	}
	// An index is invalid while it is being built, too. Whoever builds one holds this lock.
	steps = append(steps, step{sql: "BEGIN"})
	for _, table := range tables {
		steps = append(steps, step{sql: "LOCK TABLE " + table + " IN SHARE UPDATE EXCLUSIVE MODE"})
	}
	if err := c.send(ctx, append(steps, step{sql: commit.sql})...); err != nil {
		return c.failure(ctx, err)
	}
	names, _, err := l.find(ctx, c)
	for _, index := range names {
		err = cmp.Or(err, c.failure(ctx, c.send(ctx, step{sql: "DROP INDEX CONCURRENTLY IF EXISTS " + index})))
	}
	return err
}

// find returns the names of the indexes, and of the tables to lock, as SQL.
func (l leftovers) find(ctx context.Context, c *conn) (indexes, tables []string, err error) {
	err = c.send(ctx, each(invalidIndexesSQL, func(r record) {
		if l.earlier[r.text(0)] != "" {
			return
		}
		indexes = append(indexes, r.text(2))
		if r[3] != nil {
			tables = engine.Union(tables, []string{r.text(3)})
		}
	}, l.tables))
	return indexes, tables, c.failure(ctx, err)
}
