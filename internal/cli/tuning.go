package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// tuneCollector trades a few megabytes for time: the live heap is small, and every call makes garbage.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}

// useCoresOnDemand runs Go code on one core, but for a moment after the start and after each call of the function that it returns.
// An agent mostly makes one call at a time, and then waking idle threads is a fifth of a small call's time.
func useCoresOnDemand() (needCores func()) {
	if os.Getenv("GOMAXPROCS") != "" {
		return nil
	}
	const moment = 100 * time.Millisecond
	release := time.AfterFunc(moment, func() { runtime.GOMAXPROCS(1) })
	return func() {
		if !release.Reset(moment) {
			runtime.SetDefaultGOMAXPROCS()
		}
	}
}
