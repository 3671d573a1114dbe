package sched

import (
	"slices"
	"time"
)

// moment is when the room on a node is looked at.
type moment int

const (
	present  moment = iota
	drained         // once what is draining has gone
	supposed        // as a what-if has left node.later
	empty           // with no lease at all
)

// view is a way of looking at nodes. Reserved room counts only for work that
// would be gone, at end, by the reservation.
type view struct {
	when moment
	end  time.Duration
}

// Ends that stand for something else.
const (
	never      time.Duration = 0
	regardless time.Duration = -1 // of any reservation
)

func (n *node) room(v view) amount {
	var room amount
	switch v.when {
	case present:
		room = n.free
	case drained:
		room = n.soon
	case supposed:
		room = n.later
	case empty:
		return n.whole
	}
	if n.head != nil && (v.end == never || v.end > n.head.at) {
		return room.atMost(n.spare)
	}
	return room
}

// fits reports whether every lane finds a node. Lanes differ by at most one GPU,
// so a node that holds a larger one also holds a smaller one.
func (o *option) fits(v view) bool {
	if v.when == present && o.slot.free < o.gpus {
		return false
	}
	large, small := o.needs[0], o.needs[len(o.needs)-1]
	lanes, largeLanes := len(o.needs), o.gpus-small.gpus*len(o.needs)
	for i := range o.slot.nodes {
		n := &o.slot.nodes[i]
		if n.owner != o.binding {
			continue
		}
		if room := n.room(v); room.covers(small) {
			if lanes--; room.covers(large) {
				largeLanes--
			}
			if lanes <= 0 && largeLanes <= 0 {
				return true
			}
		}
	}
	return false
}

// allocate is the one routine that places work, of one lane or many, now or in
// a what-if. It takes the fullest nodes that fit, which keeps whole nodes whole.
// The result is by rising lane, and nil if the option does not fit.
func (p *pass) allocate(o *option, v view) []seat {
	if !o.fits(v) {
		return nil
	}
	nodes, small := o.slot.nodes, o.needs[len(o.needs)-1]
	ranks := p.scratch[:0]
	for lane := range nodes {
		if room := nodes[lane].room(v); nodes[lane].owner == o.binding && room.covers(small) {
			ranks = append(ranks, room.gpus*len(nodes)+lane)
		}
	}
	if p.scratch = ranks; len(o.needs) == 1 {
		return []seat{{slices.Min(ranks) % len(nodes), small}}
	}
	slices.Sort(ranks)
	seats := make([]seat, 0, len(o.needs))
	for _, need := range o.needs {
		i := slices.IndexFunc(ranks, func(rank int) bool { return nodes[rank%len(nodes)].room(v).covers(need) })
		seats = append(seats, seat{ranks[i] % len(nodes), need})
		ranks = slices.Delete(ranks, i, i+1)
	}
	slices.SortFunc(seats, func(a, b seat) int { return a.lane - b.lane })
	return seats
}

func (o *option) admitted(end time.Duration) bool {
	for _, c := range o.claims {
		if !c.admits(end) {
			return false
		}
	}
	return true
}

// occupy gives seats to a request until end, and returns the earliest
// reservation whose room it has taken, if any.
func (o *option) occupy(seats []seat, end time.Duration) (before *reservation) {
	squeeze := func(head *reservation) {
		if before == nil || head.at < before.at {
			before = head
		}
	}
	for _, seat := range seats {
		n := &o.slot.nodes[seat.lane]
		n.soon = n.soon.minus(seat.amount)
		switch {
		case n.head == nil:
		case n.spare.covers(seat.amount):
			n.spare = n.spare.minus(seat.amount)
		default:
			squeeze(n.head)
		}
	}
	for _, c := range o.claims {
		c.take(c.count, end)
		switch {
		case c.head == nil:
		case c.count <= c.spare:
			c.spare -= c.count
		default:
			squeeze(c.head)
		}
	}
	o.account.staying += o.gpus
	o.slot.tenants = append(o.slot.tenants, &tenant{seats: seats, gpus: o.gpus, end: end})
	return before
}
