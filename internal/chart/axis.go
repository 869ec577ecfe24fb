package chart

import (
	"math"
	"strconv"
	"strings"
)

// An axis maps a range of values to one of pixels.
type axis struct {
	low, high float64
	ticks     []tick
	// from and to are the pixels of low and high.
	from, to int
}

type tick struct {
	value float64
	text  string
}

func (a axis) pixel(value float64) int {
	return a.from + int(math.Round((value-a.low)/(a.high-a.low)*float64(a.to-a.from)))
}

func (a axis) widestTick() int {
	widest := 0
	for _, t := range a.ticks {
		widest = max(widest, textWidth(t.text))
	}
	return widest
}

// roomy reports whether the ticks' texts stay apart, side by side along so many pixels.
func (a axis) roomy(length int) bool {
	if len(a.ticks) < 2 {
		return true
	}
	spacing := (a.ticks[1].value - a.ticks[0].value) / (a.high - a.low) * float64(length)
	return spacing >= float64(a.widestTick()+2*gap)
}

// closestTicks returns the axis that has the most parts, of those whose ticks can be written side by side.
func closestTicks(length int, dividedInto func(parts int) axis) axis {
	for parts := max(length/50, 2); ; parts-- {
		if a := dividedInto(parts); parts == 1 || a.roomy(length) {
			return a
		}
	}
}

// An extent is the range of some numbers.
type extent struct {
	low, high float64
	// fractions is set if one of them is not whole.
	fractions bool
}

func emptyExtent() extent { return extent{low: math.Inf(1), high: math.Inf(-1)} }

func (e *extent) add(value float64) {
	if !math.IsNaN(value) {
		e.low = min(e.low, value)
		e.high = max(e.high, value)
		e.fractions = e.fractions || value != math.Trunc(value)
	}
}

func (e extent) padded(padding float64) extent {
	e.low -= padding
	e.high += padding
	return e
}

// opened returns an extent that is wide enough to divide.
func (e extent) opened() extent {
	size := max(math.Abs(e.low), math.Abs(e.high))
	switch {
	case e.low > e.high || size < 1/maxMagnitude:
		return extent{low: 0, high: 1}
	case e.high-e.low > size*1e-12:
		return e
	}
	margin := size / 10
	if !e.fractions && size < 1e9 {
		margin = 1
	}
	return extent{low: e.low - margin, high: e.high + margin, fractions: e.fractions}
}

// roundStep returns 1, 2 or 5 times a power of ten that divides the extent into at most so many parts.
func (e extent) roundStep(parts int) float64 {
	least := (e.high - e.low) / float64(parts)
	if !e.fractions && least <= 1 {
		return 1
	}
	power := math.Pow10(exponent(least))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least*(1-slack) {
			return factor * power
		}
	}
	return 10 * power
}

// slack forgives the error of binary fractions, by which 0.3 / 0.1 is not 3.
const slack = 1e-9

// exponent returns that of a number's first digit.
func exponent(number float64) int { return int(math.Floor(math.Log10(number) + slack)) }

// roundedAxis begins and ends at a tick.
func roundedAxis(e extent, parts int) axis {
	e = e.opened()
	step := e.roundStep(parts)
	e.low = math.Floor(e.low/step+slack) * step
	e.high = math.Ceil(e.high/step-slack) * step
	return numberAxis(e, step)
}

func numberAxis(e extent, step float64) axis {
	a := axis{low: e.low, high: e.high}
	size := max(math.Abs(e.low), math.Abs(e.high))
	for n := math.Ceil(e.low/step - slack); n <= e.high/step+slack; n++ {
		a.ticks = append(a.ticks, tick{value: n * step, text: tickText(n*step, step, size)})
	}
	return a
}

// tickText writes all the ticks of an axis alike, with the digits that tell them apart. Size is that of the largest.
func tickText(value, step, size float64) string {
	if value == 0 {
		return "0"
	}
	if size >= 1e15 || size < 1e-4 {
		return scientific(value, exponent(math.Abs(value))-exponent(step))
	}
	if thousands := exponent(size) / 3; thousands >= 2 && exponent(step) >= 3*thousands-2 {
		decimals := max(3*thousands-exponent(step), 0)
		return strconv.FormatFloat(value/math.Pow10(3*thousands), 'f', decimals, 64) + []string{"M", "B", "T"}[thousands-2]
	}
	return plain(strconv.FormatFloat(value, 'f', max(-exponent(step), 0), 64), size)
}

// valueText writes the value at the end of a bar, to two decimals or four digits. Size is that of the largest.
func valueText(value, size float64) string {
	magnitude := math.Abs(value)
	switch {
	case math.IsNaN(value):
		return "–"
	case value == 0:
		return "0"
	case magnitude >= 1e15 || magnitude < 1e-4:
		return scientific(value, 3)
	}
	text := strconv.FormatFloat(value, 'f', max(3-exponent(magnitude), 2), 64)
	return plain(strings.TrimSuffix(strings.TrimRight(text, "0"), "."), size)
}

func scientific(value float64, decimals int) string {
	digits, power, _ := strings.Cut(strconv.FormatFloat(value, 'e', max(decimals, 0), 64), "e")
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	number, _ := strconv.Atoi(power)
	return digits + "e" + strconv.Itoa(number)
}

// plain marks thousands only among numbers of five digits or more, so that a year is never 2,020.
func plain(digits string, size float64) string {
	if size < 10_000 {
		return digits
	}
	return withCommas(digits)
}

func grouped(count int) string { return withCommas(strconv.Itoa(count)) }

func withCommas(digits string) string {
	whole, _, _ := strings.Cut(digits, ".")
	for at := len(whole) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
