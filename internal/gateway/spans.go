package gateway

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"sqlward/internal/audit"
	"sqlward/internal/result"
)

// maxTracedSQL is enough to tell which query a span is about.
const maxTracedSQL = 2000

// A TraceParent is the W3C trace context of a client's request, if it sent one.
type TraceParent struct{ Parent, State string }

// startSpan starts the span of a call, if the owner wants traces.
func (c *Call) startSpan(ctx context.Context) context.Context {
	tracer := c.Gateway.db.tracer
	if tracer == nil {
		return ctx
	}
	from := c.request.Trace
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": from.Parent, "tracestate": from.State})
	tool := result.Shorten(c.request.Tool, maxAuditedName)
	ctx, c.span = tracer.Start(ctx, "tools/call "+tool, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("mcp.method.name", "tools/call"), attribute.String("gen_ai.tool.name", tool)))
	return ctx
}

// endSpan gives no error's message, nor the SQL of a call that has failed: either may hold a value, as one in the wrong quotes.
func (c *Call) endSpan(outcome string) {
	if c.span == nil {
		return
	}
	defer c.span.End()
	info := c.Gateway.db.info
	if !c.request.Unaddressed {
		system, _, _ := strings.Cut(strings.ToLower(info.Dialect), " ")
		c.span.SetAttributes(attribute.String("db.system.name", system), attribute.String("db.namespace", c.Gateway.Name()))
	}
	if outcome != audit.OK {
		c.span.SetAttributes(attribute.String("error.type", outcome))
		c.span.SetStatus(codes.Error, outcome)
		return
	}
	c.span.SetAttributes(attribute.Int("db.response.returned_rows", c.Rows))
	if sql := c.request.Subject.SQL; sql != "" && c.span.IsRecording() {
		text := info.Syntax.WithoutLiterals(sql[:min(len(sql), 10*maxTracedSQL)])
		c.span.SetAttributes(attribute.String("db.query.text", result.Shorten(text, maxTracedSQL)))
	}
}

// stage starts a part of a call's span, and returns what ends it.
func stage(ctx context.Context, name string, kind trace.SpanKind) (end func(...trace.SpanEndOption)) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return noStage
	}
	_, span := parent.TracerProvider().Tracer("sqlward").Start(ctx, name, trace.WithSpanKind(kind))
	return span.End
}

func noStage(...trace.SpanEndOption) {}
