package gateway

import (
	"context"
	"time"
)

// stopGrace is how long past its end a call waits for an engine to stop.
const stopGrace = 750 * time.Millisecond

// idleWorkers are goroutines that have the deep stack which parsing needs. Growing a new one would take a tenth of a small call's time.
var idleWorkers = make(chan chan func(), 16)

// await runs work on another goroutine, and reports whether it has ended. Once ctx has, it waits only a little longer:
// an engine in this process cannot be stopped within one step, such as the making of a huge value.
func await(ctx context.Context, work func()) (ended bool) {
	done := make(chan struct{})
	worker() <- func() {
		work()
		close(done)
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(stopGrace):
		return false
	}
}

// worker returns a goroutine that takes one job.
func worker() chan<- func() {
	select {
	case jobs := <-idleWorkers:
		return jobs
	default:
	}
	jobs := make(chan func(), 1)
	go func() {
		for job := range jobs {
			job()
			select {
			case idleWorkers <- jobs:
			default:
				return
			}
		}
	}()
	return jobs
}
