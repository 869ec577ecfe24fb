// Package explore finds out what tables hold: a sample, a profile, and where a value is stored.
// It reads only by probes, which pass the guard, and judges what they give in the same way for every engine.
package explore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// An Explorer works within one call, on what its caller may see.
type Explorer struct {
	*gateway.Call
	Exposure *policy.Exposure
	Syntax   sqltext.Syntax
	Forms    *engine.ValueForms
}

// New returns an explorer.
func New(call *gateway.Call, exposure *policy.Exposure) *Explorer {
	info := call.Gateway.Info()
	return &Explorer{Call: call, Exposure: exposure, Syntax: info.Syntax, Forms: info.Values}
}

// PrimaryKey returns a table's, if the caller may see all of it.
func (x *Explorer) PrimaryKey(table *engine.Table) []string {
	if !x.Exposure.ColumnsVisible(table, table.PrimaryKey...) {
		return nil
	}
	return table.PrimaryKey
}

// readable returns the visible columns of a table that the account may read.
func (x *Explorer) readable(table *engine.Table) []engine.Column {
	return slices.DeleteFunc(slices.Clone(x.Exposure.Columns(table)), func(column engine.Column) bool { return column.Forbidden })
}

// IsKey reports whether a column is all of its table's PrimaryKey.
func (x *Explorer) IsKey(table *engine.Table, column string) bool {
	return slices.Equal(x.PrimaryKey(table), []string{column})
}

const rowID = "rowid"

// RowKey returns columns that tell a table's rows apart: its primary key, or else any number that the engine gives each row.
func (x *Explorer) RowKey(table *engine.Table) []string {
	isRowID := func(column engine.Column) bool { return strings.EqualFold(column.Name, rowID) }
	numbered := x.Exposure.Catalog.SystemColumns[rowID] && table.Kind == "" && !slices.ContainsFunc(x.Exposure.Columns(table), isRowID)
	if table.PrimaryKey == nil && numbered {
		return []string{rowID}
	}
	return x.PrimaryKey(table)
}

// Name returns a column with its table, as a person would write them in SQL.
func (x *Explorer) Name(table *engine.Table, column string) string {
	return x.Exposure.Display(table) + "." + x.Syntax.Display(column)
}

// probesAtOnce leaves most of a server's connections to other calls. Within SQLite, probes would only wait for each other's memory.
func (x *Explorer) probesAtOnce() int {
	if x.Gateway.Info().Shared {
		return 3
	}
	return 1
}

// shownBytes is how much of a value is shown as an example.
const shownBytes = 60

// Example returns a value as it would be written in SQL, cut if it is long.
func Example(value engine.Value) string {
	if value.Kind == engine.Text {
		return sqltext.Literal(result.Shorten(value.String(), shownBytes))
	}
	return result.Shorten(result.CellText(value), shownBytes)
}

// shortened returns a value with any long text cut.
func shortened(value engine.Value) engine.Value {
	if len(value.Bytes) <= shownBytes {
		return value
	}
	return engine.TextValue(result.Shorten(result.CellText(value), shownBytes))
}

// isFatal tells a failure of the call or of the connection from one that only concerns a probe.
func isFatal(ctx context.Context, err error) bool {
	failure, coded := errors.AsType[*engine.Error](err)
	return err != nil && ctx.Err() != nil || coded && failure.Transient
}

// integer reads a count, which an engine may give as text.
func integer(value engine.Value) int64 {
	if value.Kind == engine.Text {
		return engine.ParameterValue(value.Bytes).Int
	}
	return value.Int
}

// allowance returns a duration, or a share of the time that the call has left if that is less.
func allowance(ctx context.Context, most time.Duration, part float64) time.Duration {
	deadline, _ := ctx.Deadline()
	return max(min(most, time.Duration(part*float64(time.Until(deadline)))), time.Millisecond)
}
