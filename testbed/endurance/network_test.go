//go:build endurance

package endurance_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// Each namespace has a veth whose peer is in a hub. The kernel removes the peer only when it destroys the namespace.
func TestChurnHoldsNoNetworkNamespace(t *testing.T) {
	const residents, wave, directions = 5, 25, 2
	cg, hub := harness.NewCgroups(t), harness.NewNetwork(t)
	ports := 0
	start := func(n int) (end func(), groups []string) {
		groups = makeContainers(cg, n)
		var stops []func()
		for _, group := range groups {
			network := harness.NewNetwork(t)
			ports++
			network.Plug(hub, fmt.Sprint("port", ports))
			network.Inside(func() {
				_, stop := cg.Run(group, "exec sleep 3600")
				stops = append(stops, stop)
			})
			network.Release()
		}
		return func() {
			for _, stop := range stops {
				stop()
			}
		}, groups
	}
	start(residents)
	c := startDefault(t, cg)
	began := steadyVitals(t, c, residents)
	awaitPorts := func(most int) {
		t.Helper()
		harness.Eventually(t, "the kernel to destroy the namespaces", func() bool { return hub.Ports() <= most })
	}

	for round := range size(40, 6) {
		end, groups := start(wave)
		harness.Eventually(t, "every namespace's traffic", func() bool {
			text, reported := c.Prometheus(), 0
			for line := range strings.Lines(text) {
				if strings.HasPrefix(line, "container_network_io_bytes_total{") && namesOneOf(line, groups) {
					reported++
				}
			}
			return reported == wave*directions
		})
		if got := hub.Ports(); got != residents+wave {
			t.Fatalf("the hub has %d ports for %d namespaces", got, residents+wave)
		}
		if round%2 == 0 {
			// Stopped, the collector cannot let go of what it holds between scrapes. It may be in the middle of one read.
			c.Signal(syscall.SIGSTOP)
			end()
			awaitPorts(residents + 1)
			c.Signal(syscall.SIGCONT)
		} else {
			end()
		}
		awaitPorts(residents) // with the cgroups still there
		for _, group := range groups {
			cg.Remove(group)
		}
	}
	awaitReturn(t, c, began)
	wantQuietLog(t, c)
}

func namesOneOf(line string, groups []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return strings.Contains(line, path.Base(group)) })
}
