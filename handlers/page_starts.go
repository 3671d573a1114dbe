package handlers

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolweb/poolweb/internal/control/quota"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

const (
	estimateLife = 5 * time.Second
	// longQueue is how many live requests make a forecast too dear to repeat at every change.
	longQueue = 200
)

// estimates shares one forecast among all readers.
type estimates struct {
	working sync.Mutex
	latest  atomic.Pointer[estimate]
}

type estimate struct {
	at       time.Time
	requests []pool.RequestStatus
	starts   views.Starts
}

func (e *estimate) serves(st *pool.Status) bool {
	same := func(a, b pool.RequestStatus) bool {
		return a.Seq == b.Seq && a.State == b.State && a.Budget == b.Budget
	}
	return st.Now.Sub(e.at).Abs() < estimateLife && (len(st.Requests) > longQueue || slices.EqualFunc(e.requests, st.Requests, same))
}

// starts never makes one reader wait for another's forecast.
func (h *Handlers) starts(st *pool.Status) views.Starts {
	if n := len(st.Requests); n == 0 || st.Requests[n-1].State != pool.Queued {
		return nil
	}
	e := h.estimates.latest.Load()
	if (e == nil || !e.serves(st)) && h.estimates.working.TryLock() {
		defer h.estimates.working.Unlock()
		e = &estimate{st.Now, st.Requests, quota.Service{Core: h.core}.Starts()}
		h.estimates.latest.Store(e)
	}
	if e == nil {
		return nil
	}
	return e.starts
}
