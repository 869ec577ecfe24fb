//go:build !unix

package cli

import "os"

func standardStreams() (in, out *os.File) { return os.Stdin, os.Stdout }
