package explore

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
	"sqlward/internal/written"
)

const (
	// candidateRows is how many rows a few varied ones are chosen from.
	candidateRows  = 200
	variedPatience = 300 * time.Millisecond
)

// Varied returns up to so many rows of a table that differ as much as may be, and whether it has more.
// estimate is the table's size, or 0.
func (x *Explorer) Varied(ctx context.Context, table *engine.Table, estimate int64, count int) (rows *gateway.Kept, more bool, err error) {
	wanted := max(count, candidateRows)
	firstRows := func(list string) (*gateway.Kept, error) {
		return x.ProbeRows(ctx, gateway.Probe{SQL: "SELECT " + list + " FROM " + x.Exposure.Quote(table), MaxRows: wanted + 1, MinRows: count})
	}
	list := "*"
	rows, err = firstRows(list)
	// No catalog tells for sure what * takes in: MySQL does not list a column on which the account has no right.
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Denied && len(x.readable(table)) > 0 {
		list = x.listOf(x.readable(table))
		rows, err = firstRows(list)
	}
	if err != nil {
		return nil, false, err
	}
	more = rows.Cut || len(rows.Rows) > count
	if len(rows.Rows) > wanted {
		s := sampler{Explorer: x, table: table, estimate: estimate, patience: allowance(ctx, variedPatience, 0.2)}
		if spread := s.spread(ctx, list, wanted); spread != nil && len(spread.Rows) >= count {
			rows = spread
		} else {
			x.Notes = append(x.Notes, "These are from the first rows, which may not be typical.")
		}
	}
	rows.Rows = mostVaried(rows.Rows, count)
	return rows, more, nil
}

func (x *Explorer) listOf(columns []engine.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = x.Syntax.Quote(column.Name)
	}
	return strings.Join(names, ", ")
}

// spread returns nil if rows from all over the table cannot be had in time.
func (s sampler) spread(ctx context.Context, list string, wanted int) *gateway.Kept {
	size := s.estimate
	if size <= int64(wanted) {
		size, _ = s.size(ctx)
	}
	if size <= int64(wanted) {
		return nil
	}
	rows, err := s.ProbeRows(ctx, gateway.Probe{SQL: "SELECT " + list + " FROM " + s.from(ctx, wanted, size), MaxRows: 10 * wanted, Time: s.patience})
	if err != nil {
		return nil
	}
	return rows
}

// A trait is something that a row can show of a column: a value, or a kind of value, such as NULL.
type trait struct {
	column int
	kind   engine.ValueKind
	// shape is set for a kind of value, and hash for a value.
	shape string
	hash  uint64
}

// mostVaried takes, one after another, the row that shows most that is new. The rows keep their order.
func mostVaried(rows [][]engine.Value, count int) [][]engine.Value {
	if len(rows) <= count {
		return rows
	}
	if count >= candidateRows {
		return evenlySpaced(rows, count)
	}
	traits, worth := traitsOf(rows)
	var chosen []int
	for len(chosen) < count {
		best, bestScore := 0, -1.0
		for i := range rows {
			score, apart := 0.0, len(rows)
			for _, shown := range traits[i] {
				score += worth[shown]
			}
			for _, other := range chosen {
				apart = min(apart, max(i-other, other-i))
			}
			// Of rows that show about as much, the one furthest from the others is taken.
			score += float64(apart) / float64(len(rows)) / 10
			if apart > 0 && score > bestScore {
				best, bestScore = i, score
			}
		}
		chosen = append(chosen, best)
		for _, shown := range traits[best] {
			worth[shown] = 0
		}
	}
	slices.Sort(chosen)
	varied := make([][]engine.Value, count)
	for i, at := range chosen {
		varied[i] = rows[at]
	}
	return varied
}

func evenlySpaced(rows [][]engine.Value, count int) [][]engine.Value {
	spaced := make([][]engine.Value, count)
	for i := range spaced {
		spaced[i] = rows[i*len(rows)/count]
	}
	return spaced
}

// traitsOf numbers the traits of each row. A new kind of value is worth most, and a new value more the commoner it is.
func traitsOf(rows [][]engine.Value) (traits [][]int, worth []float64) {
	seed := maphash.MakeSeed()
	numbers := map[trait]int{}
	number := func(t trait, first float64) int {
		if _, known := numbers[t]; !known {
			numbers[t] = len(worth)
			worth = append(worth, first)
		}
		return numbers[t]
	}
	traits = make([][]int, len(rows))
	var text []byte
	for i, row := range rows {
		for column := range row {
			value := &row[column]
			text = result.AppendValue(text[:0], value)
			exact := number(trait{column: column, kind: value.Kind, hash: maphash.Bytes(seed, text)}, 0.2)
			worth[exact] += 1 / float64(len(rows))
			traits[i] = append(traits[i], exact, number(trait{column: column, kind: value.Kind, shape: shapeOf(value)}, 1))
		}
	}
	return traits, worth
}

func shapeOf(value *engine.Value) string {
	switch start := string(value.Bytes[:min(len(value.Bytes), shownBytes)]); {
	case value.Int < 0 || value.Float < 0:
		return "negative"
	case value.Kind != engine.Text:
		return "plain"
	case written.IsMissing(start):
		return "missing"
	case written.IsDigits(start[:1]):
		return "digits"
	default:
		return "words"
	}
}
