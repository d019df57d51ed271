// Package slurmctld reads Slurm's controller into a picture of its cluster, through the client commands.
package slurmctld

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
)

// Source is the controller's name as a source of readings.
const Source = "slurm"

const (
	remedyCommands = "install Slurm's client commands, or set bin_path to their folder"
	remedyConf     = "set conf_path to Slurm's slurm.conf"
	remedyDown     = "the Slurm controller does not answer; the collector's log gives each command's error"
	remedyPartial  = "the collector's log names the Slurm commands that failed"
	remedyJobs     = "PrivateData=jobs hides other users' jobs, so queues are left out: run the collector as SlurmUser or as a Slurm operator"
	remedyNodes    = "PrivateData=nodes or PrivateData=partitions hides the nodes, so partitions are left out: run the collector as SlurmUser or as a Slurm operator"
)

var errNodesHidden = errors.New("PrivateData hides the nodes")

// Settings say how to reach a cluster, and how to divide its nodes.
type Settings struct {
	// BinPath is the folder of the client commands. If it is empty, they are looked for on the PATH.
	BinPath string
	// ConfPath is slurm.conf. If it is empty, the commands find it as they usually do.
	ConfPath string
	// PartitionOrder lists the partitions that are preferred as a node's home.
	PartitionOrder []string
	// Timeout bounds a whole Read.
	Timeout time.Duration
	// UID is the user that the commands run as.
	UID int
}

// Client reads one cluster. It is not safe for concurrent use.
type Client struct {
	settings Settings

	// config is the last that could be read, or nil.
	config *config
	stats  statsHistory
	queues cluster.History
	limits arrayLimits
}

// NewClient returns a Client. It runs nothing until it is read.
func NewClient(s Settings) *Client { return &Client{settings: s} }

// replies is what one round of commands gave. What is nil could not be had.
type replies struct {
	config     *config
	partitions partitionList
	nodes      []*node
	jobs       *jobList
	stats      *stats
}

// Read asks the controller. The picture has what could be learnt, and its source says what could not.
func (c *Client) Read(ctx context.Context) *cluster.Picture {
	ctx, cancel := context.WithTimeoutCause(ctx, c.settings.Timeout, fmt.Errorf("no full reply within the timeout of %v", c.settings.Timeout))
	defer cancel()
	r, errs := c.ask(ctx)
	if r.config != nil {
		c.config = r.config
	}
	p := &cluster.Picture{}
	var hidden []string
	if c.config != nil {
		p.Name, p.Since = c.config.cluster, c.config.booted
		if c.config.hidesJobs {
			hidden, r.jobs = append(hidden, remedyJobs), nil
		}
	}
	for i, err := range errs {
		if errors.Is(err, errNodesHidden) {
			hidden, errs[i] = append(hidden, remedyNodes), nil
		}
	}
	if r.nodes != nil {
		var err error
		r.nodes, err = withoutForged(r.nodes, r.partitions)
		p.Partitions, p.Whole = sumPartitions(r.nodes, r.partitions, c.settings.PartitionOrder)
		errs = append(errs, err)
	}
	// Without the configuration, nothing says that the list of jobs is whole.
	if r.jobs != nil && c.config != nil {
		c.limits = r.jobs.recallLimits(c.limits)
		p.Queues = c.queues.WithEnded(r.jobs.queues(r.nodes, c.config.schedulesMemory))
	}
	if r.stats != nil {
		c.stats.addTo(p, r.stats)
	}
	p.Source = statusOf(errors.Join(errs...), r.config != nil || r.nodes != nil || r.jobs != nil || r.stats != nil, health.JoinRemedies(hidden...))
	return p
}

// ask runs the commands at the same time, so that one that hangs costs the others nothing.
// A reply that is whole, but has a value that cannot be read, comes with an error and is kept.
func (c *Client) ask(ctx context.Context) (r replies, errs []error) {
	run, err := newRunner(c.settings)
	if err != nil {
		return r, []error{err}
	}
	// The controller logs each refusal as a security violation, so what it is known to refuse is not asked.
	unlessHidden := func(ask func() error) func() error {
		return func() error {
			if c.config != nil && c.config.hidesNodes {
				return errNodesHidden
			}
			if err := ask(); !errors.Is(err, slurm.ErrDenied) {
				return err
			}
			return errNodesHidden
		}
	}
	tasks := []func() error{
		func() (err error) {
			r.config, err = askConfig(ctx, run, c.settings.UID)
			return err
		},
		unlessHidden(func() (err error) {
			r.partitions, err = ask(ctx, run, parsePartitions, "scontrol", "--all", "--local", "--oneliner", "show", "partition")
			return err
		}),
		unlessHidden(func() error {
			list, err := ask(ctx, run, parseNodes, "scontrol", "--all", "--local", "--details", "--oneliner", "show", "node")
			r.nodes = list.nodes
			return errors.Join(err, list.flaw)
		}),
		func() (err error) {
			frame := newFrame()
			parse := func(reply io.Reader) (*jobList, error) { return parseJobs(reply, frame, time.Now) }
			if r.jobs, err = ask(ctx, run, parse, "squeue", "--all", "--local", "--noheader", "-O", frame.format()); err != nil {
				return err
			}
			return r.jobs.flaw
		},
		func() (err error) {
			r.stats, err = ask(ctx, run, parseStats, "sdiag")
			return err
		},
	}
	errs = make([]error, len(tasks))
	var wg sync.WaitGroup
	for i, task := range tasks {
		wg.Go(func() { errs[i] = task() })
	}
	wg.Wait()
	return r, errs
}

func statusOf(err error, answered bool, hidden string) health.Status {
	remedy := remedyPartial
	switch {
	case err == nil && hidden != "":
		return health.Status{Source: Source, State: health.Unavailable, Remedy: hidden}
	case errors.Is(err, errNoConf):
		remedy = remedyConf
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
		remedy = remedyCommands
	case !answered:
		remedy = remedyDown
	}
	return health.Of(Source, err, health.JoinRemedies(remedy, hidden))
}
