package kit

import (
	"strconv"
	"time"
)

// Float reads a number from a row of text. NULL is 0.
func Float(text string) float64 {
	number, _ := strconv.ParseFloat(text, 64)
	return number
}

// Int is Float without the fraction.
func Int(text string) int64 { return int64(Float(text)) }

// Seconds is Float for a number of seconds.
func Seconds(text string) time.Duration { return time.Duration(Float(text) * float64(time.Second)) }
