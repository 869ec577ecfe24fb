package chart

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	maxSeries = len(palette)
	maxPanels = 3
	// maxCategories bounds the labelled groups of bars, and maxBars the bars in them.
	maxCategories = 50
	maxBars       = 150
	// maxSlots bounds the bars along a true scale, counting those that are missing.
	maxSlots = 1500
	// dwarfs is the ratio at which one series would flatten another on the same axis.
	dwarfs = 15
)

// A plan is what a picture will show.
type plan struct {
	kind Kind
	// keyName titles the first column's axis.
	keyName  label
	keyCells []cell
	keys     keys
	// rows are those of the table that are drawn.
	rows []int
	// measure and splitBy are set if the series are one column's values, split by another's.
	measure, splitBy label
	// panels share the keys, and each has an axis of values.
	panels [][]*series
	notes  []string
}

type series struct {
	name  label
	color color
	// points are in the order of their keys. A NaN value is a gap.
	points []point
	// peak is the size of the largest value.
	peak float64
}

type point struct {
	key, value float64
}

func newPlan(t *Table, kind Kind) (*plan, error) {
	measures, err := t.measures()
	if err != nil {
		return nil, err
	}
	first := t.columns[0]
	p := &plan{kind: kind, keyName: first.title(), keyCells: first.cells, keys: keysOf(first)}
	splitter, groups := t.splitter(p.keys, kind, measures)
	repeats := splitter == nil && p.keys.repeat() || splitter != nil && repeatWithin(p.keys, groups)
	seriesCount := max(len(measures), len(groups.categories))
	if kind == Auto {
		p.kind = suitedKind(p.keys, repeats)
	}
	if p.kind == Bar && (repeats || !p.keys.suitBars(seriesCount)) {
		p.keys = categoryKeys(first, !repeats)
	}
	p.chooseRows(t, seriesCount)
	if p.kind == Line && repeats {
		p.kind = Scatter
		p.note("The chart has points and no line, as values of %s repeat.", short(first.name))
	}
	if splitter != nil {
		p.measure = measures[0].title()
		p.splitBy = splitter.title()
		p.panels = [][]*series{p.splitSeries(measures[0], groups)}
	} else {
		p.panels = panelsOf(p.columnSeries(measures))
	}
	p.noteOmissions(t, measures, splitter)
	return p, nil
}

func (c *column) title() label { return label{c.name, "column " + grouped(c.position)} }

// measures returns the columns whose values are drawn.
func (t *Table) measures() ([]*column, error) {
	if t.rows == 0 {
		return nil, errors.New("the result has no rows")
	}
	if len(t.columns) < 2 {
		return nil, errors.New("it takes a first column of labels, dates or numbers, and then a numeric one")
	}
	var measures []*column
	for _, c := range t.columns[1:] {
		if c.numeric() && len(measures) < maxSeries {
			measures = append(measures, c)
		}
	}
	if measures != nil {
		return measures, nil
	}
	for _, c := range t.columns[1:] {
		if c.numbers > 0 {
			return nil, fmt.Errorf("%s mixes numbers with other values", short(c.name))
		}
	}
	return nil, errors.New("no column after the first holds numbers")
}

// splitter finds, in a result such as month, region and total, the column that tells the series apart.
func (t *Table) splitter(k keys, kind Kind, measures []*column) (splitter *column, groups keys) {
	if len(measures) > 1 || kind != Scatter && !k.repeat() {
		return nil, keys{}
	}
	for _, c := range t.columns[1:] {
		if c.texts == 0 {
			continue
		}
		groups = categoryKeys(c, true)
		count := len(groups.categories)
		if 1 < count && count <= maxSeries && count < t.rows {
			return c, groups
		}
	}
	return nil, keys{}
}

// repeatWithin reports whether a group has two rows with the same key.
func repeatWithin(k, groups keys) bool {
	seen := map[[2]float64]bool{}
	for row, place := range k.places {
		pair := [2]float64{place, groups.places[row]}
		if seen[pair] {
			return true
		}
		seen[pair] = true
	}
	return false
}

