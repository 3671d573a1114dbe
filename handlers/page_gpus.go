package handlers

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

const receiptsPerPage = 64

func (h *Handlers) gpusPage(_ *http.Request, p *views.Page) (templ.Component, error) {
	page, err := paging(p, receiptsPerPage)
	return p.GPUs(page), err
}

func (h *Handlers) gpuPage(r *http.Request, p *views.Page) (templ.Component, error) {
	return p.GPU(pool.UUID(r.PathValue("uuid")), &pool.History{}), nil
}
