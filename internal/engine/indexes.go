package engine

import (
	"context"
	"slices"
	"time"
)

// Lookup is a set of the ways in which an index can be searched.
type Lookup uint8

// The ways.
const (
	ByEquality Lookup = 1 << iota
	// ByOrder serves ranges and sorts.
	ByOrder
	// ByPrefix serves LIKE 'a%'.
	ByPrefix

	// ByValue is what a plain key serves.
	ByValue = ByEquality | ByOrder
)

// An IndexKey is one part of an index.
type IndexKey struct {
	// Column is "" for an expression, unless that is only Function, lower or upper, of it.
	Column, Function string
	Descends         bool
	// NullsLow is true if NULL sorts before all values, or must. Abridged is true if it holds only the start of each value.
	NullsLow, Abridged bool
	Serves             Lookup
	// Form is all else that tells it from another key: an expression, a collation, a length.
	Form string
}

// SameValue reports whether two keys are of one column, through one function.
func (k IndexKey) SameValue(other IndexKey) bool {
	return k.Column != "" && k.Column == other.Column && k.Function == other.Function
}

// A NewIndex is one that could be made.
type NewIndex struct {
	Table *Table
	Name  string
	Keys  []IndexKey
}

// A StoredIndex is one that is there.
type StoredIndex struct {
	Table *Table
	// Name is "" for a key that the table itself is ordered by, or one that the caller may not know.
	Name string
	Keys []IndexKey
	// Carried are the columns that it holds beside its keys, and Columns all that it involves.
	Carried, Columns []string
	// SortsCarried is true if rows with equal keys are in the order of those columns.
	SortsCarried bool
	// Method is "" for a b-tree.
	Method string
	// Condition is set for a partial index, and is equal for two that hold the same rows.
	Condition string
	Unique    bool
	// Strictness is equal for two unique indexes that treat NULL alike, and are checked at the same time.
	Strictness string
	// HoldsRows is true if it is the table itself.
	HoldsRows bool
	// Invalid is true of one whose building has failed, and Disabled of any that no query can use.
	Invalid, Disabled bool
	Bytes             int64
	// Scans is how often it has been used, at least since CountedSince. That is zero if the engine does not count.
	Scans        int64
	CountedSince time.Time
	// DropSQL is "" for one that is needed by a constraint, or cannot be dropped alone.
	DropSQL string
}

// Holds reports whether an index has a column's values as they are.
func (i *StoredIndex) Holds(column string) bool {
	isIt := func(key IndexKey) bool { return key.SameValue(IndexKey{Column: column}) && !key.Abridged }
	return slices.Contains(i.Carried, column) || slices.ContainsFunc(i.Keys, isIt)
}

// Leads reports whether an index can find rows by some columns, in any order.
func (i *StoredIndex) Leads(columns []string) bool {
	if i.Disabled || len(i.Keys) < len(columns) && !i.Unique {
		return false
	}
	for _, key := range i.Keys[:min(len(columns), len(i.Keys))] {
		if key.Function != "" || key.Serves&ByEquality == 0 || !slices.Contains(columns, key.Column) {
			return false
		}
	}
	return true
}

// Indexing tells how an engine makes and uses indexes.
type Indexing struct {
	// Create returns the SQL that builds an index with the least hindrance to writers, or "" if there can be no such index.
	Create func(NewIndex, *Catalog) string
	// Advice, if set, goes with that SQL.
	Advice string
	// Abridges, if set, reports whether a new key would hold only the start of a column's values.
	Abridges func(Column) bool
	// HashJoins is true if a join without an index reads each table once.
	HashJoins bool
	// Forecast, if set, asks the planner without building anything. It gives a gap, and no items, if the planner cannot be asked.
	Forecast func(context.Context, []Trial) (Reading[Forecast], error)
}

// A Trial is a read to be planned as if some indexes were there.
type Trial struct {
	Read    Read
	Indexes []NewIndex
}

// A Forecast is what the planner makes of a Trial.
type Forecast struct {
	// Failed is true if it cannot plan the statement.
	Failed bool
	// Cost is 0 if the planner does not tell.
	Cost float64
	// Uses says, for each of the trial's indexes, whether the plan does.
	Uses []bool
}
