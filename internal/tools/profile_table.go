package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/explore"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

// ProfileTableName is that of the tool which tells what a table's columns hold.
const ProfileTableName = "profile_table"

// ProfileTable gives figures on a table's data.
type ProfileTable struct {
	Table string
	// Columns is a list with commas, or a JSON array. If it is empty, all are profiled.
	Columns []byte
}

// A Profiled is a profile as an agent gets it.
type Profiled struct {
	Name        string          `json:"name"`
	Rows        *int64          `json:"rows,omitempty"`
	ApproxRows  int64           `json:"approx_rows,omitempty"`
	Sampled     int64           `json:"sampled,omitempty"`
	Duplicates  int64           `json:"duplicates,omitempty"`
	Unique      []string        `json:"unique,omitempty"`
	MaybeUnique []string        `json:"maybe_unique,omitempty"`
	References  []profiledKey   `json:"references,omitempty"`
	Columns     profiledColumns `json:"columns"`
	ElapsedMS   float64         `json:"elapsed_ms"`
	Notes       []string        `json:"notes,omitempty"`
}

type profiledKey struct {
	Column  string         `json:"column"`
	To      string         `json:"to"`
	Orphans int64          `json:"orphans"`
	SuchAs  []result.Value `json:"such_as,omitempty"`
}

type profiledColumn struct {
	name     string
	Nulls    int64             `json:"nulls,omitempty"`
	Blanks   int64             `json:"blanks,omitempty"`
	Distinct int64             `json:"distinct,omitempty"`
	Range    []result.Value    `json:"range,omitempty"`
	Bytes    []result.Value    `json:"bytes,omitempty"`
	Top      [][2]result.Value `json:"top,omitempty"`
	Oddities []string          `json:"oddities,omitempty"`
}

// withCount pairs a value with the number of rows that have it.
func withCount(value engine.Value, rows int64) [2]result.Value {
	return [2]result.Value{result.Value(value), {Kind: engine.Integer, Int: rows}}
}

// profiledColumns are written as one object, in their order.
type profiledColumns []profiledColumn

