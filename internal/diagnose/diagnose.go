// Package diagnose judges what an engine's gauges measure, in the same way for every engine.
// It sees only what the gateway's Monitor lets through.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/gateway"
	"sqlward/internal/written"
)

// A check is one subject. Its judges each make findings of one reading.
type check struct {
	name   string
	judges []func(*examination, context.Context)
}

var checks = []check{
	{"integrity", judges((*examination).damage)},
	{"locks", judges((*examination).lockChains)},
	{"activity", judges((*examination).longSessions)},
	{"connections", judges((*examination).connections)},
	{"replication", judges((*examination).replication)},
	{"sequences", judges((*examination).counters)},
	{"vacuum", judges((*examination).wraparound, (*examination).churn, (*examination).space)},
	{"statements", judges((*examination).costlyStatements)},
	{"indexes", judges((*examination).needlessIndexes)},
	{"keys", judges((*examination).orphans, (*examination).missingKeys)},
	{"security", judges((*examination).security)},
	{"settings", judges((*examination).settings)},
}

func judges(all ...func(*examination, context.Context)) []func(*examination, context.Context) {
	return all
}

// Checks returns the name of each.
func Checks() []string {
	names := make([]string, len(checks))
	for i, each := range checks {
		names[i] = each.name
	}
	return names
}

// Severity is how soon a finding needs a person.
type Severity uint8

// The severities.
const (
	// Info is worth knowing, Warning will do harm, and Critical does harm now or very soon.
	Info Severity = iota
	Warning
	Critical
)

func (s Severity) String() string { return [...]string{"info", "warning", "critical"}[s] }

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// grade returns the severity of an amount, given those from which it is a warning and critical.
func grade[T cmp.Ordered](amount, warning, critical T) Severity {
	switch {
	case amount >= critical:
		return Critical
	case amount >= warning:
		return Warning
	default:
		return Info
	}
}

// A Finding is one thing that is wrong.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Evidence string   `json:"evidence"`
	// Statement is another client's, without its literals.
	Statement string `json:"statement,omitempty"`
	// SQL mends it. Several statements have a line each.
	SQL string `json:"sql,omitempty"`
	// Rank counts from 0 among the findings of its kind, worst first.
	Rank int `json:"-"`

	// weight orders those of one kind and severity.
	weight float64
}

// An Unchecked is something that some checks could not see, with any SQL that would let them.
type Unchecked struct {
	Check string `json:"check"`
	Why   string `json:"why"`
	SQL   string `json:"sql,omitempty"`
}

// A Diagnosis is the outcome of some checks. One that the engine has nothing for is in none of its lists.
type Diagnosis struct {
	// Findings has the worst first.
	Findings  []Finding
	Unchecked []Unchecked
	// Passed names the checks that saw all they need, and found nothing.
	Passed []string
}

// An examination is the running of checks.
type examination struct {
	*gateway.Monitor
	call   *gateway.Call
	syntax sqltext.Syntax
	// alone is true if one check was asked for. It then also gives what is too slight to mention unasked.
	alone     bool
	diagnosis Diagnosis
	// check is the one under way. measured is true once the engine has had a gauge for it, and whole as long as that saw everything.
	check           string
	measured, whole bool
	// err is that of the call or of the connection, which ends the examination.
	err error

	sessions func(context.Context) (engine.Reading[engine.Session], error)
	indexes  func(context.Context) (engine.Reading[engine.StoredIndex], error)
}

