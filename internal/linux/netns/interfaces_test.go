package netns

import (
	"strings"
	"testing"
	"unicode/utf8"
)

const headings = "Inter-|   Receive |  Transmit\n face |bytes    packets|bytes    packets\n"

// listing has a line for each name. One that ends in 0 has carried nothing.
func listing(names string) string {
	text := headings
	for name := range strings.FieldsSeq(names) {
		if text += name + ":"; strings.HasSuffix(name, "0") {
			text += "0" + strings.Repeat(" 0", 15) + "\n"
		} else {
			text += "18446744073709551615" + strings.Repeat(" 1", 15) + "\n"
		}
	}
	return text
}

func TestOnlyOutwardInterfacesCount(t *testing.T) {
	for all, want := range map[string]string{
		"lo":             "",
		"lo eth0 local1": "eth0 local1",
		"lo eth0 docker0 veth12 nerdctl0 br-1f cni0": "eth0",
		"lo tunl0 sit0 veth1":                        "veth1",
		"eth0 tap0_kata br0_kata":                    "eth0",
		"eth0 gre0 gre1":                             "eth0 gre1",
		"a\xff a\xfe":                                `"a\xff" "a\xfe"`,
	} {
		list, err := names{}.parse(nil, []byte(listing(all)))
		var got []string
		for _, one := range list {
			got = append(got, one.Name)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gave %q and %v, want %q", all, got, err, want)
		}
	}
}

func FuzzNetDev(f *testing.F) {
	f.Add(listing("lo eth1 \xff"))
	f.Add(headings + ": 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := names{}.parse(nil, []byte(text))
		if err != nil && list != nil || len(list) > maxInterfaces {
			t.Errorf("%q gave %v and %v", text, list, err)
		}
		for _, one := range list {
			if one.Name == "" || one.Name == "lo" || !utf8.ValidString(one.Name) {
				t.Errorf("%q gave the name %q", text, one.Name)
			}
		}
	})
}
