package changes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const (
	// maxProbedRows is more than any record has room for.
	maxProbedRows = 2_000_000
	// maxComparedRows is the largest table that is read whole before and after, where nothing else finds its new rows.
	maxComparedRows = 10_000
	// maxComparisons is for how many statements of one call that is done.
	maxComparisons = 10
	// rowsPerProbe keeps the condition of one query within any engine's depth of expressions.
	rowsPerProbe = 250
)

// chancy are the words with which a query may find other rows than a statement just after it, or give them other values.
var chancy = strings.Fields(`random rand randomblob random_bytes uuid uuid_v4 uuid_v7 uuidv4 uuidv7 gen_random_uuid sys_guid
	sysdate clock_timestamp timeofday sleep row_count changes sample tablesample`)

// plan makes the queries that find the statement's rows before and after it. They are called probes.
func (w *Watch) plan(ctx context.Context) error {
	c := w.clauses
	choosing := slices.Concat(c.With, slices.Concat(c.Tables...), c.Where, c.Order, c.Query)
	w.byChance = choosing.Has(chancy...)
	// A change in a WITH cannot return its rows to us, so only those that are seen to have changed may count.
	w.repeatable = !w.byChance && !choosing.Has("limit", "fetch") && !w.Statement.Facts.ChangesInWith && !w.callsOwnersFunction(choosing)
	w.rereads = w.cascades
	for _, own := range w.targets {
		switch {
		case own.shape.key == nil && w.losesKeylessRows():
			w.returns = false
			w.probeWholeTable(own)
		case c.Verb == "insert":
			if err := w.probeInsert(ctx, own); err != nil {
				return err
			}
		case c.Verb == "merge":
			w.probeMerge(own)
		case c.Verb == "update":
			w.probeUpdate(own, choosing)
		case !w.returns || w.cascades:
			parents, sink := w.seekParents(own, w.beforeSink(own, nil))
			w.Before = append(w.Before, w.probe(w.matched(own, parents, engine.ToRemove), sink))
			w.rereads = w.rereads || !w.repeatable
		}
		if own.shape.transient && c.Verb != "delete" {
			w.probeRewritten(own)
		}
	}
	return nil
}

// callsOwnersFunction reports whether some terms of the statement call a function that the owner wrote, which may answer by chance.
func (w *Watch) callsOwnersFunction(terms sqltext.Terms) bool {
	hasBody := func(function *engine.Function) bool { return function.Definition != nil }
	return slices.ContainsFunc(w.Statement.Facts.Calls, func(call engine.Call) bool {
		isCalled := func(term sqltext.Token) bool { return strings.EqualFold(term.Name(), call.Name.Name) }
		return slices.ContainsFunc(w.schema.exposure.Catalog.Functions(call), hasBody) && slices.ContainsFunc(terms, isCalled)
	})
}

// losesKeylessRows reports whether neither the statement nor a query like it would give each row once, where no key tells them apart.
func (w *Watch) losesKeylessRows() bool {
	switch w.clauses.Verb {
	case "insert":
		return !w.returns || w.Statement.Replaces
	case "delete":
		return !w.returns && (!w.repeatable || w.clauses.LoneAlias() == "")
	default:
		return !w.returns || !w.repeatable
	}
}

// probe makes a query of pieces of the statement, with the parameters that those have.
func (w *Watch) probe(sql string, sink engine.Sink) engine.Write {
	probe := engine.Write{SQL: sql, Facts: &engine.Statement{Effect: engine.Reads, Uses: w.Statement.Facts.Uses}, Sink: sink}
	if len(w.Statement.Params) == 0 {
		return probe
	}
	whole := sqltext.Span{End: len(sql)}
	var edits []sqltext.Edit
	numbers := map[int]int{}
	for _, term := range w.schema.syntax.Terms(sql, whole) {
		old, err := strconv.Atoi(term.Text[1:])
		if term.Kind != sqltext.Placeholder || err != nil {
			continue
		}
		if numbers[old] == 0 {
			probe.Params = append(probe.Params, w.Statement.Params[old-1])
			numbers[old] = len(probe.Params)
		}
		edits = append(edits, sqltext.Edit{Span: term.Span, Text: term.Text[:1] + strconv.Itoa(numbers[old])})
	}
	probe.SQL = sqltext.Apply(sql, whole, edits).SQL
	return probe
}

// sideEffect tells of a function that the probes would call once more than the statement does, or returns "".
func (w *Watch) sideEffect() string {
	catalog := w.schema.exposure.Catalog
	acts := func(function *engine.Function) bool {
		return function.Access == engine.Unsafe || function.Access == engine.DrawsNumbers
	}
	for _, call := range w.Statement.Facts.Calls {
		calls := func(probe engine.Write) bool {
			return strings.Contains(engine.LowerASCII(probe.SQL), engine.LowerASCII(call.Name.Name))
		}
		if slices.ContainsFunc(catalog.Functions(call), acts) && slices.ContainsFunc(slices.Concat(w.Before, w.After), calls) {
			return "its rows cannot be found without calling " + call.Name.Name + " again"
		}
	}
	return ""
}

// matched returns a query for the rows that the statement's condition matches, with more values after each.
func (w *Watch) matched(own *target, more string, purpose engine.LockPurpose) string {
	c := w.clauses
	order := "LIMIT " + strconv.Itoa(maxProbedRows)
	if len(c.Order) > 0 {
		order = c.Text(c.Order)
	}
	query := c.SelectMatched
	if c.LoneAlias() == "" {
		purpose = engine.ToFollow
	} else if own.shape.key == nil {
		query = c.SelectMatchedOnce
	}
	return query(own.shape.kept(own.alias)+more) + order + w.schema.lock(own.alias, purpose)
}

