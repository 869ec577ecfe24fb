package engine

import (
	"cmp"
	"slices"

	"sqlward/internal/engine/sqltext"
)

// A Migration holds the facts about a statement that matter in a script of schema changes.
type Migration struct {
	// Boundary is set for a plain BEGIN or COMMIT.
	Boundary Boundary
	// Idle is true of a setting that is not to be sent: the writer sees to it, or it has no bearing on the outcome.
	Idle bool
	// Confirms is true of a read that only checks what the writer checks anyway. A script need not send it.
	Confirms bool
	// Keys tells whether it turns foreign keys off or on.
	Keys KeySwitch
	// Parts are the statements that it holds. Any of them may run, in any order, and more than once.
	Parts []Part
	// Opaque is true when it runs code that may do more than its facts tell.
	Opaque bool
	// Uncountable, if set, is why the engine will not be able to count what it changes.
	Uncountable string
	// Unconfined is true when it may read or change tables that it does not name.
	Unconfined bool
	// Sweeping is true when it may change what names mean, other than by making the one of Creates.
	Sweeping bool
	// Cascades holds each CASCADE by which it also drops or empties whatever depends on its objects. RESTRICT can take its place.
	Cascades []sqltext.Span
	// Concurrent is true when it must run outside a transaction, and leaves its table free for others.
	Concurrent bool
	// NewIndex is the name of the index that it builds, where a failed attempt may have left one.
	NewIndex string
	// Schemas are the existing schemas that it renames or drops.
	Schemas []string
	// NewType is the type, or the like, that it makes, if any, and ChangedTypes those that it alters or drops.
	NewType      Name
	ChangedTypes []Name
	// Setup is SQL of the engine's own, which the writer runs first.
	Setup []string
	// Copy is set when it fills a table from another, on an engine whose tables are altered in that way.
	Copy *Copy
	// Excludes is true when it keeps even readers out of the tables that it writes, until the transaction ends.
	Excludes bool
	// Stalls are the ways in which it would hold up the other users of the tables that it writes.
	Stalls []Stall
}

// A Boundary is where a script starts or ends a transaction.
type Boundary uint8

// The boundaries.
const (
	NoBoundary Boundary = iota
	Begin
	Commit
)

// A KeySwitch is what a setting does to the checking of foreign keys.
type KeySwitch uint8

// The switches.
const (
	KeysUnchanged KeySwitch = iota
	KeysOff
	KeysOn
)

// A Part is a statement within another. Its positions are in its own SQL, if it has any.
type Part struct {
	SQL   string
	Facts Statement
}

// A Copy tells where the rows of an INSERT or a CREATE TABLE AS come from.
type Copy struct {
	From, To Name
	// Plain is true when it takes each row of From once.
	Plain bool
	// Columns are those of To that it fills, or nil for all.
	Columns []string
	// Sources holds, for each, the column of From that it takes unchanged, or "". It is nil for a star.
	Sources []string
}

// A Stall is work on all of a table that blocks its other users until it is done.
type Stall struct {
	// Does completes "the statement", and Safer is a sentence or "".
	Does, Safer string
}

// MaxParts bounds the statements within one, each of which is judged beside all the others.
const MaxParts = 1000

// AddPart makes a statement do all that a part of it does. A part that could not stand in a transaction by itself makes it a routine.
func (s *Statement) AddPart(sql string, part Statement) {
	if part.Effect == Unaccounted || !part.Works() || part.Irreversible || len(s.Parts) == MaxParts {
		s.RunsRoutine()
		return
	}
	s.Parts = append(s.Parts, Part{SQL: sql, Facts: part})
	s.Record(part.Operations...)
	s.Unbounded = s.Unbounded || part.Unbounded
	s.Opaque = s.Opaque || part.Opaque
	s.Unconfined = s.Unconfined || part.Unconfined
	s.Sweeping = s.Sweeping || part.Effect == ChangesSchema
	s.Setup = append(s.Setup, part.Setup...)
}

// RunsRoutine notes that a statement runs code which cannot be looked into.
func (s *Statement) RunsRoutine() {
	s.Record(Routines)
	s.Opaque = true
}

// MayCascade reports whether a statement, or a part of it, has a CASCADE.
func (s *Statement) MayCascade() bool {
	return slices.ContainsFunc(s.WithParts(), func(part *Statement) bool { return len(part.Cascades) > 0 })
}

// Stall notes a way in which a statement would hold up others.
func (s *Statement) Stall(stall Stall) { s.Stalls = Union(s.Stalls, []Stall{stall}) }

// WithParts returns a statement, and then its parts.
func (s *Statement) WithParts() []*Statement {
	all := []*Statement{s}
	for i := range s.Parts {
		all = append(all, &s.Parts[i].Facts)
	}
	return all
}

// Works reports whether a statement does more than set the scene for others.
func (s *Statement) Works() bool { return s.IsSent() && s.Effect != Configures }

// IsSent reports whether the database gets a statement. The writer's own transaction takes the place of a script's.
func (s *Statement) IsSent() bool { return s.Effect != ControlsTransaction && !s.Idle && !s.Confirms }

// Ignore makes a statement an Idle setting.
func (s *Statement) Ignore() {
	s.Effect = Configures
	s.Idle = true
}

// WorksWithoutKeys reports whether a script does any of its work while it has foreign keys turned off.
func WorksWithoutKeys(script []Statement) bool {
	keys := KeysOn
	for i := range script {
		keys = cmp.Or(script[i].Keys, keys)
		if keys == KeysOff && script[i].Works() {
			return true
		}
	}
	return false
}
