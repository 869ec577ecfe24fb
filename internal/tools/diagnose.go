package tools

import (
	"context"
	"slices"

	"sqlward/internal/diagnose"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

// DiagnoseName is that of the tool which tells what is wrong with a database.
const DiagnoseName = "diagnose"

// Diagnosis returns the tools that tell of the server and its other clients, if the owner wants them.
func Diagnosis(wanted bool) []Tool {
	if !wanted {
		return nil
	}
	return []Tool{Of[*Diagnosed](Diagnose{}), Of[*Suggested](SuggestIndexes{})}
}

// ofEachKind is how many findings of one kind are given when all checks run.
const ofEachKind = 3

// Diagnose runs one check, or all of them.
type Diagnose struct {
	Check string
	// Unbounded is for a person, whom no byte budget limits.
	Unbounded bool
}

// Diagnosed is what is wrong, worst first.
type Diagnosed struct {
	Findings []diagnose.Finding `json:"findings"`
	// More counts, by check, the findings that were left out.
	More      map[string]int       `json:"more,omitempty"`
	Unchecked []diagnose.Unchecked `json:"unchecked,omitempty"`
	Passed    []string             `json:"passed,omitempty"`
	ElapsedMS float64              `json:"elapsed_ms"`
	Notes     []string             `json:"notes,omitempty"`
}

// Text implements Result.
func (d *Diagnosed) Text() []byte { return result.Marshal(d) }

// Declare implements Request.
func (t *Diagnose) Declare(Dialect) Declaration {
	return Declaration{
		Name:        DiagnoseName,
		Description: "What is wrong with the database, worst first, with the SQL that mends it.",
		Arguments:   []Argument{choice("check", diagnose.Checks(), &t.Check).described("Only this one, in full")},
	}
}

// Subject implements Request.
func (t *Diagnose) Subject() gateway.Subject { return gateway.Subject{} }

// Run implements Request.
func (t *Diagnose) Run(ctx context.Context, call *Call) (*Diagnosed, error) {
	diagnosis, err := diagnose.Run(ctx, call.Call, t.Check)
	if err != nil {
		return nil, err
	}
	d := &Diagnosed{Findings: []diagnose.Finding{}, More: map[string]int{}, Unchecked: diagnosis.Unchecked, Passed: diagnosis.Passed, Notes: call.Notes}
	for _, finding := range diagnosis.Findings {
		if t.Check == "" && finding.Rank >= ofEachKind {
			d.More[finding.Check]++
		} else {
			d.Findings = append(d.Findings, finding)
		}
	}
	d.ElapsedMS = result.Milliseconds(call.Elapsed())
	if !t.Unbounded {
		d.fit(call.Gateway.MaxBytes())
	}
	call.Rows = len(d.Findings)
	return d, nil
}

// fit leaves out the mildest findings, and then the rest, until the reply is within the byte budget.
func (d *Diagnosed) fit(maxBytes int) {
	for excess := len(d.Text()) - maxBytes; excess > 0 && len(d.Findings) > 0; excess = len(d.Text()) - maxBytes {
		for _, last := range slices.Backward(d.Findings) {
			if excess <= 0 {
				break
			}
			excess -= len(result.Marshal(last))
			d.More[last.Check]++
			d.Findings = d.Findings[:len(d.Findings)-1]
		}
	}
	for len(d.Text()) > maxBytes && (halve(&d.Passed) || halve(&d.Unchecked) || halve(&d.Notes)) {
		continue
	}
}
