package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// Clauses are the parts of a statement that changes rows, from which queries about those rows are made.
// A parser has accepted the statement, but does not tell where in the text they are.
type Clauses struct {
	// SQL has its placeholders numbered, so that any piece of it can be repeated.
	SQL  string
	With Terms
	// Verb is "insert", "update", "delete" or "merge". A REPLACE is an insert.
	Verb string
	// Tables are those of an UPDATE, a DELETE or a MERGE, the written one among them. Where is the condition, or a MERGE's ON.
	Tables []Terms
	Where  Terms
	// Order is any ORDER BY and LIMIT.
	Order Terms
	// Set holds the assignments of an UPDATE, an upsert or a MERGE. SetsAll is true of a MERGE that updates without naming columns.
	Set     []Assignment
	SetsAll bool
	// An INSERT has Columns, which may be nil, and Rows or a Query, unless it takes all defaults.
	Columns []string
	Rows    [][]Terms
	Query   Terms
	// ConflictKey holds the columns of an upsert's ON CONFLICT, if it has just one, and that names plain columns.
	ConflictKey []string
	// Ignores is true of MySQL's IGNORE.
	Ignores bool
	// Returns is true if it has a RETURNING, and End is where its last term ends.
	Returns bool
	End     int
}

// An Assignment gives a column a value. Value is nil where it is not spelled out, or is for a part of the column.
type Assignment struct {
	Table, Column string
	Value         Terms
}

var modifiers = []string{"low_priority", "high_priority", "quick", "ignore", "into"}

// Clauses takes a statement that has no semicolon at its end.
func (s Syntax) Clauses(sql string) *Clauses {
	c := &Clauses{SQL: sql}
	terms := s.Terms(sql, Span{End: len(sql)})
	if slices.ContainsFunc(terms, isBarePlaceholder) {
		c.SQL = numbered(sql, terms)
		terms = s.Terms(c.SQL, Span{End: len(c.SQL)})
	}
	c.read(s, terms)
	return c
}

// ClausesInWith is Clauses for the change that stands in the WITH of a SELECT. With then holds the queries before it.
// It returns nil if there is none, or if those are not all that the change can draw on. Placeholders must have numbers.
func (s Syntax) ClausesInWith(sql string) *Clauses {
	terms := s.Terms(sql, Span{End: len(sql)})
	if !terms.At(0).Is("with") || terms.At(1).Is("recursive") {
		return nil
	}
	for rest := terms; len(rest) > 0; _, rest = rest.Cut(",") {
		earlier := terms[:len(terms)-len(rest)]
		_, definition := rest[1:].Cut("as")
		_, bracket := definition.Cut("(")
		if len(bracket) == 0 {
			return nil
		}
		var query Terms
		query, rest = bracket.Bracketed()
		if query.At(0).IsAny("insert", "update", "delete", "merge") {
			c := &Clauses{SQL: sql}
			c.read(s, query)
			c.With = earlier
			return c
		}
	}
	return nil
}

func (c *Clauses) read(s Syntax, terms Terms) {
	c.End = terms.At(len(terms) - 1).End
	terms, returning := terms.Cut("returning")
	c.Returns = len(returning) > 0
	with, rest := terms.Cut("insert", "replace", "update", "delete", "merge")
	c.With = with
	c.Verb = strings.ToLower(rest.At(0).Text)
	rest = rest.Skip(1)
	if rest.At(0).Is("or") {
		rest = rest.Skip(2) // OR REPLACE, OR IGNORE and the like
	}
	for rest.At(0).IsAny(modifiers...) {
		c.Ignores = c.Ignores || rest[0].Is("ignore")
		rest = rest[1:]
	}
	switch c.Verb {
	case "update":
		c.readUpdate(rest)
	case "delete":
		c.readDelete(s, rest)
	case "merge":
		c.readMerge(rest)
	default:
		c.Verb = "insert"
		c.readInsert(rest)
	}
}

