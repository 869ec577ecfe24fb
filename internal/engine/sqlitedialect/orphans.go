package sqlitedialect

import (
	"slices"
	"strconv"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// KeysPragma returns the statement that readies a connection for a script. It does nothing within a transaction.
func KeysPragma(script []engine.Statement) string {
	if SuspendsKeys(script) {
		return "PRAGMA foreign_keys = OFF"
	}
	return "PRAGMA foreign_keys = ON"
}

// SuspendsKeys reports whether a script must run with foreign keys off. With them on, DROP TABLE first deletes its rows, and so
// empties the tables that refer to it, even when a rebuilt one is about to take its place. Orphans then stands in for the keys.
// It does so too for a script that turns them off itself.
func SuspendsKeys(script []engine.Statement) bool {
	return engine.WorksWithoutKeys(script) ||
		slices.ContainsFunc(script, func(statement engine.Statement) bool { return statement.Does(engine.DropTable) })
}

// Orphans counts, by table, the rows whose foreign key points to nothing. A file that is written with the keys off may have some already.
type Orphans map[string]int64

// unchecked is the count of a table whose keys SQLite cannot check, since one points to columns that are not unique.
const unchecked = -1

// CountOrphans checks each table that has a foreign key.
func CountOrphans(batch Batch) (Orphans, error) {
	tables, err := batch("SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%references%'")
	if err != nil || len(tables[0]) == 0 {
		return Orphans{}, err
	}
	var queries []string
	for _, row := range tables[0] {
		queries = append(queries, "SELECT count(*) FROM pragma_foreign_key_check("+sqltext.Literal(row[0])+")")
	}
	counts, err := batch(queries...)
	if err != nil {
		return nil, err
	}
	orphans := Orphans{}
	for i, row := range tables[0] {
		count := int64(unchecked)
		if len(counts[i]) > 0 {
			count, _ = strconv.ParseInt(counts[i][0][0], 10, 64)
		}
		orphans[engine.LowerASCII(row[0])] = count
	}
	return orphans, nil
}

// CheckNoMore fails if a script has left more orphans than there were.
func (before Orphans) CheckNoMore(batch Batch) error {
	after, err := CountOrphans(batch)
	for table, count := range after {
		if before[table] != unchecked && (count == unchecked || count > before[table]) {
			violation := engine.Errorf(engine.ConstraintViolation, "a foreign key of %s would point to rows or a key that are not there", Syntax.Display(table))
			return violation.WithHint("No key cascades in a call that drops a table or turns the keys off. Keep the rows, or delete those that refer to them first.")
		}
	}
	return err
}
