package doctor

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/terminal"
	"github.com/otel-headroom/headroom/internal/common/health"
)

// state is a source's, or one of two more. Only failing makes the command fail.
type state string

const (
	ok          = state(health.OK)
	unavailable = state(health.Unavailable)
	failing     = state(health.Failing)
	lacking     = state("lacking") // a privilege
	logged      = state("log")     // what the collector would say in its log
)

// finding is the outcome of one check. All but its state and subject may be empty.
type finding struct {
	state   state
	subject string
	// cause and message are from outside, and may hold secrets.
	cause, message      string
	costs, adds, remedy string
}

type section struct {
	title    string
	findings []finding
}

func findingOf(s health.Status) finding {
	f := finding{state: state(s.State), subject: s.Source, remedy: s.Remedy}
	if s.Err != nil {
		f.cause = s.Err.Error()
	}
	return f
}

func gives(findings []finding, remedy string) bool {
	return remedy != "" && slices.ContainsFunc(findings, func(f finding) bool { return f.remedy == remedy })
}

// notes returns what was logged, but for entries whose remedy is among those already given.
func notes(entries []observer.LoggedEntry, given ...finding) (found []finding) {
	for _, entry := range entries {
		fields := entry.ContextMap()
		f := finding{state: logged, message: entry.Message}
		f.remedy, _ = fields["remedy"].(string)
		f.cause, _ = fields["error"].(string)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if key != "remedy" && key != "error" {
				f.message += fmt.Sprintf(" (%s: %v)", key, fields[key])
			}
		}
		if !slices.Contains(found, f) && !gives(given, f.remedy) {
			found = append(found, f)
		}
	}
	return found
}

// printer writes sections, with no secret and nothing that a terminal would act on.
type printer struct {
	out      io.Writer
	secrets  secrets
	failures int
	err      error
}

// Limits on what is shown of one text from outside.
const (
	maxLines = 12
	maxRunes = 600
)

func (p *printer) line(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, terminal.Inert(fmt.Sprintf(format, args...)))
	}
}

func (p *printer) print(s section) {
	p.line("%s", s.title)
	for _, f := range s.findings {
		if f.state == failing {
			p.failures++
		}
		p.line("  %-11s  %s%s", f.state, f.subject, shorten(p.secrets.hide(f.message)))
		p.detail("cause:", p.secrets.hide(f.cause))
		p.detail("costs:", f.costs)
		p.detail("adds:", f.adds)
		p.detail("remedy:", f.remedyBelowCause())
	}
	p.line("")
}

// detail indents every line, so that none from outside can pass for a finding.
func (p *printer) detail(label, text string) {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("and %d more lines", len(lines)-maxLines))
	}
	for _, line := range lines {
		p.line("%15s%-7s %s", "", label, shorten(strings.TrimSpace(line)))
		label = ""
	}
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "..."
	}
	return text
}

func (p *printer) conclude() error {
	switch p.failures {
	case 0:
		p.line("Nothing is failing.")
		return p.err
	case 1:
		return fmt.Errorf("%d check is failing", p.failures)
	}
	return fmt.Errorf("%d checks are failing", p.failures)
}
