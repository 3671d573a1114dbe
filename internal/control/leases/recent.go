package leases

import (
	"context"

	"github.com/poolweb/poolweb/internal/pool"
)

// Recent gives a slot's leases, and then at most so many that ended there lately.
func (s Service) Recent(ctx context.Context, slot pool.SlotName, most int) ([]*pool.Request, error) {
	var live []*pool.Request
	for _, r := range s.Core.Status().Requests {
		if r.State.Leased() && r.Placement.Slot == slot {
			live = append(live, r.Request)
		}
	}
	ended, err := s.Core.Ledger.LatelyEnded(ctx, slot, most)
	return append(live, ended...), err
}