func isBarePlaceholder(term Token) bool { return term.Kind == Placeholder && term.Text == "?" }

// numbered writes each bare ? with its number.
func numbered(sql string, terms Terms) string {
	var edits []Edit
	for _, term := range terms {
		if isBarePlaceholder(term) {
			edits = append(edits, Edit{Span: term.Span, Text: "?" + strconv.Itoa(len(edits)+1) + " "})
		}
	}
	return Apply(sql, Span{End: len(sql)}, edits).SQL
}

func (c *Clauses) readUpdate(rest Terms) {
	rest = c.readTables(rest, "set")
	list, rest := rest.Skip(1).Cut("from", "where", "order", "limit")
	c.Set = assignments(list)
	if rest.At(0).Is("from") {
		rest = c.readTables(rest[1:], "where", "order", "limit")
	}
	c.readCondition(rest)
}

// readDelete takes "FROM table", "FROM table USING tables", and MySQL's "names FROM tables".
func (c *Clauses) readDelete(s Syntax, rest Terms) {
	names, rest := rest.Cut("from")
	if len(names) > 0 {
		c.readCondition(c.readTables(rest.Skip(1), "where", "order", "limit"))
		return
	}
	rest = c.readTables(rest.Skip(1), "using", "where", "order", "limit")
	if rest.At(0).Is("using") {
		if s.UsingRepeatsTable {
			c.Tables = nil
		}
		rest = c.readTables(rest[1:], "where", "order", "limit")
	}
	c.readCondition(rest)
}

func (c *Clauses) readMerge(rest Terms) {
	rest = c.readTables(rest, "using")
	source, rest := rest.Skip(1).cutOutsideCase("when")
	for actions := rest; len(actions) > 0; {
		var action Terms
		action, actions = actions[1:].cutOutsideCase("when")
		if _, update := action.Cut("update"); len(update) > 0 {
			set := assignments(update[1:].Past("set"))
			c.Set = append(c.Set, set...)
			c.SetsAll = c.SetsAll || set == nil
		}
	}
	// Any earlier ON belongs to a join within the source.
	_, on := source.Cut("on")
	for len(on) > 0 {
		c.Where = on[1:]
		_, on = c.Where.Cut("on")
	}
	if c.Where != nil && !rest.hasPhrase("by", "source") {
		c.Tables = append(c.Tables, source[:len(source)-len(c.Where)-1])
		return
	}
	c.Where = nil // it joins by USING, or also acts on the rows that the source lacks
}

func (t Terms) hasPhrase(first, second string) bool {
	for i, term := range t {
		if term.Is(first) && t.At(i+1).Is(second) {
			return true
		}
	}
	return false
}

// cutOutsideCase is Cut for a word that a CASE has too.
func (t Terms) cutOutsideCase(word string) (before, rest Terms) {
	depth := 0
	rest = t
	for len(rest) > 0 {
		_, rest = rest.Cut(word, "case", "end")
		switch {
		case rest.At(0).Is("case"):
			depth++
		case rest.At(0).Is("end"):
			depth--
		case depth == 0 || len(rest) == 0:
			return t[:len(t)-len(rest)], rest
		}
		rest = rest[1:]
	}
	return t, nil
}

func (c *Clauses) readTables(rest Terms, until ...string) Terms {
	tables, rest := rest.Cut(until...)
	c.Tables = append(c.Tables, tables)
	return rest
}

func (c *Clauses) readCondition(rest Terms) {
	where, order := rest.Cut("order", "limit")
	c.Where = where.Skip(1)
	c.Order = order
}

