package handlers

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

// rowsPerPage keeps a refresh of any list under 10 KB.
const rowsPerPage = 40

func (h *Handlers) overviewPage(_ *http.Request, p *views.Page) (templ.Component, error) {
	page, err := paging(p, rowsPerPage)
	return p.Overview(h.starts(p.Status), page), err
}

func (h *Handlers) queuePage(r *http.Request, p *views.Page) (templ.Component, error) {
	listing, err := h.listing(r, p, []pool.RequestState{pool.Queued})
	listing.Starts = h.starts(p.Status)
	return p.Queue(listing), err
}

func (h *Handlers) leasesPage(r *http.Request, p *views.Page) (templ.Component, error) {
	var states []pool.RequestState
	switch state := p.Query.Get("state"); state {
	case "":
		states = statesWhere(pool.RequestState.Leased)
	case "ended":
		states = statesWhere(pool.RequestState.Ended)
	case "all":
		states = statesWhere(func(s pool.RequestState) bool { return s != pool.Queued })
	default:
		states = []pool.RequestState{pool.RequestState(state)}
	}
	listing, err := h.listing(r, p, states)
	return p.Leases(listing), err
}

func statesWhere(test func(pool.RequestState) bool) []pool.RequestState {
	return slices.DeleteFunc(slices.Clone(pool.RequestStates), func(s pool.RequestState) bool { return !test(s) })
}

func (h *Handlers) listing(r *http.Request, p *views.Page, states []pool.RequestState) (views.Listing, error) {
	q := p.Query
	page, err := paging(p, rowsPerPage)
	filter := pool.RequestFilter{
		States: states, Owner: pool.Owner(q.Get("owner")), Slot: pool.SlotName(q.Get("slot")),
		Subpool: pool.SubpoolName(q.Get("subpool")), Project: q.Get("project"), Search: strings.TrimSpace(q.Get("q")),
		Sort: pool.RequestSort(q.Get("sort")), Reverse: q.Get("order") != "", Offset: page.Offset(), Limit: page.Size,
	}
	if err := cmp.Or(err, filter.Check()); err != nil {
		return views.Listing{}, err
	}
	rows, err := h.leases.List(r.Context(), filter)
	return views.Listing{RequestPage: rows, Paging: page}, err
}

func (h *Handlers) eventsPage(r *http.Request, p *views.Page) (templ.Component, error) {
	before, err := whole(p.Query, "before")
	filter := pool.EventFilter{
		Slot: pool.SlotName(p.Query.Get("slot")), Search: strings.TrimSpace(p.Query.Get("q")), Before: int64(before), Limit: rowsPerPage + 1,
	}
	if err := cmp.Or(err, filter.Request.UnmarshalText([]byte(p.Query.Get("request")))); err != nil {
		return nil, err
	}
	events, err := h.leases.Events(r.Context(), filter)
	return p.Events(events[:min(len(events), rowsPerPage)], len(events) > rowsPerPage), err
}
