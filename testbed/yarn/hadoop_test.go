//go:build yarn

// Package yarn tests the yarn receiver and the capacity SDK against real Hadoop. Start it with run.sh.
package yarn

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// properties is the content of a Hadoop configuration file.
type properties map[string]string

func (p properties) with(more properties) properties {
	all := maps.Clone(p)
	maps.Copy(all, more)
	return all
}

// setup describes a cluster to start.
type setup struct {
	site     properties   // added to yarn-site.xml
	core     properties   // added to core-site.xml
	queues   properties   // capacity-scheduler.xml, without the keys' common prefix
	fair     string       // the Fair Scheduler's allocation file, which selects that scheduler
	managers []properties // each ResourceManager's own settings, for high availability
	krb5     string       // path of krb5.conf
}

// cluster is one or two ResourceManager JVMs and a driver JVM.
type cluster struct {
	t         *testing.T
	dir       string
	krb5      string
	endpoints []string
	managers  []*server
	commands  io.Writer
	replies   *os.File
	lines     *bufio.Scanner
}

func startCluster(t *testing.T, s setup) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), krb5: s.krb5}
	site := c.siteDefaults().with(s.site)
	if s.fair != "" {
		site["yarn.resourcemanager.scheduler.class"] = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"
		site["yarn.scheduler.fair.allocation.file"] = c.write("fair-scheduler.xml", s.fair)
	}
	suffixes := []string{""}
	if len(s.managers) > 0 {
		suffixes = []string{".rm1", ".rm2"}
		site = site.with(c.highAvailability())
	}
	for _, id := range suffixes {
		site["yarn.resourcemanager.hostname"+id] = "localhost"
		for _, service := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
			site["yarn.resourcemanager."+service+"address"+id] = "localhost:" + freePort(t)
		}
		c.endpoints = append(c.endpoints, "http://"+site["yarn.resourcemanager.webapp.address"+id])
	}

	c.writeCommonFiles(s.core)
	c.writeQueues(s.queues)

	for i, id := range suffixes {
		own := site
		if id != "" {
			own = site.with(s.managers[i]).with(properties{"yarn.resourcemanager.ha.id": id[1:]})
		}
		manager := c.java("manager"+id, own, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager")
		c.managers = append(c.managers, start(t, manager))
	}
	c.startDriver(site)
	for i, endpoint := range c.endpoints {
		eventually(t, func() string {
			c.managers[i].mustBeRunning(t)
			resp, err := http.Get(endpoint + "/ws/v1/cluster/info")
			if err != nil {
				return err.Error()
			}
			harness.Must(t, resp.Body.Close())
			return ""
		})
	}
	return c
}

// writeCommonFiles writes what every JVM reads.
func (c *cluster) writeCommonFiles(core properties) {
	c.writeProperties("core-site.xml", "", properties{
		"hadoop.tmp.dir": c.dir, "ipc.client.connect.retry.interval": "100", "ipc.client.rpc-timeout.ms": "300000",
	}.with(core))
	c.write("hadoop-metrics2.properties", "*.period=1\n") // also how long JMX values are cached
	c.write("log4j.properties", "log4j.rootLogger=INFO,err\nlog4j.logger.http.requests=OFF\nlog4j.appender.err=org.apache.log4j.ConsoleAppender\n"+
		"log4j.appender.err.target=System.err\nlog4j.appender.err.layout=org.apache.log4j.SimpleLayout\n")
	hostname, err := os.Hostname()
	harness.Must(c.t, err)
	c.write("hosts", "127.0.0.1 localhost "+hostname+"\n")
}

func (c *cluster) siteDefaults() properties {
	return properties{
		"yarn.node-labels.enabled":                                         "true",
		"yarn.node-labels.fs-store.root-dir":                               "file://" + c.dir + "/labels",
		"yarn.node-attribute.fs-store.root-dir":                            "file://" + c.dir + "/attributes",
		"yarn.scheduler.minimum-allocation-mb":                             "1024",
		"yarn.scheduler.maximum-allocation-mb":                             "65536",
		"yarn.scheduler.maximum-allocation-vcores":                         "64",
		"yarn.resourcemanager.connect.retry-interval.ms":                   "200",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":          "200",
		"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms":  "3600000",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
		"yarn.nodemanager.hostname":                                        "localhost",
		"yarn.nodemanager.address":                                         "localhost:0",
		"yarn.nodemanager.localizer.address":                               "localhost:0",
		"yarn.nodemanager.webapp.address":                                  "localhost:0",
		"yarn.nodemanager.vmem-check-enabled":                              "false",
		"yarn.nodemanager.disk-health-checker.enable":                      "false",
		"yarn.nodemanager.resource-monitor.interval-ms":                    "1000",
	}
}

