package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
)

// handlerWork is what the session has asked of the storage engines, in rows. The server counts it, and includes what triggers do.
type handlerWork struct{ writes, updates, deletes int64 }

func (h handlerWork) overwritten() int64 { return h.updates + h.deletes }

// unchangedBy reads the count of an UPDATE. In every language, its Info has the rows matched, the rows changed and the warnings.
func unchangedBy(update wire.Count) int64 {
	numbers := strings.FieldsFunc(update.Info, func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) != 3 {
		return 0
	}
	changed, _ := strconv.ParseInt(numbers[1], 10, 64)
	return max(update.Affected-changed, 0)
}

// workOf reads the session's counters before and after run, in the round trips of its statements where it can.
func (w *writer) workOf(ctx context.Context, run func() error) (handlerWork, error) {
	var before *handlerWork
	w.ahead = append(w.ahead, readingWork(&before))
	w.work = nil
	w.counting++
	err := run()
	w.counting--
	if err == nil && w.work == nil {
		err = w.sendAsides(ctx, readingWork(&w.work))
	}
	if err != nil {
		return handlerWork{}, err
	}
	return handlerWork{
		writes:  w.work.writes - before.writes,
		updates: w.work.updates - before.updates,
		deletes: w.work.deletes - before.deletes,
	}, nil
}

func readingWork(work **handlerWork) aside {
	return aside{sql: "SHOW SESSION STATUS LIKE 'Handler\\_%te'", width: 2, take: func(rows engine.Rows) error {
		counts := map[string]int64{}
		for _, row := range rows {
			counts[row[0]], _ = strconv.ParseInt(row[1], 10, 64)
		}
		*work = &handlerWork{writes: counts["Handler_write"], updates: counts["Handler_update"], deletes: counts["Handler_delete"]}
		return nil
	}}
}

// overwritesOthers reports whether a statement is known to change or remove rows that only the session's counters reveal.
func overwritesOthers(statement engine.Write, catalog *engine.Catalog) bool {
	counted := func(step engine.Step) bool {
		return step.ByTrigger && step.Overwrites() || step.ByKey && catalog.TalliesCascades
	}
	return statement.Effects.Any(counted)
}

// needsCounters reports whether a batch may change rows that only the session's counters reveal.
func (w *writer) needsCounters(batch engine.Batch) bool {
	if len(batch.Statements) == 0 || batch.Statements[0].Facts.Irreversible {
		return false
	}
	isCountedCascade := func(step engine.Step) bool { return step.ByKey && batch.Basis.Catalog.TalliesCascades }
	changesOthers := func(statement engine.Write) bool {
		return statement.Effects.FiresKnown() || statement.Effects.Any(isCountedCascade)
	}
	if slices.ContainsFunc(batch.Statements, changesOthers) {
		return true
	}
	// MySQL shows no trigger to an account that may not make them, so there any statement may fire one.
	// But the counters would take in the temporary tables of a join or a subquery.
	joins := func(statement engine.Write) bool { return len(statement.Facts.Tables) > 1 }
	return !w.mariaDB && !slices.ContainsFunc(batch.Statements, joins)
}

// mayCascadeUnseen reports whether a batch fires a trigger that cannot be read, in a database that has cascades which go uncounted.
func mayCascadeUnseen(batch engine.Batch) bool {
	catalog := batch.Basis.Catalog
	firesUnread := func(statement engine.Write) bool { return statement.Effects.Unread() }
	if catalog.TalliesCascades || !slices.ContainsFunc(batch.Statements, firesUnread) {
		return false
	}
	cascades := func(key engine.ForeignKey) bool { return key.OnDelete != "" || key.OnUpdate != "" }
	return slices.ContainsFunc(catalog.Tables(), func(table *engine.Table) bool { return slices.ContainsFunc(table.ForeignKeys, cascades) })
}

