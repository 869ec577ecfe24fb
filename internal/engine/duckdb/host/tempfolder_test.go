//go:build unix

package host

import (
	"os"
	"path/filepath"
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func TestOnlyOurOwnOrphansAreCleared(t *testing.T) {
	parent := t.TempDir()
	orphanIn := func(parent string) string {
		folder := newTempFolder(parent)
		Check(t, folder.lock.Unlock())
		return folder.Path
	}
	live := newTempFolder(parent)
	defer live.Remove()
	orphan := orphanIn(parent)
	starting := orphanIn(parent)
	Check(t, os.Remove(filepath.Join(starting, spillMark)))
	link := filepath.Join(parent, spillPrefix+"link")
	Check(t, os.Symlink(orphanIn(t.TempDir()), link))
	stays := map[string]bool{orphan: false, live.Path: true, starting: true, link: true}
	if os.Geteuid() == 0 {
		anothers := orphanIn(parent)
		Check(t, os.Chown(anothers, 1, 1))
		stays[anothers] = true
	}

	clearOrphans(parent)
	for path, want := range stays {
		_, err := os.Stat(filepath.Join(path, spillLock))
		if (err == nil) != want {
			t.Errorf("%s should stay: %t, but %v", path, want, err)
		}
	}
}
