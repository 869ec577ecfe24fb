package engine

import "sqlward/internal/engine/sqltext"

// Effect is what running a statement would do.
type Effect uint8

// The effects.
const (
	// Unaccounted is anything that an engine does not know to be one of the others.
	Unaccounted Effect = iota
	Reads
	ChangesRows
	ChangesSchema
	ControlsTransaction
	// Configures is a setting that ends with the call.
	Configures
)

// A Statement holds the facts about one SQL statement. Positions are byte offsets into the inspected text.
type Statement struct {
	// Span runs from the first token to the last, without the semicolon.
	sqltext.Span
	Effect Effect
	// Verb names the statement, or the clause that makes it more than a read: "DELETE", "FOR UPDATE".
	Verb string
	// Instead, if set, tells what to do in the place of a statement that is Unaccounted.
	Instead string
	// Plannable is true of a query that Conn.Plan can explain.
	Plannable bool
	// Explains is true when the statement's rows are a plan.
	Explains bool
	// PlansWrite is true of an EXPLAIN that does not run its change to rows, and that Conn.Read takes.
	PlansWrite bool
	// Analyzes is true of one that would be such an EXPLAIN but for its ANALYZE.
	Analyzes bool
	// ChangesInWith is true of a SELECT whose WITH changes rows.
	ChangesInWith bool
	Uses
	Change
	Migration
	// Placeholders has an entry for each parameter: its name or number without the sigil, or "" for a bare ?.
	Placeholders []string
	// Repeats gives, for the span of each placeholder, the text with which a copy of it takes the same value.
	Repeats []sqltext.Edit
	Limit   Limit
	// Ordered is true when the outermost query has an ORDER BY.
	Ordered bool
	// Edits must be applied before the statement runs, to make it mean what the parser took it to mean.
	Edits []sqltext.Edit
	// Precautions must be applied as well if anything may be hidden. They close ways to a table that name none.
	Precautions []sqltext.Edit
}

// Uses lists what a statement or a definition names, wherever it stands.
type Uses struct {
	// Tables leaves out references to common table expressions.
	Tables  []TableRef
	Columns []ColumnRef
	Calls   []Call
	// Types are the type names that could be a table's row type.
	Types []TypeRef
}

// A TypeRef is one mention of a type.
type TypeRef struct {
	Name Name
	// Maybe is true where the name could as well be a function's.
	Maybe bool
}

// A Name is an identifier as the engine understands it: unquoted, and folded if the engine folds.
type Name struct {
	Schema, Name string
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// A TableRef is one mention of a table.
type TableRef struct {
	Name  Name
	Start int
	// Alias is what the query calls the table: its alias, or else its own name.
	Alias string
	// Whole is true when columns are reached without being named, as by a star, NATURAL or an alias list.
	Whole bool
	// Stars are those of the select list, or of an UPDATE's RETURNING, that stand for this table's columns alone. They do not make it Whole.
	Stars []sqltext.Span
	// Written is true of a table whose rows or definition the statement changes.
	Written bool
	// Attached is true of one that a definition ties to the written table, as by REFERENCES or LIKE.
	Attached bool
	// Beside, if set, is a schema in which a bare name is sought first.
	Beside string
	// Referenced is true of the one that a foreign key points to, and Key holds the columns that it names there.
	Referenced bool
	Key        []string
	// WithKeys is true when the statement tells of the table's foreign keys.
	WithKeys bool
	// Partitioned is true when the mention picks some of the table's partitions.
	Partitioned bool
	// Historical is true when the mention may pick earlier versions of the table's rows.
	Historical bool
	// Substitution locates the mention. It is nil for one that reads no rows, and finds nothing where no subquery can take the table's place.
	Substitution func() (swap Substitution, found bool)
	// ColumnList is set for a mention that gives a row for each of the table's columns, as DESCRIBE does.
	ColumnList *ColumnList
}

// A ColumnList tells how a subquery takes the place of a list of a table's columns.
type ColumnList struct {
	Swap Substitution
	// Query returns a SELECT of the rows that the list would have if the table had only the shown columns.
	Query func(ShownColumns) string
}

// ShownColumns are some of a table's columns.
type ShownColumns struct {
	Table *Table
	Names []string
	// WithKey is true if the table has a primary key, and it is all among them. Otherwise none may be marked as a part of it.
	WithKey bool
}

// A Substitution tells how a subquery takes the place of a table.
type Substitution struct {
	// Span is the text to replace, and Before and After go around the subquery.
	sqltext.Span
	Before, After string
	// Modifier goes before the table's name inside the subquery, as ONLY does.
	Modifier string
	// Clause is text further on that cannot follow a subquery. It moves inside, unless it is only a hint about indexes.
	Clause sqltext.Span
	IsHint bool
}

// A ColumnRef is one mention of a column, of a whole row, or of a table's star.
type ColumnRef struct {
	// Table is the qualifier, or "".
	Table string
	// Name is "*" for a qualified star.
	Name string
	// Schema spans the "schema." before Table, and is empty if there is none.
	Schema sqltext.Span
	// Start is where the dotted name that holds it begins, or 0 if the parser does not tell.
	Start int
	// Continues is true when a further name follows, so that this one is a qualifier or has a field taken from it.
	Continues bool
}

// A Call is one mention of a function or an operator.
type Call struct {
	Name Name
	Form CallForm
	// Arguments is how many a Direct call has, if Counted.
	Arguments int
	Counted   bool
	// AnySchema is true when the call could mean a function of that name in any schema.
	AnySchema bool
	// InFrom is true of a table function, where those have names of their own.
	InFrom bool
}

// CallForm is how a call is written.
type CallForm uint8

const (
	// Direct is certainly a call.
	Direct CallForm = iota
	// RowField is t.f: a column, unless a function f takes the row t.
	RowField
	// ValueField is (x).f: a field, unless a function f takes the one value x.
	ValueField
)

// Limit describes the LIMIT of a statement's outermost query, or of an UPDATE.
type Limit struct {
	// Own is true when the statement has one.
	Own bool
	// Form is the way in which the text can be made to yield fewer rows.
	Form LimitForm
	// Rows and Span give the count of a LiteralLimit.
	Rows int64
	Span sqltext.Span
}

// LimitForm is a way to bound a statement's rows in SQL.
type LimitForm uint8

const (
	// Unlimitable statements can only be counted as their rows arrive.
	Unlimitable LimitForm = iota
	// Appendable statements take LIMIT and OFFSET at their end.
	Appendable
	// LiteralLimit statements have a count that can be lowered in place.
	LiteralLimit
	// Wrappable statements keep their order and column names as a subquery.
	Wrappable
)
