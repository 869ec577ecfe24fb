package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/app"
	"sqlward/internal/config"
	"sqlward/internal/diagnose"
	"sqlward/internal/screen"
	"sqlward/internal/tools"
)

type diagnoseCommand struct {
	Database []string `arg:"" optional:"" sep:"none" env:"SQLWARD_DATABASE" help:"As for serving. With --config, a name from the file."`
	Check    string   `env:"-" placeholder:"NAME" help:"Run only this check, and show all that it finds."`
	JSON     bool     `env:"-" help:"Print the reply as an agent gets it."`
}

// An unhealthy is the worst severity that was found. It only sets the exit status.
type unhealthy diagnose.Severity

func (u unhealthy) Error() string { return "the worst finding is " + diagnose.Severity(u).String() }

func (c *diagnoseCommand) Run(ctx context.Context, p *program) error {
	if c.Check != "" && !slices.Contains(diagnose.Checks(), c.Check) {
		return usageError{fmt.Errorf("--check must be one of %s", strings.Join(diagnose.Checks(), ", "))}
	}
	targets := p.keepOnly(c.Database)
	p.quieten()
	// A person who has the password needs no --allow.
	open := func(db *config.Database) { db.Gateway.Rules = db.Gateway.Rules.AllowingByDefault() }
	open(&p.config.Default)
	for i := range p.config.Databases {
		open(&p.config.Databases[i])
	}
	return p.withTargets(targets, func(a *app.App) error {
		var failure error
		worst := diagnose.Info
		for _, g := range a.Databases() {
			from := tools.Origin{Caller: "sqlward diagnose", Databases: tools.Databases{g}}
			found, err := tools.Run(ctx, from, &tools.Diagnose{Check: c.Check, Unbounded: true})
			failure = cmp.Or(failure, c.show(g.Name()+" ("+g.Info().Dialect+")", found, err))
			if err == nil && len(found.Findings) > 0 {
				worst = max(worst, found.Findings[0].Severity)
			}
		}
		if failure == nil && worst > diagnose.Info {
			return shownError{unhealthy(worst)}
		}
		return failure
	})
}

func (c *diagnoseCommand) show(title string, found *tools.Diagnosed, err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case c.JSON:
		return showText(found, err)
	case err != nil:
		return shownError{cannotBeRead(oneLine(title), err)}
	}
	s, out := newScreen()
	s.Line(title)
	for _, finding := range found.Findings {
		s.Line("")
		s.Line(fmt.Sprintf("%s, %s: %s", strings.ToUpper(finding.Severity.String()), finding.Check, finding.Evidence))
		quoteUnder(s, "Its statement:", finding.Statement)
		quoteUnder(s, "To mend it:", withSemicolon(finding.SQL))
	}
	for _, unchecked := range found.Unchecked {
		s.Line("")
		s.Line("Not checked in full, " + unchecked.Check + ": " + unchecked.Why)
		quoteUnder(s, "To allow it:", withSemicolon(unchecked.SQL))
	}
	s.Line("")
	for _, check := range slices.Sorted(maps.Keys(found.More)) {
		s.Line(fmt.Sprintf("--check %s shows %d more.", check, found.More[check]))
	}
	if len(found.Passed) > 0 {
		s.Line("Passed: " + strings.Join(found.Passed, ", ") + ".")
	}
	return out.Flush()
}

func quoteUnder(s screen.Screen, heading, text string) {
	if text != "" {
		s.Line("  " + heading)
		s.Quote(text)
	}
}

func withSemicolon(sql string) string {
	if sql == "" {
		return ""
	}
	return sql + ";"
}
