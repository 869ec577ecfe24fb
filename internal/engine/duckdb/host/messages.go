package host

import (
	"errors"
	"io"

	"sqlward/internal/engine"
)

// The types here pass between the parent and the child. They are exported only because net/rpc requires it.

// An OpenRequest asks the child to open its database.
type OpenRequest struct {
	Config      Config
	SpillFolder string
}

// A RunRequest starts a task.
type RunRequest struct {
	Session int64
	Task    Task
}

// A ContinueRequest asks for the next answer to a task, and tells it to stop if no more rows are wanted.
type ContinueRequest struct {
	Session    int64
	RowsWanted bool
}

// An Answer is what any request gets. A task's result may take several.
type Answer struct {
	Failure *engine.Error
	// Session answers Connect.
	Session int64

	// Columns come with the first answer to a task.
	Columns []engine.ResultColumn
	// Rows are a series of lists, written by appendValue.
	Rows []byte
	// More is true of every answer to a task but the last, which has Affected and Broken.
	More     bool
	Affected int64
	Broken   bool
}

func (a *Answer) fail(err error) {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		failure = engine.Errorf(engine.Internal, "%v", err)
	}
	a.Failure = failure
}

// feed gives the answer's columns and rows to a sink, and reports whether it wants more.
func (a *Answer) feed(sink engine.Sink) bool {
	if a.Columns != nil {
		sink.Columns(a.Columns)
	}
	var row engine.Value
	rest := a.Rows
	for len(rest) > 0 {
		rest = readValue(rest, &row)
		if !sink.Row(row.Items) {
			return false
		}
	}
	return true
}

// pipes are the connection over which the messages pass, one pipe for each direction.
type pipes struct {
	io.Reader
	io.WriteCloser
}
