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

	// Keys that no counter fills are read in the largest tables, for a short time.
	readKeys, keyPatience = 100, 300 * time.Millisecond
)

// A place is a column that numbers go to.
type place struct {
	table  *engine.Table
	column string
}

func (x *examination) counters(ctx context.Context) {
	var findings []Finding
	counted := map[place]bool{}
	for _, counter := range read(ctx, x, x.Counters) {
		counted[place{counter.Table, counter.Column}] = true
		if finding, near := x.nearItsEnd(ctx, counter); near {
			findings = append(findings, finding)
		}
	}
	// Such a key may as well be a hash, or have one odd value.
	for _, counter := range x.highestKeys(ctx, counted) {
		if finding, _ := x.nearItsEnd(ctx, counter); finding.Severity == Critical {
			finding.Severity = Warning
			findings = append(findings, finding)
		}
	}
	x.report(findings)
}

// nearItsEnd holds a counter against its own limit, its column's, and those of the columns that refer to that.
func (x *examination) nearItsEnd(ctx context.Context, counter engine.Counter) (finding Finding, near bool) {
	reached, limit := math.Abs(counter.Reached), math.Abs(counter.Limit)
	if counter.Reached*counter.Limit <= 0 {
		return finding, false
	}
	var script, narrow []string
	complete := true
	if reached >= counterNotable*limit {
		script = append(script, counter.ExtendSQL)
		complete = counter.ExtendSQL != ""
	}
	for _, p := range x.placesOf(counter) {
		own := x.IntegerLimit(p.table, p.column)
		if own == 0 || reached < counterNotable*own {
			continue
		}
		limit = min(limit, own)
		narrow = append(narrow, x.Exposure.Display(p.table)+"."+x.syntax.Display(p.column)+" is "+p.table.Column(p.column).Type)
		sql := x.WidenSQL(ctx, p.table, p.column)
		script = append(script, sql)
		complete = complete && sql != "" && own < widest
	}
	if script == nil {
		return finding, false
	}
	share := reached / limit
	finding = Finding{Severity: grade(share, counterWarning, counterCritical), weight: share}
	finding.Evidence = fmt.Sprintf("%s has reached %.0f, %s of its range.", x.counterName(counter), counter.Reached, percent(reached, limit))
	if narrow != nil {
		finding.Evidence += " " + strings.Join(narrow, ", and ") + ". Widening rewrites a table, and blocks it meanwhile."
	}
	if complete {
		finding.SQL = strings.Join(script, ";\n")
	}
	return finding, true
}

func (x *examination) counterName(counter engine.Counter) string {
	if counter.Sequence != nil {
		return "The sequence " + x.Exposure.Display(counter.Sequence)
	}
	return x.Exposure.Display(counter.Table) + "." + x.syntax.Display(counter.Column)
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

// highestKeys stands a counter in for each narrow key that the application numbers itself.
func (x *examination) highestKeys(ctx context.Context, counted map[place]bool) (counters []engine.Counter) {
	tables := slices.DeleteFunc(slices.Clone(x.Exposure.Listed()), func(table *engine.Table) bool {
		key := table.PrimaryKey
		if len(key) != 1 || counted[place{table, key[0]}] || !x.Exposure.ColumnsVisible(table, key...) || x.refersByKey(table) {
			return true
		}
		limit := x.IntegerLimit(table, key[0])
		return limit == 0 || limit >= widest
	})
	slices.SortStableFunc(tables, func(a, b *engine.Table) int { return cmp.Compare(b.ApproxRows, a.ApproxRows) })
	tables = tables[:min(len(tables), readKeys)]
	if len(tables) == 0 || x.err != nil {
		return nil
	}
	list := make([]string, len(tables))
	for i, table := range tables {
		list[i] = "(SELECT max(" + x.syntax.Quote(table.PrimaryKey[0]) + ") FROM " + x.Exposure.Quote(table) + ")"
	}
	kept, err := x.call.ProbeRows(ctx, gateway.Probe{SQL: "SELECT " + strings.Join(list, ", "), MaxRows: 1, Time: keyPatience})
	if err != nil {
		x.miss(engine.Gap{Why: "The keys that no sequence fills could not be read in time, as when a table is locked."})
		return nil
	}
	for i, table := range tables {
		counters = append(counters, engine.Counter{Table: table, Column: table.PrimaryKey[0], Reached: float64(kept.Rows[0][i].Int), Limit: math.Inf(1)})
	}
	return counters
}

// refersByKey reports whether a table takes its key from another, with which it is judged.
func (x *examination) refersByKey(table *engine.Table) bool {
	return slices.ContainsFunc(x.Exposure.ForeignKeys(table), func(key engine.ForeignKey) bool { return slices.Equal(key.Columns, table.PrimaryKey) })
}
