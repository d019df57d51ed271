package harness

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// Network is a test's own network namespace. It has no addresses and no IPv6, so its only traffic is that of Send.
type Network struct {
	t         testing.TB
	namespace *os.File
}

// NewNetwork makes a namespace, or skips the test if this user may not.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	n := &Network{t: t}
	defer visit(t)()
	err := unix.Unshare(unix.CLONE_NEWNET)
	if errors.Is(err, unix.EPERM) {
		t.Skip("making a network namespace needs CAP_SYS_ADMIN")
	}
	Must(t, err)
	n.namespace, err = os.Open(ownNamespace)
	Must(t, err)
	t.Cleanup(n.Release)
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0); !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	return n
}

// visit lets the goroutine change its network namespace until it calls back.
// The thread has to come back rather than end, since its end would kill the processes that it started.
func visit(t testing.TB) (back func()) {
	runtime.LockOSThread()
	home, err := os.Open(ownNamespace)
	Must(t, err)
	return func() {
		defer home.Close()
		if !t.Skipped() {
			Must(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
		}
		runtime.UnlockOSThread()
	}
}

// Inside calls f in the namespace. The processes that it starts stay there.
func (n *Network) Inside(f func()) {
	n.t.Helper()
	defer visit(n.t)()
	Must(n.t, unix.Setns(int(n.namespace.Fd()), unix.CLONE_NEWNET))
	f()
}

// Release gives up the test's hold on the namespace, which then lasts only as long as its processes.
func (n *Network) Release() { n.namespace.Close() }

// Plug joins a new eth0 in this namespace to a new port in another, by a veth pair.
// The kernel removes the port when it destroys this namespace.
func (n *Network) Plug(hub *Network, port string) {
	n.t.Helper()
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName, veth.PeerNamespace = "eth0", port, netlink.NsFd(hub.namespace.Fd())
	n.Inside(func() { Must(n.t, errors.Join(netlink.LinkAdd(veth), netlink.LinkSetUp(veth))) })
	hub.Inside(func() { Must(n.t, netlink.LinkSetUp(named(port))) })
	// A frame is lost unless the kernel has acted on the carrier, which it does in the background.
	n.Inside(func() {
		Eventually(n.t, "eth0's carrier", func() bool {
			time.Sleep(time.Millisecond) // as a rule enough, which saves a whole poll
			link, err := netlink.LinkByName("eth0")
			return err == nil && link.Attrs().OperState == netlink.OperUp
		})
	})
}

func named(name string) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}
}

// SetMTU has an interface drop the larger frames that its peer sends.
func (n *Network) SetMTU(name string, mtu int) {
	n.t.Helper()
	n.Inside(func() { Must(n.t, netlink.LinkSetMTU(named(name), mtu)) })
}

// Ports counts the ends of veth pairs in the namespace.
func (n *Network) Ports() (ports int) {
	n.t.Helper()
	n.Inside(func() {
		links, err := netlink.LinkList()
		for errors.Is(err, netlink.ErrDumpInterrupted) {
			links, err = netlink.LinkList()
		}
		Must(n.t, err)
		for _, link := range links {
			if link.Type() == "veth" {
				ports++
			}
		}
	})
	return ports
}

// Send sends frames of a size, headers included, through an interface. As broadcasts, they need no ARP and get no answer.
func (n *Network) Send(name string, frames, size int) {
	n.t.Helper()
	const headers = 14 + 20 + 8 // Ethernet, IP and UDP
	n.Inside(func() {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		Must(n.t, err)
		defer unix.Close(fd)
		Must(n.t, errors.Join(unix.BindToDevice(fd, name), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BROADCAST, 1)))
		for range frames {
			Must(n.t, unix.Sendto(fd, make([]byte, size-headers), 0, &unix.SockaddrInet4{Addr: [4]byte{255, 255, 255, 255}, Port: 9}))
		}
	})
}
