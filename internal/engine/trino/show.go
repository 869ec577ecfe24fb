package trino

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const informationSchema = "information_schema"

// show takes the forms of SHOW and DESCRIBE that tell of one table, or of the default schema.
func (w *walker) show(terms sqltext.Terms) {
	w.facts.Verb = "SHOW"
	w.facts.Ordered = true
	what := terms.At(1)
	switch {
	case !terms[0].Is("show"):
		w.showColumns(terms, terms[1:])
	case what.Is("columns") && terms.At(2).IsAny("from", "in"):
		w.showColumns(terms, terms[3:])
	case what.Is("create") && terms.Skip(2).Past("materialized").At(0).IsAny("table", "view"):
		w.showAll(terms[2:].Past("materialized")[1:])
	case what.Is("stats") && terms.At(2).Is("for"):
		w.showAll(terms[3:])
	case what.Is("tables") && (len(terms) == 2 || terms.At(2).Is("like")) && w.schema != "":
		w.facts.Tables = []engine.TableRef{{Name: engine.Name{Schema: fullSchema(w.catalog, informationSchema), Name: allTables}, Start: terms[0].Start}}
		w.facts.Edits = []sqltext.Edit{sqltext.Insert(what.End, " FROM "+Syntax.QuoteSchema(fullSchema(w.catalog, w.schema)))}
	case what.Is("functions") && (len(terms) == 2 || terms.At(2).Is("like")):
	case what.IsAny("catalogs", "schemas", "tables"):
		w.facts.Refuse("this SHOW")
		w.facts.Instead = "list_tables gives the tables of every catalog and schema that is exposed."
	default:
		w.facts.Refuse("this SHOW")
	}
}

// allTables is what SHOW TABLES is taken to read. It is out of reach when anything is hidden.
const allTables = "(all tables)"

// shown returns nil, and refuses the statement, unless the terms are one name.
func (w *walker) shown(terms sqltext.Terms) (ref *engine.TableRef) {
	if name, rest := dotted(terms); len(name) > 0 && len(rest) == 0 {
		ref = w.table(name, nil)
	}
	if ref == nil {
		w.facts.Refuse("this SHOW")
	}
	return ref
}

// showAll is for a form that tells of all of a table, and of what a view reads.
func (w *walker) showAll(name sqltext.Terms) {
	if ref := w.shown(name); ref != nil {
		ref.WithKeys = true
	}
}

func (w *walker) showColumns(statement, name sqltext.Terms) {
	ref := w.shown(name)
	if ref == nil || ref.WithKeys {
		return
	}
	ref.ColumnList = &engine.ColumnList{Swap: engine.Substitution{Span: statement.Span(), Before: "SELECT * FROM "}, Query: func(shown engine.ShownColumns) string {
		var rows []string
		for _, name := range shown.Names {
			column := shown.Table.Column(name)
			rows = append(rows, "("+sqltext.Literal(name)+", "+sqltext.Literal(column.Type)+", '', "+sqltext.Literal(column.Comment)+")")
		}
		return "SELECT * FROM (VALUES " + strings.Join(rows, ", ") + `) AS list ("Column", "Type", "Extra", "Comment")`
	}}
}
