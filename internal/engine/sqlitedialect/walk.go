package sqlitedialect

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A walker gathers the facts of one statement.
type walker struct {
	// stmt receives the facts.
	stmt *engine.Statement
	sql  string
	// ctes counts the common table expressions in scope, by folded name.
	ctes map[string]int
	// depth counts the queries that enclose the node at hand.
	depth int
	// stars holds the stars of the select list at hand that no table has claimed.
	stars []*ast.Star
	marks []engine.Mark
}

func (w *walker) walk(node ast.Node) { ast.Walk(node, w.visit) }

// visit returns false when it has dealt with the node's children itself.
func (w *walker) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.SelectStmt:
		w.query(node)
	case *ast.SelectQuery:
		w.core(node)
	case *ast.ResultColumn:
		w.resultColumn(node)
	case *ast.InExpr:
		w.in(node)
	case *ast.FuncCall:
		w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: engine.Name{Name: node.Name.Name}})
		w.walkAll(node.Children()[1:])
	case *ast.Ident:
		w.column(node)
	case *ast.QualifiedRef:
		w.qualifiedColumn(node.Parts)
	case *ast.Star:
		if node.Table != nil && slices.Contains(w.stars, node) {
			w.stmt.Columns = append(w.stmt.Columns, engine.ColumnRef{Table: node.Table.Name, Name: "*"})
		}
	case *ast.BindParam:
		w.marks = append(w.marks, engine.Mark{Span: span(node), Name: node.Raw[1:]})
	case *ast.SetPair:
		for _, column := range node.Columns {
			w.stmt.Assigned = append(w.stmt.Assigned, column.Name)
		}
		w.walk(node.Value)
	default:
		return true
	}
	return false
}

func (w *walker) walkAll(nodes []ast.Node) {
	for _, node := range nodes {
		w.walk(node)
	}
}

func (w *walker) query(node *ast.SelectStmt) {
	w.depth++
	defer func() { w.depth-- }()
	defer w.with(node.With)()
	for _, core := range node.Cores {
		w.walk(core)
	}
}

// with brings a WITH's names into scope. In SQLite each is visible to all the others, RECURSIVE or not.
func (w *walker) with(with *ast.With) (leave func()) {
	if with == nil {
		return func() {}
	}
	w.scope(with, 1)
	for _, cte := range with.CTEs {
		w.stmt.Precautions = append(w.stmt.Precautions, sqltext.Edit{Span: span(cte.Name), Text: cteName(cte.Name.Name)})
		w.walk(cte.Select)
	}
	return func() { w.scope(with, -1) }
}

// cteName returns a name for a common table expression that no table has.
// In a few places SQLite ignores a WITH, and must then find nothing rather than a hidden table of the same name.
func cteName(name string) string { return " " + Syntax.Quote(name+" (CTE)") + " " }

func (w *walker) scope(with *ast.With, change int) {
	if w.ctes == nil {
		w.ctes = map[string]int{}
	}
	for _, cte := range with.CTEs {
		w.ctes[engine.LowerASCII(cte.Name.Name)] += change
	}
}

func (w *walker) core(node *ast.SelectQuery) {
	defer func(outer []*ast.Star) { w.stars = outer }(w.stars)
	w.stars = nil
	for _, column := range node.Columns {
		if star, ok := column.Expr.(*ast.Star); ok {
			w.stars = append(w.stars, star)
		}
	}
	claimed := w.claimStars(node.From)
	w.from(node.From, claimed, slices.ContainsFunc(w.stars, func(star *ast.Star) bool { return star.Table == nil }))
	for _, child := range node.Children() {
		if _, done := child.(*ast.TableRef); !done {
			w.walk(child)
		}
	}
}

// claimStars gives each table the stars that stand for it alone, and takes them out of w.stars.
func (w *walker) claimStars(items []*ast.TableRef) map[*ast.TableRef][]sqltext.Span {
	if w.stars == nil || slices.ContainsFunc(items, func(item *ast.TableRef) bool { return item.List != nil }) {
		return nil
	}
	claimed := map[*ast.TableRef][]sqltext.Span{}
	w.stars = slices.DeleteFunc(w.stars, func(star *ast.Star) bool {
		// SQLite lets two tables share an alias.
		meant := slices.DeleteFunc(slices.Clone(items), func(item *ast.TableRef) bool {
			return star.Table != nil && engine.LowerASCII(alias(item)) != engine.LowerASCII(star.Table.Name)
		})
		if len(meant) == 1 {
			claimed[meant[0]] = append(claimed[meant[0]], span(star))
		}
		return len(meant) == 1
	})
	return claimed
}

func alias(item *ast.TableRef) string {
	switch {
	case item.Alias != nil:
		return item.Alias.Name
	case item.Name != nil:
		return item.Name.Name.Name
	default:
		return ""
	}
}

// from visits the items of a FROM clause. whole is true if all their columns are reached.
func (w *walker) from(items []*ast.TableRef, stars map[*ast.TableRef][]sqltext.Span, whole bool) {
	whole = whole || slices.ContainsFunc(items, func(item *ast.TableRef) bool {
		return item.Join != nil && item.Join.Type&ast.JoinNatural != 0
	})
	for _, item := range items {
		if item.Name != nil {
			w.fromTable(item, stars[item], whole)
		}
		// SQLite makes a subquery with a star of a bracketed join.
		w.from(item.List, nil, true)
		w.walk(item.Select)
		w.walk(item.On)
		for _, arg := range item.Args {
			w.walk(arg)
		}
		for _, name := range item.Using {
			w.stmt.Columns = append(w.stmt.Columns, engine.ColumnRef{Name: name.Name})
		}
	}
}

