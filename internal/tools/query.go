package tools

import (
	"context"
	"fmt"

	"sqlward/internal/chart"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
	"sqlward/internal/warn"
)

// QueryName is that of the tool which runs an agent's own reads.
const QueryName = "query"

// Query runs one read, and gives a page of its rows.
type Query struct {
	SQL        string
	Parameters gateway.Parameters
	Page       gateway.PageRequest
	// Chart, if set, adds a PNG.
	Chart chart.Kind

	// isSaved is true of the owner's SQL. It gets no warnings, which would show values that its caller may have no way to ask for.
	isSaved bool
}

// Declare implements Request.
func (q *Query) Declare(dialect Dialect) Declaration {
	return Declaration{
		Name:        QueryName,
		Brief:       true,
		Description: "Run one read-only " + dialect.Name + " statement. If has_more, repeat with offset=next_offset.",
		Arguments: []Argument{
			sqlArgument(&q.SQL),
			parametersArgument(&q.Parameters.JSON, dialect),
			count("limit", &q.Page.Limit),
			count("offset", &q.Page.Offset),
			formatArgument(&q.Page.Format),
			flag("explain", &q.Page.Explain).described("Also give the plan"),
			choice("chart", chart.Kinds, &q.Chart).described("Plot column 1 against the rest"),
		},
	}
}

// Subject implements Request.
func (q *Query) Subject() gateway.Subject { return gateway.Subject{SQL: q.SQL} }

// Run implements Request.
func (q *Query) Run(ctx context.Context, call *Call) (*result.Finished, error) {
	query, err := call.Parse(ctx, q.SQL, q.Parameters)
	if err != nil {
		return nil, err
	}
	page, table, err := q.read(ctx, call, query)
	if err != nil {
		return nil, err
	}
	outcome := call.Outcome()
	if query.Unordered() {
		outcome.PagingNote = "No ORDER BY: pages may overlap."
	}
	if table == nil {
		return finish(call, page, outcome)
	}
	return q.finishWithChart(call, page, outcome, table)
}

// read gives a table only if a chart is asked for.
func (q *Query) read(ctx context.Context, call *Call, query *gateway.Query) (page *result.Page, table *chart.Table, err error) {
	request := q.Page
	if q.Chart != "" {
		request.Head = &gateway.Head{Rows: chart.MaxRows, NewSink: func(rows int) engine.Sink {
			table = chart.NewTable(rows)
			return table
		}}
	}
	var review *warn.Review
	err = call.Use(ctx, gateway.AnyCatalog, func(s *gateway.Session) (err error) {
		review, request.Watcher = nil, nil
		if !q.isSaved && request.Offset == 0 {
			review = warn.Prepare(call.Call, s.Exposure, query)
		}
		if review != nil {
			request.Watcher = review
		}
		page, err = s.Page(ctx, query, request)
		return err
	})
	if err == nil && review != nil {
		call.Warnings = review.Judge(ctx, page.MayContinue(call.Outcome()))
	}
	return page, table, err
}

// finishWithChart gives the page even if the result cannot be charted.
func (q *Query) finishWithChart(call *Call, page *result.Page, outcome result.Outcome, table *chart.Table) (*result.Finished, error) {
	picture, err := table.Draw(q.Chart, chart.PNG)
	if err != nil {
		outcome.Notes = append(outcome.Notes, "No chart: "+err.Error()+".")
		return finish(call, page, outcome)
	}
	outcome.Notes = append(outcome.Notes, picture.Notes...)
	if picture.Whole && (q.Page.Offset > 0 || page.MayContinue(outcome)) {
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("The chart shows all %d rows.", picture.Rows))
	}
	finished, err := finish(call, page, outcome)
	if err != nil {
		return nil, err
	}
	finished.Picture = picture.Data
	call.Rows = max(call.Rows, picture.Rows)
	return finished, nil
}

// finish makes a page the result of a call.
func finish(call *Call, page *result.Page, outcome result.Outcome) (*result.Finished, error) {
	finished, err := page.Finish(outcome)
	if err != nil {
		return nil, err
	}
	call.Rows = finished.RowCount
	return finished, nil
}
