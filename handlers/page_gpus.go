package handlers

import (
	"cmp"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/control/reports"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

const (
	receiptsPerPage = 64
	nodesPerPage    = 4
	smallChart      = 60 // points
	largeChart      = 240
)

func (h *Handlers) gpusPage(r *http.Request, p *views.Page) (templ.Component, error) {
	if p.Query.Has("view") {
		return h.slotHistory(r, p)
	}
	page, err := paging(p, receiptsPerPage)
	return p.GPUs(page), err
}

func (h *Handlers) slotHistory(r *http.Request, p *views.Page) (templ.Component, error) {
	slots, badSlot := h.slotsNamed(p, p.Query.Get("slot"))
	page, badPage := paging(p, nodesPerPage)
	span, badSpan := historySpan(p)
	if err := cmp.Or(badSlot, badPage, badSpan); err != nil {
		return nil, err
	}
	slot := &slots[0]
	var nodes []pool.History
	for lane := page.Offset(); lane < min(page.Offset()+page.Size, slot.Config.Nodes); lane++ {
		node, err := h.history(r, p, pool.HistoryQuery{Slot: slot.Name, Lane: &lane, Span: span, Points: smallChart})
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return p.GPUHistory(slot, nodes, page), nil
}

func (h *Handlers) gpuPage(r *http.Request, p *views.Page) (templ.Component, error) {
	span, err := historySpan(p)
	if err != nil {
		return nil, err
	}
	uuid := pool.UUID(r.PathValue("uuid"))
	history, err := h.history(r, p, pool.HistoryQuery{UUID: uuid, Span: span, Points: largeChart})
	return p.GPU(uuid, &history), err
}

func historySpan(p *views.Page) (time.Duration, error) {
	span, known := views.Spans[p.Query.Get("span")]
	if !known {
		return 0, pool.Invalid(pool.BadValue, pool.Args{Field: "span", Value: p.Query.Get("span"), Want: "day, week"})
	}
	return span, nil
}

// history is not read for a refresh that keeps its charts.
func (h *Handlers) history(r *http.Request, p *views.Page, q pool.HistoryQuery) (pool.History, error) {
	if !p.Charts {
		return pool.History{}, nil
	}
	return reports.Service{Core: h.core}.History(r.Context(), q)
}
