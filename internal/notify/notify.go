// Package notify tells a command or a webhook of alarms and of leases' turning
// points. It follows the audit trail from outside, so it delays nothing.
package notify

import (
	"context"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

const (
	batch = 100
	// Older events are passed over, as when notifications have just been turned on.
	stale = time.Hour
)

func noteworthy(code pool.Code) bool {
	return slices.Contains([]pool.Code{
		pool.AlarmRaised, pool.AlarmCleared,
		pool.LeaseRunning, pool.LeaseNearExpiry, pool.LeaseInterrupted, pool.Requeued, pool.RequestEnded,
	}, code)
}

// Due takes the next events to tell of. Each is taken once, so none is told twice.
func Due(ctx context.Context, core *control.Core) ([]pool.Event, error) {
	if cfg := core.Config().Notify; len(cfg.Command) == 0 && cfg.Webhook == "" {
		return nil, nil
	}
	var due []pool.Event
	err := core.Observe(ctx, func(c *control.Change) error {
		for len(due) < batch {
			events, err := c.Tx.Events(ctx, pool.EventFilter{After: c.State.Watch.Notified, Oldest: true, Limit: batch})
			if err != nil || len(events) == 0 {
				return err
			}
			for _, e := range events {
				if c.State.Watch.Notified = e.ID; noteworthy(e.Code) && c.Now.Sub(e.At) < stale {
					due = append(due, e)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return due, nil
}

// Follow tells of events as they happen, until ctx ends. A failure shows in the status.
func Follow(ctx context.Context, core *control.Core) {
	for ctx.Err() == nil {
		changed := core.Changed()
		events, err := Due(ctx, core)
		if len(events) > 0 {
			core.Trouble("notify", Send(ctx, core.Config().Notify, events))
			continue
		}
		if err != nil {
			core.Trouble("notify", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
