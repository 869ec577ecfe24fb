package engine

import (
	"path/filepath"
	"slices"
	"strings"
)

// FileSettings settle what a data file leaves open. A zero field leaves it to the file.
type FileSettings struct {
	// Encoding is a label of the WHATWG's list. It is empty for UTF-8.
	Encoding   string
	HeaderLine int
	Delimiter  rune
	Decimal    byte
	// DateFormat is in strptime's notation.
	DateFormat string
	Nulls      []string
	// Text names the columns that stay as they are written, and is * for all.
	Text []string
}

// KeepsText reports whether a column stays as it is written.
func (s FileSettings) KeepsText(column string) bool {
	return slices.ContainsFunc(s.Text, func(name string) bool { return name == "*" || strings.EqualFold(name, column) })
}

// A FileRule gives settings to the files that match a glob: by their whole path if it is absolute, and otherwise by name.
type FileRule struct {
	Glob string
	FileSettings
}

// Matches reports whether the rule is for a file.
func (r FileRule) Matches(path string) bool {
	if !filepath.IsAbs(r.Glob) {
		path = filepath.Base(path)
	}
	matches, _ := filepath.Match(r.Glob, path) // the glob was checked
	return matches || path == r.Glob
}
