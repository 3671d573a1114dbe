package quota

import (
	"context"
	"time"

	"github.com/poolweb/poolweb/internal/forecast"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/store"
)

// historyPage is the most recorded passes in one answer.
const historyPage = 500

// World is the live pool, for a what-if.
func (s Service) World() forecast.World {
	return forecast.WorldOf(s.Core.Config(), s.Core.State(), s.Core.Clock().UTC())
}

// Explain tells why a request waits and until when; for an array, its first
// element that does. The trace of one that no longer waits is that of its grant.
func (s Service) Explain(ctx context.Context, key pool.Key, trace bool) (pool.Explanation, error) {
	world := s.World()
	for _, r := range world.Snapshot.Queue {
		if r.Key == key || !key.Element && r.Key.ID == key.ID {
			return explain(world, r.Key, trace), nil
		}
	}
	r, err := s.Core.Ledger.Request(ctx, key)
	if err != nil {
		return pool.Explanation{}, err
	}
	out := pool.Explanation{Request: r.Key, State: r.State, Reason: r.Reason, Placement: r.Placement}
	if !trace || r.GrantedAt.IsZero() {
		return out, nil
	}
	passes, err := s.Core.Ledger.Decisions(ctx, r.GrantedAt, r.GrantedAt, 0, historyPage)
	for i := 0; err == nil && i < len(passes) && len(out.Trace.Entries) == 0; i++ {
		out.Trace, err = forecast.TraceGrant(passes[i].Packed, r.Key)
	}
	return out, err
}

func explain(world forecast.World, key pool.Key, trace bool) pool.Explanation {
	out := forecast.Explain(world, key)
	if trace {
		out.Trace = forecast.Trace(world.Snapshot, key)
	}
	return out
}

// Trace is a scheduling pass over the whole queue as it is now.
func (s Service) Trace() pool.Trace { return forecast.Trace(s.World().Snapshot, pool.Key{}) }

// DryRun tells what would become of the first of the requests that a submission
// would make. If it would make none, having been made before, it explains that one.
func (s Service) DryRun(ctx context.Context, id pool.RequestID, requests []*pool.Request) (pool.Explanation, error) {
	if len(requests) == 0 || s.Core.State().Requests[requests[0].Key] != nil {
		return s.Explain(ctx, pool.Key{ID: id}, false)
	}
	return forecast.Explain(s.World().With(requests), requests[0].Key), nil
}

// History gives a page of the passes recorded within the last span of time, after the one with that id.
func (s Service) History(ctx context.Context, since time.Duration, after int64) ([]store.Decision, error) {
	now := s.Core.Clock()
	return s.Core.Ledger.Decisions(ctx, now.Add(-since), now, after, historyPage)
}
