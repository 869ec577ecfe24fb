package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/written"
)

const (
	// Unasked, an unused index is mentioned if it is large, or has been watched for a day.
	notableBytes, notableWatch = 1 << 20, 24 * time.Hour
	// It is a warning once it is both larger and has been watched for longer.
	costlyBytes, longWatch = 10 << 20, 30 * 24 * time.Hour
)

// byTable groups indexes, and keeps the order of the tables' first ones.
func byTable(indexes []engine.StoredIndex) (tables []*engine.Table, grouped map[*engine.Table][]*engine.StoredIndex) {
	grouped = map[*engine.Table][]*engine.StoredIndex{}
	for i, index := range indexes {
		if grouped[index.Table] == nil {
			tables = append(tables, index.Table)
		}
		grouped[index.Table] = append(grouped[index.Table], &indexes[i])
	}
	return tables, grouped
}

// needlessIndexes gives SQL that is safe to run all together: no index is dropped that another was dropped for.
func (x *examination) needlessIndexes(ctx context.Context) {
	var invalid, repeated, unused []Finding
	tables, grouped := byTable(read(ctx, x, x.indexes))
	for _, table := range tables {
		var kept []*engine.StoredIndex
		standsIn := map[*engine.StoredIndex]bool{}
		for _, index := range slices.SortedStableFunc(slices.Values(grouped[table]), worthKeeping) {
			at := slices.IndexFunc(kept, func(other *engine.StoredIndex) bool { return replaces(other, index) })
			switch {
			case index.Invalid && index.Name != "":
				evidence := x.name(index) + " is invalid: its building failed. It serves no query, and may slow writes. Build it anew if it is wanted."
				invalid = append(invalid, Finding{Severity: Warning, Evidence: evidence, SQL: index.DropSQL})
			case at >= 0 && index.DropSQL != "":
				standsIn[kept[at]] = true
				repeated = append(repeated, x.repeated(index, kept[at]))
			case !index.Disabled && (index.Name != "" || index.DropSQL == "" && isWhole(index)):
				kept = append(kept, index)
			}
		}
		for _, index := range kept {
			if !standsIn[index] && x.isUnused(index) {
				unused = append(unused, x.unused(index))
			}
		}
	}
	x.report(invalid)
	x.report(repeated)
	x.report(unused)
}

// isWhole tells a table's own order from the visible start of an index that may not be named.
func isWhole(index *engine.StoredIndex) bool {
	return index.HoldsRows && !slices.Contains(index.Keys, engine.IndexKey{})
}

// worthKeeping puts first an index that could replace another: the longer, and of two alike the needed, the unique or the more used.
func worthKeeping(a, b *engine.StoredIndex) int {
	rank := func(index *engine.StoredIndex) int {
		switch {
		case index.DropSQL == "":
			return 0
		case index.Unique:
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(len(b.Keys)-len(a.Keys), rank(a)-rank(b), len(b.Carried)-len(a.Carried), cmp.Compare(b.Scans, a.Scans))
}

// replaces reports whether one index does all that another does.
func replaces(index, other *engine.StoredIndex) bool {
	same := len(index.Keys) == len(other.Keys)
	switch {
	case index.Method != other.Method || index.Condition != other.Condition || len(index.Keys) < len(other.Keys):
		return false
	case !same && index.Method != "":
		return false // only a b-tree is known to serve its first keys alone
	case other.Unique && (!same || !index.Unique || index.Strictness != other.Strictness):
		return false
	case !index.HoldsRows && slices.ContainsFunc(other.Carried, func(column string) bool { return !index.Holds(column) }):
		return false
	}
	// An index can be read backwards.
	reversed := index.Keys[0].Descends != other.Keys[0].Descends
	for i, key := range other.Keys {
		key.Descends = key.Descends != reversed
		if key != index.Keys[i] {
			return false
		}
	}
	return true
}

func (x *examination) name(index *engine.StoredIndex) string {
	searched := slices.DeleteFunc(slices.Clone(index.Columns), func(column string) bool { return !index.SortsCarried && slices.Contains(index.Carried, column) })
	return x.syntax.Display(index.Name) + " on " + x.columns(index.Table, searched)
}

func (x *examination) repeated(index, kept *engine.StoredIndex) Finding {
	other := "the primary key"
	if kept.Name != "" {
		other = x.syntax.Display(kept.Name)
	}
	finding := Finding{Severity: Warning, Evidence: x.name(index) + " is a duplicate of " + other, SQL: index.DropSQL, weight: float64(index.Bytes)}
	if len(kept.Keys) > len(index.Keys) {
		finding.Severity = Info
		finding.Evidence = x.name(index) + " is redundant: " + other + " starts with the same keys"
	}
	finding.Evidence += takes(index) + "."
	if len(kept.Keys) > len(index.Keys) && index.SortsCarried && len(index.Carried) > 0 && !kept.HoldsRows {
		finding.Evidence += " Keep it if a query filters by those and sorts by " + x.syntax.Display(index.Carried[0]) + "."
	}
	return finding
}

func takes(index *engine.StoredIndex) string {
	if index.Bytes < notableBytes {
		return ""
	}
	return ", and takes " + written.Size(index.Bytes)
}

// isUnused is false of an index that enforces a key, or that serves either end of a foreign key.
func (x *examination) isUnused(index *engine.StoredIndex) bool {
	findsReferrers := func(key engine.ForeignKey) bool { return index.Leads(key.Columns[:1]) || index.Leads(key.Columns) }
	findsTarget := func(key engine.Referrer) bool { return index.Leads(key.References) }
	switch {
	case index.CountedSince.IsZero() || index.Scans > 0 || index.Unique || index.DropSQL == "":
		return false
	case slices.ContainsFunc(index.Table.ForeignKeys, findsReferrers), slices.ContainsFunc(x.Scope.Catalog.Referrers(index.Table), findsTarget):
		return false
	}
	return x.alone || index.Bytes >= notableBytes || time.Since(index.CountedSince) >= notableWatch && index.Table.ApproxRows >= largeTable
}

func (x *examination) unused(index *engine.StoredIndex) Finding {
	watched := time.Since(index.CountedSince)
	finding := Finding{SQL: index.DropSQL, weight: float64(index.Bytes)}
	finding.Evidence = fmt.Sprintf("%s is unused on this server since %s UTC, or since it was built%s. Replicas count their own use.",
		x.name(index), index.CountedSince.UTC().Format("2006-01-02 15:04"), takes(index))
	if index.Bytes >= costlyBytes && watched >= longWatch {
		finding.Severity = Warning
	}
	return finding
}
