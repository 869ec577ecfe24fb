// Package policy makes every decision about what an agent may see and run. It does no I/O.
package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A Pattern is a dotted name in which * stands for any text. It ignores case.
type Pattern struct {
	text  string
	parts []part
	// inCatalogs is true if the schemas that it is held against have their catalog before them.
	// home, if set, is then the one that it means by a schema alone.
	inCatalogs bool
	home       string
	// denies is true of a pattern that hides. What it has for a schema may then be a catalog as well.
	denies bool
}

type part struct {
	expression *regexp.Regexp
	wild       bool
}

// listItem and namePart each take the text up to a separator that stands outside double quotes.
var (
	listItem = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)
	namePart = regexp.MustCompile(`(?:"[^"]*"|[^.])*`)
)

// A form is how many parts a flag's patterns may have, and how to tell the owner so. One that takes a catalog may have a part more.
type form struct {
	fewest, most int
	takesCatalog bool
	text         string
}

func (f form) fits(parts int) bool {
	return f.fewest <= parts && (parts <= f.most || f.takesCatalog && parts == f.most+1)
}

func (f form) refuse(flag, text string) error {
	return fmt.Errorf("%s: %q is not of the form %s", flag, text, f.text)
}

var (
	tableForm         = form{fewest: 1, most: 2, takesCatalog: true, text: "table or schema.table"}
	columnForm        = form{fewest: 2, most: 3, takesCatalog: true, text: "table.column, schema.table.column or *.column"}
	functionForm      = form{fewest: 1, most: 2, text: "function or schema.function"}
	tableOrColumnForm = form{fewest: 1, most: 3, takesCatalog: true, text: "table or table.column, with or without a schema"}
)

// parsePatterns reads the comma-separated lists of one flag.
func parsePatterns(flag string, lists []string, want form) ([]Pattern, error) {
	var patterns []Pattern
	for _, list := range lists {
		for _, text := range listItem.FindAllString(list, -1) {
			text = strings.TrimSpace(text)
			if text == "" {
				continue
			}
			pattern, ok := parsePattern(text)
			if !ok || !want.fits(len(pattern.parts)) {
				return nil, want.refuse(flag, text)
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}

func parsePattern(text string) (Pattern, bool) {
	pattern := Pattern{text: text}
	for _, name := range nameParts(text) {
		// Single quotes are a shell's, left in by a client that runs no shell: '*' would match nothing.
		if name == "" || strings.HasPrefix(name, "'") {
			return pattern, false
		}
		expression, err := regexp.Compile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*") + "$")
		if err != nil {
			return pattern, false
		}
		pattern.parts = append(pattern.parts, part{expression: expression, wild: strings.Contains(name, "*")})
	}
	return pattern, true
}

// nameParts splits a dotted name and takes off each part's quotes.
func nameParts(text string) []string {
	parts := namePart.FindAllString(text, -1)
	for i, name := range parts {
		parts[i] = unquote(strings.TrimSpace(name))
	}
	return parts
}

// unquote takes any dialect's quotes off a name. Within them, a doubled closing quote stands for one.
func unquote(name string) string {
	last := len(name) - 1
	if last < 1 {
		return name
	}
	opening, closing := name[:1], name[last:]
	if quotes := opening + closing; quotes != `""` && quotes != "``" && quotes != "[]" {
		return name
	}
	return strings.ReplaceAll(name[1:last], closing+closing, closing)
}

// matches compares the pattern with the end of a full name, so a shorter pattern means any schema.
func (p Pattern) matches(name ...string) bool {
	if !p.inCatalogs {
		return p.endsName(name)
	}
	catalog, schema, _ := strings.Cut(name[0], ".")
	if len(p.parts) == len(name) && p.home != "" && catalog != p.home {
		return false
	}
	return p.endsName(slices.Concat([]string{catalog, schema}, name[1:])) || p.denies && p.endsName(slices.Concat([]string{catalog}, name[1:]))
}

func (p Pattern) endsName(name []string) bool {
	if len(p.parts) > len(name) {
		return false
	}
	name = name[len(name)-len(p.parts):]
	for i, part := range p.parts {
		if !part.expression.MatchString(name[i]) {
			return false
		}
	}
	return true
}

// namesTable goes by a table's other names too.
func (p Pattern) namesTable(table *engine.Table) bool {
	names := func(name string) bool { return p.matches(table.Schema, name) }
	return names(table.Name) || slices.ContainsFunc(table.OtherNames, names)
}

// cutLast parts a pattern of columns into that of their tables and that of their names.
func (p Pattern) cutLast() (Pattern, *regexp.Regexp) {
	last := len(p.parts) - 1
	return Pattern{parts: p.parts[:last], inCatalogs: p.inCatalogs, denies: p.denies}, p.parts[last].expression
}

// bare reports whether the pattern has no schema.
func (p Pattern) bare() bool { return len(p.parts) == 1 }

// namesOne reports whether the last part has no *.
func (p Pattern) namesOne() bool { return !p.parts[len(p.parts)-1].wild }

// exact reports whether no part has a *.
func (p Pattern) exact() bool { return !strings.Contains(p.text, "*") }

// everything reports whether the pattern means every table of every user schema.
func (p Pattern) everything() bool { return p.text == "*" || p.text == "*.*" }
