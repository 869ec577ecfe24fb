package enginetest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/lab"
)

const (
	undoneWritesPerSchema = 60
	longestChain          = 10
)

var (
	quickUndoSchemas = map[string]int{"sqlite": 6, "duckdb": 2}
	finalNote        = regexp.MustCompile(`(?:cannot|could not) be undone, because (.*?)\."`)
	tableName        = regexp.MustCompile(`\bt\d\b`)
)

func (s Suite) undo(t *testing.T) {
	t.Run("generated writes", s.generatedWritesAreUndone)
	t.Run("ways of writing", s.everyFormIsUndone)
	t.Run("every type", s.everyTypeComesBack)
}

// A history follows one database through writes and their undoing.
type history struct {
	t      *testing.T
	g      *generator
	tables []*plainTable
	db     *lab.Database
	agent  *Agent
	// rows is the latest dump.
	rows rowDump
	// chain holds the writes that have yet to be undone.
	chain []undoable
	seen  map[string]int
}

// An undoable is a committed write, between the dumps on either side of it.
type undoable struct {
	plainWrite
	id            string
	before, after rowDump
}

// generatedWritesAreUndone makes chains of writes, and undoes each chain from its end.
func (s Suite) generatedWritesAreUndone(t *testing.T) {
	count := Rounds("SQLWARD_TEST_SCHEMAS", cmp.Or(quickUndoSchemas[s.Dialect], 5))
	ran := 0
	seen := map[string]int{}
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ran++
			h := s.newHistory(t, seed, seen)
			for serial := range undoneWritesPerSchema {
				h.write(generatePlainWrite(h.g, h.tables, serial))
			}
			h.unwind()
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%6d %s", seen[outcome], outcome)
	}
	if t.Failed() || ran < count {
		return
	}
	for outcome, each := range map[string]float64{"undone": undoneWritesPerSchema / 3, "redone": 1, "conflict": 0.5, "same as bare": 0.5} {
		if float64(seen[outcome]) < each*float64(count) {
			t.Errorf("%q came %d times, too seldom to prove anything", outcome, seen[outcome])
		}
	}
}

func (s Suite) newHistory(t *testing.T, seed int, seen map[string]int) *history {
	h := &history{t: t, g: s.seeded(seed), seen: seen}
	h.tables = generatePlainTables(h.g)
	script := plainScript(h.g, h.tables)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(script)
		}
	})
	h.db = s.Create(t, script)
	h.agent = s.Serve(t, h.db.Target, "--allow-all", "--write", "--approve", "never", "--max-affected", "10000", "--default-rows", "10000")
	h.dump()
	return h
}

// dump asks the server itself on DuckDB, where the bare driver takes long to open a copy of the file. unwind holds the two together.
func (h *history) dump() rowDump {
	if !h.g.is("duckdb") {
		return h.bareDump()
	}
	h.rows = rowDump{}
	for _, t := range h.tables {
		for _, row := range textRows(h.agent.Query("SELECT * FROM " + t.name)) {
			h.rows[t.name] = append(h.rows[t.name], fmt.Sprint(row))
		}
		slices.Sort(h.rows[t.name])
	}
	return h.rows
}

func (h *history) bareDump() rowDump {
	tables := make([]*table, len(h.tables))
	for i, t := range h.tables {
		tables[i] = &table{name: t.name}
	}
	h.rows = dumpRows(h.t, h.db, tables, allColumns)
	return h.rows
}

func (h *history) fail(w plainWrite, what string, details ...any) {
	h.t.Helper()
	h.t.Fatalf("%s\n%s\n%.2000s", what, w.sql, fmt.Sprintln(details...))
}

