// Package export writes a whole result to a data file, in bounded memory. A file appears whole or not at all, and replaces none.
package export

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"sqlward/internal/engine"
)

const (
	maxNameBytes = 200
	// nameMarks are those that no file system, and no reader that takes a pattern for a path, gives a meaning.
	nameMarks = " ._-+,()"
)

// A Folder is where exports go. All that it keeps beside them has a name that starts with a dot, and so is never read as a table.
type Folder struct {
	Path string
	// MaxBytes is the most that one file may hold.
	MaxBytes int64
	// ofAccount is true of a folder that is ours to make, and not one that the owner has named.
	ofAccount bool
}

// Of returns the folder that an account has to itself. With no account, that is f.
func (f Folder) Of(account string) Folder {
	if account == "" {
		return f
	}
	readable := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return -1
	}, account)
	// The digest parts names that differ only in letter case, or in what was left out.
	digest := sha256.Sum256([]byte(account))
	f.Path = filepath.Join(f.Path, fmt.Sprintf(".%.32s-%x", readable, digest[:16]))
	f.ofAccount = true
	return f
}

// leadsOut reports whether a link stands in the place of an account's folder.
func (f Folder) leadsOut() bool {
	info, err := os.Lstat(f.Path)
	return f.ofAccount && err == nil && !info.IsDir()
}

// Open opens a finished export. It follows no link.
func (f Folder) Open(name string) (*os.File, error) {
	if checkName(name) != nil || f.leadsOut() {
		return nil, fs.ErrNotExist
	}
	info, err := os.Lstat(filepath.Join(f.Path, name))
	if err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return os.OpenInRoot(f.Path, name)
}

// Extensions lists those of the formats, each with its dot.
func Extensions() []string { return slices.Sorted(maps.Keys(formats)) }

// Extension returns that of a file's name, in lower case.
func Extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// checkName takes only the name of a file in the folder itself, so that no path or link can lead out of it.
func checkName(name string) error {
	unusual := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(nameMarks, r)
	}
	switch {
	case strings.ContainsAny(name, `/\`):
		return engine.Errorf(engine.InvalidArgument, "file must be a name, not a path").WithHint("Give one such as sales.csv. It goes into the export folder.")
	case formats[Extension(name)] == nil:
		return engine.Errorf(engine.InvalidArgument, "the file's name must end in one of %s", strings.Join(Extensions(), ", "))
	case strings.HasPrefix(name, ".") || strings.ContainsFunc(name, unusual) || len(name) > maxNameBytes || !filepath.IsLocal(name):
		return engine.Errorf(engine.InvalidArgument, "the file's name must be at most %d bytes of letters, digits and %q, and not start with a dot", maxNameBytes, nameMarks)
	default:
		return nil
	}
}
