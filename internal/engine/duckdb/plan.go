package duckdb

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/dialect"
)

// planPrefix asks for JSON, because DuckDB's own drawing of a plan is mostly boxes.
const planPrefix = "EXPLAIN (FORMAT JSON) "

// An operator is one step of a plan.
type operator struct {
	Name     string                     `json:"name"`
	Details  map[string]json.RawMessage `json:"extra_info"`
	Children []operator                 `json:"children"`
}

func (c *conn) Plan(ctx context.Context, read engine.Read) (string, error) {
	var rows engine.Rows
	read.SQL = planPrefix + read.SQL
	if err := c.Read(ctx, read, &rows); err != nil {
		return "", err
	}
	var operators []operator
	err := json.Unmarshal([]byte(rows[0][1]), &operators)
	return strings.Join(outline(operators, ""), "\n"), err
}

// outline gives a line to each operator, indented below its parent.
func outline(operators []operator, indent string) []string {
	var lines []string
	for _, op := range operators {
		line := indent + strings.TrimSpace(op.Name)
		for _, name := range slices.Sorted(maps.Keys(op.Details)) {
			detail := detailText(op.Details[name])
			if detail != "" && name != "Projections" {
				line += " [" + name + ": " + detail + "]"
			}
		}
		lines = append(lines, line)
		lines = append(lines, outline(op.Children, indent+"  ")...)
	}
	return lines
}

// detailText reads a string, or a list of them.
func detailText(detail json.RawMessage) string {
	var single string
	if err := json.Unmarshal(detail, &single); err != nil {
		return strings.Join(dialect.Strings(string(detail)), ", ")
	}
	return single
}
