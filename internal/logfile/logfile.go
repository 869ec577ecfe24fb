// Package logfile appends to a private log file that is rotated, bounded in total, and safe to share between processes.
package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A file is rotated at DefaultMaxBytes, and Backups older ones are kept as PATH.1, PATH.2 and so on.
const (
	DefaultMaxBytes = 10 << 20
	Backups         = 4
)

// lookInterval is how long lines may still go to a file that another process has rotated, where they are kept all the same.
const lookInterval = 2 * time.Millisecond

// A File is an io.WriteCloser. Each Write is one append, so lines from several processes never mix.
type File struct {
	path     string
	maxBytes int64

	mu     sync.Mutex
	file   *os.File
	opened fs.FileInfo
	// size is as of the last look at the path, plus what we have written since.
	size   int64
	looked time.Time
}

// Open creates the file and its folder if they are missing.
func Open(path string, maxBytes int64) (*File, error) {
	f := &File{path: path, maxBytes: maxBytes}
	return f, f.reopen()
}

func (f *File) reopen() error {
	if f.file != nil {
		_ = f.file.Close() // nothing is buffered
		f.file = nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	f.file = file
	if f.opened, err = file.Stat(); err == nil {
		f.size = f.opened.Size()
	}
	return err
}

// Write appends a line. It reports a failure to rotate, but still writes.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var lookErr error
	if f.file == nil || f.size >= f.maxBytes || time.Since(f.looked) > lookInterval {
		if lookErr = f.look(); f.file == nil {
			return 0, lookErr
		}
	}
	written, err := f.file.Write(line)
	f.size += int64(written)
	return written, errors.Join(lookErr, err)
}

// look rotates a full file, and moves on to whatever file is now at the path.
func (f *File) look() error {
	f.looked = time.Now()
	switch current, err := os.Stat(f.path); {
	case err == nil && f.full(current):
		return errors.Join(f.rotate(), f.reopen())
	case err == nil && f.file != nil && os.SameFile(current, f.opened):
		f.size = current.Size()
		return nil
	default:
		return f.reopen()
	}
}

func (f *File) full(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && info.Size() >= f.maxBytes
}

func (f *File) rotate() error {
	lock := flock.New(f.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if current, err := os.Stat(f.path); err != nil || !f.full(current) {
		return nil // another process has just rotated it
	}
	// Windows cannot rename an open file.
	_ = f.file.Close()
	f.file = nil
	for n := Backups; n > 1; n-- {
		if err := os.Rename(f.backup(n-1), f.backup(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Rename(f.path, f.backup(1))
}

func (f *File) backup(n int) string { return fmt.Sprintf("%s.%d", f.path, n) }

// Close closes the file.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
