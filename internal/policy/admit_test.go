package policy

import (
	"strings"
	"testing"

	"sqlward/internal/engine"
)

const refused = "STATEMENT_REFUSED: "

// A sqlCase is a statement under some rules, and what becomes of it.
type sqlCase struct{ name, rules, sql, want string }

func TestReadsAreAdmitted(t *testing.T) {
	const (
		unsafe = " is refused: it may have side effects, run SQL or reach outside the database"
		nosy   = " is refused: it could read what this server does not expose"
	)
	s := newShop()
	s.addView("slow", "id", "orders").Definition.Calls = parse("SELECT sleep(1)").Calls
	s.add("broken", "id").Fault = "the file is cut short"
	for _, c := range []sqlCase{
		{name: "a visible table", rules: "deny=payroll", sql: "SELECT * FROM orders", want: accepted},
		{name: "a missing table", sql: "SELECT * FROM absent", want: "TABLE_NOT_FOUND: no such table: absent"},
		{name: "a hidden one looks the same", rules: "deny=payroll", sql: "SELECT 1 FROM orders JOIN payroll", want: "TABLE_NOT_FOUND: no such table: payroll"},
		{name: "an unreadable table", sql: "SELECT * FROM broken", want: "DATABASE_UNAVAILABLE: the file is cut short"},
		{name: "a pure function", rules: "deny=payroll", sql: "SELECT lower('A')", want: accepted},
		{name: "an unsafe function", sql: "SELECT sleep(1)", want: refused + "function sleep" + unsafe},
		{name: "one allowed by name", rules: "function=sleep", sql: "SELECT sleep(1)", want: accepted},
		{name: "one behind another, which takes the blame", sql: "SELECT nap()", want: refused + "function nap" + unsafe},
		{name: "one behind a view", sql: "SELECT * FROM slow", want: refused + "function sleep" + unsafe + "; the view slow calls it"},
		{name: "unless the view is named", rules: "allow=slow", sql: "SELECT * FROM slow", want: accepted},
		{name: "a read draws no numbers", sql: "SELECT nextval('s')", want: refused + "function nextval" + unsafe},
		{name: "the catalog, while nothing is hidden", sql: "SELECT table_size('payroll')", want: accepted},
		{name: "the catalog, once something is", rules: "deny=payroll", sql: "SELECT table_size('orders')", want: refused + "function table_size" + nosy},
		{name: "a function of visible tables", rules: "deny=orders", sql: "SELECT wages()", want: accepted},
		{name: "a function of a hidden column", rules: "column=*.salary", sql: "SELECT wages()", want: refused + "function wages" + nosy},
	} {
		_, err := s.expose(t, c.rules).Admit(c.sql, parse(c.sql))
		expect(t, c.name, outcome(err), c.want)
	}
}

func TestHiddenColumnsAreOutOfReach(t *testing.T) {
	const narrowed = `(SELECT "id", "name" FROM "main"."customers" ) AS customers`
	e := newShop().expose(t, "column=customers.email")
	for name, c := range map[string]struct{ sql, want string }{
		"visible columns need no edit": {"SELECT name FROM customers", "SELECT name FROM customers"},
		"a star is spelled out":        {"SELECT * FROM customers", `SELECT "customers"."id", "customers"."name" FROM customers`},
		"a hidden column":              {"SELECT id FROM customers WHERE email = ?", "SELECT id FROM " + narrowed + " WHERE email = ?"},
		"a qualified one":              {"SELECT customers.email FROM customers", "SELECT customers.email FROM " + narrowed},
		"the whole row":                {"SELECT customers FROM customers", "SELECT customers FROM " + narrowed},
		"a natural join":               {"SELECT 1 FROM orders NATURAL JOIN customers", "SELECT 1 FROM orders NATURAL JOIN " + narrowed},
	} {
		expect(t, name, edited(c.sql, admit(t, e, c.sql).Edits), c.want)
	}

	const sql = "SELECT email FROM customers"
	statement := parse(sql)
	statement.Tables[0].Substitution = func() (engine.Substitution, bool) { return engine.Substitution{}, false }
	_, err := e.Admit(sql, statement)
	expect(t, "no place for a subquery", outcome(err), refused+"this form of SELECT cannot be used on customers")
}

