package warn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/explore"
	"sqlward/internal/outline"
	"sqlward/internal/written"
)

// sortedRows is how many rows an order is tested on.
const sortedRows = 2000

// A sorting holds a column's different values in the database's order.
type sorting struct {
	values []engine.Value
	// passed tells for each whether the database takes it to pass the ordering's test.
	passed []bool
	scale  written.Scale
	// whole is true if they are from all rows.
	whole bool
}

// sorted goes by the rows that the query sorts, unless it is they that the order decides, or they take too long to find.
func (r *Review) sorted(ctx context.Context, o ordering) sorting {
	s := o.key.Select
	var with, key string
	verdict, rows := "0", r.presentIn(o.column)
	switch isOwn := loneColumn(o.key) == o.column; {
	case o.test != nil:
		key = r.onTable(o.key)
		verdict = "CASE WHEN " + r.onTable(o.test.Expr) + " THEN 1 ELSE 0 END"
	case isOwn && (s.Correlated || !r.quick || o.key.Clause == outline.InWhere || o.key.Clause == outline.InFrom):
		key = r.onTable(o.key)
	case s.Correlated:
		return sorting{}
	default:
		with, key = r.with(s, nil), r.sqlOf(o.key)
		rows = r.rowsOf(s, nil, key+" IS NOT NULL")
	}
	sql := fmt.Sprintf("%sSELECT v, max(passed), count(*) FROM (SELECT %s AS v, %s AS passed %s LIMIT %d) s WHERE v IS NOT NULL GROUP BY v ORDER BY v",
		with, key, verdict, rows, sortedRows)
	found, _ := r.probe(ctx, sortedRows, sql)
	var result sorting
	var count int64
	var texts []string
	for _, row := range found {
		result.values = append(result.values, row[0])
		result.passed = append(result.passed, row[1].Int == 1)
		count += row[2].Int
		if row[0].Kind == engine.Text {
			texts = append(texts, row[0].String())
		}
	}
	result.scale = written.ScaleOf(texts)
	result.whole = count < sortedRows
	return result
}

// mixture tells of text among numbers, which SQLite puts after them all.
func (s sorting) mixture() string {
	if len(s.values) == 0 {
		return ""
	}
	first, last := s.values[0], s.values[len(s.values)-1]
	if first.Kind == engine.Text || last.Kind != engine.Text {
		return ""
	}
	return fmt.Sprintf("holds %s as text among its numbers, and text ranks above any number. Leave it out with typeof().", explore.Example(last))
}

func (s sorting) disorder(o ordering) string {
	if s.scale.Kind == written.Words {
		return ""
	}
	effect := cmp.Or(s.wrongVerdict(o), s.wrongLeader(o), s.wrongOrder(o))
	switch {
	case effect == "":
		return ""
	case s.scale.Kind == written.Dates:
		return fmt.Sprintf("keeps dates as text, so %s. Convert them to dates first.", effect)
	default:
		return fmt.Sprintf("keeps numbers as text, so %s. %s", effect, s.castAdvice())
	}
}

// castAdvice names a value that a bare CAST would get wrong, or fail on.
func (s sorting) castAdvice() string {
	advice := "CAST them first."
	for _, value := range s.values {
		number, isPlain := written.ParseNumber(strings.TrimSpace(value.String()), '.')
		_, fits := s.scale.Place(value.String())
		switch {
		case !fits:
			advice = "CAST them, leaving out values such as " + explore.Example(value) + "."
		case !isPlain || number.Grouped || number.Unit != "":
			return "With replace(), leave of " + explore.Example(value) + " and the like only digits and a decimal point; then CAST."
		}
	}
	return advice
}

// wrongVerdict holds the database's verdict on each value against what the value stands for.
func (s sorting) wrongVerdict(o ordering) string {
	limits, fit := s.places(o.limits)
	if o.test == nil || !fit {
		return ""
	}
	for i, value := range s.values {
		place, fits := s.scale.Place(value.String())
		should := passes(place, o.test.op, limits) != o.test.Negated
		switch {
		case fits && should && !s.passed[i]:
			return explore.Example(value) + " wrongly fails the comparison"
		case s.passed[i] && (fits && !should || !fits && written.IsMissing(value.String())):
			return explore.Example(value) + " wrongly passes the comparison"
		}
	}
	return ""
}

func (s sorting) places(values []engine.Value) (places []float64, fit bool) {
	for _, value := range values {
		place, fits := s.scale.Place(value.String())
		if value.Kind != engine.Text && s.scale.Kind == written.Numbers {
			place, fits = written.PlainNumbers.Place(value.String())
		}
		if !fits {
			return nil, false
		}
		places = append(places, place)
	}
	return places, true
}

func passes(place float64, op string, limits []float64) bool {
	switch op {
	case "<":
		return place < limits[0]
	case "<=":
		return place <= limits[0]
	case ">":
		return place > limits[0]
	case ">=":
		return place >= limits[0]
	default:
		return limits[0] <= place && place <= limits[1]
	}
}

// wrongLeader tells of a marker that heads a result with a LIMIT.
func (s sorting) wrongLeader(o ordering) string {
	if o.decides == nil {
		return ""
	}
	leader := s.values[0]
	if len(o.decides.Directions) > 0 && o.decides.Directions[0].Descends {
		leader = s.values[len(s.values)-1]
	}
	if isText(leader) && written.IsMissing(leader.String()) {
		return explore.Example(leader) + " comes first"
	}
	return ""
}

// wrongOrder finds two values that the database has the wrong way round. It leaves a comparison to wrongVerdict, if that could tell.
func (s sorting) wrongOrder(o ordering) string {
	_, limitsFit := s.places(o.limits)
	startsWithYear := func(value engine.Value) bool { return written.StartsWithYear(value.String()) }
	if s.scale.Kind == written.Dates && !s.whole && !slices.ContainsFunc(s.values, startsWithYear) {
		return "those such as " + explore.Example(engine.TextValue(s.scale.Telling(textsOf(s.values)))) + " do not sort by date"
	}
	if o.test != nil && limitsFit {
		return ""
	}
	values := slices.Clone(s.values)
	direction, word := 1.0, "after"
	if o.extreme == "min" {
		slices.Reverse(values)
		direction, word = -1, "before"
	}
	// ahead is the value so far that should come last.
	var ahead engine.Value
	var aheadPlace float64
	for i, value := range values {
		place, fits := s.scale.Place(value.String())
		place *= direction
		isEnd := i == len(values)-1
		matters := isEnd || o.extreme == "" || !s.whole
		switch {
		case fits && (ahead.Kind == engine.Null || place >= aheadPlace):
			ahead, aheadPlace = value, place
		case ahead.Kind != engine.Null && (fits && matters || isEnd && o.extreme != ""):
			return fmt.Sprintf("%s sorts %s %s", explore.Example(value), word, explore.Example(ahead))
		}
	}
	return ""
}
