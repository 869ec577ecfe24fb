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

var rebuildStall = engine.Stall{
	Does:  "ends a rebuild, which copies all its rows while no other program can write",
	Safer: "ALTER TABLE can add or rename a column without that.",
}

// Cautions tells which statements would block or rewrite a large table, and how to do without. isLarge is asked once for each table.
func (p *Plan) Cautions(e *Exposure, isLarge func(*engine.Table) (bool, error)) ([]string, error) {
	var cautions []string
	large := map[*engine.Table]bool{}
	for i := range p.statements {
		for _, statement := range p.statements[i].WithParts() {
			stalls := statement.Stalls
			if p.Rebuilds(i) {
				stalls = []engine.Stall{rebuildStall}
			}
			for _, table := range e.stalled(statement, stalls) {
				if _, known := large[table]; !known {
					var err error
					if large[table], err = isLarge(table); err != nil {
						return nil, err
					}
				}
				if large[table] {
					cautions = append(cautions, p.caution(i, stalls, e.Display(table)))
				}
			}
		}
	}
	if more := len(cautions) - maxCautions; more > 0 {
		return append(cautions[:maxCautions], fmt.Sprintf("Later statements hold up large tables %d more times.", more)), nil
	}
	return cautions, nil
}

func (e *Exposure) stalled(statement *engine.Statement, stalls []engine.Stall) []*engine.Table {
	if len(stalls) == 0 {
		return nil
	}
	return e.countable(statement)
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
