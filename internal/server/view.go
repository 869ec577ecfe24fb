package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// A view is what one kind of caller is shown.
type view struct {
	databases gateway.Set
	tools     []tool
}

// tool returns nil for one that is not listed.
func (v *view) tool(name string) *tool {
	if at := slices.IndexFunc(v.tools, func(t tool) bool { return t.operation.Name() == name }); at >= 0 {
		return &v.tools[at]
	}
	return nil
}

func (v *view) offers(operation gateway.Operation) bool { return v.tool(operation.Name()) != nil }

// dialect returns the name of the databases' SQL, and how its placeholders are written.
func (v *view) dialect() (name, placeholders string) {
	first := v.databases[0].Info()
	if slices.ContainsFunc(v.databases, func(g *gateway.Gateway) bool { return g.Info().Dialect != first.Dialect }) {
		return "SQL", "the database's own placeholders"
	}
	return first.Dialect, first.Placeholders
}

func kind(g *gateway.Gateway) string {
	if g.Level() == policy.ReadOnly {
		return "read-only " + g.Info().Dialect
	}
	return g.Info().Dialect
}

func (v *view) instructions() string {
	advice := "Decimals and very large integers come as strings."
	if v.offers(gateway.Query) {
		advice = "Filter and aggregate in SQL: results are paged. " + advice
	}
	if v.offers(gateway.ListTables) {
		advice = "Start with list_tables, which gives columns and keys. " + advice
	}
	if only := v.databases.Find(""); only != nil {
		return strings.Join(append([]string{fmt.Sprintf("A %s database. %s", kind(only), advice)}, only.Notes()...), "\n")
	}
	lines := []string{"Several databases; name one in each call. " + advice}
	for _, g := range v.databases {
		lines = append(lines, strings.Join(append([]string{g.Name() + ": " + kind(g) + "."}, g.Notes()...), " "))
	}
	return strings.Join(lines, "\n")
}

// fillIn puts into one of the SDK's results what depends on the caller.
func (v visit) fillIn(ctx context.Context, result mcp.Result) {
	switch result := result.(type) {
	case *mcp.InitializeResult:
		result.Instructions = v.instructions()
	case *mcp.DiscoverResult:
		result.Instructions = v.instructions()
	case *mcp.ListToolsResult:
		result.Tools = make([]*mcp.Tool, len(v.tools))
		for i, t := range v.tools {
			result.Tools[i] = t.declaration()
		}
	case *mcp.ListPromptsResult:
		result.Prompts = v.prompts()
	case *mcp.ListResourceTemplatesResult:
		result.ResourceTemplates = slices.DeleteFunc(result.ResourceTemplates, func(t *mcp.ResourceTemplate) bool { return !v.offers(resourceOperations[t.URITemplate]) })
	case *mcp.ListResourcesResult:
		result.Resources = v.resources(ctx)
	}
}
