package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"sqlward/internal/engine"
)

// The servers' error numbers that need more than their SQLSTATE tells.
const (
	tooManyConnections = 1040
	shuttingDown       = 1053
	unknownColumn      = 1054
	ambiguousColumn    = 1052
	noSuchTable        = 1146
	tooManyForUser     = 1203
	lockWaitTimeout    = 1205
	deadlock           = 1213
	accountLimit       = 1226
	noDefault          = 1364
	connectionKilled   = 1927
	mariaDBTimeout     = 1969
	mySQLTimeout       = 3024
	mySQLCheckFailed   = 3819
	mySQLIdleTimeout   = 4031
)

// packetOverflowed is a warning's number, as SHOW WARNINGS gives it.
const packetOverflowed = "1301"

var unknownName = engine.LazyRegexp(`^Unknown column '(?:[^']*\.)?([^'.]*)' in`)

func (c *conn) failure(err error) error {
	server, fromServer := errors.AsType[*client.MySQLError](err)
	switch _, coded := errors.AsType[*engine.Error](err); {
	case err == nil || coded || errors.Is(err, errEnough):
		return err
	case errors.Is(err, client.ErrPktTooLarge) || c.socket.overrun:
		return engine.TooLarge()
	case !fromServer && c.Usable() && !errors.Is(err, driver.ErrBadConn):
		return engine.Errorf(engine.SQLError, "%s", err) // the driver's own, which another try would only repeat
	case !fromServer:
		return &engine.Error{Code: engine.Unavailable, Message: "the connection was lost: " + err.Error(), Transient: true}
	}
	e := &engine.Error{Code: engine.SQLError, Message: server.Message, SQLState: strings.Trim(string(server.SQLState[:]), "\x00")}
	switch server.Number {
	case mariaDBTimeout, mySQLTimeout:
		return context.DeadlineExceeded
	case shuttingDown, connectionKilled, mySQLIdleTimeout:
		e.Code, e.Transient = engine.Unavailable, true
	case lockWaitTimeout, deadlock:
		e.Code, e.Hint = engine.Busy, "Another connection holds a lock. Try again."
	case noSuchTable:
		e.Code = engine.TableNotFound
	case unknownColumn:
		if match := unknownName().FindStringSubmatch(e.Message); match != nil {
			e.UnknownColumn = match[1]
		}
	case ambiguousColumn: // which has the SQLSTATE of a violation
	case noDefault, mySQLCheckFailed:
		e.Code = engine.ConstraintViolation
	default:
		if strings.HasPrefix(e.SQLState, "23") {
			e.Code = engine.ConstraintViolation
		}
	}
	return e
}

func connectFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e := &engine.Error{Code: engine.Unavailable, Message: "cannot connect: " + err.Error(), Transient: true,
		Hint: "The owner should check that the server is running, and the URL's host, port and ssl-mode."}
	if server, ok := errors.AsType[*client.MySQLError](err); ok {
		e.Message, e.Hint = server.Message, "The owner should check the URL's user, password and database."
		e.Transient = slices.Contains([]uint16{tooManyConnections, tooManyForUser, accountLimit, shuttingDown}, server.Number)
	}
	return e
}
