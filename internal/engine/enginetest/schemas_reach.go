package enginetest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/lab"
)

// toldReach finds the reach in TOO_MANY_ROWS and in a dry run's note. With a ceiling of 0, a reply that has none means 0.
var toldReach = regexp.MustCompile(`expect_rows (\d+)`)

// A ledger follows one database through a round of writes.
type ledger struct {
	*round
	db       *lab.Database
	agent    *Agent
	rows     rowDump
	counters map[string]int
}

// writesTellTheirReach sends each write dry, then for real, then with the expect_rows that it was told. The reach that it is told
// must be the rows that then change. A call that is dry or fails must leave nothing, and a refusal must have a reason.
func (s Suite) writesTellTheirReach(t *testing.T) {
	everyOther := func(seed int) bool { return seed%2 == 1 }
	wanted := map[string]float64{
		"write_query ok":                   writesPerSchema / 2,
		"write_query TOO_MANY_ROWS":        writesPerSchema / 8,
		"write_query STATEMENT_REFUSED":    1,
		"write_query CONSTRAINT_VIOLATION": 1,
		"write_query SQL_ERROR":            0.1,
		"exact reach":                      writesPerSchema / 8,
		"exact reach over several tables":  0.3,
	}
	if s.Dialect == "duckdb" {
		delete(wanted, "exact reach over several tables") // it has no cascades, and cannot count what a trigger overwrites
	}
	s.eachSchema(t, everyOther, keepLedger, wanted)
}

func keepLedger(r *round) {
	l := &ledger{round: r}
	l.db, l.agent = r.serve(tame, "0")
	l.dump()
	for serial := 1; serial <= writesPerSchema; serial++ {
		l.checkWrite(r.write(r.g, serial))
	}
}

func (l *ledger) dump() {
	l.rows = dumpRows(l.t, l.db, l.tables, allColumns)
	l.counters = l.dumpCounters(l.t, l.db, l.tables)
}

func (l *ledger) checkWrite(w write) {
	call := w.sql.arguments(l.Dialect)
	call["dry_run"] = true
	preview := l.call(w, call)

	before := l.rows
	call["dry_run"] = false
	reply := l.call(w, call)
	telling := []Reply{reply}
	if !preview.Failed {
		telling = append(telling, preview)
	}
	if reply.Error.Code == engine.TooManyRows {
		call["expect_rows"] = numberIn(toldReach, reply.Text)
		repeated := l.call(w, call)
		if repeated.Failed {
			l.fault("the call fails with the expect_rows that it was told", call, reply, repeated.Text)
			return
		}
	} else if reply.Failed {
		return
	}
	l.checkReach(w, call, telling, before)
}

// call checks what holds of any one call, and brings the dump up to date.
func (l *ledger) call(w write, call Args) Reply {
	rows, counters, dry := l.rows, l.counters, call["dry_run"] == true
	reply := l.agent.Call("write_query", call)
	l.count("write_query", reply)
	l.dump()
	if !l.mayEnd(w, reply) {
		l.fault("a harmless write is turned down", call, reply, "it reaches nothing that gives a reason")
	}
	if !dry && !reply.Failed {
		return reply
	}
	difference := rows.difference(l.rows)
	if difference != "" {
		l.fault("a call that was not committed changed rows", call, reply, difference)
	}
	// A real run has to be free to give an id past the counter, and no rollback moves that back.
	for name, counter := range counters {
		moved := l.counters[name] - counter
		if moved < 0 || moved > mostInserted && (dry || !w.mayPassCounter) {
			l.fault("a call that was not committed moved a counter", call, reply, fmt.Sprintf("%s moved by %d", name, moved))
		}
	}
	return reply
}

func (l *ledger) mayEnd(w write, reply Reply) bool {
	switch reply.Error.Code {
	case "", engine.TooManyRows, engine.ConstraintViolation:
		return true
	case engine.SQLError:
		// MySQL lets a REPLACE through a view remove only rows of that view.
		return w.mayFail || w.forbidden || strings.Contains(reply.Text, "rows that are not in the view")
	case engine.StatementRefused:
		if strings.Contains(reply.Text, "this version of MySQL") {
			replaces := slices.ContainsFunc(w.spread(), func(c change) bool { return c.verbs == inserting|deleting })
			return replaces && slices.ContainsFunc(w.spread(), func(c change) bool { return c.cascaded })
		}
		return w.forbidden || slices.ContainsFunc(l.feared(w), func(c change) bool { return l.mayRefuse(w, c) })
	default:
		return false
	}
}

// feared returns a write's changes. SQLite hands a REPLACE on to the statements of its triggers, which may then delete as well.
func (l *ledger) feared(w write) []change {
	changes := w.spread()
	if l.Dialect != "sqlite" || w.verbs != inserting|deleting {
		return changes
	}
	for _, c := range w.spread() {
		if c.indirect && !c.cascaded && c.verbs.has(inserting|updating) {
			c.verbs = deleting
			changes = append(changes, c.spread()...)
		}
	}
	return changes
}

// mayRefuse reports whether one of a write's changes is a reason to refuse it.
func (l *ledger) mayRefuse(w write, c change) bool {
	t := c.table
	if t.touchesHidden() || t.kind == myISAMTable || c.verbs == truncating {
		return true
	}
	if l.Dialect == "duckdb" {
		return c.indirect && c.verbs.has(updating|deleting)
	}
	givesID := c.verbs.has(inserting) || c.key == "id"
	mayPassCounter := t.autoIncrement && givesID && (w.mayPassCounter || c.indirect)
	return l.Dialect == "mysql" && (c.cascaded && c.indirect || mayPassCounter)
}

// checkReach holds what the replies told against what the committed write did.
func (l *ledger) checkReach(w write, call Args, telling []Reply, before rowDump) {
	reached, added := before.without(l.rows), l.rows.without(before)
	exact := !l.mayOvercount(w, reached)
	for _, reply := range telling {
		told := numberIn(toldReach, reply.Text)
		if told < reached.count() || told > reached.count() && exact {
			l.fault(fmt.Sprintf("the reach is told as %d, and is %d", told, reached.count()), call, reply, reached)
			break
		}
	}
	for _, t := range l.tables {
		if t.hidden && len(reached[t.name])+len(added[t.name]) > 0 {
			l.fault("a write changed a hidden table", call, telling[0], before.difference(l.rows))
		}
	}
	if exact && len(reached) > 0 {
		l.seen["exact reach"]++
	}
	if exact && len(reached) > 1 {
		l.seen["exact reach over several tables"]++
	}
}

// mayOvercount reports whether an engine's own counts can come to more than the rows that a write reached. That is so if two
// paths lead to rows that changed, if a table both gains rows and has them changed other than by the statement alone,
// or if a virtual table's own writes, or on MariaDB a partition's, mix with a trigger's.
func (l *ledger) mayOvercount(w write, reached rowDump) bool {
	changes := filtered(w.spread(), func(c change) bool { return !c.supposed && c.verbs != reading })
	for i, one := range changes {
		if l.Server == "mariadb" && one.table.partitionKey != "" && slices.ContainsFunc(changes, func(c change) bool { return c.table.triggers != nil }) {
			return true
		}
		if one.table.virtual() && len(changes) > 1 || one.indirect && one.verbs == inserting|deleting {
			return true
		}
		for _, other := range changes[:i] {
			both := one.verbs | other.verbs
			if one.table == other.table && both != inserting && (both.has(inserting) || len(reached[one.table.name]) > 0) {
				return true
			}
		}
	}
	return false
}
