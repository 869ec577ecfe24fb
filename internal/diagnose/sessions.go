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
	sessions := read(ctx, x, x.sessions)
	byID := engine.ByID(sessions)
	var heads []*engine.Session
	waiters := map[string][]engine.Session{}
	for _, session := range sessions {
		if head := byID.Blocking(session.ID); head != nil && !session.Foreign {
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

func lockChain(head *engine.Session, waiters []engine.Session, all []engine.Session) Finding {
	slices.SortStableFunc(waiters, func(a, b engine.Session) int { return cmp.Compare(b.InState, a.InState) })
	longest := waiters[0]
	finding := Finding{Severity: grade(longest.InState, lockWarning, lockCritical), Statement: head.Statement.Text, weight: float64(len(waiters))}
	wait := ", for up to " + written.Span(longest.InState)
	if longest.State == engine.Unseen {
		finding.Severity = Warning
		wait = ""
	}
	chain := fmt.Sprintf("%s%s: %s.", written.Count(len(waiters), "session"), wait, chainOf(waiters, head.ID))
	if waiter := mostInTheWay(waiters); waiter.Statement.Text != "" {
		chain += fmt.Sprintf(" %s runs: %s", waiter.ID, result.Shorten(waiter.Statement.Text, 150))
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

// mostInTheWay returns the first of the waiters behind whom most others queue, such as a migration.
func mostInTheWay(waiters []engine.Session) engine.Session {
	behind := map[string]int{}
	for _, waiter := range waiters {
		for _, id := range waiter.BlockedBy {
			behind[id]++
		}
	}
	return slices.MaxFunc(waiters, func(a, b engine.Session) int { return behind[a.ID] - behind[b.ID] })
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
func suspect(all []engine.Session, waiter engine.Session) string {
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
