package explore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

const (
	// A table is read whole if it has at most wholeRows, and wholeCells in the columns that are asked for.
	wholeRows  = 100_000
	wholeCells = 500_000
	// Of a larger one about sampledRows are read, or fewer if they would have over sampledCells.
	sampledRows  = 10_000
	sampledCells = 400_000

	profilePatience = 1500 * time.Millisecond
	// aBatch is how many rows may be read, though a table has so many columns that they are past the limits on cells.
	aBatch = 500
)

// A Profile tells what a table holds.
type Profile struct {
	// Rows is 0 if it is neither exact nor could be estimated.
	Rows      int64
	RowsExact bool
	// Sampled is how many rows the other figures were estimated from, or 0 if they are exact. OnlyFirst is true if those were not spread out.
	Sampled   int64
	OnlyFirst bool
	// Duplicates counts the rows that repeat another, in the sample if there is one. They may differ in the columns of Apart.
	Duplicates int64
	Apart      []string
	Columns    []ColumnProfile
	// Unique and References are keys that the data shows and the schema does not declare.
	Unique     []string
	References []Reference
	// Unchecked is true if there was no time to test every likely reference.
	Unchecked bool
}

// A profiler makes one profile.
type profiler struct {
	sampler
	described *gateway.Table
	columns   []engine.ColumnDetails
	profile   Profile
	tally     *tally
	// source is what followed FROM when the tally was made.
	source string
}

// Profile reads some of a table's visible columns.
func (x *Explorer) Profile(ctx context.Context, table *gateway.Table, columns []engine.ColumnDetails) (*Profile, error) {
	s := sampler{Explorer: x, table: table.Facts, estimate: table.ApproxRows, patience: allowance(ctx, profilePatience, 0.2)}
	p := &profiler{sampler: s, described: table, columns: columns}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	for i := range p.tally.columns {
		p.profile.Columns = append(p.profile.Columns, p.profileColumn(columns[i], &p.tally.columns[i]))
	}
	if p.judgesDuplicates() {
		p.profile.Duplicates = p.tally.duplicates
		p.profile.Apart = p.PrimaryKey(p.table)
	}
	p.profile.Unique = p.uniqueColumns()
	p.profile.References = p.references(ctx)
	return &p.profile, nil
}

// judgesDuplicates needs every column. Rows that differ in a key are duplicates only if that is a mere number, and the others would not agree by chance.
func (p *profiler) judgesDuplicates() bool {
	if len(p.columns) < len(p.described.Details.Columns) || slices.ContainsFunc(p.columns, isBinary) {
		return false
	}
	key := p.PrimaryKey(p.table)
	for i, column := range p.columns {
		identifies := !slices.Contains(key, column.Name) && int64(len(p.tally.columns[i].values)) >= p.tally.rows/2
		if identifies && len(key) == 1 && len(p.columns) > 3 {
			return true
		}
	}
	return key == nil
}

func isBinary(column engine.ColumnDetails) bool {
	return engine.FamilyOf(column.Type) == engine.BinaryFamily
}

// read tallies the whole table, or else a sample, or else the first rows.
func (p *profiler) read(ctx context.Context) error {
	whole := max(min(wholeRows, wholeCells/len(p.columns)), aBatch)
	wanted := max(min(sampledRows, sampledCells/len(p.columns)), aBatch)
	var counting sync.WaitGroup
	counting.Go(func() { p.profile.Rows, p.profile.RowsExact = p.size(ctx) })
	// The sample of a table that is surely large need not wait for the count.
	size := p.estimate
	if size <= 4*int64(whole) {
		counting.Wait()
		size = p.profile.Rows
	}
	if size > int64(whole) {
		// An estimate that is far too low would make the sample stop short of the table's end.
		limit := 4 * wanted
		err := p.tallyRows(ctx, p.from(ctx, wanted, size), limit, p.patience)
		counting.Wait()
		if isFatal(ctx, err) {
			return err
		}
		if err == nil && p.tally.rows >= int64(wanted/10) && p.profile.Rows > int64(whole) {
			p.profile.Sampled = p.tally.rows
			p.profile.OnlyFirst = p.tally.cut || p.tally.rows == int64(limit)
			return nil
		}
	}
	limit := wanted
	if p.profile.RowsExact && p.profile.Rows <= int64(whole) {
		limit = whole + 1
	}
	if err := p.tallyRows(ctx, p.Exposure.Quote(p.table), limit, 0); err != nil {
		return err
	}
	if p.tally.cut || p.tally.rows == int64(limit) {
		p.profile.Sampled = p.tally.rows
		p.profile.OnlyFirst = true
	} else {
		p.profile.Rows = p.tally.rows
		p.profile.RowsExact = true
	}
	return nil
}

// tallyRows reads of a binary column only the lengths.
func (p *profiler) tallyRows(ctx context.Context, from string, limit int, within time.Duration) error {
	list := make([]string, len(p.columns))
	setAside := make([]bool, len(p.columns))
	for i, column := range p.columns {
		list[i] = p.Syntax.Quote(column.Name)
		if isBinary(column) {
			list[i] = cmp.Or(p.Forms.ByteCount, "octet_length") + "(" + list[i] + ")"
		}
		setAside[i] = slices.Contains(p.PrimaryKey(p.table), column.Name)
	}
	probe := gateway.Probe{SQL: "SELECT " + strings.Join(list, ", ") + " FROM " + from, MaxRows: limit, Time: within}
	var read *tally
	err := p.Probe(ctx, probe, func() engine.Sink {
		read = newTally(setAside)
		return read
	})
	if err != nil {
		return err
	}
	p.tally = read
	p.source = fmt.Sprintf("%s LIMIT %d", from, read.rows)
	return nil
}

// scaled turns a count in the tally into one for the table. An estimate keeps two digits.
func (p *profiler) scaled(count int64) int64 {
	if p.profile.Sampled == 0 || p.profile.Rows <= p.profile.Sampled {
		return count
	}
	return p.rounded(float64(count) * float64(p.profile.Rows) / float64(p.profile.Sampled))
}

func (p *profiler) rounded(estimate float64) int64 {
	unit := math.Pow10(max(int(math.Log10(max(estimate, 1)))-1, 0))
	return min(int64(math.Round(estimate/unit)*unit), p.profile.Rows)
}

// distinct estimates from a sample as PostgreSQL's ANALYZE does, by Haas and Stokes's formula.
func (p *profiler) distinct(c *columnTally) int64 {
	seen := float64(len(c.values))
	if p.profile.Sampled == 0 || p.profile.Rows <= p.profile.Sampled || seen == 0 {
		return int64(seen)
	}
	once := 0.0
	for _, value := range c.values {
		if value.count == 1 {
			once++
		}
	}
	if once == 0 {
		return int64(seen)
	}
	present := float64(p.profile.Sampled - c.nulls)
	return p.rounded(present * seen / (present - once + once*float64(p.profile.Sampled)/float64(p.profile.Rows)))
}
