package diagnose

import (
	"context"
	"fmt"
	"math"

	"sqlward/internal/engine"
	"sqlward/internal/written"
)

// Transaction IDs are a warning, and then critical, from these shares on. Routine cleaning keeps them near a tenth.
const ageWarning, ageCritical = 0.5, 0.75

func (x *examination) wraparound(ctx context.Context) {
	var databases, tables []Finding
	for _, quota := range read(ctx, x, x.Wraparound) {
		share := float64(quota.Used) / float64(quota.Limit)
		if share < ageWarning {
			continue
		}
		owner, kind := quota.Of, &databases
		if quota.Table != nil {
			owner, kind = x.Exposure.Display(quota.Table), &tables
		}
		evidence := fmt.Sprintf("The oldest transaction ID of %s is %s of the way to wraparound, where the server stops writing.", owner, percent(quota.Used, quota.Limit))
		*kind = append(*kind, Finding{Severity: grade(share, ageWarning, ageCritical), Evidence: evidence, SQL: quota.SQL, weight: share})
	}
	x.report(databases)
	x.report(tables)
}

const (
	// Changed and dead rows are mentioned from this many on, if they are more than this share of the table. Routine upkeep starts at less.
	notableRows, notableChurn = 1000, 0.3
	manyRows                  = 100_000
)

func (x *examination) churn(ctx context.Context) {
	var dead, stale []Finding
	isNotable := func(rows int64, churn engine.Churn) bool {
		return rows >= notableRows && float64(rows) > notableChurn*float64(churn.Rows)
	}
	for _, churn := range read(ctx, x, x.Churn) {
		name := x.Exposure.Display(churn.Table)
		switch {
		case isNotable(churn.Dead, churn):
			evidence := fmt.Sprintf("%s has %d dead rows beside %d live ones. VACUUM removes those that no open transaction or slot still needs.", name, churn.Dead, churn.Rows)
			dead = append(dead, Finding{Severity: grade(churn.Dead, manyRows, math.MaxInt64), Evidence: evidence, SQL: churn.VacuumSQL, weight: float64(churn.Dead)})
		case isNotable(churn.Changed, churn):
			evidence := fmt.Sprintf("The statistics of %s are stale: they miss changes to %d rows, and it has about %d.", name, churn.Changed, churn.Rows)
			stale = append(stale, Finding{Severity: grade(churn.Changed, manyRows, math.MaxInt64), Evidence: evidence, SQL: churn.AnalyzeSQL, weight: float64(churn.Changed)})
		}
	}
	x.report(dead)
	x.report(stale)
}

const (
	// Free space is mentioned from this much on, if it is this share of all.
	notableFree, notableBloat = 100 << 10, 0.4
	muchFree                  = 1 << 30
)

func (x *examination) space(ctx context.Context) {
	var findings []Finding
	rebuilt := map[*engine.Table]bool{}
	for _, space := range read(ctx, x, x.Space) {
		// Rebuilding a table rebuilds its indexes.
		if space.Free < notableFree || float64(space.Free) < notableBloat*float64(space.Bytes) || rebuilt[space.Table] {
			continue
		}
		finding := Finding{Severity: grade(space.Free, muchFree, math.MaxInt64), SQL: space.SQL, weight: float64(space.Free)}
		amount := fmt.Sprintf(" is bloated: about %s of its %s are free.", written.Size(space.Free), written.Size(space.Bytes))
		switch {
		case space.Index != nil:
			finding.Evidence = x.name(space.Index) + amount
		case space.Table != nil:
			finding.Evidence = x.Exposure.Display(space.Table) + amount
			rebuilt[space.Table] = true
		default:
			// The size of the rest would tell of hidden tables.
			finding.Evidence = "The file has " + written.Size(space.Free) + " of free pages."
		}
		if space.Blocks {
			finding.Evidence += " Giving them back blocks others meanwhile."
		}
		findings = append(findings, finding)
	}
	x.report(findings)
}

func (x *examination) damage(ctx context.Context) {
	var findings []Finding
	for _, damage := range read(ctx, x, x.Damage) {
		evidence := "The integrity check fails: "
		if damage.Table != nil {
			evidence = "The integrity check of " + x.Exposure.Display(damage.Table) + " fails: "
		}
		findings = append(findings, Finding{Severity: Critical, Evidence: evidence + damage.Text + ". Copy the file before you mend it.", SQL: damage.SQL})
	}
	x.report(findings)
}
