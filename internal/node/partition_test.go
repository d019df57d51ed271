package node

import (
	"strings"
	"testing"

	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestReadPartition(t *testing.T) {
	host := pt.WriteTree(t, map[string]string{"good": "\ufeff gpu pool\r\n", "empty": "\n", "two": "a\nb\n", "binary": "\xff", "long": strings.Repeat("x", 513)})
	name, err := readPartition(host.Path("good"))
	pt.Must(t, err)
	pt.Check(t, "name", name, "gpu pool")
	for _, file := range []string{"empty", "two", "binary", "long"} {
		_, err := readPartition(host.Path(file))
		pt.WantError(t, err, "on one line")
	}
	_, err = readPartition(host.Path("absent"))
	pt.WantError(t, err, "no such file")
}
