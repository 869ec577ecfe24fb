package policy

import (
	"fmt"
	"slices"

	"sqlward/internal/engine"
)

// A Step is the statements from one index up to another, which share a transaction.
type Step struct {
	From, To int
	// Alone is true if it has one statement, which nothing but its own failure can roll back.
	Alone bool
}

// Stepwise reports whether the script runs as several transactions.
func (p *Plan) Stepwise() bool { return len(p.Steps) > 1 }

// working counts the statements of a step that do more than set the scene.
func (p *Plan) working(step Step) (count int) {
	for i := step.From; i < step.To; i++ {
		if p.statements[i].Works() {
			count++
		}
	}
	return count
}

// part makes the steps. Each ends with a statement that works, so the settings after the last one are never sent.
func (p *Plan) part() []Step {
	stepwise := p.request.Stepwise && !p.request.Dry
	joined := p.joined()
	steps := []Step{{}}
	for i := range p.statements {
		if !p.statements[i].Works() {
			continue
		}
		last := steps[len(steps)-1]
		if stepwise && last.To > 0 && (!joined[i] || p.statements[i].Irreversible || p.statements[last.To-1].Irreversible) {
			steps = append(steps, Step{From: last.To})
		}
		steps[len(steps)-1].To = i + 1
	}
	for i, step := range steps {
		steps[i].Alone = p.working(step) == 1 && !p.request.Dry && (p.request.Expect == nil || len(steps) > 1)
	}
	return steps
}

// joined tells of each statement whether it belongs with the one before, by a BEGIN or in a rebuild.
func (p *Plan) joined() []bool {
	joined := make([]bool, len(p.statements))
	var begun, worked bool
	for i := range p.statements {
		statement := &p.statements[i]
		switch {
		case statement.Boundary == engine.Commit:
			begun = false
			worked = false
		case statement.Boundary == engine.Begin:
			begun = true
		case statement.Works():
			joined[i] = worked
			worked = begun
		}
	}
	ends := map[int]int{}
	for _, rebuild := range p.rebuilds {
		ends[rebuild.From] = max(ends[rebuild.From], rebuild.To)
	}
	until := 0
	for i := range joined {
		joined[i] = joined[i] || i < until
		until = max(until, ends[i])
	}
	return joined
}

// A Forecast is what is known of the reach of a stepwise call before any of it has run.
type Forecast struct {
	// Reached has a table for each time that all its rows are changed or removed.
	Reached []*engine.Table
	// Unbounded is true if a statement has no WHERE, and Uncertain if other rows may change besides.
	Unbounded, Uncertain bool
	// Uncountable, if set, is why the engine will not be able to count them.
	Uncountable string
}

// Forecast looks at the script on the catalog as it is before the first step.
func (p *Plan) Forecast(e *Exposure) Forecast {
	var forecast Forecast
	for i := range p.statements {
		if p.Rebuilds(i) {
			forecast.Uncertain = true
			continue
		}
		for _, statement := range p.statements[i].WithParts() {
			forecast.add(e, statement)
		}
	}
	return forecast
}

func (f *Forecast) add(e *Exposure, statement *engine.Statement) {
	f.Unbounded = f.Unbounded || statement.Unbounded
	f.Uncertain = f.Uncertain || statement.Opaque || statement.Does(engine.Insert, engine.Update, engine.Delete, engine.RenameTable)
	if f.Uncountable == "" {
		f.Uncountable = statement.Uncountable
	}
	if statement.Erases || statement.Unbounded {
		f.Reached = slices.Concat(f.Reached, e.countable(statement))
	}
}

// countable returns the tables that a statement writes, as far as they exist and their rows may be counted.
func (e *Exposure) countable(statement *engine.Statement) []*engine.Table {
	var tables []*engine.Table
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		if e.writesVisible(ref) && table.Kind == "" && !table.Unlisted {
			tables = append(tables, table)
		}
	}
	return tables
}

// Ceiling returns the most existing rows that the steps may change together.
func (p *Plan) Ceiling() int64 {
	if p.request.Expect != nil {
		return *p.request.Expect
	}
	return p.rules.MaxAffected
}

// CheckForecast decides whether a stepwise call may start. rows are those of the tables that it has Reached.
func (p *Plan) CheckForecast(forecast Forecast, rows int64) error {
	var objection string
	switch {
	case rows > p.Ceiling():
		objection = fmt.Sprintf("more than the limit of %d", p.Ceiling())
	case forecast.Unbounded && rows > 0 && p.request.Expect == nil:
		objection = "with no WHERE"
	default:
		return p.rules.CheckCountable(forecast.Uncountable)
	}
	refusal := engine.Errorf(engine.TooManyRows, "the steps change or remove at least %d rows, %s; nothing was changed", rows, objection)
	if forecast.Uncertain {
		return refusal.WithHint("If that is meant, repeat it with expect_rows %d. With stepwise that is a ceiling, and this leaves room for %d rows that cannot be counted beforehand.",
			rows+p.rules.MaxAffected, p.rules.MaxAffected)
	}
	return refusal.WithHint("If that is meant, repeat it with expect_rows %d.", rows)
}

// CheckStep decides whether a step that has changed some existing rows may stand, after those before it have changed others.
func (p *Plan) CheckStep(earlier, own int64) error {
	if earlier+own <= p.Ceiling() {
		return nil
	}
	return engine.Errorf(engine.TooManyRows, "the step would take the call to %d changed or removed rows, more than the limit of %d", earlier+own, p.Ceiling()).
		WithHint("If that is meant, send the rest with expect_rows %d, and more for any later steps.", own)
}

// CheckUnforeseen refuses a step whose reach cannot be counted, in a call to which no person has agreed on those terms.
func (p *Plan) CheckUnforeseen(uncountable string) error {
	if err := p.rules.CheckCountable(uncountable); err != nil || uncountable == "" {
		return err
	}
	return engine.Errorf(engine.StatementRefused, "the rows that the step would change cannot be counted, since %s", uncountable).
		WithHint("Send that statement alone, so that a person can be asked.")
}
