package policy

import (
	"cmp"
	"strings"
	"testing"

	"sqlward/internal/engine"
)

func TestScriptsAreChecked(t *testing.T) {
	for _, c := range []struct {
		name, sql, restrict, permit, want string
		tool                              WriteTool
	}{
		{name: "several changes", tool: WriteQuery, sql: "DELETE FROM a; UPDATE b SET c = 1", want: accepted},
		{name: "a read among them", tool: WriteQuery, sql: "DELETE FROM a; SELECT 1", want: refused + "SELECT is refused by write_query"},
		{name: "a schema change", tool: WriteQuery, sql: "CREATE TABLE a", want: refused + "CREATE is refused by write_query"},
		{name: "both kinds", tool: Migrate, sql: "CREATE TABLE a; DELETE FROM b", want: accepted},
		{name: "another tool's statement", tool: AlterTable, sql: "CREATE TABLE a", want: refused + "CREATE is refused by alter_table"},
		{name: "two for one", tool: CreateTable, sql: "CREATE TABLE a; CREATE TABLE b", want: refused + "create_table runs one statement, and this is 2"},
		{name: "restricted by default", tool: Migrate, sql: "DROP TABLE a", want: refused + "the operation drop_table is restricted"},
		{name: "permitted", tool: Migrate, permit: "DROP_TABLE", sql: "DROP TABLE a", want: accepted},
		{name: "the other default stays", tool: Migrate, permit: "drop_table", sql: "TRUNCATE TABLE a", want: refused + "the operation truncate is restricted"},
		{name: "restrict beats permit", tool: Migrate, restrict: "insert, delete", permit: "delete", sql: "DELETE FROM a", want: refused + "the operation delete is restricted"},
	} {
		rules, err := NewWriteRules(WriteSchema, 100, []string{c.restrict}, []string{c.permit})
		_, refusal := rules.Plan(WriteRequest{Tool: c.tool}, c.sql, parseScript(c.sql))
		expect(t, c.name, outcome(cmp.Or(err, refusal)), c.want)
	}

	const sql = "CREATE TABLE a"
	script := parseScript(sql)
	script[0].Irreversible = true
	_, err := WriteRules{Level: WriteRows}.Plan(WriteRequest{Tool: Migrate}, sql, script)
	expect(t, "too low a level", outcome(err), refused+"this caller may not use migrate")
	plan, err := WriteRules{Level: WriteSchema}.Plan(WriteRequest{Tool: Migrate, Dry: true}, sql, script)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "a dry run that would commit", outcome(plan.CheckDry()), refused+"this database commits CREATE at once, so it cannot be part of a dry run")
}

// write admits a statement that is alone in its call.
func (s *shop) write(t *testing.T, rules, sql string) (*Grant, error) {
	t.Helper()
	return WriteRules{Level: WriteSchema, Approve: ApproveNever}.AdmitWrite(s.expose(t, rules), sql, parse(sql), true)
}

func TestWritesAreAdmitted(t *testing.T) {
	const partly = " cannot be written: not all of it is exposed"
	for _, c := range []sqlCase{
		{name: "a whole table", rules: "deny=payroll", sql: "DELETE FROM orders", want: accepted},
		{name: "a write may draw numbers", sql: "INSERT INTO orders VALUES (nextval('s'))", want: accepted},
		{name: "a hidden source", rules: "deny=payroll", sql: "INSERT INTO orders SELECT id FROM payroll", want: "TABLE_NOT_FOUND: no such table: payroll"},
		{name: "a hidden column", rules: "column=*.email", sql: "DELETE FROM customers", want: refused + "customers" + partly},
		{name: "a view of a hidden table", rules: "allow=contacts", sql: "DELETE FROM contacts", want: refused + "contacts" + partly},
		{name: "a system table", sql: "DELETE FROM sys.tables", want: refused + "sys.tables cannot be written: it is a system table"},
		{name: "a cascade in plain sight", rules: "deny=payroll", sql: "DELETE FROM customers", want: accepted},
		{name: "a cascade out of sight", rules: "deny=orders", sql: "DELETE FROM customers",
			want: refused + "customers cannot be written: the change could cascade into a table that is not wholly exposed"},
		{name: "no cascade from an update", rules: "deny=orders", sql: "UPDATE customers SET name = ?", want: accepted},
		{name: "a new table that is allowed", rules: "allow=new*", sql: "CREATE TABLE news (id)", want: accepted},
		{name: "one that is not", rules: "allow=new*", sql: "CREATE TABLE old.news", want: refused + "a table called old.news would not be exposed"},
		{name: "one that is denied", rules: "deny=new*", sql: "CREATE TABLE news", want: refused + "a table called news would not be exposed"},
		{name: "the name of a hidden view", rules: "deny=payroll", sql: "CREATE TABLE well_paid", want: refused + "a table called well_paid would not be exposed"},
		{name: "a new column that is denied", rules: "column=*.email", sql: "CREATE TABLE news (email)", want: refused + "a column called email would not be exposed"},
	} {
		_, err := newShop().write(t, c.rules, c.sql)
		expect(t, c.name, outcome(err), c.want)
	}
}

