package server

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/config"
	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// FuzzRequest follows a line from the wire to a tool's arguments.
func FuzzRequest(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"query","arguments":{"sql":"SELECT ?","parameters":[1],"limit":"5"}}}`)
	f.Add(`{"jsonrpc":"2.0","id":"\u0061","method":"tools/call","params":{"name":"a","arguments":{"table_name":1,"offset":1e9,"explain":true,"format":null}}}`)
	f.Add(`{"id":1e999,"result":{}}`)
	all := append(tools("", "", policy.WriteSchema), saved(config.Query{Parameters: []config.Parameter{
		{Name: "limit", Type: "integer"}, {Name: "offset", Type: "number"}, {Name: "explain", Type: "boolean"}, {Name: "sql", Type: "string"},
	}}))
	f.Fuzz(func(t *testing.T, line string) {
		request, id, refusal := decodeRequest([]byte(line))
		if refusal != nil && !json.Valid(refusal) || request != nil && !json.Valid(failure(id, 0, "")) {
			t.Fatalf("the reply is not JSON: %s%s", refusal, id)
		}
		arguments := []byte(line)
		if request != nil && request.Method == decodedCallMethod && request.Extra != nil {
			_, arguments, _ = decodedCall(request.Extra.(*mcp.RequestExtra))
		}
		for _, tool := range all {
			decoded, err := tool.decode(arguments)
			coded, _ := errors.AsType[*engine.Error](err)
			if err != nil && (coded == nil || coded.Code != engine.InvalidArgument) || decoded.Limit < 0 || decoded.Offset < 0 {
				t.Fatalf("%+v, %v", decoded, err)
			}
		}
	})
}
