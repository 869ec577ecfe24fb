package engine

import (
	"errors"
	"fmt"
)

// Code classifies an error for the agent.
type Code string

// The codes. docs/tools.md says when each is given.
const (
	InvalidArgument     Code = "INVALID_ARGUMENT"
	StatementRefused    Code = "STATEMENT_REFUSED"
	TableNotFound       Code = "TABLE_NOT_FOUND"
	SQLError            Code = "SQL_ERROR"
	Timeout             Code = "TIMEOUT"
	Busy                Code = "BUSY"
	Unavailable         Code = "DATABASE_UNAVAILABLE"
	SchemaMismatch      Code = "DATABASE_SCHEMA_MISMATCH"
	ConstraintViolation Code = "CONSTRAINT_VIOLATION"
	TooManyRows         Code = "TOO_MANY_ROWS"
	Conflict            Code = "CONFLICT"
	ApprovalRequired    Code = "APPROVAL_REQUIRED"
	OutcomeUnknown      Code = "OUTCOME_UNKNOWN"
	Internal            Code = "INTERNAL_ERROR"
)

// A Hop is a step on the way to a server's tables.
type Hop string

// The hops.
const (
	NameHop    Hop = "name"
	TunnelHop  Hop = "tunnel"
	NetworkHop Hop = "network"
	TLSHop     Hop = "TLS"
	LoginHop   Hop = "login"
	RightsHop  Hop = "rights"
)

// ErrStale reports that a read's Basis no longer holds. Whatever the sink received is void.
var ErrStale = errors.New("the catalog has changed")

// An Error is a failure that an agent may see. It holds no secret.
type Error struct {
	Code    Code
	Message string
	// Hint tells the agent its next step.
	Hint string
	// Detail is more of the database's text, for the engine's own use. It is never shown.
	Detail string
	// Position counts characters from 1 in the SQL at fault, and is 0 if unknown.
	Position int
	// Statement counts from 1 to the one at fault, or is 0. An engine counts within a batch, and In within the agent's script.
	Statement int
	SQLState  string
	// UnknownTable is the name that matched no exposed table, if policy found that.
	UnknownTable Name
	// UnknownColumn is the name that matched no column, if that was the failure.
	UnknownColumn string
	// UnnamedKey is true when a foreign key was violated, and the database does not say which.
	UnnamedKey bool
	// Oversized is true when the result was too large to send, and fewer rows might not be.
	Oversized bool
	// Denied is true when the account lacks a right.
	Denied bool
	// Blocked is true when the call is known to have waited for another session's lock.
	Blocked bool
	// Aftermath is true when the Hint tells what the failure has left behind, and so must be kept.
	Aftermath bool
	// BasisHeld is true when the engine has just found the statement's Basis unchanged, so that no newer catalog would help.
	BasisHeld bool
	// Hop is the one that failed, if a connection could not be made.
	Hop Hop
	// Transient is true when the connection was lost or refused, and a new one may work.
	Transient bool
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At sets the position and returns e.
func (e *Error) At(position int) *Error {
	e.Position = position
	return e
}

// In blames the statement at an index of a script, if there are several, and returns e.
func (e *Error) In(index, statements int) *Error {
	e.Statement = 0
	if statements > 1 {
		e.Statement = index + 1
	}
	return e
}

func (e *Error) Error() string { return e.Message }

// TooLarge is the error for a value or row past MaxValueBytes.
func TooLarge() *Error {
	return Errorf(SQLError, "a value or row is larger than %d MiB", MaxValueBytes>>20).
		WithHint("Select its length, or a part of it with substr().")
}
