package view

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Owners ranks those who hold what they do not use.
type Owners struct {
	Tables []OwnerTable
	// Partial counts the hosts on which some grants are missing from the tables.
	Partial int
}

// Shown reports whether there is anything to say.
func (o Owners) Shown() bool { return len(o.Tables) > 0 || o.Partial > 0 }

// OwnerTable is the owners of one resource type, by the amount that they leave idle.
type OwnerTable struct {
	List[Holder]
	// Idle is the sum over all of them.
	Idle Amount
}

// Holder is what one owner holds of one resource type.
type Holder struct {
	Owner Owner
	// Unmeasured is the part of Held whose use is unknown. The other figures leave it out.
	Held, Unmeasured, Used, Idle Amount
	Share                        Share
	// The bars compare it with the largest holder in its table.
	HeldBar, UsedBar Share
}

// Owner is whose a container is.
type Owner struct {
	Labels []Label
	// Overflow stands for the owners past a host's limit.
	Overflow bool
}

// Label is a name, and what it is the name of.
type Label struct{ Kind, Name string }

func labels(all ...Label) []Label {
	return slices.DeleteFunc(all, func(l Label) bool { return l.Name == "" })
}

func newOwner(o latest.OwnerNames) Owner {
	return Owner{labels(Label{"user", o.User}, Label{"account", o.Account}, Label{"namespace", o.Namespace}, Label{"queue", o.Queue}), o.Overflow}
}

// String is the owner's names.
func (o Owner) String() string {
	if o.Overflow {
		return "other owners"
	}
	var names []string
	for _, l := range o.Labels {
		names = append(names, l.Name)
	}
	return cmp.Or(join(" ", names...), "no named owner")
}

func rankOwners(hosts []*node, wanted terms, rows int) Owners {
	hs := holdings{sums: map[holdingKey]*holding{}}
	for _, n := range hosts {
		hs.add(n)
	}
	maps.DeleteFunc(hs.sums, func(key holdingKey, h *holding) bool {
		return h.measured+h.unmeasured == 0 || wanted.match(key.User, key.Account, key.Namespace, key.Queue) == noMatch
	})
	owners := Owners{Partial: hs.partial}
	for _, resource := range measuredTypes() {
		if table := hs.table(resource, rows); len(table.Rows) > 0 && (resource != vcore || hs.vcoresDiffer()) {
			owners.Tables = append(owners.Tables, table)
		}
	}
	return owners
}

// vcoresDiffer reports whether any owner holds another number of virtual cores than of CPUs.
func (hs *holdings) vcoresDiffer() bool {
	for key, vcores := range hs.sums {
		if key.resource != vcore {
			continue
		}
		const rounding = 1e-3
		cpus, held := hs.sums[holdingKey{key.OwnerNames, cpu}], vcores.measured+vcores.unmeasured
		if cpus == nil || math.Abs(cpus.measured+cpus.unmeasured-held) > rounding*held {
			return true
		}
	}
	return false
}

func (hs *holdings) table(resource string, rows int) OwnerTable {
	of := func(v float64) Amount { return amount(some(v), resource) }
	table := OwnerTable{Idle: Amount{Resource: resource}}
	var list []Holder
	for key, h := range hs.sums {
		if key.resource != resource {
			continue
		}
		row := Holder{Owner: newOwner(key.OwnerNames), Held: of(h.measured + h.unmeasured), Unmeasured: of(h.unmeasured)}
		if h.measured > 0 {
			row.Used, row.Idle = of(h.used), of(rounded(max(h.measured-h.used, 0), h.measured))
			row.Share = row.Idle.Of(of(h.measured))
			table.Idle.add(row.Idle.reading)
		}
		list = append(list, row)
	}
	table.List = listOf(list, rows, func(a, b Holder) int {
		if order := cmp.Compare(b.Idle.Or(-1), a.Idle.Or(-1)); order != 0 {
			return order
		}
		return slices.CompareFunc(a.Owner.Labels, b.Owner.Labels, func(a, b Label) int { return cmp.Or(natural(a.Name, b.Name), natural(a.Kind, b.Kind)) })
	}, nil)
	var largest float64
	for _, row := range table.Rows {
		largest = max(largest, row.Held.Or(0))
	}
	for i := range table.Rows {
		row := &table.Rows[i]
		row.HeldBar, row.UsedBar = row.Held.Of(of(largest)), row.Used.Of(of(largest))
	}
	return table
}

// rounded drops the digits of a difference that depend on the order in which its terms were summed, so that equal owners keep their places.
func rounded(v, whole float64) float64 {
	_, exponent := math.Frexp(whole)
	return math.Ldexp(math.Round(math.Ldexp(v, 30-exponent)), exponent-30)
}
