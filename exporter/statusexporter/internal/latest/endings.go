package latest

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-headroom/headroom/internal/common/ending"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// An ending is kept for EndingsKept after it arrived, unless MaxEndings more of its Fate arrive first.
const (
	EndingsKept = 24 * time.Hour
	MaxEndings  = 1000
)

// Fate is how a container ended, the worst first.
type Fate uint8

// The fates.
const (
	OOMKilled Fate = iota
	OOMSuspected
	Ordinary
	numFates
)

// Ending is the record of a container that has ended. It never changes.
type Ending struct {
	Names
	Host, ID string
	// At is when it was last seen, by its host's clock, or else when the record arrived.
	At    time.Time
	Fate  Fate
	Final measure.Opt[bool]

	Duration, OOMKills           measure.Opt[float64]
	CPUEfficiency, GPUEfficiency measure.Opt[float64]
	// These are in bytes. MemoryPeak includes page cache.
	WorkingSetPeak, MemoryPeak, MemoryGranted, MemoryLimit measure.Opt[float64]

	key     endingKey
	arrived time.Duration
}

// endingKey is the same for a record that arrives twice.
type endingKey struct {
	host      senderKey
	container uint64
	at        pcommon.Timestamp
	duration  measure.Opt[float64]
}

type endings struct {
	byFate [numFates][]*Ending // oldest first
	keys   map[endingKey]bool
}

// AddLogs keeps the endings among a batch's records.
func (s *Store) AddLogs(ld plog.Logs) {
	for _, rl := range ld.ResourceLogs().All() {
		for _, sl := range rl.ScopeLogs().All() {
			for _, record := range sl.LogRecords().All() {
				if ending.Is(record.EventName(), record.Body().Str()) {
					s.addEnding(newEnding(s.seed, rl.Resource().Attributes(), record))
				}
			}
		}
	}
}

func (s *Store) addEnding(e *Ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endings.keys[e.key] {
		return
	}
	if len(s.endings.byFate[e.Fate]) == MaxEndings {
		s.endings.dropOldest(e.Fate)
	}
	e.arrived = time.Since(s.epoch)
	s.endings.byFate[e.Fate], s.endings.keys[e.key] = append(s.endings.byFate[e.Fate], e), true
}

func (es *endings) dropOldest(fate Fate) {
	list := es.byFate[fate]
	delete(es.keys, list[0].key)
	list[0], es.byFate[fate] = nil, list[1:]
}

func (es *endings) sweep(now time.Duration) {
	for fate := range numFates {
		for len(es.byFate[fate]) > 0 && now-es.byFate[fate][0].arrived > EndingsKept {
			es.dropOldest(fate)
		}
	}
}

func (es *endings) all() []*Ending { return slices.Concat(es.byFate[:]...) }

func newEnding(seed maphash.Seed, resource pcommon.Map, record plog.LogRecord) *Ending {
	attrs, id := record.Attributes(), text(resource, semconv.ContainerIDKey)
	e := &Ending{
		Names: namesIn(resource).kept(), Host: Shorten(text(resource, semconv.HostNameKey)), ID: Shorten(id), At: time.Now(), Fate: Ordinary,
		Duration: number(attrs, ending.Duration), OOMKills: number(attrs, ending.OOMKills),
		CPUEfficiency: cmp.Or(
			number(attrs, ending.GrantOf(semconv.ResourceTypeCPU).Efficiency), number(attrs, ending.GrantOf(semconv.ResourceTypeVCore).Efficiency)),
		GPUEfficiency:  number(attrs, ending.GrantOf(semconv.ResourceTypeGPU).Efficiency),
		WorkingSetPeak: number(attrs, ending.WorkingSetPeak), MemoryPeak: number(attrs, ending.MemoryPeak),
		MemoryGranted: number(attrs, ending.GrantOf(semconv.ResourceTypeMemory).Allocated), MemoryLimit: number(attrs, ending.MemoryLimit),
	}
	e.key = endingKey{hostKey(seed, resource), hashPair(seed, id, e.Name), cmp.Or(record.Timestamp(), record.ObservedTimestamp()), e.Duration}
	if e.key.at != 0 {
		e.At = e.key.at.AsTime()
	}
	if _, ok := attrs.Get(ending.Final); ok {
		e.Final = measure.Some(isTrue(attrs, ending.Final))
	}
	if e.OOMKills.Or(0) > 0 {
		e.Fate = OOMKilled
	} else if isTrue(attrs, ending.OOMSuspected) {
		e.Fate = OOMSuspected
	}
	return e
}

func number(attrs pcommon.Map, key string) measure.Opt[float64] {
	v, ok := attrs.Get(key)
	switch {
	case ok && v.Type() == pcommon.ValueTypeInt:
		return asAmount(float64(v.Int()))
	case ok && v.Type() == pcommon.ValueTypeDouble:
		return asAmount(v.Double())
	}
	return measure.Opt[float64]{}
}
