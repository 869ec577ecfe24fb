package duckdb

import (
	"cmp"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// This file records the tables, columns and placeholders that a walker comes upon.

func (w *walker) addTable(n node) {
	path := tablePath(n)
	name := nameOf(path)
	// USING KEY gives a recursive CTE a second name.
	if (name.Schema == "" || name.Schema == "recurring") && w.ctes[engine.LowerASCII(name.Name)] > 0 {
		return
	}
	// Every mention counts as whole, so a subquery may always take its place. That breaks no query,
	// since DuckDB does not let GROUP BY a primary key stand for the other columns.
	ref := engine.TableRef{Name: name, Start: w.base + w.location(n), Alias: cmp.Or(text(n, "alias"), name.Name), Whole: true}
	if w.location(n) == len(w.sql) {
		ref.Start = w.base
	}
	ref.Substitution = func() (engine.Substitution, bool) { return w.locateTable(n, path) }
	w.facts.Tables = append(w.facts.Tables, ref)
}

// addShow records SHOW of one table, or a listing such as SHOW TABLES.
func (w *walker) addShow(n node) {
	if text(n, "show_type") == "SHOW" {
		w.addTable(n)
	} else {
		w.addCatalogListing()
	}
}

// addCatalogListing records a statement that lists the catalog as a call of a function that does the same.
func (w *walker) addCatalogListing() {
	w.facts.Calls = append(w.facts.Calls, engine.Call{Name: engine.Name{Name: "duckdb_tables"}, InFrom: true})
}

// isPlainPath reports whether a table's name in a string has no quotes, so that its dots are sure to part it.
func isPlainPath(name string) bool { return name != "" && !strings.ContainsAny(name, `"'`) }

// addTableNamed records a table that is named in a string, by a plain path. list is nil unless the mention lists its columns.
func (w *walker) addTableNamed(name string, at int, list *engine.ColumnList) {
	w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: nameOf(strings.Split(name, ".")), Start: w.base + at, Whole: true, ColumnList: list})
}

// addColumn notes each part of a dotted name, since any may be the column: those before it qualify it, and those after it are fields.
func (w *walker) addColumn(n node, names []string) {
	for i, name := range names {
		ref := engine.ColumnRef{Name: name, Start: w.base + w.location(n), Continues: i < len(names)-1}
		if i > 0 {
			ref.Table = names[i-1]
		}
		if i == 2 || i == 3 {
			ref.Schema = w.schemaBefore(n, names[:i])
		}
		w.facts.Columns = append(w.facts.Columns, ref)
	}
}

// schemaBefore spans all but the last part of a table's path. That must go if a subquery takes the table's place.
func (w *walker) schemaBefore(n node, path []string) sqltext.Span {
	tokens, found := w.tokensOf(w.location(n), path)
	if !found {
		return sqltext.Span{}
	}
	return w.absolute(sqltext.Span{Start: tokens[0].Start, End: tokens[len(tokens)-1].Start})
}

func (w *walker) addPlaceholder(n node) {
	sigil := syntax.Next(w.sql, w.location(n))
	mark := engine.Mark{Span: w.absolute(sigil.Span)}
	identifier := text(n, "identifier")
	name := syntax.Next(w.sql, sigil.End)
	if sigil.Is("$") || name.Start == sigil.End && name.Name() == identifier {
		mark.End = w.base + name.End
		mark.Name = identifier
	}
	if !sigil.Is("$") && !sigil.Is("?") {
		w.facts.Refuse("a placeholder that cannot be located")
	}
	w.marks = append(w.marks, mark)
}
