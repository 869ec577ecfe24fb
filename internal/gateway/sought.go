package gateway

import (
	"context"
	"errors"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A Sought is a query that indexes are sought for. It has passed the guard, and the database can plan it.
type Sought struct {
	// SQL has its placeholders numbered, and Values is nil if they stand for any.
	SQL    string
	Values []engine.Value

	read engine.Read
	// opaque is true if its plan would tell of something hidden.
	opaque bool
}

// Seek takes a script of queries, and of changes to rows, which count as the queries that find their rows. None of them is run.
// With no parameters, its placeholders stand for any value.
func (m *Monitor) Seek(ctx context.Context, sql string, parameters Parameters, most int) ([]*Sought, error) {
	g := m.call.Gateway
	statements, err := g.inspect(ctx, sql)
	if err != nil {
		return nil, err
	}
	if len(statements) == 0 || len(statements) > most {
		return nil, engine.Errorf(engine.InvalidArgument, "query must hold 1 to %d statements", most)
	}
	values := make([][]engine.Value, len(statements))
	if len(parameters.JSON) > 0 {
		if values, err = bind(statements, parameters, g.db.info.Placeholders); err != nil {
			return nil, err
		}
	}
	all := make([]*Sought, len(statements))
	for i := range statements {
		query := &Query{sql: sql, statement: &statements[i], params: values[i]}
		all[i], err = m.seek(ctx, query)
		if failure, ok := errors.AsType[*engine.Error](err); ok {
			err = failure.In(i, len(statements)).At(0)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// SeekCostly is Seek for one of the database's own statements.
func (m *Monitor) SeekCostly(ctx context.Context, costly Costly) (*Sought, error) {
	all, err := m.Seek(ctx, costly.sql, Parameters{}, 1)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func (m *Monitor) seek(ctx context.Context, given *Query) (*Sought, error) {
	g := m.call.Gateway
	sought := &Sought{}
	sought.SQL, sought.Values = given.Numbered()
	sought.SQL = asQuery(sought.SQL, g.db.info.Syntax)
	probe := Probe{SQL: sought.SQL, Values: sought.Values}
	anyValues := len(sought.Values) < len(given.statement.Placeholders)
	if anyValues {
		sought.SQL = withUsualPage(sought.SQL, g.db.info.Syntax)
		probe = Probe{SQL: sought.SQL, Values: make([]engine.Value, len(given.statement.Placeholders))}
	}
	query, err := g.parseOwn(ctx, probe)
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Code == engine.StatementRefused || err == nil && !query.IsSelect() {
		return nil, engine.Errorf(engine.StatementRefused, "this %s cannot be weighed", given.statement.Verb).
			WithHint("Give a query, or a plain UPDATE or DELETE.")
	}
	if err != nil {
		return nil, err
	}
	return sought, m.call.Use(ctx, AnyCatalog, func(s *Session) error {
		r, err := s.admit(query)
		if err != nil {
			return err
		}
		sought.read, _ = r.granted(r.grant.Edits, nil)
		sought.read.AnyValues = anyValues
		plan, err := r.conn.Plan(ctx, sought.read)
		if failure, ok := errors.AsType[*engine.Error](err); ok {
			r.grant.Clarify(failure)
		}
		sought.opaque = !r.grant.MayShowPlan(plan)
		return err
	})
}

// asQuery returns the query by which a statement finds its rows.
func asQuery(sql string, syntax sqltext.Syntax) string {
	sql = withoutLocks(sql, syntax)
	if _, verb := syntax.Terms(sql, sqltext.Span{End: len(sql)}).Cut("select", "insert", "update", "delete"); len(verb) == 0 || verb[0].Is("select") {
		return sql
	}
	switch clauses := syntax.Clauses(sql); {
	case clauses.Verb == "insert" && clauses.Query != nil:
		return clauses.Text(clauses.With) + clauses.Text(clauses.Query)
	case (clauses.Verb == "update" || clauses.Verb == "delete") && len(clauses.Tables) > 0:
		return clauses.SelectMatched("*") + " " + clauses.Text(clauses.Order)
	default:
		return sql
	}
}

// withoutLocks leaves out each FOR UPDATE and its like, however deep.
func withoutLocks(sql string, syntax sqltext.Syntax) string {
	whole := sqltext.Span{End: len(sql)}
	terms := syntax.Terms(sql, whole)
	var edits []sqltext.Edit
	for i, term := range terms {
		if term.Is("for") && terms.At(i+1).IsAny("update", "share", "no", "key") || term.Is("lock") && terms.At(i+1).Is("in") && terms.At(i+2).Is("share") {
			clause, _ := terms[i:].Cut("limit", "offset", "fetch", "returning")
			edits = append(edits, sqltext.Edit{Span: clause.Span()})
		}
	}
	return sqltext.Apply(sql, whole, edits).SQL
}

// withUsualPage puts numbers for the placeholders of LIMIT and OFFSET, with which a planner would reckon on a tenth of all rows.
func withUsualPage(sql string, syntax sqltext.Syntax) string {
	whole := sqltext.Span{End: len(sql)}
	terms := syntax.Terms(sql, whole)
	var edits []sqltext.Edit
	for i, term := range terms {
		number := map[string]string{"limit": "20", "first": "20", "next": "20", "offset": "0"}[strings.ToLower(terms.At(i-1).Text)]
		if term.Kind == sqltext.Placeholder && number != "" {
			edits = append(edits, sqltext.Edit{Span: term.Span, Text: number})
		}
	}
	return sqltext.Apply(sql, whole, edits).SQL
}
