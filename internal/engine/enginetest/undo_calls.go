package enginetest

import (
	"fmt"
	"slices"
	"strings"
)

// A plainWrite is a generated script for plain tables.
type plainWrite struct {
	sql     statement
	targets []*plainTable
	// draws is true if the server gives some id, and so gives another in each run.
	draws bool
}

// A scribe writes the statements of one plainWrite.
type scribe struct {
	*generator
	tables []*plainTable
	// fresh is a number that no row has for an id or a tag, and nor have the next few.
	fresh int
	// t is the table of the statement in hand.
	t     *plainTable
	write plainWrite
}

func generatePlainWrite(g *generator, tables []*plainTable, serial int) plainWrite {
	s := &scribe{generator: g, tables: tables, fresh: 1000 + serial*200}
	var statements []string
	for range pick(g, 1, 1, 1, 1, 1, 1, 2, 3) {
		if s.t == nil || g.oneIn(2) {
			s.t = pick(g, tables...)
		}
		s.write.targets = append(s.write.targets, s.t)
		statements = append(statements, pick(g, s.insertion, s.insertion, s.upsert, s.update, s.update, s.update, s.deletion, s.deletion)())
		s.fresh += 20
	}
	s.write.sql = statement(strings.Join(statements, ";\n"))
	if len(statements) == 1 && g.returns(statements[0]) && !strings.HasPrefix(statements[0], "MERGE") && g.oneIn(5) {
		s.write.sql += pick[statement](g, " RETURNING *", " RETURNING 1 AS one")
	}
	return s.write
}

// constant may make a parameter of a literal.
func (s *scribe) constant(literal any) string {
	if literal != "NULL" && s.oneIn(4) {
		return fmt.Sprint("«", literal, "»")
	}
	return fmt.Sprint(literal)
}

func (s *scribe) seededID() int { return 1 + s.IntN(plainRows) }

func (s *scribe) other() string { return pick(s.generator, s.tables...).name }

// condition is about the table that goes by a name.
func (s *scribe) condition(name string) string {
	if s.oneIn(6) {
		return "(" + s.condition(name) + pick(s.generator, " AND ", " OR ") + s.condition(name) + ")"
	}
	id := s.seededID()
	return pick(s.generator,
		name+".id = "+s.constant(id),
		name+".id = "+s.constant(id),
		name+".id > "+s.constant(id),
		name+".n = "+s.constant(id%3),
		name+".code = "+s.constant(fmt.Sprintf("'c%d'", id)),
		fmt.Sprintf("%s.id IN (%s, %d)", name, s.constant(id), s.seededID()),
		fmt.Sprintf("%s.id IN (SELECT id FROM (SELECT id, n FROM %s) AS sub WHERE n = %s)", name, s.other(), s.constant(id%3)),
		fmt.Sprintf("%s.id IN (SELECT id FROM (SELECT id FROM %s ORDER BY id DESC LIMIT 2) AS sub)", name, s.other()),
		fmt.Sprintf("%s.id = (SELECT top FROM (SELECT max(id) AS top FROM %s) AS sub)", name, s.other()))
}

// values returns the columns and the rows of an INSERT. If clashes is true, some may have the key of a row that is there.
func (s *scribe) values(clashes bool) string {
	t := s.t
	columns := t.given
	if t.numbering != "" && s.oneIn(2) {
		columns = columns[1:]
		s.write.draws = true
	}
	var rows []string
	first := s.IntN(plainRows)
	for i := range 1 + s.IntN(3) {
		row := t.newRow(s.generator, s.fresh+i)
		for _, key := range t.unique {
			if clashes && !s.oneIn(3) {
				there := t.rows[(first+pick(s.generator, i, i, i, s.IntN(3)))%plainRows]
				for _, name := range key {
					row[name] = there[name]
				}
			}
		}
		if t.unique == nil && s.oneIn(3) {
			row = pick(s.generator, t.rows...)
		}
		cells := make([]string, len(columns))
		for j, name := range columns {
			cells[j] = s.constant(row[name])
		}
		rows = append(rows, "("+strings.Join(cells, ", ")+")")
	}
	return fmt.Sprintf("(%s)%s VALUES %s", strings.Join(columns, ", "), t.overriding(), strings.Join(rows, ", "))
}

