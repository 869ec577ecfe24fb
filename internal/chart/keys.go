package chart

import (
	"math"
	"slices"
	"strings"
	"time"

	"sqlward/internal/lazy"
)

// A scale is the meaning of the places along the first column's axis.
type scale int

const (
	// categories are at 0, 1, 2 and so on.
	categories scale = iota
	numbers
	// dates are seconds since 1970, and clockTimes seconds since midnight.
	dates
	clockTimes
)

// keys are the first column, as places along an axis.
type keys struct {
	scale scale
	// places has one for each row of the table, and NaN for a row that has none.
	places []float64
	// categories names the places of that scale.
	categories []label
	// zone is set if the dates have one.
	zone string
}

// A label is a user's text, and where in the result it is found.
type label struct {
	text, source string
}

// keysOf finds a true scale where it can. That takes two places.
func keysOf(c *column) keys {
	found, ok := timeKeys(c)
	if !ok && c.numeric() {
		found = numberKeys(c)
	}
	if len(found.distinct()) < 2 {
		return categoryKeys(c, true)
	}
	return found
}

func numberKeys(c *column) keys {
	found := keys{scale: numbers}
	for _, cell := range c.cells {
		found.places = append(found.places, cell.number)
	}
	return found
}

// categoryKeys keeps the order of the result. With merge, equal cells share a place.
func categoryKeys(c *column, merge bool) keys {
	found := keys{scale: categories}
	places := map[cellIdentity]int{}
	for row, cell := range c.cells {
		identity := cellIdentity{cell.label, cell.null}
		place, seen := places[identity]
		if !seen || !merge {
			place = len(found.categories)
			places[identity] = place
			found.categories = append(found.categories, label{cell.label, "row " + grouped(row+1)})
		}
		found.places = append(found.places, float64(place))
	}
	return found
}

type cellIdentity struct {
	label string
	null  bool
}

// Parsing also takes a fraction after the seconds.
var (
	zonedLayouts   = []string{"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"}
	localLayouts   = []string{"2006-01-02", "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15", "2006-01", "2006/01/02", "2006/01"}
	compactLayouts = []string{"20060102", "200601"}
	clockLayouts   = []string{"15:04:05", "15:04"}
)

// namesDate matches the name of a column in which 202401 is a month, and no quantity.
var namesDate = lazy.Regexp(`(?i)(^|[^a-z])(date|day|month|period|ym|ymd|yyyymm|yyyymmdd|yearmonth|datekey)($|[^a-z])`)

func timeKeys(c *column) (found keys, ok bool) {
	if times, ok := parseTimes(c, zonedLayouts); ok {
		zone := sharedZone(times)
		_, offset := time.Unix(0, 0).In(zone).Zone()
		name := strings.TrimSuffix(time.Unix(0, 0).In(zone).Format("UTCZ07:00"), "Z")
		return keys{scale: dates, places: seconds(times, int64(offset)), zone: name}, true
	}
	layouts := slices.Concat(localLayouts, zonedLayouts)
	if c.numeric() && namesDate().MatchString(c.name) {
		layouts = compactLayouts
	}
	if times, ok := parseTimes(c, layouts); ok {
		return keys{scale: dates, places: seconds(times, 0)}, true
	}
	if times, ok := parseTimes(c, clockLayouts); ok {
		midnight := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
		return keys{scale: clockTimes, places: seconds(times, -midnight.Unix())}, true
	}
	return keys{}, false
}

// parseTimes succeeds if there is a time in each cell that is not NULL. For those that are, it gives nil.
func parseTimes(c *column, layouts []string) (times []*time.Time, ok bool) {
	times = make([]*time.Time, len(c.cells))
	for row, cell := range c.cells {
		if cell.null {
			continue
		}
		times[row] = parseTime(strings.Replace(cell.label, " ", "T", 1), layouts)
		if times[row] == nil {
			return nil, false
		}
		ok = true
	}
	return times, ok
}

func parseTime(text string, layouts []string) *time.Time {
	for _, layout := range layouts {
		if parsed, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return &parsed
		}
	}
	return nil
}

// sharedZone returns the offset that all the times have, or else UTC.
func sharedZone(times []*time.Time) *time.Location {
	offsets := map[int]bool{}
	var offset int
	for _, t := range times {
		if t != nil {
			_, offset = t.Zone()
			offsets[offset] = true
		}
	}
	if len(offsets) > 1 {
		return time.UTC
	}
	return time.FixedZone("", offset)
}

func seconds(times []*time.Time, shift int64) []float64 {
	places := make([]float64, len(times))
	for row, t := range times {
		places[row] = math.NaN()
		if t != nil {
			places[row] = float64(t.Unix()+shift) + float64(t.Nanosecond())/1e9
		}
	}
	return places
}

// known returns the places of the rows that have one.
func (k keys) known() []float64 { return slices.DeleteFunc(slices.Clone(k.places), math.IsNaN) }

// distinct returns each place once, from the lowest.
func (k keys) distinct() []float64 { return slices.Compact(slices.Sorted(slices.Values(k.known()))) }

func (k keys) repeat() bool { return len(k.distinct()) < len(k.known()) }

// inOrder reports whether the places only rise, or only fall.
func (k keys) inOrder() bool {
	places := k.known()
	if slices.IsSorted(places) {
		return true
	}
	slices.Reverse(places)
	return slices.IsSorted(places)
}

// smallestGap is the least distance between two places, or 1 if there is only one.
func (k keys) smallestGap() float64 {
	places := k.distinct()
	if len(places) < 2 {
		return 1
	}
	gap := math.Inf(1)
	for i := 1; i < len(places); i++ {
		gap = min(gap, places[i]-places[i-1])
	}
	return gap
}

// slots is how many bars would fit side by side from the first place to the last.
func (k keys) slots() float64 {
	places := k.distinct()
	return (places[len(places)-1]-places[0])/k.smallestGap() + 1
}
