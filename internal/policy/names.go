package policy

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"sqlward/internal/engine"
)

// Name returns the shortest name that means the table.
func (e *Exposure) Name(table *engine.Table) engine.Name {
	bare := engine.Name{Name: table.Name}
	if e.Catalog.Table(bare) == table {
		return bare
	}
	return table.QualifiedName()
}

// Display returns a table's shortest name as a person would write it in SQL.
func (e *Exposure) Display(table *engine.Table) string {
	if name := e.Name(table); name.Schema != "" {
		return e.syntax.DisplaySchema(name.Schema) + "." + e.syntax.Display(name.Name)
	}
	return e.syntax.Display(table.Name)
}

// Quote returns SQL that can mean no other table.
func (e *Exposure) Quote(table *engine.Table) string {
	return e.syntax.QuoteIn(table.Schema, table.Name)
}

// Find resolves a table name as an agent types it in an argument: qualified or not, quoted or not, in any case.
func (e *Exposure) Find(text string) (*engine.Table, error) {
	readings := []engine.Name{{Name: text}}
	switch parts := nameParts(text); len(parts) {
	case 1:
		readings = append(readings, engine.Name{Name: parts[0]})
	case 2:
		readings = append(readings, engine.Name{Schema: e.Catalog.InHome(parts[0]), Name: parts[1]})
	case 3:
		if e.syntax.Catalogs {
			readings = append(readings, engine.Name{Schema: parts[0] + "." + parts[1], Name: parts[2]})
		}
	}
	for _, name := range readings {
		if table := e.Catalog.Table(name); e.Visible(table) {
			return table, nil
		}
	}
	return e.findIgnoringCase(readings[len(readings)-1])
}

// findIgnoringCase also seeks a name with no schema among the user's tables in every schema.
func (e *Exposure) findIgnoringCase(name engine.Name) (*engine.Table, error) {
	var candidates []*engine.Table
	for _, table := range e.Catalog.Tables() {
		inScope := strings.EqualFold(table.Schema, name.Schema)
		if name.Schema == "" {
			inScope = table.Class == engine.User
		}
		if inScope && e.Visible(table) && strings.EqualFold(table.Name, name.Name) {
			candidates = append(candidates, table)
		}
	}
	switch len(candidates) {
	case 0:
		return nil, e.notFound(name)
	case 1:
		return candidates[0], nil
	}
	// If the candidates differ only in their schema, take the one that SQL would.
	lower := e.Catalog.Table(engine.Name{Schema: name.Schema, Name: strings.ToLower(name.Name)})
	if e.Visible(lower) && !slices.ContainsFunc(candidates, func(t *engine.Table) bool { return t.Name != lower.Name }) {
		return lower, nil
	}
	return nil, engine.Errorf(engine.InvalidArgument, "%s could mean %d tables", name, len(candidates)).
		WithHint("Choose one of: %s.", e.displayAll(candidates[:min(len(candidates), 20)], ", "))
}

// notFound is the same for a hidden table as for a missing one.
func (e *Exposure) notFound(name engine.Name) *engine.Error {
	err := engine.Errorf(engine.TableNotFound, "no such table: %s", name)
	if e.Catalog.IsSystemName != nil && e.Catalog.IsSystemName(e.Catalog, name) && !e.allowsExactly(name) {
		return e.systemTableNotExposed(name)
	}
	err.UnknownTable = name
	if e.closed {
		return err.WithHint(ClosedHint)
	}
	names := make([]string, len(e.listed))
	for i, table := range e.listed {
		names[i] = table.Name
	}
	var near []*engine.Table
	for _, at := range nearest(name.Name, names) {
		near = append(near, e.listed[at])
	}
	if len(near) == 0 {
		return err.WithHint("list_tables shows the tables that this server exposes.")
	}
	return err.WithHint("Did you mean %s?", e.displayAll(near, " or "))
}

// allowsExactly reports whether the server's rules, and any of the token's, already name a table that need not exist.
func (e *Exposure) allowsExactly(name engine.Name) bool {
	names := func(p Pattern) bool { return p.exact() && p.matches(name.Schema, name.Name) }
	return slices.ContainsFunc(e.rules.allow, names) && (e.caller == nil || e.caller.allowsExactly(name))
}

func (e *Exposure) systemTableNotExposed(name engine.Name) *engine.Error {
	list := name.String()
	// The first --allow of a file would hide all that it leaves out.
	if e.allowsAll && !e.rules.hasAllowList {
		list = "'*," + list + "'"
	}
	err := engine.Errorf(engine.TableNotFound, "%s is not exposed: such a system table must be allowed by its exact name", name)
	switch {
	case e.caller != nil:
		return err.WithHint("The owner can add --allow %s, and name it in this token's allow too. It then tells of hidden tables as well.", list)
	case e.mayHide():
		return err.WithHint("The owner can add --allow %s. It then tells of hidden tables as well.", list)
	default:
		return err.WithHint("The owner can add --allow %s.", list)
	}
}

func (e *Exposure) displayAll(tables []*engine.Table, separator string) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = e.Display(table)
	}
	return strings.Join(names, separator)
}

// nearest returns the indexes of up to three candidates that are equally and plausibly close to name.
func nearest(name string, candidates []string) []int {
	plain := strings.NewReplacer("_", "", " ", "")
	name = plain.Replace(strings.ToLower(name))
	var found []int
	best := min(max(len(name)/2, 1), 3)
	for i, candidate := range candidates {
		candidate = plain.Replace(strings.ToLower(candidate))
		if len(name) > len(candidate)+best || len(candidate) > len(name)+best {
			continue
		}
		switch distance := levenshtein.ComputeDistance(name, candidate); {
		case distance < best:
			best = distance
			found = []int{i}
		case distance == best && len(found) < 3:
			found = append(found, i)
		}
	}
	return found
}
