package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// MayShow reports whether text that the database wrote about the statement, a plan or a hint, names nothing hidden.
func (g *Grant) MayShow(text string) bool {
	e := g.exposure
	for _, table := range g.Basis.Tables {
		// A plan's shape and estimates tell of a hidden table even where an alias stands for its name.
		if !e.Visible(table) && g.behindView(table) {
			return false
		}
	}
	return !e.namesHidden(text, g.Basis.Tables, g.sql)
}

func (g *Grant) behindView(table *engine.Table) bool {
	return slices.ContainsFunc(g.Basis.Tables, func(view *engine.Table) bool {
		return view.Kind == engine.ViewKind && view.Definition != nil && slices.Contains(view.Definition.Tables, table)
	})
}

// MayShow reports whether a piece of a table's definition names nothing hidden.
func (e *Exposure) MayShow(table *engine.Table, text string) bool {
	return !e.namesHidden(text, []*engine.Table{table}, "")
}

// namesHidden looks for hidden tables anywhere, and for the hidden columns of
// the given tables. A table name that the agent itself wrote in sql does not count.
func (e *Exposure) namesHidden(text string, tables []*engine.Table, sql string) bool {
	if !e.hides {
		return false
	}
	lower := engine.LowerASCII(text)
	for _, table := range tables {
		for column := range e.tables[table].hiddenColumns {
			if containsName(lower, engine.LowerASCII(column)) {
				return true
			}
		}
	}
	for token := range e.syntax.Tokens(lower, 0) {
		name := token.Name()
		if token.Kind != sqltext.String && e.hiddenNames[name] && !strings.Contains(engine.LowerASCII(sql), name) &&
			!slices.ContainsFunc(tables, func(t *engine.Table) bool { return e.hasColumn(t, name) }) {
			return true
		}
	}
	return false
}

// containsName finds name between characters that are not letters or digits, so also in "people_email_idx".
func containsName(text, name string) bool {
	alphanumeric := func(at int) bool {
		return 0 <= at && at < len(text) && ('a' <= text[at] && text[at] <= 'z' || '0' <= text[at] && text[at] <= '9')
	}
	for from := 0; from < len(text); from++ {
		at := strings.Index(text[from:], name)
		if at < 0 {
			return false
		}
		if from += at; !alphanumeric(from-1) && !alphanumeric(from+len(name)) {
			return true
		}
	}
	return false
}

// Mend makes the database's error fit to show, and adds the column that the agent probably meant.
func (g *Grant) Mend(err *engine.Error) {
	e := g.exposure
	allWhole := !slices.ContainsFunc(g.Basis.Names, func(r engine.Resolution) bool { return !e.Whole(r.Table) })
	// Whether a hint is there at all would tell a near miss of a hidden column from a far one.
	if !allWhole && err.UnknownColumn != "" || !g.MayShow(err.Hint) {
		err.Hint = ""
	}
	if err.UnknownColumn == "" || err.Hint != "" {
		return
	}
	var columns []string
	for _, resolution := range g.Basis.Names {
		columns = append(columns, e.visibleColumnNames(resolution.Table)...)
	}
	switch near := nearest(err.UnknownColumn, columns); {
	case len(near) > 0:
		err.Hint = "Did you mean " + e.syntax.Display(columns[near[0]]) + "?"
	case strings.Contains(g.sql, `"`+err.UnknownColumn+`"`):
		err.Hint = "Double quotes make a name. A string takes single quotes."
	default:
		err.Hint = "describe_table lists a table's columns."
	}
}
