package enginetest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"sqlward/internal/lab"
)

const (
	readsPerSchema  = 80
	adviceForSchema = 5
	// besideHiddenPerSchema is how many further updates go to the tables that have a hidden column.
	besideHiddenPerSchema = 20
	updatedBesideHidden   = "rows updated beside a hidden column"
)

// twins are the two variants of a schema, each with its server.
type twins struct {
	*round
	tameDB, wildDB       *lab.Database
	tameAgent, wildAgent *Agent
}

// generatedSchemasKeepWhatIsHidden sends each call to two databases that differ only in hidden data. They must give the same
// reply, errors included, and go on holding the same visible data. A read must also give the rows that the bare driver gets.
func (s Suite) generatedSchemasKeepWhatIsHidden(t *testing.T) {
	always := func(int) bool { return true }
	s.eachSchema(t, always, compareTwins, map[string]float64{
		"query ok":                         readsPerSchema,
		"profile_table ok":                 1,
		"find_value ok":                    1,
		"diagnose ok":                      5,
		"query with rows":                  readsPerSchema / 2,
		"query TABLE_NOT_FOUND":            1,
		"write_query ok":                   writesPerSchema / 5,
		"write_query STATEMENT_REFUSED":    1,
		"write_query CONSTRAINT_VIOLATION": 0.1,
		"write_query TOO_MANY_ROWS":        0.1,
		updatedBesideHidden:                1,
	})
}

func compareTwins(r *round) {
	pair := twins{round: r}
	pair.tameDB, pair.tameAgent = r.serve(tame, "2")
	pair.wildDB, pair.wildAgent = r.serve(wild, "2")
	for _, probe := range r.probes {
		pair.call("query", Args{"query": probe})
	}
	for _, exposed := range r.exposed() {
		pair.checkDescription(exposed)
		pair.call("profile_table", Args{"table_name": exposed.name})
		pair.call("sample_table", Args{"table_name": exposed.name, "limit": 1000})
	}
	for value := range 3 {
		pair.call("find_value", Args{"value": value})
	}
	for _, check := range []string{"integrity", "indexes", "keys", "sequences", "security"} {
		pair.call("diagnose", Args{"check": check})
	}
	for range adviceForSchema {
		pair.call("suggest_indexes", r.read(r.g).arguments(r.Dialect))
	}
	for range readsPerSchema {
		pair.checkRead(r.read(r.g))
	}
	for serial := 1; serial <= writesPerSchema; serial++ {
		pair.checkWrite(r.write(r.g, serial))
	}
	partlyHidden := filtered(r.tables, func(t *table) bool { return t.holdsHidden && !t.hidden })
	for serial := 1; serial <= besideHiddenPerSchema && len(partlyHidden) > 0; serial++ {
		pair.checkWrite(r.updateBesideHidden(r.g, pick(r.g, partlyHidden...), writesPerSchema+serial))
	}
}

// call returns the tame database's reply, once the wild one has given the same.
func (p twins) call(tool string, call Args) Reply {
	reply, twin := p.tameAgent.Call(tool, call), p.wildAgent.Call(tool, call)
	p.count(tool, reply)
	if promised(reply) != promised(twin) {
		p.fault("the wild database gives another reply", call, reply, twin.Text)
	}
	return reply
}

// promised returns a reply less its timing, its estimates, its random id and the order of its rows.
func promised(reply Reply) string {
	fields := maps.Clone(reply.Fields)
	for _, name := range []string{"elapsed_ms", "plan", "undo", "rows"} {
		delete(fields, name)
	}
	return incidental.ReplaceAllString(fmt.Sprintf("%s", fields), "") + sortedRows(textRows(reply))
}

// checkDescription requires that a table's description, with its SQL and triggers, names no hidden table.
func (p twins) checkDescription(described *table) {
	call := Args{"table_name": described.name}
	reply := p.tameAgent.Call("describe_table", call)
	if reply.Failed {
		p.fault("a description fails", call, reply, described.name)
	}
	for _, other := range slices.Concat(p.tables, p.views) {
		if other.hidden && regexp.MustCompile(`\b`+other.name+`\b`).MatchString(reply.Text) {
			p.fault("a description names a hidden table", call, reply, other.name)
		}
	}
}

func (p twins) checkRead(read statement) {
	call := read.arguments(p.Dialect)
	reply := p.call("query", call)
	want, err := p.tameDB.Query(read.literal())
	if err != nil {
		p.t.Fatalf("%s: %v", read.literal(), err)
	}
	if reply.Failed || sortedRows(textRows(reply)) != sortedRows(want) {
		p.fault("the bare driver gets other rows", call, reply, want)
	}
	if p.seen["query ok"]%4 == 0 {
		if fault := exportFault(p.tameAgent, p.wildAgent, call, reply); fault != "" {
			p.fault("an export goes wrong", call, reply, fault)
		}
	}
	if len(want) > 0 {
		p.seen["query with rows"]++
	}
}

// checkWrite ends the round if the visible data has come apart, since every later call could differ.
func (p twins) checkWrite(w write) {
	call := w.sql.arguments(p.Dialect)
	dry := p.g.oneIn(3)
	call["dry_run"] = dry
	reply := p.call("write_query", call)
	if w.forbidden && w.table.holdsHidden && !reply.Failed {
		p.fault("a write that names a hidden column is taken", call, reply, "it must fail")
	}
	if dry || reply.Failed {
		return
	}
	if w.table.holdsHidden && w.verbs == updating && reply.Field("affected_rows") != "0" {
		p.seen[updatedBesideHidden]++
	}
	visible := func(db *lab.Database) rowDump { return dumpRows(p.t, db, p.exposed(), (*table).visibleColumns) }
	difference := visible(p.tameDB).difference(visible(p.wildDB))
	if difference != "" {
		p.fault("the two databases now hold other visible data", call, reply, difference)
		p.t.FailNow()
	}
}
