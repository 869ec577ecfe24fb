package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

const atOddsWithHidden = "the change is at odds with something that is not exposed"

// ScriptGrant stands for a whole script that wrote the named tables. It serves to clarify an error that belongs to no one statement.
func (e *Exposure) ScriptGrant(written []engine.Name) *Grant {
	g := &Grant{exposure: e}
	for _, name := range written {
		if table := e.Catalog.Table(name); table != nil {
			g.Targets = append(g.Targets, table)
		}
	}
	return g
}

// ClarifyViolation keeps hidden names out of a write's error, and names the keys where the database has not.
func (g *Grant) ClarifyViolation(err *engine.Error) {
	e := g.exposure
	// A hint that offered a hidden column would have the message replaced, and so tell a near miss from a far one.
	if err.Code == engine.SQLError && slices.ContainsFunc(g.Targets, e.hidesColumnOf) {
		err.Hint = ""
	}
	text := err.Message + " " + err.Hint
	written := e.holders(g.Targets...)
	if !e.MayShow(text, g.Targets...) || err.Code == engine.ConstraintViolation && e.mentionsHidden(text, written) {
		err.Message = atOddsWithHidden
		err.Hint = ""
	}
	if err.Code == engine.ConstraintViolation && slices.ContainsFunc(written, e.isHiddenKeysTarget) {
		err.Hint = "" // it may tell which value a hidden column holds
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

func (e *Exposure) isHiddenKeysTarget(table *engine.Table) bool {
	return e.hiddenKeyRefersTo(table, func(string) bool { return true })
}

// mentionsHidden searches a text for any hidden table or column, since keys and triggers can bring in any.
// It does not read the text as SQL: a violation quotes data, and has the names within those of constraints.
// A hidden name does not count where it is part of a visible name of the given tables.
func (e *Exposure) mentionsHidden(text string, tables []*engine.Table) bool {
	var shown []string
	for _, table := range tables {
		if e.Visible(table) {
			shown = append(shown, table.Name)
			shown = append(shown, e.visibleColumnNames(table)...)
		}
	}
	text = engine.LowerASCII(text)
	mentions := func(hidden string) bool {
		rest := text
		for _, name := range shown {
			name = engine.LowerASCII(name)
			if containsName(name, hidden) {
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
