package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// ListTablesName is that of the tool with which an agent starts.
const ListTablesName = "list_tables"

const (
	// listedCommentBytes keeps one long comment from crowding tables out of a listing.
	listedCommentBytes = 200
	// listingReserve is the room kept for a listing's counts.
	listingReserve = 50
)

// ListTables gives a database's tables, or those that fit a pattern. Among several databases, and given none, it lists those.
type ListTables struct {
	Pattern string
	Offset  int64
}

// A Listing is one page of tables.
type Listing struct {
	Databases  []listedDatabase `json:"databases,omitempty"`
	Tables     []listedTable    `json:"tables"`
	HasMore    bool             `json:"has_more"`
	NextOffset int64            `json:"next_offset,omitempty"`
	Total      int              `json:"total,omitempty"`
	ElapsedMS  float64          `json:"elapsed_ms"`
	Notes      []string         `json:"notes,omitempty"`
}

type listedDatabase struct {
	Name     string `json:"name"`
	Dialect  string `json:"dialect"`
	Writable bool   `json:"writable,omitempty"`
	Notes    string `json:"notes,omitempty"`
}

type listedTable struct {
	Name       string `json:"name"`
	Kind       string `json:"kind,omitempty"`
	ApproxRows int64  `json:"approx_rows,omitempty"`
	Comment    string `json:"comment,omitempty"`
	Columns    string `json:"columns,omitempty"`
}

// Text implements Result.
func (l *Listing) Text() []byte { return result.Marshal(l) }

// Declare implements Request.
func (t *ListTables) Declare(Dialect) Declaration {
	return Declaration{
		Name:        ListTablesName,
		Description: "List tables with their columns and keys. Call this first.",
		Arguments: []Argument{
			text("pattern", &t.Pattern).described("Words in table names, columns or comments"),
			count("offset", &t.Offset),
		},
		DatabaseOptional: true,
	}
}

// Subject implements Request.
func (*ListTables) Subject() gateway.Subject { return gateway.Subject{} }

// Run implements Request.
func (t *ListTables) Run(ctx context.Context, call *Call) (*Listing, error) {
	listing := &Listing{Tables: []listedTable{}}
	if databases := call.Origin.Databases; databases.Find(call.Origin.Database) == nil {
		listing.addDatabases(databases, call.Gateway.MaxBytes())
	} else if err := t.list(ctx, call, listing); err != nil {
		return nil, err
	}
	call.Rows = len(listing.Tables)
	listing.ElapsedMS = result.Milliseconds(call.Elapsed())
	return listing, nil
}

// addDatabases touches none of them, so that one which is down cannot hold it up.
func (l *Listing) addDatabases(databases Databases, maxBytes int) {
	notesBytes := max(maxBytes/2/len(databases), 20)
	for _, g := range databases {
		l.Databases = append(l.Databases, listedDatabase{
			Name:     g.Name(),
			Dialect:  g.Info().Dialect,
			Writable: g.Level() > policy.ReadOnly,
			Notes:    result.Shorten(strings.Join(g.Notes(), " "), notesBytes),
		})
	}
	l.Notes = []string{"Call again with database to see its tables."}
}

const noMatchNote = "No table, column or comment matches the pattern."

func (t *ListTables) list(ctx context.Context, call *Call, listing *Listing) error {
	l := lister{syntax: call.Gateway.Info().Syntax, maxBytes: call.Gateway.MaxBytes()}
	var matches, rest []*engine.Table
	var err error
	l.exposure, l.sizes, err = call.List(ctx, func(exposure *policy.Exposure) []*engine.Table {
		matches = search(exposure, t.Pattern)
		rest = matches[min(t.Offset, int64(len(matches))):]
		return l.asManyAsMayFit(rest)
	})
	if err != nil {
		return err
	}
	t.addNotes(listing, l.exposure, call.Gateway)
	if len(matches) == 0 && len(l.exposure.Listed()) > 0 {
		listing.Notes = append(listing.Notes, noMatchNote)
	}
	if all := l.addTables(listing, rest); !all {
		listing.HasMore = true
		listing.NextOffset = t.Offset + int64(len(listing.Tables))
		listing.Total = len(matches)
	}
	return nil
}

