package trino

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/trinodb/trino-go-client/trino"

	"sqlward/internal/engine"
	"sqlward/internal/engine/route"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
	"sqlward/internal/written"
)

var (
	linePrefix    = lazy.Regexp(`^line -?\d+:\d+: `)
	unknownColumn = lazy.Regexp(`^Column '(?:[^']*\.)?([^'.]*)' cannot be resolved`)
	// expectations matches the list of all that could have come next.
	expectations = lazy.Regexp(`(?s)\. Expecting: (?:[^,]*, ){6,}.*`)
)

// failure gives any error of the client's a code. sql is what was sent.
func (c *client) failure(ctx context.Context, err error, sql string) error {
	if own, ok := errors.AsType[*engine.Error](err); ok {
		return new(*own)
	}
	server, fromServer := errors.AsType[*trino.ErrTrino](err)
	refusal, answered := errors.AsType[*trino.ErrQueryFailed](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case fromServer:
		return c.queryFailure(server, sql)
	case errors.Is(err, trino.ErrQueryCancelled):
		return engine.Errorf(engine.SQLError, "the query was cancelled on the cluster")
	case !answered || refusal.StatusCode == 0:
		return route.Unreached(ctx, err, "cannot reach Trino: "+rootOf(err).Error())
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		failure := engine.Errorf(engine.Unavailable, "Trino refuses the login: %.200s", refusal.Reason)
		return c.transport.route.RefusedLogin(failure.WithHint("The owner should check the user, and the password or the token."))
	default:
		return &engine.Error{Code: engine.Unavailable, Message: "the server answers " + http.StatusText(refusal.StatusCode), Transient: refusal.StatusCode >= 500}
	}
}

// rootOf leaves out the link of a request, which holds a key to its query.
func rootOf(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (c *client) queryFailure(server *trino.ErrTrino, sql string) error {
	message := expectations().ReplaceAllString(linePrefix().ReplaceAllString(server.Message, ""), "")
	failure := &engine.Error{Code: engine.SQLError, Message: message, Position: position(sql, server.ErrorLocation)}
	switch name := server.ErrorName; {
	case name == "TABLE_NOT_FOUND" || name == "SCHEMA_NOT_FOUND" || name == "CATALOG_NOT_FOUND":
		failure.Code = engine.TableNotFound
	case name == "MISSING_SCHEMA_NAME" || name == "MISSING_CATALOG_NAME":
		failure.Code = engine.StatementRefused
		failure.Message = "a table is named where sqlward does not expect one"
	case name == "READ_ONLY_VIOLATION" || strings.HasPrefix(message, "Procedures cannot be called within a transaction"):
		failure.Code = engine.StatementRefused
	case name == "INVALID_VIEW" || name == "VIEW_IS_STALE" || name == "VIEW_IS_RECURSIVE":
		// The server's own words name what the view reads.
		failure.Message = "a view no longer fits the tables that it reads"
	case name == "COLUMN_NOT_FOUND":
		if match := unknownColumn().FindStringSubmatch(message); match != nil {
			failure.UnknownColumn = match[1]
		}
	case name == "TYPE_MISMATCH" && strings.Contains(message, "varchar"):
		failure.Hint = "Trino converts no text by itself. Write DATE '2025-01-31', or CAST(… AS type)."
	case name == "EXCEEDED_SCAN_LIMIT":
		return scannedTooMuch(c.transport.maxScan)
	case name == "EXCEEDED_TIME_LIMIT" || name == "EXCEEDED_CPU_LIMIT":
		failure.Code = engine.Timeout
	case name == "QUERY_QUEUE_FULL" || name == "CLUSTER_OUT_OF_MEMORY":
		failure.Code = engine.Busy
		failure.Hint = "The cluster is full. Try again later."
	case clusterFaults[name]:
		failure.Code = engine.Unavailable
		failure.Message = "the cluster lost a node, or is not ready (" + name + ")"
		failure.Hint = "Try again."
		failure.BasisHeld = true
		failure.Transient = name == "SERVER_STARTING_UP"
	}
	return failure
}

var clusterFaults = engine.NewNameSet(`SERVER_STARTING_UP SERVER_SHUTTING_DOWN NO_NODES_AVAILABLE REMOTE_TASK_ERROR REMOTE_TASK_FAILED REMOTE_TASK_MISMATCH
	REMOTE_HOST_GONE TOO_MANY_REQUESTS_FAILED PAGE_TRANSPORT_ERROR PAGE_TRANSPORT_TIMEOUT`)

func scannedTooMuch(limit int64) *engine.Error {
	failure := engine.Errorf(engine.InvalidArgument, "the query was stopped for scanning more than %s", written.Size(limit))
	failure.BasisHeld = true
	return failure.WithHint("Filter on a partition column, or name fewer columns. The owner can raise --max-scan.")
}

// position returns 0 for a place that is not in the text.
func position(sql string, at trino.ErrorLocation) int {
	lines := strings.SplitAfter(sql, "\n")
	if at.LineNumber < 1 || at.LineNumber > len(lines) {
		return 0
	}
	return utf8.RuneCountInString(strings.Join(lines[:at.LineNumber-1], "")) + at.ColumnNumber
}

// blamesOurLimit reports whether a syntax error lies in the LIMIT that was put after the agent's statement.
func blamesOurLimit(failure *engine.Error, read engine.Read) bool {
	limit := strings.LastIndex(read.SQL, "LIMIT ")
	isOurs := read.Facts != nil && read.Facts.Limit.Form == engine.Appendable && !read.Whole && limit >= 0
	return isOurs && strings.HasPrefix(failure.Message, "mismatched input") && failure.Position >= sqltext.Position(read.SQL, limit)
}
