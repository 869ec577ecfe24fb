package sqlite

/*
#include <stdlib.h>
#include "native.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"runtime/cgo"
	"unsafe"
)

const (
	maxPatternBytes = 16 << 10
	// maxPatternSteps bounds a pattern with its repeats written out.
	maxPatternSteps = 50_000
	// bytesPerStep is a generous guess at what Go needs to hold a step and to match with it.
	bytesPerStep = 256
	// quickMatch bounds steps times text for a match that need not watch for an interrupt.
	quickMatch = 1 << 24
)

// A pattern is the compiled right side of REGEXP.
type pattern struct {
	compiled *regexp.Regexp
	steps    int
}

func compilePattern(source string) (*pattern, error) {
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("the pattern of REGEXP is longer than %d KiB", maxPatternBytes>>10)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("bad pattern for REGEXP, which takes RE2's syntax, with no lookaround or backreferences: %s: %.80s", fault.Code, fault.Expr)
	}
	steps := countSteps(tree)
	if steps > maxPatternSteps {
		return nil, errors.New("the pattern of REGEXP is too large: use fewer repeats or classes")
	}
	compiled, err := regexp.Compile(source)
	return &pattern{compiled, steps}, err
}

// countSteps estimates the size of a pattern's program. A large class, such as \pL, counts as many steps.
func countSteps(tree *syntax.Regexp) int {
	steps := 1 + len(tree.Rune)
	if tree.Op == syntax.OpCharClass {
		steps = 1 + len(tree.Rune)/16
	}
	for _, part := range tree.Sub {
		steps += countSteps(part) * max(1, tree.Min, tree.Max)
	}
	return steps
}

//export sqlwardRegexp
func sqlwardRegexp(call *C.sqlite3_context, count C.int, values **C.sqlite3_value) {
	arguments := unsafe.Slice(values, count)
	source, subject := arguments[0], arguments[1]
	if C.sqlite3_value_type(source) == C.SQLITE_NULL || C.sqlite3_value_type(subject) == C.SQLITE_NULL {
		return
	}
	matched, err := match(call, source, subject)
	switch {
	case errors.Is(err, errNoMemory):
		C.sqlite3_result_error_nomem(call)
	case err != nil:
		message := C.CString(err.Error())
		defer C.free(unsafe.Pointer(message))
		C.sqlite3_result_error(call, message, -1)
	default:
		C.sqlite3_result_int64(call, C.longlong(cBool(matched)))
	}
}

var errNoMemory = errors.New("SQLite is out of memory")

func match(call *C.sqlite3_context, source, subject *C.sqlite3_value) (bool, error) {
	p, err := patternOf(call, source)
	if err != nil {
		return false, err
	}
	text, err := textOf(subject)
	if err != nil {
		return false, err
	}
	if len(text) <= quickMatch/p.steps {
		return p.compiled.Match(text), nil
	}
	reader := &watchfulReader{text: bytes.NewReader(text), db: C.sqlite3_context_db_handle(call)}
	matched := p.compiled.MatchReader(reader)
	if reader.interrupted {
		return false, errors.New("interrupted")
	}
	return matched, nil
}

// patternOf compiles a call's pattern. SQLite keeps one that is a constant or a parameter until the statement ends.
func patternOf(call *C.sqlite3_context, source *C.sqlite3_value) (*pattern, error) {
	if kept := C.sqlite3_get_auxdata(call, 0); kept != nil {
		return (*cgo.Handle)(kept).Value().(*pattern), nil
	}
	if C.sqlward_regexp_withheld(C.sqlite3_context_db_handle(call)) != 0 {
		return nil, errors.New("REGEXP is off in this file: an index or a generated column rests on its application's own, which may match differently")
	}
	text, err := textOf(source)
	if err != nil {
		return nil, err
	}
	p, err := compilePattern(string(text))
	if err != nil {
		return nil, err
	}
	// The handle's block is as large as the pattern, which thus counts against SQLite's limit.
	kept := C.sqlite3_realloc64(nil, C.ulonglong(p.steps*bytesPerStep))
	if kept == nil {
		return nil, errNoMemory
	}
	*(*cgo.Handle)(kept) = cgo.NewHandle(p)
	C.sqlite3_set_auxdata(call, 0, kept, (*[0]byte)(C.sqlwardReleasePattern))
	return p, nil
}

//export sqlwardReleasePattern
func sqlwardReleasePattern(kept unsafe.Pointer) {
	(*cgo.Handle)(kept).Delete()
	C.sqlite3_free(kept)
}

// textOf borrows the text of an argument that is not NULL.
func textOf(value *C.sqlite3_value) ([]byte, error) {
	text := C.sqlite3_value_text(value)
	if text == nil {
		return nil, errNoMemory
	}
	return unsafe.Slice((*byte)(text), C.sqlite3_value_bytes(value)), nil
}

// A watchfulReader ends early once its connection is interrupted.
type watchfulReader struct {
	text        *bytes.Reader
	db          *C.sqlite3
	read        int
	interrupted bool
}

func (r *watchfulReader) ReadRune() (rune, int, error) {
	r.read++
	if r.read%256 == 0 && C.sqlite3_is_interrupted(r.db) != 0 {
		r.interrupted = true
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
