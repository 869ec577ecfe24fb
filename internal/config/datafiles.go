package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"sqlward/internal/engine"
)

// A filesSection is a [files."GLOB"] of the file.
type filesSection struct {
	Encoding   string   `toml:"encoding"`
	HeaderLine int      `toml:"header_line"`
	Delimiter  string   `toml:"delimiter"`
	Decimal    string   `toml:"decimal"`
	DateFormat string   `toml:"date_format"`
	Nulls      []string `toml:"nulls"`
	Text       []string `toml:"text"`
}

// fileRules puts longer globs first, as the likelier to be meant for a file. One with a slash starts at a folder.
func fileRules(sections map[string]filesSection, folder string) ([]engine.FileRule, error) {
	longerFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	var rules []engine.FileRule
	for _, glob := range slices.SortedFunc(maps.Keys(sections), longerFirst) {
		settings, err := sections[glob].settings()
		if _, globErr := filepath.Match(glob, ""); globErr != nil {
			err = errors.New("this is not a glob")
		}
		if err != nil {
			return nil, within(fmt.Sprintf("files.%q", glob), err)
		}
		if strings.Contains(glob, "/") && !filepath.IsAbs(glob) {
			glob = filepath.Join(folder, glob)
		}
		rules = append(rules, engine.FileRule{Glob: glob, FileSettings: settings})
	}
	return rules, nil
}

func (s filesSection) settings() (engine.FileSettings, error) {
	encoding, encodingErr := encodingName("encoding", s.Encoding)
	settings := engine.FileSettings{Encoding: encoding, HeaderLine: s.HeaderLine, DateFormat: s.DateFormat, Nulls: s.Nulls, Text: s.Text}
	if s.Delimiter != "" {
		settings.Delimiter, _ = utf8.DecodeRuneInString(s.Delimiter)
	}
	if s.Decimal != "" {
		settings.Decimal = s.Decimal[0]
	}
	return settings, cmp.Or(
		encodingErr,
		unless(s.HeaderLine >= 0, "header_line must be at least 1"),
		unless(utf8.RuneCountInString(s.Delimiter) <= 1 && !strings.ContainsAny(s.Delimiter, "\"\r\n\x00"), "delimiter must be one character, and not a quote or a line end"),
		unless(slices.Contains([]string{"", ".", ","}, s.Decimal), `decimal must be "." or ","`),
		unless(s.DateFormat == "" || strings.Contains(s.DateFormat, "%"), `write date_format as in "%d/%m/%Y"`),
	)
}

// encodingName returns the standard name for an encoding's label, if one is given.
func encodingName(key, label string) (string, error) {
	if label == "" {
		return "", nil
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return "", fmt.Errorf("%s: %q is not known; windows-1252, shift_jis and gb18030 are", key, label)
	}
	return htmlindex.Name(encoding)
}