func TestIfExistsLeavesAHiddenTableAlone(t *testing.T) {
	const sql = "DROP TABLE payroll, TABLE orders"
	e := newShop().expose(t, "deny=payroll")
	statement := parse(sql)
	statement.IfExists = true
	statement.Tables[1].Written = true
	grant, err := WriteRules{}.AdmitWrite(e, sql, statement, true)
	if err != nil || e.Skips(statement) {
		t.Fatalf("it does not run: %v", err)
	}
	expect(t, "beside a visible one", edited(sql, grant.Edits), `DROP TABLE "main"."orders" , TABLE orders`)
	statement.Tables = statement.Tables[:1]
	expect(t, "alone, it is skipped", e.Skips(statement), true)
}

// onInsert gives orders a trigger.
func (s *shop) onInsert(body *engine.Body) *engine.Trigger {
	trigger := &engine.Trigger{Name: "track", Events: []engine.Operation{engine.Insert}, Body: func() *engine.Body { return body }}
	s.table("orders").Triggers = []*engine.Trigger{trigger}
	return trigger
}

const (
	insertOrder = "INSERT INTO orders VALUES (1)"
	unwritable  = refused + "orders cannot be written: "
	uncounted   = unwritable + "the rows that it would change cannot be counted, since "
	nosyTrigger = unwritable + "it may fire a trigger that reads or writes what is not exposed"
)

// In each case, the SQL is the body of a trigger that an insert fires.
func TestTriggersReachNothingHidden(t *testing.T) {
	for _, c := range []sqlCase{
		{name: "it writes what is visible", rules: "deny=customers", sql: "DELETE FROM payroll", want: accepted},
		{name: "it writes what is hidden", rules: "deny=payroll", sql: "INSERT INTO payroll VALUES (1)", want: nosyTrigger},
		{name: "it reads what is hidden", rules: "deny=payroll", sql: "SELECT 1; SELECT 1 FROM payroll", want: nosyTrigger},
		{name: "it is allowed by name", rules: "deny=payroll function=track", sql: "DELETE FROM payroll", want: accepted},
		{name: "it reads beside a hidden column", rules: "column=*.salary", sql: "SELECT id FROM payroll", want: accepted},
		{name: "it reads the column", rules: "column=*.salary", sql: "SELECT salary FROM payroll", want: nosyTrigger},
		{name: "it reads a star", rules: "column=*.salary", sql: "SELECT * FROM payroll", want: nosyTrigger},
		{name: "it sets the column", rules: "column=*.salary", sql: "UPDATE payroll SET salary = 1", want: nosyTrigger},
		{name: "it deletes it with the row", rules: "column=*.salary", sql: "DELETE FROM payroll", want: nosyTrigger},
		{name: "it reads a view with no fence", rules: "allow=orders,well_paid", sql: "SELECT id FROM well_paid", want: nosyTrigger},
		{name: "it truncates", sql: "TRUNCATE TABLE payroll", want: uncounted + "a trigger runs TRUNCATE"},
	} {
		s := newShop()
		s.onInsert(&engine.Body{Statements: parseScript(c.sql)})
		_, err := s.write(t, c.rules, insertOrder)
		expect(t, c.name, outcome(err), c.want)
	}
}

func TestEffectsMustBeCountedAndUndone(t *testing.T) {
	const forGood = unwritable + "the change, or a trigger that it fires, cannot be rolled back, so no batch, dry run or limit on rows could be honoured"
	opaque := func(s *shop) { s.onInsert(&engine.Body{Opaque: true}) }
	irreversible := func(s *shop) { s.table("orders").Irreversible = true }
	blind := func(s *shop) { s.catalog.Blind = "Grant more." }
	for _, c := range []struct {
		name, rules, sql, want string
		change                 func(*shop)
		inScript               bool
	}{
		{name: "an unread trigger, with nothing hidden", change: opaque, sql: insertOrder, want: accepted},
		{name: "an unread trigger, with something hidden", change: opaque, rules: "deny=payroll", sql: insertOrder, want: nosyTrigger},
		{name: "one that does not fire", change: opaque, rules: "deny=payroll", sql: "DELETE FROM orders", want: accepted},
		{name: "a lone insert with no rollback", change: irreversible, sql: insertOrder, want: accepted},
		{name: "the same in a script", change: irreversible, sql: insertOrder, inScript: true, want: forGood},
		{name: "a delete with no rollback", change: irreversible, sql: "DELETE FROM orders", want: forGood},
		{name: "unseen keys, and an insert", change: blind, sql: insertOrder, want: accepted},
		{name: "unseen keys, and a delete", change: blind, sql: "DELETE FROM orders", want: uncounted + "the account may not see every foreign key"},
	} {
		s := newShop()
		c.change(s)
		_, err := WriteRules{}.AdmitWrite(s.expose(t, c.rules), c.sql, parse(c.sql), !c.inScript)
		expect(t, c.name, outcome(err), c.want)
	}
}

