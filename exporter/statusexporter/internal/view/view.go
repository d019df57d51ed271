// Package view turns the latest values into what the status page says: sums, trees and rankings.
//
// Hosts are summed by their own partition. Schedulers are never summed, with each other or with
// hosts, because any two of them may describe the same machines.
package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Options select what a page shows.
type Options struct {
	// Host, unless empty, leaves out the schedulers and all hosts of other names.
	Host string
	// Container, unless empty, is the id of the only thing to show. If not, Query may have the words that all that is shown must have.
	Container, Query string
	// Rows is the most rows in a list, and Ranked the most containers in a ranking.
	Rows, Ranked int
}

// Page is all that the status page says. It holds nothing of the store's but strings.
type Page struct {
	Notices List[Notice]
	// Age is how long the store has been there.
	Age time.Duration
	// Incomplete says that hosts' reports have been refused or dropped lately, so that any sum over hosts may lack some.
	Incomplete bool
	Exports    []Export

	// Busiest is the dispatcher that gives "Scheduler Busy". It is zero if none is measured.
	Busiest    Dispatcher
	Schedulers List[Scheduler]

	Hosts              List[Host]
	Partitions         List[Partition] // the hosts' sums
	JobPartitions      List[JobPartition]
	Containers, Cards  Amount
	GPUs               List[GPU]
	UnhealthyGPUs      int
	Rankings           Rankings
	Sources            List[Source]
	HostsFailingSource int
	Owners             Owners
	Endings            Endings

	// Found is a search's containers. A search also narrows Hosts, Owners and Endings, and has nothing else.
	Found List[Found]
	// Detail is the container that was asked for. It comes with nothing but its Endings.
	Detail *Detail
}

// Build returns the page for a store's contents.
func Build(c latest.Contents, opts Options) *Page {
	if opts.Host = latest.Shorten(opts.Host); opts.Host != "" {
		c.Endings = slices.DeleteFunc(c.Endings, func(e *latest.Ending) bool { return hostName(e.Host) != opts.Host })
		c.Schedulers = nil
		elsewhere := func(s latest.Silence) bool { return s.Scheduler || hostName(s.Name) != opts.Host }
		c.Hosts = slices.DeleteFunc(c.Hosts, func(h *latest.Sender) bool { return hostName(h.Name) != opts.Host })
		c.Silent, c.Behind = slices.DeleteFunc(c.Silent, elsewhere), slices.DeleteFunc(c.Behind, elsewhere)
	}
	hosts := make([]*node, len(c.Hosts))
	for i, sender := range c.Hosts {
		hosts[i] = newNode(sender)
	}
	// A fixed order keeps the last digit of a sum from changing between two readings of the same values.
	slices.SortFunc(hosts, func(a, b *node) int { return cmp.Or(natural(a.name, b.name), natural(a.Cluster, b.Cluster)) })

	p := &Page{Notices: notices(c, opts.Ranked), Age: c.Age, Incomplete: opts.Host == "" && lacksHosts(c)}
	switch words := newTerms(opts.Query); {
	case opts.Container != "":
		endings := slices.DeleteFunc(c.Endings, func(e *latest.Ending) bool { return e.ID != opts.Container })
		p.Detail, p.Endings = newDetail(hosts, endings, opts.Host, opts.Container), newEndings(endings, opts.Rows, opts.Rows)
	case len(words) > 0:
		p.addResults(hosts, c.Endings, words, opts)
	default:
		p.addOverview(hosts, c, opts)
	}
	return p
}

func (p *Page) addOverview(hosts []*node, c latest.Contents, opts Options) {
	p.Partitions, p.Rankings, p.Sources = sumPartitions(hosts, opts.Rows), rank(hosts, opts.Ranked), sources(hosts, c.Schedulers, opts.Rows)
	p.Exports = exports(c)
	p.Owners, p.Endings = rankOwners(hosts, nil, opts.Ranked), newEndings(c.Endings, opts.Rows, opts.Ranked)
	hosts = slices.DeleteFunc(hosts, (*node).isNoHost)
	p.JobPartitions = splitByJobPartition(hosts, opts.Rows)
	p.addHosts(hosts, opts.Rows)
	p.addGPUs(hosts, opts.Rows)
	if p.Incomplete {
		p.markSums()
	}
	p.addSchedulers(c.Schedulers, hosts, opts.Rows)
}

// markSums makes a lower bound of every sum over hosts.
func (p *Page) markSums() {
	mark := func(resources []Resource) {
		for i := range resources {
			r := &resources[i]
			for _, sum := range []*Amount{&r.Capacity, &r.Allocatable, &r.Allocated, &r.Used, &r.System} {
				sum.AtLeast = true
			}
		}
	}
	for _, partition := range p.Partitions.Rows {
		mark(partition.Resources.Rows)
	}
	for _, partition := range p.JobPartitions.Rows {
		mark(partition.Resources)
	}
	p.Containers.AtLeast, p.Cards.AtLeast = true, true
}

func (p *Page) addResults(hosts []*node, endings []*latest.Ending, words terms, opts Options) {
	p.Found, p.Owners = find(hosts, words, opts.Rows), rankOwners(hosts, words, opts.Ranked)
	p.Endings = newEndings(slices.DeleteFunc(endings, func(e *latest.Ending) bool {
		return words.matchContainer(describe(hostName(e.Host), e.ID, &e.Names), &e.Names) == noMatch
	}), opts.Rows, opts.Rows)
	p.addHosts(slices.DeleteFunc(hosts, func(n *node) bool { return n.isNoHost() || words.match(n.name, n.home) == noMatch }), opts.Rows)
}

// Empty reports whether there are no metrics to show.
func (p *Page) Empty() bool {
	return p.Hosts.Total()+p.Schedulers.Total()+p.Rankings.Reported+len(p.Owners.Tables)+p.Found.Total() == 0 && (p.Detail == nil || p.Detail.Gone)
}

func hostName(name string) string { return cmp.Or(name, "unnamed host") }

// List is the rows that are shown, and the number that are not.
type List[T any] struct {
	Rows []T
	More int
}

// Total counts the rows, shown or not.
func (l List[T]) Total() int { return len(l.Rows) + l.More }

// listOf returns at most n rows, in order. If some must go, those with the lowest weight do; weight may be nil.
func listOf[T any](rows []T, n int, order func(a, b T) int, weight func(T) float64) List[T] {
	slices.SortFunc(rows, order)
	if len(rows) <= n {
		return List[T]{Rows: rows}
	}
	if weight != nil {
		slices.SortStableFunc(rows, func(a, b T) int { return cmp.Compare(weight(b), weight(a)) })
		slices.SortFunc(rows[:n], order)
	}
	return List[T]{Rows: rows[:n], More: len(rows) - n}
}

// entry returns a map's value, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}
