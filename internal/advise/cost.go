package advise

import (
	"cmp"
	"math"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/outline"
)

// The model's unit is one row read in a table's own order.
const (
	seekCost = 20
	// entryCost is that of a row which an index holds whole, and fetchCost that of one that must be fetched from the table.
	entryCost, fetchCost = 0.5, 10
	sortCost             = 1.5
	// pairCost is that of comparing two rows in a join that has neither an index nor a hash.
	pairCost = 0.2
	// siftedShare is the least that a walk in order is taken to read if it must pass over rows. Those that it wants often lie at the far end.
	siftedShare = 0.05
	// unknownRows is taken for what reads no table.
	unknownRows = 100
)

// A model prices a statement as if some candidates were there.
type model struct {
	added     []*candidate
	hashJoins bool
	// forced is true if the planner is known to use them, whether or not that is wise.
	forced bool
	plans  map[*block]*plan
}

// A plan is a way to run a block, or the start of one.
type plan struct {
	cost, rows float64
	used       []*candidate
}

// price returns the cost, and the candidates that it rests on.
func (m *model) price(s *statement) (cost float64, used []*candidate) {
	m.plans = map[*block]*plan{}
	for _, b := range s.blocks {
		best := m.plan(b)
		cost += best.cost
		used = engine.Union(used, best.used)
	}
	return cost, used
}

// plan tries each way to start a block, and then always joins the cheapest visit next.
func (m *model) plan(b *block) *plan {
	if m.plans[b] != nil {
		return m.plans[b]
	}
	// This stands while the block is being planned, and for one without tables.
	m.plans[b] = &plan{rows: unknownRows}
	var best *plan
	consider := func(p plan) {
		if best == nil || p.cost < best.cost {
			best = &p
		}
	}
	for _, v := range b.visits {
		for _, start := range m.starts(v) {
			consider(m.finish(b, v, start))
		}
	}
	if best != nil {
		m.plans[b] = best
	}
	return m.plans[b]
}

// A start is the reading of a block's first visit.
type start struct {
	access
	// runs is how often the block runs, or for how many rows of another.
	runs float64
}

func (m *model) starts(v *visit) (starts []start) {
	var fed []join
	runs := 1.0
	for _, j := range v.joins {
		if j.block != nil && (fed == nil || j.block == fed[0].block) {
			fed = append(fed, j)
			runs = m.plan(j.block).rows
		}
	}
	hasFed := func(other *visit) bool {
		return slices.ContainsFunc(other.joins, func(j join) bool { return j.block != nil })
	}
	repeats := v.block.top.Correlated && slices.ContainsFunc(v.block.visits, hasFed)
	if repeats && fed == nil || v.follows && slices.ContainsFunc(v.block.visits, func(other *visit) bool { return !other.follows }) {
		return nil
	}
	for _, way := range m.accesses(v, fed) {
		switch {
		case way.searchesByJoin:
			starts = append(starts, start{way, runs})
		case !repeats || m.hashJoins && v.block.top.Query.Holder.Is(outline.Subquery, "exists"):
			// One reading serves all the rows that it is joined to.
			way.rows = min(way.rows*runs, v.table.rows)
			starts = append(starts, start{way, 1})
		default:
			starts = append(starts, start{way, runs})
		}
	}
	return starts
}

func (m *model) finish(b *block, first *visit, s start) plan {
	p := plan{cost: s.cost, rows: s.rows, used: s.used}
	for joined := []*visit{first}; len(joined) < len(b.visits); {
		next, step := m.cheapestJoin(b, joined, p.rows)
		joined = append(joined, next)
		p = plan{cost: p.cost + step.cost, rows: step.rows, used: engine.Union(slices.Clip(p.used), step.used)}
	}
	inOrder := !b.sorts || s.sorted && b.ordered == first
	switch {
	case !inOrder:
		p.cost += p.rows * sortCost
	case b.wanted > 0 && b.wanted < p.rows:
		share := b.wanted / p.rows
		if b.sorts && s.sifts {
			share = max(share, siftedShare)
		}
		p.cost = seekCost + p.cost*share
	}
	switch {
	case b.top.Aggregates && len(b.top.Groups) == 0:
		p.rows = 1
	case b.wanted > 0:
		p.rows = min(p.rows, b.wanted)
	}
	p.cost *= s.runs
	p.rows = max(p.rows*s.runs, 1)
	return p
}

// cheapestJoin prefers a visit that is tied to one of those before it.
func (m *model) cheapestJoin(b *block, joined []*visit, rows float64) (next *visit, best plan) {
	best.cost = math.Inf(1)
	tied := false
	for _, v := range b.visits {
		ties := slices.DeleteFunc(slices.Clone(v.joins), func(j join) bool { return !slices.Contains(joined, j.visit) })
		if slices.Contains(joined, v) || tied && len(ties) == 0 {
			continue
		}
		for _, way := range m.accesses(v, ties) {
			step := plan{cost: rows * way.cost, rows: rows * way.rows, used: way.used}
			if once := way.cost + rows; !way.searchesByJoin {
				step.cost = once
				if !m.hashJoins {
					step.cost += rows * v.table.rows * v.table.share(v.filters) * pairCost
				}
			}
			if v.follows {
				step.rows = max(step.rows, rows)
			}
			if step.cost < best.cost || !tied && len(ties) > 0 {
				next, best, tied = v, step, len(ties) > 0
			}
		}
	}
	return next, best
}

// An access is one way to find a visit's rows, for one row of whatever it is joined to.
type access struct {
	plan
	// searchesByJoin is true if it reads only the rows that go with that one, and sorted if they come in the block's order.
	searchesByJoin, sorted bool
	// sifts is true if it leaves a filter for equality that an index could serve.
	sifts bool
}