// addNotes gives the first page what an agent should know of the database.
func (t *ListTables) addNotes(listing *Listing, exposure *policy.Exposure, g *gateway.Gateway) {
	if t.Offset > 0 {
		return
	}
	for _, note := range g.Notes() {
		listing.Notes = append(listing.Notes, result.Shorten(note, g.MaxBytes()/4))
	}
	if names := exposure.PassedOver(); len(names) > 0 {
		note := "Passed over, as no table: " + strings.Join(names, ", ")
		listing.Notes = append(listing.Notes, result.Shorten(note, min(2*listedCommentBytes, g.MaxBytes()/10)))
	}
}

// A lister sums up tables within a byte budget.
type lister struct {
	exposure *policy.Exposure
	syntax   sqltext.Syntax
	sizes    gateway.Sizes
	maxBytes int
}

// asManyAsMayFit returns the first tables, up to one for whose bare name there is no room.
func (l lister) asManyAsMayFit(tables []*engine.Table) []*engine.Table {
	room := l.maxBytes
	for i, table := range tables {
		room -= len(`{"name":""},`) + len(table.Name)
		if room < 0 {
			return tables[:i+1]
		}
	}
	return tables
}

// addTables gives the tables with their columns if all of them fit, and otherwise as many names as fit. It reports whether none is left out.
func (l lister) addTables(listing *Listing, tables []*engine.Table) (all bool) {
	if l.fill(listing, tables, l.withColumns) {
		return true
	}
	listing.Notes = append(listing.Notes, "Columns do not fit: give a pattern, or use describe_table.")
	return l.fill(listing, tables, l.withoutColumns)
}

// fill puts as many tables in the listing as there is room for, and reports whether that was all of them.
func (l lister) fill(listing *Listing, tables []*engine.Table, summarize func(*engine.Table) listedTable) (all bool) {
	listing.Tables = listing.Tables[:0]
	room := l.maxBytes - len(listing.Text()) - listingReserve
	for _, table := range tables {
		listed := summarize(table)
		room -= len(result.Marshal(listed)) + len(",")
		// A page of names holds at least one, so that paging always ends.
		if room < 0 && (len(listing.Tables) > 0 || listed.Columns != "") {
			return false
		}
		listing.Tables = append(listing.Tables, listed)
	}
	return true
}

func (l lister) withoutColumns(table *engine.Table) listedTable {
	comment := cmp.Or(l.exposure.Comment(table, ""), table.Comment)
	return listedTable{
		Name:       l.exposure.Name(table).String(),
		Kind:       table.Kind,
		ApproxRows: l.sizes.Of(table),
		Comment:    result.Shorten(comment, min(listedCommentBytes, l.maxBytes/10)),
	}
}

// withColumns gives a table's columns and keys in few tokens: "id int pk, artist_id int -> artist".
func (l lister) withColumns(table *engine.Table) listedTable {
	keys := l.exposure.ForeignKeys(table)
	keyVisible := l.exposure.ColumnsVisible(table, table.PrimaryKey...)
	var out strings.Builder
	for i, column := range l.exposure.Columns(table) {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(strings.TrimSpace(l.syntax.Display(column.Name) + " " + column.Type))
		if keyVisible && slices.Contains(table.PrimaryKey, column.Name) {
			out.WriteString(" pk")
		}
		for _, key := range keys {
			out.WriteString(l.arrow(column.Name, key))
		}
		if comment := l.exposure.Comment(table, column.Name); comment != "" {
			out.WriteString(" (" + result.Shorten(comment, listedCommentBytes) + ")")
		}
	}
	listed := l.withoutColumns(table)
	listed.Columns = out.String()
	return listed
}

// arrow shows where a key leads from a column, and is "" if the column is not in it.
func (l lister) arrow(column string, key engine.ForeignKey) string {
	at := slices.Index(key.Columns, column)
	if at < 0 {
		return ""
	}
	arrow := " -> " + l.exposure.Display(key.Target)
	if len(key.Columns) > 1 || !slices.Equal(key.References, key.Target.PrimaryKey) {
		arrow += "." + l.syntax.Display(key.References[at])
	}
	return arrow
}
