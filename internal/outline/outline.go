// Package outline reads the structure of a query that a database has accepted: its selects, joins, aggregates and comparisons,
// each with its place in the text. The dialects agree on these, so one reader serves all engines.
//
// An outline may be wrong or missing, and so nothing is ever permitted on its word.
package outline

import (
	"iter"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// An Outline is one statement.
type Outline struct {
	Query *Query
	// Selects and Exprs hold all of them, however deep. An expression comes after its parts.
	Selects []*Select
	Exprs   []*Expr

	views int
}

// A Query is a select, or several that set operations combine.
type Query struct {
	sqltext.Span
	Arms []*Select
	// Intersects is true if all its arms are joined by INTERSECT, or there is only one.
	Intersects bool
	// Limited is true if it has a LIMIT or the like, and OneRow if that is 1. Reads adds up the numbers in it and in any OFFSET.
	Limited, OneRow bool
	Reads           int
	// Directions has an entry for each key of its ORDER BY.
	Directions []Direction
	// Holder is the expression that it stands in, and Readers are the sources that read it.
	Holder  *Expr
	Readers []*Source
}

// A Direction is the way in which one key sorts. NullsLow is true if it says that NULL goes with the least values.
type Direction struct {
	Descends, NullsLow bool
}

// A CTE is one query of a WITH.
type CTE struct {
	// Span covers the name and the query.
	sqltext.Span
	Recursive bool

	name    string
	columns []string
	query   *Query
}

// A Select is one SELECT.
type Select struct {
	Query *Query
	// SQL is the text that its spans are in: the statement's, or a view's.
	SQL string
	// With holds the CTEs that it can name, in their order.
	With     []*CTE
	Distinct bool
	// CountsAll is true if it finds the rows past its LIMIT too, to count them.
	CountsAll bool
	Items     []Item
	// ListEnd is where another item could be added.
	ListEnd int
	// From leaves out its keyword.
	From    sqltext.Span
	Sources []*Source
	Where   *Expr
	// Groups and Order have the items' expressions in the place of their numbers and aliases.
	Groups []*Expr
	Order  []*Expr
	// Aggregates is true if it makes one row of many. RollsUp is true if it also adds totals.
	Aggregates, RollsUp bool
	// Correlated is true if it names a column of a query around it, and so cannot run alone.
	Correlated bool

	outer   *Select
	outputs []Output
}

// An Item is one entry of a select list.
type Item struct {
	Expr  *Expr
	Alias string
}

// A Source is one entry of a FROM.
type Source struct {
	// Span covers its alias too.
	sqltext.Span
	Select *Select
	// Alias is what the select calls it. Its text is empty for a subquery that has none.
	Alias sqltext.Token
	// Table or Query is set, unless it is a function or the like.
	Table *Table
	Query *Query
	// On and Using tie it to the sources before it.
	On    *Expr
	Using []string
	// Optional is true if an outer join gives rows without it. Single is true of a join that never adds a row, such as a semi-join.
	Optional, Single bool

	natural bool
	// renames are the names that an alias gives to its columns.
	renames []string
	// names holds ColumnNames once they have been asked for.
	names []string
}

// A Table is as much of one as the caller may see.
type Table struct {
	Facts   *engine.Table
	Columns []engine.Column
	// View, if set, is its query, which is then read as a subquery in its place.
	View string
}

// Kind is the form of an expression.
type Kind uint8

// The kinds.
const (
	// Other is any that is not told apart. Its Args are those parts that could be read.
	Other Kind = iota
	// Column is a name. Star is * or t.*.
	Column
	Star
	Number
	String
	Null
	// Parameter is a placeholder.
	Parameter
	// Operator has its operands in Args: for IN the value and then the list, and for BETWEEN the value and both ends.
	Operator
	Call
	// Case has its results in Args, and what chooses among them in Conditions.
	Case
	// Cast has its type in Op. DATE '…' is one.
	Cast
	// Subquery has Op "exists", "any", "all" or "".
	Subquery
)

// Clause is the part of a select in which an expression stands.
type Clause uint8

// The clauses.
const (
	InList Clause = iota
	InFrom
	InWhere
	InGroup
	// InHaving takes in QUALIFY.
	InHaving
	InOrder
)

// An Expr is an expression. Brackets around one are part of its span.
type Expr struct {
	sqltext.Span
	Kind Kind
	// Op is an operator, a function's name or a type, in lower case. != is written <>, and == is written =.
	Op string
	// Negated is true of NOT IN, NOT LIKE, NOT BETWEEN and IS NOT.
	Negated bool
	// Distinct and Windowed tell of a call's DISTINCT and OVER.
	Distinct, Windowed bool
	Clause             Clause
	// Text is a name without its quotes, the value of a string, or a number or a placeholder as written.
	Text string
	Args []*Expr
	// Conditions holds those of a CASE, or a call's FILTER.
	Conditions []*Expr
	// Order holds the keys of an ORDER BY within a call or its window.
	Order []*Expr
	// Partition holds the keys of a window's PARTITION BY. It is nil only if the window has a name.
	Partition []*Expr
	Query     *Query
	Parent    *Expr
	Select    *Select
	// Source is where a Column is from, and Alias the item that it names instead. Both are nil if it cannot be told.
	Source *Source
	Alias  *Expr

	qualifier string
}

// Is reports whether an expression is of a kind, with one of the operators or names.
func (e *Expr) Is(kind Kind, ops ...string) bool {
	return e != nil && e.Kind == kind && slices.Contains(ops, e.Op)
}

// Parts yields an expression and all within it, but nothing of its subqueries.
func (e *Expr) Parts() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.visit(yield) }
}

func (e *Expr) visit(yield func(*Expr) bool) bool {
	if !yield(e) {
		return false
	}
	for _, parts := range [...][]*Expr{e.Args, e.Conditions, e.Partition, e.Order} {
		for _, part := range parts {
			if !part.visit(yield) {
				return false
			}
		}
	}
	return true
}

// Has reports whether one of an expression's Parts passes a test.
func (e *Expr) Has(test func(*Expr) bool) bool {
	return !e.visit(func(part *Expr) bool { return !test(part) })
}

// Within returns the nearest expression around e that passes a test, or nil.
func (e *Expr) Within(test func(*Expr) bool) *Expr {
	for e = e.Parent; e != nil && !test(e); {
		e = e.Parent
	}
	return e
}

var aggregates = engine.NewNameSet(`count sum total avg mean min max median mode stddev stddev_pop stddev_samp variance var_pop var_samp
	group_concat string_agg array_agg list json_agg jsonb_agg json_group_array json_arrayagg bool_and bool_or every any_value
	count_if arg_min arg_max min_by max_by percentile_cont percentile_disc quantile_cont approx_count_distinct`)

// IsAggregate reports whether an expression is a call that makes one value of a group's rows.
func (e *Expr) IsAggregate() bool {
	choosesAnArgument := e.Is(Call, "min", "max") && len(e.Args) > 1
	return e.Kind == Call && !e.Windowed && aggregates[e.Op] && !choosesAnArgument
}

// Conjuncts returns the conditions that AND joins. A nil expression has none.
func (e *Expr) Conjuncts() []*Expr {
	var conjuncts []*Expr
	for ; e.Is(Operator, "and"); e = e.Args[0] {
		conjuncts = append(conjuncts, e.Args[1].Conjuncts()...)
	}
	if e != nil {
		conjuncts = append(conjuncts, e)
	}
	return conjuncts
}
