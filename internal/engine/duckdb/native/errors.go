package native

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

var unknownColumn = lazy.Regexp(`(?:Referenced column|does not have a column named|column with name|^Column) "(.+?)"`)

// failure reads DuckDB's error, which is JSON after an optional prefix. sql is the text that its position counts in, or empty.
func failure(text, sql string) *engine.Error {
	var details struct {
		Type     string `json:"exception_type"`
		Message  string `json:"exception_message"`
		Position string `json:"position"`
	}
	_, object, _ := strings.Cut(text, "{")
	if err := json.Unmarshal([]byte("{"+object), &details); err != nil {
		details.Message = text
	}
	// The lines after the first offer candidates, or quote data.
	message, more, _ := strings.Cut(details.Message, "\n")
	err := &engine.Error{Code: engine.SQLError, Message: message, Detail: more}
	if offset, parseErr := strconv.Atoi(details.Position); parseErr == nil && sql != "" {
		err.Position = sqltext.Position(sql, offset)
	}
	switch details.Type {
	case "Binder", "Catalog":
		if match := unknownColumn().FindStringSubmatch(message); match != nil {
			err.UnknownColumn = match[1]
		} else {
			err.Hint = strings.Join(strings.Fields(more), " ")
		}
	case "Constraint":
		err.Code = engine.ConstraintViolation
	case "TransactionContext":
		if strings.Contains(engine.LowerASCII(message), "constraint") {
			err.Code = engine.ConstraintViolation
		}
	case "Permission":
		err.Code = engine.StatementRefused
	case "Out of Memory":
		err.Hint = "Read fewer rows or columns at once."
	case "IO":
		err.Code = engine.Unavailable
	case "FATAL":
		// The database can serve nothing more. It is opened anew once its connections have gone.
		err.Code = engine.Unavailable
		err.Transient = true
	}
	if strings.Contains(message, "read-only mode") {
		err.Code = engine.StatementRefused
	}
	return err
}

// openFailure explains why a file could not be opened.
func openFailure(path, message string, readOnly bool) *engine.Error {
	if strings.Contains(message, "Could not set lock") || strings.Contains(message, "already open in") {
		return lockFailure(path, message, readOnly)
	}
	return engine.Errorf(engine.Unavailable, "cannot open %s: %s", path, failure(message, "").Message)
}

var lockHolder = lazy.Regexp(`[^\s/\\]+ \(PID \d+\)`)

// lockFailure names the program that has a file open, if DuckDB's message does.
func lockFailure(path, message string, readOnly bool) *engine.Error {
	holder := cmp.Or(lockHolder().FindString(message), "another process")
	const next = "The lock lasts as long as that program has the file open, even if it is idle. If one more try fails, ask the user to close it there"
	if readOnly {
		return engine.Errorf(engine.Busy, "%s has %s open for writing", holder, path).
			WithHint("DuckDB admits no reader beside a writer. %s, or to open it read-only.", next)
	}
	return engine.Errorf(engine.Busy, "%s has %s open", holder, path).
		WithHint("With --write, sqlward needs the file to itself, even to read. %s.", next)
}