// selection is like values, with rows from a query.
func (s *scribe) selection(clashes bool) string {
	t := s.t
	row := t.newRow(s.generator, 0)
	row["tag"] = fmt.Sprint("src.id + ", s.fresh)
	row["id"] = row["tag"]
	row["code"] = fmt.Sprintf("replace(src.code, 'c', 'c%d_')", s.fresh)
	if clashes {
		row["id"] = "src.id"
		row["code"] = "src.code"
	}
	columns := t.given
	if t.numbering != "" && (s.is("mysql") || s.oneIn(2)) { // MySQL's guard cannot foresee the ids of a query
		columns = columns[1:]
		s.write.draws = true
	}
	return fmt.Sprintf("(%s)%s SELECT DISTINCT %s FROM %s AS src WHERE src.id < 10 AND %s",
		strings.Join(columns, ", "), t.overriding(), row.list(columns), s.other(), s.condition("src"))
}

func (s *scribe) rows(clashes bool) string {
	return " INTO " + s.t.name + " " + pick(s.generator, s.values, s.values, s.values, s.selection)(clashes && s.t.unique != nil)
}

func (s *scribe) insertion() string {
	t := s.t
	switch {
	case (t.primary == nil || t.numbering != "") && s.oneIn(8):
		s.write.draws = true
		if s.is("mysql") {
			return "INSERT INTO " + t.name + " () VALUES ()"
		}
		return "INSERT INTO " + t.name + " DEFAULT VALUES"
	case t.unique == nil || !s.oneIn(4):
		return "INSERT" + s.rows(false)
	case s.is("mysql"):
		return "INSERT IGNORE" + s.rows(true)
	case s.is("sqlite", "duckdb") && s.oneIn(2):
		return "INSERT OR IGNORE" + s.rows(true)
	default:
		return "INSERT" + s.rows(true) + " ON CONFLICT DO NOTHING"
	}
}

func (s *scribe) upsert() string {
	t := s.t
	switch {
	case s.is("postgres", "duckdb") && (t.unique == nil || s.oneIn(3)):
		return s.merge()
	case t.unique == nil:
		return s.insertion()
	case s.is("sqlite", "mysql") && s.oneIn(3):
		return "REPLACE" + s.rows(true)
	case s.is("duckdb") && len(t.unique) == 1 && s.oneIn(3):
		return "INSERT OR REPLACE" + s.rows(true)
	case s.is("mysql"):
		return "INSERT" + s.rows(true) + " ON DUPLICATE KEY UPDATE " + t.name + ".n = " + pick(s.generator, t.name+".n + 1", "VALUES(n)", t.name+".n")
	default:
		set := pick(s.generator, "n = "+t.name+".n + 1", "n = excluded.n", "n = excluded.n + 5 WHERE "+t.name+".n > 0", "code = excluded.code")
		return fmt.Sprintf("INSERT%s ON CONFLICT (%s) DO UPDATE SET %s", s.rows(true), strings.Join(pick(s.generator, t.unique...), ", "), set)
	}
}

func (s *scribe) merge() string {
	t := s.t
	row := t.newRow(s.generator, s.fresh)
	row["id"] = "src.id"
	actions := []string{
		"WHEN MATCHED AND a.n = 0 THEN DELETE",
		"WHEN MATCHED THEN UPDATE SET " + s.assignment("", "a"),
		fmt.Sprintf("WHEN NOT MATCHED THEN INSERT (%s)%s VALUES (%s)", strings.Join(t.given, ", "), t.overriding(), row.list(t.given)),
	}
	first := s.IntN(len(actions))
	actions = actions[first : first+1+s.IntN(len(actions)-first)]
	return fmt.Sprintf("MERGE INTO %s AS a USING (SELECT DISTINCT id FROM %s AS o WHERE %s UNION SELECT %d) AS src ON a.id = src.id %s",
		t.name, s.other(), s.condition("o"), s.fresh, strings.Join(actions, " "))
}

