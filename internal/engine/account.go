package engine

import "context"

// An Account is a Conn to a server that has accounts of its own.
type Account interface {
	// Powers tells, each in a phrase that follows "The account", what it can do beyond reading tables, or beyond changing their rows if writes is true.
	Powers(ctx context.Context, writes bool) ([]string, error)
	// NarrowerSQL creates an account that has only the privileges.
	NarrowerSQL(privileges []Privilege) []string
}

// A Privilege is what an account needs of one table.
type Privilege struct {
	// Table is quoted, and Grant is SQL: "SELECT (a, b)".
	Schema, Table, Grant string
}
