package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/lazy"
)

// A Reference is a column whose values are those of another table's key.
type Reference struct {
	Column string
	// To is the key, with its table.
	To string
	// Orphans counts the rows whose value the key lacks, and Such holds a few of those values.
	Orphans int64
	Such    []engine.Value
}

const (
	// maxUnique and maxTargets keep the likeliest of many.
	maxUnique  = 3
	maxTargets = 3
	// telling is how many rows it takes for values that all differ to be more than chance.
	telling        = 20
	referencesTime = 2 * time.Second
)

// canBeKey is true of the types that people use for one.
func canBeKey(columnType string) bool {
	family := engine.FamilyOf(columnType)
	return family.IsExactNumber() || family == engine.TextFamily || family == engine.OtherFamily
}

func (p *profiler) uniqueColumns() []string {
	declared := append([][]string{p.PrimaryKey(p.table)}, p.described.Details.Unique...)
	var unique []string
	for i, column := range p.columns {
		isDeclared := slices.ContainsFunc(declared, func(key []string) bool { return slices.Equal(key, []string{column.Name}) })
		couldTell := p.tally.rows >= telling || p.tally.rows > 1 && declared[0] == nil && keyEnding().MatchString(plainName(column.Name))
		values := p.tally.columns[i].values
		isProse := slices.ContainsFunc(values, func(value counted) bool { return len(value.Bytes) > shownBytes })
		if couldTell && int64(len(values)) == p.tally.rows && canBeKey(column.Type) && !isDeclared && !isProse {
			unique = append(unique, column.Name)
		}
	}
	return unique[:min(len(unique), maxUnique)]
}

// references tests on the data what the names suggest. Small integers would otherwise fit any key.
func (p *profiler) references(ctx context.Context) []Reference {
	ctx, cancel := context.WithTimeout(ctx, allowance(ctx, referencesTime, 0.5))
	defer cancel()
	found := make([]Reference, len(p.columns))
	var tests errgroup.Group
	tests.SetLimit(p.probesAtOnce())
	for i := range p.columns {
		tests.Go(func() error {
			var err error
			found[i], err = p.reference(ctx, i)
			return err
		})
	}
	p.profile.Unchecked = tests.Wait() != nil
	return slices.DeleteFunc(found, func(reference Reference) bool { return reference.To == "" })
}

// reference returns the one that fits the column at a place best, if any. Its error is for a test that ran out of time.
func (p *profiler) reference(ctx context.Context, place int) (best Reference, late error) {
	column := p.columns[place]
	isDeclared := slices.ContainsFunc(p.Exposure.ForeignKeys(p.table), func(key engine.ForeignKey) bool { return slices.Contains(key.Columns, column.Name) })
	present := p.tally.rows - p.tally.columns[place].nulls
	if isDeclared || present == 0 || !canBeKey(column.Type) {
		return best, nil
	}
	best.Orphans = present/2 + 1
	for _, target := range p.targetsOf(column) {
		found, err := p.test(ctx, column.Name, target)
		if errors.Is(err, gateway.ErrOutOfTime) || ctx.Err() != nil {
			late = gateway.ErrOutOfTime
		}
		if found.To != "" && found.Orphans < best.Orphans {
			best = found
		}
		if best.Orphans == 0 {
			break
		}
	}
	best.Orphans = p.scaled(best.Orphans)
	return best, late
}

// A target is a column that another may refer to.
type target struct {
	table  *engine.Table
	column string
}

// test gives no reference if a value is there twice, or if it cannot tell.
func (p *profiler) test(ctx context.Context, column string, to target) (Reference, error) {
	keys := "SELECT %s AS k, count(*) AS n FROM %s GROUP BY %[1]s"
	if p.IsKey(to.table, to.column) {
		keys = "SELECT %s AS k, 1 AS n FROM %s"
	}
	// The test is of b.k, since MySQL 5.7 can take a constant b.n for one that is never NULL.
	sql := fmt.Sprintf(`SELECT a.v, a.n, b.k FROM (SELECT v, count(*) AS n FROM (SELECT %s AS v FROM %s) s WHERE v IS NOT NULL GROUP BY v) a
		LEFT JOIN (%s) b ON b.k = a.v WHERE b.k IS NULL OR b.n > 1 ORDER BY a.n DESC, a.v`,
		p.Syntax.Quote(column), p.source, fmt.Sprintf(keys, p.Syntax.Quote(to.column), p.Exposure.Quote(to.table)))
	misfits, err := p.ProbeRows(ctx, gateway.Probe{SQL: sql, MaxRows: wholeRows, Time: p.patience / 3})
	if err != nil || misfits.Cut {
		return Reference{}, err
	}
	found := Reference{Column: column, To: p.Name(to.table, to.column)}
	for _, row := range misfits.Rows {
		if row[2].Kind != engine.Null {
			return Reference{}, nil
		}
		found.Orphans += integer(row[1])
		if len(found.Such) < 3 {
			found.Such = append(found.Such, shortened(row[0]))
		}
	}
	return found, nil
}

