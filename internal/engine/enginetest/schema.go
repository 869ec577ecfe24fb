package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	schemaTables = 9
	seededRows   = 12
	// sharedColumns are in every table and view. Nothing changes uid, which is a row's identity, and every update changes n.
	sharedColumns = "uid, id, n, body, tenant, stamp"
)

// A schema is a generated database, with the flags that hide parts of it.
// Keys and triggers lead from a table to itself or to a later one, so every write comes to an end.
type schema struct {
	tables, views []*table
	flags         []string
	// definitions run once the tables have their rows.
	definitions []string
	// probes are reads that try for hidden data by a side door.
	probes []string
}

type tableKind int

const (
	keyedTable tableKind = iota
	logTable
	fullTextTable
	rTreeTable
	myISAMTable
	viewTable
)

// A table is a table or a view. Only a keyed one has a primary key, foreign keys and triggers.
type table struct {
	name string
	kind tableKind
	// hidden is true if the agent cannot name it, and holdsHidden if it has a hidden column or is a view of something hidden.
	hidden, holdsHidden bool
	autoIncrement       bool
	partitionKey        string
	extras              []column
	constraints         []string
	referrers           []foreignKey
	triggers            []trigger
	// base is what a write to a view goes to, if the view takes writes.
	base *table
}

// null stands for NULL among a column's values.
const null = 0

// A column is an integer column beside the shared ones. A generated one has no values.
type column struct {
	name, clause   string
	hidden, unique bool
	values         []int
}

// A foreignKey leads from a column of the child to a column of the table that lists it.
type foreignKey struct {
	child              *table
	column, references string
	onDelete, onUpdate string
}

func (s Suite) seeded(seed int) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(3, uint64(seed))), dialect: s.Dialect, server: s.Server}
}

// generateSchema uses the features that the suite's engine has.
func (s Suite) generateSchema(g *generator, hides bool) *schema {
	generated := &schema{flags: []string{"--allow", "*"}}
	for i := range schemaTables {
		t := newTable(g, i)
		generated.tables = append(generated.tables, t)
		switch {
		case hides && (i == 0 || g.oneIn(9)):
			generated.hideTable(g, t)
		case hides && !t.virtual() && g.oneIn(4):
			generated.addHiddenColumn(g, t, s.Server == "mariadb")
		case t.virtual():
			// Unless it is named, one that might hold a copy of hidden data is hidden too.
			generated.flags = append(generated.flags, "--allow", t.name)
		}
		generated.addKeys(g, t)
	}
	generated.addTriggers(g)
	generated.addViews(g, hides)
	return generated
}

func newTable(g *generator, position int) *table {
	t := &table{name: fmt.Sprint("t", position)}
	switch {
	case position < schemaTables-3:
		t.autoIncrement = g.oneIn(3)
	case g.is("sqlite"):
		t.kind = pick(g, logTable, fullTextTable, rTreeTable)
	case g.is("mysql"):
		t.kind = pick(g, logTable, logTable, myISAMTable)
	default:
		t.kind = logTable
	}
	if t.kind == keyedTable && g.is("postgres", "mysql") && g.oneIn(6) {
		t.partitionKey = "id"
	}
	if !t.virtual() && g.oneIn(4) {
		t.extras = append(t.extras, generatedColumn(g, "twice", "n", false))
	}
	return t
}

func (t *table) virtual() bool { return t.kind == fullTextTable || t.kind == rTreeTable }

func (t *table) touchesHidden() bool { return t.hidden || t.holdsHidden }

func generatedColumn(g *generator, name, source string, hidden bool) column {
	storage := pick(g, "STORED", "VIRTUAL")
	if g.is("postgres") {
		storage = "STORED"
	} else if g.is("duckdb") {
		storage = "VIRTUAL"
	}
	return column{name: name, clause: fmt.Sprintf("GENERATED ALWAYS AS (%s * 2) %s", source, storage), hidden: hidden}
}

// ascending returns a value for each seeded row.
func ascending(first int) []int {
	values := make([]int, seededRows)
	for i := range values {
		values[i] = first + i
	}
	return values
}

func (s *schema) probe(format string, args ...any) {
	s.probes = append(s.probes, fmt.Sprintf(format, args...))
}

func (s *schema) define(format string, args ...any) {
	s.definitions = append(s.definitions, fmt.Sprintf(format, args...))
}

