package advise

import (
	"cmp"
	"slices"

	"sqlward/internal/engine"
)

const (
	// An index gets so many keys to search by, and so many in all where more spare it the table.
	maxSearchKeys, maxKeys = 4, 6
	// uselessShare is that of a filter which leaves nearly all rows.
	uselessShare = 0.9
	// fewRows is how many can be fetched from the table at no cost worth a wider index.
	fewRows = 2000
)

// A candidate is an index that is not there.
type candidate struct {
	engine.NewIndex
	id  int
	sql string
	// asStored is how the model sees it.
	asStored engine.StoredIndex
}

// A move is some candidates that may help only together.
type move []*candidate

// A proposer gathers the candidates of a workload.
type proposer struct {
	*advisor
	all   []*candidate
	moves []move
	// demand counts the visits that compare a column for equality. A much compared one goes first, where it serves them all.
	demand map[place]int
}

type place struct {
	table  *table
	column string
}

func (a *advisor) candidates() []move {
	p := &proposer{advisor: a, demand: map[place]int{}}
	for _, s := range a.statements {
		for v := range s.visits() {
			for _, key := range v.equalKeys(nil) {
				p.demand[place{v.table, key.Column}]++
			}
		}
	}
	for _, s := range a.statements {
		for v := range s.visits() {
			if v.table.rows >= smallTable {
				p.proposeFor(v)
			}
		}
	}
	for _, s := range a.statements {
		s.candidates = slices.DeleteFunc(slices.Clone(p.all), func(c *candidate) bool { return !s.mayUse(c) })
	}
	return p.moves
}

// mayUse reports whether a statement has any use for a candidate's first key.
func (s *statement) mayUse(c *candidate) bool {
	for v := range s.visits() {
		if v.table.facts == c.Table && slices.Contains(v.used, c.Keys[0].Column) {
			return true
		}
	}
	return false
}

// equalKeys returns those of the filters for equality that are worth a key. Those with one value come first.
func (v *visit) equalKeys(demand map[place]int) []engine.IndexKey {
	filters := slices.DeleteFunc(slices.Clone(v.filters), func(f *filter) bool { return !f.isEquality() || v.table.share([]*filter{f}) > uselessShare })
	slices.SortStableFunc(filters, func(a, b *filter) int {
		return cmp.Or(
			compareTruth(a.several, b.several),
			demand[place{v.table, b.key.Column}]-demand[place{v.table, a.key.Column}],
			cmp.Compare(v.table.sharePerValue(a.columns), v.table.sharePerValue(b.columns)),
		)
	})
	var keys []engine.IndexKey
	for _, f := range filters {
		keys = append(keys, f.key)
	}
	return keys[:min(len(keys), maxSearchKeys-1)]
}

