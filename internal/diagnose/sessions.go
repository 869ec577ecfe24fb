package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/result"
	"sqlward/internal/written"
)

// A wait for a lock is a warning, and then critical, from these on.
const lockWarning, lockCritical = time.Second, 30 * time.Second

// namedWaiters is how many of a chain are listed.
const namedWaiters = 5

// lockChains gives a finding for each session at the head of a chain.
func (x *examination) lockChains(ctx context.Context) {
	sessions := engine.Sessions(read(ctx, x, x.sessions))
	var heads []*engine.Session
	waiters := map[string][]engine.Session{}
	for _, session := range sessions {
		if head := sessions.Blocking(session.ID); head != nil && !session.Foreign {
			if waiters[head.ID] == nil {
				heads = append(heads, head)
			}
			waiters[head.ID] = append(waiters[head.ID], session)
		}
	}
	var findings []Finding
	for _, head := range heads {
		findings = append(findings, lockChain(head, waiters[head.ID], sessions))
	}
	x.report(findings)
}

func lockChain(head *engine.Session, waiters []engine.Session, all engine.Sessions) Finding {
	slices.SortStableFunc(waiters, func(a, b engine.Session) int { return cmp.Compare(b.InState, a.InState) })
	longest := waiters[0]
	finding := Finding{Severity: grade(longest.InState, lockWarning, lockCritical), Statement: head.Statement.Text, weight: float64(len(waiters))}
	wait := ", for up to " + written.Span(longest.InState)
	if longest.State == engine.Unseen {
		finding.Severity = Warning
		wait = ""
	}
	chain := fmt.Sprintf("%s%s: %s.", written.Count(len(waiters), "session"), wait, chainOf(waiters, head.ID))
	if sql := longest.Statement.Text; sql != "" {
		chain += fmt.Sprintf(" %s runs: %s", longest.ID, result.Shorten(sql, 150))
	}
	if head.ID == "" {
		finding.Evidence = "The server does not say who holds a lock." + suspect(all, longest) + " It blocks " + chain
		return finding
	}
	finding.Evidence = describe(head) + ". It blocks " + chain
	// Cancelling a statement would not free the locks that its transaction took before.
	finding.SQL = head.EndSQL
	return finding
}

// chainOf names each waiter, and whom it waits for if that is not the head.
func chainOf(waiters []engine.Session, head string) string {
	var links []string
	for _, waiter := range waiters[:min(len(waiters), namedWaiters)] {
		link := waiter.ID
		if len(waiter.BlockedBy) > 0 && !slices.Contains(waiter.BlockedBy, head) {
			link += " behind " + waiter.BlockedBy[0]
		}
		links = append(links, link)
	}
	if len(waiters) > namedWaiters {
		links = append(links, "and others")
	}
	return strings.Join(links, ", ")
}

// suspect names the oldest transaction that was open when a wait began, if there is one.
func suspect(all engine.Sessions, waiter engine.Session) string {
	var oldest *engine.Session
	for i, session := range all {
		if !session.Waits && session.InTransaction > 0 && session.InTransaction+time.Second >= waiter.InState && (oldest == nil || session.InTransaction > oldest.InTransaction) {
			oldest = &all[i]
		}
	}
	if oldest == nil {
		return ""
	}
	return " It may be this: " + describe(oldest) + "."
}

// describe returns a sentence without its full stop.
func describe(session *engine.Session) string {
	who := "Session " + session.ID
	if labels := slices.DeleteFunc([]string{session.User, session.Application}, func(label string) bool { return label == "" }); len(labels) > 0 {
		who += " (" + strings.Join(labels, ", ") + ")"
	}
	inState, open := written.Span(session.InState), written.Span(session.InTransaction)
	switch {
	case session.State == engine.Prepared:
		return fmt.Sprintf("A transaction of %s was prepared %s ago, and is neither committed nor rolled back", session.User, open)
	case session.State == engine.Unseen:
		return who + " is one that the account cannot look into"
	case session.State == engine.Idle:
		return fmt.Sprintf("%s has been idle for %s", who, inState)
	case session.State == engine.IdleInTransaction:
		return fmt.Sprintf("%s has been idle for %s, in a transaction that is %s old", who, inState, open)
	case session.InTransaction > session.InState+time.Second:
		return fmt.Sprintf("%s has run a statement for %s, in a transaction that is %s old", who, inState, open)
	default:
		return fmt.Sprintf("%s has run a statement for %s", who, inState)
	}
}

// A session is mentioned, is a warning, and is critical from these ages on.
var (
	idleAges    = [3]time.Duration{5 * time.Second, time.Minute, time.Hour}
	runningAges = [3]time.Duration{5 * time.Second, 5 * time.Minute, 6 * time.Hour}
)

// longSessions leaves those that wait for a lock to lockChains.
func (x *examination) longSessions(ctx context.Context) {
	var idle, running []Finding
	for _, session := range read(ctx, x, x.sessions) {
		if session.Foreign || session.Waits || session.State == engine.Idle || session.State == engine.Unseen {
			continue
		}
		age := max(session.InTransaction, session.InState)
		finding := Finding{Evidence: describe(&session) + ".", Statement: session.Statement.Text, SQL: session.EndSQL, weight: age.Seconds()}
		ages, kind := idleAges, &idle
		// A transaction that pauses between its statements is at work.
		if session.State == engine.Running || session.InState < time.Second && age > idleAges[0] {
			ages, kind = runningAges, &running
		}
		if session.State == engine.Running && session.InTransaction <= session.InState+time.Second {
			finding.SQL = session.CancelSQL
		}
		finding.Severity = grade(age, ages[1], ages[2])
		if x.alone || age >= ages[0] {
			*kind = append(*kind, finding)
		}
	}
	x.report(idle)
	x.report(running)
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
	if most == "" {
		return ""
	}
	return fmt.Sprintf(" The user %s has %d, of which %d are idle.", most, all[most], idle[most])
}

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
		notable := (mean >= slowStatement || costly.Time >= muchTime) && costly.Time.Seconds() >= notableShare*total.Seconds()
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
