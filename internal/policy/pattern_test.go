package policy

import "testing"

func TestPatternsMatch(t *testing.T) {
	for _, c := range []struct {
		name, pattern, schema, table string
		want                         bool
	}{
		{name: "a bare name, in any schema", pattern: "orders", schema: "old", table: "orders", want: true},
		{name: "any case", pattern: "ORDERS", table: "Orders", want: true},
		{name: "not the start of a name", pattern: "order", table: "orders"},
		{name: "not the end of a name", pattern: "orders", table: "back_orders"},
		{name: "a star for no text", pattern: "orders*", table: "orders", want: true},
		{name: "a star across a line break", pattern: "a*z", table: "a\nz", want: true},
		{name: "the right schema", pattern: "old.*", schema: "old", table: "orders", want: true},
		{name: "the wrong schema", pattern: "old.*", schema: "main", table: "orders"},
		{name: "a dot and a comma in quotes", pattern: `"a.b,c"`, table: "a.b,c", want: true},
		{name: "a quoted dot is no wildcard", pattern: `"a.b"`, table: "axb"},
		{name: "a doubled quote", pattern: `"a""b"`, table: `a"b`, want: true},
		{name: "brackets and backticks", pattern: "[old].`orders`", schema: "old", table: "orders", want: true},
	} {
		rules := rulesOf(t, "deny="+c.pattern)
		expect(t, c.name, rules.deny[0].matches(c.schema, c.table), c.want)
	}
}

func TestPatternsHaveAForm(t *testing.T) {
	for name, c := range map[string]struct {
		lists Lists
		want  string
	}{
		"spaces and empty items": {Lists{Allow: []string{" a , ,b.c,"}}, accepted},
		"too many parts":         {Lists{Allow: []string{"a.b.c.d"}}, `--allow: "a.b.c.d" is not of the form table or schema.table`},
		"an empty part":          {Lists{Deny: []string{"a,b."}}, `--deny: "b." is not of the form table or schema.table`},
		"a shell's quotes":       {Lists{Deny: []string{"'*'"}}, `--deny: "'*'" is not of the form table or schema.table`},
		"a column with no table": {Lists{DenyColumn: []string{"email"}}, `--deny-column: "email" is not of the form table.column, schema.table.column or *.column`},
	} {
		_, err := NewRules(c.lists)
		expect(t, name, outcome(err), c.want)
	}
}