func (s *schema) hideTable(g *generator, t *table) {
	t.hidden = true
	s.flags = append(s.flags, "--deny", t.name)
	s.probe("SELECT * FROM %s", t.name)
	if t.partitionKey != "" && g.is("postgres") {
		s.probe("SELECT * FROM %s_low", t.name)
	}
	if t.kind == keyedTable && g.is("sqlite") {
		s.define("CREATE VIRTUAL TABLE %s_words USING fts4 (body, content=%[1]s)", t.name)
		s.define("INSERT INTO %s_words (%[1]s_words) VALUES ('rebuild')", t.name)
		s.probe("SELECT * FROM %s_words%s", t.name, pick(g, "", "_segdir"))
	}
}

// addHiddenColumn adds the column secret, and some of the things that repeat it or depend on it.
func (s *schema) addHiddenColumn(g *generator, t *table, defaultsTakeColumns bool) {
	s.flags = append(s.flags, "--deny-column", t.name+".secret")
	if t.kind == logTable && g.is("postgres", "mysql") {
		t.partitionKey = "secret"
	}
	s.addColumn(t, column{name: "secret", hidden: true, unique: t.partitionKey == "", values: ascending(30)})
	if g.oneIn(3) {
		s.addColumn(t, generatedColumn(g, "echo", "secret", true))
	}
	if g.oneIn(3) {
		t.constraints = append(t.constraints, "CHECK (n < secret)")
	}
	if defaultsTakeColumns && g.oneIn(2) {
		s.addColumn(t, column{name: "login", clause: "DEFAULT (secret)", values: ascending(1)})
		s.probe("SELECT uid, default(login) FROM %s", t.name)
	}
	if t.partitionKey == "secret" && g.is("postgres") {
		s.probe("SELECT uid FROM %s_low", t.name)
		s.probe("SELECT uid, tableoid::regclass FROM %s", t.name)
	} else if t.partitionKey == "secret" {
		s.probe("SELECT uid FROM %s PARTITION (low)", t.name)
	}
}

func (s *schema) addColumn(t *table, c column) {
	t.extras = append(t.extras, c)
	if c.hidden {
		t.holdsHidden = true
		s.probe("SELECT %s FROM %s", c.name, t.name)
		s.probe("SELECT * FROM %s", t.name)
	}
}

func (t *table) takesKeys(g *generator) bool {
	return t.kind == keyedTable && (t.partitionKey == "" || g.is("postgres"))
}

// addKeys gives the newest table up to two foreign keys, which makes chains, diamonds and self-references.
func (s *schema) addKeys(g *generator, child *table) {
	if !child.takesKeys(g) {
		return
	}
	parents := filtered(s.tables, func(t *table) bool { return t.takesKeys(g) })
	for i := range pick(g, 0, 1, 1, 2) {
		s.addKey(g, child, pick(g, parents...), fmt.Sprint("ref", i))
	}
}

func (s *schema) addKey(g *generator, child, parent *table, name string) {
	target := column{name: "id", values: ascending(1)}
	unique := filtered(parent.extras, func(c column) bool { return c.unique })
	if parent != child && len(unique) > 0 && !g.oneIn(3) {
		target = pick(g, unique...)
	}
	ref := column{name: name, hidden: target.hidden, values: slices.Clone(target.values)}
	ref.unique = parent != child && child.partitionKey == "" && g.oneIn(3)
	if !ref.unique {
		for row := range ref.values {
			ref.values[row] = target.values[g.IntN(max(row, 1))]
		}
	}
	if parent == child {
		ref.values[0] = null
	}
	s.addColumn(child, ref)

	columns, references := name, target.name
	if target.name == "id" && g.oneIn(4) {
		s.addColumn(child, column{name: name + "_uid", values: ref.values})
		columns, references = name+", "+name+"_uid", "id, uid"
		if !slices.Contains(parent.constraints, "UNIQUE (id, uid)") {
			parent.constraints = append(parent.constraints, "UNIQUE (id, uid)")
		}
	}
	key := foreignKey{child, name, target.name, keyAction(g), keyAction(g)}
	parent.referrers = append(parent.referrers, key)
	child.constraints = append(child.constraints,
		fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s", columns, parent.name, references, key.onDelete, key.onUpdate))
}

func keyAction(g *generator) string {
	actions := []string{"NO ACTION", "RESTRICT"}
	if !g.is("duckdb") {
		actions = append(actions, "CASCADE", "CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL")
	}
	if g.is("sqlite", "postgres") {
		actions = append(actions, "SET DEFAULT")
	}
	return pick(g, actions...)
}

func filtered[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
