package sqlite

/*
#include <stdlib.h>
#include "native.h"
*/
import "C"

import (
	"slices"
	"unsafe"

	"sqlward/internal/engine"
)

// A standIn takes the place of an application's collation, without which SQLite opens no index or WITHOUT ROWID table that uses it.
// It knows no order: a statement that compares with it fails. One that only scans gives the rows in the order that the application left.
type standIn struct {
	name string
	// state is freed as the handle closes.
	state *C.sqlward_stand_in
}

func (h *handle) addStandIn(name string) error {
	if slices.ContainsFunc(h.standIns, func(known standIn) bool { return engine.LowerASCII(known.name) == engine.LowerASCII(name) }) {
		return nil
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	state := C.sqlward_add_stand_in(h.db, text)
	if state == nil {
		return h.failure(C.SQLITE_NOMEM, "")
	}
	h.standIns = append(h.standIns, standIn{name, state})
	return nil
}

// checkStandIns fails if the statement under way has compared with a stand-in.
func (h *handle) checkStandIns() error {
	for _, s := range h.standIns {
		if C.sqlward_was_compared(s.state) != 0 {
			return collationError(s.name)
		}
	}
	return nil
}

// resetStandIns follows the end of a statement, and so of its sorting threads.
func (h *handle) resetStandIns() {
	for _, s := range h.standIns {
		s.state.compared = 0
	}
}
