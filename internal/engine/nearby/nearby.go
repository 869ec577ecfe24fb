// Package nearby cuts the wait for a server on the same machine. Such a server answers a small
// query in about the time that it takes to put a thread to sleep and wake it again.
package nearby

import (
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// patience is how long a read looks for its answer before it sleeps.
	patience = 250 * time.Microsecond
	// crowdMemory is how long after two reads have overlapped the cores are left to those with work to do.
	crowdMemory = 100 * time.Millisecond
)

var (
	started = time.Now()
	// readers counts the process's reads that are under way, and crowdedUntil counts from started.
	readers      atomic.Int32
	crowdedUntil atomic.Int64
)

type conn struct {
	net.Conn
	raw syscall.RawConn
	// prompt is true if the latest read ended within patience.
	prompt bool
}

// Wrap returns a connection whose reads stay awake for an answer, as long as answers come promptly and no other read is waiting.
func Wrap(dialled net.Conn) net.Conn {
	if socket, ok := dialled.(syscall.Conn); ok && runtime.NumCPU() > 1 {
		if raw, err := socket.SyscallConn(); err == nil {
			return &conn{Conn: dialled, raw: raw}
		}
	}
	return dialled
}

func (c *conn) Read(buffer []byte) (int, error) {
	begun := time.Since(started)
	if readers.Add(1) > 1 {
		crowdedUntil.Store(int64(begun + crowdMemory))
	}
	defer readers.Add(-1)
	for now := begun; c.prompt && now-begun < patience && int64(now) > crowdedUntil.Load() && !readable(c.raw); now = time.Since(started) {
		runtime.Gosched()
	}
	n, err := c.Conn.Read(buffer)
	c.prompt = time.Since(started)-begun < patience
	return n, err
}
