package sqlite

/*
#cgo LDFLAGS: -lm
#include <stdlib.h>
#include "native.h"
*/
import "C"

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unsafe"

	// The driver compiles SQLite. Its Go side converts values by their declared type, so it is not used.
	_ "github.com/mattn/go-sqlite3"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqlitedialect"
	"sqlward/internal/engine/sqltext"
)

// A handle is an open database file.
type handle struct {
	db       *C.sqlite3
	path     string
	writable bool
	standIns []standIn
}

func open(path string, flags C.int) (*handle, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var db *C.sqlite3
	code := C.sqlite3_open_v2(name, &db, flags|C.SQLITE_OPEN_NOMUTEX, nil)
	h := &handle{db: db, path: path, writable: flags != C.SQLITE_OPEN_READONLY}
	if code == C.SQLITE_OK {
		code = C.sqlward_add_functions(db)
	}
	if code != C.SQLITE_OK {
		defer h.close()
		return nil, h.failure(code, "")
	}
	C.sqlward_confine(db, engine.MaxValueBytes)
	C.sqlward_tune(db)
	C.sqlward_wait_for_locks(db)
	return h, nil
}

// openReader opens a handle that cannot write. Read-only alone would still let VACUUM INTO create a file.
func openReader(path string) (*handle, error) {
	h, err := open(path, C.SQLITE_OPEN_READONLY)
	if err != nil {
		return nil, err
	}
	C.sqlward_authorize_reads(h.db)
	return h, nil
}

func openWriter(path string) (*handle, error) { return open(path, C.SQLITE_OPEN_READWRITE) }

func openOrCreate(path string) (*handle, error) {
	return open(path, C.SQLITE_OPEN_READWRITE|C.SQLITE_OPEN_CREATE)
}

//export sqlwardPragmaReads
func sqlwardPragmaReads(name *C.char, hasArgument C.int) C.int {
	return cBool(sqlitedialect.PragmaReads(C.GoString(name), hasArgument != 0))
}

//export sqlwardSort
func sqlwardSort(values *C.double, count C.size_t) { slices.Sort(unsafe.Slice(values, count)) }

// close rolls back any transaction.
func (h *handle) close() { C.sqlite3_close_v2(h.db) }

