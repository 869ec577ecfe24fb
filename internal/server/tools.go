package server

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

type tool struct {
	operation   gateway.Operation
	description string
	arguments   []argument
}

// tools returns the tools in the order in which they are listed. Every word is paid for in each conversation.
func tools(info engine.Info, level policy.Level) []tool {
	table := argument{name: "table_name", required: true, field: text(func(r *gateway.Request) *string { return &r.Table })}
	limit := argument{name: "limit", field: count(func(r *gateway.Request) *int { return &r.Limit })}
	offset := argument{name: "offset", field: count(func(r *gateway.Request) *int64 { return &r.Offset })}
	sql := argument{name: "query", alias: "sql", required: true, field: text(func(r *gateway.Request) *string { return &r.SQL })}
	parameters := argument{name: "parameters", description: "JSON array or object of values for " + info.Placeholders,
		field: document(func(r *gateway.Request) *[]byte { return &r.Parameters })}
	dryRun := argument{name: "dry_run", description: "Run, report and roll back", field: flag(func(r *gateway.Request) *bool { return &r.DryRun })}
	expectRows := argument{name: "expect_rows", description: "Exact number of existing rows to change; needed for many rows or no WHERE",
		field: count(func(r *gateway.Request) *int64 { r.ExpectRows = new(int64); return r.ExpectRows })}
	all := []tool{
		{gateway.ListTables, "List tables with their columns and keys. Call this first.", []argument{
			{name: "pattern", description: "Words to find in table names, column names and comments",
				field: text(func(r *gateway.Request) *string { return &r.Pattern })},
			offset,
		}},
		{gateway.DescribeTable, "One table's columns, defaults, keys, constraints and indexes.", []argument{table}},
		{gateway.SampleTable, "A few rows of a table.", []argument{table, limit}},
		{gateway.Query, "Run one read-only " + info.Dialect + " statement. If has_more, repeat with offset=next_offset.", []argument{
			sql,
			parameters,
			limit,
			offset,
			{name: "format", field: choice(result.Formats, func(r *gateway.Request) *result.Format { return &r.Format })},
			{name: "explain", description: "Also give the plan", field: flag(func(r *gateway.Request) *bool { return &r.Explain })},
		}},
		{gateway.CurrentTime, "The current date and time.", nil},
		{gateway.WriteQuery, "Run INSERT, UPDATE, DELETE or MERGE. Several statements are one transaction.", []argument{sql, parameters, dryRun, expectRows}},
		{gateway.CreateTable, "Run one CREATE TABLE.", []argument{sql, dryRun}},
		{gateway.AlterTable, "Run one ALTER TABLE.", []argument{sql, dryRun, expectRows}},
		{gateway.Migrate, "Run a script of schema and data changes as one transaction.", []argument{sql, dryRun, expectRows}},
	}
	return slices.DeleteFunc(all, func(t tool) bool { return t.operation.Needs() > level })
}

// A schema is flat on purpose: a type list, anyOf, $ref, format or boolean schema each breaks a major client.
type schema struct {
	Type                 string              `json:"type"`
	Properties           map[string]property `json:"properties"`
	Required             []string            `json:"required,omitempty"`
	AdditionalProperties bool                `json:"additionalProperties"`
}

type property struct {
	Type        string   `json:"type"`
	Enum        []string `json:"enum,omitempty"`
	Description string   `json:"description,omitempty"`
}

func (t tool) declaration() *mcp.Tool {
	input := schema{Type: "object", Properties: map[string]property{}}
	for _, a := range t.arguments {
		input.Properties[a.name] = property{a.jsonType, a.choices, a.description}
		if a.required {
			input.Required = append(input.Required, a.name)
		}
	}
	reads := t.operation.Needs() == policy.ReadOnly
	destroys := !reads && t.operation.Name() != gateway.CreateTable.Name()
	return &mcp.Tool{
		Name:        t.operation.Name(),
		Description: t.description,
		InputSchema: input,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads, IdempotentHint: reads, DestructiveHint: &destroys},
	}
}
