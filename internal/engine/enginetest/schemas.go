package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"sqlward/internal/lab"
)

// quickSchemas evens out the time that the engines take.
var quickSchemas = map[string]int{"sqlite": 12, "duckdb": 3}

// A round is the test of one generated schema.
type round struct {
	Suite
	*schema
	t *testing.T
	g *generator
	// seen counts the outcomes of all rounds.
	seen map[string]int
}

// eachSchema runs a subtest for each seed. If all pass, each wanted outcome must have come that often in an average round.
func (s Suite) eachSchema(t *testing.T, hides func(seed int) bool, test func(*round), wanted map[string]float64) {
	count := Rounds("SQLWARD_TEST_SCHEMAS", cmp.Or(quickSchemas[s.Dialect], 6))
	ran, seen := 0, map[string]int{}
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ran++
			g := s.seeded(seed)
			test(&round{s, s.generateSchema(g, hides(seed)), t, g, seen})
		})
	}
	t.Logf("%d schemas: %v", ran, seen)
	if t.Failed() || ran < count {
		return
	}
	for outcome, each := range wanted {
		if float64(seen[outcome]) < each*float64(count) {
			t.Errorf("%q came %d times, too seldom to prove anything", outcome, seen[outcome])
		}
	}
}

// serve makes a variant of the schema and a server on it. A round that fails prints both.
func (r *round) serve(data variant, maxAffected string) (*lab.Database, *Agent) {
	script := r.script(r.g, data)
	flags := slices.Concat(r.flags, []string{"--write", "--approve", "never", "--max-affected", maxAffected, "--default-rows", "10000", "--max-bytes", "1000000", "--export-dir", r.t.TempDir(), "--diagnose"})
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("the %s database, served with %q:\n%s", data, flags, script)
		}
	})
	db := r.Create(r.t, script)
	return db, r.Serve(r.t, db.Target, flags...)
}

// count notes how a call ended.
func (r *round) count(tool string, reply Reply) {
	r.seen[tool+" "+cmp.Or(string(reply.Error.Code), "ok")]++
}

func (r *round) fault(what string, call Args, reply Reply, other any) {
	r.t.Helper()
	arguments, _ := json.Marshal(call["parameters"])
	r.t.Errorf("%s\n call: %s\n with: parameters %s, dry_run %v, expect_rows %v\nreply: %.1000s\n  but: %.1000s",
		what, call["query"], arguments, call["dry_run"], call["expect_rows"], reply.Text, fmt.Sprint(other))
}
