package slurmctld

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// stats is a reply of sdiag's.
type stats struct {
	at time.Time // by our clock
	// since is when the schedulers' counters last started. It is 1970 in the controller's first moment.
	since          time.Time
	main, backfill cycles
	rpcs           map[string]cluster.Handled
}

// cycles is what sdiag says of one scheduler.
type cycles struct {
	// mean is in whole microseconds, rounded down.
	count, mean, queued, depth measure.Opt[int64]
	exits                      map[string]int64
	// underWay says that depth is that of a cycle which has not ended.
	underWay bool
}

var (
	dataSince = regexp.MustCompile(`^Data since .*\((\d+)\)\s*$`)
	rpcLine   = regexp.MustCompile(`^\s+(\w{1,100})\s*\(\s*\d+\)\s+count:\s*(\d+)\s+ave_time:\s*\d+\s+total_time:\s*(\d+)`)
	inBracket = regexp.MustCompile(`\((\w+)\)`)
	notWord   = regexp.MustCompile(`\W+`)
)

// parseStats goes by sections, since the labels repeat. A section's lines are indented.
func parseStats(reply io.Reader) (*stats, error) {
	s := &stats{rpcs: map[string]cluster.Handled{}}
	var read func(line string)
	err := eachRecord(reply, "\n", func(line string) error {
		switch {
		case strings.HasPrefix(line, "\t") || strings.HasPrefix(line, " "):
			if read != nil {
				read(line)
			}
		case strings.HasPrefix(line, "Main schedule statistics"):
			read = s.main.readFigure
		case strings.HasPrefix(line, "Main scheduler exit"):
			read = s.main.readExit
		case strings.HasPrefix(line, "Backfilling stats"):
			read, s.backfill.underWay = s.backfill.readFigure, strings.Contains(line, "WARNING")
		case strings.HasPrefix(line, "Backfill exit"):
			read = s.backfill.readExit
		case strings.HasPrefix(line, "Remote Procedure Call statistics by message type"):
			read = s.readRPC
		default:
			if m := dataSince.FindStringSubmatch(line); m != nil {
				s.at, s.since = time.Now(), time.Unix(whole(m[1], 33).Or(0), 0)
			}
			read = nil
		}
		if len(s.rpcs)+len(s.main.exits)+len(s.backfill.exits) > maxEventTypes {
			return tooMany(maxEventTypes, "kinds of call and exit")
		}
		return nil
	})
	if err == nil && (s.since.IsZero() || !s.main.count.Known()) {
		err = errors.New(`the reply lacks "Data since" or the main scheduler's cycles`)
	}
	return s, err
}

// whole reads a number that has at most the given bits.
func whole(text string, bits int) measure.Opt[int64] {
	if n, err := strconv.ParseUint(strings.TrimSpace(text), 10, bits); err == nil {
		return measure.Some(int64(n))
	}
	return measure.Opt[int64]{}
}

func (c *cycles) readFigure(line string) {
	switch label, value, _ := strings.Cut(strings.TrimSpace(line), ":"); label {
	case "Total cycles":
		c.count = whole(value, 32)
	case "Mean cycle":
		c.mean = whole(value, 32)
	case "Last queue length":
		c.queued = whole(value, 32)
	case "Last depth cycle":
		c.depth = whole(value, 32)
	}
}

// readExit names an exit by the setting that caused it, where there is one: "Timeout (bf_max_time)" is bf_max_time.
func (c *cycles) readExit(line string) {
	label, value, _ := strings.Cut(strings.TrimSpace(line), ":")
	if m := inBracket.FindStringSubmatch(label); m != nil {
		label = m[1]
	}
	label = strings.ToLower(notWord.ReplaceAllString(strings.TrimPrefix(label, "Hit "), "_"))
	if n, ok := whole(value, 32).Get(); ok && label != "" {
		if c.exits == nil {
			c.exits = map[string]int64{}
		}
		c.exits[cleanName(label)] += n
	}
}

func (s *stats) readRPC(line string) {
	m := rpcLine.FindStringSubmatch(line)
	if m == nil {
		return
	}
	count, countOK := whole(m[2], 32).Get()
	microseconds, timeOK := whole(m[3], 52).Get()
	if countOK && timeOK {
		s.rpcs[strings.Clone(m[1])] = cluster.Handled{Count: measure.Some(count), Time: measure.Some(time.Duration(microseconds) * time.Microsecond)}
	}
}
