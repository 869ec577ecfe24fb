package changes

import (
	"cmp"
	"context"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A Watch finds the rows that one statement changes.
type Watch struct {
	// Before and After are queries to run in one batch with Statement, which takes the place of the original.
	Before, After []engine.Write
	Statement     engine.Write

	recorder *Recorder
	schema   *Schema
	clauses  *sqltext.Clauses
	targets  []*target
	// returns is true if the statement itself gives its rows.
	returns bool
	// cascades is true if foreign keys may act on its rows, and rereads if those must be sought by their keys once it has run.
	cascades, rereads bool
	// repeatable is true if a query with its conditions finds the same rows as it does. A LIMIT may spoil that, and so may chance.
	repeatable, byChance bool
	// sets holds the rows of each table, the statement's own first.
	sets []*rowSet
}

// A target is a table that the statement itself writes.
type target struct {
	*rowSet
	// alias is what the statement calls it, as SQL.
	alias string
	// joined is true if the statement writes it as one side of a join.
	joined bool
	// strangers holds the rows that were seen once the statement had run, and not before.
	strangers *rowSet
	// hits counts the rows that the statement returned.
	hits int64
}

// Watch prepares to record a statement that changes rows. It returns nil if it cannot, and has then noted why.
// returned gets the rows of the statement's own RETURNING.
func (r *Recorder) Watch(ctx context.Context, schema *Schema, statement engine.Write, returned engine.Sink) (*Watch, error) {
	w := &Watch{Statement: statement, recorder: r, schema: schema}
	if statement.Facts.ChangesInWith {
		w.clauses = schema.syntax.ClausesInWith(statement.SQL)
	} else {
		w.clauses = schema.syntax.Clauses(statement.SQL)
		w.returns = schema.forms.Returns(statement.Facts, schema.exposure.Catalog)
	}
	if w.clauses == nil {
		r.Miss("it changes rows within a WITH that is recursive or nested")
		return nil, nil
	}
	w.cascades = statement.Effects.Any(func(step engine.Step) bool { return step.ByKey && !step.ByTrigger })
	if reason := cmp.Or(w.obstacle(), w.addTargets()); reason != "" {
		r.Miss(reason)
		return nil, nil
	}
	if err := w.plan(ctx); err != nil {
		return nil, err
	}
	if reason := w.sideEffect(); reason != "" {
		r.Miss(reason)
		return nil, nil
	}
	if w.returns {
		w.addReturning(returned)
	}
	return w, nil
}

// KeysOnly returns the schema with which a watch reads no more of a row than it takes to count what foreign keys do.
func (s *Schema) KeysOnly() *Schema {
	return &Schema{exposure: s.exposure, forms: s.forms, syntax: s.syntax, keysOnly: true, shapes: map[*engine.Table]*shape{}}
}

// Foresees reports whether Foresee must run just before the statement, in the place of Before.
func (w *Watch) Foresees() bool { return w.cascades }

// StartsBatch reports whether the statement must run before any other of its batch. Where its rows are in doubt, the counts of others could hide one that is missed.
func (w *Watch) StartsBatch() bool { return w.cascades || !w.repeatable }

// EndsBatch reports whether Recorder.Finish must follow the statement before any other runs.
func (w *Watch) EndsBatch() bool { return w.rereads }

// PicksByChance reports whether the statement's rows cannot be foreseen.
func (w *Watch) PicksByChance() bool { return w.byChance }

func (w *Watch) obstacle() string {
	inWith := w.Statement.Facts.ChangesInWith || w.clauses.With.Has("insert", "update", "delete", "merge")
	if inWith && w.writtenRefs() > 1 {
		return "it changes rows within a WITH, beside another change"
	}
	for _, step := range w.Statement.Effects.Steps {
		if reason := w.schema.unreadable(step.Table); reason != "" && !step.ByTrigger && !step.ByView {
			return reason
		}
	}
	return ""
}

func (w *Watch) writtenRefs() int {
	count := 0
	for _, ref := range w.Statement.Facts.Tables {
		if ref.Written {
			count++
		}
	}
	return count
}

// addTargets tells what is in the way, or returns "".
func (w *Watch) addTargets() string {
	forms := w.schema.forms
	for _, ref := range w.Statement.Facts.Tables {
		table := w.schema.exposure.Catalog.Table(ref.Name)
		if !ref.Written || w.schema.unreadable(table) != "" {
			continue
		}
		shape := w.schema.shapeOf(table)
		if shape.key == nil && !w.returns && forms.RowID != "" && w.clauses.Verb != "insert" {
			shape = shape.withRowID()
		}
		alias := cmp.Or(w.clauses.LoneAlias(), w.schema.syntax.Quote(cmp.Or(ref.Alias, ref.Name.Name)))
		joined := w.clauses.Verb != "insert" && w.clauses.LoneAlias() == ""
		w.targets = append(w.targets, &target{rowSet: w.setOf(shape), alias: alias, joined: joined, strangers: newRowSet(shape)})
	}
	if len(w.targets) == 0 {
		return "its table cannot be read"
	}
	return ""
}

func (w *Watch) setOf(shape *shape) *rowSet {
	if at := slices.IndexFunc(w.sets, func(set *rowSet) bool { return set.shape == shape }); at >= 0 {
		return w.sets[at]
	}
	set := newRowSet(shape)
	w.sets = append(w.sets, set)
	return set
}

// replaces reports whether the statement removes the rows that are in the way of its own.
func (w *Watch) replaces() bool {
	removes := func(step engine.Step) bool { return step.Operation == engine.Delete && !step.Indirect() }
	return (w.clauses.Verb == "insert" || w.clauses.Verb == "update") && w.Statement.Effects.Any(removes)
}

// addReturning has the statement give its rows in their kept form, after any that it returns to the agent.
func (w *Watch) addReturning(returned engine.Sink) {
	own := w.targets[0]
	alias := ""
	if w.schema.forms.ReturnsByAlias && w.clauses.Verb != "insert" {
		alias = own.alias
	}
	opening := " RETURNING "
	if w.clauses.Returns {
		opening = ", "
	}
	parents, keep := "", w.afterSink(own)
	width := len(own.shape.columns)
	if w.clauses.Verb == "delete" {
		parents, keep = w.seekParents(own, w.beforeSink(own, nil))
		width += len(w.keysToRestore(own))
	}
	w.Statement.SQL = w.clauses.SQL[:w.clauses.End] + opening + own.shape.kept(alias) + parents
	w.Statement.Sink = &splitter{agent: returned, ours: keep, width: width, hits: &own.hits}
}

// A splitter is a Sink that parts the columns which the agent asked for from ours, which come last.
type splitter struct {
	agent, ours engine.Sink
	width       int
	hits        *int64
}

func (s *splitter) Columns(columns []engine.ResultColumn) {
	if len(columns) > s.width {
		s.agent.Columns(columns[:len(columns)-s.width])
	}
}

func (s *splitter) Row(row []engine.Value) bool {
	*s.hits++
	at := len(row) - s.width
	s.ours.Row(row[at:])
	return at == 0 || s.agent.Row(row[:at])
}

// beforeSink takes rows as they were. Each may be followed by the new values of the key's columns at some places.
// Like any sink in a batch, it lets the rows that it has no room for pass.
func (w *Watch) beforeSink(own *target, moved []int) engine.Sink {
	width := len(own.shape.columns)
	copies := map[Row]int{}
	return rowFunc(func(values []engine.Value) bool {
		if w.recorder.Full() || w.isPadding(own, values) {
			return true
		}
		row := rowOf(values[:width])
		tracked, isNew := own.add(row, copies)
		if isNew {
			w.recorder.take(row)
		}
		tracked.own = true
		if moved != nil {
			tracked.expected = row.with(moved, rowOf(values[width:]))
		}
		return true
	})
}

// afterSink takes rows as they have become.
func (w *Watch) afterSink(own *target) engine.Sink {
	copies := map[Row]int{}
	return rowFunc(func(values []engine.Value) bool {
		if w.recorder.Full() || w.isPadding(own, values) {
			return true
		}
		row := rowOf(values)
		id := own.idOf(row, copies)
		tracked := own.byID[id]
		if tracked == nil {
			tracked, _ = own.strangers.track(id, row)
		}
		tracked.seen = row // a row that is changed twice comes twice
		w.recorder.take(row)
		return true
	})
}

// isPadding reports whether some values are the NULLs with which an outer join stands in for a missing row of the target.
func (w *Watch) isPadding(own *target, values []engine.Value) bool {
	isNull := func(place int) bool { return values[place].Kind == engine.Null }
	return own.joined && own.shape.table.PrimaryKey != nil && slices.ContainsFunc(own.shape.key, isNull)
}
