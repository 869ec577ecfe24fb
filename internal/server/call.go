package server

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/gateway"
	"sqlward/internal/tools"
)

// A toolResult is the SDK's CallToolResult as plain fields. The SDK's own type has the text scanned again at three levels of MarshalJSON.
type toolResult struct {
	mcp.ResultBase
	Content       []contentBlock      `json:"content,omitempty"`
	IsError       bool                `json:"isError,omitempty"`
	ResultType    string              `json:"resultType,omitempty"`
	InputRequests mcp.InputRequestMap `json:"inputRequests,omitempty"`
	RequestState  string              `json:"requestState,omitempty"`
}

// A contentBlock has text, which is never empty, or else an image.
type contentBlock struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     []byte `json:"data,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
}

func (s *Server) callTool(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	s.calls.Add(1)
	defer s.calls.Add(-1)
	ctx, stopProgress := reportProgress(ctx, request)
	defer stopProgress()

	stateless := request.ProtocolVersion() >= statelessProtocol
	reply, err := s.runTool(ctx, request, answerIn(request))
	if reply.Question != nil && canAsk(request.ClientCapabilities()) {
		if stateless {
			return inputRequired(reply.Question), nil
		}
		reply, err = s.askAndRepeat(ctx, request, reply)
	}
	if err != nil {
		return nil, err
	}
	result := &toolResult{Content: []contentBlock{{Type: "text", Text: string(reply.Text)}}, IsError: reply.Failed}
	if reply.PNG != nil {
		result.Content = append(result.Content, contentBlock{Type: "image", Data: reply.PNG, MIMEType: "image/png"})
	}
	if stateless {
		result.ResultType = "complete"
	}
	return result, nil
}

func (s *Server) runTool(ctx context.Context, request *mcp.CallToolRequest, answer *gateway.Answer) (tools.Reply, error) {
	setup := s.lease()
	defer setup.users.Done()
	who, err := setup.callerOf(ctx, request)
	if err != nil {
		return tools.Reply{}, err
	}
	reply, err := who.menu.Call(ctx, tools.RawCall{
		Caller:    who.name,
		Account:   who.account,
		Tool:      request.Params.Name,
		Arguments: request.Params.Arguments,
		Answer:    answer,
		Trace:     traceOf(ctx, request),
	})
	if errors.Is(err, tools.ErrUnknownTool) {
		return reply, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	return reply, err
}

// traceOf prefers the trace context in a request's _meta to that in its HTTP headers.
func traceOf(ctx context.Context, request *mcp.CallToolRequest) gateway.TraceParent {
	var from gateway.TraceParent
	from.Parent, _ = request.Params.Meta["traceparent"].(string)
	from.State, _ = request.Params.Meta["tracestate"].(string)
	if sender := senderIn(ctx); from.Parent == "" && sender != nil {
		return sender.trace
	}
	return from
}
