package config

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// A Size is a number of bytes, above zero.
type Size int64

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// parseSize takes a number with or without a unit: 5000, 500MB or 1.5 GiB.
func parseSize(text string) (Size, error) {
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, "kmgtib")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	bytes := number * sizeUnits[text[len(digits):]]
	if inRange := bytes >= 1 && bytes < math.MaxInt64; err != nil || !inRange {
		return 0, errors.New(`must be a size above 0, such as "500MB" or "2GiB"`)
	}
	return Size(bytes), nil
}
