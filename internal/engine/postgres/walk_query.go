package postgres

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

func (w *walker) setWhole(whole bool) (restore func()) {
	before := w.whole
	w.whole = whole
	return func() { w.whole = before }
}

func (w *walker) query(query *ast.SelectStmt) {
	if query.WithClause != nil {
		defer w.with(query.WithClause)()
	}
	outerStars, wasDefining := w.stars, w.defining
	defer func() { w.stars, w.defining = outerStars, wasDefining }()
	w.stars = nil
	w.defining = false
	whole := false
	for _, target := range query.TargetList {
		star := target.GetResTarget().GetVal().GetColumnRef()
		if isStar(target) && !w.claimStar(star, query.FromClause) {
			whole = whole || len(star.Fields) == 1
		}
	}
	defer w.setWhole(whole)()
	w.children(reflect.ValueOf(query).Elem())
}

// claimStar ties a star to the one table of the FROM clause that it stands for, if there is one.
func (w *walker) claimStar(star *ast.ColumnRef, from []*ast.Node) bool {
	var table *ast.RangeVar
	switch {
	case star.Location < 0: // TABLE t
	case len(star.Fields) == 1 && len(from) == 1:
		table = from[0].GetRangeVar()
	case len(star.Fields) == 2:
		table = findAlias(from, star.Fields[0].GetString_().GetSval())
	}
	if table == nil {
		return false
	}
	if w.stars == nil {
		w.stars = map[*ast.RangeVar][]*ast.ColumnRef{}
	}
	w.stars[table] = append(w.stars[table], star)
	return true
}

func findAlias(from []*ast.Node, name string) *ast.RangeVar {
	for _, item := range from {
		if table := item.GetRangeVar(); table != nil && alias(table) == name {
			return table
		}
		if join := item.GetJoinExpr(); join != nil && join.Alias == nil {
			if table := findAlias([]*ast.Node{join.Larg, join.Rarg}, name); table != nil {
				return table
			}
		}
	}
	return nil
}

func tableName(table *ast.RangeVar) engine.Name {
	return engine.Name{Schema: table.Schemaname, Name: table.Relname}
}

func alias(table *ast.RangeVar) string { return cmp.Or(table.Alias.GetAliasname(), table.Relname) }

// with brings a WITH's names into scope: all at once if it is RECURSIVE, and otherwise each after its own query.
func (w *walker) with(with *ast.WithClause) (leave func()) {
	if w.ctes == nil {
		w.ctes = map[string]int{}
	}
	scope := func(ctes []*ast.Node, change int) {
		for _, cte := range ctes {
			w.ctes[cte.GetCommonTableExpr().Ctename] += change
		}
	}
	if with.Recursive {
		scope(with.Ctes, 1)
	}
	for i, node := range with.Ctes {
		if cte := node.GetCommonTableExpr(); cte.Ctequery.GetSelectStmt() != nil {
			w.visit(cte)
		} else {
			w.change(cte.Ctequery)
		}
		if !with.Recursive {
			scope(with.Ctes[i:i+1], 1)
		}
	}
	return func() { scope(with.Ctes, -1) }
}

func (w *walker) table(table *ast.RangeVar) {
	sample := w.sample
	w.sample = nil
	name := tableName(table)
	written := table == w.written
	isCTE := name.Schema == "" && w.ctes[name.Name] > 0
	isBeingCreated := w.defining && name == w.stmt.Creates
	if !written && (isCTE || isBeingCreated) {
		return
	}
	ref := engine.TableRef{
		Name:         name,
		Written:      written,
		Attached:     w.defining && !written,
		Start:        int(table.Location),
		Alias:        alias(table),
		Whole:        w.whole || len(table.Alias.GetColnames()) > 0,
		Substitution: func() (engine.Substitution, bool) { return w.locate(table, sample), true },
	}
	if table == w.constraint.GetPktable() {
		ref.Referenced = true
		for _, column := range w.constraint.PkAttrs {
			ref.Key = append(ref.Key, column.GetString_().GetSval())
		}
	}
	for _, star := range w.stars[table] {
		ref.Stars = append(ref.Stars, w.starSpan(star))
	}
	w.stmt.Tables = append(w.stmt.Tables, ref)
}

func (w *walker) column(column *ast.ColumnRef) {
	for _, claimed := range w.stars {
		if slices.Contains(claimed, column) {
			return
		}
	}
	fields := column.Fields
	ref := engine.ColumnRef{Name: "*", Start: int(column.Location)}
	if name := fields[len(fields)-1].GetString_(); name != nil {
		ref.Name = name.Sval
	}
	if len(fields) > 1 {
		ref.Table = fields[len(fields)-2].GetString_().GetSval()
	}
	if len(fields) > 2 {
		ref.Schema = sqltext.Span{Start: int(column.Location), End: int(column.Location)}
		for range len(fields) - 2 {
			ref.Schema.End = Syntax.Next(w.sql, w.identifierEnd(ref.Schema.End)).End
		}
	}
	w.stmt.Columns = append(w.stmt.Columns, ref)
}

func isStar(target *ast.Node) bool {
	fields := target.GetResTarget().GetVal().GetColumnRef().GetFields()
	return len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil
}
