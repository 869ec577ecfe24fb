// Package tools holds what an agent can ask for. Each tool is one file: its arguments, its work and its result.
// A tool reaches a database only through the [gateway.Call] that it is given, and knows nothing of MCP.
package tools

import (
	"context"
	"errors"

	"sqlward/internal/gateway"
	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// builtIn holds the tools in the order in which they are listed.
var builtIn = []Tool{
	Of[*Listing](ListTables{}),
	Of[*Description](DescribeTable{}),
	Of[*result.Finished](SampleTable{}),
	Of[*Profiled](ProfileTable{}),
	Of[*Found](FindValue{}),
	Of[*result.Finished](Query{}),
	Of[*Clock](CurrentTime{}),
	Of[*Written](Write{Kind: policy.WriteQuery}),
	Of[*Written](UndoWrite{}),
	Of[*Written](Write{Kind: policy.CreateTable}),
	Of[*Written](Write{Kind: policy.AlterTable}),
	Of[*Written](Write{Kind: policy.Migrate}),
}

// A Request is the arguments of one call of a tool, whose result is an R.
type Request[R any] interface {
	// Declare describes the tool, and ties each argument to a field of the request.
	Declare(Dialect) Declaration
	// Subject is what the audit log keeps of the arguments.
	Subject() gateway.Subject
	Run(context.Context, *Call) (R, error)
}

// A Result is what a tool gives. It already fits the byte budget.
type Result interface {
	// Text is the result as an agent gets it.
	Text() []byte
}

// A Declaration is what an agent is told of a tool. Every word is paid for in each conversation.
type Declaration struct {
	Name, Description string
	Arguments         []Argument
	// Needs is the level of writing that it takes. OnlyAdds is true of a tool that makes a table or a file, and leaves all else as it is.
	Needs    policy.Level
	OnlyAdds bool
	// Brief is true if it does little but wait for the database.
	Brief bool
	// DatabaseOptional is true if it has an answer even when there are several databases, and none is named.
	DatabaseOptional bool
}

// A Dialect is what a declaration may say of the databases' SQL.
type Dialect struct {
	Name, Placeholders string
}

// An Origin tells who makes a call, and of which database.
type Origin struct {
	Caller string
	// Account is set if the caller has proved its name, as with a token.
	Account string
	// Databases are all that the caller may use. Database names one, and may be left out when there is no other.
	Databases Databases
	Database  string
	// Answer is set when the call is repeated after a Question.
	Answer *gateway.Answer
	Trace  gateway.TraceParent
}

// A Call is a request under way.
type Call struct {
	*gateway.Call
	Origin Origin
}

// Run carries out a request, and audits it. Its error is a *gateway.Failure, or context.Canceled.
func Run[R any](ctx context.Context, from Origin, request Request[R]) (R, error) {
	return run(ctx, from, request.Declare(Dialect{}), request)
}

func run[R any](ctx context.Context, from Origin, declared Declaration, request Request[R]) (R, error) {
	if err := from.Databases.check(from.Database, declared.DatabaseOptional); err != nil {
		var none R
		return none, refuse(ctx, from, declared.Name, request.Subject(), err)
	}
	g, record := from.route(declared.Name, request.Subject())
	record.Writes = declared.Needs > policy.ReadOnly
	record.Brief = declared.Brief
	return gateway.Do(ctx, g, record, func(ctx context.Context, call *gateway.Call) (R, error) {
		answer, err := request.Run(ctx, &Call{Call: call, Origin: from})
		from.Databases.pointElsewhere(g, err)
		return answer, err
	})
}

// refuse answers and audits, like any other, a call that is turned away before its tool runs.
func refuse(ctx context.Context, from Origin, tool string, subject gateway.Subject, cause error) error {
	g, record := from.route(tool, subject)
	_, err := gateway.Do(ctx, g, record, func(context.Context, *gateway.Call) (Result, error) { return nil, cause })
	return err
}

// route leaves a call that names no database to the first gateway.
func (o Origin) route(tool string, subject gateway.Subject) (*gateway.Gateway, gateway.Request) {
	record := gateway.Request{Caller: o.Caller, Tool: tool, Subject: subject, Answer: o.Answer, Trace: o.Trace}
	if g := o.Databases.Find(o.Database); g != nil {
		return g, record
	}
	record.Unaddressed = true
	return o.Databases[0], record
}

// A Tool takes its arguments as JSON.
type Tool struct {
	newRequest func() Request[Result]
	// database is set if the tool works on that one alone.
	database string
}

// Of makes a tool of a type of request. Each call starts from a copy of blank.
func Of[R Result, T any, P interface {
	*T
	Request[R]
}](blank T) Tool {
	return Tool{newRequest: func() Request[Result] {
		request := blank
		return anyResult[R]{P(&request)}
	}}
}

// anyResult hides the type of a request's result.
type anyResult[R Result] struct {
	Request[R]
}

func (a anyResult[R]) Run(ctx context.Context, call *Call) (Result, error) {
	return a.Request.Run(ctx, call)
}

// A Reply is the answer to a call that came as JSON.
type Reply struct {
	Text []byte
	// PNG, if set, is a picture that goes with the text.
	PNG    []byte
	Failed bool
	// Question, if set, is what a client that can ask should put to its user. Text is for one that cannot.
	Question *gateway.Question
}

// replyOf fails only if the call was cancelled.
func replyOf(answer Result, err error) (Reply, error) {
	if failure, ok := errors.AsType[*gateway.Failure](err); ok {
		question, _ := errors.AsType[*gateway.Question](err)
		return Reply{Text: failure.Text(), Failed: true, Question: question}, nil
	}
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Text: answer.Text()}
	if page, ok := answer.(*result.Finished); ok {
		reply.PNG = page.Picture
	}
	return reply, nil
}
