package postgres

import "sqlward/internal/engine"

// facts is what this engine keeps with a catalog for itself.
type facts struct {
	// searchPath is the text of current_schemas(true).
	searchPath string
	tables     map[*engine.Table]tableFacts
	byOID      map[uint32]*engine.Table
	// functionStamps is by name, and implementations lists the functions behind an operator or an aggregate.
	functionStamps  map[string]int64
	implementations map[string][]string
	// hasDoubtfulImmutable is true if a function is called IMMUTABLE, and so may be run by the planner, but is not known to be pure.
	hasDoubtfulImmutable bool
	types                map[uint32]*dataType
	// files holds, by the ID of each plain table, the number of the file in which its rows lie.
	files map[string]string
	// rowTypes holds a composite type for each list of fields.
	rowTypes map[string]uint32
}

type tableFacts struct {
	oid    string
	stamps [aspectCount]int64
	// secured is true when row security on the table itself binds the role.
	secured bool
}

func factsOf(catalog *engine.Catalog) *facts { return catalog.Private.(*facts) }
