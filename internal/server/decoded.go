package server

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/segmentio/encoding/json"
)

// The SDK decodes a request's params twice, with a new 32 KiB buffer each time,
// which costs more than a small query does. So our transports hand it a
// tool call under a method of our own, with the name and arguments beside the
// params. Sessions, versions, cancellation and dispatch remain the SDK's.
const (
	callMethod        = "tools/call"
	decodedCallMethod = "tools/call (decoded)"
	// decodedCallKey holds a colon, which no header that came over HTTP can.
	decodedCallKey = ":call"
)

type decodedCallParams struct {
	mcp.ParamsBase
}

func declareDecodedCall(sdk *mcp.Server) {
	// The middleware answers. Only a client that names the method itself gets this far.
	_ = mcp.AddReceivingCustomMethod(sdk, decodedCallMethod, func(context.Context, *mcp.ServerSession, *decodedCallParams) (*flatResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found"}
	})
}

// decodeCall rewrites a well-formed tool call, and leaves any other request for the SDK to judge.
func decodeCall(request *jsonrpc.Request) {
	var params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      json.RawMessage `json:"_meta"`
	}
	if request.Method != callMethod || unmarshal(request.Params, &params) != nil || params.Name == "" {
		return
	}
	request.Method, request.Params = decodedCallMethod, nil
	request.Extra = &mcp.RequestExtra{Header: http.Header{decodedCallKey: {params.Name, string(params.Arguments)}}}
	if bytes.Contains(params.Meta, []byte("protocolVersion")) {
		request.Params = slices.Concat([]byte(`{"_meta":`), params.Meta, []byte("}"))
	}
}

func decodedCall(extra *mcp.RequestExtra) (name string, arguments []byte, ok bool) {
	if extra == nil || len(extra.Header[decodedCallKey]) != 2 {
		return "", nil, false
	}
	call := extra.Header[decodedCallKey]
	return call[0], []byte(call[1]), true
}