// interruptible runs work, and interrupts it when ctx ends. A wait for a lock that outlasts ctx is still reported as Busy.
func (h *handle) interruptible(ctx context.Context, work func() error) error {
	stop := kit.KeepInterrupting(ctx, func() { C.sqlite3_interrupt(h.db) })
	defer stop()
	err := work()
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Code != engine.Busy && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// changes counts the rows of the latest INSERT, UPDATE or DELETE itself.
func (h *handle) changes() int64 { return int64(C.sqlite3_changes64(h.db)) }

// skipUnreadableSchema makes SQLite leave out the parts of the schema that it cannot read, instead of failing.
func (h *handle) skipUnreadableSchema() { C.sqlward_skip_unreadable_schema(h.db) }

// withholdRegexp says whether REGEXP must fail.
func (h *handle) withholdRegexp(withheld bool) error {
	if code := C.sqlward_withhold_regexp(h.db, cBool(withheld)); code != C.SQLITE_OK {
		return h.failure(code, "")
	}
	return nil
}

// hasBrokenKeys reports whether a COMMIT would fail for a deferred foreign key.
func (h *handle) hasBrokenKeys() bool {
	var broken, unused C.int
	C.sqlite3_db_status(h.db, C.SQLITE_DBSTATUS_DEFERRED_FKS, &broken, &unused, 0)
	return broken != 0
}

// scanIndexes says whether an index may stand in for its whole table, which puts the rows in the index's order.
func (h *handle) scanIndexes(allowed bool) { C.sqlward_scan_indexes(h.db, cBool(allowed)) }

func cBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

// exec runs a script of our own.
func (h *handle) exec(script string) error {
	text := C.CString(script)
	defer C.free(unsafe.Pointer(text))
	if code := C.sqlite3_exec(h.db, text, nil, nil, nil); code != C.SQLITE_OK {
		return h.failure(code, script)
	}
	return nil
}

// A statement is one compiled statement.
type statement struct {
	handle *handle
	stmt   *C.sqlite3_stmt
	sql    string
	cells  []C.sqlward_cell
	row    []engine.Value
}

// compile fails unless sql is exactly one statement.
func (h *handle) compile(sql string) (*statement, error) {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	var stmt *C.sqlite3_stmt
	var tail *C.char
	if code := C.sqlite3_prepare_v2(h.db, text, C.int(len(sql)+1), &stmt, &tail); code != C.SQLITE_OK {
		return nil, h.failure(code, sql)
	}
	count := C.sqlite3_column_count(stmt)
	s := &statement{handle: h, stmt: stmt, sql: sql, cells: make([]C.sqlward_cell, count), row: make([]engine.Value, count)}
	if stmt == nil || *tail != 0 {
		s.finalize()
		return nil, engine.Errorf(engine.StatementRefused, "SQLite does not take this for a single statement")
	}
	return s, nil
}

// prepare compiles a statement that SQLite itself must judge not to write.
func (h *handle) prepare(sql string) (*statement, error) {
	s, err := h.compile(sql)
	if err != nil {
		return nil, err
	}
	// SQLite counts PRAGMA journal_mode as a write. The authorizer has judged every PRAGMA by now.
	// It counts the EXPLAIN of a write as one too, though that only lists the program.
	if C.sqlite3_stmt_readonly(s.stmt) == 0 && C.sqlite3_stmt_isexplain(s.stmt) == 0 && !sqlitedialect.Syntax.Next(sql, 0).Is("pragma") {
		s.finalize()
		return nil, engine.Errorf(engine.StatementRefused, "SQLite does not take this for a read")
	}
	return s, nil
}

// feed runs the statement, and gives sink its result if it has one.
func (s *statement) feed(params []engine.Value, sink engine.Sink) error {
	if err := s.bind(params); err != nil {
		return err
	}
	if len(s.row) > 0 {
		sink.Columns(s.columns())
	}
	for {
		more, err := s.step()
		if !more || !sink.Row(s.row) {
			return err
		}
	}
}

func (s *statement) bind(params []engine.Value) error {
	for i, param := range params {
		code := C.int(C.SQLITE_OK)
		index := C.int(i + 1)
		switch value := sqlitedialect.Bindable(param); value.Kind {
		case engine.Integer:
			code = C.sqlite3_bind_int64(s.stmt, index, C.longlong(value.Int))
		case engine.Float:
			code = C.sqlite3_bind_double(s.stmt, index, C.double(value.Float))
		case engine.Text, engine.Binary:
			bytes := (*C.char)(unsafe.Pointer(unsafe.SliceData(value.Bytes)))
			code = C.sqlward_bind_bytes(s.stmt, index, bytes, C.int(len(value.Bytes)), cBool(value.Kind == engine.Text))
		default: // a parameter is NULL until it is bound
		}
		if code != C.SQLITE_OK {
			return s.handle.failure(code, "")
		}
	}
	return nil
}

func (s *statement) columns() []engine.ResultColumn {
	columns := make([]engine.ResultColumn, len(s.row))
	for i := range columns {
		columns[i].Name = C.GoString(C.sqlite3_column_name(s.stmt, C.int(i)))
		columns[i].Type = strings.ToLower(C.GoString(C.sqlite3_column_decltype(s.stmt, C.int(i))))
	}
	return columns
}

// step fills s.row by storage class alone. The row borrows SQLite's memory until the next step.
func (s *statement) step() (more bool, err error) {
	code := C.sqlward_step(s.stmt, unsafe.SliceData(s.cells), C.int(len(s.cells)))
	if err := s.handle.checkStandIns(); err != nil {
		return false, err
	}
	switch code {
	case C.SQLITE_DONE:
		return false, nil
	case C.SQLITE_ROW:
	default:
		return false, s.handle.failure(code, s.sql)
	}
	for i := range s.cells {
		cell, value := &s.cells[i], &s.row[i]
		value.Bytes = nil
		switch cell._type {
		case C.SQLITE_INTEGER:
			value.Kind, value.Int = engine.Integer, int64(cell.integer)
		case C.SQLITE_FLOAT:
			value.Kind, value.Float = engine.Float, float64(cell.real)
		case C.SQLITE_TEXT:
			value.Kind, value.Bytes = engine.Text, unsafe.Slice((*byte)(cell.bytes), cell.length)
		case C.SQLITE_BLOB:
			value.Kind, value.Bytes = engine.Binary, unsafe.Slice((*byte)(cell.bytes), cell.length)
		default:
			value.Kind = engine.Null
		}
		cell.bytes = nil
	}
	return true, nil
}

func (s *statement) reset() { C.sqlite3_reset(s.stmt) }

func (s *statement) finalize() {
	C.sqlite3_finalize(s.stmt)
	s.handle.resetStandIns()
}

// failure explains the result code of the handle's latest call, which ran sql.
func (h *handle) failure(code C.int, sql string) *engine.Error {
	message := C.GoString(C.sqlite3_errmsg(h.db))
	switch code {
	case C.SQLITE_BUSY:
		return engine.Errorf(engine.Busy, "another connection kept the database locked for as long as this call could wait").WithHint("%s", h.lockHint())
	case C.SQLITE_NOTADB:
		return engine.Errorf(engine.Unavailable, "%s is not a SQLite database, or is encrypted", h.path)
	case C.SQLITE_CONSTRAINT:
		err := sqlitedialect.StatementError(message)
		err.Code = engine.ConstraintViolation
		return err
	case C.SQLITE_FULL:
		return engine.Errorf(engine.Unavailable, "%s", message)
	case C.SQLITE_READONLY:
		if h.writable {
			return engine.Errorf(engine.Unavailable, "cannot write %s, or in its folder", h.path)
		}
		return engine.Errorf(engine.Unavailable, "cannot read %s without writing beside it", h.path).
			WithHint("It is in WAL mode in a folder that cannot be written, or a writer crashed. The owner should open it once with write access.")
	case C.SQLITE_CANTOPEN, C.SQLITE_PERM, C.SQLITE_IOERR, C.SQLITE_CORRUPT:
		return engine.Errorf(engine.Unavailable, "cannot use %s: %s", h.path, message)
	case C.SQLITE_AUTH:
		return engine.Errorf(engine.StatementRefused, "SQLite refused the statement: %s", message)
	case C.SQLITE_TOOBIG:
		return engine.TooLarge()
	case C.SQLITE_NOMEM:
		return engine.Errorf(engine.SQLError, "the query needs more memory than SQLite may have").WithHint("Read fewer or shorter values at once.")
	}
	err := sqlitedialect.StatementError(message).At(sqltext.Position(sql, int(C.sqlite3_error_offset(h.db))))
	return explainMissing(err, sql)
}

// lockHint tells what to do about a lock. SQLite does not say who holds one, or in which mode.
func (h *handle) lockHint() string {
	const hint = "A transaction's lock ends with it, but browsers and other applications keep theirs for as long as they run. " +
		"If one more try fails, ask the user to close the program that has the file open"
	if h.writable {
		return hint + "."
	}
	return hint + ", or to serve a copy of it, made together with any -wal or -journal file."
}
