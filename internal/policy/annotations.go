package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A comment is the owner's words on the tables or columns that a pattern names.
type comment struct {
	pattern Pattern
	words   string
}

// WithComments adds comments, keyed by table or table.column, with or without a schema.
func (r Rules) WithComments(comments map[string]string) (Rules, error) {
	for _, key := range slices.Sorted(maps.Keys(comments)) {
		pattern, ok := parsePattern(key)
		if !ok || len(pattern.parts) > 3 {
			return r, fmt.Errorf("comments: %q is neither a table nor table.column", key)
		}
		r.comments = append(r.comments, comment{pattern: pattern, words: comments[key]})
	}
	return r, nil
}

// eachNamed visits each table and column that a pattern names. For a table, the column is "".
// A pattern of two parts can be schema.table as well as table.column.
func (e *Exposure) eachNamed(p Pattern, visit func(table *engine.Table, column string)) {
	owner, _ := p.cutLast()
	for _, table := range e.Catalog.Tables() {
		if p.matches(table.Schema, table.Name) {
			visit(table, "")
		}
		if p.bare() || !owner.matches(table.Schema, table.Name) {
			continue
		}
		for _, column := range table.Columns {
			if p.matches(table.Schema, table.Name, column.Name) {
				visit(table, column.Name)
			}
		}
	}
}

func (e *Exposure) applyRequirements() {
	for _, pattern := range e.rules.require {
		found := false
		e.eachNamed(pattern, func(*engine.Table, string) { found = true })
		if !found && e.mismatch == nil {
			e.mismatch = engine.Errorf(engine.SchemaMismatch, "%s is required, and is not in the database", pattern.text).
				WithHint("The owner should check that this is the right database, and that its migrations have run.")
		}
	}
}

func (e *Exposure) applyComments() {
	for _, c := range e.rules.comments {
		e.eachNamed(c.pattern, func(table *engine.Table, column string) {
			state := e.tables[table]
			if state.comments == nil {
				state.comments = map[string]string{}
			}
			state.comments[column] = c.words
		})
	}
}

// Comment returns the owner's words on a column, or with "" on the table.
func (e *Exposure) Comment(table *engine.Table, column string) string {
	return e.tables[table].comments[column]
}

// Words returns, for each listed table, all its visible names and comments as one text in lower case.
func (e *Exposure) Words() []string { return e.words() }

func (e *Exposure) gatherWords() []string {
	texts := make([]string, len(e.listed))
	for i, table := range e.listed {
		words := []string{table.QualifiedName().String(), cmp.Or(e.Comment(table, ""), table.Comment)}
		for _, column := range e.Columns(table) {
			words = append(words, column.Name, cmp.Or(e.Comment(table, column.Name), column.Comment))
		}
		texts[i] = strings.ToLower(strings.Join(words, " "))
	}
	return texts
}
