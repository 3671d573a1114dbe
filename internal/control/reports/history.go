package reports

import (
	"cmp"
	"context"
	"time"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/store"
)

const (
	usualPoints = 240
	mostPoints  = 2000
)

// inLaterInterval reports whether is lies in a later sample interval than was.
func inLaterInterval(was, is time.Time, sample time.Duration) bool {
	return is.Truncate(sample).After(was.Truncate(sample))
}

// addHistory keeps one sample of each node per interval. The further samples
// taken between leases would weigh on the means, and slow a burst of Reports.
// A standby's are left out, since the slot's positions are CURRENT's.
func addHistory(c *control.Change, was, seen *pool.Sighting) error {
	if seen.Phase == pool.PhaseStandby {
		return nil
	}
	var samples []store.Sampled
	for lane, node := range seen.Nodes {
		at := seen.At.Add(-node.Age)
		repeated := was != nil && was.Phase != pool.PhaseStandby && lane < len(was.Nodes) && len(was.Nodes[lane].GPUs) > 0 &&
			!inLaterInterval(was.At.Add(-was.Nodes[lane].Age), at, seen.Sample)
		if !repeated && len(node.GPUs) > 0 && seen.NodeFresh(lane, seen.At) {
			samples = append(samples, store.Sampled{Slot: seen.Slot, Lane: lane, Node: node.Name, At: at, GPUs: node.GPUs})
		}
	}
	return c.Tx.AddHistory(c.Context(), samples)
}

// History gives what some GPUs did. The default Span is an hour.
func (s Service) History(ctx context.Context, q pool.HistoryQuery) (pool.History, error) {
	if q.Request.IsZero() && q.UUID == "" && q.Slot == "" {
		return pool.History{}, pool.Invalid(pool.HistoryOfNothing, pool.Args{})
	}
	q.Span = cmp.Or(max(q.Span, 0), time.Hour)
	q.Points = min(cmp.Or(max(q.Points, 0), usualPoints), mostPoints)
	return s.Core.Ledger.History(ctx, q, s.Core.Clock().UTC(), s.Core.Config().Agent.Sample)
}

// GPUUse gives the mean and peak of each GPU that a request, or a whole array, has used.
func (s Service) GPUUse(ctx context.Context, key pool.Key) ([]pool.GPUUse, error) {
	return s.Core.Ledger.GPUUse(ctx, key)
}

// RollUp ages the history, and keeps what the chains know of their holders
// before their mirrors forget it.
func (s Service) RollUp(ctx context.Context) error {
	if err := s.Core.Observe(ctx, keepHoldings); err != nil {
		return err
	}
	return s.Core.Ledger.TrimHistory(ctx, s.Core.Clock())
}
