package capacity

import (
	"errors"
	"fmt"
	"time"
)

// tolerance is what to do with something that has a flaw.
type tolerance bool

const (
	strict  tolerance = false // apply none of it
	salvage tolerance = true  // apply what can be
)

// weigh takes the errors that leave nothing to apply, and those that cost only a part.
func (flaws tolerance) weigh(whole, part error) (apply bool, err error) {
	return whole == nil && (part == nil || flaws == salvage), errors.Join(whole, part)
}

// maxNamed is how many flawed nodes an error names, and as many allocations and requests.
const maxNamed = 100

// load builds a ledger from nothing. If strict, it returns none once it meets a flaw.
func load(epoch time.Time, s State, flaws tolerance) (*ledger, error) {
	t, err := newTree(s.Queues)
	l := newLedger(epoch, t)
	// each enters the members of one list.
	each := func(noun string, members int, enter func(i int) error) {
		var errs []error
		flawed := 0
		for i := 0; i < members && (flaws == salvage || err == nil && flawed == 0); i++ {
			if e := enter(i); e != nil {
				if flawed++; flawed <= maxNamed {
					errs = append(errs, e)
				}
			}
		}
		if flawed > maxNamed {
			errs = append(errs, fmt.Errorf("%d more %ss have flaws", flawed-maxNamed, noun))
		}
		err = errors.Join(err, errors.Join(errs...))
	}
	each("node", len(s.Nodes), func(i int) error {
		if id := s.Nodes[i].ID; l.nodes[id] != nil {
			return aboutID(errTwice, "node", id)
		}
		return l.setNode(s.Nodes[i], flaws)
	})
	each("allocation", len(s.Allocations), func(i int) error {
		if id := s.Allocations[i].ID; l.claims[id] != nil {
			return aboutID(errTwice, "allocation", id)
		}
		return l.allocate(s.Allocations[i], flaws)
	})
	each("request", len(s.Requests), func(i int) error {
		if id := s.Requests[i].ID; l.claims[id] != nil {
			return aboutID(errTwice, "request", id)
		}
		return l.request(s.Requests[i], flaws)
	})
	if err != nil && flaws == strict {
		return nil, err
	}
	return l, err
}
