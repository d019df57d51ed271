package main

import (
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/watch"
	"github.com/otel-headroom/headroom/internal/common/health"
)

// noLogsCore says once that a backend such as Prometheus takes no logs, where the exporter would log an error for each batch.
type noLogsCore struct {
	zapcore.Core
	said *health.Once
}

func sayNoLogsOnce() zap.Option {
	return zap.WrapCore(func(core zapcore.Core) zapcore.Core { return noLogsCore{core, new(health.Once)} })
}

func (c noLogsCore) With(fields []zapcore.Field) zapcore.Core {
	return noLogsCore{c.Core.With(fields), new(health.Once)}
}

func (c noLogsCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Level == zapcore.ErrorLevel && strings.HasPrefix(entry.Message, "Exporting failed.") {
		return checked.AddCore(entry, c)
	}
	return c.Core.Check(entry, checked)
}

func (c noLogsCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok && watch.TakesNoLogs.MatchString(err.Error()) {
			if !c.said.First("") {
				return nil
			}
			entry.Level, entry.Message, entry.Stack = zapcore.InfoLevel, "The backend takes no logs, so it gets no endings. Its metrics are not affected", ""
			fields = []zapcore.Field{zap.String("reason", err.Error()), zap.String("remedy", watch.NoLogsRemedy)}
			break
		}
	}
	c.Core.Check(entry, nil).Write(fields...)
	return nil
}