func TestAGrantTellsWhatItRestsOn(t *testing.T) {
	for _, c := range []sqlCase{
		{name: "nothing, where no rule hides", sql: "SELECT * FROM orders", want: ""},
		{name: "the table, where one may", rules: "deny=tmp*", sql: "SELECT * FROM orders", want: "orders"},
		{name: "what lies behind a view", rules: "deny=tmp*", sql: "SELECT * FROM contacts", want: "contacts customers"},
		{name: "no table having been made", rules: "deny=tmp*", sql: "SELECT * FROM sys.tables", want: "tables fresh"},
	} {
		grant := admit(t, newShop().expose(t, c.rules), c.sql)
		var basis []string
		for _, table := range grant.Basis.Tables {
			basis = append(basis, table.Name)
		}
		if grant.NeedsFreshCatalog {
			basis = append(basis, "fresh")
		}
		expect(t, c.name, strings.Join(basis, " "), c.want)
	}
}

func TestViewsOverHiddenRowsAreFenced(t *testing.T) {
	const fenced = `(SELECT * FROM "main"."well_paid" LIMIT 4000000000000000000 OFFSET 0) AS well_paid`
	for _, c := range []sqlCase{
		{name: "it leaves out hidden rows", rules: "allow=well_paid", sql: "SELECT id FROM well_paid", want: "SELECT id FROM " + fenced},
		{name: "its table is exposed", rules: "deny=orders", sql: "SELECT id FROM well_paid", want: "SELECT id FROM well_paid"},
		{name: "it leaves out no row", rules: "allow=contacts", sql: "SELECT id FROM contacts", want: "SELECT id FROM contacts"},
	} {
		expect(t, c.name, edited(c.sql, admit(t, newShop().expose(t, c.rules), c.sql).Edits), c.want)
	}
}

func TestAPlannerThatDropsFiltersIsSteered(t *testing.T) {
	const fence = `(SELECT fenced.* FROM (SELECT * FROM "main"."well_paid" LIMIT 4000000000000000000 OFFSET 0) AS fenced, (SELECT 1) AS company) AS well_paid`
	for _, c := range []sqlCase{
		{
			name: "the SELECT that reads a fence", sql: "SELECT id FROM orders WHERE id IN (SELECT (SELECT 1) FROM well_paid)",
			want: "SELECT id FROM orders WHERE id IN (SELECT /*+ MERGE() NO_SEMIJOIN() */ (SELECT 1) FROM " + fence + ")",
		},
		{
			name: "one that reads a narrowed table", sql: "SELECT id FROM orders WHERE id IN (SELECT email FROM customers)",
			want: `SELECT id FROM orders WHERE id IN (SELECT /*+ MERGE() */ email FROM (SELECT "id", "name" FROM "main"."customers" ) AS customers)`,
		},
		{name: "nothing is replaced", sql: "SELECT id FROM customers", want: "SELECT id FROM customers"},
	} {
		s := newShop()
		s.catalog.DropsFilters = true
		exposure := s.expose(t, "allow=well_paid,orders,customers column=customers.email")
		expect(t, c.name, edited(c.sql, admit(t, exposure, c.sql).Edits), c.want)
	}
}

