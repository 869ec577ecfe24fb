package policy

import (
	"errors"
	"slices"

	"sqlward/internal/engine"
)

// Undo is the tool that takes a write back.
var Undo = WriteTool{Name: "undo_write", Needs: WriteRows}

// PlanUndo is Plan for an undo, which has no statements.
func (r WriteRules) PlanUndo(request WriteRequest) (*Plan, error) {
	return &Plan{Steps: []Step{{}}, rules: r, request: request}, r.checkTool(Undo)
}

// AdmitUndo judges a statement of our own, which puts rows back, as if the agent had written it. columns are those that an update sets.
func (r WriteRules) AdmitUndo(e *Exposure, table *engine.Table, operation engine.Operation, columns []string) (*Grant, error) {
	statement := engine.Statement{Effect: engine.Reads, Verb: string(operation)}
	statement.Tables = []engine.TableRef{{Name: table.QualifiedName(), Alias: table.Name, Written: true}}
	statement.Assigned = columns
	statement.Record(operation)
	if _, err := r.Plan(WriteRequest{Tool: Undo}, "", []engine.Statement{statement}); err != nil {
		return nil, err
	}
	r.Approve = ApproveNever // what cannot be counted cannot be checked either
	g, err := r.AdmitWrite(e, "", &statement, false)
	if refusal, ok := errors.AsType[*engine.Error](err); ok {
		return nil, refusal.At(0)
	}
	if err != nil {
		return nil, err
	}
	if reason := g.TriggerObstacle(g.Targets); reason != "" {
		return nil, engine.Errorf(engine.StatementRefused, "%s", reason)
	}
	return g, nil
}

// TriggerObstacle tells of a trigger on some changed tables that does more than read, or returns "". It completes "because".
// No undo can be exact beside one: what it wrote is in no record, and it would fire again.
func (g *Grant) TriggerObstacle(changed []*engine.Table) string {
	e := g.exposure
	for _, table := range changed {
		family := e.Catalog.Family(table)
		for _, firing := range g.Effects.Firings {
			switch {
			case !slices.Contains(family, firing.Table) || onlyReads(firing):
			case firing.Unseen != "":
				return "the account may not read the triggers of " + e.Display(table)
			default:
				return "a trigger on " + e.Display(table) + " may change more than the statement does"
			}
		}
	}
	return ""
}

// ForbiddenColumn tells of a visible column of a changed table that the account may not read, or returns "". It completes "because".
func (g *Grant) ForbiddenColumn() string {
	e := g.exposure
	for _, step := range g.Effects.Steps {
		for _, column := range e.Columns(step.Table) {
			if column.Forbidden && e.Visible(step.Table) {
				return "the account may not read " + e.Display(step.Table) + "." + column.Name + ", which the owner has not hidden"
			}
		}
	}
	return ""
}

func onlyReads(firing engine.Firing) bool {
	body := firing.Body()
	writes := func(statement engine.Statement) bool { return len(statement.Operations) > 0 }
	return !firing.Instead && !body.Opaque && !body.Irreversible && len(body.Assigns) == 0 && !slices.ContainsFunc(body.Statements, writes)
}
