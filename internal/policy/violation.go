package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// GrantOver stands for a whole script that wrote the named tables. It serves to mend an error that belongs to no one statement.
func (e *Exposure) GrantOver(written []engine.Name) *Grant {
	g := &Grant{exposure: e}
	for _, name := range written {
		if table := e.Catalog.Table(name); table != nil {
			g.Targets = append(g.Targets, table)
		}
	}
	return g
}

// MendViolation keeps hidden names out of a write's error, and names the keys where the database has not.
func (g *Grant) MendViolation(err *engine.Error) {
	e, text := g.exposure, err.Message+" "+err.Hint
	written := e.holders(g.Targets...)
	if !e.MayShow(text, g.Targets...) || err.Code == engine.ConstraintViolation && e.violationNamesHidden(text, written) {
		err.Message, err.Hint = "the change is at odds with something that is not exposed", ""
	}
	if !err.UnnamedKey {
		return
	}
	var keys []string
	for _, table := range e.listed {
		for _, key := range e.ForeignKeys(table) {
			if slices.Contains(written, table) || slices.Contains(written, key.Target) {
				keys = append(keys, e.Display(table)+" ("+strings.Join(key.Columns, ", ")+") -> "+e.Display(key.Target))
			}
		}
	}
	if keys != nil {
		err.Hint = "The foreign key is " + strings.Join(keys, " or ") + "."
	}
}

// violationNamesHidden does not read the text as SQL: it quotes data, and constraints are named after their
// tables and columns. Keys and triggers can bring in any table. What the written ones show is passed over.
func (e *Exposure) violationNamesHidden(text string, written []*engine.Table) bool {
	var shown []string
	for _, table := range written {
		if e.Visible(table) {
			shown = append(append(shown, table.Name), e.visibleColumnNames(table)...)
		}
	}
	text = engine.LowerASCII(text)
	mentions := func(hidden string) bool {
		rest := text
		for _, name := range shown {
			if name = engine.LowerASCII(name); containsName(name, hidden) {
				rest = strings.ReplaceAll(rest, name, " ")
			}
		}
		return containsName(rest, hidden)
	}
	for name := range e.hiddenNames {
		if containsName(text, name) && mentions(name) {
			return true
		}
	}
	for table, state := range e.tables {
		for column := range state.hiddenColumns {
			if containsName(text, engine.LowerASCII(table.Name)) && mentions(engine.LowerASCII(column)) {
				return true
			}
		}
	}
	return false
}
