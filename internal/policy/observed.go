package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// Scope returns the tables that gauges may tell of.
func (e *Exposure) Scope() engine.Scope {
	scope := engine.Scope{Catalog: e.Catalog, Everything: !e.mayHide()}
	for _, table := range e.Catalog.Tables() {
		if e.Observable(table) {
			scope.Tables = append(scope.Tables, table)
		}
	}
	return scope
}

// Observable reports whether a table is one of the owner's, and visible.
func (e *Exposure) Observable(table *engine.Table) bool {
	return e.Visible(table) && table.Class == engine.User && !table.Presumed
}

// toldInFull are the verbs of the statements in which every value is a literal. In another, such as SET, a bare word may be one.
var toldInFull = engine.NewNameSet(`select with ( values table insert replace update delete merge explain call
	alter create drop truncate rename lock vacuum analyze optimize cluster refresh reindex`)

// ShowForeign returns another client's statement without its literals. It returns "" if that names something hidden,
// or if its literals cannot be told from the rest. statements are what the parser makes of it, and nil if it cannot be parsed.
func (e *Exposure) ShowForeign(sql engine.ForeignSQL, statements []engine.Statement) string {
	// That client may treat a backslash otherwise, and so end a string elsewhere.
	if strings.Contains(sql.Text, `\'`) || strings.Contains(sql.Text, `\"`) {
		return ""
	}
	text := e.syntax.WithoutLiterals(sql.Text)
	isHidden := func(statement engine.Statement) bool { return !e.namesOnlyVisible(statement, text) }
	switch {
	case sql.Cut && (e.mayHide() || e.Catalog.Confined || !e.mayShowWords(text)):
		return ""
	case !sql.Cut && (len(statements) == 0 || slices.ContainsFunc(statements, isHidden)):
		return ""
	}
	var shown []string
	for terms := e.syntax.Terms(text, sqltext.Span{End: len(text)}); len(terms) > 0; terms = terms.Skip(1) {
		var statement sqltext.Terms
		if statement, terms = terms.Cut(";"); len(statement) > 0 {
			shown = append(shown, e.tellOf(statement).Of(text))
		}
	}
	return strings.Join(shown, "; ")
}

// tellOf returns all of a statement, or only its verb. The catalog does not tell which columns an index or a constraint is on.
func (e *Exposure) tellOf(statement sqltext.Terms) sqltext.Span {
	inFull := toldInFull[engine.LowerASCII(statement[0].Text)] && (!statement[0].Is("alter") || statement.At(1).IsAny("table", "index"))
	for i, term := range statement {
		namesIndex := term.IsAny("index", "indexed", "reindex", "constraint", "cluster") || term.Is("key") && statement.At(i-1).IsAny("use", "force", "ignore", "drop")
		inFull = inFull && (!namesIndex || !e.hides || statement[0].Is("create"))
	}
	if !inFull {
		return statement[0].Span
	}
	return statement.Span()
}

// namesOnlyVisible takes the text without its literals.
func (e *Exposure) namesOnlyVisible(statement engine.Statement, text string) bool {
	var tables []*engine.Table
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		switch {
		case table == nil && !e.mayHide() && !e.Catalog.Confined:
			continue // it is temporary, or on another search path
		case !e.Visible(table), ref.Name.Schema == "" && e.hasHiddenNamesake(table):
			return false
		case ref.Written && statement.Does(engine.Insert) && !e.Whole(table):
			return false // its values would tell how many columns there are
		}
		tables = append(tables, table)
	}
	if statement.Effect == engine.Reads && len(statement.Types) == 0 {
		return !e.namesHiddenColumn(text, tables)
	}
	// The parser does not list all that another kind of statement may name.
	return e.mayShowWords(text)
}

// hasHiddenNamesake reports whether a bare name could mean a hidden table under another client's search path.
func (e *Exposure) hasHiddenNamesake(table *engine.Table) bool {
	return !e.Catalog.Confined && slices.ContainsFunc(e.Catalog.Tables(), func(other *engine.Table) bool {
		return other.Name == table.Name && other.Class == engine.User && !e.Whole(other) && other != table
	})
}