// assignment sets a column of the table that goes by a name. before is what the column's own name needs.
func (s *scribe) assignment(before, name string) string {
	t := s.t
	choices := []string{
		"n = " + name + ".n + " + s.constant(1),
		"n = " + name + ".n + " + s.constant(1),
		"n = " + s.constant(1),
		"n = " + name + ".n",
		"n = NULL",
		"code = replace(" + name + ".code, 'c', " + s.constant("'d'") + ")",
		"code = upper(" + name + ".code)",
	}
	// MySQL's guard lets only a constant be set for an id that the server counts.
	if t.overriding() == "" && (t.numbering == "" || !s.is("mysql")) {
		choices = append(choices, "id = "+name+".id + 100", "id = "+name+".id "+pick(s.generator, "+ 1", "- 1"))
	}
	if t.overriding() == "" {
		choices = append(choices, "id = "+s.constant(s.fresh))
	}
	for _, r := range t.references {
		row := t.newRow(s.generator, 0)
		var parts []string
		for _, column := range r.columns() {
			parts = append(parts, column+" = "+s.constant(row[column]))
		}
		choices = append(choices, strings.Join(parts, ", "+before))
	}
	return before + pick(s.generator, choices...)
}

// target returns the table as an UPDATE or a DELETE writes it, and what the rest calls it.
func (s *scribe) target(mayHaveAlias bool) (sql, name string) {
	if mayHaveAlias && s.oneIn(3) {
		return s.t.name + " AS a", "a"
	}
	return s.t.name, s.t.name
}

// where may need a WITH, or end with a LIMIT.
func (s *scribe) where(name string) (with, where string) {
	switch {
	case !s.is("mysql") && s.oneIn(8):
		return fmt.Sprintf("WITH chosen AS (SELECT id FROM %s AS o WHERE %s) ", s.other(), s.condition("o")), " WHERE " + name + ".id IN (SELECT id FROM chosen)"
	case s.is("mysql") && s.oneIn(6):
		return "", " WHERE " + s.condition(name) + pick(s.generator, "", " ORDER BY id DESC", " ORDER BY n") + " LIMIT 2"
	default:
		return "", " WHERE " + s.condition(name)
	}
}

func (s *scribe) update() string {
	table, name := s.target(true)
	joined := s.other() + " AS o"
	switch {
	case !s.oneIn(5):
		with, where := s.where(name)
		set := s.assignment("", name)
		if more := s.assignment("", name); s.oneIn(4) && more[:2] != set[:2] {
			set += ", " + more
		}
		return with + "UPDATE " + table + " SET " + set + where
	case s.is("mysql"):
		return fmt.Sprintf("UPDATE %s JOIN %s ON o.n + 1 = %s.id SET %s WHERE %s", table, joined, name, s.assignment(name+".", name), s.condition("o"))
	default:
		return fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE o.n + 1 = %s.id AND %s", table, s.assignment("", name), joined, name, s.condition("o"))
	}
}

func (s *scribe) deletion() string {
	joins := !s.is("sqlite") && s.oneIn(5)
	table, name := s.target(joins || !s.is("mysql"))
	others := slices.DeleteFunc(slices.Clone(s.tables), func(t *plainTable) bool { return t == s.t })
	joined := pick(s.generator, others...).name + " AS o"
	switch {
	case !joins:
		with, where := s.where(name)
		return with + "DELETE FROM " + table + where
	case s.is("mysql"):
		return fmt.Sprintf("DELETE %s FROM %s JOIN %s ON o.n + 1 = %[1]s.id WHERE %[4]s", name, table, joined, s.condition("o"))
	default:
		return fmt.Sprintf("DELETE FROM %s USING %s WHERE o.n + 1 = %s.id AND %s", table, joined, name, s.condition("o"))
	}
}
