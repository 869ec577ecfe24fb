package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// findRebuilds returns, for each DROP TABLE that belongs to a rebuild, the index of the statement that copied its rows.
// In a rebuild they go to a table that the script has made, and a table of the old name is left.
func findRebuilds(script []engine.Statement) map[int]int {
	copies := map[int]int{}
	latest := map[string]int{}
	for i := range script {
		statement := &script[i]
		if statement.Copy != nil {
			latest[engine.LowerASCII(statement.Copy.From.Name)] = i
		}
		if !statement.Does(engine.DropTable) || len(statement.Tables) != 1 {
			continue
		}
		at, copied := latest[engine.LowerASCII(statement.Tables[0].Name.Name)]
		if !copied {
			continue
		}
		from, to := script[at].Copy.From, script[at].Copy.To
		isNew := slices.ContainsFunc(script[:at+1], creating(to))
		nameLivesOn := slices.ContainsFunc(script[i:], creating(from)) || slices.ContainsFunc(script[:at], moving(to, from))
		if isNew && nameLivesOn {
			copies[i] = at
		}
	}
	return copies
}

// sameName compares names as SQLite does, which alone has rebuilds.
func sameName(a, b engine.Name) bool { return engine.LowerASCII(a.Name) == engine.LowerASCII(b.Name) }

func creating(name engine.Name) func(engine.Statement) bool {
	return func(statement engine.Statement) bool { return sameName(statement.Creates, name) }
}

// moving finds the statement that put a table's rows aside, by a rename or a copy.
func moving(from, to engine.Name) func(engine.Statement) bool {
	return func(statement engine.Statement) bool {
		if statement.Copy != nil {
			return sameName(statement.Copy.From, from) && sameName(statement.Copy.To, to)
		}
		return statement.Does(engine.RenameTable) && sameName(statement.Tables[0].Name, from) && sameName(statement.Creates, to)
	}
}

// Rebuilds reports whether a statement is the DROP TABLE of a rebuild.
func (p *Plan) Rebuilds(index int) bool {
	_, found := p.copies[index]
	return found
}

// CopyFor returns the index of the statement that copied the rows which a rebuild drops.
func (p *Plan) CopyFor(drop int) int { return p.copies[drop] }

// rebuildAround returns the statements of a rebuild, from the first that makes one of its tables to the one that restores the name.
func (p *Plan) rebuildAround(drop int) Step {
	at := p.copies[drop]
	from, to := p.statements[at].Copy.From, p.statements[at].Copy.To
	step := Step{From: slices.IndexFunc(p.statements, creating(to)), To: drop + 1}
	if moved := slices.IndexFunc(p.statements[:at], moving(to, from)); moved >= 0 {
		step.From = min(step.From, moved)
	} else {
		step.To += slices.IndexFunc(p.statements[drop:], creating(from))
	}
	return step
}

// RebuiltRows are the counts by which a rebuild is judged, taken just before its DROP TABLE.
type RebuiltRows struct {
	Old, New, Copied int64
}

// CheckRebuild takes the DROP TABLE of a rebuild for the alterations that it completes, and reports whether the rows lose data by them.
func (p *Plan) CheckRebuild(e *Exposure, drop int, rows RebuiltRows) (erases bool, err error) {
	copying := &p.statements[p.copies[drop]]
	old, rebuilt := e.Catalog.Table(copying.Copy.From), e.Catalog.Table(copying.Copy.To)
	asDrop := p.rules.checkOperations(engine.DropTable)
	if rebuilt == nil || rows.New < rows.Old {
		if asDrop == nil {
			return true, nil
		}
		asDrop.Message = "the new " + e.Display(old) + " lacks some of the old one's rows, so this is no rebuild, and " + asDrop.Message
		return false, p.blame(drop, asDrop)
	}
	if asRoutine := p.rules.checkOperations(engine.Routines); len(old.Triggers) > 0 && asDrop != nil && asRoutine != nil {
		asRoutine.Message = "the rebuild would drop the triggers of " + e.Display(old) + ", and " + asRoutine.Message
		return false, p.blame(drop, asRoutine)
	}
	operations := []engine.Operation{engine.DropColumn, engine.RetypeColumn}
	copiedAll := rows.Copied == rows.Old || copying.Does(engine.CreateTable)
	if copying.Copy.Plain && copiedAll && !rebuilt.Replaces && !p.touchedSinceCopy(drop) {
		operations = alterations(old, rebuilt, copying.Copy)
	}
	if refusal := p.rules.checkOperations(operations...); refusal != nil {
		return false, p.blame(drop, refusal)
	}
	return slices.Contains(operations, engine.DropColumn) || slices.Contains(operations, engine.RetypeColumn), nil
}

// touchedSinceCopy reports whether either table of a rebuild has changed between the copy and the drop, other than in its indexes.
func (p *Plan) touchedSinceCopy(drop int) bool {
	at := p.copies[drop]
	copied := p.statements[at].Copy
	written := func(ref engine.TableRef) bool {
		return ref.Written && (sameName(ref.Name, copied.From) || sameName(ref.Name, copied.To))
	}
	return slices.ContainsFunc(p.statements[at+1:drop], func(statement engine.Statement) bool {
		return !statement.Does(engine.CreateIndex) && slices.ContainsFunc(statement.Tables, written)
	})
}

// alterations returns the operations by which a plain copy turns one table's columns into another's.
func alterations(old, rebuilt *engine.Table, copied *engine.Copy) []engine.Operation {
	targets, sources := copied.Columns, copied.Sources
	if targets == nil {
		targets = storedColumns(rebuilt)
	}
	if sources == nil {
		sources = old.ColumnNames()
	}
	var operations []engine.Operation
	if len(targets) < len(storedColumns(rebuilt)) || slices.Contains(sources, "") {
		operations = append(operations, engine.AddColumn)
	}
	for _, name := range storedColumns(old) {
		var heir *engine.Column
		if at := slices.IndexFunc(sources, equalsFold(name)); at >= 0 && at < len(targets) {
			heir = columnOf(rebuilt, targets[at])
		}
		switch {
		case heir == nil && slices.ContainsFunc(targets, equalsFold(name)):
			operations = append(operations, engine.RetypeColumn) // its values are computed anew
		case heir == nil:
			operations = append(operations, engine.DropColumn)
		case heir.Type != columnOf(old, name).Type:
			operations = append(operations, engine.RetypeColumn)
		case !strings.EqualFold(heir.Name, name):
			operations = append(operations, engine.RenameColumn)
		}
	}
	return operations
}

func equalsFold(name string) func(string) bool {
	return func(other string) bool { return engine.LowerASCII(name) == engine.LowerASCII(other) }
}

func columnOf(table *engine.Table, name string) *engine.Column {
	at := slices.IndexFunc(table.ColumnNames(), equalsFold(name))
	if at < 0 {
		return nil
	}
	return &table.Columns[at]
}

func storedColumns(table *engine.Table) []string {
	var names []string
	for _, column := range table.Columns {
		if column.Filling != engine.Generated {
			names = append(names, column.Name)
		}
	}
	return names
}
