package mysql

import (
	"context"
	"errors"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/engine/route"
	"sqlward/internal/lazy"
)

// The servers' error numbers that need more than their SQLSTATE tells.
const (
	tooManyConnections  = 1040
	databaseDenied      = 1044
	unknownDatabase     = 1049
	shuttingDown        = 1053
	unknownColumn       = 1054
	ambiguousColumn     = 1052
	syntaxError         = 1064
	tableDenied         = 1142
	columnDenied        = 1143
	noSuchTable         = 1146
	tooManyForUser      = 1203
	lockWaitTimeout     = 1205
	deadlock            = 1213
	accountLimit        = 1226
	noDefault           = 1364
	readOnlyTransaction = 1792
	connectionKilled    = 1927
	mariaDBTimeout      = 1969
	mySQLTimeout        = 3024
	insecureTransport   = 3159
	mySQLCheckFailed    = 3819
	mySQLIdleTimeout    = 4031
)

// packetOverflowed is a warning's number, as SHOW WARNINGS gives it.
const packetOverflowed = "1301"

var unknownName = lazy.Regexp(`^Unknown column '(?:[^']*\.)?([^'.]*)' in`)

// failure turns the error of a statement into one for the agent.
func (c *conn) failure(err error) error {
	refusal, fromServer := errors.AsType[*wire.ServerError](err)
	switch {
	case err == nil:
		return nil
	case fromServer:
		return serverFailure(refusal)
	case errors.Is(err, wire.ErrTooLarge):
		return engine.TooLarge()
	case c.wire.Usable():
		return engine.Errorf(engine.SQLError, "%s", err) // the statement was not sent, and another try would fare no better
	default:
		return &engine.Error{Code: engine.Unavailable, Message: "the connection was lost: " + err.Error(), Transient: true}
	}
}

func serverFailure(refusal *wire.ServerError) error {
	e := &engine.Error{Code: engine.SQLError, Message: refusal.Message, SQLState: refusal.SQLState}
	switch refusal.Number {
	case mariaDBTimeout, mySQLTimeout:
		return context.DeadlineExceeded
	case shuttingDown, connectionKilled, mySQLIdleTimeout:
		e.Code = engine.Unavailable
		e.Transient = true
	case lockWaitTimeout, deadlock:
		e.Code = engine.Busy
		e.Hint = "Another connection holds a lock. Try again."
	case readOnlyTransaction:
		e.Code = engine.StatementRefused
	case tableDenied, columnDenied:
		e.Denied = true
	case noSuchTable:
		e.Code = engine.TableNotFound
	case unknownColumn:
		if match := unknownName().FindStringSubmatch(e.Message); match != nil {
			e.UnknownColumn = match[1]
		}
	case ambiguousColumn: // it has the SQLSTATE of a violation, but is none
	case noDefault, mySQLCheckFailed:
		e.Code = engine.ConstraintViolation
	default:
		if strings.HasPrefix(e.SQLState, "23") {
			e.Code = engine.ConstraintViolation
		}
	}
	return e
}

func (d *database) connectFailure(ctx context.Context, err error) error {
	if errors.Is(err, wire.ErrMethod) {
		return &engine.Error{Code: engine.Unavailable, Message: "cannot connect: " + err.Error(), Hop: engine.LoginHop}
	}
	refusal, fromServer := errors.AsType[*wire.ServerError](err)
	if !fromServer {
		return route.Unreached(ctx, err, "cannot connect: "+err.Error())
	}
	failure := &engine.Error{Code: engine.Unavailable, Message: refusal.Message, Hint: "The owner should check the URL's user, password and database."}
	switch refusal.Number {
	case tooManyConnections, tooManyForUser, accountLimit, shuttingDown:
		failure.Transient = true
		failure.Hint = "The server takes no further connection from this account now. Try again."
	case unknownDatabase:
		failure.Hop = engine.NameHop
	case databaseDenied:
		failure.Hop = engine.RightsHop
		failure.Hint = "The owner should check the database's name, and GRANT SELECT on it to this user."
	case insecureTransport:
		failure.Hop = engine.TLSHop
		failure.Hint = "The owner should add ssl-mode=VERIFY_IDENTITY to the URL."
	default:
		return d.route.RefusedLogin(failure)
	}
	return failure
}
