// Package advise finds the few indexes that would do most for some queries.
//
// A query's outline tells how it picks each table's rows, and a sample how many it picks. Candidates follow from both.
// They are priced by the engine's planner where that gives costs, and otherwise by the model in cost.go.
package advise

import (
	"context"
	"errors"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/explore"
	"sqlward/internal/gateway"
)

// A Query is one of a workload.
type Query struct {
	*gateway.Sought
	// Time, if set, is what the database has spent on it, and so its weight. Otherwise its cost is.
	Time time.Duration
}

// Method is how the costs of some advice were found.
type Method uint8

// The methods.
const (
	// ByModel counts the rows that would be read, and takes it that the planner will choose well.
	ByModel Method = iota
	// ByPlans counts them for the indexes that the planner says it would use.
	ByPlans
	// ByPlanner has the planner's own costs.
	ByPlanner
)

// Advice has the index that does most first.
type Advice struct {
	Indexes []Index
	Method  Method
	// Gaps tell why the planner was not asked.
	Gaps []engine.Gap
	// Hindrances are sentences on conditions that no index can serve as they are written.
	Hindrances []string
	// Unread counts the queries that could not be followed, or that join too many tables.
	Unread int
	// Hurried is true if there was no time to weigh every candidate.
	Hurried bool
}

// An Index is one to build.
type Index struct {
	SQL string
	// Helps holds the places of some queries. Before is their cost without any of the advice, and After with all of it.
	Helps         []int
	Before, After float64
	// Checked is true if the planner would use it.
	Checked bool
}

// An advisor works on one workload.
type advisor struct {
	*gateway.Monitor
	explorer   *explore.Explorer
	statements []*statement
	tables     []*table
	views      map[*engine.Table]string
	names      gateway.IndexNames
	advice     Advice
}

// Advise gives at most so many indexes.
func Advise(ctx context.Context, call *gateway.Call, monitor *gateway.Monitor, workload []Query, most int) (*Advice, error) {
	a := &advisor{Monitor: monitor, explorer: explore.New(call, monitor.Exposure), views: map[*engine.Table]string{}}
	for place, query := range workload {
		if s := a.read(ctx, query); s != nil {
			s.place = place
			a.statements = append(a.statements, s)
		} else {
			a.advice.Unread++
		}
	}
	if err := a.learnTables(ctx); err != nil {
		return nil, err
	}
	moves := a.candidates()
	a.noteHindrances()
	if len(moves) == 0 {
		return &a.advice, nil
	}
	prices, err := a.startPricing(ctx)
	if err != nil {
		return nil, err
	}
	// The reply needs time too.
	deadline, _ := ctx.Deadline()
	bounded, cancel := context.WithTimeout(ctx, time.Until(deadline)*3/4)
	defer cancel()
	chosen, err := prices.search(bounded, moves, most)
	a.advice.Hurried = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	if err != nil && !a.advice.Hurried {
		return nil, err
	}
	for _, index := range chosen {
		a.advice.Indexes = append(a.advice.Indexes, prices.describe(index, chosen))
	}
	return &a.advice, nil
}
