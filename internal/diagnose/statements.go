package diagnose

import (
	"context"
	"fmt"
	"time"

	"sqlward/internal/result"
	"sqlward/internal/written"
)

const (
	// Unasked, a statement is mentioned if it is slow each time, or takes much time in all, and has a part in the whole.
	slowStatement, muchTime, notableShare = 100 * time.Millisecond, time.Minute, 0.1
	// It is a warning if it is this slow, and has run more than a person would run it.
	verySlow, oftenRun = time.Second, 10
	shownStatements    = 10
)

func (x *examination) costlyStatements(ctx context.Context) {
	workload := read(ctx, x, x.Workload)
	var total time.Duration
	for _, costly := range workload {
		total += costly.Time
	}
	var findings []Finding
	for _, costly := range workload[:min(len(workload), shownStatements)] {
		mean := costly.Time / time.Duration(costly.Calls)
		notable := (mean >= slowStatement && costly.Calls > 1 || costly.Time >= muchTime) && costly.Time.Seconds() >= notableShare*total.Seconds()
		if !notable && !x.alone {
			continue
		}
		finding := Finding{Statement: costly.Statement.Text, weight: costly.Time.Seconds()}
		finding.Evidence = fmt.Sprintf("%s of the listed statements' time: %s, each of %.1f ms and %s.",
			percent(costly.Time, max(total, 1)), written.Count(costly.Calls, "run"), result.Milliseconds(mean), written.Count(costly.Rows/costly.Calls, "row"))
		if mean >= verySlow && costly.Calls >= oftenRun {
			finding.Severity = Warning
		}
		findings = append(findings, finding)
	}
	x.report(findings)
}
