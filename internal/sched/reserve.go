package sched

import (
	"cmp"
	"slices"
	"time"
)

// reserve makes a request that did not start the head of whatever it waits for
// and that has no head yet, and reports whether there was any such thing.
// On the options in covered it may count on preempting.
func (p *pass) reserve(w *waiter, covered []*option) (reserved bool) {
	w.outcome = passedOver
	var best *option
	var bestSeats []seat
	var bestAt time.Duration
	for i := range w.class.options {
		o := &w.class.options[i]
		if !o.possible {
			continue
		}
		if !o.admitted(w.span) {
			// It keeps its place in line for the limit, and leaves the nodes to others meanwhile.
			for _, c := range o.claims {
				if c.head == nil && !c.admits(w.span) {
					c.reserve(w.request.Key, 0)
					reserved = true
				}
			}
			continue
		}
		if slices.Contains(o.slot.heads, o.binding) {
			continue
		}
		if at, seats := p.earliest(o, slices.Contains(covered, o)); seats != nil && (best == nil || at < bestAt) {
			best, bestAt, bestSeats = o, at, seats
		}
	}
	if best == nil {
		return reserved
	}
	head := &reservation{w.request.Key, bestAt}
	for _, seat := range bestSeats {
		n := &best.slot.nodes[seat.lane]
		n.head, n.spare = head, n.later.minus(seat.amount)
	}
	for _, c := range best.claims {
		c.reserve(w.request.Key, bestAt)
	}
	best.slot.heads = append(best.slot.heads, best.binding)
	w.outcome = heading
	p.traceReserved(w, best, bestAt)
	return true
}

// earliest lets the slot's tenants end, one time after another, until the
// option fits. It leaves the room at that time in each node's later.
func (p *pass) earliest(o *option, preempts bool) (time.Duration, []seat) {
	end := func(t *tenant) time.Duration {
		if preempts && t.borrower {
			return min(t.end, t.ripe)
		}
		return t.end
	}
	s := o.slot
	gpus := s.supposeDrained()
	slices.SortFunc(s.tenants, func(a, b *tenant) int { return cmp.Compare(end(a), end(b)) })
	var at time.Duration
	for _, t := range s.tenants {
		if t.leaving {
			continue
		}
		if end(t) > at && gpus >= o.gpus && o.fits(view{when: supposed}) {
			break
		}
		s.supposeGone(t)
		gpus, at = gpus+t.gpus, end(t)
	}
	return at, p.allocate(o, view{when: supposed})
}

// supposeDrained starts a what-if from the room there will soon be, and counts its GPUs.
func (s *slot) supposeDrained() (gpus int) {
	for i := range s.nodes {
		n := &s.nodes[i]
		n.later = n.soon
		gpus += n.soon.gpus
	}
	return gpus
}

func (s *slot) supposeGone(t *tenant) {
	for _, seat := range t.seats {
		n := &s.nodes[seat.lane]
		n.later = n.later.plus(seat.amount)
	}
}

func (s *slot) supposeBack(t *tenant) {
	for _, seat := range t.seats {
		n := &s.nodes[seat.lane]
		n.later = n.later.minus(seat.amount)
	}
}
