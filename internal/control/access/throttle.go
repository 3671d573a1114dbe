package access

import (
	"slices"
	"sync"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// The most failed sign-ins of one uid, and within how long.
const (
	maxFailures   = 10
	failureWindow = time.Minute
)

// Throttle limits failed sign-ins. It counts by uid, so that one user of the
// host cannot lock another out. Its zero value is ready.
type Throttle struct {
	mu     sync.Mutex
	failed map[int][]time.Time
}

// Try calls attempt unless uid has failed too often of late.
func (t *Throttle) Try(uid int, now time.Time, attempt func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := slices.DeleteFunc(slices.Clone(t.failed[uid]), func(at time.Time) bool { return now.Sub(at) >= failureWindow })
	if len(recent) >= maxFailures {
		wait := max(recent[0].Add(failureWindow).Sub(now), time.Second)
		return pool.Refused(pool.TooManySignIns, pool.Args{Limit: maxFailures, Bound: failureWindow, Duration: wait})
	}
	err := attempt()
	if pool.HasCode(err, pool.BadCredential) {
		if t.failed == nil {
			t.failed = map[int][]time.Time{}
		}
		t.failed[uid] = append(recent, now)
	}
	return err
}
