package netns

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Counts are an interface's running totals in one direction.
type Counts struct {
	Bytes                    measure.Bytes
	Packets, Errors, Dropped uint64
}

func (c Counts) fellFrom(before Counts) bool {
	return c.Bytes < before.Bytes || c.Packets < before.Packets || c.Errors < before.Errors || c.Dropped < before.Dropped
}

// Traffic is an interface's running totals.
type Traffic struct{ Received, Sent Counts }

// FellFrom reports whether any total is lower than it was, which makes this another interface of the same name.
func (t Traffic) FellFrom(before Traffic) bool {
	return t.Received.fellFrom(before.Received) || t.Sent.fellFrom(before.Sent)
}

// Interface is one that leads out of a namespace.
type Interface struct {
	Name string
	Traffic
}

// maxInterfaces bounds the series of one namespace, in which its owner may make any number.
const maxInterfaces = 64

// fallbackTunnels appear in every namespace once their modules are loaded.
var fallbackTunnels = []string{"tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}

var inwardPrefixes = []string{"veth", "br-", "cni", "podman", "cali"}

// isInner recognises the loopback, and the bridges and taps of a runtime inside the namespace, whose traffic either stays there or is counted as it leaves.
func isInner(name string) bool {
	return name == "lo" || strings.HasPrefix(name, "docker") || strings.HasPrefix(name, "nerdctl") || strings.HasSuffix(name, "_kata")
}

// outward keeps the interfaces by which traffic leaves. One that is named as a runtime names its own leads further in, unless there is no other way out.
func outward(all []Interface) []Interface {
	all = slices.DeleteFunc(all, func(i Interface) bool {
		return isInner(i.Name) || i.Traffic == Traffic{} && slices.Contains(fallbackTunnels, i.Name)
	})
	leadsIn := func(i Interface) bool {
		return slices.ContainsFunc(inwardPrefixes, func(prefix string) bool { return strings.HasPrefix(i.Name, prefix) })
	}
	if slices.ContainsFunc(all, func(i Interface) bool { return !leadsIn(i) }) {
		all = slices.DeleteFunc(all, leadsIn)
	}
	return all
}

// names keeps one copy of each interface's name, as nearly all namespaces have the same few.
type names map[string]string

func (n names) of(raw []byte) string {
	name, ok := n[string(raw)]
	if !ok {
		const most = 1024
		if len(n) >= most {
			clear(n)
		}
		// A name can be any bytes, and a protobuf receiver rejects a whole batch for one that is not UTF-8.
		if name = string(raw); !utf8.ValidString(name) {
			name = strconv.QuoteToASCII(name)
		}
		n[string(raw)] = name
	}
	return name
}

// parse appends the outward interfaces in a net/dev file to an empty list. After two lines of headings, each direction has eight columns.
//
//	eth0: BYTES PACKETS ERRS DROP fifo frame compressed multicast BYTES PACKETS ERRS DROP fifo colls carrier compressed
func (n names) parse(list []Interface, b []byte) ([]Interface, error) {
	for range 2 {
		heading, rest, _ := bytes.Cut(b, []byte{'\n'})
		if !bytes.Contains(heading, []byte{'|'}) {
			return nil, kernfile.Malformed("two lines of headings", heading)
		}
		b = rest
	}
	for line := range bytes.Lines(b) {
		name, rest, _ := bytes.Cut(line, []byte{':'})
		name = bytes.TrimLeft(name, " ")
		var columns [16]uint64
		for i := range columns {
			var digits []byte
			var err error
			digits, rest = kernfile.Word(rest)
			if columns[i], err = kernfile.Uint(digits); err != nil || len(name) == 0 {
				return nil, kernfile.Malformed("an interface and 16 numbers", bytes.TrimSpace(line))
			}
		}
		counts := func(c []uint64) Counts { return Counts{measure.Bytes(c[0]), c[1], c[2], c[3]} }
		list = append(list, Interface{n.of(name), Traffic{counts(columns[:8]), counts(columns[8:])}})
	}
	if list = outward(list); len(list) > maxInterfaces {
		return nil, fmt.Errorf("more than the limit of %d interfaces", maxInterfaces)
	}
	return list, nil
}
