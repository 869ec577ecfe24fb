package advise

import (
	"context"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/gateway"
)

const (
	// sampleRows is enough to tell a share of a thousandth from one of a hundredth.
	sampleRows = 5000
	// smallTable is the size below which reading all rows is as good as any index.
	smallTable = 1000
	// maxTests keeps a sample's select list within every engine's limit.
	maxTests = 500
	// longValue is the most bytes that a key should have. An index refuses a row of not much more.
	longValue = 1000
)

// A table is what is known of one that the workload reads.
type table struct {
	facts   *engine.Table
	rows    float64
	indexes []engine.StoredIndex
	// sample holds the values of some columns, each as a number that equal values share. NULL is 0.
	sample  map[string][]int
	sampled int
	// long holds the columns that have a value too long for a key.
	long map[string]bool
	// shares holds those that have been worked out, by their columns or their filters.
	shares map[string]float64
}

func (a *advisor) table(facts *engine.Table) *table {
	at := slices.IndexFunc(a.tables, func(t *table) bool { return t.facts == facts })
	if at < 0 {
		at = len(a.tables)
		a.tables = append(a.tables, &table{facts: facts, sample: map[string][]int{}, long: map[string]bool{}, shares: map[string]float64{}})
	}
	return a.tables[at]
}

func (s *statement) visits() iter.Seq[*visit] {
	return func(yield func(*visit) bool) {
		for _, b := range s.blocks {
			for _, v := range b.visits {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// learnTables reads the indexes and a sample of each table.
func (a *advisor) learnTables(ctx context.Context) error {
	var all []*engine.Table
	for _, t := range a.tables {
		all = append(all, t.facts)
	}
	indexes, err := a.Indexes(ctx, all)
	if err != nil {
		return err
	}
	a.names = a.NewNames(indexes.Items)
	for _, index := range indexes.Items {
		if t := a.table(index.Table); !index.Disabled {
			t.indexes = append(t.indexes, index)
		}
	}
	sizes := a.Sizes(ctx, all)
	for _, t := range a.tables {
		columns, filters := a.askedOf(t)
		estimate := sizes.Of(t.facts)
		// One condition that fails on some row, or is slow, fails them all.
		if !a.sample(ctx, t, estimate, columns, filters) && filters != nil {
			a.sample(ctx, t, estimate, columns, nil)
		}
	}
	return ctx.Err()
}

// askedOf returns the columns that may become keys, and the filters that can be tried.
func (a *advisor) askedOf(t *table) (columns []string, filters []*filter) {
	for _, s := range a.statements {
		for v := range s.visits() {
			if v.table != t {
				continue
			}
			for _, f := range slices.Concat(v.filters, slices.Concat(v.choices...)) {
				if f.key.Column != "" {
					columns = engine.Union(columns, f.columns)
				}
				if f.test != "" && len(filters) < maxTests {
					filters = append(filters, f)
				}
			}
			for _, j := range v.joins {
				columns = engine.Union(columns, []string{j.key.Column})
			}
			if v.block.ordered == v {
				columns = engine.Union(columns, columnsOf(v.block.order))
			}
		}
	}
	return columns, filters
}

func columnsOf(keys []engine.IndexKey) []string {
	columns := make([]string, len(keys))
	for i, key := range keys {
		columns[i] = key.Column
	}
	return columns
}

// sample reports whether the rows could be read.
func (a *advisor) sample(ctx context.Context, t *table, estimate int64, columns []string, filters []*filter) bool {
	probe := gateway.Probe{MaxRows: sampleRows}
	list := []string{"1"}
	for _, column := range columns {
		list = append(list, a.explorer.Syntax.Quote(column))
	}
	for _, f := range filters {
		list = append(list, "CASE WHEN "+a.bound(&probe, f)+" THEN 1 ELSE 0 END")
	}
	probe.SQL = strings.Join(list, ", ")
	kept, rows, err := a.explorer.Sketch(ctx, t.facts, estimate, probe)
	t.rows = float64(max(rows, 1))
	if err != nil {
		return false
	}
	t.sampled = len(kept.Rows)
	for i, column := range columns {
		t.keep(column, kept.Rows, 1+i)
	}
	for i, f := range filters {
		f.place = i
		f.passes = make([]bool, t.sampled)
		for r, row := range kept.Rows {
			f.passes[r] = row[1+len(columns)+i].Int == 1
		}
	}
	return true
}

// bound returns a filter's test with its values given to a probe.
func (a *advisor) bound(probe *gateway.Probe, f *filter) string {
	whole := sqltext.Span{End: len(f.test)}
	var edits []sqltext.Edit
	for _, term := range a.explorer.Syntax.Terms(f.test, whole) {
		number, _ := strconv.Atoi(term.Text[1:])
		if term.Kind == sqltext.Placeholder && 1 <= number && number <= len(f.values) {
			edits = append(edits, sqltext.Edit{Span: term.Span, Text: a.explorer.Bind(probe, f.values[number-1])})
		}
	}
	return sqltext.Apply(f.test, whole, edits).SQL
}

func (t *table) keep(column string, rows [][]engine.Value, place int) {
	numbers := map[string]int{}
	t.sample[column] = make([]int, len(rows))
	for r, row := range rows {
		if row[place].Kind == engine.Null {
			continue
		}
		text := row[place].String()
		if numbers[text] == 0 {
			numbers[text] = len(numbers) + 1
		}
		t.sample[column][r] = numbers[text]
		t.long[column] = t.long[column] || len(text) > longValue
	}
}

// The shares that are taken where nothing could be measured.
const (
	unknownEquality = 0.01
	// An application that asks for a range mostly wants a narrow one.
	unknownRange = 0.03
	unknownOther = 0.5
	// unknownList is how many values an IN is taken to have.
	unknownList = 5
	manyValues  = 50
)

// sharePerValue returns the share of rows that have the same values in some columns as one row chosen by chance.
func (t *table) sharePerValue(columns []string) float64 {
	if len(columns) == 0 {
		return 1
	}
	id := strings.Join(slices.Sorted(slices.Values(columns)), "\x00")
	if _, known := t.shares[id]; !known {
		t.shares[id] = max(t.chanceOfAPair(columns), 1/t.rows)
	}
	return t.shares[id]
}

// chanceOfAPair counts the pairs of sampled rows that agree.
func (t *table) chanceOfAPair(columns []string) float64 {
	if t.sampled < 2 {
		return math.Pow(unknownEquality, float64(len(columns)))
	}
	seen := map[uint64]int{}
	pairs := 0
	for r := range t.sampled {
		var values uint64
		isNull := false
		for _, column := range columns {
			values = values*1_000_003 + uint64(t.sample[column][r])
			isNull = isNull || t.sample[column][r] == 0
		}
		if !isNull {
			pairs += seen[values]
			seen[values]++
		}
	}
	// One value that fills much of a column of many is a stand-in for none, such as 0, and is seldom asked for.
	if most := slices.Max(append(slices.Collect(maps.Values(seen)), 0)); len(seen) >= manyValues && most > t.sampled/5 {
		pairs -= most * (most - 1) / 2
	}
	return float64(2*pairs) / float64(t.sampled*(t.sampled-1))
}

// share returns that of the rows which pass all of some filters, and have given values in some further columns.
func (t *table) share(filters []*filter, columns ...string) float64 {
	var tried []*filter
	guessed := 1.0
	for _, f := range filters {
		switch {
		case f.passes != nil:
			tried = append(tried, f)
		case f.isEquality():
			columns = engine.Union(slices.Clip(columns), f.columns)
			if f.several {
				guessed *= unknownList
			}
		case f.key.Column != "":
			guessed *= unknownRange
		default:
			guessed *= unknownOther
		}
	}
	return min(max(guessed*t.sharePerValue(columns)*t.shareThatPasses(tried), 1/t.rows), 1)
}

func (t *table) shareThatPasses(filters []*filter) float64 {
	id := []byte{0}
	for _, f := range filters {
		id = binary.AppendUvarint(id, uint64(f.place))
	}
	if _, known := t.shares[string(id)]; !known {
		t.shares[string(id)] = t.countPassing(filters)
	}
	return t.shares[string(id)]
}

// countPassing goes by the usual share of a value, if that is less than the sample can show.
func (t *table) countPassing(filters []*filter) float64 {
	passed := 0
	for r := range t.sampled {
		if !slices.ContainsFunc(filters, func(f *filter) bool { return !f.passes[r] }) {
			passed++
		}
	}
	switch {
	case len(filters) == 0:
		return 1
	case passed > 2:
		return float64(passed) / float64(t.sampled)
	}
	var equal []string
	ranges := 0.0
	for _, f := range filters {
		if f.isEquality() {
			equal = engine.Union(equal, f.columns)
		} else if len(filters) > 1 {
			ranges++
		}
	}
	return min((float64(passed)+0.5)/float64(max(t.sampled, 1)), t.sharePerValue(equal)) * math.Pow(unknownOther, ranges)
}
