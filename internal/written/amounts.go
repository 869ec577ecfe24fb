package written

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Span writes a duration in its two largest units: "4m10s".
func Span(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < 2*day:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	default:
		return fmt.Sprintf("%d days", d/day)
	}
}

// Size writes a number of bytes in the largest unit of which it has ten.
func Size(bytes int64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB"}
	for len(units) > 1 && bytes >= 10_000 {
		bytes = (bytes + 500) / 1000
		units = units[1:]
	}
	return fmt.Sprintf("%d %s", bytes, units[0])
}

// Count writes a number with a noun, which takes an s unless it is 1.
func Count[T int | int64](count T, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
