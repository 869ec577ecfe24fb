package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
	"sqlward/internal/policy"
)

// TakesAdvice is false of an engine on which a new index would seldom make a query faster.
func (m *Monitor) TakesAdvice() bool { return m.forms.Indexing != nil }

// HashJoins is that of the engine's Indexing.
func (m *Monitor) HashJoins() bool { return m.forms.Indexing.HashJoins }

// BuildingNote is what should be known before an index is built, or "".
func (m *Monitor) BuildingNote() string { return m.forms.Indexing.Advice }

// CreateIndexSQL returns "" for an index that the engine cannot have, or whose SQL would name a hidden part of its table.
func (m *Monitor) CreateIndexSQL(index engine.NewIndex) string {
	isHidden := func(part *engine.Table) bool { return part.Part && !m.Exposure.Visible(part) }
	if slices.ContainsFunc(m.Scope.Catalog.Descendants(index.Table), isHidden) {
		return ""
	}
	return m.forms.Indexing.Create(index, m.Scope.Catalog)
}

// Sizes is Session.Sizes. A table whose size cannot be told has none.
func (m *Monitor) Sizes(ctx context.Context, tables []*engine.Table) (sizes Sizes) {
	_ = m.call.Use(ctx, AnyCatalog, func(s *Session) (err error) {
		s.Exposure = m.Exposure
		sizes, err = s.Sizes(ctx, tables)
		return err
	})
	return sizes
}

// ViewSQL returns a view's query, or "" if the caller may not see it.
func (m *Monitor) ViewSQL(ctx context.Context, view *engine.Table) (sql string) {
	_ = m.call.Use(ctx, AnyCatalog, func(s *Session) error {
		logic, err := s.conn().Logic(ctx, view, m.Scope.Catalog)
		if err == nil {
			sql = m.Exposure.VisibleLogic(view, logic).Query
		}
		return err
	})
	return sql
}

// IndexNames holds the names that are taken, in lower case.
type IndexNames map[string]bool

// NewNames takes those of some indexes and of the visible tables. To avoid a hidden one would give it away.
func (m *Monitor) NewNames(indexes []engine.StoredIndex) IndexNames {
	names := IndexNames{}
	for _, index := range indexes {
		names[strings.ToLower(index.Name)] = true
	}
	for _, table := range m.Scope.Tables {
		names[strings.ToLower(table.Name)] = true
	}
	return names
}

// maxIndexName leaves room for a number within the 63 bytes of the strictest engine.
const maxIndexName = 55

var notInName = lazy.Regexp(`[^a-z0-9]+`)

// For takes a new name, which needs no quotes.
func (names IndexNames) For(index engine.NewIndex) string {
	words := []string{"ix", index.Table.Name}
	for _, key := range index.Keys {
		words = append(words, key.Function, key.Column)
		if key.Descends {
			words = append(words, "desc")
		}
		if key.Serves&engine.ByPrefix != 0 {
			words = append(words, "like")
		}
	}
	stem := notInName().ReplaceAllString(strings.ToLower(strings.Join(words, "_")), "_")
	stem = strings.TrimSuffix(stem[:min(len(stem), maxIndexName)], "_")
	name := stem
	for number := 2; names[name]; number++ {
		name = stem + "_" + strconv.Itoa(number)
	}
	names[name] = true
	return name
}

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
			failure.In(i, len(statements)).At(0)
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
	sought.SQL = asQuery(sought.SQL, given.statement, g.db.info.Syntax)
	probe := Probe{SQL: sought.SQL, Values: sought.Values}
	anyValues := len(sought.Values) < len(given.statement.Placeholders)
	if anyValues {
		sought.SQL = withUsualPage(sought.SQL, g.db.info.Syntax)
		probe = Probe{SQL: sought.SQL, Values: make([]engine.Value, len(given.statement.Placeholders))}
	}
	sql, params := probe.inDialect(g.db.info.Syntax)
	statements, err := g.inspect(ctx, sql)
	if err != nil {
		return nil, err
	}
	statement, err := policy.ReadOnly.SingleRead(sql, statements)
	if err != nil || !statement.Plannable {
		return nil, engine.Errorf(engine.StatementRefused, "%s is refused: advice is for a query, an UPDATE or a DELETE", cmp.Or(given.statement.Verb, "the statement"))
	}
	query := &Query{call: &Call{Gateway: g}, sql: sql, statement: statement, params: params}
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
func asQuery(sql string, statement *engine.Statement, syntax sqltext.Syntax) string {
	if statement.Effect != engine.ChangesRows {
		query, lock := syntax.Terms(sql, sqltext.Span{End: len(sql)}).Cut("for")
		if len(query) > 0 && lock.At(1).IsAny("update", "share", "no", "key") {
			return query.Span().Of(sql)
		}
		return sql
	}
	switch clauses := syntax.Clauses(sql); {
	case clauses.Verb == "insert" && clauses.Query != nil:
		return clauses.Text(clauses.With) + clauses.Text(clauses.Query)
	case clauses.Verb == "update" || clauses.Verb == "delete":
		return clauses.SelectMatched("*") + " " + clauses.Text(clauses.Order)
	default:
		return sql
	}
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

// A Trial is a query with some indexes that are not there.
type Trial struct {
	Sought  *Sought
	Indexes []engine.NewIndex
}

// Forecast asks the planner about each trial, or gives a gap. One whose plan may not be shown counts as failed.
func (m *Monitor) Forecast(ctx context.Context, trials []Trial) (forecasts engine.Reading[engine.Forecast], err error) {
	if m.forms.Indexing.Forecast == nil {
		forecasts.Miss(engine.Gap{Why: "This planner cannot be asked about an index that is not there."})
		return forecasts, nil
	}
	asked := make([]engine.Trial, len(trials))
	for i, trial := range trials {
		asked[i] = engine.Trial{Read: trial.Sought.read, Indexes: trial.Indexes}
	}
	err = m.call.Use(ctx, AnyCatalog, func(s *Session) (err error) {
		forecasts, err = s.conn().Monitor().Indexing.Forecast(ctx, asked)
		if errors.Is(err, engine.ErrStale) {
			return schemaKeepsChanging() // the queries were judged on the old one
		}
		return err
	})
	for i := range forecasts.Items {
		if trials[i].Sought.opaque {
			forecasts.Items[i] = engine.Forecast{Failed: true}
		}
	}
	return forecasts, err
}
