//go:build !unix

package nearby

import "syscall"

func readable(syscall.RawConn) bool { return true }
