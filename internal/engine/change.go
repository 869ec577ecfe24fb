package engine

import "slices"

// An Operation is a kind of change that an owner can restrict.
type Operation string

// The operations.
const (
	Insert       Operation = "insert"
	Update       Operation = "update"
	Delete       Operation = "delete"
	Truncate     Operation = "truncate"
	CreateTable  Operation = "create_table"
	AlterTable   Operation = "alter_table"
	DropTable    Operation = "drop_table"
	RenameTable  Operation = "rename_table"
	AddColumn    Operation = "add_column"
	DropColumn   Operation = "drop_column"
	RenameColumn Operation = "rename_column"
	RetypeColumn Operation = "retype_column"
	CreateIndex  Operation = "create_index"
	DropIndex    Operation = "drop_index"
	CreateView   Operation = "create_view"
	DropView     Operation = "drop_view"
	Comment      Operation = "comment"
	Types        Operation = "types"
	Sequences    Operation = "sequences"
	Schemas      Operation = "schemas"
	Routines     Operation = "routines"
	Extensions   Operation = "extensions"
	Grants       Operation = "grants"
)

// Operations lists every operation.
var Operations = []Operation{
	Insert, Update, Delete, Truncate, CreateTable, AlterTable, DropTable, RenameTable, AddColumn, DropColumn,
	RenameColumn, RetypeColumn, CreateIndex, DropIndex, CreateView, DropView, Comment, Types, Sequences, Schemas,
	Routines, Extensions, Grants,
}

// A Change holds the facts about a statement that writes. The tables that it changes are its Written references.
type Change struct {
	Operations []Operation
	// MayReplace is true when a row that it adds or changes can take the place of another: an upsert, a MERGE, a REPLACE.
	MayReplace bool
	// OnlyReplaces is true of a REPLACE, which is restricted as an update is, but only deletes and inserts.
	OnlyReplaces bool
	// ForcesReplace is true when the statements of the triggers that it fires replace rows too.
	ForcesReplace bool
	// Command is true of an INSERT that, to a virtual table, is an order which may remove any number of rows.
	Command bool
	// Returns is true if it has a RETURNING. Only an engine that must know so beforehand tells.
	Returns bool
	// Unbounded is true of an UPDATE or DELETE with no WHERE.
	Unbounded bool
	// Erases is true when every row of the written tables loses data, as by TRUNCATE or a dropped column.
	Erases bool
	// Assigned are the columns that it sets in existing rows, in the order written. With none, it may be any.
	Assigned []string
	// Creates is the name that it gives to a new or renamed table, view or sequence, if any.
	Creates Name
	// NewColumns are the names that it gives to columns, as far as they are spelled out.
	NewColumns []string
	// Indexes are the existing indexes that it names without their table.
	Indexes []Name
	// IfExists is true when it does nothing to what is not there.
	IfExists bool
	// Irreversible is true when the engine cannot roll it back.
	Irreversible bool
}

// Does reports whether the change includes any of the operations.
func (c *Change) Does(operations ...Operation) bool {
	return slices.ContainsFunc(c.Operations, func(op Operation) bool { return slices.Contains(operations, op) })
}

// Record notes that a statement performs operations, and gives it their effect unless it is already unaccounted for.
func (s *Statement) Record(operations ...Operation) {
	for _, op := range operations {
		s.Operations = append(s.Operations, op)
		s.Erases = s.Erases || op == Truncate || op == DropTable || op == DropColumn || op == RetypeColumn
		changesRows := op == Insert || op == Update || op == Delete
		switch {
		case s.Effect == Unaccounted:
		case !changesRows:
			s.Effect = ChangesSchema
		case s.Effect == Reads:
			s.Effect = ChangesRows
		}
	}
}

// SubjectSchema returns the schema that a statement spells out for the table which it alters or makes.
func (s *Statement) SubjectSchema() string {
	if len(s.Tables) > 0 && s.Tables[0].Written {
		return s.Tables[0].Name.Schema
	}
	return s.Creates.Schema
}

// Refuse marks a statement as unaccounted for, because of the part that verb names.
func (s *Statement) Refuse(verb string) {
	s.Effect = Unaccounted
	s.Verb = verb
}
