package tabular

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/timefmt-go"

	"sqlward/internal/lazy"
)

// A moment is a date, a time of day, or both, in ISO 8601's forms. Any part may be "".
type moment struct {
	date, clock, fraction, zone string
}

func (m moment) plain() string {
	text := strings.TrimSpace(m.date + " " + m.clock)
	if m.fraction != "" {
		text += "." + m.fraction
	}
	return text + m.zone
}

// An order is that of a date's parts. Each also takes one that starts with its year, or that spells its month.
type order uint8

const (
	dayFirst order = iota
	monthFirst
)

const (
	monthPattern = `\pL{3,10}\.?`
	clockPattern = `(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?: ?([AaPp])\.?[Mm]\.?)?(?: ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?`
)

var (
	datePattern = lazy.Regexp(`^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(\d{1,4}|` + monthPattern + `)(?:st|nd|rd|th)?[-/. ] ?(\d\d?|` + monthPattern +
		`)(?:st|nd|rd|th)?[-/., ] ?(\d{4}|\d\d?)(?:(?:T|,? +)` + clockPattern + `)?$`)
	timePattern = lazy.Regexp(`^` + clockPattern + `$`)
)

// months holds their names and the usual abbreviations, in several languages that do not contradict each other.
var months = sync.OnceValue(func() map[string]int {
	numbers := map[string]int{"sept": 9, "mrz": 3, "mrt": 3, "janv": 1, "févr": 2, "juil": 7}
	for _, language := range []string{
		"january february march april may june july august september october november december",
		"januar februar märz april mai juni juli august september oktober november dezember",
		"janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
		"enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
		"gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
		"janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
		"januari februari maart april mei juni juli augustus september oktober november december",
	} {
		for i, name := range strings.Fields(language) {
			numbers[name] = i + 1
			numbers[string([]rune(name)[:3])] = i + 1
		}
	}
	delete(numbers, "jui") // both June and July in French
	return numbers
})

// A written moment is one whose date has yet to be put in order.
type writtenMoment struct {
	moment
	parts []string
}

func scanMoment(text string) (written writtenMoment, ok bool) {
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return writtenMoment{moment: moment{date: text}}, true
	}
	if len(text) < len("1:00") || len(text) > 64 || !strings.ContainsFunc(text, isDigit) {
		return written, false
	}
	if match := datePattern().FindStringSubmatch(text); match != nil {
		written.parts = match[1:4]
		return written, match[4] == "" || written.readClock(match[4:])
	}
	match := timePattern().FindStringSubmatch(text)
	return written, match != nil && written.readClock(match[1:]) && written.zone == ""
}

// readClock takes the groups of clockPattern.
func (m *moment) readClock(groups []string) bool {
	hour, _ := strconv.Atoi(groups[0])
	minute, second, half := groups[1], cmp.Or(groups[2], "00"), strings.ToLower(groups[4])
	if half != "" && (hour < 1 || hour > 12) {
		return false
	}
	if half != "" {
		hour %= 12
	}
	if half == "p" {
		hour += 12
	}
	m.clock = fmt.Sprintf("%02d:%s:%s", hour, minute, second)
	m.fraction = strings.TrimRight(groups[3], "0")
	m.zone = groups[5]
	if m.zone != "" && m.zone[0] > '9' {
		m.zone = "+00"
	}
	return hour < 24 && minute < "60" && second < "60" && (m.zone == "" || m.zone[1:3] < "16")
}

// in reports false if there is no such date, or if its century is not written.
func (w writtenMoment) in(o order) (moment, bool) {
	if w.parts == nil {
		return w.moment, true
	}
	day, month, year := w.parts[0], w.parts[1], w.parts[2]
	switch {
	case len(day) == 4 && isDigits(day):
		day, year = year, day
	case !isDigits(day) || o == monthFirst && isDigits(month):
		day, month = month, day
	}
	y, _ := strconv.Atoi(year)
	d, _ := strconv.Atoi(day)
	m, err := strconv.Atoi(month)
	if err != nil {
		m = months()[strings.ToLower(strings.TrimSuffix(month, "."))]
	}
	date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	w.date = date.Format(time.DateOnly)
	return w.moment, len(year) == 4 && y > 0 && len(day) <= 2 && int(date.Month()) == m && date.Day() == d
}

