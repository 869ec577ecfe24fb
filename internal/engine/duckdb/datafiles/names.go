package datafiles

import (
	"path/filepath"
	"slices"
	"strings"

	"sqlward/internal/engine/duckdb/datafiles/tabular"
	"sqlward/internal/engine/duckdb/dialect"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// A naming is the name that a table gets, and the one that it gets if another would have the same.
type naming struct {
	short, long string
	// yields is true if it leaves the short name to a table that does not.
	yields bool
}

// namingsOf leaves the sheet out of the name of a workbook's only table.
func namingsOf(contents []*content) []naming {
	namings := make([]naming, len(contents))
	for i, c := range contents {
		base := filepath.Base(c.source.path)
		namings[i] = naming{short: tabular.Stem(base), long: base}
		if c.source.isFolder {
			namings[i] = naming{short: base, long: base + " folder"}
		}
		if len(c.source.contents) > 1 {
			namings[i].short += " " + c.sheet
			namings[i].long += " " + c.sheet
		}
		// A plain file keeps its name whatever else comes to lie beside it, and so do the rules that name it.
		namings[i].yields = c.source.isFolder || len(c.source.contents) > 1 || tabular.IsPacked(base)
	}
	return namings
}

// otherNames returns all that a table could be called, and what the files of a folder would be called on their own.
func (c *content) otherNames() []string {
	base := filepath.Base(c.source.path)
	names := []string{base, tabular.Stem(base), base + " " + c.sheet, tabular.Stem(base) + " " + c.sheet}
	for path := range c.source.versions {
		names = append(names, tabular.Stem(path))
	}
	for i, name := range names {
		names[i] = plainName(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// tableNames tells apart tables that would share a name: by extension, and then by number.
func tableNames(namings []naming) []string {
	names := make([]string, len(namings))
	uses, firmUses := map[string]int{}, map[string]int{}
	for i, n := range namings {
		names[i] = plainName(n.short)
		uses[names[i]]++
		if !n.yields {
			firmUses[names[i]]++
		}
	}
	for i, n := range namings {
		if firmUses[names[i]] > 1 || n.yields && uses[names[i]] > 1 {
			names[i] = plainName(n.long)
		}
	}
	return sqltext.Distinct(names)
}

var punctuation = lazy.Regexp(`[^\pL\pM\pN]+`)

// plainName turns text into a name that needs no quotes.
func plainName(text string) string {
	name := strings.Trim(punctuation().ReplaceAllString(strings.ToLower(text), "_"), "_")
	if dialect.Syntax.Display(name) != name {
		return strings.TrimSuffix("t_"+name, "_")
	}
	return name
}