func suitedKind(k keys, repeats bool) Kind {
	switch {
	case k.scale == categories || len(k.places) == 1:
		return Bar
	case repeats || k.scale == numbers && !k.inOrder():
		return Scatter
	default:
		return Line
	}
}

// suitBars reports whether bars can stand at these places. A ranking, or a few scattered IDs, reads better with a label for each.
func (k keys) suitBars(seriesCount int) bool {
	if k.scale == categories {
		return true
	}
	count := len(k.distinct())
	hasNull := len(k.known()) < len(k.places)
	if count < 3 || !k.inOrder() || hasNull && count < maxCategories || k.slots()*float64(seriesCount) > maxSlots {
		return false
	}
	return k.scale != numbers || count > maxCategories || k.slots() <= float64(2*count)
}

func (p *plan) chooseRows(t *Table, seriesCount int) {
	categoryCount := len(p.keys.categories)
	if p.kind == Bar {
		p.keys.categories = p.keys.categories[:min(categoryCount, maxCategories, maxBars/seriesCount)]
	}
	for row, place := range p.keys.places {
		if !math.IsNaN(place) && (p.keys.scale != categories || int(place) < len(p.keys.categories)) {
			p.rows = append(p.rows, row)
		}
	}
	switch shown := len(p.keys.categories); {
	case shown < categoryCount && t.more:
		p.note("The chart shows only the first %d values of %s, from over %s rows.", shown, short(p.keyName.text), grouped(t.rows))
	case shown < categoryCount:
		p.note("The chart shows only the first %d of %s values of %s.", shown, grouped(categoryCount), short(p.keyName.text))
	case t.more:
		p.note("The chart shows only the first %s rows; aggregate to see all.", grouped(t.rows))
	}
	if placeless := t.rows - len(p.keys.known()); placeless > 0 {
		p.note("The chart leaves out rows whose %s is NULL or not finite: %s.", short(p.keyName.text), grouped(placeless))
	}
}

func (p *plan) columnSeries(measures []*column) []*series {
	all := make([]*series, len(measures))
	for i, c := range measures {
		all[i] = p.newSeries(c.title(), palette[i], c, p.rows)
	}
	return all
}

func (p *plan) splitSeries(measure *column, groups keys) []*series {
	all := make([]*series, len(groups.categories))
	for i, name := range groups.categories {
		rows := slices.DeleteFunc(slices.Clone(p.rows), func(row int) bool { return int(groups.places[row]) != i })
		all[i] = p.newSeries(name, palette[i], measure, rows)
	}
	return all
}

func (p *plan) newSeries(name label, fill color, measure *column, rows []int) *series {
	s := &series{name: name, color: fill}
	for _, row := range rows {
		value := measure.cells[row].number
		s.points = append(s.points, point{key: p.keys.places[row], value: value})
		if math.Abs(value) > s.peak {
			s.peak = math.Abs(value)
		}
	}
	slices.SortStableFunc(s.points, func(a, b point) int { return cmp.Compare(a.key, b.key) })
	return s
}

// panelsOf parts series of unlike size, such as a count and a sum of money.
func panelsOf(all []*series) [][]*series {
	var panels [][]*series
	for _, s := range all {
		nearest, ratio := 0, math.Inf(1)
		for i, panel := range panels {
			if r := sizeRatio(s, panel[0]); r < ratio {
				nearest, ratio = i, r
			}
		}
		if ratio >= dwarfs && len(panels) < maxPanels {
			panels = append(panels, []*series{s})
		} else {
			panels[nearest] = append(panels[nearest], s)
		}
	}
	return panels
}

// sizeRatio is 1 or more. A series of zeros is at home on any axis.
func sizeRatio(a, b *series) float64 {
	larger, smaller := max(a.peak, b.peak), min(a.peak, b.peak)
	if smaller == 0 {
		return 1
	}
	return larger / smaller
}
