//go:build unix

package nearby

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// readable is false only if a read is sure to wait.
func readable(raw syscall.RawConn) bool {
	ready := true
	_ = raw.Control(func(fd uintptr) { // a socket that is closed is for the read to report
		events, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		ready = events > 0 || err != nil
	})
	return ready
}
