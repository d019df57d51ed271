package prometheusliteexporter

import (
	"encoding/binary"
	"hash/maphash"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// labelCache finds the labels of attributes that it has seen, without translating, sorting or escaping
// them again. It holds the sets of live series, and those that have come since the last sweep.
type labelCache struct {
	seeds [2]maphash.Seed
	none  *labelSet
	// tooLarge stands for every set that passes maxLabels.
	tooLarge   *labelSet
	sets       map[fingerprint]*labelSet
	bySum      map[uint64]*labelSet // so that attributes in another order make no second set
	generation uint64               // how often it has been emptied
	labeller   labeller
	encoded    []byte // scratch
}

// fingerprint is 128 bits of seeded hash, which stand for attributes so that no second copy of them is kept.
type fingerprint [2]uint64

// cacheEntry is a set's place in the cache.
type cacheEntry struct {
	fingerprint fingerprint // of the attributes that last made it
	generation  uint64      // the latest in which it was there
}

func newLabelCache() labelCache {
	c := labelCache{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	c.none, c.tooLarge = newLabelSet(c.seeds[0], nil, ""), newLabelSet(c.seeds[0], nil, "")
	c.empty()
	return c
}

func (c *labelCache) empty() {
	c.sets, c.bySum, c.labeller, c.encoded = map[fingerprint]*labelSet{}, map[uint64]*labelSet{}, labeller{}, nil
	c.generation++
}

// keep puts a set in the cache, unless it is there.
func (c *labelCache) keep(s *labelSet) {
	if s.generation != c.generation && s != c.none {
		s.generation, c.sets[s.fingerprint], c.bySum[s.sum] = c.generation, s, s
	}
}

// ofResource returns a resource's labels, but for a reserved one. Unless it may add them, it returns nil for new ones.
func (c *labelCache) ofResource(attributes pcommon.Map, reserved string, mayAdd bool) *labelSet {
	c.encoded = encodeMap(append(c.encoded[:0], 'r'), attributes)
	return c.find(reserved, mayAdd, func() []label { return c.labeller.ofResource(attributes) })
}

// ofPoint does the same for a point's own labels.
func (c *labelCache) ofPoint(attributes pcommon.Map, reserved string, mayAdd bool) *labelSet {
	if attributes.Len() == 0 {
		return c.none
	}
	c.encoded = encodeMap(append(c.encoded[:0], 'p'), attributes)
	return c.find(reserved, mayAdd, func() []label { return c.labeller.ofPoint(attributes) })
}

// ofScope returns the labels that tell a scope from others.
func (c *labelCache) ofScope(sm pmetric.ScopeMetrics, withVersion bool) *labelSet {
	scope, version, schema := sm.Scope(), "", ""
	if withVersion {
		version, schema = scope.Version(), sm.SchemaUrl()
	}
	c.encoded = encodeMap(encodeString(append(c.encoded[:0], 's'), scope.Name()), scope.Attributes())
	c.encoded = encodeString(encodeString(c.encoded, version), schema)
	return c.find("", true, func() []label { return c.labeller.ofScope(scope, version, schema) })
}

// find looks up what has just been encoded.
func (c *labelCache) find(reserved string, mayAdd bool, translate func() []label) *labelSet {
	c.encoded = append(c.encoded, reserved...)
	key := fingerprint{maphash.Bytes(c.seeds[0], c.encoded), maphash.Bytes(c.seeds[1], c.encoded)}
	if s := c.sets[key]; s != nil || !mayAdd {
		return s
	}
	s := newLabelSet(c.seeds[0], translate(), reserved)
	if len(s.text) > maxLabels {
		c.sets[key] = c.tooLarge
		return c.tooLarge
	}
	if same := c.bySum[s.sum]; same != nil && same.text == s.text {
		s = same
	}
	s.fingerprint, c.sets[key] = key, s
	c.keep(s)
	return s
}

// encodeMap appends bytes that no other attributes give.
func encodeMap(to []byte, m pcommon.Map) []byte {
	to = binary.AppendUvarint(to, uint64(m.Len()))
	for key, value := range m.All() {
		to = encodeValue(encodeString(to, key), value)
	}
	return to
}

func encodeString(to []byte, s string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(s))), s...)
}

func encodeValue(to []byte, v pcommon.Value) []byte {
	t := v.Type()
	to = append(to, byte(t))
	switch t {
	case pcommon.ValueTypeStr:
		return encodeString(to, v.Str())
	case pcommon.ValueTypeInt:
		return binary.AppendVarint(to, v.Int())
	case pcommon.ValueTypeDouble:
		return binary.AppendUvarint(to, math.Float64bits(v.Double()))
	case pcommon.ValueTypeMap:
		return encodeMap(to, v.Map())
	case pcommon.ValueTypeSlice:
		to = binary.AppendUvarint(to, uint64(v.Slice().Len()))
		for _, element := range v.Slice().All() {
			to = encodeValue(to, element)
		}
		return to
	}
	return encodeString(to, v.AsString())
}
