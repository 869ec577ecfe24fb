package diagnose

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/written"
)

// A stream is a warning, and then critical, from this far behind.
const (
	lagWarning, lagCritical         = 30 * time.Second, 10 * time.Minute
	backlogWarning, backlogCritical = 1 << 30, 10 << 30
)

var streamNames = map[engine.StreamKind]string{
	engine.Replica: "The replica", engine.Upstream: "This server's replication", engine.Slot: "The replication slot", engine.Archive: "The archiving of the log",
}

func (x *examination) replication(ctx context.Context) {
	var findings []Finding
	for _, stream := range read(ctx, x, x.Replication) {
		severity := max(grade(stream.Lag, lagWarning, lagCritical), grade(stream.Bytes, backlogWarning, backlogCritical))
		switch {
		case stream.Stopped != "" && stream.Kind != engine.Slot:
			severity = Critical
		case stream.Stopped != "":
			severity = max(severity, Warning)
		}
		if severity > Info || x.alone && stream.Lag >= time.Second {
			findings = append(findings, Finding{Severity: severity, Evidence: describeStream(stream), SQL: stream.SQL, weight: float64(stream.Bytes)})
		}
	}
	x.report(findings)
}

func describeStream(stream engine.Stream) string {
	var facts []string
	if stream.Stopped != "" {
		facts = append(facts, stream.Stopped)
	}
	if stream.Lag >= time.Second {
		facts = append(facts, "lags by "+written.Span(stream.Lag))
	}
	switch {
	case stream.Kind == engine.Slot:
		facts = append(facts, "keeps "+written.Size(stream.Bytes)+" of the log on disk")
	case stream.Bytes > 0:
		facts = append(facts, "has "+written.Size(stream.Bytes)+" to replay")
	}
	evidence := strings.TrimSpace(streamNames[stream.Kind]+" "+stream.Name) + " " + strings.Join(facts, ", and ") + "."
	if stream.Kind == engine.Slot && stream.SQL != "" {
		evidence += " Drop it only if its consumer is gone for good."
	}
	return evidence
}

// risks holds how bad each is, and the end of a sentence on it.
var risks = map[engine.Risk]struct {
	severity Severity
	outcome  string
}{
	engine.Corrupts:          {Critical, "a crash or a bad page can corrupt the data"},
	engine.LosesCommits:      {Info, "a crash can lose committed rows"},
	engine.Bloats:            {Warning, "dead rows pile up and statistics go stale"},
	engine.Misplans:          {Warning, "the planner may choose badly"},
	engine.StoresWrongValues: {Warning, "wrong values are stored without an error"},
	engine.NoRollback:        {Warning, "nothing rolls back, and a crash can corrupt it"},
	engine.LetsAnyoneIn:      {Critical, "anyone who reaches the server can log in"},
	engine.LetsAnyoneWrite:   {Warning, "every account can change it"},
	engine.WeakensPasswords:  {Info, "new passwords are easy to crack"},
	engine.ShowsNoRows:       {Warning, "it shows no rows to any account but its owner"},
	engine.ShowsAllRows:      {Critical, "they hide nothing"},
}

func (x *examination) settings(ctx context.Context) { x.hazards(read(ctx, x, x.Settings)) }

func (x *examination) security(ctx context.Context) { x.hazards(read(ctx, x, x.Security)) }

func (x *examination) hazards(hazards []engine.Hazard) {
	var order []engine.Risk
	byRisk := map[engine.Risk][]Finding{}
	for _, hazard := range hazards {
		fact, risk := hazard.Fact, risks[hazard.Risk]
		if hazard.Table != nil {
			fact = x.Exposure.Display(hazard.Table) + " " + fact
		}
		order = engine.Union(order, []engine.Risk{hazard.Risk})
		byRisk[hazard.Risk] = append(byRisk[hazard.Risk], Finding{Severity: risk.severity, Evidence: fmt.Sprintf("%s, so %s.", fact, risk.outcome), SQL: hazard.SQL})
	}
	for _, risk := range order {
		x.report(byRisk[risk])
	}
}

// A quota of connections is a warning, and then critical, from these shares on.
const connectionsWarning, connectionsCritical = 0.8, 0.95

func (x *examination) connections(ctx context.Context) {
	var findings []Finding
	for _, quota := range read(ctx, x, x.Connections) {
		share := float64(quota.Used) / float64(quota.Limit)
		if share >= connectionsWarning {
			evidence := fmt.Sprintf("%d of the %d connections of %s are in use.", quota.Used, quota.Limit, quota.Of) + x.whoConnects(ctx)
			findings = append(findings, Finding{Severity: grade(share, connectionsWarning, connectionsCritical), Evidence: evidence, weight: share})
		}
	}
	x.report(findings)
}

// whoConnects names the user with the most sessions, as far as they can be seen.
func (x *examination) whoConnects(ctx context.Context) string {
	all, idle := map[string]int{}, map[string]int{}
	var most string
	for _, session := range read(ctx, x, x.sessions) {
		all[session.User]++
		if session.State == engine.Idle || session.State == engine.IdleInTransaction {
			idle[session.User]++
		}
		if all[session.User] > all[most] {
			most = session.User
		}
	}
	switch {
	case most == "":
		return ""
	case idle[most] == 0:
		return fmt.Sprintf(" The user %s has %d.", most, all[most])
	}
	return fmt.Sprintf(" The user %s has %d, of which %d are idle.", most, all[most], idle[most])
}