func (w *walker) fromTable(item *ast.TableRef, stars []sqltext.Span, whole bool) {
	// INDEXED BY reaches every column, since an index on a hidden one would put the rows in its order.
	whole = whole || item.HasArgs || item.IndexedBy != nil
	ref := engine.TableRef{Name: tableName(item.Name), Start: item.Name.Pos(), Alias: alias(item), Stars: stars, Whole: whole}
	if described, pragma := describedByFunction(item); pragma != "" {
		w.stmt.Tables = append(w.stmt.Tables, describedTable(described, pragma, ref.Start, w.locateFunction(item)))
		return
	}
	if storage, searches := searchedStorage(item); searches {
		w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: storage, Start: ref.Start, Whole: true})
		return
	}
	ref.Substitution = func() (engine.Substitution, bool) { return w.locate(item), !item.HasArgs }
	w.table(ref, item.Name, item.Alias == nil)
}

// locate finds the text that must give way if a subquery is put in the table's place.
func (w *walker) locate(item *ast.TableRef) engine.Substitution {
	swap := engine.Substitution{Span: span(item.Name), IsHint: true}
	end := item.Name.End()
	if item.Alias == nil {
		swap.After = " AS " + Syntax.Quote(item.Name.Name.Name) + " "
	} else {
		end = item.Alias.End()
	}
	if item.IndexedBy != nil {
		swap.Clause = sqltext.Span{Start: Syntax.Next(w.sql, end).Start, End: item.IndexedBy.End()}
	} else if item.NotIndexed {
		not := Syntax.Next(w.sql, end)
		swap.Clause = sqltext.Span{Start: not.Start, End: Syntax.Next(w.sql, not.End).End}
	}
	return swap
}

// in handles "x IN table", the one mention of a table outside FROM.
func (w *walker) in(node *ast.InExpr) {
	if name := node.Table; name != nil {
		ref := engine.TableRef{Name: tableName(name), Start: name.Pos(), Alias: name.Name.Name, Whole: true}
		ref.Substitution = func() (engine.Substitution, bool) { return engine.Substitution{Span: span(name)}, !node.HasArgs }
		w.table(ref, name, false)
	}
	for _, child := range node.Children() {
		if _, done := child.(*ast.QualifiedName); !done {
			w.walk(child)
		}
	}
}

// table notes the mention of a table, or renames that of a common table expression.
func (w *walker) table(ref engine.TableRef, name *ast.QualifiedName, needsAlias bool) {
	if ref.Name.Schema != "" || w.ctes[engine.LowerASCII(ref.Name.Name)] == 0 {
		w.stmt.Tables = append(w.stmt.Tables, ref)
		return
	}
	rename := sqltext.Edit{Span: span(name), Text: cteName(ref.Name.Name)}
	if needsAlias {
		rename.Text += "AS " + Syntax.Quote(ref.Name.Name) + " "
	}
	w.stmt.Precautions = append(w.stmt.Precautions, rename)
}

func tableName(name *ast.QualifiedName) engine.Name {
	if name.Schema == nil {
		return engine.Name{Name: name.Name.Name}
	}
	// An empty schema must not pass for none.
	if name.Schema.Name == "" {
		return engine.Name{Schema: `""`, Name: name.Name.Name}
	}
	return engine.Name{Schema: name.Schema.Name, Name: name.Name.Name}
}

// column requotes a double-quoted name, which SQLite would take for a string if it matched no column.
func (w *walker) column(name *ast.Ident) {
	w.stmt.Columns = append(w.stmt.Columns, engine.ColumnRef{Name: name.Name, Start: name.Pos()})
	if name.Quote == ast.QuoteDouble {
		w.stmt.Edits = append(w.stmt.Edits, sqltext.Edit{Span: span(name), Text: " " + Syntax.Quote(name.Name) + " "})
	}
}

func (w *walker) qualifiedColumn(parts []*ast.Ident) {
	table, column := parts[len(parts)-2], parts[len(parts)-1]
	ref := engine.ColumnRef{Table: table.Name, Name: column.Name, Start: parts[0].Pos()}
	if len(parts) > 2 {
		ref.Schema = sqltext.Span{Start: parts[0].Pos(), End: table.Pos()}
	}
	w.stmt.Columns = append(w.stmt.Columns, ref)
}

// resultColumn pins the name of an expression that may be edited, since SQLite names it by its text.
func (w *walker) resultColumn(node *ast.ResultColumn) {
	editable := func() int { return len(w.stmt.Edits) + len(w.stmt.Precautions) + len(w.stmt.Tables) + len(w.marks) }
	before := editable()
	w.walk(node.Expr)
	if node.Alias == nil && editable() > before && !w.namedAfterColumn(node.Expr) {
		w.stmt.Edits = append(w.stmt.Edits, sqltext.Insert(node.Expr.End(), " AS "+Syntax.Quote(span(node.Expr).Of(w.sql))+" "))
	}
}

func (w *walker) namedAfterColumn(expr ast.Expr) bool {
	switch expr := expr.(type) {
	case *ast.ParenExpr:
		return w.namedAfterColumn(expr.X)
	case *ast.CollateExpr:
		return w.depth > 1 && w.namedAfterColumn(expr.X)
	case *ast.Ident:
		return true
	default:
		return false
	}
}
