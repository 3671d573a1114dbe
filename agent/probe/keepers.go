package probe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/poolweb/poolweb/internal/gpu"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

const (
	// tickFresh is how long a completed tick is evidence: until the next is overdue.
	tickFresh = gpu.KeepInterval + 10*time.Second
	// retryAfter spaces the tries of a keeper that failed.
	retryAfter = time.Minute
	// stopLimit is how long a probe that is ending waits for its keepers.
	stopLimit = 5 * time.Second
)

type keepFunc func(ctx context.Context, gpu pool.UUID, started func(pid int), ticked func()) error

// keepers runs at most one keeper for each GPU.
type keepers struct {
	keep keepFunc
	// changed is signalled when a keeper first ticks or goes.
	changed chan struct{}
	running sync.WaitGroup

	mu    sync.Mutex
	byGPU map[pool.UUID]*keeper
}

type keeper struct {
	stop     context.CancelFunc
	stopping bool
	pid      int
	tickedAt time.Time
	endedAt  time.Time
	problem  pool.Note
}

func (k *keeper) alive() bool { return k.endedAt.IsZero() }

func newKeepers(keep keepFunc) *keepers {
	return &keepers{keep: keep, changed: make(chan struct{}, 1), byGPU: map[pool.UUID]*keeper{}}
}

// want starts and stops keepers so that just these GPUs have one. It waits for none.
func (ks *keepers) want(ctx context.Context, gpus []pool.UUID) {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	for uuid, k := range ks.byGPU {
		wanted := slices.Contains(gpus, uuid)
		switch {
		case k.alive() && !wanted:
			k.stopping = true
			k.stop()
		case !k.alive() && (!wanted || k.problem.IsZero() || time.Since(k.endedAt) >= retryAfter):
			delete(ks.byGPU, uuid)
		}
	}
	for _, uuid := range gpus {
		if ks.byGPU[uuid] == nil {
			ks.start(ctx, uuid)
		}
	}
}

func (ks *keepers) start(ctx context.Context, uuid pool.UUID) {
	ctx, stop := context.WithCancel(ctx)
	k := &keeper{stop: stop}
	ks.byGPU[uuid] = k
	edit := func(change func() (news bool)) {
		ks.mu.Lock()
		defer ks.mu.Unlock()
		if change() {
			select {
			case ks.changed <- struct{}{}:
			default:
			}
		}
	}
	ks.running.Go(func() {
		defer stop()
		err := ks.keep(ctx, uuid,
			func(pid int) { edit(func() bool { k.pid = pid; return true }) },
			func() {
				edit(func() bool {
					first := k.tickedAt.IsZero()
					k.tickedAt = time.Now()
					return first
				})
			})
		edit(func() bool {
			if k.endedAt = time.Now(); err != nil {
				k.problem = pool.AsError(err).Note
				k.problem.GPU = uuid
			}
			return true
		})
	})
}

func (ks *keepers) report() []wire.Keeper {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	var report []wire.Keeper
	for uuid, k := range ks.byGPU {
		if k.alive() || !k.problem.IsZero() {
			ticked := k.alive() && !k.stopping && time.Since(k.tickedAt) <= tickFresh
			report = append(report, wire.Keeper{GPU: uuid, Alive: k.alive(), Ticked: ticked, Problem: k.problem})
		}
	}
	slices.SortFunc(report, func(a, b wire.Keeper) int { return cmp.Compare(a.GPU, b.GPU) })
	return report
}

func (ks *keepers) isKeeper(pid int) bool {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	for _, k := range ks.byGPU {
		if k.alive() && k.pid == pid {
			return true
		}
	}
	return false
}

// stopAll waits for the keepers, but not for one that is stuck in the driver.
func (ks *keepers) stopAll() {
	ks.want(context.Background(), nil)
	gone := make(chan struct{})
	go func() {
		ks.running.Wait()
		close(gone)
	}()
	select {
	case <-gone:
	case <-time.After(stopLimit):
	}
}
