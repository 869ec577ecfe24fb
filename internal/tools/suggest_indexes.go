package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"sqlward/internal/advise"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
	"sqlward/internal/written"
)

// SuggestIndexesName is that of the tool which tells which indexes to build.
const SuggestIndexesName = "suggest_indexes"

const (
	usualIndexes, mostIndexes = 5, 30
	// maxWorkload bounds the statements of one call.
	maxWorkload = 100
	// shownHelped is how many of the database's statements are shown with an index.
	shownHelped = 2
	// namedSkips is how many of the costliest are missed if they are passed over.
	namedSkips = 5
)

// SuggestIndexes weighs indexes for some statements, or for the database's costliest.
type SuggestIndexes struct {
	SQL        string
	Parameters gateway.Parameters
	Limit      int
}

// Suggested has the index that does most first.
type Suggested struct {
	Indexes   []suggestedIndex `json:"indexes"`
	ElapsedMS float64          `json:"elapsed_ms"`
	Notes     []string         `json:"notes,omitempty"`
}

type suggestedIndex struct {
	SQL        string  `json:"sql"`
	CostBefore float64 `json:"cost_before"`
	CostAfter  float64 `json:"cost_after"`
	Unchecked  bool    `json:"unchecked,omitempty"`
	// Helps counts the caller's statements from 1, and Statements shows the database's.
	Helps      []int    `json:"helps,omitempty"`
	Statements []string `json:"statements,omitempty"`
}

// Text implements Result.
func (s *Suggested) Text() []byte { return result.Marshal(s) }

// Declare implements Request.
func (t *SuggestIndexes) Declare(dialect Dialect) Declaration {
	query := sqlArgument(&t.SQL).described("One or several; by default the database's costliest")
	query.Required = false
	return Declaration{
		Name:        SuggestIndexesName,
		Description: "The fewest indexes that would speed up queries. It builds none.",
		Arguments:   []Argument{query, parametersArgument(&t.Parameters.JSON, dialect), count("limit", &t.Limit)},
	}
}

// Subject implements Request.
func (t *SuggestIndexes) Subject() gateway.Subject { return gateway.Subject{SQL: t.SQL} }

// Run implements Request.
func (t *SuggestIndexes) Run(ctx context.Context, call *Call) (*Suggested, error) {
	monitor, err := call.Monitor(ctx)
	if err != nil {
		return nil, err
	}
	if !monitor.TakesAdvice() {
		return nil, engine.Errorf(engine.InvalidArgument, "%s reads by scanning, so there is no advice on indexes", call.Gateway.Info().Dialect).
			WithHint("Select fewer columns, and filter on those by which the data is sorted or partitioned.")
	}
	w, err := t.workload(ctx, monitor)
	if err != nil {
		return nil, err
	}
	most := min(cmp.Or(t.Limit, usualIndexes), mostIndexes)
	advice, err := advise.Advise(ctx, call.Call, monitor, w.queries, most)
	if err != nil {
		return nil, err
	}
	s := &Suggested{Indexes: []suggestedIndex{}, Notes: slices.Concat(call.Notes, w.notes, adviceNotes(advice, monitor))}
	for _, index := range advice.Indexes {
		s.Indexes = append(s.Indexes, w.describe(index))
	}
	if len(s.Indexes) == most {
		s.Notes = append(s.Notes, "A higher limit may give more.")
	}
	s.ElapsedMS = result.Milliseconds(call.Elapsed())
	for len(s.Text()) > call.Gateway.MaxBytes() && s.shorten() {
		continue
	}
	call.Rows = len(s.Indexes)
	return s, nil
}

// shorten gives up the least needed part, and reports whether there was one. SQL is never cut.
func (s *Suggested) shorten() bool {
	hasStatements := func(index suggestedIndex) bool { return index.Statements != nil }
	switch at := slices.IndexFunc(s.Indexes, hasStatements); {
	case at >= 0:
		s.Indexes[at].Statements = nil
	case len(s.Notes) > 1:
		s.Notes = s.Notes[:len(s.Notes)-1]
	case len(s.Indexes) > 0:
		s.Indexes = s.Indexes[:len(s.Indexes)-1]
		s.Notes = []string{"Cut to the byte budget: indexes are missing."}
	default:
		return false
	}
	return true
}

