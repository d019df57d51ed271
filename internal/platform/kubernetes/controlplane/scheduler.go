package controlplane

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
)

const (
	schedulerSource = "kube_scheduler"

	// The duration of whole attempts would not do: it includes binding, which runs beside the loop.
	busyMetric    = "scheduler_scheduling_algorithm_duration_seconds_sum"
	cyclesMetric  = "scheduler_scheduling_algorithm_duration_seconds_count"
	pendingMetric = "scheduler_pending_pods"
	startedMetric = "process_start_time_seconds"
	leaderMetric  = "leader_election_master_status"

	maxMetricsSize = 16 << 20

	remedyNoScheduler          = "the scheduler's busy time needs scheduler.endpoint, and managed clusters such as GKE, EKS and AKS hide kube-scheduler"
	remedyStandby              = "this kube-scheduler is a standby, so its busy time says nothing: set scheduler.endpoint to the leader"
	remedyNotAScheduler        = "scheduler.endpoint does not serve kube-scheduler's busy time, which managed clusters hide"
	remedySchedulerRights      = "kube-scheduler refuses the collector: allow get on the non-resource URL /metrics"
	remedySchedulerCertificate = "kube-scheduler's certificate is not trusted: set scheduler.tls"
	remedySchedulerDown        = "kube-scheduler's metrics cannot be read at scheduler.endpoint; managed clusters hide them"
)

// scheduler reads kube-scheduler's metrics, if it has a client.
type scheduler struct {
	client  *kubeapi.Client
	timeout time.Duration
	// asking is held by the one request that may be under way. A credential plugin can keep it past any time-out.
	asking sync.Mutex
}

// read returns the scheduling loop's figures, or nil, and why.
func (s *scheduler) read(ctx context.Context) (*cluster.Dispatcher, health.Status) {
	type answer struct {
		loop   *cluster.Dispatcher
		status health.Status
	}
	if s.asking.TryLock() {
		answered := make(chan answer, 1)
		go func() {
			loop, status := askScheduler(ctx, s.client, s.timeout)
			s.asking.Unlock()
			answered <- answer{loop, status}
		}()
		select {
		case a := <-answered:
			return a.loop, a.status
		case <-ctx.Done():
		case <-time.After(s.timeout + time.Second):
		}
	}
	return nil, health.Of(schedulerSource, errors.New("get kube-scheduler's metrics: the request does not end, as when a credential plugin hangs"), remedySchedulerDown)
}

func askScheduler(ctx context.Context, client *kubeapi.Client, timeout time.Duration) (*cluster.Dispatcher, health.Status) {
	hidden := func(remedy string) (*cluster.Dispatcher, health.Status) {
		return nil, health.Status{Source: schedulerSource, State: health.Unavailable, Remedy: remedy}
	}
	if client == nil {
		return hidden(remedyNoScheduler)
	}
	var read samples
	var at time.Time
	err := client.Get(ctx, kubeapi.Request{Accept: "text/plain;version=0.0.4", Timeout: timeout}, func(body io.Reader) (err error) {
		at = time.Now()
		read, err = parseSamples(body)
		return err
	})
	remedy := remedySchedulerDown
	switch status := kubeapi.StatusOf(err); {
	case err == nil && read.isStandby():
		return hidden(remedyStandby)
	case err == nil && read.value(busyMetric).Known():
		return read.dispatcher(at), health.Of(schedulerSource, nil, "")
	case err == nil, status == http.StatusNotFound:
		return hidden(remedyNotAScheduler)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		remedy = remedySchedulerRights
	case isUntrusted(err):
		remedy = remedySchedulerCertificate
	case errors.Is(err, kubeapi.ErrSettings):
		remedy = remedySettings
	}
	return nil, health.Of(schedulerSource, fmt.Errorf("get kube-scheduler's metrics: %w", err), remedy)
}

// samples are by their own names. With no TYPE lines, the parser does not gather a histogram's.
type samples map[string]*dto.MetricFamily

// parseSamples parses only the few lines that are needed, out of thousands.
func parseSamples(body io.Reader) (samples, error) {
	var wanted bytes.Buffer
	limited := &io.LimitedReader{R: body, N: maxMetricsSize + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxMetricsSize)
	for lines.Scan() {
		line := lines.Bytes()
		switch string(line[:max(bytes.IndexAny(line, "{ "), 0)]) {
		case busyMetric, cyclesMetric, pendingMetric, startedMetric, leaderMetric:
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	if limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("the reply is larger than %d MiB", maxMetricsSize>>20)
	} else if err := lines.Err(); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(&wanted)
}

// value adds up a metric's samples, or those that have a label with a value. It is unknown unless it is a plausible amount.
func (s samples) value(metric string, label ...string) measure.Opt[float64] {
	var total measure.Opt[float64]
	for _, m := range s[metric].GetMetric() {
		if label == nil || slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == label[0] && l.GetValue() == label[1] }) {
			total = measure.Some(total.Or(0) + m.GetUntyped().GetValue())
		}
	}
	most := float64(1 << 53)
	if metric == busyMetric || metric == startedMetric {
		most = time.Duration(math.MaxInt64).Seconds()
	}
	if v := total.Or(0); v >= 0 && v < most {
		return total
	}
	return measure.Opt[float64]{}
}

// isStandby is false of a scheduler that holds no election.
func (s samples) isStandby() bool { return s.value(leaderMetric).Or(1) == 0 }

func (s samples) dispatcher(at time.Time) *cluster.Dispatcher {
	count := func(v measure.Opt[float64]) (n measure.Opt[int64]) {
		if v.Known() {
			n = measure.Some(int64(v.Or(0)))
		}
		return n
	}
	busy := time.Duration(s.value(busyMetric).Or(0) * float64(time.Second))
	d := &cluster.Dispatcher{
		Events:   map[string]cluster.Handled{"cycle": {Count: count(s.value(cyclesMetric)), Time: measure.Some(busy)}},
		SerialAt: at,
		// The pods of the other queues wait for a change in the cluster, or for a timer.
		Backlog: count(s.value(pendingMetric, "queue", "active")),
	}
	if started := s.value(startedMetric).Or(0); started > 0 {
		d.Since = time.UnixMilli(int64(1000 * started))
	}
	return d
}
