package mysql

import (
	"context"
	"strconv"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
)

type writer struct {
	*conn
}

func (w writer) Begin(ctx context.Context) error {
	_, err := w.exec(ctx, "START TRANSACTION", nil)
	if err != nil {
		w.Close() // it may have begun
	}
	return err
}

// Exec counts the rows that triggers change on MariaDB. MySQL's counters take in those of its
// temporary tables, and neither server's take in what a foreign key cascades into.
func (w writer) Exec(ctx context.Context, batch engine.Batch, _ engine.Sink) (tally engine.Tally, err error) {
	if err := w.verify(ctx, batch.Basis); err != nil {
		return tally, err
	}
	run := func() error {
		for _, statement := range batch.Statements {
			affected, overwritten, err := w.run(ctx, statement)
			if err != nil {
				return err
			}
			tally.Affected, tally.Overwritten = append(tally.Affected, affected), tally.Overwritten+overwritten
		}
		return nil
	}
	var counted int64
	if w.mariaDB && len(batch.Statements) > 0 && !batch.Statements[0].Facts.Irreversible {
		counted, err = w.overwrittenBy(ctx, run)
	} else {
		err = run()
	}
	tally.Overwritten, tally.UsedSequence = max(tally.Overwritten, counted), drawsNumbers(batch)
	return tally, err
}

// run undoes the server's way of counting twice a row that an upsert or a REPLACE overwrites.
func (w writer) run(ctx context.Context, statement engine.Write) (affected, overwritten int64, err error) {
	exec := func() (err error) {
		affected, err = w.exec(ctx, statement.SQL, statement.Params)
		return err
	}
	if !statement.Facts.MayReplace {
		if err = exec(); statement.Facts.Does(engine.Update, engine.Delete) {
			overwritten = affected
		}
		return affected, overwritten, err
	}
	tree, _ := parse(statement.SQL)
	if insert, ok := tree.(*ast.InsertStmt); ok && insert.Select == nil && !insert.IgnoreErr {
		err = exec()
		return int64(len(insert.Lists)), affected - int64(len(insert.Lists)), err
	}
	overwritten, err = w.overwrittenBy(ctx, exec)
	overwritten = min(overwritten, affected)
	return affected - min(overwritten, affected/2), overwritten, err
}

func (w writer) overwrittenBy(ctx context.Context, work func() error) (int64, error) {
	before, err := w.overwrittenSoFar(ctx)
	if err == nil {
		err = work()
	}
	if err != nil {
		return 0, err
	}
	after, err := w.overwrittenSoFar(ctx)
	return after - before, err
}

func (w writer) overwrittenSoFar(ctx context.Context) (total int64, err error) {
	for _, counter := range []string{"Handler_update", "Handler_delete"} {
		rows, err := w.rows(ctx, "SHOW SESSION STATUS LIKE '"+counter+"'")
		if err != nil {
			return 0, err
		}
		count, _ := strconv.ParseInt(rows[0][1], 10, 64)
		total += count
	}
	return total, nil
}

func drawsNumbers(batch engine.Batch) bool {
	for _, statement := range batch.Statements {
		for _, ref := range statement.Facts.Tables {
			table := batch.Basis.Catalog.Table(ref.Name)
			if table != nil && (table.Kind == engine.SequenceKind || ref.Written && statement.Facts.Does(engine.Insert) && factsOf(batch.Basis.Catalog).tables[table].counts) {
				return true
			}
		}
	}
	return false
}

func (w writer) Commit(ctx context.Context) error {
	_, err := w.exec(ctx, "COMMIT", nil)
	if err != nil {
		w.Close()
	}
	return err
}

func (w writer) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), killGrace)
	defer cancel()
	if _, err := w.link.ExecContext(ctx, "ROLLBACK", nil); err != nil {
		w.Close()
	}
}
