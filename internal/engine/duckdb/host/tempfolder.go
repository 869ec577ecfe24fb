package host

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	spillPrefix = "sqlward-duckdb-"
	// spillLock is the file that a folder's server keeps locked for as long as it lives.
	spillLock = "lock"
	// spillMark is made once the lock is held. Without it, a free lock proves nothing.
	spillMark = "locked"
)

// A TempFolder holds one database's temporary files. The zero value stands for no folder.
type TempFolder struct {
	Path string
	lock *flock.Flock
}

var clearOrphansOnce = sync.OnceFunc(func() { clearOrphans(os.TempDir()) })

// NewTempFolder makes a folder that only this user can enter, and returns the zero value if it cannot.
func NewTempFolder() TempFolder {
	clearOrphansOnce()
	return newTempFolder(os.TempDir())
}

func newTempFolder(parent string) TempFolder {
	path, err := os.MkdirTemp(parent, spillPrefix)
	if err != nil {
		return TempFolder{}
	}
	folder := TempFolder{Path: path, lock: flock.New(filepath.Join(path, spillLock))}
	// A folder that cannot be locked or marked still serves. It is only never taken for an orphan.
	locked, _ := folder.lock.TryLock()
	if locked {
		_ = os.WriteFile(filepath.Join(path, spillMark), nil, 0o600)
	}
	return folder
}

// Remove unlocks first, since Windows does not delete an open file.
func (f TempFolder) Remove() {
	if f.Path == "" {
		return
	}
	_ = f.lock.Unlock()
	_ = os.RemoveAll(f.Path)
}

// clearOrphans removes this user's spill folders whose servers have died.
func clearOrphans(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), spillPrefix) {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.IsDir() || !ownedByUser(info) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		_, err = os.Lstat(filepath.Join(path, spillMark))
		if err != nil {
			continue
		}
		// The lock is not made anew: a live server would not be holding the new one.
		folder := TempFolder{Path: path, lock: flock.New(filepath.Join(path, spillLock), flock.SetFlag(os.O_RDONLY))}
		orphaned, _ := folder.lock.TryLock()
		if orphaned {
			folder.Remove()
		}
	}
}
