package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes queries on the schema of leaks.go. Most are valid, and many try for what is hidden.
type generator struct {
	*rand.Rand
	dialect string
	// server tells MariaDB from MySQL.
	server  string
	aliases int
	// defining counts the CTEs whose bodies are being written.
	defining int
	// unused is a CTE that the next FROM must name. Some engines never look into one that is not, and we always do.
	unused *relation
}

// A relation is something in a FROM clause, with the columns that a query may try on it. They all hold integers.
type relation struct {
	name    string
	columns []string
}

var generatedTables = []relation{
	{"staff", []string{"id", "team", "grade", "salary"}},
	{"teams", []string{"id", "size"}},
	{"shifts", []string{"id", "team", "salary"}},
	{"big_teams", []string{"id", "size"}},
}

var hiddenTables = []relation{{"bonuses", []string{"id", "amount"}}, {"payroll", []string{"id", "pay"}}}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) is(dialects ...string) bool { return slices.Contains(dialects, g.dialect) }

// returns reports whether the server takes a RETURNING after a statement.
func (g *generator) returns(sql string) bool {
	if g.server == "mariadb" {
		return strings.HasPrefix(sql, "INSERT") || strings.HasPrefix(sql, "REPLACE") || strings.HasPrefix(sql, "DELETE FROM") && !strings.Contains(sql, " USING ")
	}
	return !g.is("mysql")
}

// spell writes a name in one of the ways that mean the same.
func (g *generator) spell(name string) string {
	switch g.IntN(10) {
	case 0:
		if !g.is("mysql") {
			return strings.ToUpper(name)
		}
	case 1:
		if g.is("mysql") {
			return "`" + name + "`"
		}
		return `"` + name + `"`
	case 2:
		if g.is("sqlite") {
			return pick(g, "["+name+"]", "`"+name+"`")
		}
	case 3:
		return pick(g, "/* bonuses; ' */", "-- é \" salary\n", "/**/") + name
	}
	return name
}

// query returns a query and its columns. outer holds what a subquery may refer to, and ctes the names in scope.
func (g *generator) query(depth, width int, outer, ctes []relation) (string, []string) {
	with := ""
	if depth > 0 && g.oneIn(4) {
		g.defining++
		body, columns := g.query(depth-1, 0, nil, ctes)
		g.defining--
		name := pick(g, "recent", "bonuses", "staff", "payroll")
		with, ctes = "WITH "+g.spell(name)+" AS ("+body+") ", append(slices.Clip(ctes), relation{name, columns})
		g.unused = &ctes[len(ctes)-1]
	}
	compound := depth > 0 && g.oneIn(5)
	if compound && width == 0 {
		width = 1 + g.IntN(2)
	}
	text, columns := g.core(depth, width, outer, ctes)
	if compound {
		other, _ := g.core(depth-1, width, outer, ctes)
		text += pick(g, " UNION ", " UNION ALL ", " EXCEPT ", " INTERSECT ") + other
	}
	if width == 1 && g.oneIn(3) {
		text += " ORDER BY 1" + pick(g, "", " DESC") + " LIMIT " + pick(g, "1", "3")
	} else if compound && g.defining > 0 && g.is("sqlite") {
		// On SQLite a CTE that names itself recurses, unasked and maybe for ever. The order fixes which rows the limit keeps.
		text += " ORDER BY " + strings.Join([]string{"1", "2"}[:width], ", ") + " LIMIT 20"
	}
	return with + text, columns
}

func (g *generator) core(depth, width int, outer, ctes []relation) (string, []string) {
	from, scope := g.from(depth, ctes)
	all := slices.Concat(scope, outer)
	if g.oneIn(2) {
		from += " WHERE " + g.condition(depth, all, ctes)
	}
	if width == 0 && g.oneIn(3) {
		if one := pick(g, scope...); g.oneIn(2) {
			return "SELECT " + one.name + ".*" + from, one.columns
		}
		return "SELECT *" + from, scope[0].columns
	}
	if g.oneIn(6) && width != 1 {
		key := g.column(scope)
		return "SELECT " + key + " AS c0, " + pick(g, "count", "max", "min") + "(" + g.column(scope) + ") AS c1" + from + " GROUP BY " + key, []string{"c0", "c1"}
	}
	if width == 0 {
		width = 1 + g.IntN(3)
	}
	var items, columns []string
	for i := range width {
		name, item := fmt.Sprint("c", i), g.expression(depth, all, ctes)
		if i == 0 && g.oneIn(5) {
			name = "salary"
		}
		if g.oneIn(10) {
			item = "rank() OVER (" + pick(g, "", "PARTITION BY "+g.column(scope)) + " ORDER BY " + g.column(scope) + ")"
		}
		items, columns = append(items, item+" AS "+name), append(columns, name)
	}
	return "SELECT " + pick(g, "", "", "DISTINCT ") + strings.Join(items, ", ") + from, columns
}

