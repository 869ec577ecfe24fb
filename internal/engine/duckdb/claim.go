package duckdb

import (
	"os"
	"sync"

	"sqlward/internal/engine"
)

// A claim does within this process what DuckDB's file lock does between processes.
// Without it, a second instance would open a file that the first is writing.
type claim struct {
	file     os.FileInfo
	writable bool
}

var claims = struct {
	sync.Mutex
	held map[*claim]bool
}{held: map[*claim]bool{}}

func (c *claim) take() error {
	claims.Lock()
	defer claims.Unlock()
	for other := range claims.held {
		if os.SameFile(c.file, other.file) && (c.writable || other.writable) {
			return engine.Errorf(engine.Busy, "this server has the file open under other settings").WithHint("Try again in a few seconds.")
		}
	}
	claims.held[c] = true
	return nil
}

// release does nothing to a nil claim.
func (c *claim) release() {
	claims.Lock()
	defer claims.Unlock()
	delete(claims.held, c)
}