func TestATriggerOnATableSeesItsHiddenColumns(t *testing.T) {
	s := newShop()
	s.onInsert(&engine.Body{Statements: parseScript("UPDATE customers SET name = 'x'")})
	s.table("customers").Triggers = []*engine.Trigger{
		{Name: "idle", Events: []engine.Operation{engine.Update}, Body: func() *engine.Body { return &engine.Body{} }},
	}
	_, err := s.write(t, "column=*.email", insertOrder)
	expect(t, "the write", outcome(err), nosyTrigger)
	expect(t, "the owner's report", strings.Join(s.expose(t, "column=*.email").Findings(WriteRows).Blocking, "; "), "customers: idle, on customers; orders: idle, on customers")
}

func TestATriggerSetsNothingThatIsTiedToAHiddenColumn(t *testing.T) {
	s := newShop()
	s.onInsert(&engine.Body{Statements: parseScript("UPDATE customers SET name = 'x'")})
	grant, err := s.write(t, "column=*.email", insertOrder)
	if err != nil || len(grant.BesideHidden) != 1 {
		t.Fatalf("got %+v, %v", grant, err)
	}
	for name, c := range map[string]struct{ unique, want string }{
		"a key of visible columns": {"id name", accepted},
		"a key that it leaves":     {"id email", accepted},
		"a key of both":            {"name email", nosyTrigger},
	} {
		details := &engine.Details{Unique: [][]string{strings.Fields(c.unique)}}
		expect(t, name, outcome(grant.CheckTies(grant.BesideHidden[0], details)), c.want)
	}
}

func TestOnlyTriggersKnownToExistAreSaidToBeDropped(t *testing.T) {
	const sql = "DROP TABLE orders"
	s := newShop()
	trigger := s.onInsert(&engine.Body{})
	grant, _ := s.write(t, "", sql)
	expect(t, "a listed one", grant.DroppedTriggersNote(parse(sql)), "The triggers of orders are dropped with it.")
	trigger.Assumed = true
	expect(t, "an assumed one", grant.DroppedTriggersNote(parse(sql)), "")
}

func TestViolationsNameNothingHidden(t *testing.T) {
	const vague = "the change is at odds with something that is not exposed"
	grant := newShop().expose(t, "deny=payroll column=*.email").ScriptGrant([]engine.Name{{Name: "orders"}})
	for name, c := range map[string]struct{ message, want string }{
		"visible names":                   {"violates orders_customer_fkey", "violates orders_customer_fkey"},
		"a hidden table in a key's name":  {"violates payroll_order_fkey", vague},
		"a hidden column in a key's name": {"violates customers_email_key", vague},
	} {
		err := &engine.Error{Code: engine.ConstraintViolation, Message: c.message}
		grant.ClarifyViolation(err)
		expect(t, name, err.Message, c.want)
	}
}

func TestChangedRowsAreLimited(t *testing.T) {
	const tooMany = "TOO_MANY_ROWS: the call "
	for _, c := range []struct {
		name    string
		request WriteRequest
		reach   Reach
		want    string
	}{
		{name: "at the limit", reach: Reach{Existing: 10}, want: accepted},
		{name: "past it", reach: Reach{Existing: 11}, want: tooMany + "changes or removes 11 rows, more than the limit of 10; nothing was changed"},
		{name: "inserts have none", reach: Reach{Affected: 99}, want: accepted},
		{name: "no WHERE", reach: Reach{Existing: 2, Unbounded: true}, want: tooMany + "changes or removes 2 rows, with no WHERE; nothing was changed"},
		{name: "as expected", request: WriteRequest{Expect: new(int64(11))}, reach: Reach{Existing: 11, Unbounded: true}, want: accepted},
		{name: "fewer than expected", request: WriteRequest{Expect: new(int64(3))}, reach: Reach{Affected: 2},
			want: tooMany + "inserts 2 rows, not the 3 of expect_rows; nothing was changed"},
		{name: "a dry run gets a note", request: WriteRequest{Dry: true}, reach: Reach{Existing: 11},
			want: "This changes or removes 11 rows, more than the limit of 10: a real run needs expect_rows 11."},
	} {
		note, err := WriteRules{MaxAffected: 10}.CheckReach(c.request, c.reach)
		expect(t, c.name, cmp.Or(note, outcome(err)), c.want)
	}
}
