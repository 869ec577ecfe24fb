package advise

import (
	"context"
	"fmt"
	"math"
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

// A priceList holds what each statement costs with each set of candidates that has been asked about.
type priceList struct {
	*advisor
	known map[question]price
}

// A question is a statement with those of some candidates that it may use.
type question struct {
	statement  *statement
	candidates string
}

type price struct {
	cost float64
	used []*candidate
}

// usable returns those of a set that a statement may use, in one order.
func (s *statement) usable(set []*candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return !slices.Contains(set, c) })
}

func (s *statement) question(set []*candidate) question {
	q := question{statement: s}
	for _, c := range s.usable(set) {
		q.candidates += fmt.Sprint(c.id, " ")
	}
	return q
}

func (p *priceList) of(s *statement, set []*candidate) price { return p.known[s.question(set)] }

// startPricing finds what the planner can tell, and prices each statement as it is. One that the planner fails on
// is left out, unless it fails on all.
func (a *advisor) startPricing(ctx context.Context) (*priceList, error) {
	trials := make([]gateway.Trial, len(a.statements))
	for i, s := range a.statements {
		trials[i].Sought = s.Sought
	}
	forecasts, err := a.Forecast(ctx, trials)
	if err != nil {
		return nil, err
	}
	a.advice.Gaps = forecasts.Gaps
	var planned []*statement
	var failed []int
	for i, forecast := range forecasts.Items {
		switch {
		case forecast.Failed:
			failed = append(failed, a.statements[i].place)
			continue
		case forecast.Cost > 0:
			a.advice.Method = ByPlanner
		default:
			a.advice.Method = ByPlans
		}
		planned = append(planned, a.statements[i])
	}
	if planned != nil {
		a.statements = planned
		a.advice.Unread = append(a.advice.Unread, failed...)
	}
	p := &priceList{advisor: a, known: map[question]price{}}
	if err := p.ask(ctx, nil); err != nil {
		return nil, err
	}
	for _, s := range a.statements {
		s.weight = 1
		if s.Time > 0 {
			s.weight = s.Time.Seconds() / max(p.of(s, nil).cost, 1)
		}
	}
	return p, nil
}

// ask prices every statement with each of some sets.
func (p *priceList) ask(ctx context.Context, sets ...[]*candidate) error {
	type open struct {
		question
		added []*candidate
	}
	var opens []open
	var trials []gateway.Trial
	asked := map[question]bool{}
	for _, set := range sets {
		for _, s := range p.statements {
			q := s.question(set)
			if _, known := p.known[q]; known || asked[q] {
				continue
			}
			asked[q] = true
			trial := gateway.Trial{Sought: s.Sought}
			for _, c := range s.usable(set) {
				trial.Indexes = append(trial.Indexes, c.NewIndex)
			}
			opens, trials = append(opens, open{q, s.usable(set)}), append(trials, trial)
		}
	}
	forecasts := engine.Reading[engine.Forecast]{Items: make([]engine.Forecast, len(trials))}
	if p.advice.Method != ByModel && len(trials) > 0 {
		var err error
		if forecasts, err = p.Forecast(ctx, trials); err != nil {
			return err
		}
	}
	if len(forecasts.Items) < len(trials) {
		return engine.Errorf(engine.Unavailable, "the planner can no longer be asked").WithHint("Try again.")
	}
	for i, o := range opens {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p.known[o.question] = p.priceOf(o.statement, o.added, forecasts.Items[i])
	}
	return nil
}

func (p *priceList) priceOf(s *statement, added []*candidate, forecast engine.Forecast) (found price) {
	m := &model{added: added, hashJoins: p.HashJoins()}
	switch {
	case forecast.Failed:
		return price{cost: math.Inf(1)}
	case p.advice.Method == ByModel:
		found.cost, found.used = m.price(s)
		return found
	}
	for i, c := range added {
		if forecast.Uses[i] {
			found.used = append(found.used, c)
		}
	}
	found.cost = forecast.Cost
	if p.advice.Method == ByPlans {
		m.added, m.forced = found.used, true
		found.cost, _ = m.price(s)
	}
	return found
}

// describe takes one of the chosen, all of which have been priced together.
func (p *priceList) describe(c *candidate, chosen []*candidate) Index {
	index := Index{SQL: c.sql}
	for _, s := range p.statements {
		if after := p.of(s, chosen); slices.Contains(after.used, c) {
			index.Helps = append(index.Helps, s.place)
			index.Before += p.of(s, nil).cost
			index.After += after.cost
		}
	}
	return index
}
