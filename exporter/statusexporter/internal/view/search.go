package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// terms are the words of a search, in lower case. None matches everything.
type terms []string

func newTerms(query string) (words terms) {
	for word := range strings.FieldsSeq(query) {
		words = append(words, strings.ToLower(latest.Shorten(word)))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// closeness is how well a search matches, the best first.
type closeness uint8

const (
	wholeNames closeness = iota
	partsOfNames
	noMatch
)

// match finds each word in any of the names.
func (words terms) match(names ...string) (worst closeness) {
	if len(words) == 0 {
		return wholeNames
	}
	text := strings.ToLower(strings.Join(names, "\n"))
	for _, word := range words {
		if !strings.Contains(text, word) {
			return noMatch
		}
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, word) }) {
			worst = partsOfNames
		}
	}
	return worst
}

func (words terms) matchContainer(c Container, names *latest.Names) closeness {
	all := append(make([]string, 0, 18), c.Name, c.ID, c.Host)
	for _, name := range names.All() {
		all = append(all, *name)
	}
	return words.match(all...)
}

// Found is a container that a search has found.
type Found struct {
	Container
	CPU, Memory, GPU Usage
}

// find lists first the containers that have the words as whole names, so that job 7 is not lost among the ids with a 7.
func find(hosts []*node, words terms, rows int) List[Found] {
	type hit struct {
		Container
		closeness closeness
		host      int
	}
	var hits []*hit
	for i, n := range hosts {
		for id, c := range n.Containers {
			described := describe(n.name, id, &c.Names)
			if how := words.matchContainer(described, &c.Names); how != noMatch {
				hits = append(hits, &hit{described, how, i})
			}
		}
	}
	best := listOf(hits, rows, func(a, b *hit) int {
		if order := cmp.Or(cmp.Compare(a.closeness, b.closeness), cmp.Compare(a.host, b.host)); order != 0 {
			return order
		}
		return cmp.Or(natural(a.Name, b.Name), natural(a.job, b.job), strings.Compare(a.ID, b.ID))
	}, nil)
	found := List[Found]{More: best.More}
	for _, h := range best.Rows {
		n := hosts[h.host]
		c := n.Containers[h.ID]
		found.Rows = append(found.Rows, Found{h.Container, n.usage(c, cpu), n.usage(c, memory), n.usage(c, gpu)})
	}
	return found
}