var (
	keyEnding = lazy.Regexp(`(id|key|code|no|nr|num|number|fk|sk|ref)$`)
	// shortPrefix is one that stands for the table, as in o_custkey.
	shortPrefix = lazy.Regexp(`^(?i)([a-z]{1,2}|dim|fact|tbl|ref)_`)
	// ownKind matches the names of columns that lead to another row of the same table.
	ownKind = lazy.Regexp(`^(parent.*|manager|mgr|boss|supervisor|reportsto)$`)
)

// plainName leaves out case, spaces and any short prefix.
func plainName(name string) string {
	if rest := shortPrefix().ReplaceAllString(name, ""); len(rest) > len("id") {
		name = rest
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == ' ' || r == '-' }), "")
}

func singular(name string) string {
	for _, ending := range [][2]string{{"people", "person"}, {"ies", "y"}, {"sses", "ss"}, {"uses", "us"}, {"xes", "x"}, {"ches", "ch"}, {"ss", "ss"}, {"us", "us"}, {"s", ""}} {
		if stem, found := strings.CutSuffix(name, ending[0]); found {
			return stem + ending[1]
		}
	}
	return name
}

// targetsOf returns the columns that a column's name points to, the likeliest first.
func (p *profiler) targetsOf(column engine.ColumnDetails) []target {
	name := plainName(column.Name)
	stem := keyEnding().ReplaceAllString(name, "")
	if stem == "" || stem == singular(plainName(p.table.Name)) {
		return nil
	}
	var exact, loose, namesakes []target
	for _, table := range p.Exposure.Listed() {
		noun := singular(plainName(table.Name))
		switch {
		case table.Schema != p.table.Schema || table.Kind == engine.ViewKind && p.table.Kind != engine.ViewKind:
		case noun == stem, noun == name, table == p.table && ownKind().MatchString(stem):
			exact = append(exact, p.keysOf(table, column, keyNames(noun, name, stem))...)
		case stem == name:
		case min(len(stem), len(noun)) > 2 && (strings.HasSuffix(stem, noun) || strings.HasSuffix(noun, stem) || strings.HasPrefix(noun, stem)):
			loose = append(loose, p.keysOf(table, column, keyNames(noun, name, stem))...)
		case table != p.table:
			isOtherwiseNamed := func(t target) bool {
				return plainName(t.column) != name || table.PrimaryKey != nil && !p.IsKey(table, t.column)
			}
			namesakes = append(namesakes, slices.DeleteFunc(p.keysOf(table, column, []string{name}), isOtherwiseNamed)...)
		}
	}
	targets := slices.Concat(exact, loose, namesakes)
	return targets[:min(len(targets), maxTargets)]
}

// keyNames returns what a table's key may be called, given the name of a column that refers to it and that less its ending.
func keyNames(noun, name, stem string) []string {
	if name == stem {
		return []string{name, "id", noun + "id", "code", "name"}
	}
	ending := name[len(stem):]
	return []string{name, ending, noun + ending}
}

// keysOf returns a table's primary key and its columns of some names, where they are of a type with a column.
func (p *profiler) keysOf(table *engine.Table, column engine.ColumnDetails, names []string) []target {
	var targets []target
	for _, candidate := range p.readable(table) {
		isItself := table == p.table && candidate.Name == column.Name
		compares := p.Forms.LooseTypes || engine.FamilyOf(candidate.Type).IsNumber() == engine.FamilyOf(column.Type).IsNumber()
		if !isItself && compares && (p.IsKey(table, candidate.Name) || slices.Contains(names, plainName(candidate.Name))) {
			targets = append(targets, target{table, candidate.Name})
		}
	}
	return targets
}
