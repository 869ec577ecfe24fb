package server

// workers are goroutines that keep the deep stack which parsing needs. The SDK gives each
// request a new goroutine, and growing its stack would take a tenth of a small call's time.
type workers chan chan func()

const maxIdleWorkers = 16

// run returns once work has.
func (idle workers) run(work func()) {
	var jobs chan func()
	select {
	case jobs = <-idle:
	default:
		jobs = make(chan func())
		go func() {
			for job := range jobs {
				job()
			}
		}()
	}
	done := make(chan struct{})
	jobs <- func() {
		work()
		close(done)
	}
	<-done
	select {
	case idle <- jobs:
	default:
		close(jobs)
	}
}
