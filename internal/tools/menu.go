package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/config"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

// A Menu is the tools that one kind of caller has, and the databases that they work on.
type Menu struct {
	databases Databases
	dialect   Dialect
	// choosesDatabase is true if the server has several, though this caller may have only one.
	choosesDatabase bool
	entries         []entry
}

type entry struct {
	tool Tool
	// declared is for listing. Its arguments belong to no call.
	declared Declaration
}

// NewMenu lists the built-in tools that the databases allow, then the saved queries and any more tools.
// If only is not empty, it lists no tool but those.
func NewMenu(databases Databases, queries []config.Query, only []string, more ...Tool) (*Menu, error) {
	all := slices.Concat(builtIn, more)
	var names []string
	for _, tool := range all {
		names = append(names, tool.newRequest().Declare(Dialect{}).Name)
	}
	for _, query := range queries {
		if slices.Contains(names, query.Name) {
			return nil, fmt.Errorf("queries.%s: a built-in tool has that name", query.Name)
		}
		g := databases.Find(query.Database)
		if g == nil {
			return nil, fmt.Errorf("queries.%s: database must be one of %v", query.Name, databases.Names())
		}
		tool := Of[*result.Finished](savedQuery{saved: query})
		tool.database = g.Name()
		all = append(all, tool)
		names = append(names, query.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("tools: %q is none of %v", name, names)
		}
	}
	m := &Menu{databases: databases, dialect: databases.dialect(), choosesDatabase: len(databases) > 1}
	for i, tool := range all {
		if len(only) == 0 || slices.Contains(only, names[i]) {
			m.add(tool)
		}
	}
	return m, nil
}

// Narrow returns the menu of a caller who has narrower gateways to some of the databases.
func (m *Menu) Narrow(databases Databases) *Menu {
	narrow := &Menu{databases: databases, dialect: databases.dialect(), choosesDatabase: m.choosesDatabase}
	for _, listed := range m.entries {
		narrow.add(listed.tool)
	}
	return narrow
}

// add leaves out a tool that could work on none of the databases.
func (m *Menu) add(tool Tool) {
	declared := m.declare(tool, tool.newRequest(), new(string))
	if declared.Needs <= m.databases.level() && (tool.database == "" || m.databases.Find(tool.database) != nil) {
		m.entries = append(m.entries, entry{tool: tool, declared: declared})
	}
}

// declare adds to a request's own arguments the one that chooses among databases, if there is a choice.
func (m *Menu) declare(tool Tool, request Request[Result], database *string) Declaration {
	declared := request.Declare(m.dialect)
	if m.choosesDatabase && tool.database == "" {
		choice := m.databaseArgument(database)
		choice.Required = len(m.databases) > 1 && !declared.DatabaseOptional
		declared.Arguments = slices.Insert(declared.Arguments, 0, choice)
	}
	return declared
}

func (m *Menu) databaseArgument(database *string) Argument {
	argument := text("database", database)
	argument.Choices = m.databases.Names()
	argument.expected = "one of " + strings.Join(argument.Choices, ", ")
	return argument
}

// Databases returns those that the tools work on.
func (m *Menu) Databases() Databases { return m.databases }

// Declarations returns the tools in the order in which they are listed.
func (m *Menu) Declarations() []Declaration {
	declarations := make([]Declaration, len(m.entries))
	for i, listed := range m.entries {
		declarations[i] = listed.declared
	}
	return declarations
}

// Has reports whether a tool is listed.
func (m *Menu) Has(name string) bool { return m.index(name) >= 0 }

func (m *Menu) index(name string) int {
	return slices.IndexFunc(m.entries, func(listed entry) bool { return listed.declared.Name == name })
}

// A RawCall is a call as a client sends it.
type RawCall struct {
	// Caller and Account are as in an Origin.
	Caller, Account string
	Tool            string
	// Arguments is a JSON object.
	Arguments []byte
	Answer    *gateway.Answer
	Trace     gateway.TraceParent
}

// ErrUnknownTool is the error of a call to a tool that is not listed.
var ErrUnknownTool = errors.New("unknown tool")

// Call runs a tool, and audits the call. It fails only if the tool is not listed, or the call was cancelled.
func (m *Menu) Call(ctx context.Context, raw RawCall) (Reply, error) {
	from := Origin{Caller: raw.Caller, Account: raw.Account, Databases: m.databases, Answer: raw.Answer, Trace: raw.Trace}
	at := m.index(raw.Tool)
	if at < 0 {
		return Reply{}, m.refuseUnknown(ctx, from, raw)
	}
	tool := m.entries[at].tool
	from.Database = tool.database
	request := tool.newRequest()
	declared := m.declare(tool, request, &from.Database)
	if err := declared.decode(raw.Arguments); err != nil {
		return replyOf(nil, refuse(ctx, from, raw.Tool, request.Subject(), err))
	}
	answer, err := run(ctx, from, declared, request)
	m.pointToDiagnosis(raw.Tool, request.Subject(), err)
	return replyOf(answer, err)
}

// pointToDiagnosis adds to a timeout, or to a wait for a lock, the tool that tells more of it.
func (m *Menu) pointToDiagnosis(tool string, subject gateway.Subject, err error) {
	failure, ok := errors.AsType[*gateway.Failure](err)
	if !ok || tool == SuggestIndexesName || subject.SQL == "" {
		return
	}
	switch shown := failure.Shown; {
	case shown.Blocked && m.Has(DiagnoseName):
		shown.Hint += " " + DiagnoseName + " tells more."
	case shown.Code == engine.Timeout && !shown.Blocked && m.Has(SuggestIndexesName):
		shown.Hint = strings.TrimSpace(SuggestIndexesName + " tells which index would help. " + shown.Hint)
	}
}

// refuseUnknown audits as much of the attempt as the usual arguments tell.
func (m *Menu) refuseUnknown(ctx context.Context, from Origin, raw RawCall) error {
	var subject gateway.Subject
	usual := Declaration{Arguments: []Argument{
		m.databaseArgument(&from.Database), sqlArgument(&subject.SQL), tableArgument(&subject.Table), dryRunArgument(&subject.DryRun),
	}}
	_ = usual.decode(raw.Arguments)
	_ = refuse(ctx, from, raw.Tool, subject, engine.Errorf(engine.InvalidArgument, "%v", ErrUnknownTool))
	return fmt.Errorf("%w %.100q", ErrUnknownTool, raw.Tool)
}
