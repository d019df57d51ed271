//go:build slurm

// Package slurm tests the slurm receiver against a real controller, with a slurmd for each made-up node.
package slurm

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const longName = "a-node-with-a-long-name01"

// nodeSpec is a node. Its memory is in MiB.
type nodeSpec struct {
	name, settings string
	// specCPUs and specMemory are kept from jobs. sinfo shows them as idle.
	specCPUs, specMemory float64
	// home is worked out by hand from the partitions below.
	home string
}

var nodes = []nodeSpec{
	{name: "c1", home: "debug", settings: "CPUs=8 RealMemory=16000"},
	{name: "c2", home: "mixed", settings: "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=32000"},
	{name: longName, home: "cpu", settings: "Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 CoreSpecCount=2 RealMemory=16000 MemSpecLimit=1000", specCPUs: 2, specMemory: 1000},
	{name: "g1", home: "gpu", settings: "CPUs=16 RealMemory=48000 Gres=gpu:a100:4"},
	{name: "g2", home: "gpu", settings: "CPUs=16 RealMemory=48000 Gres=gpu:a100:2,gpu:t4:2,fpga:3"},
	{name: "off1", home: "cpu", settings: "CPUs=4 RealMemory=8000 State=DOWN"},
	{name: "spare1", settings: "CPUs=2 RealMemory=1000 State=DOWN"},
}

const partitionsConf = `
PartitionName=all Nodes=c[1-2],g[1-2],off1,` + longName + `
PartitionName=cpu Nodes=c[1-2],off1,` + longName + ` Default=YES
PartitionName=debug Nodes=c1 Hidden=YES
PartitionName=gpu Nodes=g[1-2]
PartitionName=mixed Nodes=c2,g1
PartitionName=empty Nodes=""
`

const slurmConf = `ClusterName=test
SlurmctldHost=primary(127.0.0.1)
SlurmUser=root
AuthInfo=socket=DIR/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool-%n
SlurmctldPidFile=DIR/run/slurmctld.pid
SlurmdPidFile=DIR/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=512
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
GresTypes=gpu,fpga
`

const gresConf = `NodeName=g1 Name=gpu Type=a100 File=DIR/gpu[0-3]
NodeName=g2 Name=gpu Type=a100 File=DIR/gpu[0-1]
NodeName=g2 Name=gpu Type=t4 File=DIR/gpu[2-3]
NodeName=g2 Name=fpga Count=3 Flags=CountOnly
`

// cluster is a running Slurm cluster. All that it starts ends with the test.
type cluster struct {
	t          *testing.T
	dir, conf  string
	version    string
	controller *exec.Cmd
	// jobs is what was submitted, by id.
	jobs map[string]job
}

// startCluster adds settings to slurm.conf, and returns once the nodes take work.
func startCluster(t *testing.T, settings string) *cluster {
	require.Zero(t, os.Geteuid(), "this suite needs root")
	dir, err := os.MkdirTemp("", "headroom-slurm-") //nolint:usetesting // a socket's path must be short, and open to all
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	c := &cluster{t: t, dir: dir, conf: filepath.Join(dir, "slurm.conf"), jobs: map[string]job{}}

	conf, running := slurmConf+fmt.Sprintf("SlurmctldPort=%d\n%s\n", c.port(), settings), 0
	for _, n := range nodes {
		conf += fmt.Sprintf("NodeName=%s NodeHostname=localhost NodeAddr=127.0.0.1 Port=%d %s\n", n.name, c.port(), n.settings)
	}
	files := map[string]string{
		"slurm.conf": conf + partitionsConf, "gres.conf": gresConf, "key": strings.Repeat("a key for tests ", 4),
		"hosts": "127.0.0.1 localhost primary\n127.0.0.2 backup\n", "gpu0": "", "gpu1": "", "gpu2": "", "gpu3": "",
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o644))
	}
	require.NoError(t, os.Chmod(filepath.Join(dir, "key"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "run"), 0o755))
	if c.version = strings.Fields(c.run("sinfo", "-V"))[1]; c.version >= "24.05" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup.conf"), []byte("CgroupPlugin=disabled\n"), 0o644))
	}

	c.daemon("munged", "localhost", "munged", "-F", "-f", "--key-file="+dir+"/key", "--socket="+dir+"/munge", "--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/seed")
	harness.Eventually(t, "MUNGE's socket", func() bool { _, err := os.Stat(dir + "/munge"); return err == nil })
	c.startController()
	for _, n := range nodes {
		if !strings.Contains(n.settings, "State=DOWN") {
			c.daemon(n.name, "localhost", "slurmd", "-D", "-N", n.name)
			running++
		}
	}
	harness.Eventually(t, "the nodes to register", func() bool {
		return strings.Count(c.run("sinfo", "-hN", "-p", "all", "-o", "%T"), "idle\n") == running
	})
	return c
}

func (c *cluster) port() uint16 { return netip.MustParseAddrPort(harness.FreeAddr(c.t)).Port() }

// daemon starts a program as the first process of a namespace, so that its jobs end with it.
// Slurm listens on the address of the host's name, so it is given a name on loopback.
// Two controllers on one host would stop each other by the file that has their process id.
func (c *cluster) daemon(name, host string, args ...string) *exec.Cmd {
	const script = `hostname "$1" && mount --bind "$2/hosts" /etc/hosts && mount -t tmpfs run "$2/run" && mount -t proc proc /proc &&
		shift 2 && PATH=$PATH:/usr/sbin exec "$@"`
	cmd := c.command(append([]string{"sh", "-c", script, "sh", host, c.dir}, args...)...)
	log, err := os.CreateTemp(c.dir, "log")
	require.NoError(c.t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	require.NoError(c.t, cmd.Start())
	c.t.Cleanup(func() {
		end(cmd, syscall.SIGKILL)
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", name, text[max(len(text)-400, 0):])
		}
	})
	return cmd
}

// end signals a daemon and waits for it, unless it has ended.
func end(cmd *exec.Cmd, signal syscall.Signal) {
	if cmd.Process.Signal(signal) == nil {
		_ = cmd.Wait() // being killed is no failure
	}
}

func (c *cluster) startController() {
	c.controller = c.daemon("the controller", "primary", "slurmctld", "-D")
	harness.Eventually(c.t, "the controller", func() bool { return c.command("sinfo").Run() == nil })
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + c.conf, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"}
	return cmd
}

// run returns what a client command prints for root.
func (c *cluster) run(args ...string) string {
	c.t.Helper()
	cmd, complaint := c.command(args...), new(strings.Builder)
	cmd.Stderr = complaint
	out, err := cmd.Output()
	require.NoError(c.t, err, "%q: %s", args, complaint)
	return string(out)
}

// collect starts a collector as a user with no privileges.
func (c *cluster) collect(settings string, env ...string) (*harness.Collector, *harness.Sink) {
	opts := harness.AsNobody(c.t)
	opts.Env = slices.Clone(env)
	return harness.Scrape(c.t, "slurm", fmt.Sprintf("conf_path: %s\ncollection_interval: 300ms\ninitial_delay: 0s\n%s", c.conf, settings), opts)
}
