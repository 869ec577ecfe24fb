package explore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

// A sampler chooses rows from all over a table that is too large to read.
type sampler struct {
	*Explorer
	table *engine.Table
	// estimate is 0 if the engine has none.
	estimate int64
	// patience is how long each probe may take.
	patience time.Duration
}

// countable is the most rows that are worth a try at counting them.
const countable = 5_000_000

// size returns the number of rows: exact if they can be counted in time, and otherwise the estimate.
func (s sampler) size(ctx context.Context) (rows int64, exact bool) {
	if s.estimate > countable {
		return s.estimate, false
	}
	kept, err := s.ProbeRows(ctx, gateway.Probe{SQL: "SELECT count(*) FROM " + s.Exposure.Quote(s.table), MaxRows: 1, Time: s.patience})
	if err != nil {
		return s.estimate, false
	}
	return integer(kept.Rows[0][0]), true
}

// from returns what follows FROM in a query for about so many of a table's rows.
func (s sampler) from(ctx context.Context, wanted int, rows int64) string {
	name := s.Exposure.Quote(s.table)
	share := min(float64(wanted)/float64(rows), 1)
	if key := s.integerKey(); key != "" && s.Forms.SampleScans {
		if keys := s.someKeys(ctx, key, share); keys != "" {
			return name + " WHERE " + key + " IN (" + keys + ")"
		}
	}
	return s.Forms.Sample(s.table, name, share)
}

// sketchPatience is how long each probe of a Sketch may take.
const sketchPatience = time.Second

// Sketch reads a select list for about so many rows from all over a table, or else for its first rows. It also returns the table's size.
// The probe's SQL is the list.
func (x *Explorer) Sketch(ctx context.Context, table *engine.Table, estimate int64, probe gateway.Probe) (kept *gateway.Kept, rows int64, err error) {
	s := sampler{Explorer: x, table: table, estimate: estimate, patience: allowance(ctx, sketchPatience, 0.1)}
	wanted := probe.MaxRows
	list := "SELECT " + probe.SQL + " FROM "
	probe.Time = s.patience
	rows = estimate
	// A small estimate may be an old one.
	if estimate < int64(10*wanted) {
		rows, _ = s.size(ctx)
	}
	if rows > int64(wanted) {
		probe.SQL = list + s.from(ctx, wanted, rows)
		probe.MaxRows = 2 * wanted
		if kept, err = s.ProbeRows(ctx, probe); err == nil && len(kept.Rows) > wanted/10 {
			return kept, rows, nil
		}
	}
	probe.SQL = list + s.Exposure.Quote(table)
	probe.MaxRows = wanted
	if kept, err = s.ProbeRows(ctx, probe); err != nil {
		return nil, rows, err
	}
	if rows == 0 && len(kept.Rows) == wanted {
		rows = countable // it could not be counted in time
	}
	return kept, max(rows, int64(len(kept.Rows))), nil
}

// integerKey returns SQL, or "" if the table's key is not one integer.
func (s sampler) integerKey() string {
	key := s.RowKey(s.table)
	if len(key) != 1 {
		return ""
	}
	for _, column := range s.table.Columns {
		if column.Name == key[0] && engine.FamilyOf(column.Type) != engine.IntegerFamily {
			return ""
		}
	}
	return s.Syntax.Quote(key[0])
}

// maxKeyListBytes keeps a probe well within the limit on SQL.
const maxKeyListBytes = 200 << 10

// someKeys lists a share of the numbers from a key's lowest to its highest, or none if they would be too many.
func (s sampler) someKeys(ctx context.Context, key string, share float64) string {
	sql := fmt.Sprintf("SELECT (SELECT min(%s) FROM %s), (SELECT max(%[1]s) FROM %[2]s)", key, s.Exposure.Quote(s.table))
	kept, err := s.ProbeRows(ctx, gateway.Probe{SQL: sql, MaxRows: 1, Time: s.patience})
	if err != nil || slices.ContainsFunc(kept.Rows[0], func(end engine.Value) bool { return end.Kind != engine.Integer }) {
		return ""
	}
	lowest, highest := kept.Rows[0][0].Int, kept.Rows[0][1].Int
	span := float64(highest) - float64(lowest) + 1
	count := span * share
	if count*float64(len(strconv.FormatInt(max(highest, -lowest), 10))+2) > maxKeyListBytes {
		return ""
	}
	keys := make([]string, int(count))
	for i := range keys {
		keys[i] = strconv.FormatInt(lowest+int64((float64(i)+rand.Float64())/share), 10)
	}
	return strings.Join(keys, ",")
}
