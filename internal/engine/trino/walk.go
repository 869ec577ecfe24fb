package trino

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A walker finds the tables and the functions of one statement. It need not find every table: closeOtherNames leaves the server
// unable to resolve one that it has missed.
type walker struct {
	home
	facts *engine.Statement
	// named holds where the name of each table that was found starts.
	named map[int]bool
	// sideTables holds the full names of those whose side tables are read.
	sideTables []engine.Name
}

// query takes the names of the CTEs that can be seen.
func (w *walker) query(terms sqltext.Terms, ctes []string) {
	if terms.At(0).Is("with") {
		terms, ctes = w.with(terms[1:], slices.Clip(ctes))
	}
	if terms.At(0).IsAny("insert", "update", "delete", "merge") {
		w.refuse(terms[0])
	}
	w.scan(terms, ctes, elsewhere)
}

// with returns what follows the CTEs, and their names. One can name itself only under RECURSIVE.
func (w *walker) with(terms sqltext.Terms, ctes []string) (sqltext.Terms, []string) {
	if terms.At(0).IsAny("function", "session") && terms.At(1).IsName() && !terms.At(1).Is("as") {
		w.facts.Refuse("WITH " + strings.ToUpper(terms[0].Text))
		return nil, nil
	}
	recursive := terms.At(0).Is("recursive")
	for terms = terms.Past("recursive"); terms.At(0).IsName(); terms = terms[1:] {
		name, rest := folded(terms[0]), terms[1:]
		if rest.At(0).Is("(") {
			_, rest = rest.Bracketed()
		}
		if !rest.At(0).Is("as") || !rest.At(1).Is("(") {
			break
		}
		var body sqltext.Terms
		body, terms = rest[1:].Bracketed()
		seen := ctes
		if ctes = append(ctes, name); recursive {
			seen = ctes
		}
		w.query(body, seen)
		if !terms.At(0).Is(",") {
			break
		}
	}
	return terms, ctes
}

// folded is a name as Trino compares it, in quotes or not.
func folded(name sqltext.Token) string { return strings.ToLower(name.Name()) }

// A place is where in a select a term stands.
type place uint8

const (
	elsewhere place = iota
	// inList is between SELECT and FROM.
	inList
	// atTable is where an item of a FROM starts, pastTable where its alias may follow, and inFrom anywhere else in that clause.
	atTable
	pastTable
	inFrom
)

// after returns the place of what follows a term that is neither a bracket nor a name.
func (p place) after(terms sqltext.Terms, before sqltext.Token) (next place, isKeyword bool) {
	switch term := terms[0]; {
	case term.Is("select"):
		return inList, true
	case term.Is("from") && p == inList && !before.Is("distinct"), term.Is("join"), term.Is(",") && p >= atTable:
		return atTable, true
	case term.IsAny("where", "having", "union", "intersect", "except", "values"), term.IsAny("group", "order") && terms.At(1).Is("by"), term.Is("window") && terms.At(2).Is("as"):
		return elsewhere, true
	case term.IsAny("on", "using", "for", "tablesample") && p == pastTable:
		return inFrom, true
	case p == atTable:
		return pastTable, false
	default:
		return p, false
	}
}

// scan takes the terms within one pair of brackets.
func (w *walker) scan(terms sqltext.Terms, ctes []string, at place) {
	for before := (sqltext.Token{}); len(terms) > 0; {
		term, rest := terms[0], terms[1:]
		next, isKeyword := at.after(terms, before)
		switch {
		case isKeyword:
		case term.IsAny("(", "["):
			var inside sqltext.Terms
			inside, rest = terms.Bracketed()
			w.bracketed(inside, ctes, at)
		case term.Is("table"):
			rest = w.tableKeyword(terms, ctes)
		case term.IsName():
			rest = w.name(terms, ctes, at)
		}
		before, terms, at = terms[len(terms)-len(rest)-1], rest, next
	}
}

