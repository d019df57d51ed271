// Package view turns the latest values into what the status page says: sums, trees and rankings.
//
// Hosts are summed by their own partition. Schedulers are never summed, with each other or with
// hosts, because any two of them may describe the same machines.
package view

import (
	"cmp"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Options select what a page shows.
type Options struct {
	// Host, unless empty, leaves out the schedulers and all hosts of other names.
	Host string
	// Rows is the most rows in a list, and Ranked the most containers in a ranking.
	Rows, Ranked int
}

// Page is all that the status page says. It holds nothing of the store's but strings.
type Page struct {
	Notices List[Notice]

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
}

// Build returns the page for a store's contents.
func Build(c latest.Contents, opts Options) *Page {
	if opts.Host != "" {
		c.Schedulers = nil
		c.Hosts = slices.DeleteFunc(c.Hosts, func(h *latest.Sender) bool { return hostName(h.Name) != opts.Host })
		c.Silent = slices.DeleteFunc(c.Silent, func(s latest.Silence) bool { return s.Scheduler || hostName(s.Name) != opts.Host })
	}
	hosts := make([]*node, len(c.Hosts))
	for i, sender := range c.Hosts {
		hosts[i] = newNode(sender)
	}
	// A fixed order keeps the last digit of a sum from changing between two readings of the same values.
	slices.SortFunc(hosts, func(a, b *node) int { return natural(a.name, b.name) })

	p := &Page{Partitions: sumPartitions(hosts, opts.Rows), Rankings: rank(hosts, opts.Ranked), Sources: sources(hosts, c.Schedulers, opts.Rows)}
	// Containers alone, as another receiver may send them, do not make a host.
	hosts = slices.DeleteFunc(hosts, func(n *node) bool { return len(n.Series) == 0 })
	p.JobPartitions = splitByJobPartition(hosts, opts.Rows)
	p.addSchedulers(c.Schedulers, hosts, opts.Rows)
	p.addHosts(hosts, opts.Rows)
	p.addGPUs(hosts, opts.Rows)
	p.Notices = notices(c, opts.Ranked)
	return p
}

// Empty reports whether nothing is reporting.
func (p *Page) Empty() bool {
	return p.Hosts.Total() == 0 && p.Schedulers.Total() == 0 && p.Rankings.Reported == 0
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
