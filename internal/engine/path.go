package engine

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	urlScheme    = LazyRegexp(`^[A-Za-z][A-Za-z0-9+.:-]+:/`)
	fileScheme   = LazyRegexp(`^(file|sqlite|duckdb):(//)?`)
	keywords     = LazyRegexp(`^\s*\w+\s*=`)
	windowsDrive = LazyRegexp(`^/[A-Za-z]:`)
)

// FilePath returns the absolute path that a DATABASE argument names: a plain
// path, or one behind "file:" or one of the given schemes. It reports false for any other URL.
func FilePath(target string, schemes ...string) (string, bool) {
	path := target
	if scheme, rest, found := strings.Cut(target, ":"); found && (scheme == "file" || slices.Contains(schemes, scheme)) {
		path = uriPath(rest)
	} else if urlScheme().MatchString(target) {
		return "", false
	}
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			path = home + path[1:]
		}
	}
	absolute, err := filepath.Abs(path)
	return absolute, err == nil && path != ""
}

// FromFolder makes a DATABASE argument that is a relative path start at a folder, and leaves any other as it is.
func FromFolder(folder, target string) string {
	scheme := fileScheme().FindString(target)
	path := target[len(scheme):]
	if path == "" || path[0] == '~' || filepath.IsAbs(path) || scheme == "" && (urlScheme().MatchString(path) || keywords().MatchString(path)) {
		return target
	}
	if scheme != "" {
		return scheme + (&url.URL{Path: filepath.ToSlash(folder) + "/"}).EscapedPath() + path
	}
	return folder + string(filepath.Separator) + path
}

// uriPath drops a URI's options, which cannot loosen how a file is opened.
func uriPath(rest string) string {
	rest, _, _ = strings.Cut(rest, "?")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "//localhost"), "//")
	if decoded, err := url.PathUnescape(rest); err == nil {
		rest = decoded
	}
	if windowsDrive().MatchString(rest) {
		return rest[1:]
	}
	return rest
}

// StatFile describes a database file, or says in plain words why it cannot be opened.
func StatFile(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, Errorf(Unavailable, "no such file: %s", path).
			WithHint("The owner should check the path. sqlward never creates a database.")
	case err != nil:
		return nil, Errorf(Unavailable, "%v", err)
	case !info.Mode().IsRegular():
		return nil, Errorf(Unavailable, "%s is not a regular file", path)
	}
	return info, nil
}

// SameVersion reports whether a file has been neither replaced nor written between two looks at it.
func SameVersion(before, now os.FileInfo) bool {
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