func (w *walker) bracketed(inside sqltext.Terms, ctes []string, at place) {
	switch {
	case inside.At(0).Is("with"):
		w.query(inside, ctes)
	case at == atTable:
		w.scan(inside, ctes, atTable)
	default:
		w.scan(inside, ctes, elsewhere)
	}
}

// dotted splits off the names that dots join.
func dotted(terms sqltext.Terms) (name, rest sqltext.Terms) {
	end := 0
	if terms.At(0).IsName() {
		end = 1
	}
	for end > 0 && terms.At(end).Is(".") && terms.At(end+1).IsName() {
		end += 2
	}
	return terms[:end], terms[end:]
}

// name takes a table, a call or anything else that starts with a name, and returns what follows.
func (w *walker) name(terms sqltext.Terms, ctes []string, at place) sqltext.Terms {
	name, rest := dotted(terms)
	switch {
	case rest.At(0).Is("(") && len(name) > 1:
		w.facts.Refuse("a function of a catalog")
	case rest.At(0).Is("(") && at != pastTable:
		w.facts.Calls = noteCall(w.facts.Calls, folded(name[0]))
	case at == atTable:
		w.fromItem(name, rest, ctes)
	case len(name) == 1 && name[0].Is("current_catalog"):
		w.writeOut(name[0], w.catalog)
	case len(name) == 1 && name[0].Is("current_schema") && w.schema != "":
		w.writeOut(name[0], w.schema)
	}
	return rest
}

// writeOut puts its value in the place of a keyword that the server, having no default catalog, would answer with NULL.
func (w *walker) writeOut(keyword sqltext.Token, value string) {
	w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: keyword.Span, Text: " VARCHAR " + sqltext.Literal(value) + " "})
}

// notAliases may follow a table.
var notAliases = []string{"limit", "offset", "fetch", "window", "tablesample", "match_recognize"}

func (w *walker) fromItem(name, rest sqltext.Terms, ctes []string) {
	ref := w.table(name, ctes)
	if ref == nil {
		return
	}
	swap := engine.Substitution{Span: name.Span()}
	switch next := rest.At(0); {
	case next.Is("for"):
		ref.Historical = true
		return
	case next.Is("as"):
		ref.Alias = folded(rest.At(1))
	case next.Kind == sqltext.QuotedName || next.Kind == sqltext.Word && !reserved[folded(next)] && !next.IsAny(notAliases...):
		ref.Alias = folded(next)
	default:
		swap.After = " AS " + Syntax.Quote(ref.Alias)
	}
	w.substitute(ref, swap)
}

// substitute lets a subquery take the place of a table, but not of its side table.
func (w *walker) substitute(ref *engine.TableRef, swap engine.Substitution) {
	if !ref.WithKeys {
		ref.Substitution = func() (engine.Substitution, bool) { return swap, true }
	}
}

// harmlessTableFunctions are the server's own. Any other may hand text to the database behind a connector.
var harmlessTableFunctions = []string{"sequence", "exclude_columns"}

// tableKeyword takes TABLE name, TABLE(name) or TABLE(function(…)), and returns what is left to scan.
func (w *walker) tableKeyword(terms sqltext.Terms, ctes []string) sqltext.Terms {
	inBrackets := terms.At(1).Is("(")
	name, rest := dotted(terms.Skip(1).Past("("))
	switch {
	case inBrackets && (len(name) == 0 || name[0].IsAny(queryStarts...)):
	case inBrackets && rest.At(0).Is("("):
		if len(name) > 1 || !slices.Contains(harmlessTableFunctions, folded(name[0])) {
			w.facts.Refuse("the table function " + folded(name[len(name)-1]))
		}
		arguments, _ := rest.Bracketed()
		w.scan(arguments, ctes, elsewhere)
		_, after := terms[1:].Bracketed()
		return after
	case len(name) > 0:
		swap := engine.Substitution{Span: name.Span(), Before: " SELECT * FROM "}
		if !inBrackets {
			swap.Start = terms[0].Start
		}
		if ref := w.table(name, ctes); ref != nil {
			w.substitute(ref, swap)
		}
	}
	return terms[1:]
}