func TestOnlyComparisonsThatCannotFailPassAFence(t *testing.T) {
	const (
		query  = "SELECT id FROM well_paid WHERE "
		copied = `SELECT id FROM (SELECT * FROM "main"."well_paid" WHERE id = 7 LIMIT 4000000000000000000 OFFSET 0) AS well_paid WHERE `
		none   = "no quick edits"
	)
	s := newShop()
	view := s.table("well_paid")
	view.Columns = append(view.Columns, engine.Column{Name: "computed"})
	check := func(name, condition, want string) {
		t.Helper()
		sql := query + condition
		got := none
		if edits, ok := admit(t, s.expose(t, "allow=well_paid"), sql).QuickEdits(parse(sql), nil); ok {
			got = edited(sql, edits)
		}
		expect(t, name, got, want)
	}
	check("comparisons alone open it", "id = 7", query+"id = 7")
	check("beside a call, they are copied in", "id = 7 AND abs(id) > 1", copied+"id = 7 AND abs(id) > 1")
	check("but not from under an OR", "id = 7 OR abs(id) > 1", none)
	check("arithmetic can fail", "1 / id = 7", none)
	check("so can a computed column", "computed = 7", none)
	s.info.ComparesUncast = func(_ string, kind engine.ValueKind) bool { return kind == engine.Integer }
	check("where a comparison may cast, one that does not", "id = 7", copied+"id = 7")
	check("and one that does", "id = 'seven'", none)
}

func TestPlansTellOfNothingHidden(t *testing.T) {
	e := newShop().expose(t, "allow=customers,contacts,well_paid column=customers.email")
	for name, c := range map[string]struct {
		sql, plan string
		want      bool
	}{
		"a plain scan":                {sql: "SELECT id FROM customers", plan: "SCAN customers", want: true},
		"an index on a hidden column": {sql: "SELECT id FROM customers", plan: "SCAN USING customers_email_idx"},
		"a longer word":               {sql: "SELECT id FROM customers", plan: "SCAN USING emails", want: true},
		"a hidden table, by an alias": {sql: "SELECT id FROM well_paid", plan: "SCAN p"},
	} {
		expect(t, name, admit(t, e, c.sql).MayShowPlan(c.plan), c.want)
	}
}

func TestHintsTellOfNothingHidden(t *testing.T) {
	const general = "describe_table lists a table's columns."
	grant := admit(t, newShop().expose(t, "deny=payroll column=customers.email"), "SELECT id FROM customers")
	for name, c := range map[string]struct {
		err  engine.Error
		want string
	}{
		"a near miss":                    {engine.Error{UnknownColumn: "names"}, "Did you mean name?"},
		"a near miss of a hidden column": {engine.Error{UnknownColumn: "emial"}, general},
		"the database's own guess":       {engine.Error{UnknownColumn: "emial", Hint: "Perhaps another column."}, general},
		"a hidden table in a string":     {engine.Error{Hint: "See nextval('payroll')."}, ""},
		"a harmless hint":                {engine.Error{Hint: "Add a cast."}, "Add a cast."},
	} {
		grant.Clarify(&c.err)
		expect(t, name, c.err.Hint, c.want)
	}
}

func TestTextIsCheckedBeforeItIsParsed(t *testing.T) {
	for name, c := range map[string]struct{ sql, want string }{
		"the longest": {strings.Repeat(" ", MaxSQLBytes), accepted},
		"too long":    {strings.Repeat(" ", MaxSQLBytes+1), "INVALID_ARGUMENT: the SQL is 262145 bytes long; the limit is 256 KiB"},
		"a NUL":       {"SELECT '\x00'", "INVALID_ARGUMENT: the SQL holds a NUL character"},
		"too deep":    {strings.Repeat("(", MaxNesting+1), "INVALID_ARGUMENT: the SQL is nested deeper than 200 levels"},
	} {
		expect(t, name, outcome(CheckText(c.sql, syntax)), c.want)
	}
}

func TestAQueryIsOneRead(t *testing.T) {
	for name, c := range map[string]struct{ sql, want string }{
		"one read":  {"SELECT 1", accepted},
		"nothing":   {"", "INVALID_ARGUMENT: the query holds no statement"},
		"two reads": {"SELECT 1; SELECT 2", refused + "query runs one statement, and this is 2"},
		"a write":   {"DELETE FROM orders", refused + "DELETE is refused: query only reads"},
	} {
		_, err := WriteSchema.SingleRead(c.sql, parseScript(c.sql))
		expect(t, name, outcome(err), c.want)
	}
}
