package duckdb

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// readChange gathers the facts of a statement that DuckDB gives no tree for as it stands.
func (w *walker) readChange(ctx context.Context, start int) error {
	c := newCursor(w.sql, start)
	if c.sees("with") {
		c.skipTo("insert", "update", "delete", "merge")
	}
	verb := c.next()
	w.facts.Verb = strings.ToUpper(verb.Text)
	// Recording an operation, or refusing, changes this.
	w.facts.Effect = engine.Reads
	switch w.facts.Verb {
	case "UPDATE":
		return w.readRowChange(ctx, start)
	case "INSERT", "DELETE":
		defer w.markTablesWhole()
		return w.readRowChange(ctx, start)
	case "MERGE":
		defer w.markTablesWhole()
		return w.readMerge(ctx, start, verb, c)
	case "CREATE", "ALTER", "DROP", "COMMENT", "TRUNCATE":
		if quotesOddSpace(c.tokens) && hidesQuotes(w.sql) {
			w.facts.Refuse("a comment or a backslash beside a name with an unusual space")
			return nil
		}
		return w.readSchemaChange(ctx, c)
	case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT":
		w.facts.Effect = engine.ControlsTransaction
		c.take("transaction")
		if c.atEnd() {
			w.facts.Boundary = boundaries[w.facts.Verb]
		}
	default:
		w.facts.Refuse(cmp.Or(w.facts.Verb, "WITH"))
	}
	return nil
}

var boundaries = map[string]engine.Boundary{"BEGIN": engine.Begin, "START": engine.Begin, "COMMIT": engine.Commit, "END": engine.Commit}

// markTablesWhole allows for the columns that a write takes without a star or a name, as a MERGE's bare INSERT does.
func (w *walker) markTablesWhole() {
	for i := range w.facts.Tables {
		w.facts.Tables[i].Whole = true
	}
}

// readRowChange gets the tree of an INSERT, UPDATE or DELETE by putting the statement in a WITH.
func (w *walker) readRowChange(ctx context.Context, start int) error {
	const prefix = "WITH x AS ("
	wrapper, err := parseQuery(ctx, prefix+w.from(start)+"\n) SELECT 1")
	ctes := cteEntries(wrapper)
	if err != nil || len(ctes) != 1 {
		w.facts.Effect = engine.Unaccounted
		return shiftPosition(err, -len(prefix))
	}
	w.prefix = len(prefix)
	w.visitRowChange(child(child(ctes[0], "value"), "query_node"))
	return nil
}

func (w *walker) visitRowChange(tree node) {
	names := w.enterCTEs(tree)
	defer w.leaveCTEs(names...)
	target := child(tree, "table")
	switch text(tree, "type") {
	case "INSERT_QUERY_NODE":
		target = tree
		onConflict := text(child(tree, "on_conflict_info"), "action_type")
		w.facts.MayReplace = onConflict != "" && onConflict != "NOTHING" && onConflict != "THROW"
		w.facts.Record(engine.Insert)
		if w.facts.MayReplace {
			w.facts.Record(engine.Update)
		}
	case "UPDATE_QUERY_NODE":
		w.facts.Unbounded = child(tree, "set_info")["condition"] == nil
		w.facts.Assigned = list[string](child(tree, "set_info"), "columns")
		w.facts.Record(engine.Update)
	case "DELETE_QUERY_NODE":
		w.facts.Unbounded = tree["condition"] == nil
		w.facts.Record(engine.Delete)
	default:
		w.facts.Effect = engine.Unaccounted
	}
	w.addWritten(nameOf(tablePath(target)))
	if text(tree, "type") == "UPDATE_QUERY_NODE" {
		w.describeUpdated(&w.facts.Tables[len(w.facts.Tables)-1], tree)
	}
	for key, value := range tree {
		if key != "table" && key != "table_ref" && key != "cte_map" {
			w.visitAny(value)
		}
	}
}

// describeUpdated notes what an UPDATE calls its table, and how it reaches columns of it without naming them.
func (w *walker) describeUpdated(ref *engine.TableRef, tree node) {
	ref.Alias = text(child(tree, "table"), "alias")
	for key, value := range tree {
		if key != "returning_list" && takesUnnamedColumns(value) {
			ref.Whole = true
		}
	}
	for _, returned := range children(tree, "returning_list") {
		star := syntax.Next(w.sql, w.location(returned))
		after := syntax.Next(w.sql, star.End)
		if text(returned, "class") == "STAR" && star.Is("*") && after.IsAny(",", "") {
			ref.Stars = append(ref.Stars, w.absolute(star.Span))
		} else if takesUnnamedColumns(returned) {
			ref.Whole = true
		}
	}
}

// takesUnnamedColumns finds a star, COLUMNS, a position such as #2, or a PIVOT, which takes strings for names.
// A star that is an item of a select list does not count: it stands for that query's own tables, or is noted by its qualifier.
func takesUnnamedColumns(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, takesUnnamedColumns)
	case node:
		if kind := text(value, "type"); kind == "STAR" || kind == "POSITIONAL_REFERENCE" || kind == "PIVOT" {
			return true
		}
		for key, part := range value {
			if key == "select_list" {
				part = withoutStars(children(value, key))
			}
			if takesUnnamedColumns(part) {
				return true
			}
		}
	}
	return false
}

// withoutStars puts the parts of each star, such as what its REPLACE computes, in the star's place.
func withoutStars(items []node) []any {
	var parts []any
	for _, item := range items {
		if text(item, "type") == "STAR" {
			parts = slices.AppendSeq(parts, maps.Values(item))
		} else {
			parts = append(parts, item)
		}
	}
	return parts
}

func (w *walker) addWritten(name engine.Name) {
	w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: name, Start: w.base, Written: true})
}

// visitQueryText parses and visits a query that was made from the statement, and has the same positions.
func (w *walker) visitQueryText(ctx context.Context, sql string) error {
	query, err := parseQuery(ctx, sql)
	if query == nil {
		w.facts.Refuse("this form of " + w.facts.Verb)
		return err
	}
	w.visit(query)
	return nil
}