func (m *model) accesses(v *visit, joins []join) []access {
	t := v.table
	rows := t.rows * t.share(v.filters) * joinShare(v, joins)
	var ways []access
	mayScan := true
	for i := range t.indexes {
		if way, usable := v.through(&t.indexes[i], joins); usable {
			ways = append(ways, way)
		}
	}
	for _, c := range m.added {
		if way, usable := v.through(&c.asStored, joins); usable && c.Table == t.facts {
			way.used = []*candidate{c}
			ways = append(ways, way)
			mayScan = !m.forced
		}
	}
	for _, choice := range v.choices {
		if way, usable := m.throughEach(v, choice); usable {
			ways = append(ways, way)
		}
	}
	if mayScan {
		ways = append(ways, access{plan: plan{cost: t.rows}})
	}
	for i := range ways {
		ways[i].rows = rows
	}
	return ways
}

// joinShare goes by whichever side has more different values.
func joinShare(v *visit, joins []join) float64 {
	var own []string
	theirs := 1.0
	for _, j := range joins {
		own = engine.Union(own, []string{j.key.Column})
		if j.visit != nil {
			theirs = min(theirs, j.visit.table.sharePerValue([]string{j.other.Column}))
		}
	}
	return min(v.table.sharePerValue(own), theirs)
}

// through prices the reading of a visit by one index. It is not usable if the index neither narrows the search nor gives the order.
func (v *visit) through(index *engine.StoredIndex, joins []join) (way access, usable bool) {
	if index.Table != v.table.facts {
		return way, false
	}
	served, applies := v.conditionOf(index)
	if !applies {
		return way, false
	}
	var byJoin []string
	// Keys before this one have one value each.
	fixed := 0
	for i, key := range index.Keys {
		matching := slices.DeleteFunc(slices.Clone(v.filters), func(f *filter) bool { return !key.SameValue(f.key) || key.Serves&f.key.Serves == 0 })
		served = engine.Union(served, matching)
		isJoined := key.Serves&engine.ByEquality != 0 && slices.ContainsFunc(joins, func(j join) bool { return key.SameValue(j.key) })
		if isJoined {
			byJoin = append(byJoin, key.Column)
		} else if !slices.ContainsFunc(matching, (*filter).isEquality) {
			break
		}
		if fixed == i && (isJoined || slices.ContainsFunc(matching, func(f *filter) bool { return f.isEquality() && !f.several })) {
			fixed++
		}
	}
	way.sifts = slices.ContainsFunc(v.filters, func(f *filter) bool {
		return f.isEquality() && !slices.Contains(served, f) && v.table.share([]*filter{f}) <= uselessShare
	})
	way.searchesByJoin = byJoin != nil
	way.sorted = v.block.ordered == v && givesOrder(index, fixed, v.block.order)
	way.cost = seekCost + v.table.rows*v.table.share(served, byJoin...)*v.rowCost(index)
	return way, len(served) > 0 || way.searchesByJoin || way.sorted
}

// conditionOf takes it that a partial index fits a visit which filters by each column of its condition, and returns those filters.
func (v *visit) conditionOf(index *engine.StoredIndex) (filters []*filter, applies bool) {
	if index.Condition == "" {
		return nil, true
	}
	for _, column := range index.Columns {
		if index.Holds(column) {
			continue
		}
		at := slices.IndexFunc(v.filters, func(f *filter) bool { return slices.Contains(f.columns, column) })
		if at < 0 {
			return nil, false
		}
		filters = append(filters, v.filters[at])
	}
	return filters, true
}

// givesOrder takes the number of first keys that have one value.
func givesOrder(index *engine.StoredIndex, fixed int, order []engine.IndexKey) bool {
	isFixed := func(key engine.IndexKey) bool { return slices.ContainsFunc(index.Keys[:fixed], key.SameValue) }
	order = slices.DeleteFunc(slices.Clone(order), isFixed)
	keys := sortKeys(index)[fixed:]
	if len(keys) < len(order) && !index.Unique {
		return false
	}
	for i, key := range order[:min(len(order), len(keys))] {
		changes := keys[i].Descends != keys[0].Descends
		sorts := keys[i].Serves&engine.ByOrder != 0 && !keys[i].Abridged && (keys[i].NullsLow || !key.NullsLow)
		if !keys[i].SameValue(key) || !sorts || changes != (key.Descends != order[0].Descends) {
			return false
		}
	}
	return true
}

// sortKeys returns all that an index's rows are ordered by.
func sortKeys(index *engine.StoredIndex) []engine.IndexKey {
	keys := slices.Clip(index.Keys)
	for _, column := range index.Carried {
		if index.SortsCarried {
			keys = append(keys, engine.IndexKey{Column: column, Serves: engine.ByValue, NullsLow: true})
		}
	}
	return keys
}

func (v *visit) rowCost(index *engine.StoredIndex) float64 {
	switch {
	case index.HoldsRows:
		return 1
	case slices.ContainsFunc(v.used, func(column string) bool { return !index.Holds(column) }):
		return fetchCost
	default:
		return entryCost
	}
}

// throughEach prices one search for each side of an OR.
func (m *model) throughEach(v *visit, choice []*filter) (all access, usable bool) {
	for _, f := range choice {
		side := &visit{table: v.table, block: &block{}, filters: []*filter{f}, used: v.table.facts.ColumnNames()}
		ways := m.accesses(side, nil)
		best := slices.MinFunc(ways, func(a, b access) int { return cmp.Compare(a.cost, b.cost) })
		if best.cost == v.table.rows {
			return all, false
		}
		all.cost += best.cost
		all.used = engine.Union(all.used, best.used)
	}
	return all, true
}
