package policy

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// A rebuild is the statements that make a table, copy another's rows to it, drop that one, and leave a table of its name.
type rebuild struct {
	Step
	// copying is the index of the one that copies.
	copying int
}

// findRebuilds returns them by the index of their DROP TABLE. It compares names as SQLite does, which alone has rebuilds.
func findRebuilds(script []engine.Statement) map[int]rebuild {
	s := rebuildSearch{found: map[int]rebuild{}, made: map[string]int{}, moved: map[[2]string]int{}, copied: map[string]rebuild{}, unnamed: map[string]int{}}
	for i := range script {
		statement := &script[i]
		if statement.Does(engine.CreateTable, engine.RenameTable) {
			s.noteMade(i, folded(statement.Creates))
		}
		switch {
		case statement.Copy != nil:
			s.noteCopied(i, folded(statement.Copy.From), folded(statement.Copy.To))
		case len(statement.Tables) != 1:
		case statement.Does(engine.RenameTable):
			s.moved[[2]string{folded(statement.Tables[0].Name), folded(statement.Creates)}] = i
		case statement.Does(engine.DropTable):
			s.noteDropped(i, folded(statement.Tables[0].Name), script)
		}
	}
	return s.found
}

// A rebuildSearch holds indexes of statements, by the names of tables.
type rebuildSearch struct {
	found map[int]rebuild
	made  map[string]int
	// moved has the statement that put one table's rows aside in another.
	moved map[[2]string]int
	// copied has the rebuild that has begun for a table, and unnamed its DROP while it waits for another to take the name.
	copied  map[string]rebuild
	unnamed map[string]int
}

func (s rebuildSearch) noteMade(index int, name string) {
	s.made[name] = index
	if drop, waits := s.unnamed[name]; waits {
		done := s.copied[name]
		done.To = index + 1
		s.found[drop] = done
	}
	delete(s.unnamed, name)
	delete(s.copied, name)
}

func (s rebuildSearch) noteCopied(index int, from, to string) {
	_, dropped := s.unnamed[from]
	if start, isNew := s.made[to]; isNew && from != to && !dropped {
		s.copied[from] = rebuild{Step: Step{From: start}, copying: index}
		s.moved[[2]string{from, to}] = index
	}
}

func (s rebuildSearch) noteDropped(index int, name string, script []engine.Statement) {
	begun, wasCopied := s.copied[name]
	if !wasCopied {
		return
	}
	aside, wentBack := s.moved[[2]string{folded(script[begun.copying].Copy.To), name}]
	if !wentBack {
		s.unnamed[name] = index
		return
	}
	s.found[index] = rebuild{Step: Step{From: min(begun.From, aside), To: index + 1}, copying: begun.copying}
	delete(s.copied, name)
}

func folded(name engine.Name) string { return engine.LowerASCII(name.Name) }

// Rebuilds reports whether a statement is the DROP TABLE of a rebuild.
func (p *Plan) Rebuilds(index int) bool {
	_, found := p.rebuilds[index]
	return found
}

// CopyFor returns the index of the statement that copied the rows which a rebuild drops.
func (p *Plan) CopyFor(drop int) int { return p.rebuilds[drop].copying }

// RebuiltRows are the counts by which a rebuild is judged, taken just before its DROP TABLE.
type RebuiltRows struct {
	Old, New, Copied int64
}

// erasures are what a rebuild counts as if its copy cannot be followed.
var erasures = []engine.Operation{engine.DropColumn, engine.RetypeColumn}

// CheckRebuild takes the DROP TABLE of a rebuild for the alterations that it completes, and reports whether the rows lose data by them.
func (p *Plan) CheckRebuild(e *Exposure, drop int, rows RebuiltRows) (erases bool, err error) {
	copying := &p.statements[p.CopyFor(drop)]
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
	operations := erasures
	copiedAll := rows.Copied == rows.Old || copying.Does(engine.CreateTable)
	if copying.Copy.Plain && copiedAll && rebuilt.Kind == "" && !rebuilt.Replaces && !p.touchedSinceCopy(drop) {
		operations = alterations(old, rebuilt, copying.Copy)
	}
	if refusal := p.rules.checkOperations(operations...); refusal != nil && asDrop != nil {
		return false, p.blame(drop, refusal)
	}
	return slices.Contains(operations, engine.DropColumn) || slices.Contains(operations, engine.RetypeColumn), nil
}

// touchedSinceCopy reports whether either table of a rebuild has changed between the copy and the drop, other than in its indexes.
func (p *Plan) touchedSinceCopy(drop int) bool {
	at := p.CopyFor(drop)
	copied := p.statements[at].Copy
	written := func(ref engine.TableRef) bool {
		return ref.Written && (folded(ref.Name) == folded(copied.From) || folded(ref.Name) == folded(copied.To))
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
	if !eachFilledOnce(rebuilt, targets) {
		return erasures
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
		case heir.Type != columnOf(old, name).Type, strings.EqualFold(heir.Type, "any"): // only a STRICT table keeps ANY as it is
			operations = append(operations, engine.RetypeColumn)
		case !strings.EqualFold(heir.Name, name):
			operations = append(operations, engine.RenameColumn)
		}
	}
	return operations
}

// eachFilledOnce is false if a list names a column twice, or by an alias such as rowid. One of its values is then dropped.
func eachFilledOnce(table *engine.Table, names []string) bool {
	filled := map[*engine.Column]bool{nil: true}
	for _, name := range names {
		filled[columnOf(table, name)] = true
	}
	return len(filled) == len(names)+1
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
