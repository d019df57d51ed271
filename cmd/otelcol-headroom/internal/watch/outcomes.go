package watch

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap/zapcore"
)

// An exporter sends from its queue, long after it has returned. Upstream tells how each attempt went in one place only:
// the span that exporterhelper starts for each batch. These types read it, and pass it on as it is.

type tracers struct {
	trace.TracerProvider
	export *export
}

func (p tracers) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return tracer{p.TracerProvider.Tracer(name, options...), p.export}
}

type tracer struct {
	trace.Tracer
	export *export
}

func (t tracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, span := t.Tracer.Start(ctx, name, options...)
	if strings.HasPrefix(name, "exporter/"+t.export.name+"/") {
		span = &sending{Span: span, export: t.export}
	} else if _, ours := trace.SpanFromContext(ctx).(*sending); !ours {
		return ctx, span
	}
	// With tracing off, upstream leaves a new span out of the context. gRPC would then end ours in its place.
	return trace.ContextWithSpan(ctx, span), span
}

// sending is the span of one batch, over all its attempts.
type sending struct {
	trace.Span
	export *export
	items  int
	cause  string
}

func (*sending) IsRecording() bool { return true }

func (s *sending) AddEvent(name string, options ...trace.EventOption) {
	config := trace.NewEventConfig(options...)
	for _, a := range config.Attributes() {
		if a.Key == "error" {
			s.export.retrying(a.Value.AsString())
		}
	}
	s.Span.AddEvent(name, options...)
}

func (s *sending) SetAttributes(attributes ...attribute.KeyValue) {
	for _, a := range attributes {
		if a.Key == "items.sent" || a.Key == "items.failed" {
			s.items += int(a.Value.AsInt64())
		}
	}
	s.Span.SetAttributes(attributes...)
}

func (s *sending) SetStatus(code codes.Code, description string) {
	if code == codes.Error {
		s.cause = description
	}
	s.Span.SetStatus(code, description)
}

func (s *sending) End(options ...trace.SpanEndOption) {
	s.export.finished(s.items, s.cause)
	s.Span.End(options...)
}

// rejections reads the one outcome that the span lacks from the exporter's log: OTLP's partial success.
type rejections struct{ export *export }

func (rejections) Enabled(level zapcore.Level) bool    { return level == zapcore.WarnLevel }
func (r rejections) With([]zapcore.Field) zapcore.Core { return r }
func (rejections) Sync() error                         { return nil }

func (r rejections) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message != "Partial success response" {
		return checked
	}
	return checked.AddCore(entry, r)
}

func (r rejections) Write(_ zapcore.Entry, fields []zapcore.Field) error {
	r.export.mu.Lock()
	defer r.export.mu.Unlock()
	for _, field := range fields {
		if strings.HasPrefix(field.Key, "dropped_") {
			r.export.rejected += int(max(field.Integer, 0))
		}
	}
	return nil
}
