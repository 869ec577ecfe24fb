// Package server speaks the Model Context Protocol. It is the only user of the MCP SDK outside tests.
package server

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// statelessProtocol is the first version whose results must carry resultType.
const statelessProtocol = "2026-07-28"

// A Server offers one gateway's operations as tools.
type Server struct {
	sdk     *mcp.Server
	gateway *gateway.Gateway
	tools   []tool
	calls   atomic.Int32
	// Overlap, if set before serving, is told of each call that starts while another is under way.
	Overlap func()
}

// New returns a server that tells clients it is the given version of sqlward.
func New(g *gateway.Gateway, version string) *Server {
	s := &Server{gateway: g, tools: tools(g.Info(), g.Level())}
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "sqlward", Version: version}, &mcp.ServerOptions{
		Instructions: instructions(g),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, t := range s.tools {
		s.sdk.AddTool(t.declaration(), nil) // the middleware answers
	}
	declareDecodedCall(s.sdk)
	s.sdk.AddReceivingMiddleware(s.middleware)
	return s
}

func instructions(g *gateway.Gateway) string {
	kind := g.Info().Dialect
	if g.Level() == policy.ReadOnly {
		kind = "read-only " + kind
	}
	opening := fmt.Sprintf("A %s database. Start with list_tables, which gives columns and keys. "+
		"Filter and aggregate in SQL: results are paged. Decimals and very large integers come as strings.", kind)
	return strings.Join(append([]string{opening}, g.Notes()...), "\n")
}

// middleware answers tool calls itself, with a result that is cheaper to encode than a tool handler's.
func (s *Server) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			return s.call(ctx, request, request.Params.Name, request.Params.Arguments)
		case *mcp.ServerRequest[*decodedCallParams]:
			if name, arguments, ok := decodedCall(request.Extra); ok {
				// The SDK's accessors cannot take nil params of a custom type.
				request.Params = cmp.Or(request.Params, &decodedCallParams{})
				return s.call(ctx, request, name, arguments)
			}
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			// The SDK sorts by name, and agents start with what comes first.
			slices.SortFunc(list.Tools, func(a, b *mcp.Tool) int { return s.place(a.Name) - s.place(b.Name) })
		}
		return result, err
	}
}

// A peer is the client's side of a request.
type peer interface {
	ClientInfo() *mcp.Implementation
	ProtocolVersion() string
}

func (s *Server) call(ctx context.Context, from peer, name string, arguments []byte) (mcp.Result, error) {
	growStack()
	if s.calls.Add(1) > 1 && s.Overlap != nil {
		s.Overlap()
	}
	defer s.calls.Add(-1)
	place := s.place(name)
	if place < 0 {
		// The protocol's own error answers an unknown tool. The gateway only records the attempt.
		unknown := engine.Errorf(engine.InvalidArgument, "unknown tool %.100q", name)
		_, _ = s.gateway.Do(ctx, gateway.Rejection(name, unknown), gateway.Request{Caller: caller(from)})
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: unknown.Message}
	}
	operation := s.tools[place].operation
	request, err := s.tools[place].decode(arguments)
	if err != nil {
		operation = gateway.Rejection(name, err)
	}
	request.Caller = caller(from)
	reply, err := s.gateway.Do(ctx, operation, request)
	if err != nil {
		return nil, err
	}
	result := &flatResult{Content: [1]textBlock{{"text", string(reply.Text)}}, IsError: reply.Code != ""}
	if from.ProtocolVersion() >= statelessProtocol {
		result.ResultType = "complete"
	}
	return result, nil
}

// growStack gives a call's new goroutine, in one step and while there is little to copy, the stack that parsing will need.
//
//go:noinline
func growStack() {
	var frame [20 << 10]byte
	runtime.KeepAlive(&frame)
}

// caller is what the client calls itself, which nothing verifies.
func caller(from peer) string {
	if client := from.ClientInfo(); client != nil && client.Name != "" {
		return client.Name
	}
	return "unknown"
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
