package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pipeline"
)

const otlpPrefix = "OTEL_EXPORTER_OTLP_"

// otlpEnvironment reads the standard variables for one signal. The specification has an empty
// variable count as unset, and so too, after a warning, a choice or a number that is not valid.
type otlpEnvironment struct {
	getenv func(string) string
	signal pipeline.Signal
	// ignored says, for each variable that was passed over, what it should have held.
	ignored map[string]string
}

func ownPrefix(signal pipeline.Signal) string {
	return otlpPrefix + strings.ToUpper(signal.String()) + "_"
}

// first returns the signal's own variable if it is set and valid, or else the general one, or else nothing.
func (e otlpEnvironment) first(name, want string, valid func(string) bool) (key, value string) {
	for _, key := range []string{ownPrefix(e.signal) + name, otlpPrefix + name} {
		if value := strings.TrimSpace(e.getenv(key)); value != "" && valid(value) {
			return key, value
		} else if value != "" {
			e.ignored[key] = fmt.Sprintf("it must be %s, not %q", want, value)
		}
	}
	return "", ""
}

func (e otlpEnvironment) text(name string) (key, value string) {
	return e.first(name, "", func(string) bool { return true })
}

// choice takes any letter case, and returns one of the choices or "".
func (e otlpEnvironment) choice(name string, choices ...string) string {
	_, value := e.first(name, strings.Join(choices, " or "), func(value string) bool { return slices.Contains(choices, strings.ToLower(value)) })
	return strings.ToLower(value)
}

// timeout is 0 for no limit.
func (e otlpEnvironment) timeout() time.Duration {
	timeout := 10 * time.Second
	e.first("TIMEOUT", "a whole number of milliseconds, such as 10000", func(value string) bool {
		ms, err := strconv.ParseUint(value, 10, 64)
		if err == nil {
			timeout = time.Duration(min(ms, math.MaxInt32)) * time.Millisecond
		}
		return err == nil
	})
	return timeout
}
