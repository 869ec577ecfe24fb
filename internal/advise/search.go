package advise

import (
	"context"
	"slices"

	"sqlward/internal/engine"
)

const (
	// An index must save some statement this share of its cost, and may add no more than this to that of any.
	leastSaving, mostLoss = 0.1, 0.1
	// keyToll is the share of the remaining cost that each key must save, so that of two equally good indexes the narrower wins.
	keyToll = 0.01
)

// leastGain is about what it costs to read a small table.
func (p *priceList) leastGain() float64 { return smallTable / 2 / p.unit() }

// search adds the best move as long as one helps. It then takes out each index in turn, and puts back the best move, if any:
// a later index may have made an earlier one needless, or a poor choice. After an error it still returns what it had.
func (p *priceList) search(ctx context.Context, moves []move, most int) (chosen []*candidate, err error) {
	if moves, err = p.keepUsed(ctx, moves); err != nil {
		return nil, err
	}
	for len(chosen) < most {
		best, err := p.bestMove(ctx, chosen, moves, most)
		if err != nil {
			return chosen, err
		}
		if best == nil {
			break
		}
		chosen = engine.Union(chosen, best)
	}
	for _, c := range slices.Clone(chosen) {
		at := slices.Index(chosen, c)
		without := slices.Delete(slices.Clone(chosen), at, at+1)
		best, err := p.bestMove(ctx, without, moves, most)
		if err != nil {
			return chosen, err
		}
		added := slices.DeleteFunc(slices.Clone(best), func(c *candidate) bool { return slices.Contains(without, c) })
		chosen = slices.Insert(without, at, added...)
	}
	return chosen, nil
}

// keepUsed leaves each statement the candidates that it uses when given one move, or all. That spares most later questions.
func (p *priceList) keepUsed(ctx context.Context, moves []move) ([]move, error) {
	sets := [][]*candidate{nil}
	for _, m := range moves {
		sets[0] = engine.Union(sets[0], m)
		sets = append(sets, m)
	}
	if err := p.ask(ctx, sets...); err != nil {
		return nil, err
	}
	var all []*candidate
	for _, s := range p.statements {
		var used []*candidate
		for _, set := range sets {
			used = engine.Union(used, p.of(s, set).used)
		}
		s.candidates = s.usable(used)
		all = engine.Union(all, used)
	}
	isUnused := func(c *candidate) bool { return !slices.Contains(all, c) }
	return slices.DeleteFunc(moves, func(m move) bool { return slices.ContainsFunc(m, isUnused) }), nil
}

// bestMove returns nil if none helps.
func (p *priceList) bestMove(ctx context.Context, chosen []*candidate, moves []move, most int) (best move, err error) {
	sets := [][]*candidate{chosen}
	moves = slices.DeleteFunc(slices.Clone(moves), func(m move) bool { return len(engine.Union(slices.Clip(chosen), m)) > most })
	for _, m := range moves {
		sets = append(sets, engine.Union(slices.Clip(chosen), m))
	}
	if err := p.ask(ctx, sets...); err != nil {
		return nil, err
	}
	bestGain := 0.0
	for i, m := range moves {
		if gain := p.gain(chosen, sets[i+1]); gain > bestGain {
			best, bestGain = m, gain
		}
	}
	return best, nil
}

// gain is what the workload saves for each index that is added to a set, or 0 if that is not worth it.
func (p *priceList) gain(before, after []*candidate) float64 {
	added := after[len(before):]
	keys := 0
	for _, c := range added {
		keys += len(c.Keys)
	}
	total := 0.0
	helps := false
	for _, s := range p.statements {
		was, is := p.of(s, before).cost, p.of(s, after).cost
		saving := was - is
		if -saving > mostLoss*was && -saving > p.leastGain() {
			return 0
		}
		if saving != 0 {
			total += s.weight * (saving - keyToll*float64(keys)*is)
		}
		helps = helps || saving >= max(leastSaving*was, p.leastGain())
	}
	if !helps {
		return 0
	}
	return total / float64(len(added))
}
