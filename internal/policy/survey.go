package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A Survey tells the owner what the rules come to. It names what is hidden, and is never for an agent.
type Survey struct {
	Exposed []string
	// Hidden gives each table or column with the reason.
	Hidden []string
	// Unmatched are the patterns that name nothing, each with its flag.
	Unmatched []string
	// Suspect are the exposed columns whose names suggest a secret.
	Suspect []string
	// Privileges are what an account needs to serve the exposure.
	Privileges []engine.Privilege
}

var secretName = engine.LazyRegexp(`(?i)passw|secret|token|api_?key|private_?key|credential|(^|_)(pwd|ssn|salt|cvv|cvc|iban|otp|pin)($|_)|card_?n|credit_?card`)

// Survey goes through the user's tables.
func (e *Exposure) Survey(level Level) Survey {
	s := Survey{Unmatched: e.unmatched()}
	for _, table := range e.Catalog.Tables() {
		if table.Class == engine.User && !e.Visible(table) && !table.Part && e.inReach(table.Schema) {
			s.Hidden = append(s.Hidden, e.Display(table)+": "+e.whyHidden(table))
		}
	}
	for _, table := range e.Listed() {
		s.Exposed = append(s.Exposed, e.Display(table))
		for _, column := range table.Columns {
			if name := e.Display(table) + "." + e.syntax.Display(column.Name); e.columnHidden(table, column.Name) {
				s.Hidden = append(s.Hidden, name+": --deny-column")
			} else if secretName().MatchString(column.Name) {
				s.Suspect = append(s.Suspect, name)
			}
		}
		grant := "SELECT"
		if !e.Whole(table) {
			grant += " (" + strings.TrimSpace(e.columnList(table, "")) + ")"
		} else if level > ReadOnly && table.Kind == "" {
			grant += ", INSERT, UPDATE, DELETE"
		}
		s.Privileges = append(s.Privileges, engine.Privilege{Schema: table.Schema, Table: e.Quote(table), Grant: grant})
	}
	return s
}

func (e *Exposure) whyHidden(table *engine.Table) string {
	switch {
	case e.tables[table].denied:
		return "it is denied, or holds the rows of a table that is"
	case !e.allowed(table):
		return "it is not in --allow"
	default:
		return "it may draw on something hidden; name it exactly in --allow to expose it anyway"
	}
}

func (e *Exposure) unmatched() (patterns []string) {
	check := func(flag string, list []Pattern, matches func(Pattern, *engine.Table) bool) {
		for _, p := range list {
			if !slices.ContainsFunc(e.Catalog.Tables(), func(table *engine.Table) bool { return matches(p, table) }) {
				patterns = append(patterns, flag+" "+p.text)
			}
		}
	}
	named := func(p Pattern, table *engine.Table) bool { return p.matches(table.Schema, table.Name) }
	check("--allow", e.rules.allow, func(p Pattern, table *engine.Table) bool { return named(p, table) && e.tables[table].allowed })
	check("--deny", e.rules.deny, named)
	check("--deny-column", e.rules.denyColumn, func(p Pattern, table *engine.Table) bool {
		return slices.ContainsFunc(table.Columns, func(column engine.Column) bool { return p.matches(table.Schema, table.Name, column.Name) })
	})
	return patterns
}
