package chart

import (
	"image"
	"math"
	"slices"
	"strings"
)

// These are in pixels.
const (
	pictureWidth = 900
	margin       = 20
	gap          = 6
	lineHeight   = 20
	// plotHeight is shared by the panels, down to leastPanelHeight each.
	plotHeight       = 400
	leastPanelHeight = 170
	// These bound a label in the legend, beside a bar, and on a slant.
	legendLabelWidth  = 260
	sideLabelWidth    = 300
	slantedLabelWidth = 150
)

// A figure lays out a plan, from the top down.
type figure struct {
	*plan
	canvas *canvas
}

func paint(p *plan) *canvas {
	f := figure{plan: p, canvas: &canvas{height: margin / 2}}
	if f.kind == Bar && f.keys.scale == categories && !f.labelsFit(pictureWidth-5*margin) {
		f.paintSideways()
	} else {
		f.paintUpright()
	}
	for _, note := range p.notes {
		f.canvas.text(fit(drawable(note), pictureWidth-2*margin), margin, f.nextLine(), noticeInk)
	}
	f.canvas.height += margin / 2
	return f.canvas
}

// nextLine makes room for a line of text, and returns the height of its middle.
func (f figure) nextLine() int {
	f.canvas.height += lineHeight
	return f.canvas.height - lineHeight/2
}

func (f figure) widestLabel() int {
	widest := 0
	for _, category := range f.keys.categories {
		widest = max(widest, textWidth(category.text))
	}
	return widest
}

// labelsFit reports whether the categories can be written side by side.
func (f figure) labelsFit(length int) bool {
	return (f.widestLabel()+gap)*len(f.keys.categories) <= length
}

// paintUpright has the keys along the bottom, and the panels one above the other.
func (f figure) paintUpright() {
	height := max(plotHeight/len(f.panels), leastPanelHeight)
	panels := make([]panel, len(f.panels))
	left := 0
	for i, all := range f.panels {
		panels[i] = panel{figure: f, series: all, values: roundedAxis(f.valueExtent(all), max(height/50, 4))}
		left = max(left, margin+panels[i].values.widestTick()+gap)
	}
	right := pictureWidth - margin
	keyAxis, period := f.keyAxis(right - left)
	keyAxis.from, keyAxis.to = left, right
	for _, p := range panels {
		top := f.paintLegend(p.series, left, right, f.canvas.height) + lineHeight
		p.keyAxis = keyAxis
		p.values.from, p.values.to = top+height, top
		p.paint()
		for _, t := range p.values.ticks {
			f.canvas.text(t.text, left-gap-textWidth(t.text), p.values.pixel(t.value), faintInk)
		}
		f.canvas.height = top + height + gap
	}
	if f.keys.scale == categories {
		f.paintCategories(keyAxis)
	} else {
		f.paintTicks(keyAxis, f.nextLine())
	}
	title := fit(f.keyName.text, pictureWidth/2)
	if details := strings.TrimSpace(period + " " + f.keys.zone); details != "" {
		title += " (" + details + ")"
	}
	f.canvas.centredText(title, (left+right)/2, f.nextLine()+gap/2, ink)
	f.canvas.height += gap
}

// paintSideways has the categories down the left, and the panels side by side.
func (f figure) paintSideways() {
	labelWidth := min(max(f.widestLabel(), textWidth(f.keyName.text)), sideLabelWidth)
	left := margin + labelWidth + 2*gap
	width := (pictureWidth - left) / len(f.panels)
	top, mostSeries := 0, 0
	for i, all := range f.panels {
		top = max(top, f.paintLegend(all, left+i*width, left+(i+1)*width-margin, f.canvas.height)+gap)
		mostSeries = max(mostSeries, len(all))
	}
	count := len(f.keys.categories)
	rowHeight := max(min(plotHeight/count, 32), lineHeight, mostSeries*8+gap)
	keyAxis := axis{low: -0.5, high: float64(count) - 0.5, from: top, to: top + count*rowHeight}
	besideBars := func(text string, y int, fill color) {
		text = fit(text, labelWidth)
		f.canvas.text(text, margin+labelWidth-textWidth(text), y, fill)
	}
	besideBars(f.keyName.text, top-gap-lineHeight/2, faintInk)
	for i, category := range f.keys.categories {
		besideBars(category.text, keyAxis.pixel(float64(i)), ink)
	}
	f.canvas.height = keyAxis.to + gap/2
	tickLine := f.nextLine()
	for i, all := range f.panels {
		p := panel{figure: f, series: all, keyAxis: keyAxis, sideways: true}
		p.spanSideways(left+i*width, left+(i+1)*width-2*margin)
		p.paint()
		f.paintTicks(p.values, tickLine)
	}
}