// sideTables are what Iceberg, Delta Lake and Hive keep beside a table, each named table$side.
var sideTables = engine.NewNameSet("partitions snapshots history manifests all_manifests files entries all_entries refs properties metadata_log_entries transactions")

// withoutSide returns the table that a name belongs to, and whether it is that of a side table.
func withoutSide(name string) (table string, isSide bool) {
	if at := strings.LastIndexByte(name, '$'); at > 0 && sideTables[name[at+1:]] {
		return name[:at], true
	}
	return name, false
}

// table notes a table, and has its full name written in its place. It returns nil for a CTE, and for what cannot be a table.
func (w *walker) table(name sqltext.Terms, ctes []string) *engine.TableRef {
	parts := []string{w.catalog, w.schema, ""}
	count := (len(name) + 1) / 2
	if count > len(parts) || name[0].Kind == sqltext.Word && reserved[folded(name[0])] || count == 1 && slices.Contains(ctes, folded(name[0])) {
		return nil
	}
	for i := range count {
		parts[len(parts)-count+i] = folded(name[2*i])
	}
	own, isSide := withoutSide(parts[2])
	// No star or column is looked for, so all columns count as reached.
	ref := engine.TableRef{Name: engine.Name{Name: own}, Start: name[0].Start, Alias: parts[2], Whole: true, WithKeys: isSide}
	if count > 1 {
		ref.Name.Schema = fullSchema(parts[0], parts[1])
	}
	if strings.Contains(parts[0], ".") {
		w.facts.Refuse("a catalog with a dot in its name")
	}
	if isSide {
		w.sideTables = append(w.sideTables, engine.Name{Schema: fullSchema(parts[0], parts[1]), Name: parts[2]})
	}
	w.named[ref.Start] = true
	w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: name.Span(), Text: " " + Syntax.QuoteIn(fullSchema(parts[0], parts[1]), parts[2]) + " "})
	w.facts.Tables = append(w.facts.Tables, ref)
	return &w.facts.Tables[len(w.facts.Tables)-1]
}

// closeOtherNames rewrites every other name of three parts, the only kind that the server could take for a table,
// into a form that can only be a column: a.b.c becomes (a.b).c, or gets a fourth part if it starts with a table's schema.
func (w *walker) closeOtherNames(terms sqltext.Terms) {
	for len(terms) > 0 {
		name, rest := dotted(terms)
		terms = rest
		switch {
		case len(name) == 0:
			terms = terms[1:]
		case w.named[name[0].Start]:
		case w.qualifiesColumn(name, rest):
		case len(name) == 5 && !rest.At(0).Is("."):
			w.facts.Edits = append(w.facts.Edits, sqltext.Insert(name[0].Start, "("), sqltext.Insert(name[2].End, ")"))
		}
	}
}

// qualifiesColumn takes a column or a star that is named with its table's schema, and reports whether this is one.
func (w *walker) qualifiesColumn(name, rest sqltext.Terms) bool {
	for _, at := range []int{2, 4} {
		if len(name) <= at || len(name) == at+1 && !rest.At(0).Is(".") {
			return false
		}
		schema := fullSchema(w.catalog, folded(name[0]))
		if at == 4 {
			schema = fullSchema(folded(name[0]), folded(name[2]))
		}
		table := folded(name[at])
		isIt := func(ref engine.TableRef) bool {
			return ref.Name.Name == table && (ref.Name.Schema == schema || ref.Name.Schema == "" && schema == fullSchema(w.catalog, w.schema))
		}
		if slices.ContainsFunc(w.facts.Tables, isIt) {
			qualifier := sqltext.Span{Start: name[0].Start, End: name[at].Start}
			w.facts.Columns = append(w.facts.Columns, engine.ColumnRef{Table: table, Schema: qualifier})
			w.facts.Edits = append(w.facts.Edits, sqltext.Edit{Span: qualifier, Text: " " + Syntax.QuoteSchema(schema) + "."})
			return true
		}
	}
	return false
}