func (c *Clauses) readInsert(rest Terms) {
	rest = rest.Skip(1)
	for rest.At(0).IsAny(".", "as") {
		rest = rest.Skip(2)
	}
	if rest.At(0).Is("partition") && rest.At(1).Is("(") {
		_, rest = rest[1:].Bracketed()
	}
	if rest.At(0).Is("(") && !rest.At(1).IsAny("select", "with", "values", "from", "(") {
		var list Terms
		list, rest = rest.Bracketed()
		for _, item := range list.Items() {
			c.Columns = append(c.Columns, item.At(len(item)-1).Name())
		}
	}
	if rest.At(0).Is("overriding") {
		rest = rest.Skip(3)
	}
	rest = c.readUpsert(rest)
	switch {
	case rest.At(0).IsAny("values", "value"):
		c.readRows(rest)
	case rest.At(0).Is("set"):
		list, _ := rest[1:].Cut("as")
		c.Rows = make([][]Terms, 1)
		for _, given := range assignments(list) {
			c.Columns = append(c.Columns, given.Column)
			c.Rows[0] = append(c.Rows[0], given.Value)
		}
	case !rest.At(0).IsAny("default", "by"):
		c.Query = rest
	}
}

// readUpsert reads ON DUPLICATE KEY UPDATE or each ON CONFLICT, and returns what comes before.
func (c *Clauses) readUpsert(source Terms) Terms {
	var starts []int
	for i := range source {
		if source[i].Is("on") && (source.At(i+1).Is("conflict") || source.At(i+1).Is("duplicate") && source.At(i+2).Is("key")) {
			starts = append(starts, i)
		}
	}
	if starts == nil {
		return source
	}
	for _, start := range starts {
		_, update := source[start:].Cut("update")
		list, _ := update.Skip(1).Past("set").Cut("where", "on")
		c.Set = append(c.Set, assignments(list)...)
	}
	if target := source[starts[0]+2:]; len(starts) == 1 && target.At(0).Is("(") {
		key, _ := target.Bracketed()
		c.ConflictKey = plainNames(key)
	}
	return source[:starts[0]]
}

// plainNames returns nil unless every item of a list is one name.
func plainNames(list Terms) []string {
	var names []string
	for _, item := range list.Items() {
		if len(item) != 1 {
			return nil
		}
		names = append(names, item[0].Name())
	}
	return names
}

func (c *Clauses) readRows(values Terms) {
	for _, item := range values[1:].Items() {
		if _, bracket := item.Cut("("); len(bracket) > 0 {
			row, _ := bracket.Bracketed()
			c.Rows = append(c.Rows, row.Items())
		}
	}
}

func assignments(list Terms) []Assignment {
	var set []Assignment
	for _, item := range list.Items() {
		if item.At(0).Is("(") {
			columns, value := item.Bracketed()
			set = append(set, rowAssignments(plainNames(columns), value.Skip(1))...)
			continue
		}
		if item.At(1).Is("[") {
			set = append(set, Assignment{Column: item[0].Name()})
			continue
		}
		end := slices.IndexFunc(item, func(term Token) bool { return term.Kind == Comparison || term.Is(":") })
		if end < 1 {
			continue
		}
		value := item[end+1:]
		if item[end].Is(":") {
			value = value.Skip(1)
		}
		set = append(set, Assignment{Table: item.At(end - 3).Name(), Column: item[end-1].Name(), Value: value})
	}
	return set
}

// rowAssignments pairs columns with the items of a row, unless that is a query's.
func rowAssignments(columns []string, row Terms) []Assignment {
	var values []Terms
	row = row.Past("row")
	if row.At(0).Is("(") && !row.At(1).IsAny("select", "with", "values", "table", "from") {
		inside, _ := row.Bracketed()
		values = inside.Items()
	}
	set := make([]Assignment, len(columns))
	for i, name := range columns {
		set[i].Column = name
		if len(values) == len(columns) {
			set[i].Value = values[i]
		}
	}
	return set
}

// Text returns the SQL of some terms with a space after it, or "" for none.
func (c *Clauses) Text(terms Terms) string {
	if len(terms) == 0 {
		return ""
	}
	return terms.Span().Of(c.SQL) + " "
}