func (w writtenMoment) lacksCentury() bool {
	return w.parts != nil && len(w.parts[2]) == 2 && (len(w.parts[0]) != 4 || !isDigits(w.parts[0]))
}

func looksLikeMoment(text string) bool {
	written, ok := scanMoment(text)
	if !ok {
		return false
	}
	_, isDayFirst := written.in(dayFirst)
	_, isMonthFirst := written.in(monthFirst)
	return isDayFirst || isMonthFirst || written.lacksCentury()
}

// A momentTally tells what all the dates or times of a column have in common.
type momentTally struct {
	// format, if set, is the owner's, in strftime's notation. A value that it does not fit is read like any other.
	format string
	// ruledOut tells which orders some date does not fit.
	ruledOut [2]bool

	dates, clocks, timesAlone, zoned, unzoned, nanoseconds, noCentury bool
	// orderMatters is true once a date has differed by its order.
	orderMatters bool
}

func (t *momentTally) scan(text string) (writtenMoment, bool) {
	if t.format == "" {
		return scanMoment(text)
	}
	parsed, err := timefmt.Parse(text, t.format)
	if err != nil {
		return scanMoment(text)
	}
	layout := time.DateOnly
	if strings.Contains(t.format, "%z") {
		layout = time.RFC3339Nano
	} else if parsed.Format("150405.000000") != "000000.000000" {
		layout = "2006-01-02 15:04:05.999999"
	}
	return scanMoment(parsed.Format(layout))
}

// add reports whether a text is a date or a time.
func (t *momentTally) add(text string) bool {
	written, ok := t.scan(text)
	if !ok {
		return false
	}
	m, isDayFirst := written.in(dayFirst)
	other, isMonthFirst := written.in(monthFirst)
	if !isDayFirst && !isMonthFirst {
		t.noCentury = t.noCentury || written.lacksCentury()
		return written.lacksCentury()
	}
	t.ruledOut[dayFirst] = t.ruledOut[dayFirst] || !isDayFirst
	t.ruledOut[monthFirst] = t.ruledOut[monthFirst] || !isMonthFirst
	t.orderMatters = t.orderMatters || m != other
	t.dates = t.dates || m.date != ""
	t.timesAlone = t.timesAlone || m.date == ""
	t.clocks = t.clocks || m.clock != ""
	t.zoned = t.zoned || m.zone != ""
	t.unzoned = t.unzoned || m.zone == ""
	t.nanoseconds = t.nanoseconds || len(m.fraction) > 6
	return true
}

// settlesOrder reports whether its dates leave just one order.
func (t *momentTally) settlesOrder() bool { return t.ruledOut[dayFirst] != t.ruledOut[monthFirst] }

// sqlType returns the type that holds all the values, or else why none does.
func (t *momentTally) sqlType() (typ, objection string) {
	const remedy = "; date_format settles it"
	switch {
	case t.noCentury:
		return "", "its years have two digits" + remedy
	case t.ruledOut[dayFirst] && t.ruledOut[monthFirst]:
		return "", "some dates have the day first, and some the month"
	case t.orderMatters && !t.settlesOrder():
		return "", "day and month could be either way round" + remedy
	case t.zoned && t.unzoned, t.dates && t.timesAlone:
		return "", "only some values have a date or a zone"
	case t.nanoseconds && (t.zoned || t.timesAlone):
		return "", "no type holds all the digits of its seconds"
	case t.timesAlone:
		return "TIME", ""
	case t.zoned:
		return "TIMESTAMP WITH TIME ZONE", ""
	case t.nanoseconds:
		return "TIMESTAMP_NS", ""
	case t.clocks:
		return "TIMESTAMP", ""
	default:
		return "DATE", ""
	}
}

func (t *momentTally) order() order {
	if t.ruledOut[dayFirst] {
		return monthFirst
	}
	return dayFirst
}

func (t *momentTally) comment() []string {
	if !t.orderMatters {
		return nil
	}
	return []string{[]string{dayFirst: "Read with the day first.", monthFirst: "Read with the month first."}[t.order()]}
}

func (t *momentTally) value(text string) string {
	written, _ := t.scan(text)
	m, _ := written.in(t.order())
	return m.plain()
}
