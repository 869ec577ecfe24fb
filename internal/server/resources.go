package server

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
)

const (
	resourceScheme = "sqlward://"
	schemaTemplate = resourceScheme + "{database}/schema"
	tableTemplate  = resourceScheme + "{database}/tables/{table}"
	jsonType       = "application/json"

	// maxListedTables is per database. The template reaches the rest.
	maxListedTables = 500
	// maxCompletions is the protocol's limit.
	maxCompletions = 100
	// namesWait keeps a database that is down from holding up the list of the others' tables.
	namesWait = 2 * time.Second
)

// resourceOperations gives each kind of resource the tool whose reply it is. It is there only if that tool is.
var resourceOperations = map[string]gateway.Operation{schemaTemplate: gateway.ListTables, tableTemplate: gateway.DescribeTable}

func declareResources(sdk *mcp.Server) {
	sdk.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: schemaTemplate, Name: "schema", MIMEType: jsonType,
		Description: "A database's tables, columns and keys."}, readResource)
	sdk.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: tableTemplate, Name: "table", MIMEType: jsonType,
		Description: "One table's columns, keys, constraints and indexes."}, readResource)
}

// escape leaves only what a URI template's variable may hold.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

func (v visit) resources(ctx context.Context) []*mcp.Resource {
	lists := make([][]*mcp.Resource, len(v.databases))
	var group sync.WaitGroup
	for i, database := range v.databases.Names() {
		base := resourceScheme + escape(database)
		if v.offers(gateway.ListTables) {
			lists[i] = append(lists[i], &mcp.Resource{URI: base + "/schema", Name: database + " schema", MIMEType: jsonType})
		}
		group.Go(func() {
			tables := v.tableNames(ctx, database)
			for _, table := range tables[:min(len(tables), maxListedTables)] {
				lists[i] = append(lists[i], &mcp.Resource{URI: base + "/tables/" + escape(table), Name: table, MIMEType: jsonType})
			}
		})
	}
	group.Wait()
	return append([]*mcp.Resource{}, slices.Concat(lists...)...)
}

// tableNames returns none for a database that cannot be read.
func (v visit) tableNames(ctx context.Context, database string) (names []string) {
	if !v.offers(gateway.ListTables) || !v.offers(gateway.DescribeTable) || v.databases.Find(database) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, namesWait)
	defer cancel()
	if reply, _ := v.databases.Do(ctx, gateway.TableNames, gateway.Request{Caller: v.caller, Database: database}); reply.Code == "" {
		_ = json.Unmarshal(reply.Text, &names)
	}
	return names
}

func readResource(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	v, uri := visitIn(ctx), request.Params.URI
	database, path, _ := strings.Cut(strings.TrimPrefix(uri, resourceScheme), "/")
	operation, asked := gateway.ListTables, gateway.Request{Caller: v.caller}
	asked.Database, _ = url.PathUnescape(database)
	if table, isTable := strings.CutPrefix(path, "tables/"); isTable {
		operation = gateway.DescribeTable
		asked.Table, _ = url.PathUnescape(table)
	}
	if !v.offers(operation) {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	reply, err := v.databases.Do(ctx, operation, asked)
	switch {
	case err != nil:
		return nil, err
	case reply.Code == engine.TableNotFound || reply.Code == engine.InvalidArgument:
		return nil, mcp.ResourceNotFoundError(uri)
	case reply.Code != "":
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: string(reply.Code), Data: reply.Text}
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: jsonType, Text: string(reply.Text)}}}, nil
}

// complete offers the names of databases and tables, to resources and prompts alike.
func complete(ctx context.Context, request *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	v, argument := visitIn(ctx), request.Params.Argument
	var names []string
	switch argument.Name {
	case "database":
		names = v.databases.Names()
	case "table":
		var database string
		if known := request.Params.Context; known != nil {
			database = known.Arguments["database"]
		}
		names = v.tableNames(ctx, database)
	}
	matches := []string{}
	for _, name := range names {
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(argument.Value)) {
			matches = append(matches, name)
		}
	}
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{
		Values: matches[:min(len(matches), maxCompletions)], Total: len(matches), HasMore: len(matches) > maxCompletions,
	}}, nil
}
