package engine

import (
	"slices"
	"strings"
)

// Class tells whose a table is, and how much it reveals.
type Class uint8

const (
	// Sensitive system tables hold credentials, files or other connections'
	// activity. So, until it is classified, does any that a new version adds.
	Sensitive Class = iota
	// System tables describe the database's other tables.
	System
	// Public system tables reveal nothing of the database.
	Public
	// User tables are the owner's.
	User
)

// The kinds of table that policy tells from the rest.
const (
	// ViewKind runs its definition each time it is read.
	ViewKind = "view"
	// MaterializedKind stores the rows of its definition.
	MaterializedKind = "materialized view"
	// SequenceKind holds none of its parent's rows.
	SequenceKind = "sequence"
	// VirtualKind is run by a module, such as a full-text index.
	VirtualKind = "virtual table"
)

// A Table is anything that can be selected from.
type Table struct {
	Schema, Name string
	// Kind is "" for a plain table, and otherwise ViewKind, "materialized view" and so on.
	Kind    string
	Class   Class
	Comment string
	// ApproxRows is the engine's estimate, or 0 if it has none.
	ApproxRows int64
	// OtherNames are those that a data file's table would have if other files or sheets came or went. A rule that hides one of them holds for it.
	OtherNames []string
	// Fault, if set, is why the table cannot be read.
	Fault string
	// Presumed is true of one that a key or a view names, but that is missing or that the account cannot see.
	Presumed bool
	// Unlisted is true of what would only clutter a listing, such as a table that the account may not read.
	Unlisted bool
	// Forbidden is true if that is why.
	Forbidden   bool
	Columns     []Column
	PrimaryKey  []string
	ForeignKeys []ForeignKey
	// Unique lists the primary key and the unique keys, if the catalog has them. Otherwise only Details do.
	Unique [][]string

	// Parents are the tables through which this one's rows can also be read.
	Parents []*Table
	// Part is true of a piece of its parent: a partition, a shadow table, an owned sequence.
	Part bool
	// Storage is true of a part in which an index keeps its parent's values, in a shape of its own.
	Storage bool
	// PartitionKey names the columns that choose a row's partition, or its child table.
	PartitionKey []string
	// Period names the columns that tell when each version of a row began and ended.
	Period []string
	// Unproven names the columns of each check that older rows may break. It is known only if Options.Writable is set.
	Unproven []string
	// Triggers are known if Options.Writable is set, or the engine plans writes.
	Triggers []*Trigger
	// Policies are the names of its row security policies. They are known only if Options.Writable is set.
	Policies []string
	// Definition is what a view or a derived table draws on, and nil for a table that holds its own data.
	Definition *Definition
	// Embedded is true when its row type is, or is within, the type of a stored column.
	Embedded bool
	// Replaces is true when a conflict with one of its constraints removes the row in the way.
	Replaces bool
	// Irreversible is true when a change to its rows cannot be rolled back.
	Irreversible bool
	// Remote is true when another server holds its rows, and so only a statement's own count tells of them.
	Remote bool
	// Unwritable, if set, is why its rows cannot be changed through this engine.
	Unwritable string
	// Sequences are those that its columns' defaults draw from.
	Sequences []*Table
	// Entangled is true when reading it can involve other tables too, as child tables and row security do.
	Entangled bool
	// RowSecurity tells what the database's own policies show of it to the account.
	RowSecurity RowSecurity
	// Redaction, if set, keeps credentials out of a system table.
	Redaction *Redaction
}

// RowSecurity is how a database itself keeps rows from an account.
type RowSecurity uint8

const (
	// AllRows is for a table that has no row security.
	AllRows RowSecurity = iota
	// Exempt is for one whose policies show this account every row, or do not bind it.
	Exempt
	// SomeRows is for one that shows only what its policies let through.
	SomeRows
	// NoRows is for one that has no policy for reads by this account.
	NoRows
)

// A Redaction is the select list and the condition, in SQL, under which a table is harmless.
type Redaction struct {
	Columns, Where string
}

// QualifiedName returns the table's name with its schema.
func (t *Table) QualifiedName() Name { return Name{t.Schema, t.Name} }

// ColumnNames returns the name of each column, in order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Column returns the column that has exactly a name, or one with no name.
func (t *Table) Column(name string) Column {
	if at := slices.IndexFunc(t.Columns, func(column Column) bool { return column.Name == name }); at >= 0 {
		return t.Columns[at]
	}
	return Column{}
}

// Stored reports whether a table has a column whose values are read as they lie, through any views, and so cannot fail.
func (t *Table) Stored(column string) bool { return t.storedWithin(column, maxViewDepth) }

// maxViewDepth ends the search where views, being broken, read each other.
const maxViewDepth = 16

func (t *Table) storedWithin(column string, depth int) bool {
	if t.Kind != ViewKind {
		generated := func(known Column) bool { return known.Sources != nil && strings.EqualFold(known.Name, column) }
		return t.Kind == VirtualKind || !slices.ContainsFunc(t.Columns, generated)
	}
	if t.Definition == nil || depth == 0 {
		return false
	}
	name := t.Definition.Shows[strings.ToLower(column)]
	found := false
	for _, source := range t.Definition.Tables {
		if overlap(source.ColumnNames(), []string{name}) || name == "rowid" {
			if !source.storedWithin(name, depth-1) {
				return false
			}
			found = true
		}
	}
	return found
}

// A Definition is what a view, a derived table or a function draws on.
type Definition struct {
	Tables []*Table
	Calls  []Call
	// Opaque is true when it may draw on more than the engine can tell.
	Opaque bool
	// Outward are names in a view that, if its own tables lack them, the database seeks in the query which reads it.
	Outward []string
	// KeepsRows is true of a view that has a row for each row of its one table.
	KeepsRows bool
	// Shows holds, for each column of a view that is known to be one of a table's as it is, the name that it has there. Keys are in lower case.
	Shows map[string]string
}

// A Column is the little about a column that listings and policy need.
type Column struct {
	Name, Type, Comment string
	// Aliases are other names that reach the same value, as rowid can.
	Aliases []string
	// Headings are what else a data file may call it. A rule that names one of them holds for it.
	Headings []string
	// Sources are the columns of the same table that it is computed from, when generated or by default.
	Sources []string
	// Declared is what the engine's RowForms need to know beside Type.
	Declared string
	// Collation tells one from another, where the two ends of a foreign key may differ in it.
	Collation string
	// Forbidden is true if the account may not read it.
	Forbidden bool
	// Filling tells who gives it its values.
	Filling Filling
	// Inexact is true if RowForms cannot keep all its values exactly.
	Inexact bool
}

// Filling is how a column gets its values.
type Filling uint8

const (
	// Given is for a column that takes any value, or its default.
	Given Filling = iota
	// Generated is for one that is computed from the others, and takes none.
	Generated
	// Identity is for one that can be given a value only in an INSERT.
	Identity
	// Numbered is for one that RowForms.Numbered is about.
	Numbered
	// Restamped is for one that every update changes, unless it gives it a value.
	Restamped
)

// A ForeignKey pairs Columns with References by position.
type ForeignKey struct {
	Columns    []string
	Target     *Table
	References []string
	// OnDelete and OnUpdate are "" for NO ACTION, and otherwise "restrict", "cascade", "set null" or "set default".
	OnDelete, OnUpdate string
}