// mayShowWords is mayShowSQL for SQL that belongs to no table.
func (e *Exposure) mayShowWords(sql string) bool {
	if e.Catalog.Confined && e.namesOtherDatabase(sql) {
		return false
	}
	return e.mayShowSQL(sql, nil)
}

// namesOtherDatabase looks at the names behind the words that bring in a table, since a confined catalog does not know the other databases.
func (e *Exposure) namesOtherDatabase(sql string) bool {
	terms := e.syntax.Terms(sql, sqltext.Span{End: len(sql)})
	for i, term := range terms {
		qualifier, name, _ := terms[i+1:].Column()
		isQualified := term.IsAny("table", "tables", "call", "exists") && qualifier.Text != ""
		if isQualified && e.Catalog.Outside(qualifier.Name()) && !e.Visible(e.Catalog.Table(engine.Name{Schema: qualifier.Name(), Name: name.Name()})) {
			return true
		}
	}
	return false
}

// VisibleIndexes leaves of an index that involves something hidden only its first visible keys, without a name.
// It is then never told of, but still spares advice to build what is there.
func (e *Exposure) VisibleIndexes(indexes []engine.StoredIndex) []engine.StoredIndex {
	var visible []engine.StoredIndex
	for _, index := range indexes {
		if !e.Observable(index.Table) {
			continue
		}
		index.Carried = slices.DeleteFunc(slices.Clone(index.Carried), func(column string) bool { return !e.ColumnsVisible(index.Table, column) })
		if !e.mayName(&index) {
			index = e.visibleStart(index)
		}
		visible = append(visible, index)
	}
	return visible
}

func (e *Exposure) mayName(index *engine.StoredIndex) bool {
	return e.ColumnsVisible(index.Table, index.Columns...) && (!e.hides || !e.namesHiddenColumn(index.Name, []*engine.Table{index.Table}))
}

func (e *Exposure) visibleStart(index engine.StoredIndex) engine.StoredIndex {
	start := engine.StoredIndex{Table: index.Table, Method: index.Method, Disabled: index.Disabled || index.Condition != "", HoldsRows: index.HoldsRows}
	for _, key := range index.Keys {
		if key.Column == "" || !e.ColumnsVisible(index.Table, key.Column) {
			// No key can equal this one, and the index stays unique by more than its start.
			start.Keys = append(start.Keys, engine.IndexKey{})
			break
		}
		start.Keys = append(start.Keys, key)
		start.Columns = append(start.Columns, key.Column)
	}
	start.Unique = index.Unique
	return start
}

// MayShowSpace is false for a table with a hidden column, whose width is in the figures.
func (e *Exposure) MayShowSpace(space engine.Space) bool {
	switch {
	case space.Index != nil:
		return e.Observable(space.Table) && e.mayName(space.Index)
	case space.Table != nil:
		return e.Observable(space.Table) && e.Whole(space.Table)
	default:
		return true
	}
}

// MayShowCounter requires both the sequence and its column to be visible.
func (e *Exposure) MayShowCounter(counter engine.Counter) bool {
	if counter.Sequence != nil && !e.Observable(counter.Sequence) {
		return false
	}
	return counter.Table == nil || e.ColumnsVisible(counter.Table, counter.Column)
}

// MayShowOrphans requires both ends of the key to be visible.
func (e *Exposure) MayShowOrphans(orphans engine.Orphans) bool {
	return e.ColumnsVisible(orphans.Table, orphans.Key.Columns...) && e.ColumnsVisible(orphans.Key.Target, orphans.Key.References...)
}

// MayShowDamage is false for a table with a hidden column, whose values may be what fails a check.
func (e *Exposure) MayShowDamage(damage engine.Damage) bool {
	return damage.Table == nil || e.Whole(damage.Table)
}

// MayShowLabels reports whether text that other clients have chosen, such as an application's name, may be shown. It can hold anything.
func (e *Exposure) MayShowLabels() bool { return !e.mayHide() }