// Run runs the check with a name, or with "" all of them.
func Run(ctx context.Context, call *gateway.Call, only string) (*Diagnosis, error) {
	monitor, err := call.Monitor(ctx)
	if err != nil {
		return nil, err
	}
	x := &examination{Monitor: monitor, call: call, syntax: call.Gateway.Info().Syntax, alone: only != ""}
	x.sessions = once(monitor.Sessions)
	x.indexes = once(func(ctx context.Context) (engine.Reading[engine.StoredIndex], error) {
		return monitor.Indexes(ctx, monitor.Scope.Tables)
	})
	for _, each := range checks {
		if only == "" || only == each.name {
			x.run(ctx, each)
		}
	}
	if d := &x.diagnosis; len(d.Findings)+len(d.Unchecked)+len(d.Passed) == 0 {
		d.Unchecked = []Unchecked{{Check: "all", Why: call.Gateway.Info().Dialect + " has nothing for these checks."}}
	}
	slices.SortStableFunc(x.diagnosis.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return &x.diagnosis, x.err
}

// once lets two checks share a reading.
func once[T any](take func(context.Context) (T, error)) func(context.Context) (T, error) {
	var reading T
	var err error
	taken := false
	return func(ctx context.Context) (T, error) {
		if !taken {
			reading, err = take(ctx)
			taken = true
		}
		return reading, err
	}
}

func (x *examination) run(ctx context.Context, c check) {
	x.check = c.name
	x.measured, x.whole = false, true
	before := len(x.diagnosis.Findings)
	for _, judge := range c.judges {
		judge(x, ctx)
	}
	switch {
	case !x.measured && x.alone:
		x.miss(engine.Gap{Why: x.call.Gateway.Info().Dialect + " has nothing for this check."})
	case x.measured && x.whole && len(x.diagnosis.Findings) == before:
		x.diagnosis.Passed = append(x.diagnosis.Passed, c.name)
	}
}

// patience is how long one of several checks waits for a gauge, such as one that reads the whole file.
const patience = 3 * time.Second

// read returns a gauge's items, and notes whatever it could not see.
func read[T any](ctx context.Context, x *examination, gauge func(context.Context) (engine.Reading[T], error)) []T {
	if x.err != nil {
		return nil
	}
	deadline, _ := ctx.Deadline()
	allowed := time.Until(deadline) * 4 / 5
	if !x.alone {
		allowed = min(allowed/4, patience)
	}
	bounded, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	reading, err := gauge(bounded)
	x.measured = x.measured || !errors.Is(err, gateway.ErrNoGauge)
	for _, gap := range reading.Gaps {
		x.miss(gap)
	}
	switch failure, _ := errors.AsType[*engine.Error](err); {
	case err == nil || errors.Is(err, gateway.ErrNoGauge):
	case ctx.Err() != nil || failure != nil && failure.Transient:
		x.err = err
	case errors.Is(err, context.DeadlineExceeded) && x.alone:
		x.miss(engine.Gap{Why: fmt.Sprintf("It takes more than %s. The owner can raise --timeout.", written.Span(allowed))})
	case errors.Is(err, context.DeadlineExceeded):
		x.miss(engine.Gap{Why: fmt.Sprintf("It takes more than %s. Asked for alone, it gets longer.", written.Span(allowed))})
	case failure != nil && x.Exposure.MayShowLabels():
		x.miss(engine.Gap{Why: "It failed: " + failure.Message})
	default:
		x.miss(engine.Gap{Why: "It failed, with an error that may name something hidden."})
	}
	return reading.Items
}

// miss adds the check under way to any that have the same gap.
func (x *examination) miss(gap engine.Gap) {
	x.whole = false
	for i, known := range x.diagnosis.Unchecked {
		if known.Why != gap.Why || known.SQL != gap.SQL {
			continue
		}
		if !strings.HasSuffix(known.Check, x.check) {
			x.diagnosis.Unchecked[i].Check += ", " + x.check
		}
		return
	}
	x.diagnosis.Unchecked = append(x.diagnosis.Unchecked, Unchecked{Check: x.check, Why: gap.Why, SQL: gap.SQL})
}

// report adds the findings of one kind.
func (x *examination) report(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.weight, a.weight))
	})
	for rank, finding := range findings {
		finding.Check = x.check
		finding.Rank = rank
		x.diagnosis.Findings = append(x.diagnosis.Findings, finding)
	}
}

// columns writes some of a table's as "orders (a, b)".
func (x *examination) columns(table *engine.Table, names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = x.syntax.Display(name)
	}
	return x.Exposure.Display(table) + " (" + strings.Join(shown, ", ") + ")"
}

func percent[T int64 | float64 | time.Duration](part, whole T) string {
	return fmt.Sprintf("%d%%", int(100*float64(part)/float64(whole)))
}