// compareTruth puts false first.
func compareTruth(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// proposeFor puts the keys for equality first, and then either a range or the sort. Behind one of those, no key narrows a search.
func (p *proposer) proposeFor(v *visit) {
	equal := v.equalKeys(p.demand)
	endings := [][]engine.IndexKey{nil}
	for _, f := range v.filters {
		if f.key.Column == "" || v.table.share([]*filter{f}) > uselessShare {
			continue
		}
		p.propose(v, []engine.IndexKey{f.key})
		if !f.isEquality() {
			endings = append(endings, []engine.IndexKey{f.key})
		}
	}
	if v.block.ordered == v {
		endings = append(endings, v.block.order)
		hasSeveral := func(key engine.IndexKey) bool {
			return slices.ContainsFunc(v.filters, func(f *filter) bool { return f.several && f.key == key })
		}
		p.propose(v, slices.DeleteFunc(slices.Clone(equal), hasSeveral), v.block.order)
		p.propose(v, v.block.order)
	}
	for _, ending := range endings {
		p.propose(v, equal, ending)
		p.proposeCovering(v, slices.Concat(equal, ending))
	}
	for _, joined := range v.joinKeys() {
		if v.table.hasUniqueKey(joined) {
			continue
		}
		for _, key := range joined {
			p.propose(v, []engine.IndexKey{key})
		}
		p.propose(v, joined)
		p.propose(v, equal, joined)
		for _, ending := range endings {
			p.propose(v, joined, equal, ending)
		}
	}
	for _, choice := range v.choices {
		p.proposeTogether(v, choice)
	}
}

// hasUniqueKey reports whether an index finds one row by some keys.
func (t *table) hasUniqueKey(keys []engine.IndexKey) bool {
	return slices.ContainsFunc(t.indexes, func(index engine.StoredIndex) bool {
		return index.Unique && index.Condition == "" && len(index.Keys) <= len(keys) && index.Leads(columnsOf(keys))
	})
}

// joinKeys returns the keys by which each partner finds the visit's rows.
func (v *visit) joinKeys() (groups [][]engine.IndexKey) {
	var partners []join
	for _, j := range v.joins {
		at := slices.IndexFunc(partners, func(known join) bool { return known.visit == j.visit && known.block == j.block })
		if at < 0 {
			at = len(partners)
			partners, groups = append(partners, j), append(groups, nil)
		}
		groups[at] = append(groups[at], j.key)
	}
	return groups
}

// proposeCovering adds the other columns that are needed, where many rows would be fetched for them.
func (p *proposer) proposeCovering(v *visit, keys []engine.IndexKey) {
	served := slices.DeleteFunc(slices.Clone(v.filters), func(f *filter) bool { return !slices.ContainsFunc(keys, f.key.SameValue) })
	fetched := v.table.share(served) * v.table.rows
	if v.block.wanted > 0 && v.block.ordered == v {
		fetched = min(fetched, v.block.wanted)
	}
	if len(keys) == 0 || fetched < fewRows || len(v.used) == len(p.Exposure.Columns(v.table.facts)) {
		return
	}
	for _, column := range v.used {
		family := engine.FamilyOf(v.table.facts.Column(column).Type)
		_, isSampled := v.table.sample[column]
		if !isSampled && !family.IsNumber() && !family.IsMoment() && family != engine.BoolFamily {
			return // its values may be too long
		}
		keys = append(keys, engine.IndexKey{Column: column})
	}
	if keys = distinct(keys); len(keys) <= maxKeys {
		p.add(v.table, keys)
	}
}

func (p *proposer) proposeTogether(v *visit, choice []*filter) {
	var together move
	for _, f := range choice {
		if c := p.add(v.table, distinct([]engine.IndexKey{f.key})); c != nil {
			together = engine.Union(together, move{c})
		}
	}
	if len(together) > 1 {
		p.moves = append(p.moves, together)
	}
}

func (p *proposer) propose(v *visit, parts ...[]engine.IndexKey) {
	if keys := distinct(slices.Concat(parts...)); len(keys) > 0 {
		p.add(v.table, keys[:min(len(keys), maxSearchKeys)])
	}
}

// distinct keeps the first key of each value, and has all but those for a LIKE serve any search.
func distinct(keys []engine.IndexKey) (kept []engine.IndexKey) {
	for _, key := range keys {
		if key.Serves == engine.ByPrefix {
			key.Serves |= engine.ByEquality
		} else {
			key.Serves = engine.ByValue
		}
		if !slices.ContainsFunc(kept, key.SameValue) {
			kept = append(kept, key)
		}
	}
	return kept
}

// add returns nil if the index is covered by one that is there, or cannot be built.
func (p *proposer) add(t *table, keys []engine.IndexKey) *candidate {
	if at := slices.IndexFunc(p.all, func(c *candidate) bool { return c.Table == t.facts && slices.Equal(c.Keys, keys) }); at >= 0 {
		return p.all[at]
	}
	isLong := func(key engine.IndexKey) bool { return t.long[key.Column] }
	if slices.ContainsFunc(keys, isLong) || slices.ContainsFunc(t.indexes, func(index engine.StoredIndex) bool { return covers(index, keys) }) {
		return nil
	}
	c := &candidate{NewIndex: engine.NewIndex{Table: t.facts, Keys: keys}, id: len(p.all)}
	c.Name = p.names.For(c.NewIndex)
	c.asStored = engine.StoredIndex{Table: t.facts, Columns: columnsOf(keys)}
	for _, key := range keys {
		key.Abridged = p.Abridges(t.facts.Column(key.Column))
		c.asStored.Keys = append(c.asStored.Keys, key)
	}
	if c.sql = p.CreateIndexSQL(c.NewIndex); c.sql == "" {
		return nil
	}
	p.all = append(p.all, c)
	p.moves = append(p.moves, move{c})
	return c
}

// covers reports whether an index starts with some keys, or finds one row by the first of them.
func covers(index engine.StoredIndex, keys []engine.IndexKey) bool {
	all := sortKeys(&index)
	if index.Condition != "" || len(all) < len(keys) && !index.Unique {
		return false
	}
	for i, key := range keys[:min(len(keys), len(all))] {
		stored := all[i]
		needed := key.Serves
		if needed&engine.ByPrefix != 0 {
			needed = engine.ByPrefix
		}
		if !stored.SameValue(key) || stored.Serves&needed != needed || key.NullsLow && !stored.NullsLow || key.Descends && stored.Descends == index.Keys[0].Descends {
			return false
		}
	}
	return true
}
