package engine

// Access is what a function can get at beyond its arguments.
type Access uint8

const (
	// Unsafe functions have side effects, run SQL, reach outside the database, or are not classified.
	Unsafe Access = iota
	// DrawsNumbers is a function that takes the next value of a sequence, which only a write may do.
	DrawsNumbers
	// ReadsAnything is a function whose body could read any table.
	ReadsAnything
	// ReadsCatalog is a function that tells of tables named by its arguments.
	ReadsCatalog
	// Pure functions reach no table.
	Pure
)

// A Function is one function or operator. Those that a catalog omits are pure, or do not exist, unless it has PureFunctions.
type Function struct {
	Schema, Name string
	Access       Access
	// Arity is nil if the engine does not tell overloads apart.
	Arity *Arity
	// Routine is true of one that the owner has made or installed, and that a script which may run routines may call.
	Routine bool
	// InFrom matches that of a Call.
	InFrom bool
	// Definition, if set, is all that the function draws on.
	Definition *Definition
}

// Arity tells which calls can mean a function.
type Arity struct {
	Fewest, Most int
	// TakesRow is true if the first argument can be a whole row.
	TakesRow bool
}

func (a *Arity) fits(call Call) bool {
	if a == nil {
		return call.Form == Direct
	}
	if call.Form != Direct {
		return a.Fewest <= 1 && a.Most >= 1 && (call.Form == ValueField || a.TakesRow)
	}
	return !call.Counted || a.Fewest <= call.Arguments && call.Arguments <= a.Most
}