// paintLegend names the series in lines that start at top, and returns where they end.
func (f figure) paintLegend(all []*series, left, right, top int) (bottom int) {
	const swatch = 10
	x, y := left, top+lineHeight/2
	if f.splitBy.text != "" {
		heading := fit(f.measure.text, legendLabelWidth) + " by " + fit(f.splitBy.text, legendLabelWidth)
		f.canvas.text(heading, x, y, ink)
		x += textWidth(heading) + margin
	}
	for _, s := range all {
		name := fit(s.name.text, min(legendLabelWidth, right-left-swatch-gap))
		width := swatch + gap + textWidth(name)
		if x > left && x+width > right {
			x, y = left, y+lineHeight
		}
		f.canvas.box(image.Rect(x, y-swatch/2, x+swatch, y+swatch/2), s.color)
		f.canvas.text(name, x+swatch+gap, y, ink)
		x += width + margin
	}
	return y + lineHeight/2
}

func (f figure) paintTicks(a axis, y int) {
	for _, t := range a.ticks {
		f.canvas.centredText(t.text, a.pixel(t.value), y, faintInk)
	}
}

// paintCategories slants labels that do not fit side by side, and of very many shows every so many.
func (f figure) paintCategories(a axis) {
	y := f.nextLine()
	if f.labelsFit(a.to - a.from) {
		for i, category := range f.keys.categories {
			f.canvas.centredText(category.text, a.pixel(float64(i)), y, ink)
		}
		return
	}
	every := len(f.keys.categories)*lineHeight/(a.to-a.from) + 1
	longest := 0
	for i := 0; i < len(f.keys.categories); i += every {
		x := a.pixel(float64(i))
		text := fit(f.keys.categories[i].text, min(slantedLabelWidth, int(float64(x-gap)/math.Cos(slant))))
		f.canvas.box(image.Rect(x, y-lineHeight/2-gap, x+1, y-lineHeight/2), faintInk)
		f.canvas.slantedText(text, x+gap/2, y-gap/2, ink)
		longest = max(longest, textWidth(text))
	}
	f.canvas.height += int(float64(longest) * math.Sin(slant))
}

// valueExtent holds zero for bars, whose lengths would otherwise lie, and for values that come near it.
func (f figure) valueExtent(all []*series) extent {
	e := emptyExtent()
	for _, s := range all {
		for _, at := range s.points {
			e.add(at.value)
		}
	}
	if f.kind == Bar || e.low > 0 && e.low < e.high/4 {
		e.add(0)
	}
	return e
}

// keyAxis returns the axis of the first column, and for dates the period that its ticks leave unsaid.
func (f figure) keyAxis(length int) (a axis, period string) {
	if f.keys.scale == categories {
		return axis{low: -0.5, high: float64(len(f.keys.categories)) - 0.5}, ""
	}
	places := f.keys.distinct()
	e := extent{low: places[0], high: places[len(places)-1]}
	e.fractions = slices.ContainsFunc(places, func(place float64) bool { return place != math.Trunc(place) })
	padding := (e.high - e.low) / 50
	if f.kind == Bar {
		padding = f.keys.smallestGap() * 0.6
		if a, fits := f.tickForEachBar(e.padded(padding).opened(), length); fits {
			return a, ""
		}
	}
	if f.keys.scale == numbers {
		e = e.padded(padding).opened()
		return closestTicks(length, func(parts int) axis { return numberAxis(e, e.roundStep(parts)) }), ""
	}
	var grain float64
	if f.keys.scale == dates {
		grain = grainOf(places)
	}
	return timeAxis(e.padded(max(padding, timeSteps[0])), grain, f.keys.scale, length)
}

// tickForEachBar writes the keys as the result has them.
func (f figure) tickForEachBar(e extent, length int) (a axis, fits bool) {
	a = axis{low: e.low, high: e.high}
	seen := map[float64]bool{}
	for _, row := range f.rows {
		place := f.keys.places[row]
		if !seen[place] {
			seen[place] = true
			a.ticks = append(a.ticks, tick{value: place, text: f.keyCells[row].label})
		}
	}
	return a, f.keys.smallestGap()/(e.high-e.low)*float64(length) >= float64(a.widestTick()+gap)
}
