// Package policy makes every decision about what an agent may see and run. It does no I/O.
package policy

import (
	"fmt"
	"regexp"
	"strings"
)

// A Pattern is a dotted name in which * stands for any text. It ignores case.
type Pattern struct {
	text  string
	parts []part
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

// parsePatterns reads comma-separated lists of patterns that have from fewest to most parts.
func parsePatterns(lists []string, fewest, most int, form string) ([]Pattern, error) {
	var patterns []Pattern
	for _, list := range lists {
		for _, text := range listItem.FindAllString(list, -1) {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			pattern, ok := parsePattern(text)
			if !ok || len(pattern.parts) < fewest || len(pattern.parts) > most {
				return nil, fmt.Errorf("%q is not of the form %s", text, form)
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
		pattern.parts = append(pattern.parts, part{expression, strings.Contains(name, "*")})
	}
	return pattern, true
}

// nameParts splits a dotted name and takes off each part's quotes.
func nameParts(text string) []string {
	parts := namePart.FindAllString(text, -1)
	for i, name := range parts {
		name = strings.TrimSpace(name)
		if last := len(name) - 1; last > 0 {
			if quotes := name[:1] + name[last:]; quotes == `""` || quotes == "``" || quotes == "[]" {
				name = strings.ReplaceAll(name[1:last], quotes[1:]+quotes[1:], quotes[1:])
			}
		}
		parts[i] = name
	}
	return parts
}

// matches compares the pattern with the end of a full name, so a shorter pattern means any schema.
func (p Pattern) matches(name ...string) bool {
	name = name[len(name)-len(p.parts):]
	for i, part := range p.parts {
		if !part.expression.MatchString(name[i]) {
			return false
		}
	}
	return true
}

// bare reports whether the pattern has no schema.
func (p Pattern) bare() bool { return len(p.parts) == 1 }

// namesOne reports whether the last part has no *.
func (p Pattern) namesOne() bool { return !p.parts[len(p.parts)-1].wild }

// exact reports whether no part has a *.
func (p Pattern) exact() bool { return !strings.Contains(p.text, "*") }

// everything reports whether the pattern means every table of every user schema.
func (p Pattern) everything() bool { return p.text == "*" || p.text == "*.*" }
