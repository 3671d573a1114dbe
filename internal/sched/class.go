package sched

import (
	"strconv"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// class is the requests that ask for the same thing, whatever their length.
type class struct {
	options []option
	// barred says why there is no option at all.
	barred *pool.Note

	// failedFor is a request of this class that did not fit when it would have
	// lasted failedSpan, after that many grants. Until the next, no longer one will.
	failedFor   pool.Key
	failedSpan  time.Duration
	failedAfter int

	lastReason *pool.Reason
}

// option is one slot that a class could run on now.
type option struct {
	slot    *slot
	account *account
	binding *pool.Subpool // whose nodes it must use; nil for unbound ones
	needs   []amount      // by lane, largest first
	gpus    int
	claims  []claim
	// possible is whether it would fit were the slot empty.
	possible bool
}

type classKey struct {
	slot        pool.SlotName
	more        string // other slots, and counted resources
	size        pool.Size
	asked       amount
	subpool     pool.SubpoolName
	development bool
	drain       time.Duration
}

func (p *pass) classOf(spec *pool.Spec) *class {
	counted := p.counted(spec.Resources)
	key := classKey{
		size: spec.Size, asked: amountOf(0, spec.Resources), subpool: spec.Subpool,
		development: spec.Type == pool.Development, drain: spec.Drain.Length(),
	}
	for i, name := range spec.Slots {
		if i == 0 {
			key.slot = name
		} else {
			key.more += " " + string(name)
		}
	}
	for _, c := range counted {
		key.more += " " + c.why.Value + "=" + strconv.Itoa(c.count)
	}
	c := p.classes[key]
	if c == nil {
		c = p.newClass(spec, counted)
		p.classes[key] = c
	}
	return c
}

func (p *pass) newClass(spec *pool.Spec, counted []claim) *class {
	c := &class{failedAfter: -1}
	for _, name := range spec.Slots {
		o, barred := p.optionOn(name, spec, counted)
		switch {
		case barred == nil:
			c.options = append(c.options, o)
		case c.barred == nil:
			c.barred = barred
		}
	}
	if len(spec.Slots) == 0 {
		c.barred = &pool.Note{Code: pool.FieldMissing, Args: pool.Args{Field: "slot"}}
	}
	return c
}

// optionOn shapes a request for one slot, or says why it cannot start there now.
func (p *pass) optionOn(name pool.SlotName, spec *pool.Spec, counted []claim) (option, *pool.Note) {
	o, never := p.shape(name, spec, counted)
	if never != nil {
		return o, never
	}
	if closed := p.closed(o.slot, spec.Drain.Length()); closed != nil {
		return o, closed
	}
	o.possible = o.fits(view{when: empty})
	return o, nil
}

// shape is what a request needs on one slot, or why it could never run there.
func (p *pass) shape(name pool.SlotName, spec *pool.Spec, counted []claim) (option, *pool.Note) {
	s := p.slot(name)
	if s == nil {
		return option{}, &pool.Note{Code: pool.UnknownSlot, Args: pool.Args{Field: "slot", Slot: name, Want: p.slotNames()}}
	}
	lanes, ok := spec.Size.On(len(s.Nodes), s.GPUsPerNode)
	if !ok {
		return option{}, &pool.Note{Code: pool.LargerThanSlot, Args: pool.Args{
			Field: sizeField(spec.Size, s), Slot: name, Count: len(s.Nodes), Limit: s.GPUsPerNode,
		}}
	}
	o := option{slot: s, account: s.shared, needs: make([]amount, len(lanes)), claims: counted}
	asked := amountOf(0, spec.Resources)
	for i, gpus := range lanes {
		o.needs[i] = laneNeed(gpus, asked, s.node)
		o.gpus += gpus
	}
	if spec.Subpool != "" {
		if o.account = p.account(spec.Subpool); o.account == nil {
			return o, &pool.Note{Code: pool.UnknownSubpool, Args: pool.Args{Field: "subpool", Subpool: spec.Subpool}}
		}
		if o.account.subpool.Bound {
			o.binding = o.account.subpool
		}
	}
	if p.capped(o.account, spec.Type) {
		o.claims = append([]claim{{&o.account.ceiling, o.gpus}}, counted...)
	}
	return o, o.exceeds(spec)
}
