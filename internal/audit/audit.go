// Package audit records every call as one line of JSON.
package audit

import (
	"crypto/rand"
	"io"
	"sync/atomic"
	"time"

	"github.com/segmentio/encoding/json"
	"golang.org/x/time/rate"

	"sqlward/internal/engine"
)

// A Record tells of one call. It never holds parameter values or results.
type Record struct {
	Time time.Time `json:"time"`
	// ID ties the record of a write's intent to that of its outcome.
	ID       string `json:"id,omitempty"`
	Caller   string `json:"caller"`
	Database string `json:"database"`
	Tool     string `json:"tool"`
	SQL      string `json:"sql,omitempty"`
	// Abridged is set if SQL is Overlong. A store that keeps SQL apart puts this in its place, and sets SQLDigest.
	Abridged  string `json:"-"`
	SQLDigest string `json:"sql_sha256,omitempty"`
	// Tables are those that overlong SQL names, however deep in it.
	Tables []string `json:"tables,omitempty"`
	Table  string   `json:"table,omitempty"`
	// File is the name that an export was to have.
	File   string `json:"file,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Outcome is Started, OK, Cancelled or an error code.
	Outcome string `json:"outcome"`
	// Partial is true of a write that failed after a change that no rollback undoes.
	Partial bool `json:"partial,omitempty"`
	Rows    int  `json:"rows"`
	// Reach counts the existing rows that a write changed or removed, or would have. It is nil until that is known.
	Reach *int64 `json:"reach,omitempty"`
	// Undo is the ID by which a committed write can be undone, and Undoes that of the write which this call undoes.
	Undo   string `json:"undo,omitempty"`
	Undoes string `json:"undoes,omitempty"`
	// ApprovedBy tells who agreed to a write, if anyone had to.
	ApprovedBy string  `json:"approved_by,omitempty"`
	DurationMS float64 `json:"duration_ms"`
}

// The outcomes that are not error codes.
const (
	Started   = "started"
	OK        = "ok"
	Cancelled = "cancelled"
)

// NewID returns an ID that no other write has, on any server.
func NewID() string { return rand.Text()[:16] }

// MayHaveCommitted reports whether the call may have changed data, if this is its last record.
func (r *Record) MayHaveCommitted() bool {
	if r.ID == "" || r.DryRun {
		return false
	}
	switch r.Outcome {
	case Started, OK, string(engine.OutcomeUnknown), string(engine.Internal):
		return true
	default:
		return r.Partial
	}
}

// A Rejection tells of a request that was turned away for who sent it. It holds no text that a stranger chose.
type Rejection struct {
	Time time.Time `json:"time"`
	// Caller is set if the token was genuine.
	Caller string `json:"caller,omitempty"`
	From   string `json:"from"`
	Status int    `json:"status"`
	Reason string `json:"reason"`
	// Skipped counts the rejections before this one that came too fast to be recorded.
	Skipped int64 `json:"skipped,omitempty"`
}

// Anyone can cause a rejection, so past a burst of them only one is recorded in each interval.
const (
	rejectionBurst    = 100
	rejectionInterval = 10 * time.Second
)

// A Store is where a log goes.
type Store interface {
	Append(*Record) error
	AppendRejection(*Rejection) error
}

// A Log writes records. It is safe for concurrent use if its store is.
type Log struct {
	store Store
	// Observer, if set before the first record, is shown each one.
	Observer func(*Record)

	rejections *rate.Limiter
	skipped    atomic.Int64
}

// New returns a log that gives out one Write for each record, with its SQL whole.
func New(out io.Writer) *Log { return In(stream{out}) }

// In returns a log that is kept in a store.
func In(store Store) *Log {
	return &Log{store: store, rejections: rate.NewLimiter(rate.Every(rejectionInterval), rejectionBurst)}
}

// Write appends a record.
func (l *Log) Write(record *Record) error {
	if l.Observer != nil {
		l.Observer(record)
	}
	return l.store.Append(record)
}

// Reject appends a rejection, or counts it for the next.
func (l *Log) Reject(rejection Rejection) error {
	if !l.rejections.AllowN(rejection.Time, 1) {
		l.skipped.Add(1)
		return nil
	}
	rejection.Skipped = l.skipped.Swap(0)
	return l.store.AppendRejection(&rejection)
}

// Timestamp is a time as records have it.
func Timestamp(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

// WriteLine gives out a value as a line of JSON, in one Write.
func WriteLine(out io.Writer, value any) error {
	line, err := json.Append(make([]byte, 0, 512), value, 0)
	if err == nil {
		_, err = out.Write(append(line, '\n'))
	}
	return err
}

type stream struct {
	out io.Writer
}

func (s stream) Append(record *Record) error { return WriteLine(s.out, record) }

func (s stream) AppendRejection(rejection *Rejection) error { return WriteLine(s.out, rejection) }