// A workload is what advice is sought for.
type workload struct {
	queries []advise.Query
	// shown holds each as the caller may see it, if they are the database's.
	shown []string
	notes []string
}

func (t *SuggestIndexes) workload(ctx context.Context, monitor *gateway.Monitor) (*workload, error) {
	if strings.TrimSpace(t.SQL) == "" {
		return costliest(ctx, monitor)
	}
	all, err := monitor.Seek(ctx, t.SQL, t.Parameters, maxWorkload)
	w := &workload{}
	for _, sought := range all {
		w.queries = append(w.queries, advise.Query{Sought: sought})
	}
	return w, err
}

// costliest passes over a statement that the guard or the planner does not take, such as an INSERT of values.
func costliest(ctx context.Context, monitor *gateway.Monitor) (*workload, error) {
	reading, err := monitor.Workload(ctx)
	if errors.Is(err, gateway.ErrNoGauge) {
		return nil, engine.Errorf(engine.InvalidArgument, "this database keeps no record of its statements").WithHint("Give a query.")
	}
	if err != nil {
		return nil, err
	}
	w := &workload{notes: gapNotes(reading.Gaps)}
	for place, costly := range reading.Items {
		sought, err := monitor.SeekCostly(ctx, costly)
		switch {
		case err == nil:
			w.queries = append(w.queries, advise.Query{Sought: sought, Time: costly.Time})
			w.shown = append(w.shown, costly.Statement.Text)
		case place < namedSkips && strings.Contains(strings.ToLower(costly.Statement.Text), " where "):
			w.notes = append(w.notes, "This could not be weighed: "+result.Shorten(costly.Statement.Text, 100))
		}
	}
	if len(w.queries) == 0 {
		return nil, engine.Errorf(engine.InvalidArgument, "no query of this database's is on record").WithHint("%s", strings.Join(append(w.notes, "Give a query."), " "))
	}
	w.notes = append(w.notes, fmt.Sprintf("Weighed over the %s that took most time, for any values.", written.Count(len(w.queries), "statement")))
	return w, ctx.Err()
}

func (w *workload) describe(index advise.Index) suggestedIndex {
	shown := suggestedIndex{SQL: index.SQL, CostBefore: math.Ceil(index.Before), CostAfter: math.Ceil(index.After), Unchecked: !index.Checked}
	for _, place := range index.Helps {
		switch {
		case w.shown == nil && len(w.queries) > 1:
			shown.Helps = append(shown.Helps, place+1)
		case w.shown != nil && len(shown.Statements) < shownHelped:
			shown.Statements = append(shown.Statements, result.Shorten(w.shown[place], 200))
		}
	}
	return shown
}

func adviceNotes(advice *advise.Advice, monitor *gateway.Monitor) (notes []string) {
	switch {
	case len(advice.Indexes) == 0 && !advice.Hurried:
		notes = append(notes, "No new b-tree index would help at the tables' present sizes.")
	case advice.Method == advise.ByModel:
		notes = append(notes, strings.Join(append([]string{"Costs are rows read, as estimated from a sample."}, gapNotes(advice.Gaps)...), " "))
	case advice.Method == advise.ByPlans:
		notes = append(notes, "The planner would use these. Costs are rows read, as estimated from a sample.")
	}
	if note := monitor.BuildingNote(); note != "" && len(advice.Indexes) > 0 {
		notes = append(notes, note)
	}
	if advice.Hurried {
		notes = append(notes, "There was no time to weigh every index. Give fewer queries.")
	}
	if advice.Unread > 0 {
		notes = append(notes, written.Count(advice.Unread, "statement")+" could not be weighed.")
	}
	return append(notes, advice.Hindrances[:min(len(advice.Hindrances), 5)]...)
}

func gapNotes(gaps []engine.Gap) (notes []string) {
	for _, gap := range gaps {
		if gap.SQL != "" {
			gap.Why += " The owner can run: " + gap.SQL + "."
		}
		notes = append(notes, gap.Why)
	}
	return notes
}
