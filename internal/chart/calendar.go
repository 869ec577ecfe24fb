package chart

import (
	"math"
	"time"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
	// month and year are averages. Ticks at such steps follow the calendar.
	month = year / 12
	year  = 365.25 * day
)

// timeSteps are the distances between ticks, in seconds.
var timeSteps = []float64{
	0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, week, 2 * week,
	month, 2 * month, 3 * month, 6 * month,
	year, 2 * year, 5 * year, 10 * year, 20 * year, 50 * year, 100 * year, 200 * year, 500 * year, 1000 * year, 5000 * year,
}

// timeAxis has the closest ticks that leave room for their texts, but none closer than grain.
// Of those texts, period is what they leave unsaid, such as the year.
func timeAxis(e extent, grain float64, s scale, length int) (a axis, period string) {
	const leastSpacing = 55
	for _, step := range timeSteps {
		if step < grain || step/(e.high-e.low)*float64(length) < leastSpacing {
			continue
		}
		a = axis{low: e.low, high: e.high}
		values := tickTimes(e, step)
		if len(values) == 0 {
			break
		}
		var layout string
		layout, period = timeLayout(step, instant(values[0]), instant(values[len(values)-1]), s)
		for _, value := range values {
			a.ticks = append(a.ticks, tick{value: value, text: instant(value).Format(layout)})
		}
		if a.roomy(length) {
			break
		}
	}
	return a, period
}

func instant(seconds float64) time.Time {
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
}

// grainOf returns the largest unit of which all the times are whole ones. Ticks between them would promise detail that is not there.
func grainOf(places []float64) float64 {
	grain := year
	for _, place := range places {
		switch t := instant(place); {
		case math.Mod(place, day) != 0:
			return 0
		case t.Day() != 1:
			grain = day
		case t.Month() != time.January:
			grain = min(grain, month)
		}
	}
	return grain
}

func tickTimes(e extent, step float64) []float64 {
	var values []float64
	if step < month {
		// Weeks start on Mondays, and 1970 on a Thursday.
		origin := 0.0
		if step >= week {
			origin = 4 * day
		}
		for n := math.Ceil((e.low - origin) / step); n*step+origin <= e.high; n++ {
			values = append(values, n*step+origin)
		}
		return values
	}
	months := int(math.Round(step / month))
	for n := instant(e.low).Year() * 12 / months * months; ; n += months {
		value := float64(time.Date(0, time.Month(n+1), 1, 0, 0, 0, 0, time.UTC).Unix())
		if value > e.high {
			return values
		}
		if value >= e.low {
			values = append(values, value)
		}
	}
}

func timeLayout(step float64, first, last time.Time, s scale) (layout, period string) {
	switch {
	case step >= year:
		return "2006", ""
	case step >= month:
		return "Jan 2006", ""
	case step >= day:
		layout = "Jan 2"
	case step >= minute:
		layout = "15:04"
	case step >= 1:
		layout = "15:04:05"
	default:
		layout = "15:04:05.000"
	}
	switch {
	case s == clockTimes:
		return layout, ""
	case step >= day && first.Year() == last.Year():
		return layout, first.Format("2006")
	case step >= day:
		return time.DateOnly, ""
	case first.Format(time.DateOnly) == last.Format(time.DateOnly):
		return layout, first.Format(time.DateOnly)
	case first.Year() == last.Year():
		return "Jan 2 " + layout, first.Format("2006")
	default:
		return time.DateOnly + " " + layout, ""
	}
}
