package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/result"
)

const (
	// listedCommentBytes keeps one long comment from crowding tables out of a listing.
	listedCommentBytes = 200
	// listingReserve is the room kept for a listing's counts.
	listingReserve = 50
)

type listing struct {
	Tables     []listedTable `json:"tables"`
	HasMore    bool          `json:"has_more"`
	NextOffset int64         `json:"next_offset,omitempty"`
	Total      int           `json:"total,omitempty"`
	ElapsedMS  float64       `json:"elapsed_ms"`
	Notes      []string      `json:"notes,omitempty"`
}

type listedTable struct {
	Name       string `json:"name"`
	Kind       string `json:"kind,omitempty"`
	ApproxRows int64  `json:"approx_rows,omitempty"`
	Comment    string `json:"comment,omitempty"`
	Columns    string `json:"columns,omitempty"`
}

func (g *Gateway) listTables(ctx context.Context, c *call) ([]byte, error) {
	var reply listing
	err := g.session(ctx, freshCatalog, func(s *session) error {
		reply = g.list(s, c)
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.rows, reply.ElapsedMS = len(reply.Tables), c.elapsedMS()
	return result.Marshal(reply), nil
}

func (g *Gateway) tableNames(ctx context.Context, c *call) ([]byte, error) {
	var names []string
	err := g.session(ctx, freshCatalog, func(s *session) error {
		for _, table := range s.Listed() {
			names = append(names, s.Name(table).String())
		}
		return nil
	})
	c.rows = len(names)
	return result.Marshal(names), err
}

// list gives the tables with their columns if all of them fit, and otherwise as many names as fit.
func (g *Gateway) list(s *session, c *call) listing {
	matches := search(s.Exposure, c.Pattern)
	rest := matches[min(c.Offset, int64(len(matches))):]
	reply := listing{Tables: []listedTable{}}
	if c.Offset == 0 {
		for _, note := range g.Notes() {
			reply.Notes = append(reply.Notes, result.Shorten(note, g.settings.MaxBytes/4))
		}
	}
	if len(matches) == 0 && len(s.Listed()) > 0 {
		reply.Notes = append(reply.Notes, "No table, column or comment matches the pattern.")
	}
	if g.fill(&reply, rest, func(table *engine.Table) listedTable { return g.summarize(s, table, true) }) {
		return reply
	}
	reply.Notes = append(reply.Notes, "Columns do not fit: give a pattern, or use describe_table.")
	if !g.fill(&reply, rest, func(table *engine.Table) listedTable { return g.summarize(s, table, false) }) {
		reply.HasMore, reply.NextOffset, reply.Total = true, c.Offset+int64(len(reply.Tables)), len(matches)
	}
	return reply
}

// fill puts as many tables in the reply as the byte budget allows, and reports whether that was all of them.
func (g *Gateway) fill(reply *listing, tables []*engine.Table, entry func(*engine.Table) listedTable) bool {
	reply.Tables = reply.Tables[:0]
	room := g.settings.MaxBytes - len(result.Marshal(reply)) - listingReserve
	for _, table := range tables {
		listed := entry(table)
		room -= len(result.Marshal(listed)) + len(",")
		// A page of names holds at least one, so that paging always ends.
		if room < 0 && (len(reply.Tables) > 0 || listed.Columns != "") {
			return false
		}
		reply.Tables = append(reply.Tables, listed)
	}
	return true
}

func (g *Gateway) summarize(s *session, table *engine.Table, withColumns bool) listedTable {
	listed := listedTable{
		Name:       s.Name(table).String(),
		Kind:       table.Kind,
		ApproxRows: table.ApproxRows,
		Comment:    result.Shorten(cmp.Or(s.Comment(table, ""), table.Comment), min(listedCommentBytes, g.settings.MaxBytes/10)),
	}
	if withColumns {
		listed.Columns = g.columnSummary(s, table)
	}
	return listed
}

// columnSummary returns a table's columns and keys in few tokens: "id int pk, artist_id int -> artist".
func (g *Gateway) columnSummary(s *session, table *engine.Table) string {
	display := g.info.Syntax.Display
	keys, keyVisible := s.ForeignKeys(table), s.ColumnsVisible(table, table.PrimaryKey...)
	var out strings.Builder
	for i, column := range s.Columns(table) {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(strings.TrimSpace(display(column.Name) + " " + column.Type))
		if keyVisible && slices.Contains(table.PrimaryKey, column.Name) {
			out.WriteString(" pk")
		}
		for _, key := range keys {
			at := slices.Index(key.Columns, column.Name)
			if at < 0 {
				continue
			}
			out.WriteString(" -> " + s.Display(key.Target))
			if len(key.Columns) > 1 || !slices.Equal(key.References, key.Target.PrimaryKey) {
				out.WriteString("." + display(key.References[at]))
			}
		}
		if comment := s.Comment(table, column.Name); comment != "" {
			out.WriteString(" (" + result.Shorten(comment, listedCommentBytes) + ")")
		}
	}
	return out.String()
}