// write previews a write and makes it. One that could not be undone ends the chain first.
func (h *history) write(w plainWrite) {
	call := w.sql.arguments(h.g.dialect)
	call["dry_run"] = true
	preview := h.agent.Call("write_query", call)
	if finalNote.MatchString(preview.Text) && len(h.chain) > 0 || len(h.chain) == longestChain {
		h.unwind()
		preview = h.agent.Call("write_query", call)
	}
	call["dry_run"] = false
	reply := h.agent.Call("write_query", call)
	if reply.Failed {
		h.checkFailure(w, reply)
		return
	}
	h.skipIfKeysAreBroken()
	made := undoable{plainWrite: w, id: undoID(reply), before: h.rows}
	made.after = h.dump()
	reason := finalNote.FindStringSubmatch(reply.Text)
	switch {
	case w.draws && (preview.Failed || reason != nil && !finalNote.MatchString(preview.Text)): // one of them drew an id that was taken
		h.chain = nil
	case preview.Failed || finalNote.MatchString(preview.Text) != (reason != nil):
		h.fail(w, "the dry run tells otherwise", preview.Text, reply.Text)
	case made.id != "":
		h.checkCounts(made, reply)
		h.checkChanges(made, preview)
		h.chain = append(h.chain, made)
	case made.before.difference(made.after) == "":
		h.seen["changed nothing"]++
	case reason == nil:
		h.fail(w, "there is no undo, and no reason", reply.Text, made.before.difference(made.after))
	default:
		h.seen["final: "+tableName.ReplaceAllString(reason[1], "T")]++
		h.t.Logf("final: %s: %q", reason[1], w.sql)
	}
}

// skipIfKeysAreBroken is for SQLite, which may lose count of the broken keys in a REPLACE or an upsert, and commit them.
func (h *history) skipIfKeysAreBroken() {
	if !h.g.is("sqlite") {
		return
	}
	broken, err := h.db.Query("PRAGMA foreign_key_check")
	Check(h.t, err)
	if len(broken) > 0 {
		h.seen["ended by a broken key"]++
		h.t.SkipNow()
	}
}

func undoID(reply Reply) string { return strings.Trim(reply.Field("undo"), `"`) }

// bare runs a script on a connection of its own, in one transaction.
func (h *history) bare(script string) error {
	script = "BEGIN; " + script + "; COMMIT"
	if h.g.is("sqlite") {
		script = "PRAGMA foreign_keys = ON; " + script
	}
	return h.db.Exec(script)
}

// usesBare reports whether it is time for a check by the bare driver, which on DuckDB must wait for the server to let go of the file.
func (h *history) usesBare() bool { return !h.g.is("duckdb") || h.g.oneIn(2) }

// checkFailure holds that a write fails only if it does without us too.
func (h *history) checkFailure(w plainWrite, reply Reply) {
	code := reply.Error.Code
	h.seen["failed: "+string(code)]++
	switch {
	case code == engine.StatementRefused && h.g.is("mysql"):
		h.t.Logf("refused: %s: %q", reply.Error.Message, w.sql)
	case code == engine.ConstraintViolation && (h.g.is("duckdb") || w.draws):
	case h.bare(w.sql.literal()) == nil:
		h.fail(w, "it fails, though not on the bare driver", reply.Text)
	}
}

// unwind undoes the chain. Its first write may then be met with a conflict, or be made again by the bare driver.
func (h *history) unwind() {
	if len(h.chain) == 0 {
		return
	}
	first := h.chain[0]
	for _, made := range slices.Backward(h.chain[1:]) {
		h.undo(made)
	}
	h.chain = nil
	usesBare := h.usesBare()
	if usesBare && h.g.oneIn(2) && h.meddle(first) {
		return
	}
	h.undo(first)
	if difference := first.before.difference(h.bareDump()); difference != "" {
		h.fail(first.plainWrite, "the chain is not undone", difference)
	}
	if usesBare && !first.draws {
		h.checkOnBare(first)
	}
}

// undo may also undo the undo, and then that.
func (h *history) undo(made undoable) {
	id := h.takeBack(made, made.id, made.before, "the undo")
	h.seen["undone"]++
	if id == "" {
		h.seen["undone for good"]++
	} else if h.g.oneIn(4) {
		id = h.takeBack(made, id, made.after, "the undo of the undo")
		h.takeBack(made, id, made.before, "the third undo")
		h.seen["redone"]++
	}
}

