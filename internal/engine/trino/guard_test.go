package trino

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/engine/enginetest"
	"sqlward/internal/engine/sqltext"
)

func opened(t testing.TB, target string, options engine.Options) *database {
	t.Helper()
	e, err := Driver.Open([]string{target}, options)
	enginetest.Check(t, err)
	return e.(*database)
}

func FuzzInspect(f *testing.F) {
	enginetest.FuzzInspection(f, opened(f, "trino://u@localhost/c/s", engine.Options{}))
}

// FuzzOnlyFoundTablesHaveFullNames checks what the guard rests on: any name of three parts that is sent is a table that was reported.
func FuzzOnlyFoundTablesHaveFullNames(f *testing.F) {
	for _, sql := range []string{"SELECT a.b.c, s.t.x, c.s.t.*, a.b.c.d FROM s.t", "TABLE a.b.c", "SELECT 1 FROM t x.y.z, (a . b . c) JOIN \"a\".b.c", "SHOW STATS FOR t", `SELECT 1 FROM t"u"`} {
		f.Add(sql)
	}
	d := opened(f, "trino://u@localhost/c/s", engine.Options{})
	f.Fuzz(func(t *testing.T, sql string) {
		statements := d.inspect(sql)
		if len(statements) != 1 || statements[0].Effect != engine.Reads {
			return
		}
		sent := sqltext.Apply(sql, statements[0].Span, statements[0].Edits).SQL
		for terms := Syntax.Terms(sent, sqltext.Span{End: len(sent)}); len(terms) > 0; {
			name, rest := dotted(terms)
			terms = terms[max(len(name), 1):]
			isIt := func(ref engine.TableRef) bool {
				table, _ := withoutSide(folded(name[4]))
				return ref.Name.Name == table && cmp.Or(ref.Name.Schema, "c.s") == fullSchema(folded(name[0]), folded(name[2]))
			}
			if len(name) == 5 && !rest.At(0).Is(".") && !slices.ContainsFunc(statements[0].Tables, isIt) {
				t.Fatalf("%q is sent as %q", sql, sent)
			}
		}
	})
}

func TestURLs(t *testing.T) {
	for target, want := range map[string]string{
		"trino://u@h/Hive":                               "http://h:8080 hive. u  false",
		"jdbc:trino://h:8443/hive/web?user=u":            "https://h:8443 hive.web u  false",
		"trino://u:p%40@h/hive":                          "https://h:443 hive. u p@ false",
		"trino://h:9/hive?accessToken=t":                 "https://h:9 hive.  t true",
		"trino://u:p@localhost:9/hive?SSL=false":         "http://localhost:9 hive. u p false",
		"trino://u:p@h:9/hive?SSL=false":                 "clear text",
		"trino://u@h/hive?ssl=false&sslmode=verify-full": "switches it off",
		"trino://u@h/hive?secret=1":                      "option number 1",
		"trino://u@h":                                    "has the form",
		"trino://h/hive":                                 "has the form",
	} {
		read, err := readTarget(target, engine.Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(read.base, " ", fullSchema(read.catalog, read.schema), " ", read.user, " ", read.secret, " ", read.bearer)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
}
