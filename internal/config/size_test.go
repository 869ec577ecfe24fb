package config

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"5000": 5000, "500MB": 500e6, "1.5 gib": 3 << 29, "1e6": 1e6,
		"0": 0, "-1kb": 0, "": 0, "MB": 0, "5m": 0, "NaN": 0, "1e30": 0,
	} {
		if got, err := parseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gave %d, %v", text, got, err)
		}
	}
}
