package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// reclaim keeps room for a guaranteed request that does not fit now: room that
// is already draining, or else room that borrowers must give back.
func (p *pass) reclaim(w *waiter, covered []*option) bool {
	var best *option
	var victims []*tenant
	var ripe time.Duration
	for _, o := range covered {
		if !o.admitted(w.span) {
			continue
		}
		found, at, ok := o.victims()
		if ok && (best == nil || cmp.Or(cmp.Compare(at, ripe), cheaper(found, victims)) < 0) {
			best, victims, ripe = o, found, at
		}
	}
	if best == nil {
		return false
	}
	s := best.slot
	for _, t := range victims {
		t.leaving = true
		for _, seat := range t.seats {
			s.nodes[seat.lane].soon = s.nodes[seat.lane].soon.plus(seat.amount)
		}
	}
	seats := p.allocate(best, view{when: drained})
	best.occupy(seats, ripe+stay(w.request, p.Now))
	for _, seat := range seats {
		n := &s.nodes[seat.lane]
		n.free = n.free.atMost(n.soon)
	}
	w.claimed, w.ripe = s, ripe
	switch {
	case ripe > 0:
		w.outcome = ripening
		p.wakeAt(p.Now.Add(ripe))
	case len(victims) > 0 || w.claims:
		w.outcome = preempting
		p.preempt(w, victims)
	default:
		w.outcome = clearing
	}
	return true
}

func (p *pass) preempt(w *waiter, victims []*tenant) {
	r := w.request
	for _, t := range victims {
		t.account.staying -= t.gpus
		// An event's Owner is the victim's, so the claimant's goes in Value.
		why := pool.Note{Code: pool.PreemptedByPool, Args: pool.Args{
			Request: t.request.Key, Other: r.Key, Value: string(r.Spec.Owner), Slot: w.claimed.Name,
		}}
		if r.Spec.Subpool != "" {
			why.Code, why.Subpool = pool.PreemptedBySubpool, r.Spec.Subpool
		}
		p.plan.Preemptions = append(p.plan.Preemptions, Preemption{Victim: t.request.Key, For: r.Key, Why: why})
		p.traceVictim(w, t)
	}
}

// cheaper orders sets of victims, each youngest first: the fewer, then the one whose oldest is younger.
func cheaper(a, b []*tenant) int {
	if len(a) != len(b) || len(a) == 0 {
		return len(a) - len(b)
	}
	return oldestFirst(b[len(b)-1], a[len(a)-1])
}

// victims finds the borrowers whose going makes the option fit, youngest first,
// and how long it is until the last of them has had its minimum run time.
func (o *option) victims() (victims []*tenant, ripe time.Duration, ok bool) {
	s := o.slot
	s.supposeDrained()
	if o.fits(view{when: supposed}) {
		return nil, 0, true
	}
	var borrowers []*tenant
	for _, t := range s.tenants {
		if t.borrower && !t.leaving && t.account != o.account {
			borrowers = append(borrowers, t)
		}
	}
	// The oldest ripen first, so this finds the earliest time that is enough.
	slices.SortFunc(borrowers, oldestFirst)
	taken := 0
	for !ok && taken < len(borrowers) {
		for ripe = borrowers[taken].ripe; taken < len(borrowers) && borrowers[taken].ripe == ripe; taken++ {
			s.supposeGone(borrowers[taken])
		}
		ok = o.fits(view{when: supposed})
	}
	if !ok {
		return nil, 0, false
	}
	candidates := borrowers[:taken]
	slices.Reverse(candidates)
	if victims = o.fewest(candidates); victims == nil {
		victims = o.nodeByNode(candidates)
	}
	return victims, ripe, true
}

// searchBudget bounds the exact search for victims, in nodes looked at.
const searchBudget = 40_000

// fewest tries every set of candidates, smaller and then younger sets first. It
// gives nil if there are too many to try.
func (o *option) fewest(candidates []*tenant) []*tenant {
	s, tries, largest := o.slot, searchBudget/len(o.slot.nodes), 0
	for _, t := range candidates {
		largest = max(largest, t.gpus)
	}
	var search func(size, below, gpus int) ([]*tenant, bool)
	search = func(size, below, gpus int) ([]*tenant, bool) {
		if tries--; gpus+size*largest < o.gpus {
			return nil, false
		}
		if size == 0 {
			return nil, o.fits(view{when: supposed})
		}
		for oldest := size - 1; oldest < below && tries > 0; oldest++ {
			t := candidates[oldest]
			s.supposeGone(t)
			younger, ok := search(size-1, oldest, gpus+t.gpus)
			s.supposeBack(t)
			if ok {
				return append(younger, t), true
			}
		}
		return nil, false
	}
	gpus := s.supposeDrained()
	for size := 1; size <= len(candidates) && tries > 0; size++ {
		if victims, ok := search(size, len(candidates), gpus); ok {
			return victims
		}
	}
	return nil
}

// nodeByNode clears, for each lane, the node that costs the fewest and youngest
// victims, and then spares every victim that turns out not to be needed.
func (o *option) nodeByNode(candidates []*tenant) []*tenant {
	s := o.slot
	s.supposeDrained()
	onNode := make([][]lodger, len(s.nodes))
	for _, t := range candidates {
		for _, seat := range t.seats {
			onNode[seat.lane] = append(onNode[seat.lane], lodger{t, seat.amount})
		}
	}
	for _, lodgers := range onNode {
		slices.SortStableFunc(lodgers, func(a, b lodger) int { return b.room.gpus - a.room.gpus })
	}
	var victims, best, cost []*tenant
	used := make([]bool, len(s.nodes))
	for _, need := range o.needs {
		chosen := -1
		for lane := range s.nodes {
			if used[lane] || s.nodes[lane].owner != o.binding {
				continue
			}
			var ok bool
			if cost, ok = s.nodes[lane].clear(onNode[lane], need, cost[:0]); ok && (chosen < 0 || cheaper(cost, best) < 0) {
				chosen, best, cost = lane, cost, best
			}
		}
		used[chosen] = true
		for _, t := range best {
			t.leaving = true
			s.supposeGone(t)
		}
		victims = append(victims, best...)
	}
	slices.SortFunc(victims, oldestFirst)
	victims = slices.DeleteFunc(victims, func(t *tenant) bool {
		t.leaving = false
		if s.supposeBack(t); o.fits(view{when: supposed}) {
			return true
		}
		s.supposeGone(t)
		return false
	})
	slices.Reverse(victims)
	return victims
}

// lodger is a candidate's room on one node.
type lodger struct {
	tenant *tenant
	room   amount
}

// clear appends, youngest first, the lodgers that must go for need to fit on the node.
func (n node) clear(lodgers []lodger, need amount, victims []*tenant) ([]*tenant, bool) {
	for _, l := range lodgers {
		if n.room(view{when: supposed}).covers(need) {
			break
		}
		if !l.tenant.leaving {
			n.later = n.later.plus(l.room)
			victims = append(victims, l.tenant)
		}
	}
	slices.SortFunc(victims, func(a, b *tenant) int { return oldestFirst(b, a) })
	return victims, n.room(view{when: supposed}).covers(need)
}
