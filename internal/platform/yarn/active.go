package yarn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// headStart is how long the last active ResourceManager may take before the others are asked too.
const headStart = 500 * time.Millisecond

var errNotActive = errors.New("not active")

// manager is a ResourceManager that was found to be active.
type manager struct {
	Endpoint
	since time.Time
	// infoErr is why /info could not tell, if it could not.
	infoErr error
	// isRouter says that it stands for a federation, which has these subclusters if /info could tell.
	isRouter    bool
	subclusters []string
}

// probe tells whether an endpoint is the active ResourceManager.
type probe func(context.Context, Endpoint) (manager, error)

// findActive asks /info. Where that fails and no other endpoint is active, it
// takes an answer from /metrics as proof, since a standby redirects that.
func (c *Client) findActive(ctx context.Context) (manager, error) {
	order := slices.Concat(c.endpoints[c.last:], c.endpoints[:c.last])
	active, errs := c.firstActive(ctx, order, c.probeInfo)
	if errs != nil {
		silent := slices.DeleteFunc(slices.Clone(order), func(e Endpoint) bool { return errors.Is(errs[e], errNotActive) })
		var again map[Endpoint]error
		if active, again = c.firstActive(ctx, silent, c.probeMetrics); again != nil {
			var causes []error
			for _, e := range c.endpoints {
				causes = append(causes, errs[e])
			}
			return manager{}, fmt.Errorf("no active ResourceManager among the endpoints: %w", errors.Join(causes...))
		}
		active.infoErr = errs[active.Endpoint]
		active.isRouter, _ = routerRefusal(active.infoErr)
	}
	c.last = slices.Index(c.endpoints, active.Endpoint)
	return active, nil
}

// firstActive returns the first endpoint to pass, or else why each did not.
// It leaves at least two thirds of the timeout, however many endpoints hang.
func (c *Client) firstActive(ctx context.Context, endpoints []Endpoint, try probe) (manager, map[Endpoint]error) {
	var probes sync.WaitGroup
	defer probes.Wait()
	ctx, cancel := context.WithTimeout(ctx, c.timeout/3)
	defer cancel()
	othersWait, releaseOthers := context.WithTimeout(ctx, min(headStart, c.timeout/12))
	defer releaseOthers()

	type outcome struct {
		manager
		err error
	}
	outcomes := make(chan outcome, len(endpoints))
	for i, e := range endpoints {
		probes.Go(func() {
			if i > 0 {
				<-othersWait.Done()
			}
			m, err := try(ctx, e)
			m.Endpoint = e
			outcomes <- outcome{m, err}
		})
	}
	errs := map[Endpoint]error{}
	for range endpoints {
		o := <-outcomes
		if o.err == nil {
			return o.manager, nil
		}
		errs[o.Endpoint] = o.err
		releaseOthers()
	}
	return manager{}, errs
}

func (c *Client) probeInfo(ctx context.Context, e Endpoint) (manager, error) {
	var m manager
	state, err := ask(ctx, c, e, rest("info", ""), func(d *decoder) (state string) {
		var ids []string
		if m.isRouter = d.managers("clusterInfo", func(key []byte) {
			switch string(key) {
			case "haState":
				state = d.text()
			case "startedOn":
				if ms := d.count().Or(0); ms > 0 {
					m.since = time.UnixMilli(ms)
				}
			}
		}, func(id string) { ids = append(ids, id) }); m.isRouter {
			m.since, m.subclusters, state = time.Time{}, ids, "" // every Router is active
		}
		return state
	})
	// Without high availability the state is ACTIVE too, or left out.
	if state != "" && !strings.EqualFold(state, "ACTIVE") {
		err = fmt.Errorf("%s is %w but %s", e, errNotActive, state)
	}
	return m, err
}

func (c *Client) probeMetrics(ctx context.Context, e Endpoint) (manager, error) {
	_, err := ask(ctx, c, e, rest("metrics", "clusterMetrics"), (*decoder).restLoad)
	return manager{}, err
}

// askJMX is ask for /jmx, which a standby answers with its own zeros where it
// would redirect any other request. So the answer counts only if m is still active.
func askJMX[T any](ctx context.Context, c *Client, m manager, pattern string, read func(*decoder) T) (T, error) {
	var zero T
	result, err := ask(ctx, c, m.Endpoint, jmx(pattern), read)
	if err != nil {
		return zero, err
	}
	confirm := c.probeInfo
	if m.infoErr != nil {
		confirm = c.probeMetrics
	}
	now, err := confirm(ctx, m.Endpoint)
	if err == nil && !now.since.Equal(m.since) {
		err = fmt.Errorf("%s has restarted", m.Endpoint)
	}
	if err != nil {
		return zero, fmt.Errorf("discarded a reply from /jmx: %w", err)
	}
	return result, nil
}
