// Package audit records every call as one line of JSON.
package audit

import (
	"io"
	"time"

	"github.com/segmentio/encoding/json"
)

// A Record tells of one call. It never holds parameter values or results.
type Record struct {
	Time     time.Time `json:"time"`
	Caller   string    `json:"caller"`
	Database string    `json:"database"`
	Tool     string    `json:"tool"`
	SQL      string    `json:"sql,omitempty"`
	Table    string    `json:"table,omitempty"`
	// Outcome is OK, Cancelled or an error code.
	Outcome    string  `json:"outcome"`
	Rows       int     `json:"rows"`
	DurationMS float64 `json:"duration_ms"`
}

// The outcomes that are not error codes.
const (
	OK        = "ok"
	Cancelled = "cancelled"
)

// A Log writes records. It is safe for concurrent use if its writer is.
type Log struct {
	out io.Writer
}

// New returns a log that gives out one Write for each record.
func New(out io.Writer) *Log { return &Log{out} }

// Write appends a record.
func (l *Log) Write(record *Record) error {
	line, err := json.Append(make([]byte, 0, 256+len(record.SQL)), record, 0)
	if err == nil {
		_, err = l.out.Write(append(line, '\n'))
	}
	return err
}
