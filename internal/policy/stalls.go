package policy

import (
	"fmt"
	"strings"

	"sqlward/internal/engine"
)

// LargeTable is the number of rows from which work on all of a table keeps its other users waiting noticeably.
const LargeTable = 10_000

// maxCautions keeps the reply to a long script short.
const maxCautions = 8

var (
	rebuildStall = engine.Stall{
		Does:  "ends a rebuild, which copies all its rows while no other program can write",
		Safer: "ALTER TABLE can add or rename a column without that.",
	}
	backfillStall = engine.Stall{
		Does:  "changes its rows while an earlier ALTER TABLE blocks its reads and writes",
		Safer: "With stepwise, or in a call of its own, it would not.",
	}
)

// Cautions tells which statements would block or rewrite a large table, and how to do without. isLarge is asked once for each table.
func (p *Plan) Cautions(e *Exposure, isLarge func(*engine.Table) (bool, error)) ([]string, error) {
	var cautions []string
	large := map[*engine.Table]bool{}
	for _, holdup := range p.holdups(e) {
		if _, known := large[holdup.table]; !known {
			var err error
			if large[holdup.table], err = isLarge(holdup.table); err != nil {
				return nil, err
			}
		}
		if large[holdup.table] {
			cautions = append(cautions, p.caution(holdup.index, holdup.stalls, e.Display(holdup.table)))
		}
	}
	if more := len(cautions) - maxCautions; more > 0 {
		return append(cautions[:maxCautions], fmt.Sprintf("Later statements hold up large tables %d more times.", more)), nil
	}
	return cautions, nil
}

// A holdup is how the statement at an index would keep the other users of a table waiting.
type holdup struct {
	index  int
	table  *engine.Table
	stalls []engine.Stall
}

func (p *Plan) holdups(e *Exposure) []holdup {
	var found []holdup
	for _, step := range p.Steps {
		locked := map[*engine.Table]bool{}
		for i := step.From; i < step.To; i++ {
			for _, statement := range p.statements[i].WithParts() {
				for _, table := range e.countable(statement) {
					if stalls := p.stallsOf(i, statement, locked[table]); stalls != nil {
						found = append(found, holdup{i, table, stalls})
					}
					locked[table] = locked[table] || statement.Excludes
				}
			}
		}
	}
	return found
}

func (p *Plan) stallsOf(index int, statement *engine.Statement, locked bool) []engine.Stall {
	switch {
	case p.Rebuilds(index):
		return []engine.Stall{rebuildStall}
	case locked && statement.Does(engine.Update, engine.Delete):
		return []engine.Stall{backfillStall}
	default:
		return statement.Stalls
	}
}

func (p *Plan) caution(index int, stalls []engine.Stall, table string) string {
	subject := "The statement"
	if len(p.statements) > 1 {
		subject = fmt.Sprintf("Statement %d", index+1)
	}
	sentences := []string{table + " is large."}
	for _, stall := range stalls {
		sentences = append(sentences, strings.TrimSpace(subject+" "+stall.Does+". "+stall.Safer))
		subject = "It also"
	}
	return strings.Join(sentences, " ")
}
