package gpu_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// missingFrom lists the stand-in's functions that NVIDIA's library of that version does not export.
func missingFrom(t *testing.T, version string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", version, "symbols.txt"))
	harness.Must(t, err)
	exported := strings.Fields(string(text))
	return slices.DeleteFunc(gputest.Symbols(t), func(symbol string) bool { return slices.Contains(exported, symbol) })
}

// A call to a function that the library lacks would end the collector.
func TestFunctionsOfRealLibraries(t *testing.T) {
	t.Parallel()
	for version, lost := range map[string][]string{
		"470.256.02": append([]string{"headroom.gpu.memory.reserved"}, activity...),
		"535.261.03": nil,
		"550.163.01": nil,
	} {
		t.Run(version, func(t *testing.T) { wantAllBut(t, lost, version, missingFrom(t, version)) })
	}
}
