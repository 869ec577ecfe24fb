package mysql

import (
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A query that travels with its checks runs before their answers are judged. A gate is a check that the server itself fails, and so
// stops the query. There is one for each change that could make the query do what no rollback undoes.

func hasGate(table *engine.Table, facts *tableFacts) bool {
	return table.Kind == "" && table.Definition == nil && !facts.gateRejected.Load()
}

// locking takes a table's lock. A view takes those of the tables behind it. The hint is a gate, since a view has no indexes.
func (c *conn) locking(table *engine.Table, facts *tableFacts) aside {
	source := "SELECT 1 FROM " + Syntax.QuoteIn(table.Schema, table.Name)
	if !hasGate(table, facts) {
		return aside{sql: c.withoutRunning(source), rejected: tolerate}
	}
	return aside{sql: c.withoutRunning(source + " USE INDEX ()"), rejected: func() error {
		facts.gateRejected.Store(true)
		return errUnverified
	}}
}

// withoutRunning returns a statement that opens a query's tables, and calls none of their functions.
// MySQL works out a view of one row even in a branch that is never taken, but it drops the ORDER BY of an EXISTS first.
func (c *conn) withoutRunning(sql string) string {
	if !c.mariaDB {
		sql = "SELECT 1 FROM DUAL ORDER BY (" + sql + ")"
	}
	return "DO FALSE AND EXISTS (" + sql + ")"
}

// gate fails, by a number that is out of range, if a condition holds of some rows of information_schema.
func (c *conn) gate(isWrong, rows string) aside {
	return aside{sql: "SELECT exp(1000 * (" + isWrong + ")) FROM information_schema." + rows, rejected: c.markStale}
}

// writeGates stop a write to a table that has a new trigger, a new AUTO_INCREMENT column or another engine.
func (c *conn) writeGates(table *engine.Table, facts *tableFacts) []aside {
	gates := []aside{c.triggerGate(table)}
	if !hasGate(table, facts) || facts.storage == "" {
		return gates
	}
	where := scope(table.QualifiedName()).where("table_schema")
	numbered := ""
	if facts.autoIncrement != nil {
		numbered = facts.autoIncrement.Name
	}
	return append(gates,
		c.gate("count(*) = 0", "tables"+where+" AND engine = "+literal(facts.storage)),
		c.gate("count(*) > 0", "columns"+where+" AND extra LIKE '%auto_increment%' AND column_name <> "+literal(numbered)),
	)
}

// triggerGate looks only at the number of a table's triggers and at their events. A write that is known to fire one is judged on a fresh catalog.
func (c *conn) triggerGate(table *engine.Table) aside {
	listed := slices.DeleteFunc(slices.Clone(table.Triggers), func(trigger *engine.Trigger) bool { return trigger.Assumed })
	known := []string{"''"}
	for _, trigger := range listed {
		events := make([]string, len(trigger.Events))
		for i, event := range trigger.Events {
			events[i] = string(event)
		}
		known = append(known, literal(strings.Join(events, ",")))
	}
	isWrong := fmt.Sprintf("count(*) <> %d OR count(IF(lower(event_manipulation) IN (%s), NULL, 1)) > 0", len(listed), strings.Join(known, ", "))
	return c.gate(isWrong, "triggers WHERE event_object_schema = "+literal(table.Schema)+" AND event_object_table = "+literal(table.Name))
}

// assumesReversibleTriggers reports whether a table's triggers cannot be seen, and do no lasting harm only as long as every table rolls back.
func assumesReversibleTriggers(table *engine.Table) bool {
	return len(table.Triggers) > 0 && table.Triggers[0].Assumed && !table.Triggers[0].Body().Irreversible
}

func (c *conn) allTablesRollBack() aside {
	return c.gate("count(*) > 0", "tables"+c.wholeScope().where("table_schema")+
		" AND table_schema NOT IN ("+systemSchemasSQL+") AND table_type = 'BASE TABLE' AND NOT "+rollsBackSQL)
}
