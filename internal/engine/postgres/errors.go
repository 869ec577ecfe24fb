package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"sqlward/internal/engine"
	"sqlward/internal/engine/route"
	"sqlward/internal/lazy"
)

// The SQLSTATEs that mean more than a failed statement.
const (
	invalidText           = "22P02"
	integrityViolations   = "23"
	readOnlyTransaction   = "25006"
	endsTransaction       = "2D000"
	dependentObjects      = "2BP01"
	unknownDatabase       = "3D000"
	insufficientPrivilege = "42501"
	serializationFailure  = "40001"
	deadlockDetected      = "40P01"
	undefinedColumn       = "42703"
	untypedParameter      = "42P18"
	tooManyConnections    = "53300"
	notInRequiredState    = "55000"
	objectInUse           = "55006"
	unsafeNewEnumValue    = "55P04"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
	adminShutdown         = "57P01"
	crashShutdown         = "57P02"
	cannotConnectNow      = "57P03"
)

const (
	inSteps       = "Send the script in two calls, or to migrate with stepwise."
	castParameter = "Give it a type, as in $1::numeric or $1::text."
)

var undefinedColumnName = lazy.Regexp(`^column (?:"(.+?)"(?: of relation ".+")?|\S+\.(\S+)) (?:does not exist|specified)`)

// failure explains an error on an open connection.
func (c *conn) failure(ctx context.Context, err error) error {
	if _, ours := errors.AsType[*engine.Error](err); ours || err == nil || errors.Is(err, engine.ErrStale) {
		return err
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return engine.TooLarge()
	}
	server, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !fromServer || c.pg.IsClosed():
		return &engine.Error{Code: engine.Unavailable, Message: "the connection was lost: " + err.Error(), Transient: true}
	}
	return statementFailure(server)
}

func statementFailure(server *pgconn.PgError) *engine.Error {
	failure := &engine.Error{Code: engine.SQLError, Message: server.Message, Hint: server.Hint, Position: int(server.Position), SQLState: server.Code}
	if strings.HasPrefix(server.Code, integrityViolations) {
		failure.Code = engine.ConstraintViolation
		// Only the detail that names a key is shown. That of a failed CHECK holds the whole row.
		if strings.HasPrefix(server.Detail, "Key ") {
			failure.Hint = server.Detail
		}
	}
	switch server.Code {
	case readOnlyTransaction:
		failure.Code = engine.StatementRefused
	case lockNotAvailable, serializationFailure, deadlockDetected:
		failure.Code = engine.Busy
		failure.Hint = cmp.Or(failure.Hint, "Another connection holds a lock, or changed the same rows. Try again.")
	case endsTransaction:
		failure.Hint = "A block or a procedure cannot COMMIT here. Send each batch as a statement of its own, with stepwise."
	case unsafeNewEnumValue:
		failure.Hint = "A new value must be committed before it is used. " + inSteps
	case objectInUse:
		failure.Hint = cmp.Or(failure.Hint, "Changed rows must be committed before their table is altered. "+inSteps)
	case dependentObjects:
		failure.Hint = "Drop what depends on it first. CASCADE does that only when nothing is hidden."
	case insufficientPrivilege:
		failure.Denied = true
	case untypedParameter:
		failure.Hint = castParameter
	case invalidText:
		if strings.Contains(server.Where, "parameter $") {
			failure.Hint = "A parameter takes the type of what it meets. " + castParameter
		}
	case queryCanceled:
		failure.Code = engine.Timeout
	case undefinedColumn:
		if match := undefinedColumnName().FindStringSubmatch(server.Message); match != nil {
			failure.UnknownColumn = match[1] + match[2]
		}
	}
	return failure
}

// connectFailure tells a server that is away, and may come back, from one that has said no.
func (d *database) connectFailure(ctx context.Context, err error) error {
	server, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return route.Unreached(ctx, err, "cannot reach PostgreSQL: "+joinAttempts(errors.Unwrap(err)))
	}
	failure := &engine.Error{Code: engine.Unavailable, Message: server.Message, Hint: server.Hint, SQLState: server.Code}
	switch server.Code {
	case tooManyConnections:
		failure.Code = engine.Busy
	case adminShutdown, crashShutdown, cannotConnectNow:
		failure.Transient = true
	case unknownDatabase:
		failure.Hop = engine.NameHop
		failure.Hint = "The owner should check the database's name."
	case insufficientPrivilege:
		failure.Hop = engine.RightsHop
		failure.Hint = "The owner should GRANT CONNECT on the database to this user."
	default:
		failure.Hint = cmp.Or(failure.Hint, "The owner should check the user, the password and the database's name.")
		return d.route.RefusedLogin(failure)
	}
	return failure
}

// joinAttempts joins the driver's line for each address, which it repeats for each TLS mode.
func joinAttempts(err error) string {
	return strings.Join(slices.Compact(strings.Split(err.Error(), "\n")), "; ")
}
