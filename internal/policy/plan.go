package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A Plan is a script that has passed the checks which need no catalog, parted into transactions.
type Plan struct {
	// Steps has one for each transaction. Only a stepwise call has more than one.
	Steps []Step

	rules      WriteRules
	request    WriteRequest
	sql        string
	statements []engine.Statement
	// rebuilds is by the index of each one's DROP TABLE.
	rebuilds map[int]rebuild
	// created holds the names that the script gives to tables, in lower case.
	created engine.NameSet
}

// Plan makes the decisions about a write that need no catalog.
func (r WriteRules) Plan(request WriteRequest, sql string, statements []engine.Statement) (*Plan, error) {
	if err := r.checkTool(request.Tool); err != nil {
		return nil, err
	}
	p := &Plan{rules: r, request: request, sql: sql, statements: statements, created: engine.NameSet{}}
	for i := range statements {
		p.created[engine.LowerASCII(statements[i].Creates.Name)] = true
	}
	p.rebuilds = findRebuilds(statements)
	for _, check := range []func() error{p.checkCount, p.checkKinds, p.checkOperations, p.checkBoundaries, p.checkIrreversible} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	p.Steps = p.part()
	return p, nil
}

func (p *Plan) blame(index int, err *engine.Error) error {
	return err.At(sqltext.Position(p.sql, p.statements[index].Start)).In(index, len(p.statements))
}

func (p *Plan) migrates() bool { return p.request.Tool == Migrate }

// checkCount lets migrate take a file of comments alone, which is how tools write an empty migration.
func (p *Plan) checkCount() error {
	tool := p.request.Tool
	switch count := len(p.statements); {
	case count == 0 && (!p.migrates() || strings.Trim(p.sql, "; \t\r\n") == ""):
		return errNoStatement()
	case count > 1 && tool.Only != "":
		return engine.Errorf(engine.StatementRefused, "%s runs one statement, and this is %d", tool.Name, count).
			WithHint("migrate runs several as one transaction.")
	default:
		return nil
	}
}

func (p *Plan) checkKinds() error {
	tool := p.request.Tool
	changes := slices.ContainsFunc(p.statements, func(statement engine.Statement) bool { return len(statement.Operations) > 0 })
	works := p.working(Step{To: len(p.statements)}) > 0
	for i := range p.statements {
		statement := &p.statements[i]
		var fits bool
		switch statement.Effect {
		case engine.ChangesRows:
			fits = true
		case engine.ChangesSchema:
			fits = tool.Needs == WriteSchema
		case engine.Reads:
			// A file may be a lone SELECT of a routine, or of nothing.
			fits = p.migrates() && (statement.Confirms || statement.Plannable) && (changes || len(statement.Tables) == 0 || len(statement.Calls) > 0)
		case engine.Configures:
			fits = p.migrates() && works
		case engine.ControlsTransaction:
			fits = p.migrates() && statement.Boundary != engine.NoBoundary
		case engine.Unaccounted:
		}
		if !fits || statement.Explains || tool.Only != "" && !statement.Does(tool.Only) {
			return p.blame(i, engine.Errorf(engine.StatementRefused, "%s is refused by %s", statement.Verb, tool.Name).WithHint("%s", p.rules.Level.advice(statement)))
		}
	}
	return nil
}

func (p *Plan) checkOperations() error {
	var all []engine.Operation
	first := -1
	for i := range p.statements {
		operations := p.statements[i].Operations
		if p.Rebuilds(i) && !p.rules.permits(engine.DropTable) {
			operations = []engine.Operation{engine.AlterTable, engine.DropIndex}
		}
		if first < 0 && p.rules.checkOperations(operations...) != nil {
			first = i
		}
		all = append(all, operations...)
	}
	if first < 0 {
		return nil
	}
	return p.blame(first, p.rules.checkOperations(all...))
}

// checkBoundaries wants as many COMMITs as BEGINs, since a file that lacks its last COMMIT has most likely been cut short.
// They may come the other way round, in a file that steps out of its tool's transaction.
func (p *Plan) checkBoundaries() error {
	open, last := 0, 0
	for i := range p.statements {
		switch p.statements[i].Boundary {
		case engine.Begin:
			open++
			last = i
		case engine.Commit:
			open--
			last = i
		case engine.NoBoundary:
		}
	}
	switch {
	case open > 0:
		return p.blame(last, engine.Errorf(engine.StatementRefused, "a BEGIN has no COMMIT").WithHint("No transaction outlasts a call. Send the whole file."))
	case open < 0 && !p.request.Stepwise:
		return p.blame(last, engine.Errorf(engine.StatementRefused, "a COMMIT has no BEGIN, and a call is one transaction").WithHint("Leave it out. "+stepwiseHint))
	default:
		return nil
	}
}

const stepwiseHint = "With stepwise, migrate commits each statement by itself, and stops at the first that fails."

func (p *Plan) firstIrreversible() int {
	return slices.IndexFunc(p.statements, func(statement engine.Statement) bool { return statement.Irreversible })
}

func (p *Plan) checkIrreversible() error {
	at := p.firstIrreversible()
	if at < 0 || p.request.Stepwise || p.request.Dry || p.working(Step{To: len(p.statements)}) == 1 {
		return nil
	}
	refusal := engine.Errorf(engine.StatementRefused, "this database commits %s at once, so it cannot share a transaction", p.statements[at].Verb)
	return p.blame(at, refusal.WithHint(stepwiseHint))
}

// CheckDry refuses a dry run of what no rollback undoes.
func (p *Plan) CheckDry() error {
	at := p.firstIrreversible()
	if at < 0 || !p.request.Dry {
		return nil
	}
	refusal := engine.Errorf(engine.StatementRefused, "this database commits %s at once, so it cannot be part of a dry run", p.statements[at].Verb)
	if p.working(Step{To: len(p.statements)}) > 1 {
		return p.blame(at, refusal.WithHint("It can only be run for real. "+stepwiseHint))
	}
	return p.blame(at, refusal.WithHint("It can only be run for real."))
}