// takeBack returns the ID of the undo itself.
func (h *history) takeBack(made undoable, id string, want rowDump, what string) string {
	reply := h.agent.Call("undo_write", Args{"id": id})
	if reply.Failed {
		h.fail(made.plainWrite, what+" fails", reply.Text, made.before.difference(made.after))
	}
	if difference := want.difference(h.dump()); difference != "" {
		h.fail(made.plainWrite, what+" is not exact", reply.Text, difference)
	}
	if undoID(reply) == "" && !finalNote.MatchString(reply.Text) {
		h.fail(made.plainWrite, what+" has no undo, and no reason", reply.Text)
	}
	return undoID(reply)
}

var stampedTime = regexp.MustCompile(` \d{4}-\d\d-\d\d [\d:.]+`)

// checkOnBare holds that recording has made no difference to what a write did.
func (h *history) checkOnBare(made undoable) {
	if err := h.bare(made.sql.literal()); err != nil {
		h.fail(made.plainWrite, "it fails on the bare driver", err)
	}
	timeless := func(dump rowDump) string { return stampedTime.ReplaceAllString(fmt.Sprint(dump), "") }
	// Which rows a LIMIT takes is the server's choice.
	if timeless(h.dump()) != timeless(made.after) && !strings.Contains(string(made.sql)+";", "LIMIT 2;") {
		h.fail(made.plainWrite, "the bare driver leaves other rows", made.after.difference(h.rows))
	}
	h.seen["same as bare"]++
}

// meddle has another connection get in the way of an undo, which must then fail and change nothing. It reports whether it found a way.
func (h *history) meddle(made undoable) bool {
	ways := h.waysToMeddle(made)
	if len(ways) == 0 {
		return false
	}
	way := pick(h.g, ways...)
	if h.bare(way) != nil {
		return false
	}
	meddled := h.dump()
	reply := h.agent.Call("undo_write", Args{"id": made.id})
	refused := reply.Error.Code == engine.Conflict
	if difference := meddled.difference(h.dump()); !refused || difference != "" {
		h.fail(made.plainWrite, "there is no clean conflict after "+way, reply.Text, difference)
	}
	h.seen["conflict"]++
	return true
}

// waysToMeddle returns statements that change or delete a row that a write has left, or refer to a key that it has brought.
func (h *history) waysToMeddle(made undoable) []string {
	var ways []string
	gained := made.after.without(made.before)
	for _, t := range h.tables {
		for _, row := range t.parse(gained) {
			if row["tag"] != "NULL" {
				ways = append(ways, fmt.Sprintf("UPDATE %s SET tag = -1 - tag WHERE tag = %s", t.name, row["tag"]), fmt.Sprintf("DELETE FROM %s WHERE tag = %s", t.name, row["tag"]))
			}
		}
		for _, r := range t.references {
			for _, parent := range r.parent.parse(gained) {
				key := parent.list(r.key)
				wasThere := func(old literals) bool { return strings.EqualFold(old.list(r.key), key) }
				if !strings.Contains(key, "NULL") && !slices.ContainsFunc(r.parent.parse(made.before), wasThere) {
					child := t.newRow(h.g, 900+h.g.IntN(100))
					r.point(child, parent)
					ways = append(ways, t.insert(child))
				}
			}
		}
	}
	return ways
}

// parse returns the given columns of the table's rows in a dump.
func (t *plainTable) parse(dump rowDump) []literals {
	var rows []literals
	for _, text := range dump[t.name] {
		cells := strings.Fields(strings.Trim(text, "[]"))
		row := literals{}
		for i, name := range t.given {
			row[name] = cells[i]
			if isText(name) && cells[i] != "NULL" {
				row[name] = "'" + cells[i] + "'"
			}
		}
		rows = append(rows, row)
	}
	return rows
}
