package libsql

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
)

func errNotHrana() *engine.Error {
	return engine.Errorf(engine.Unavailable, "the server's answer is not that of a libSQL server").WithHint("The owner should check the URL.")
}

func errStreamEnded() *engine.Error {
	return engine.Errorf(engine.Timeout, "the server ended the transaction, and nothing was changed").WithHint("Send fewer statements at once.")
}

func oversized() *engine.Error {
	err := engine.Errorf(engine.SQLError, "the result is larger than one reply of the server may be").
		WithHint("Select fewer rows, or a part of each long value with substr().")
	err.Oversized = true
	return err
}

func networkFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	failure := engine.Errorf(engine.Unavailable, "cannot reach the libSQL server: %v", err).WithHint("The owner should check the URL and the network.")
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure.Transient = !untrusted
	return failure
}

// scrub keeps the token out of text that the server wrote.
func (d *database) scrub(text string) string {
	if d.token == "" {
		return text
	}
	return strings.ReplaceAll(text, d.token, "…")
}

func (d *database) httpFailure(status int, body []byte) *engine.Error {
	var details struct {
		serverError
		Error string `json:"error"`
	}
	_ = json.Unmarshal(body, &details) // a proxy answers in HTML
	message := d.scrub(cmp.Or(details.Message, details.Error, http.StatusText(status)))
	lower := strings.ToLower(message)
	failure := engine.Errorf(engine.Unavailable, "the server answered %d: %s", status, message)
	switch aboutToken := status == http.StatusUnauthorized || status == http.StatusForbidden || strings.Contains(lower, "jwt"); {
	case aboutToken && strings.Contains(lower, "expired"):
		failure.Message, failure.Hint = "the auth token has expired", "The owner must make a new one, and restart sqlward with it."
	case aboutToken && d.token == "":
		failure.Message, failure.Hint = "the server wants an auth token", "The owner must give one in --auth-token or LIBSQL_AUTH_TOKEN."
	case aboutToken:
		failure.Message, failure.Hint = "the server rejects the auth token: "+message, "The owner should check that it is this database's."
	case status == http.StatusTooManyRequests:
		failure.Code = engine.Busy
	case details.Code == "STREAM_EXPIRED":
		return errStreamEnded()
	case status >= http.StatusInternalServerError && details.Code == "", status >= http.StatusBadGateway:
		failure.Transient = true
	case details.Code != "":
		return d.statementFailure(&details.serverError)
	case status < http.StatusBadRequest:
		failure.Hint = "Redirects are not followed. The owner must give the final URL."
	}
	return failure
}

// messageDressing is what servers put around SQLite's own message.
var messageDressing = engine.LazyRegexp(`^(SQLite error|SQL input error|SQL_INPUT_ERROR|Parse error|Runtime error): | \(\d+\)$| \(at offset \d+\)$`)

func (d *database) statementFailure(reported *serverError) *engine.Error {
	message := d.scrub(messageDressing().ReplaceAllString(reported.Message, ""))
	lower := strings.ToLower(message)
	switch {
	case reported.Code == "RESPONSE_TOO_LARGE":
		return oversized()
	case reported.Code == "TRANSACTION_TIMEOUT":
		return engine.Errorf(engine.Timeout, "the server's own time limit passed: %s", message)
	case reported.Code == "SQLITE_BUSY", reported.Code == "TRANSACTION_BUSY", strings.Contains(lower, "within a transaction"), strings.Contains(lower, "database is locked"):
		return engine.Errorf(engine.Busy, "the database is locked by another client").WithHint("Try again shortly.")
	case reported.Code == "BLOCKED", reported.Code == "SQLITE_READONLY", reported.Code == "SQLITE_AUTH":
		return engine.Errorf(engine.StatementRefused, "the server refused the statement: %s", message)
	}
	err := sqlitedialect.StatementError(message)
	if strings.HasPrefix(reported.Code, "SQLITE_CONSTRAINT") {
		err.Code = engine.ConstraintViolation
	}
	return err
}