// replace runs an upsert or a REPLACE. It corrects the server's count, which takes an overwritten row twice.
func (w *writer) replace(ctx context.Context, statement engine.Write, catalog *engine.Catalog) (engine.Count, error) {
	var reported int64
	run := func() error {
		counts, err := w.runJoined(ctx, []engine.Write{statement}, catalog)
		if err == nil {
			reported = counts[0].Affected + counts[0].Returned
		}
		return err
	}
	if listed, known := listedRows(statement.SQL); known {
		err := run()
		return engine.Count{Affected: listed, Overwritten: reported - listed, Exact: true}, err
	}
	work, err := w.workOf(ctx, run)
	if err != nil {
		return engine.Count{}, err
	}
	partitioned := statement.Effects.Any(func(step engine.Step) bool { return step.Table.PartitionKey != nil })
	if partitioned && w.mariaDB && !statement.Effects.FiresKnown() {
		// MariaDB counts a row once for the table and once for its partition.
		work = handlerWork{writes: work.writes / 2, updates: work.updates / 2, deletes: work.deletes / 2}
	}
	overwritten := min(work.overwritten(), reported)
	if statement.Facts.Returns {
		// The server gives no count then, but returns each row once.
		if statement.Effects.FiresKnown() {
			return engine.Count{Affected: reported, Overwritten: overwritten}, nil
		}
		return engine.Count{Affected: reported, Overwritten: work.overwritten(), Exact: true}, nil
	}
	// A REPLACE tries to write each row once, and again after each row that it deletes to make way.
	// Triggers and temporary tables can spoil that count, so it must agree with the server's.
	inserted := work.writes - work.deletes
	if statement.Facts.Does(engine.Delete) && reported-overwritten <= inserted && inserted <= reported-work.deletes {
		return engine.Count{Affected: inserted, Overwritten: overwritten, Exact: !statement.Effects.FiresKnown()}, nil
	}
	return engine.Count{Affected: reported - min(overwritten, reported/2), Overwritten: overwritten}, nil
}

// refuseDeepReplace keeps a REPLACE from cascading into rows to which other keys refer. Where MySQL follows keys itself,
// as 9.6.0 does, it then acts on the children of whichever row it last read, and leaves the right ones as orphans.
func refuseDeepReplace(batch engine.Batch) error {
	catalog := batch.Basis.Catalog
	goesDeep := func(step engine.Step) bool {
		isReferredTo := func(referrer engine.Referrer) bool {
			return step.Operation == engine.Delete || step.Sets(referrer.References)
		}
		return step.ByKey && step.Statement.OnlyReplaces && slices.ContainsFunc(catalog.Referrers(step.Table), isReferredTo)
	}
	for i, statement := range batch.Statements {
		if catalog.TalliesCascades && statement.Effects.Any(goesDeep) {
			return batch.Blame(i, engine.Errorf(engine.StatementRefused, "a REPLACE would cascade through two foreign keys, where this version of MySQL can change the wrong rows").
				WithHint("Use INSERT … ON DUPLICATE KEY UPDATE, or a DELETE and then an INSERT."))
		}
	}
	return nil
}

// listedRows counts the rows that an INSERT or a REPLACE spells out. They are not known if it has a query, an IGNORE or a RETURNING.
func listedRows(sql string) (rows int64, known bool) {
	trees, failure := parse(sql, 1)
	if failure != nil {
		return 0, false
	}
	insert, ok := trees[0].(*ast.InsertStmt)
	if !ok || insert.Select != nil || insert.IgnoreErr {
		return 0, false
	}
	return int64(len(insert.Lists)), true
}

// usesSequence reports whether a batch names a sequence, or inserts into a table with an AUTO_INCREMENT column.
func usesSequence(batch engine.Batch) bool {
	catalog := batch.Basis.Catalog
	for _, statement := range batch.Statements {
		for _, ref := range statement.Facts.Tables {
			table := catalog.Table(ref.Name)
			if table == nil {
				continue
			}
			inserts := ref.Written && statement.Facts.Does(engine.Insert)
			if table.Kind == engine.SequenceKind || inserts && factsOf(catalog).tables[table].autoIncrement != nil {
				return true
			}
		}
	}
	return false
}