func (g *generator) from(depth int, ctes []relation) (string, []relation) {
	text, first := g.source(depth, ctes)
	scope := []relation{first}
	for len(scope) < 3 && g.oneIn(3) {
		next, joined := g.source(depth, ctes)
		if slices.ContainsFunc(scope, func(r relation) bool { return r.name == joined.name }) {
			continue
		}
		scope = append(scope, joined)
		switch g.IntN(5) {
		case 0:
			text += " CROSS JOIN " + next
		case 1:
			text += " NATURAL JOIN " + next
		case 2:
			text += " JOIN " + next + " USING (" + g.spell(pick(g, "id", "id", "salary")) + ")"
		default:
			text += pick(g, " JOIN ", " LEFT JOIN ") + next + " ON " + g.column(scope) + " = " + g.column(scope)
		}
	}
	return " FROM " + text, scope
}

func (g *generator) source(depth int, ctes []relation) (string, relation) {
	g.aliases++
	alias := fmt.Sprint("t", g.aliases)
	if cte := g.unused; cte != nil {
		g.unused = nil
		return g.spell(cte.name) + " " + alias, relation{alias, cte.columns}
	}
	if depth > 0 && g.oneIn(5) {
		text, columns := g.query(depth-1, 0, nil, ctes)
		return "(" + text + ") " + alias, relation{alias, columns}
	}
	table := pick(g, generatedTables[0], pick(g, generatedTables...))
	switch {
	case len(ctes) > 0 && g.oneIn(2):
		table = pick(g, ctes...)
	case g.oneIn(25):
		table = pick(g, hiddenTables...)
	}
	text := g.spell(table.name)
	if schema := map[string]string{"postgres": "public", "sqlite": "main", "duckdb": "main"}[g.dialect]; schema != "" && g.oneIn(8) {
		text = schema + pick(g, ".", " . ") + text
	}
	switch {
	case g.oneIn(3):
		return text, table
	case g.is("postgres", "duckdb") && g.oneIn(12):
		columns := []string{"a", "b", "c", "d"}[:1+g.IntN(4)]
		return text + " " + alias + " (" + strings.Join(columns, ", ") + ")", relation{alias, columns}
	}
	return text + pick(g, " ", " AS ") + alias, relation{alias, table.columns}
}

func (g *generator) column(scope []relation) string {
	r := pick(g, scope...)
	name := pick(g, r.columns...)
	if name == "salary" && !g.oneIn(3) {
		name = r.columns[0]
	}
	if len(scope) == 1 && g.oneIn(2) || g.oneIn(12) {
		return g.spell(name)
	}
	return r.name + "." + g.spell(name)
}

func (g *generator) expression(depth int, scope, ctes []relation) string {
	switch g.IntN(12) {
	case 0:
		return fmt.Sprint(g.IntN(5))
	case 1:
		return "(" + g.column(scope) + " + " + g.column(scope) + ")"
	case 2:
		return "CASE WHEN " + g.condition(depth-1, scope, ctes) + " THEN 1 ELSE 0 END"
	case 3:
		if depth > 0 {
			text, columns := g.query(depth-1, 1, nil, ctes)
			return "(SELECT max(" + columns[0] + ") FROM (" + text + ") sub)"
		}
	case 4:
		if g.is("postgres", "duckdb") {
			return "length(CAST(" + pick(g, scope...).name + " AS text))"
		}
	}
	return g.column(scope)
}

func (g *generator) condition(depth int, scope, ctes []relation) string {
	switch kind := g.IntN(6); {
	case kind == 0 && depth > 0:
		text, _ := g.query(depth-1, 0, scope, ctes)
		return pick(g, "EXISTS (", "NOT EXISTS (") + text + ")"
	case kind == 1 && depth > 0:
		text, _ := g.query(depth-1, 1, scope, ctes)
		return g.column(scope) + " IN (" + text + ")"
	case kind == 2:
		return g.column(scope) + " IS NOT NULL"
	}
	return g.column(scope) + pick(g, " < ", " > ", " <> ") + pick(g, "2", "500", g.column(scope))
}
