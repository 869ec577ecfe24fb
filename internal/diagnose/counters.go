package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

const (
	// A counter is mentioned, is a warning, and is critical from these shares of its range on.
	counterNotable, counterWarning, counterCritical = 0.5, 0.75, 0.9
	// widest is past what any narrow type holds. No wider one is left for a column that reaches it.
	widest = 1 << 62

	// Keys are read in the largest tables, for a short time.
	readKeys, keyPatience = 100, 500 * time.Millisecond
)

// A place is a column that numbers go to.
type place struct {
	table  *engine.Table
	column string
}

func (x *examination) counters(ctx context.Context) {
	var nearEnd, behind []Finding
	// These are read first, so that rows which come meanwhile put no counter behind.
	keys, highest := x.highestKeys(ctx)
	counted := map[place]bool{}
	for _, counter := range read(ctx, x, x.Counters) {
		p := place{counter.Table, counter.Column}
		counted[p] = true
		if finding, near := x.nearItsEnd(ctx, counter); near {
			nearEnd = append(nearEnd, finding)
		}
		if greatest, known := highest[p]; known && counter.CatchUpSQL != "" && counter.Limit > counter.Origin && greatest > counter.Reached {
			evidence := fmt.Sprintf("%s is at %.0f, behind the %.0f of %s, so an insert can fail on a duplicate key.", x.counterName(counter), counter.Reached, greatest, x.placeName(p))
			behind = append(behind, Finding{Severity: Warning, Evidence: evidence, SQL: counter.CatchUpSQL})
		}
	}
	for _, p := range keys {
		if counted[p] {
			continue
		}
		// A key that the application numbers may as well be a hash, or have one odd value.
		if finding, _ := x.nearItsEnd(ctx, engine.Counter{Table: p.table, Column: p.column, Reached: highest[p], Limit: math.Inf(1)}); finding.Severity == Critical {
			finding.Severity = Warning
			nearEnd = append(nearEnd, finding)
		}
	}
	x.report(nearEnd)
	x.report(behind)
}

func (x *examination) placeName(p place) string {
	return x.Exposure.Display(p.table) + "." + x.syntax.Display(p.column)
}

// nearItsEnd holds a counter against its own limit, its column's, and those of the columns that refer to that.
func (x *examination) nearItsEnd(ctx context.Context, counter engine.Counter) (finding Finding, near bool) {
	var script, narrow []string
	share := (counter.Reached - counter.Origin) / (counter.Limit - counter.Origin)
	if share >= counterNotable {
		script = append(script, counter.ExtendSQL)
	}
	// How far it has gone past 0, in its own direction.
	distance := counter.Reached * math.Copysign(1, counter.Limit-counter.Origin)
	for _, p := range x.placesOf(counter) {
		own := x.IntegerLimit(p.table, p.column)
		if own == 0 || distance < counterNotable*own {
			continue
		}
		share = max(share, distance/own)
		narrow = append(narrow, x.placeName(p)+" is "+p.table.Column(p.column).Type)
		sql := ""
		if own < widest {
			sql = x.WidenSQL(ctx, p.table, p.column)
		}
		script = append(script, sql)
	}
	if script == nil {
		return finding, false
	}
	finding = Finding{Severity: grade(share, counterWarning, counterCritical), weight: share}
	finding.Evidence = fmt.Sprintf("%s has reached %.0f, %s of its range.", x.counterName(counter), counter.Reached, percent(share, 1))
	if narrow != nil {
		finding.Evidence += " " + strings.Join(narrow, ", and ") + ". Widening rewrites a table, and blocks it meanwhile."
	}
	switch {
	case !slices.Contains(script, ""):
		finding.SQL = strings.Join(script, ";\n")
	case narrow != nil:
		finding.Evidence += " Any view or foreign key that stands in the way must be dropped first."
	}
	return finding, true
}

func (x *examination) counterName(counter engine.Counter) string {
	if counter.Sequence != nil {
		return "The sequence " + x.Exposure.Display(counter.Sequence)
	}
	return x.placeName(place{counter.Table, counter.Column})
}

// placesOf returns a counter's column, and the visible ones that refer to it.
func (x *examination) placesOf(counter engine.Counter) []place {
	if counter.Table == nil {
		return nil
	}
	places := []place{{counter.Table, counter.Column}}
	for _, key := range x.Scope.Catalog.Referrers(counter.Table) {
		if at := slices.Index(key.References, counter.Column); at >= 0 && !key.Table.Part && x.Exposure.ColumnsVisible(key.Table, key.Columns[at]) {
			places = engine.Union(places, []place{{key.Table, key.Columns[at]}})
		}
	}
	return places
}

// highestKeys reads the greatest value of the largest tables' integer keys.
func (x *examination) highestKeys(ctx context.Context) (keys []place, highest map[place]float64) {
	tables := slices.DeleteFunc(slices.Clone(x.Exposure.Listed()), func(table *engine.Table) bool {
		key := table.PrimaryKey
		return len(key) != 1 || !x.Exposure.ColumnsVisible(table, key...) || x.refersByKey(table) || x.IntegerLimit(table, key[0]) == 0
	})
	slices.SortStableFunc(tables, func(a, b *engine.Table) int { return cmp.Compare(b.ApproxRows, a.ApproxRows) })
	tables = tables[:min(len(tables), readKeys)]
	if len(tables) == 0 || x.err != nil {
		return nil, nil
	}
	list := make([]string, len(tables))
	for i, table := range tables {
		list[i] = "(SELECT max(" + x.syntax.Quote(table.PrimaryKey[0]) + ") FROM " + x.Exposure.Quote(table) + ")"
	}
	kept, err := x.call.ProbeRows(ctx, gateway.Probe{SQL: "SELECT " + strings.Join(list, ", "), MaxRows: 1, Time: keyPatience})
	if err != nil {
		x.miss(engine.Gap{Why: "The tables' greatest keys could not be read in time, as when one is locked."})
		return nil, nil
	}
	highest = map[place]float64{}
	for i, table := range tables {
		keys = append(keys, place{table, table.PrimaryKey[0]})
		highest[keys[i]] = float64(kept.Rows[0][i].Int)
	}
	return keys, highest
}

// refersByKey reports whether a table takes its key from another, with which it is judged.
func (x *examination) refersByKey(table *engine.Table) bool {
	return slices.ContainsFunc(x.Exposure.ForeignKeys(table), func(key engine.ForeignKey) bool { return slices.Equal(key.Columns, table.PrimaryKey) })
}
