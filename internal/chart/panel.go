package chart

import (
	"image"
	"math"
	"slices"
)

// A panel draws series that share an axis of values.
type panel struct {
	figure
	series          []*series
	keyAxis, values axis
	// sideways is true if the values run from left to right.
	sideways bool
	// cramped is true if the texts at the ends of sideways bars would leave too little room for the bars.
	cramped bool
}

// spanSideways sets the axis of values between two pixels, less the room for the texts at the ends of the bars.
func (p *panel) spanSideways(left, right int) {
	e := p.valueExtent(p.series)
	room := p.widestValue() + gap
	before, after := 0, max(room-margin, 0)
	if e.low < 0 {
		before = room
	}
	p.cramped = before+after > (right-left)/2
	if p.showsValues() {
		left += before
		right -= after
	}
	p.values = closestTicks(right-left, func(parts int) axis { return roundedAxis(e, parts) })
	p.values.from, p.values.to = left, right
}

// box returns the rectangle between two pixels of each axis.
func (p *panel) box(keyFrom, keyTo, valueFrom, valueTo int) image.Rectangle {
	if p.sideways {
		return image.Rect(valueFrom, keyFrom, valueTo, keyTo)
	}
	return image.Rect(keyFrom, valueFrom, keyTo, valueTo)
}

func (p *panel) paint() {
	for _, t := range p.keyAxis.ticks {
		at := p.keyAxis.pixel(t.value)
		p.canvas.box(p.box(at, at+1, p.values.from+gap, p.values.to), gridInk)
	}
	for _, t := range p.values.ticks {
		at := p.values.pixel(t.value)
		fill := gridInk
		if t.value == 0 {
			fill = faintInk
		}
		p.canvas.box(p.box(p.keyAxis.from, p.keyAxis.to, at, at+1), fill)
	}
	for i, s := range p.series {
		switch p.kind {
		case Bar:
			p.paintBars(s, i)
		case Line:
			p.paintLine(s)
		default:
			p.paintDots(s)
		}
	}
}

func (p *panel) pixel(at point) image.Point {
	return image.Pt(p.keyAxis.pixel(at.key), p.values.pixel(at.value))
}

func (p *panel) paintDots(s *series) {
	radius, fill := 4.0, s.color.WithAlpha(200)
	if len(p.rows) > 300 {
		radius, fill = 2.2, s.color.WithAlpha(130)
	}
	// More dots than this on one pixel make it no darker.
	const opaque = 5
	stacked := map[image.Point]int{}
	for _, at := range s.points {
		if math.IsNaN(at.value) {
			continue
		}
		centre := p.pixel(at)
		stacked[centre]++
		if stacked[centre] <= opaque {
			p.canvas.dot(centre, radius, fill)
		}
	}
}

// paintLine breaks at each NULL. It marks the points if they are few, and any that stands alone.
func (p *panel) paintLine(s *series) {
	const fewPoints, manyPoints = 60, 500
	width := 2.0
	if len(s.points) > manyPoints {
		width = 1
	}
	for _, run := range p.runs(s) {
		run = outline(run)
		p.canvas.line(run, width, s.color)
		if len(s.points) > fewPoints && len(run) > 1 {
			continue
		}
		for _, at := range run {
			p.canvas.dot(at, width+1.2, s.color)
		}
	}
}

// runs returns the unbroken stretches of a line.
func (p *panel) runs(s *series) [][]image.Point {
	var runs [][]image.Point
	var run []image.Point
	for _, at := range s.points {
		if math.IsNaN(at.value) {
			runs = append(runs, run)
			run = nil
		} else {
			run = append(run, p.pixel(at))
		}
	}
	return append(runs, run)
}

// outline keeps, of each column of pixels, the first, highest, lowest and last point. A line through them covers the same pixels.
func outline(run []image.Point) []image.Point {
	var kept []image.Point
	for start, end := 0, 0; start < len(run); start = end {
		top, bottom := run[start], run[start]
		for ; end < len(run) && run[end].X == top.X; end++ {
			top.Y = min(top.Y, run[end].Y)
			bottom.Y = max(bottom.Y, run[end].Y)
		}
		kept = append(kept, run[start], top, bottom, run[end-1])
	}
	return slices.Compact(kept)
}

// barBreadth is that of one bar, in the units of the keys.
func (p *panel) barBreadth() float64 {
	const widest = 90
	return min(0.8*p.keys.smallestGap()/float64(len(p.series)), widest/p.pixelsPerKey())
}

func (p *panel) pixelsPerKey() float64 {
	return float64(p.keyAxis.to-p.keyAxis.from) / (p.keyAxis.high - p.keyAxis.low)
}

// showsValues reports whether each bar is broad enough to have its value at its end.
func (p *panel) showsValues() bool {
	breadth := int(p.barBreadth() * p.pixelsPerKey())
	if p.sideways {
		return breadth >= fontSize-1 && !p.cramped
	}
	if len(p.series) == 1 {
		breadth = int(p.keys.smallestGap() * p.pixelsPerKey())
	}
	return breadth >= p.widestValue()+gap/2
}

func (p *panel) valueText(value float64) string {
	var peak float64
	for _, s := range p.series {
		peak = max(peak, s.peak)
	}
	return valueText(value, peak)
}

func (p *panel) widestValue() int {
	widest := 0
	for _, s := range p.series {
		for _, at := range s.points {
			widest = max(widest, textWidth(p.valueText(at.value)))
		}
	}
	return widest
}

// paintBars draws the bar that is at index in each group.
func (p *panel) paintBars(s *series, index int) {
	breadth := p.barBreadth()
	showsValues := p.showsValues()
	zero := p.values.pixel(0)
	for _, at := range s.points {
		start := at.key + breadth*(float64(index)-float64(len(p.series))/2)
		from := p.keyAxis.pixel(start)
		to := max(p.keyAxis.pixel(start+breadth), from+1)
		end := zero
		if !math.IsNaN(at.value) {
			end = p.values.pixel(at.value)
			p.canvas.box(p.box(from, to, zero, end), s.color)
		}
		if showsValues {
			p.paintValue(at.value, (from+to)/2, end)
		}
	}
}

// paintValue writes a value beyond the end of its bar.
func (p *panel) paintValue(value float64, middle, end int) {
	text := p.valueText(value)
	switch {
	case p.sideways && value < 0:
		p.canvas.text(text, end-gap-textWidth(text), middle, ink)
	case p.sideways:
		p.canvas.text(text, end+gap, middle, ink)
	case value < 0 && end+lineHeight > p.values.from:
		// There it would run into the labels of the keys.
		p.canvas.centredText(text, middle, p.values.pixel(0)-lineHeight/2, ink)
	case value < 0:
		p.canvas.centredText(text, middle, end+lineHeight/2, ink)
	default:
		p.canvas.centredText(text, middle, end-lineHeight/2, ink)
	}
}
