//go:build unix

package cli

import (
	"io/fs"
	"os"
	"syscall"
)

// standardStreams hands a piped stdin to Go's poller. The thread that reads a
// request then runs it too, instead of blocking in the next read while another is woken.
func standardStreams() (in, out *os.File) {
	input, inErr := os.Stdin.Stat()
	output, outErr := os.Stdout.Stat()
	// The mode would spread to a terminal's other users, or to a stdout that is the same socket.
	if inErr != nil || outErr != nil || input.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(input, output) ||
		syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin, os.Stdout
	}
	return os.NewFile(uintptr(syscall.Stdin), "stdin"), os.Stdout
}
