package policy

import (
	"slices"
	"strings"
	"sync"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// narrow edits a statement so that it reaches no hidden column or row. It replaces each table through which it could
// by a subquery of what is visible, after which stars, whole-row values and natural joins are safe.
// If only a star could, it spells out the star instead, since a subquery has no rowid and no primary key to group by.
func (g *Grant) narrow(statement *engine.Statement) error {
	e := g.exposure
	var replaced []engine.TableRef
	mentioned := sync.OnceValue(func() *mentions { return e.mentionsIn(statement) })
	for _, ref := range statement.Tables {
		table := e.Catalog.Table(ref.Name)
		if ref.Written || ref.Attached {
			continue // AdmitWrite makes sure that it is whole, or confines the statement
		}
		// A mention that has no substitution reads no rows.
		fenced := e.needsFence(table) && ref.Substitution != nil
		switch {
		case ref.ColumnList != nil && e.hidesColumnOf(table):
			g.Edits = append(g.Edits, e.narrowedList(ref.ColumnList, table))
		case fenced, e.redacted(table), !e.Whole(table) && e.couldReachHidden(mentioned(), ref, table):
			if err := g.replaceTable(statement, ref, table, fenced); err != nil {
				return err
			}
			replaced = append(replaced, ref)
		case !e.Whole(table):
			for _, star := range ref.Stars {
				g.Edits = append(g.Edits, sqltext.Edit{Span: star, Text: " " + e.columnList(table, e.syntax.Quote(ref.Alias)+".")})
			}
		}
	}
	g.steer(statement, replaced)
	return g.dropSchemaQualifiers(statement, replaced)
}

// narrowedList returns the edit that keeps a list to a table's visible columns. Its fence keeps the agent's conditions from the others.
func (e *Exposure) narrowedList(list *engine.ColumnList, table *engine.Table) sqltext.Edit {
	query := list.Query(engine.ShownColumns{
		Table:   table,
		Names:   e.visibleColumnNames(table),
		WithKey: len(table.PrimaryKey) > 0 && e.ColumnsVisible(table, table.PrimaryKey...),
	})
	return sqltext.Edit{Span: list.Swap.Span, Text: list.Swap.Before + "(" + query + fenceClause + ")" + list.Swap.After}
}

// replaceTable adds the edits that put a subquery in the place of one mention of a table.
func (g *Grant) replaceTable(statement *engine.Statement, ref engine.TableRef, table *engine.Table, fenced bool) error {
	swap, found := locate(ref)
	if !found || !movable(swap.Clause, statement) {
		return g.exposure.cannotUse(statement, table)
	}
	tail := ""
	if fenced {
		tail = fenceClause
		g.Basis.Fenced = true
		g.fences = append(g.fences, fence{view: table, ref: ref, swap: swap})
	}
	g.Edits = append(g.Edits, g.replacement(table, swap, tail))
	if swap.Clause.End > 0 {
		g.Edits = append(g.Edits, sqltext.Edit{Span: swap.Clause})
	}
	return nil
}

// movable reports whether a clause can move into a subquery as it was written: it must hold nothing that needs an edit of its own.
func movable(clause sqltext.Span, statement *engine.Statement) bool {
	within := func(at int) bool { return clause.Start <= at && at < clause.End }
	return !slices.ContainsFunc(statement.Tables, func(ref engine.TableRef) bool { return within(ref.Start) }) &&
		!slices.ContainsFunc(statement.Precautions, func(edit sqltext.Edit) bool { return within(edit.Start) })
}

// dropSchemaQualifiers turns schema.table.column into table.column, since a subquery belongs to no schema.
func (g *Grant) dropSchemaQualifiers(statement *engine.Statement, refs []engine.TableRef) error {
	if len(refs) == 0 {
		return nil
	}
	catalog := g.exposure.Catalog
	replaced := map[string]*engine.Table{}
	for _, ref := range refs {
		replaced[catalog.Fold(ref.Alias)] = catalog.Table(ref.Name)
	}
	shared := engine.NameSet{}
	for _, ref := range statement.Tables {
		if alias := catalog.Fold(ref.Alias); catalog.Table(ref.Name) != replaced[alias] {
			shared[alias] = true
		}
	}
	for _, column := range statement.Columns {
		alias := catalog.Fold(column.Table)
		if column.Schema.End == 0 || replaced[alias] == nil {
			continue
		}
		if shared[alias] {
			return engine.Errorf(engine.StatementRefused, "two tables go by the name %s", column.Table).WithHint("Give each an alias of its own.")
		}
		g.Edits = append(g.Edits, sqltext.Edit{Span: column.Schema})
	}
	return nil
}

func (e *Exposure) cannotUse(statement *engine.Statement, table *engine.Table) error {
	return engine.Errorf(engine.StatementRefused, "this form of %s cannot be used on %s", statement.Verb, e.Display(table)).
		WithHint("Use describe_table, or a plain SELECT.")
}

func locate(ref engine.TableRef) (engine.Substitution, bool) {
	if ref.Substitution == nil {
		return engine.Substitution{}, false
	}
	return ref.Substitution()
}

// mentions holds a statement's column names, folded.
type mentions struct {
	// byQualifier has the bare ones under "".
	byQualifier map[string]engine.NameSet
	// underAnother has each b of an a.b where the two differ. That could be schema.table, and so a whole row.
	underAnother engine.NameSet
}

func (e *Exposure) mentionsIn(statement *engine.Statement) *mentions {
	m := &mentions{byQualifier: map[string]engine.NameSet{}, underAnother: engine.NameSet{}}
	columns := slices.Clip(statement.Columns)
	for _, name := range e.outwardNames(statement) {
		columns = append(columns, engine.ColumnRef{Name: name})
	}
	for _, column := range columns {
		qualifier := e.Catalog.Fold(column.Table)
		name := e.Catalog.Fold(column.Name)
		if m.byQualifier[qualifier] == nil {
			m.byQualifier[qualifier] = engine.NameSet{}
		}
		m.byQualifier[qualifier][name] = true
		if qualifier != "" && qualifier != name {
			m.underAnother[name] = true
		}
	}
	return m
}

// outwardNames returns the names that the views which a statement reads, however deep, may take from the statement's own tables.
func (e *Exposure) outwardNames(statement *engine.Statement) []string {
	var views []*engine.Table
	add := func(table *engine.Table) {
		if table != nil && isDefinedView(table) && !slices.Contains(views, table) {
			views = append(views, table)
		}
	}
	for _, ref := range statement.Tables {
		add(e.Catalog.Table(ref.Name))
	}
	var names []string
	for i := 0; i < len(views); i++ {
		names = append(names, views[i].Definition.Outward...)
		for _, source := range views[i].Definition.Tables {
			add(source)
		}
	}
	return names
}

// couldReachHidden reports whether a statement could read a hidden column of a table, other than by its stars.
// It errs towards true: it ignores scope, and takes an unknown t.name for a function of the whole row.
func (e *Exposure) couldReachHidden(m *mentions, ref engine.TableRef, table *engine.Table) bool {
	alias := e.Catalog.Fold(ref.Alias)
	bare := m.byQualifier[""]
	for name := range m.byQualifier[alias] {
		if e.columnHidden(table, name) || !e.hasColumn(table, name) {
			return true
		}
	}
	for name := range e.tables[table].hiddenColumns {
		if bare[name] {
			return true
		}
	}
	return ref.Whole || m.underAnother[alias] || bare[alias] && !e.hasColumn(table, alias)
}

func (e *Exposure) hasColumn(table *engine.Table, name string) bool {
	same := func(other string) bool { return e.Catalog.Fold(other) == e.Catalog.Fold(name) }
	named := func(c engine.Column) bool { return same(c.Name) || slices.ContainsFunc(c.Aliases, same) }
	return e.Catalog.SystemColumns[e.Catalog.Fold(name)] || slices.ContainsFunc(table.Columns, named)
}

func (e *Exposure) columnList(table *engine.Table, qualifier string) string {
	names := e.visibleColumnNames(table)
	for i, name := range names {
		names[i] = qualifier + e.syntax.Quote(name)
	}
	return strings.Join(names, ", ") + " "
}

// replacement returns the edit that puts a subquery of what is visible of a table in its place. tail follows its FROM.
func (g *Grant) replacement(table *engine.Table, swap engine.Substitution, tail string) sqltext.Edit {
	e := g.exposure
	columns := "* "
	source := swap.Modifier + e.Quote(table)
	if !swap.IsHint {
		source += " " + swap.Clause.Of(g.sql)
	}
	switch {
	case e.redacted(table):
		columns = table.Redaction.Columns + " "
		tail = " WHERE " + table.Redaction.Where
	case !e.Whole(table):
		columns = e.columnList(table, "")
	}
	subquery := "(SELECT " + columns + "FROM " + source + tail + ")"
	if e.Catalog.DropsFilters && strings.HasSuffix(tail, fenceClause) {
		subquery = accompanied(subquery)
	}
	return sqltext.Edit{Span: swap.Span, Text: swap.Before + subquery + swap.After}
}
