package engine

// Details is what describing a table adds to its catalog entry.
type Details struct {
	Columns []ColumnDetails
	Unique  [][]string
	Checks  []Clause
	// Indexes leaves out those that only back the primary key or a unique constraint.
	Indexes []Index

	// The rest is for policy, and is never shown.

	// Ties are further groups of columns that the database may test together.
	Ties [][]string
	// Retested are the columns whose values can fail an update that does not set them.
	Retested []string
	// Stamped are the columns that the database sets in each row that changes.
	Stamped []string
}

// ColumnDetails describes one column. Default and Generated are SQL.
type ColumnDetails struct {
	Name      string   `json:"name"`
	Type      string   `json:"type,omitempty"`
	NotNull   bool     `json:"not_null,omitempty"`
	Default   string   `json:"default,omitempty"`
	Generated string   `json:"generated,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Comment   string   `json:"comment,omitempty"`
}

// A Clause is a piece of a table's definition, with the columns that it involves.
type Clause struct {
	SQL     string
	Columns []string
}

// An Index is described by its keys and condition: "(a, lower(b)) WHERE c".
type Index struct {
	Name   string
	Unique bool
	Clause
}

// Logic is the owner's SQL that runs when a table is read or written.
type Logic struct {
	// Query is a view's SELECT.
	Query string
	// Triggers and Policies each start with their name, and go on as their CREATE does.
	Triggers []TriggerSQL
	Policies []string
}

// TriggerSQL is the definition of a trigger.
type TriggerSQL struct {
	SQL string
	// Opaque is true when it may name tables that the catalog lacks.
	Opaque bool
}
