// Package server speaks the Model Context Protocol. It is the only user of the MCP SDK outside tests.
package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

// statelessProtocol is the first version whose results must carry resultType.
const statelessProtocol = "2026-07-28"

// A Server offers one gateway's operations as tools.
type Server struct {
	sdk     *mcp.Server
	gateway *gateway.Gateway
	tools   []tool
}

// New returns a server that tells clients it is the given version of sqlward.
func New(g *gateway.Gateway, version string) *Server {
	s := &Server{gateway: g, tools: tools(g.Info())}
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "sqlward", Version: version}, &mcp.ServerOptions{
		Instructions: instructions(g),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, t := range s.tools {
		s.sdk.AddTool(t.declaration(), s.handler(t))
	}
	s.sdk.AddReceivingMiddleware(s.middleware)
	return s
}

func instructions(g *gateway.Gateway) string {
	opening := fmt.Sprintf("A read-only %s database. Start with list_tables, which gives columns and keys. "+
		"Filter and aggregate in SQL: results are paged. Decimals and very large integers come as strings.", g.Info().Dialect)
	return strings.Join(append([]string{opening}, g.Notes()...), "\n")
}

func (s *Server) handler(t tool) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		operation := t.operation
		request, err := t.decode(call.Params.Arguments)
		if err != nil {
			operation = gateway.Rejection(operation.Name(), err)
		}
		request.Caller = caller(call)
		reply, err := s.gateway.Do(ctx, operation, request)
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(reply.Text)}}, IsError: reply.Code != ""}, nil
	}
}

// caller is what the client calls itself, which nothing verifies.
func caller(call *mcp.CallToolRequest) string {
	if client := call.ClientInfo(); client != nil && client.Name != "" {
		return client.Name
	}
	return "unknown"
}

func (s *Server) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			// The SDK sorts by name, and agents start with what comes first.
			slices.SortFunc(list.Tools, func(a, b *mcp.Tool) int { return s.place(a.Name) - s.place(b.Name) })
		}
		call, ok := request.(*mcp.CallToolRequest)
		if !ok {
			return result, err
		}
		if err == nil {
			return flatten(result.(*mcp.CallToolResult), call), nil
		}
		if s.place(call.Params.Name) < 0 {
			// The protocol's own error answers an unknown tool. This only records the attempt.
			unknown := gateway.Rejection(call.Params.Name, engine.Errorf(engine.InvalidArgument, "unknown tool"))
			_, _ = s.gateway.Do(ctx, unknown, gateway.Request{Caller: caller(call)})
		}
		return nil, err
	}
}

func (s *Server) place(name string) int {
	return slices.IndexFunc(s.tools, func(t tool) bool { return t.operation.Name() == name })
}

// A flatResult is a tool's result as plain fields. The SDK's own type has the text scanned again at three levels of MarshalJSON.
type flatResult struct {
	mcp.ResultBase
	Content    [1]textBlock `json:"content"`
	IsError    bool         `json:"isError,omitempty"`
	ResultType string       `json:"resultType,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func flatten(result *mcp.CallToolResult, call *mcp.CallToolRequest) *flatResult {
	flat := &flatResult{Content: [1]textBlock{{"text", result.Content[0].(*mcp.TextContent).Text}}, IsError: result.IsError}
	if call.ProtocolVersion() >= statelessProtocol {
		flat.ResultType = "complete"
	}
	return flat
}