func (columns profiledColumns) MarshalJSON() ([]byte, error) {
	members := make([]string, len(columns))
	for i, column := range columns {
		members[i] = fmt.Sprintf("%s:%s", result.Marshal(column.name), result.Marshal(column))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Text implements Result.
func (p *Profiled) Text() []byte { return result.Marshal(p) }

// Declare implements Request.
func (t *ProfileTable) Declare(Dialect) Declaration {
	return Declaration{
		Name:        ProfileTableName,
		Description: "What columns hold: nulls, ranges, top values, oddities.",
		Arguments:   []Argument{tableArgument(&t.Table), document("columns", &t.Columns)},
	}
}

// Subject implements Request.
func (t *ProfileTable) Subject() gateway.Subject { return gateway.Subject{Table: t.Table} }

// Run implements Request.
func (t *ProfileTable) Run(ctx context.Context, call *Call) (*Profiled, error) {
	table, err := call.describe(ctx, t.Table)
	if err != nil {
		return nil, err
	}
	isForbidden := func(column engine.ColumnDetails) bool {
		return table.Facts.Column(column.Name).Forbidden && !table.Facts.Forbidden
	}
	columns, err := t.chosen(slices.DeleteFunc(slices.Clone(table.Details.Columns), isForbidden))
	if err != nil {
		return nil, err
	}
	x := explore.New(call.Call, table.Exposure)
	profile, err := x.Profile(ctx, table, columns)
	if err != nil {
		return nil, err
	}
	call.noteRowSecurity(table.Exposure, table.Facts)
	call.Rows = int(cmp.Or(profile.Sampled, profile.Rows))
	p := newProfiled(table.Exposure.Name(table.Facts).String(), profile)
	p.Notes = append(p.Notes, call.Notes...)
	p.ElapsedMS = result.Milliseconds(call.Elapsed())
	p.addColumns(profile.Columns, call.Gateway.MaxBytes())
	return p, nil
}

// chosen takes a hidden column for a missing one, since it is given only those that are visible.
func (t *ProfileTable) chosen(all []engine.ColumnDetails) ([]engine.ColumnDetails, error) {
	if len(all) == 0 {
		return nil, engine.Errorf(engine.InvalidArgument, "%s has no columns", t.Table)
	}
	var names []string
	if whole := string(t.Columns); json.Unmarshal(t.Columns, &names) != nil && whole != "" && whole != "*" {
		names = strings.Split(whole, ",")
		if columnNamed(all, whole) >= 0 {
			names = []string{whole}
		}
	}
	if len(names) == 0 {
		return all, nil
	}
	var places []int
	for _, name := range names {
		place := columnNamed(all, name)
		if place < 0 {
			return nil, engine.Errorf(engine.InvalidArgument, "%s has no column %.100q", t.Table, strings.TrimSpace(name)).
				WithHint("describe_table lists its columns. Part their names with commas.")
		}
		places = engine.Union(places, []int{place})
	}
	chosen := make([]engine.ColumnDetails, len(places))
	for i, place := range places {
		chosen[i] = all[place]
	}
	return chosen, nil
}

// columnNamed takes a name as it is, or else in quotes or another case. It returns -1 for none.
func columnNamed(columns []engine.ColumnDetails, name string) int {
	if exact := slices.IndexFunc(columns, func(column engine.ColumnDetails) bool { return column.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column engine.ColumnDetails) bool { return isCalled(column.Name, name) })
}

// isCalled takes a column's name as it is typed: in any case, and with quotes or without.
func isCalled(name, typed string) bool { return strings.EqualFold(name, strings.Trim(typed, " \"`")) }

func newProfiled(name string, profile *explore.Profile) *Profiled {
	p := &Profiled{Name: name, ApproxRows: profile.Rows, Sampled: profile.Sampled, Duplicates: profile.Duplicates, Unique: profile.Unique}
	if profile.RowsExact {
		p.Rows, p.ApproxRows = &profile.Rows, 0
	}
	if profile.Sampled > 0 {
		p.Unique, p.MaybeUnique = nil, profile.Unique
	}
	if profile.Unchecked {
		p.Notes = append(p.Notes, "There was no time to test every likely reference.")
	}
	for _, key := range profile.References {
		p.References = append(p.References, profiledKey{Column: key.Column, To: key.To, Orphans: key.Orphans, SuchAs: result.Values(key.Such)})
	}
	switch {
	case profile.OnlyFirst:
		p.Notes = append(p.Notes, "All figures but rows are estimates from the first rows alone, which may not be typical.")
	case profile.Sampled > 0:
		p.Notes = append(p.Notes, "All figures but rows are estimates from the sample. Ranges may be wider.")
	}
	if profile.Duplicates > 0 && profile.Apart != nil {
		p.Notes = append(p.Notes, "Duplicates differ in "+strings.Join(profile.Apart, ", ")+" alone.")
	}
	if profile.Duplicates > 0 && profile.Sampled > 0 {
		p.Notes = append(p.Notes, "Duplicates are only those within the sample.")
	}
	return p
}

const (
	// A profile gives more of the commonest values while it is under profileBytes, or columnBytes for each of many columns.
	profileBytes = 2200
	columnBytes  = 110
	// Up to codedValues numbers or dates are likely to be codes, and are all given. Of more, only numberValues are.
	codedValues  = 12
	numberValues = 3
)

// addColumns gives as many of the commonest values as there is room for. Past the byte budget, it leaves out the last columns.
func (p *Profiled) addColumns(columns []explore.ColumnProfile, maxBytes int) {
	room := min(max(profileBytes, columnBytes*len(columns)), maxBytes)
	for _, values := range []int{60, 30, 20, 12, 8, 5, 3} {
		p.Columns = nil
		for _, column := range columns {
			p.Columns = append(p.Columns, newProfiledColumn(column, values))
		}
		if len(p.Text()) <= room {
			return
		}
	}
	notes := p.Notes
	for len(p.Text()) > maxBytes && len(p.Columns) > 0 {
		p.Columns = p.Columns[:len(p.Columns)*9/10]
		p.References = p.References[:min(len(p.References), len(p.Columns))]
		if len(p.Columns) == 0 {
			p.Unique, p.MaybeUnique = nil, nil
		}
		p.Notes = append(slices.Clip(notes), fmt.Sprintf("Cut to the byte budget: %d of %d columns. Name the others in columns.", len(p.Columns), len(columns)))
	}
}

func newProfiledColumn(column explore.ColumnProfile, values int) profiledColumn {
	c := profiledColumn{name: column.Name, Nulls: column.Nulls, Blanks: column.Blanks, Distinct: column.Distinct, Oddities: column.Oddities}
	if !column.IsCategory && len(column.Commonest) > min(values, codedValues) {
		values = numberValues
	}
	for _, frequent := range column.Commonest[:min(len(column.Commonest), values)] {
		c.Top = append(c.Top, withCount(frequent.Value, frequent.Rows))
	}
	switch {
	case column.Binary:
		c.Bytes = result.Values(column.Range)
	case !column.IsCategory:
		c.Range = result.Values(column.Range)
	}
	return c
}