func (w *Watch) probeUpdate(own *target, choosing sqltext.Terms) {
	moved, newValues := w.newKey(own)
	purpose := engine.ToUpdate
	if moved != nil || w.cascades {
		purpose = engine.ToRemove
	}
	parents, sink := w.seekParents(own, w.beforeSink(own, moved))
	w.Before = append(w.Before, w.probe(w.matched(own, newValues+parents, purpose), sink))
	isAssigned := func(term sqltext.Token) bool {
		return slices.ContainsFunc(w.clauses.Set, func(a sqltext.Assignment) bool { return strings.EqualFold(a.Column, term.Name()) })
	}
	switch {
	case moved != nil:
		w.rereads = true
	case w.returns || w.rereads:
	case w.repeatable && !slices.ContainsFunc(choosing, isAssigned) && len(own.shape.writable()) == len(own.shape.columns):
		// The same condition still finds the rows.
		w.After = append(w.After, w.probe(w.matched(own, "", purpose), w.afterSink(own)))
	default:
		w.rereads = true
	}
}

// newKey returns the places of the key's columns that an UPDATE sets, and what a select list needs added to foretell their values.
func (w *Watch) newKey(own *target) (moved []int, list string) {
	forms := w.schema.forms
	for _, assignment := range w.clauses.Set {
		place := own.shape.place(assignment.Column)
		isOthers := assignment.Table != "" && !strings.EqualFold(assignment.Table, w.schema.syntax.Next(own.alias, 0).Name())
		if place < 0 && !isOthers && len(w.targets) == 1 && !w.schema.keysOnly {
			w.recorder.Miss("it sets " + assignment.Column + ", which is not among the columns of " + own.shape.String())
		}
		if isOthers || !slices.Contains(own.shape.key, place) || assignment.Value == nil || assignment.Value.Has("default") {
			continue
		}
		column := own.shape.columns[place]
		moved = append(moved, place)
		list += ", " + forms.Keep(column, forms.Restore(column, "("+w.clauses.Text(assignment.Value)+")"))
	}
	return moved, list
}

// probeMerge counts on the rows that a MERGE inserts to match its condition.
func (w *Watch) probeMerge(own *target) {
	// A row whose key has changed would be taken for one that it has deleted.
	isKey := func(set sqltext.Assignment) bool { return slices.Contains(own.shape.key, own.shape.place(set.Column)) }
	setsKey := w.clauses.SetsAll && !own.shape.transient || slices.ContainsFunc(w.clauses.Set, isKey)
	if setsKey && w.Statement.Facts.Does(engine.Delete) {
		w.recorder.Miss("it both deletes rows and changes keys")
	}
	if w.clauses.Where == nil || w.byChance || w.mayReadItself(own) {
		w.probeWholeTable(own)
		return
	}
	sql := w.matched(own, "", engine.ToRemove)
	w.Before = append(w.Before, w.probe(sql, w.beforeSink(own, nil)))
	w.After = append(w.After, w.probe(sql, w.afterSink(own)))
	w.rereads = true
}

// mayReadItself reports whether the statement may draw on the table that it writes. Its query would then give other rows afterwards.
func (w *Watch) mayReadItself(own *target) bool {
	catalog := w.schema.exposure.Catalog
	return slices.ContainsFunc(w.Statement.Facts.Tables, func(ref engine.TableRef) bool {
		table := catalog.Table(ref.Name)
		return !ref.Written && table != nil && (table.Definition != nil || slices.Contains(catalog.Family(own.shape.table), table))
	})
}

// probeRewritten finds the rows that an update has given new row IDs, beside those that earlier statements have.
func (w *Watch) probeRewritten(own *target) {
	forms := w.schema.forms
	sql := "SELECT " + own.shape.kept("") + " FROM " + own.shape.quoted() + " WHERE " + forms.RowID + " >= " + strconv.FormatInt(forms.RewrittenFrom, 10)
	earlier := rowFunc(func(values []engine.Value) bool {
		if row := rowOf(values); w.recorder.take(row) {
			own.add(row, nil)
		}
		return true
	})
	w.Before = append(w.Before, w.probe(sql, earlier))
	w.After = append(w.After, w.probe(sql, w.afterSink(own)))
}

// probeWholeTable is for a small table whose changed rows nothing else would find.
func (w *Watch) probeWholeTable(own *target) {
	reason := "its rows cannot be found in " + own.shape.String() + ", which is too large to compare whole"
	if own.shape.table.ApproxRows > 2*maxComparedRows {
		w.recorder.Miss(reason)
		return
	}
	w.recorder.comparisons++
	if w.recorder.comparisons > maxComparisons {
		w.recorder.GiveUp("it has too many statements on tables without a key")
		return
	}
	w.repeatable = true
	sql := "SELECT " + own.shape.kept(tableAlias) + " FROM " + own.shape.quoted() + " AS " + tableAlias +
		" LIMIT " + strconv.Itoa(maxComparedRows+1) + w.schema.lock(tableAlias, engine.ToUpdate)
	bounded := func(sink engine.Sink) engine.Sink {
		rows := 0
		return rowFunc(func(values []engine.Value) bool {
			rows++
			if rows > maxComparedRows {
				w.recorder.GiveUp(reason)
			}
			return sink.Row(values)
		})
	}
	w.Before = append(w.Before, w.probe(sql, bounded(w.beforeSink(own, nil))))
	w.After = append(w.After, w.probe(sql, bounded(w.afterSink(own))))
}
