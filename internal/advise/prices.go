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

// startPricing finds what the planner can tell, and prices each statement as it is.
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
	for i, forecast := range forecasts.Items {
		a.statements[i].planned = !forecast.Failed
		switch {
		case forecast.Cost > 0:
			a.advice.Method = ByPlanner
		case !forecast.Failed:
			a.advice.Method = ByPlans
		}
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

// An inquiry is a question that has no price yet.
type inquiry struct {
	question
	added []*candidate
}

// ask prices every statement with each of some sets.
func (p *priceList) ask(ctx context.Context, sets ...[]*candidate) error {
	var forPlanner []inquiry
	asked := map[question]bool{}
	for _, set := range sets {
		for _, s := range p.statements {
			q := s.question(set)
			switch _, known := p.known[q]; {
			case ctx.Err() != nil:
				return ctx.Err()
			case known || asked[q]:
			case s.planned:
				forPlanner = append(forPlanner, inquiry{q, s.usable(set)})
				asked[q] = true
			default:
				p.known[q] = p.byModel(s, s.usable(set), false)
			}
		}
	}
	return p.askPlanner(ctx, forPlanner)
}

func (p *priceList) askPlanner(ctx context.Context, inquiries []inquiry) error {
	if len(inquiries) == 0 {
		return nil
	}
	trials := make([]gateway.Trial, len(inquiries))
	for i, q := range inquiries {
		trials[i].Sought = q.statement.Sought
		for _, c := range q.added {
			trials[i].Indexes = append(trials[i].Indexes, c.NewIndex)
		}
	}
	forecasts, err := p.Forecast(ctx, trials)
	if err != nil {
		return err
	}
	if len(forecasts.Items) < len(trials) {
		return engine.Errorf(engine.Unavailable, "the planner can no longer be asked").WithHint("Try again.")
	}
	for i, q := range inquiries {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p.known[q.question] = p.byForecast(q, forecasts.Items[i])
	}
	return nil
}

// rowsPerUnit is about how many rows a planner that gives costs reads for one unit of them.
const rowsPerUnit = 50

// unit is the number of rows that a cost of 1 stands for.
func (p *priceList) unit() float64 {
	if p.advice.Method == ByPlanner {
		return rowsPerUnit
	}
	return 1
}

func (p *priceList) byModel(s *statement, added []*candidate, forced bool) price {
	m := &model{added: added, hashJoins: p.HashJoins(), forced: forced}
	cost, used := m.price(s)
	return price{cost: cost / p.unit(), used: used}
}

func (p *priceList) byForecast(q inquiry, forecast engine.Forecast) price {
	if forecast.Failed {
		return price{cost: math.Inf(1)}
	}
	found := price{cost: forecast.Cost}
	for i, c := range q.added {
		if forecast.Uses[i] {
			found.used = append(found.used, c)
		}
	}
	if found.cost == 0 {
		found.cost = p.byModel(q.statement, found.used, true).cost
	}
	return found
}

// describe takes one of the chosen, all of which have been priced together.
func (p *priceList) describe(c *candidate, chosen []*candidate) Index {
	index := Index{SQL: c.sql}
	for _, s := range p.statements {
		if after := p.of(s, chosen); slices.Contains(after.used, c) {
			index.Helps = append(index.Helps, s.place)
			index.Checked = index.Checked || s.planned
			index.Before += p.of(s, nil).cost
			index.After += after.cost
		}
	}
	return index
}
