package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// host examines a headroom receiver: its sources, its cgroups and its privileges.
func (e *exam) host(ctx context.Context, id component.ID) []section {
	title := "Receiver " + id.String()
	sections, err := within(ctx, 3*e.Timeout+grace, func(ctx context.Context) ([]section, error) {
		cfg, name, err := standalone.Sampling(ctx, e.conf, id)
		if err != nil {
			return nil, err
		}
		var asking sync.WaitGroup
		var asked map[string]health.Status
		asking.Go(func() { asked = e.askRemoteSources(ctx, &cfg) })
		snapshot, log := e.sample(ctx, cfg)
		asking.Wait()

		sources := section{title: fmt.Sprintf("%s, on %s (containers found: %d)", title, name, len(snapshot.Workloads)), findings: sourcesOf(&snapshot, asked)}
		layout := cgroupLayout(cfg.Root)
		log = slices.DeleteFunc(log, func(entry observer.LoggedEntry) bool {
			return entry.Level < zap.WarnLevel && entry.ContextMap()["remedy"] == nil
		})
		sources.findings = append(sources.findings, notes(log, slices.Concat(sources.findings, layout.findings)...)...)
		return []section{sources, layout, privileges(&cfg, &snapshot)}, nil
	})
	if err != nil {
		return []section{{title, []finding{{state: failing, subject: "the host cannot be read", cause: err.Error(), remedy: "check the receiver's settings, and the files that they name"}}}}
	}
	return sections
}

// sample reads the host until the sources that work in the background have had their say.
func (e *exam) sample(ctx context.Context, cfg node.Config) (snapshot node.Snapshot, log []observer.LoggedEntry) {
	core, logs := observer.New(zap.InfoLevel)
	cfg.GPU.Patience = e.Timeout
	sampler := node.Start(cfg, zap.New(core))
	defer sampler.Close(ctx)
	deadline := time.Now().Add(e.Timeout)
	for snapshot = sampler.Sample(ctx); ctx.Err() == nil; {
		time.Sleep(250 * time.Millisecond)
		snapshot = sampler.Sample(ctx)
		waits := slices.ContainsFunc(snapshot.Sources, isStarting) || slices.ContainsFunc(snapshot.Workloads, func(w node.Workload) bool { return w.Withheld })
		if !waits || time.Now().After(deadline) {
			break
		}
	}
	return snapshot, logs.All()
}

// isStarting recognises a source that has yet to give its first answer.
func isStarting(s health.Status) bool {
	return s.State == health.Unavailable && strings.Contains(s.Remedy, "still being")
}

// askRemoteSources puts a question to each configured socket, server and command, and returns how each fared.
// The sampler asks only about the containers that it finds, and calls a source ok until it has failed.
func (e *exam) askRemoteSources(ctx context.Context, cfg *node.Config) map[string]health.Status {
	sources := all.New(platform.Host{Files: fetch.Root(cfg.Root), Labels: cfg.Labels, Explain: func(string, error, string) {}}, cfg.Platforms).Sources
	sources = slices.CompactFunc(slices.DeleteFunc(sources, func(s platform.Source) bool { return !s.Remote }), func(a, b platform.Source) bool { return a.Name == b.Name })
	errs := make([]error, len(sources))
	var asking sync.WaitGroup
	for i, source := range sources {
		// To answer that it knows no such container, a source must work. This is Slurm's highest job id.
		nobody := platform.Subject{Identity: platform.Identity{ID: "job_67108863"}, Known: platform.Names{Sandbox: true}}
		asking.Go(func() {
			_, errs[i] = within(ctx, e.Timeout, func(ctx context.Context) ([]platform.Subject, error) {
				return source.Call(ctx, []platform.Subject{nobody})
			})
		})
	}
	asking.Wait()
	asked := map[string]health.Status{}
	for i, source := range sources {
		asked[source.Name] = health.Of(source.Name, errs[i], source.Remedy)
	}
	return asked
}

func sourcesOf(snapshot *node.Snapshot, asked map[string]health.Status) (findings []finding) {
	problems := snapshot.Problems.Err()
	for _, status := range snapshot.Sources {
		switch {
		case isStarting(status):
			status = health.Of(status.Source, errors.New("it has not answered"), "check that its server answers, or raise --timeout")
		case status.State != health.Failing && asked[status.Source].Err != nil:
			status = asked[status.Source]
		case status.State == health.Failing && status.Err == nil && status.Source == "gpu":
			status.Err = snapshot.Devices.Err
		case status.State == health.Failing:
			status.Err = cmp.Or(status.Err, problems)
		}
		findings = append(findings, findingOf(status))
	}
	if problems != nil && !slices.ContainsFunc(findings, func(f finding) bool { return f.cause == problems.Error() }) {
		findings = append(findings, finding{state: failing, subject: "some files cannot be read", cause: problems.Error()})
	}
	return findings
}
