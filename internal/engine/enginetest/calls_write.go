package enginetest

import (
	"fmt"
	"strings"
)

const (
	// writesPerSchema keeps the ids that writes choose below counterStart.
	writesPerSchema = 40
	mostInserted    = 3
)

// A write is a generated statement, with what it does to the table that it names.
type write struct {
	change
	sql statement
	// mayFail is true if the SQL itself can fail, other than on a constraint.
	mayFail bool
	// forbidden is true if it names something hidden, or is a full-text command.
	forbidden bool
	// mayPassCounter is true unless each id that it gives is plainly below the table's counter.
	mayPassCounter bool
}

// write returns a write whose new values no other serial number gives, so that each row that it reaches ends up different.
func (s *schema) write(g *generator, serial int) write {
	targets := filtered(s.exposed(), func(t *table) bool { return t.kind != viewTable || t.base != nil })
	w := write{change: change{table: pick(g, targets...)}}
	var sql string
	switch g.IntN(7) {
	case 0, 1:
		sql = s.insertion(g, &w, serial)
	case 2:
		sql = overwriting(g, &w, serial)
	case 3, 4:
		sql = s.update(g, &w, serial)
	default:
		w.verbs = deleting
		sql = "DELETE FROM " + w.table.name + s.where(g, &w)
	}
	if g.returns(sql) && !w.table.virtual() && g.oneIn(3) {
		sql += " RETURNING " + pick(g, "*", "uid, stamp")
	}
	w.sql = statement(sql)
	return w
}

// newRows returns VALUES with fresh identities, and with ids from firstID up.
func newRows(serial, count, firstID int) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %d, 2, '1', 'acme', 0)", serial*1000+i, firstID+i)
	}
	return "VALUES " + strings.Join(rows, ", ")
}

func (s *schema) insertion(g *generator, w *write, serial int) string {
	t := w.table
	w.verbs = inserting
	count := 1 + g.IntN(mostInserted)
	switch kind := g.IntN(4); {
	case t.kind == myISAMTable:
		return t.insert(newRows(serial, 1, serial*1000)) // it would keep the rows before one that failed
	case kind == 0 && t.kind == fullTextTable:
		w.forbidden = true
		return fmt.Sprintf("INSERT INTO %s (%[1]s) VALUES ('%s')", t.name, pick(g, "rebuild", "optimize"))
	case kind == 0 && t.autoIncrement:
		return fmt.Sprintf("INSERT INTO %s (uid, n, body, tenant) VALUES (%d, 2, '1', 'acme')", t.name, serial*1000)
	case kind == 1:
		w.mayPassCounter = true
		return t.insert(newRows(serial, count, farID(serial)))
	case kind == 2:
		w.mayPassCounter = true
		return t.insert(fmt.Sprintf("SELECT uid + %d, uid + %[1]d, n, body, tenant, 0 FROM %s", serial*1000, s.subquerySource(g, w)))
	default:
		return t.insert(newRows(serial, count, serial*1000))
	}
}

// farID is past any counter that an earlier write has moved.
func farID(serial int) int { return serial * 100 * counterStart }

// overwriting aims at rows that may be there. Where none can be overwritten it is a plain insert.
func overwriting(g *generator, w *write, serial int) string {
	t, id := w.table, 1+g.IntN(seededRows-mostInserted)
	switch {
	case t.virtual():
		w.verbs = inserting | deleting
		return fmt.Sprintf("REPLACE INTO %s (docid, uid, n) VALUES (%d, %d, 2)", t.name, id, serial*1000)
	case t.takesUpserts(g) || t.kind == viewTable && !g.is("postgres"):
		var sql string
		sql, w.verbs = t.overwrite(g, newRows(serial, 1+g.IntN(mostInserted), id))
		return sql
	default:
		w.verbs = inserting
		return t.insert(newRows(serial, 1, id))
	}
}

func (s *schema) update(g *generator, w *write, serial int) string {
	t := w.table
	w.verbs = updating
	sql := fmt.Sprintf("UPDATE %s SET n = n %s, stamp = %d", t.name, pick(g, "+ 1", "+ 1", "+ 40", "- 3"), -serial)
	if len(t.extras) > 0 && g.oneIn(3) {
		sql += extraAssignment(w, pick(g, t.extras...))
	} else if t.kind == keyedTable && g.oneIn(2) {
		w.key, w.mayPassCounter = "id", true
		sql += fmt.Sprintf(", id = uid + %d", farID(serial))
	}
	return sql + s.where(g, w)
}

// updateBesideHidden returns an UPDATE of a table that has a hidden column. One in three tries for that column.
func (s *schema) updateBesideHidden(g *generator, t *table, serial int) write {
	w := write{change: change{table: t, verbs: updating}}
	set := pick(g, "n = n + 1", "n = n + 40", fmt.Sprint("stamp = ", -serial), fmt.Sprintf("body = '%d'", serial))
	where := fmt.Sprintf("a.uid = «%d»", 1+g.IntN(seededRows))
	if g.oneIn(3) {
		where += fmt.Sprintf(" AND a.n IN (SELECT n FROM %s b WHERE b.uid <= a.uid)", t.name)
	}
	if g.oneIn(3) {
		w.forbidden = true
		hidden := pick(g, filtered(t.extras, func(c column) bool { return c.hidden })...).name
		test := fmt.Sprintf("%s%s < %d", pick(g, "", "a."), hidden, wildNumber)
		switch g.IntN(4) {
		case 0:
			set = "stamp = " + hidden
		case 1:
			set = hidden + " = NULL"
		case 2:
			where += " AND " + test
		default:
			where += " AND EXISTS (SELECT 1 WHERE " + test + ")"
		}
	}
	sql := fmt.Sprintf("UPDATE %s AS a SET %s WHERE %s", t.name, set, where)
	if !g.is("mysql") && g.oneIn(3) {
		sql += " RETURNING " + pick(g, "*", "uid, stamp")
	}
	w.sql = statement(sql)
	return w
}

func extraAssignment(w *write, c column) string {
	switch {
	case c.hidden:
		w.forbidden = true
		return ", body = " + c.name
	case c.name == "login":
		w.forbidden = true
		return ", login = DEFAULT"
	case c.values == nil:
		return ""
	default:
		w.key = strings.TrimSuffix(c.name, "_uid")
		return ", " + w.key + " = NULL"
	}
}

// where chooses a few rows, and now and then all.
func (s *schema) where(g *generator, w *write) string {
	first := 1 + g.IntN(seededRows)
	few := fmt.Sprintf(" WHERE uid BETWEEN «%d» AND %d", first, first+g.IntN(3))
	switch kind := g.IntN(12); {
	case kind == 0 && w.verbs == updating:
		return ""
	case kind == 1:
		w.mayFail = true
		return " WHERE uid < 9 AND " + overflowing(g, "uid * 200")
	case kind == 2:
		return " WHERE uid IN (SELECT uid FROM " + s.subquerySource(g, w) + ")"
	case kind == 3:
		return few + pick(g, " AND ", " OR uid = 1 AND ") + comparison(g, w.table.name+".")
	case kind == 4 && g.is("mysql") && w.table.kind == keyedTable:
		return few + " ORDER BY uid DESC LIMIT 2"
	default:
		return few
	}
}

// subquerySource returns a FROM clause with its WHERE. Servers do not let a trigger change every table that its statement reads.
func (s *schema) subquerySource(g *generator, w *write) string {
	w.mayFail = g.is("mysql", "postgres")
	return fmt.Sprintf("%s WHERE a.uid BETWEEN 1 AND %d AND %s", s.source(g, "a"), 2*mostInserted, comparison(g, "a."))
}
