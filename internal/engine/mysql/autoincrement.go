package mysql

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A row with an id past a table's AUTO_INCREMENT moves that counter for good, even if it is rolled back. At the end of the
// column's range, no row could be added again. So a call that may roll back moves it only a little: a dry run by one
// for each of its rows, and any other call by a further hundredth of the ids that are left.
const spareIDsDivisor = 100

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32}

// An idGuard checks the ids that one statement gives against one table's AUTO_INCREMENT.
type idGuard struct {
	clauses *sqltext.Clauses
	// table is the one that the statement writes. It may be a view of the table that has the column.
	table  *engine.Table
	alias  string
	column *engine.Column
	// owner is the table that has it.
	owner *engine.Table
}

// idGuards returns a guard for each AUTO_INCREMENT column that a statement may give a value.
func idGuards(statement engine.Write, catalog *engine.Catalog) []idGuard {
	var guards []idGuard
	for _, step := range statement.Effects.Steps {
		facts := factsOf(catalog).tables[step.Table]
		if facts == nil || facts.autoIncrement == nil || step.Indirect() || step.Operation == engine.Delete {
			continue
		}
		if step.Operation == engine.Update && (statement.Facts.Does(engine.Insert) || !step.Sets([]string{facts.autoIncrement.Name})) {
			continue
		}
		for _, ref := range statement.Facts.Tables {
			table := catalog.Table(ref.Name)
			if ref.Written && (table == step.Table || step.ByView) {
				guards = append(guards, idGuard{
					clauses: Syntax.Clauses(statement.SQL),
					table:   table,
					alias:   cmp.Or(ref.Alias, ref.Name.Name),
					column:  facts.autoIncrement,
					owner:   step.Table,
				})
			}
		}
	}
	return guards
}

// givenIDs is what the text of a statement tells of the ids that it gives.
type givenIDs struct {
	// highest is the greatest id that is spelled out, and rows counts the rows that an INSERT lists.
	highest, rows float64
	// probe, if some ids are computed, is a query for the greatest of them and for the count of any rows that are not listed.
	probe string
}

func (g idGuard) givenIDs(params []engine.Value) givenIDs {
	var computed []string
	for _, a := range g.clauses.AssignedTo(g.alias, g.column.Name) {
		if keepsValue(a) || strings.EqualFold(insertedColumn(a), a.Column) || a.Value.Has("default") {
			continue
		}
		if g.clauses.Verb == "insert" {
			return givenIDs{highest: math.Inf(1)} // no query can foretell what ON DUPLICATE KEY UPDATE computes
		}
		computed = append(computed, "max("+g.clauses.Text(a.Value)+")")
	}
	switch {
	case g.clauses.Verb == "insert":
		return g.insertedIDs(params)
	case computed != nil:
		return givenIDs{probe: g.clauses.SelectMatched(greatest(computed) + ", 0")}
	default:
		return givenIDs{}
	}
}

func (g idGuard) insertedIDs(params []engine.Value) givenIDs {
	ids := givenIDs{rows: float64(len(g.clauses.Rows))}
	var computed []string
	for _, value := range g.clauses.InsertedValues(g.table.ColumnNames(), g.column.Name) {
		if number, err := strconv.Atoi(strings.TrimPrefix(value, "?")); err == nil && value[0] == '?' {
			value = params[number-1].String()
		}
		if id, err := strconv.ParseFloat(strings.Trim(value, "' "), 64); err == nil {
			ids.highest = max(ids.highest, id)
		} else if value != "" && !strings.EqualFold(value, "null") {
			computed = append(computed, value)
		}
	}
	switch {
	case computed == nil:
	case g.clauses.Query != nil:
		ids.probe = g.clauses.WithNewRows(g.table.ColumnNames()) + "SELECT max(" + computed[0] + " + 0), count(*) FROM " + sqltext.NewRows
	default:
		ids.probe = "SELECT " + greatest(computed) + ", 0"
	}
	return ids
}

// greatest returns SQL for the greatest of some values as a number, and at least 0.
func greatest(values []string) string {
	return "greatest(0, coalesce((" + strings.Join(values, ") + 0, 0), coalesce((") + ") + 0, 0))"
}

// checkIDs refuses a statement that would move AUTO_INCREMENT too far. If there is a probe, the statements before this one must have run.
func (w *writer) checkIDs(ctx context.Context, g idGuard, ids givenIDs, statement engine.Write, batch engine.Batch) error {
	if ids.probe != "" {
		var answer engine.Rows
		probe := w.bind(ids.probe, statement.Params, statement.Facts, batch.Basis.Catalog)
		if err := w.query(ctx, probe, &answer); err != nil {
			return err
		}
		highest, _ := strconv.ParseFloat(answer[0][0], 64)
		rows, _ := strconv.ParseFloat(answer[0][1], 64)
		ids.highest = max(ids.highest, highest)
		ids.rows += rows
	}
	w.insertedRows += ids.rows
	// The one row of a lone INSERT stays if it is stored at all.
	cannotRollBack := statement.Alone && ids.rows == 1 && len(statement.Effects.Firings) == 0 && !statement.Facts.MayReplace
	if ids.highest == 0 || cannotRollBack {
		return nil
	}
	// The checks that tell the next id may be waiting still.
	if err := w.sendAsides(ctx); err != nil {
		return err
	}
	nextID := max(w.nextIDs[g.owner], 1)
	room := w.insertedRows
	if !batch.Dry {
		room += (g.lastID() - nextID) / spareIDsDivisor
	}
	if ids.highest < nextID+room {
		return nil
	}
	hint := "Leave the column out, or first insert the row with the highest id in a call of its own, without dry_run or expect_rows."
	if !statement.Facts.Does(engine.Insert) {
		hint = "Choose a lower id. A call without dry_run may go a little further."
	}
	return engine.Errorf(engine.StatementRefused, "this %s would move the table's AUTO_INCREMENT far past %.0f, and no rollback would move it back", g.column.Name, nextID).
		WithHint("%s", hint)
}

// lastID is the greatest value of the column's type.
func (g idGuard) lastID() float64 {
	name, attributes, _ := strings.Cut(strings.ReplaceAll(g.column.Type, "(", " "), " ")
	bits := cmp.Or(integerBits[name], 64)
	if !strings.Contains(attributes, "unsigned") {
		bits--
	}
	return math.Ldexp(1, bits) - 1
}

// keepsValue reports whether an assignment is "c = c" or "c = LAST_INSERT_ID(c)".
func keepsValue(a sqltext.Assignment) bool {
	value := a.Value
	if value.At(0).Is("last_insert_id") && value.At(1).Is("(") {
		inside, after := value[1:].Bracketed()
		value = slices.Concat(inside, after)
	}
	table, column, rest := value.Column()
	return strings.EqualFold(column.Name(), a.Column) && table.Name() == a.Table && len(rest) == 0
}

// insertedColumn returns x of an assignment "c = VALUES(x)", or "".
func insertedColumn(a sqltext.Assignment) string {
	if len(a.Value) == 4 && a.Value[0].IsAny("values", "value") {
		return a.Value[2].Name()
	}
	return ""
}
