package changes

import (
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A link leads from a row to one that a foreign key may change with it.
type link struct {
	child *tracked
	key   *actingKey
}

// An actingKey is a foreign key that has an action for some step.
type actingKey struct {
	// onDelete is false if it acts on an update. action is as in engine.ForeignKey.
	onDelete bool
	action   string
	children *shape
	// columns are the places of the key in a child, and references those in the parent.
	columns, references []int
}

// actingKeys returns the keys that act on a step to rows of a shape, and the step that each of them takes in turn.
func (s *shape) actingKeys(step engine.Step) (keys []*actingKey, next []engine.Step) {
	for _, referrer := range s.schema.referrers(s.table) {
		taken, acts := s.schema.exposure.Catalog.Cascade(step, referrer)
		if !acts {
			continue
		}
		children := s.schema.shapeOf(referrer.Table)
		key := &actingKey{action: referrer.OnUpdate, children: children, columns: children.places(referrer.Columns), references: s.places(referrer.References)}
		if step.Operation == engine.Delete {
			key.onDelete = true
			key.action = referrer.OnDelete
		}
		keys = append(keys, key)
		next = append(next, taken)
	}
	return keys, next
}

// toKeysOnly returns the key as it leads to no more than the keys of its children, which may be all that the account can read.
func (k actingKey) toKeysOnly() *actingKey {
	names := k.children.names(k.columns)
	k.children = k.children.schema.KeysOnly().shapeOf(k.children.table)
	k.columns = k.children.places(names)
	return &k
}

// findChildren gives each row that refers to one of some parents by a key, with the indexes of those parents.
func (s *shape) findChildren(ctx context.Context, db Database, key *actingKey, parents []Row, found func(parents []int, child Row) bool) error {
	wanted := search{condition: key.children.equals(key.columns, s, key.references), purpose: engine.ToFollow}
	holders := map[Row][]int{}
	for i, parent := range parents {
		tuple := parent.pick(key.references)
		if holders[tuple] == nil && !tuple.hasNull() {
			wanted.tuples = append(wanted.tuples, tuple)
		}
		holders[tuple] = append(holders[tuple], i)
	}
	return key.children.find(ctx, db, wanted, func(index int, child Row) bool { return found(holders[wanted.tuples[index]], child) })
}

// A wave is rows from which a step has yet to be followed.
type wave struct {
	step  engine.Step
	shape *shape
	rows  []*tracked
}

// Foresee finds the statement's rows, and all those that foreign keys lead to from them.
func (w *Watch) Foresee(ctx context.Context) error {
	for _, probe := range w.Before {
		if err := w.recorder.db.Probe(ctx, probe); err != nil {
			return err
		}
	}
	w.Before = nil
	var waves []wave
	for _, own := range w.targets {
		for _, step := range w.Statement.Effects.Steps {
			if !step.Indirect() && step.Table == own.shape.table {
				waves = append(waves, wave{step: step, shape: own.shape, rows: own.rows})
			}
		}
	}
	// A row is followed once for each kind of step, and so a cycle ends.
	type following struct {
		row  *tracked
		kind string
	}
	followed := map[following]bool{}
	for len(waves) > 0 && !w.recorder.Full() {
		current := waves[0]
		kind := string(current.step.Operation) + strings.Join(current.step.Columns, ",")
		current.rows = slices.DeleteFunc(slices.Clone(current.rows), func(row *tracked) bool {
			was := followed[following{row, kind}]
			followed[following{row, kind}] = true
			return was
		})
		next, err := w.follow(ctx, current)
		if err != nil {
			return err
		}
		waves = append(waves[1:], next...)
	}
	return nil
}

// follow links a wave's rows to their children, which are the next waves.
func (w *Watch) follow(ctx context.Context, parents wave) ([]wave, error) {
	rows := make([]Row, len(parents.rows))
	for i, parent := range parents.rows {
		rows[i] = parent.before
	}
	var waves []wave
	keys, steps := parents.shape.actingKeys(parents.step)
	for i, key := range keys {
		next := wave{step: steps[i], shape: key.children}
		set := w.setOf(key.children)
		copies := map[Row]int{}
		err := parents.shape.findChildren(ctx, w.recorder.db, key, rows, func(holders []int, row Row) bool {
			child, _ := set.add(row, copies)
			next.rows = append(next.rows, child)
			for _, at := range holders {
				parents.rows[at].links = append(parents.rows[at].links, link{child: child, key: key})
			}
			return w.recorder.take(row)
		})
		if err != nil {
			return nil, err
		}
		if len(next.rows) > 0 {
			waves = append(waves, next)
		}
	}
	return waves, nil
}

// cascade works out what foreign keys have made of the other rows, once that of the statement's own is known.
func (w *Watch) cascade() {
	var changed []*tracked
	for _, set := range w.sets {
		for _, row := range set.rows {
			if row.own {
				changed = append(changed, row)
			}
		}
	}
	replaces := w.replaces()
	for ; len(changed) > 0; changed = changed[1:] {
		parent := changed[0]
		removed := parent.after == "" || parent.own && replaces
		for _, l := range parent.links {
			if !l.actsOn(parent, removed) {
				continue
			}
			was := *l.child
			l.act(parent)
			if l.child.after != was.after || l.child.lost != was.lost {
				changed = append(changed, l.child)
			}
		}
	}
}

func (l link) actsOn(parent *tracked, removed bool) bool {
	if removed || l.key.onDelete {
		return removed && l.key.onDelete
	}
	return parent.lost || parent.before.pick(l.key.references) != parent.after.pick(l.key.references)
}

func (l link) act(parent *tracked) {
	child, key := l.child, l.key
	child.acts++
	switch {
	case child.own || child.after == "":
	case key.action == "set null":
		child.after = child.after.with(key.columns, Row(strings.Repeat(string(null), len(key.columns))))
	case key.action == "set default" || parent.lost:
		child.lost = true
	case key.onDelete:
		child.after = ""
	default:
		values := parent.after.pick(key.references)
		child.after = child.after.with(key.columns, values)
		if !values.hasNull() { // no row follows back from a NULL
			child.follows++
		}
	}
}
