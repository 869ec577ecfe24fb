package explore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/written"
)

// A Search is where a value was found, and where it could not be sought.
type Search struct {
	// Places starts with those that have the closest spelling.
	Places []Place
	// Partly holds the tables of which only the FirstRows were searched, Unreached those that there was no time for,
	// and Unreadable those that the database would not give.
	Partly, Unreached, Unreadable []*engine.Table
}

// A Place is a column with its spellings of a value, the closest first.
type Place struct {
	Table     *engine.Table
	Column    string
	Spellings []Spelling
	// Partial is true if later rows were not searched.
	Partial bool
}

// A Spelling is a stored text, or the part of a long one that matters.
type Spelling struct {
	Text     string
	Rows     int64
	Likeness written.Likeness
}

const (
	// FirstRows is how many of each table are searched before any table is searched to its end.
	FirstRows = 20_000
	// A probe searches up to so many tables and columns.
	batchParts   = 16
	batchColumns = 64
	partColumns  = 32

	// searchTime is how long a search goes on, and confirmTime how long if the value has been found.
	searchTime  = 5 * time.Second
	confirmTime = 1500 * time.Millisecond
)

// A part is some columns of one table, and how far they have been searched.
type part struct {
	table    *engine.Table
	columns  []engine.Column
	progress progress
	// found has an entry for each column.
	found [][]Spelling
}

type progress uint8

const (
	unreached progress = iota
	partly
	searched
	unreadable
)

// A finder makes one search.
type finder struct {
	*Explorer
	sought written.Sought
	parts  []*part
	// Its time is up at deadline, or at early if the value has been found.
	deadline, early time.Time
}

// A Scope is where to search.
type Scope struct {
	Tables []*engine.Table
	Sizes  gateway.Sizes
	// Column, if set, is the only one.
	Column string
	// Thorough gives the search most of the time that the call has.
	Thorough bool
}

// Find searches tables for a value, the smallest first.
func (x *Explorer) Find(ctx context.Context, value string, scope Scope) (*Search, error) {
	f := &finder{Explorer: x, sought: written.Seek(value)}
	f.deadline = time.Now().Add(allowance(ctx, searchTime, 0.8))
	f.early = time.Now().Add(allowance(ctx, confirmTime, 0.8))
	if scope.Thorough {
		f.deadline = time.Now().Add(allowance(ctx, time.Hour, 0.8))
		f.early = f.deadline
	}
	smaller := func(a, b *engine.Table) int { return cmp.Compare(scope.Sizes.Of(a), scope.Sizes.Of(b)) }
	isPassedOver := func(column engine.Column) bool {
		return !f.couldHold(column) || scope.Column != "" && column.Name != scope.Column
	}
	for _, table := range slices.SortedStableFunc(slices.Values(scope.Tables), smaller) {
		columns := slices.DeleteFunc(x.readable(table), isPassedOver)
		for some := range slices.Chunk(columns, partColumns) {
			f.parts = append(f.parts, &part{table: table, columns: some})
		}
		if table.Fault != "" {
			f.parts = append(f.parts, &part{table: table, progress: unreadable})
		}
	}
	if err := f.searchStarts(ctx); err != nil {
		return nil, err
	}
	if err := f.searchRest(ctx); err != nil {
		return nil, err
	}
	return f.outcome(), nil
}

// FindIn searches all of one column, and gives nothing if that takes too long.
func (x *Explorer) FindIn(ctx context.Context, value string, table *engine.Table, column string, within time.Duration) []Spelling {
	f := &finder{Explorer: x, sought: written.Seek(value)}
	p := &part{table: table, columns: []engine.Column{{Name: column}}}
	if f.search(ctx, []*part{p}, false, within) != nil {
		return nil
	}
	return p.found[0]
}

// searchStarts searches the first rows of every table, several tables at a time. A batch that fails is left to searchRest.
func (f *finder) searchStarts(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.probesAtOnce())
	for waiting := f.waiting(); len(waiting) > 0 && time.Until(f.deadline) > 0; {
		batch := firstBatch(waiting)
		waiting = waiting[len(batch):]
		group.Go(func() error {
			if err := f.search(ctx, batch, true, time.Until(f.deadline)/2); isFatal(ctx, err) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func firstBatch(parts []*part) []*part {
	count, columns := 0, 0
	for count < min(len(parts), batchParts) && columns+len(parts[count].columns) <= batchColumns {
		columns += len(parts[count].columns)
		count++
	}
	return parts[:count]
}

// searchRest gives each table half of the time that is left, so that a slow one cannot take all.
func (f *finder) searchRest(ctx context.Context) error {
	for _, stage := range []progress{unreached, partly} {
		parts := slices.DeleteFunc(f.waiting(), func(p *part) bool { return p.progress != stage })
		for i, p := range parts {
			left := f.timeLeft(stage)
			if left <= 0 {
				break
			}
			if i < len(parts)-1 || stage == unreached {
				left /= 2
			}
			switch err := f.search(ctx, []*part{p}, stage == unreached, left); {
			case isFatal(ctx, err):
				return err
			case err != nil && stage == unreached && !errors.Is(err, gateway.ErrOutOfTime):
				p.progress = unreadable
			}
		}
	}
	return nil
}

func (f *finder) waiting() []*part {
	return slices.DeleteFunc(slices.Clone(f.parts), func(p *part) bool { return p.progress > partly })
}

func (f *finder) timeLeft(stage progress) time.Duration {
	if stage == partly && f.closest() <= written.Mistyped {
		return time.Until(f.early)
	}
	return time.Until(f.deadline)
}

func (f *finder) closest() written.Likeness {
	closest := written.Unlike
	for _, p := range f.parts {
		for _, spellings := range p.found {
			if len(spellings) > 0 {
				closest = min(closest, spellings[0].Likeness)
			}
		}
	}
	return closest
}

// outcome leaves out what would take a typo, if the value is there without one.
func (f *finder) outcome() *Search {
	closest := f.closest()
	spelledRight := closest <= written.Respelled
	isGuess := func(s Spelling) bool {
		return spelledRight && s.Likeness == written.Mistyped || s.Likeness == written.MistypedWithin && closest < s.Likeness
	}
	s := &Search{}
	lists := map[progress]*[]*engine.Table{partly: &s.Partly, unreached: &s.Unreached, unreadable: &s.Unreadable}
	for _, p := range f.parts {
		if list := lists[p.progress]; list != nil {
			*list = engine.Union(*list, []*engine.Table{p.table})
		}
		for i, spellings := range p.found {
			if kept := slices.DeleteFunc(slices.Clone(spellings), isGuess); len(kept) > 0 {
				s.Places = append(s.Places, Place{Table: p.table, Column: p.columns[i].Name, Spellings: kept, Partial: p.progress == partly})
			}
		}
	}
	slices.SortStableFunc(s.Places, func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.Spellings[0].Likeness, b.Spellings[0].Likeness), strings.Compare(a.Table.Name, b.Table.Name))
	})
	return s
}
