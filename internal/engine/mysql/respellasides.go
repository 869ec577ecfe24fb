package mysql

import (
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// An aside is a run of tokens for which the parser's grammar has no place. Each is parsed as a SELECT of its own.
type asideKind uint8

const (
	returningList asideKind = iota
	pointInTime
)

// setAside takes the tokens from first up to end out of the statement.
func (r *respelling) setAside(first, end int, kind asideKind) {
	r.asides = append(r.asides, kind)
	for i := first; i < min(end, len(r.texts)); i++ {
		r.asideOf[i] = len(r.asides)
	}
}

func (r *respelling) respellReturning() {
	before, returning := sqltext.Terms(r.tokenList).Cut("returning")
	if at := len(before); returning.At(0).Is("returning") && !r.at(at-1).Is("@") {
		r.put(at, at+1, "")
		r.setAside(at+1, len(r.texts), returningList)
	}
}

// respellPeriod takes the place of a FOR. It sets aside the points of a FOR SYSTEM_TIME, and drops the rest of it.
func (r *respelling) respellPeriod(i int) {
	namesSequence := r.at(i-2).IsAny("next", "previous") && r.at(i-1).Is("value")
	if !r.at(i+1).Is("system_time") || namesSequence {
		return
	}
	end := i + 2
	// point takes the words that lead up to one.
	point := func(words string) {
		if !r.hasWordsAt(end, words) {
			return
		}
		first := end + len(strings.Fields(words))
		if r.at(first).IsAny("timestamp", "transaction") && !r.at(first+1).Is(".") {
			first++
		}
		r.put(end, first, "")
		end = r.pastSum(first)
		r.setAside(first, end, pointInTime)
	}
	switch kind := r.at(end); {
	case kind.Is("all"):
		r.put(end, end+1, "")
		end++
	case r.hasWordsAt(end, "as of"):
		point("as of")
	case kind.Is("between"):
		point("between")
		point("and")
	case kind.Is("from"):
		point("from")
		point("to")
	default:
		return
	}
	r.put(i, i+2, "")
	r.periods[i] = end
}

// walkAsides gathers the facts of the parts that were parsed apart.
func (w *walker) walkAsides(trees []ast.StmtNode) {
	for i, kind := range w.respelled.asides {
		columns := len(w.facts.Columns)
		w.walk(trees[i])
		if kind == returningList {
			w.facts.Returns = true
		} else if len(w.facts.Columns) > columns {
			w.keepsTables = true // the point would move into the subquery, where hidden columns are in scope
		}
	}
	for at := range w.respelled.periods {
		// Within SUBSTRING, the same words could be a length that a column gives.
		word := w.token(at + 1)
		w.facts.Columns = append(w.facts.Columns, engine.ColumnRef{Name: word.Text, Start: word.Start})
	}
	// A FOR SYSTEM_TIME on a subquery or a CTE holds for the tables within.
	for i := range w.facts.Tables {
		w.facts.Tables[i].Historical = len(w.respelled.periods) > 0
	}
}
