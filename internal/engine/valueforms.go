package engine

import "context"

// ValueForms tell how a dialect treats values, and how it writes what the others write differently.
type ValueForms struct {
	// LooseTypes is true if a column of any type can hold any value.
	LooseTypes bool
	// ConvertsAnyText is true if text that is no number or no date gives 0 or NULL where one is needed, and not an error.
	ConvertsAnyText bool
	// DividesWhole is true if / drops the remainder when both sides are integers.
	DividesWhole bool
	// Text makes SQL of any type fit for the functions of text, and has it compare letter for letter.
	Text func(sql string) string
	// NestedText is set if Text cannot take JSON, an array or the like. It gives "" for a type that has no text.
	NestedText func(sql, columnType string) string
	// ByteCount is the function for the length of a binary value, if that is not octet_length.
	ByteCount string
	// Like is true of a result of Text that fits any of some patterns, whatever the case of its ASCII letters. The patterns have those in lower case.
	Like func(text string, patterns []string) string
	// NotASCII is a condition on the result of Text.
	NotASCII func(text string) string
	// Sample gives what follows FROM in a query for about a share of a table's rows, chosen by chance. name is SQL.
	Sample func(table *Table, name string, share float64) string
	// SampleScans is true if that is slower than looking rows up by their keys.
	SampleScans bool
}

// An Estimator is a Conn whose catalog may lack the size of a table that it can quickly tell.
type Estimator interface {
	// EstimateRows gives 0 for a table of which it cannot. It may draw on the values of a table's key only where keyVisible says so.
	EstimateRows(ctx context.Context, tables []*Table, keyVisible func(*Table) bool) ([]int64, error)
}
