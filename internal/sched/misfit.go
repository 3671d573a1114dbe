package sched

import (
	"slices"

	"github.com/poolweb/poolweb/internal/pool"
)

// Misfit is a lease that the subpools, as they are now, would not have allowed.
type Misfit struct {
	Request *pool.Request
	Why     pool.Note // pool.DrainedForBinding or pool.DrainedForQuota, with the subpool
}

// Misfits lists the leases on nodes that are not theirs, and then the youngest
// ones above a maximum. Those that are leaving already are left out.
func Misfits(snap Snapshot) []Misfit {
	p := newPass(&snap, Options{})
	defer p.close()
	var out []Misfit
	var placed []*tenant
	for i := range p.tenants {
		t := &p.tenants[i]
		if t.leaving || t.account == nil {
			continue
		}
		if owner := p.trespass(t); owner != nil {
			out = append(out, Misfit{t.request, pool.Note{Code: pool.DrainedForBinding, Args: pool.Args{Subpool: owner.Name}}})
		} else if t.account.subpool != nil {
			placed = append(placed, t)
		}
	}
	slices.SortFunc(placed, oldestFirst)
	kept := map[*account]int{}
	for _, t := range placed {
		if sub := t.account.subpool; kept[t.account]+t.gpus <= sub.Max {
			kept[t.account] += t.gpus
		} else {
			out = append(out, Misfit{t.request, pool.Note{Code: pool.DrainedForQuota, Args: pool.Args{Subpool: sub.Name, Limit: sub.Max}}})
		}
	}
	return out
}

// trespass finds the subpool whose binding a lease breaks; nil if none.
func (p *pass) trespass(t *tenant) *pool.Subpool {
	own := t.account.subpool
	for _, seat := range t.seats {
		switch owner := p.slot(t.request.Placement.Slot).nodes[seat.lane].owner; {
		case owner != nil && owner != own:
			return owner
		case owner == nil && own != nil && own.Bound:
			return own
		}
	}
	return nil
}