// LoneAlias returns, as SQL, what an UPDATE, a DELETE or a MERGE calls the table that it writes. It returns "" if that stands in a join.
func (c *Clauses) LoneAlias() string {
	if len(c.Tables) == 0 {
		return ""
	}
	written := c.Tables[0].Past("only")
	if _, others := written.Cut(",", "join", "straight_join"); len(others) > 0 || !written.At(0).IsName() {
		return ""
	}
	for written.At(1).Is(".") && len(written) > 2 {
		written = written[2:]
	}
	rest := written[1:].Past("*")
	if rest.At(0).Is("partition") && rest.At(1).Is("(") {
		_, rest = rest[1:].Bracketed()
	}
	if rest.At(0).Is("as") || rest.At(0).IsName() && !rest.At(0).IsAny("indexed", "not", "use", "force", "ignore") {
		return rest.Past("as").At(0).Text
	}
	return written[0].Text
}

// AssignedTo returns the assignments that may be to a column of the table with an alias.
func (c *Clauses) AssignedTo(alias, column string) []Assignment {
	return slices.DeleteFunc(slices.Clone(c.Set), func(a Assignment) bool {
		return !strings.EqualFold(a.Column, column) || a.Table != "" && !strings.EqualFold(a.Table, alias)
	})
}

// SelectMatched returns a query over the rows that an UPDATE, a DELETE or a MERGE matches, whatever its LIMIT.
func (c *Clauses) SelectMatched(list string) string {
	from := make([]string, len(c.Tables))
	for i, tables := range c.Tables {
		from[i] = c.Text(tables)
	}
	sql := c.Text(c.With) + "SELECT " + list + " FROM " + strings.Join(from, ", ")
	if len(c.Where) > 0 {
		sql += "WHERE " + c.Text(c.Where)
	}
	return sql
}

// SelectMatchedOnce is SelectMatched for a list that needs only the written table, which must have a LoneAlias.
// A row comes once, however many others it joins.
func (c *Clauses) SelectMatchedOnce(list string) string {
	if len(c.Tables) == 1 {
		return c.SelectMatched(list)
	}
	others := Clauses{SQL: c.SQL, Tables: c.Tables[1:], Where: c.Where}
	return c.Text(c.With) + "SELECT " + list + " FROM " + c.Text(c.Tables[0]) + "WHERE EXISTS (" + others.SelectMatched("1") + ") "
}

// NewRows is the name under which a query reads the rows of an INSERT's own query.
const NewRows = "sqlward_new_rows"

// WithNewRows returns a WITH that defines NewRows, with columns named c0, c1 and so on. It is the statement's own if the INSERT has no query.
// positional names the columns that an INSERT without a list fills.
func (c *Clauses) WithNewRows(positional []string) string {
	if c.Query == nil {
		return c.Text(c.With)
	}
	count := len(positional)
	if c.Columns != nil {
		count = len(c.Columns)
	}
	places := make([]string, count)
	for i := range places {
		places[i] = "c" + strconv.Itoa(i)
	}
	opening := "WITH "
	if len(c.With) > 0 {
		opening = c.Text(c.With) + ", "
	}
	return opening + NewRows + " (" + strings.Join(places, ", ") + ") AS (" + c.Text(c.Query) + ") "
}

// InsertedValues returns SQL for what an INSERT gives a column: once for each row that it lists, or once for its query. "" is the default.
func (c *Clauses) InsertedValues(positional []string, column string) []string {
	if c.Columns != nil {
		positional = c.Columns
	}
	place := slices.IndexFunc(positional, func(name string) bool { return strings.EqualFold(name, column) })
	values := make([]string, max(len(c.Rows), 1))
	if c.Query != nil && place >= 0 {
		values[0] = NewRows + ".c" + strconv.Itoa(place)
	}
	for i, row := range c.Rows {
		if place >= 0 && place < len(row) && (len(row[place]) != 1 || !row[place][0].Is("default")) {
			values[i] = strings.TrimSpace(c.Text(row[place]))
		}
	}
	return values
}