// highAvailability fails over by command, and keeps running containers through a store on disk.
func (c *cluster) highAvailability() properties {
	return properties{
		"yarn.resourcemanager.ha.enabled":                    "true",
		"yarn.resourcemanager.ha.rm-ids":                     "rm1,rm2",
		"yarn.resourcemanager.ha.automatic-failover.enabled": "false",
		"yarn.resourcemanager.cluster-id":                    "testbed",
		"yarn.resourcemanager.recovery.enabled":              "true",
		"yarn.resourcemanager.store.class":                   "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore",
		"yarn.resourcemanager.fs.state-store.uri":            "file://" + c.dir + "/state",
		"yarn.client.failover-max-attempts":                  "1000",
		"yarn.client.failover-sleep-base-ms":                 "100",
		"yarn.client.failover-sleep-max-ms":                  "500",
	}
}

// java prepares a small JVM that resolves names from a file, never from DNS.
func (c *cluster) java(name string, site properties, class string) *exec.Cmd {
	classpath := os.Getenv("HADOOP_CLASSPATH")
	if classpath == "" {
		c.t.Fatal("HADOOP_CLASSPATH is not set: start these tests with run.sh")
	}
	own := filepath.Dir(c.writeProperties(name+"/yarn-site.xml", "", site))
	args := []string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto", "-Xms128m", "-Xmx512m",
		"--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.net.preferIPv4Stack=true", "-Djdk.net.hosts.file=" + c.dir + "/hosts", "-Djava.io.tmpdir=" + own,
		"-cp", own + ":" + c.dir + ":" + classpath,
	}
	if c.krb5 != "" {
		args = append(args, "-Djava.security.krb5.conf="+c.krb5)
	}
	cmd := exec.Command("java", append(args, class)...)
	cmd.Dir = own
	return cmd
}

func (c *cluster) startDriver(site properties) {
	cmd := c.java("driver", site, "Driver")
	commands, err := cmd.StdinPipe()
	harness.Must(c.t, err)
	replies, stdout, err := os.Pipe()
	harness.Must(c.t, err)
	defer stdout.Close()
	c.t.Cleanup(func() { replies.Close() })
	cmd.Stdout = stdout
	start(c.t, cmd)
	c.commands, c.replies, c.lines = commands, replies, bufio.NewScanner(replies)
}

// do runs one of the commands in driver/Driver.java and returns its result.
func (c *cluster) do(words ...any) string {
	c.t.Helper()
	harness.Must(c.t, c.replies.SetReadDeadline(time.Now().Add(patience)))
	_, err := fmt.Fprintln(c.commands, words...)
	harness.Must(c.t, err)
	if !c.lines.Scan() {
		c.t.Fatalf("%v: the driver gave no answer: %v", words, c.lines.Err())
	}
	result, ok := strings.CutPrefix(c.lines.Text(), "ok ")
	if !ok {
		c.t.Fatalf("%v: %s", words, result)
	}
	return result
}

// writeQueues configures the Capacity Scheduler so that one user can fill any queue.
func (c *cluster) writeQueues(queues properties) {
	generous := properties{}
	for key, children := range queues {
		if parent, ok := strings.CutSuffix(key, ".queues"); ok {
			for child := range strings.SplitSeq(children, ",") {
				generous[parent+"."+child+".user-limit-factor"] = "1000"
			}
		}
	}
	c.writeProperties("capacity-scheduler.xml", "yarn.scheduler.capacity.", properties{
		"schedule-asynchronously.enable": "false",
		"maximum-am-resource-percent":    "1",
		"node-locality-delay":            "-1",
		"global-queue-max-application":   "100",
	}.with(generous).with(queues))
}

func (c *cluster) writeProperties(name, prefix string, p properties) string {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, key := range slices.Sorted(maps.Keys(p)) {
		file.Properties = append(file.Properties, property{prefix + key, p[key]})
	}
	text, err := xml.Marshal(file)
	harness.Must(c.t, err)
	return c.write(name, string(text))
}

func (c *cluster) write(name, text string) string {
	return writeFile(c.t, filepath.Join(c.dir, name), text)
}
