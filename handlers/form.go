package handlers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

func (h *Handlers) formRoutes() []Route {
	return slices.Concat(h.signInForms(), h.requestForms(), h.operatorForms(), h.subpoolForms())
}

// posted is a form as it arrived.
type posted struct {
	url.Values
	actor pool.Actor
}

func (f posted) text(name string) string { return strings.TrimSpace(f.Get(name)) }

// names splits a field at commas and spaces.
func (f posted) names(name string) []string {
	return strings.Fields(strings.NewReplacer(",", " ", "，", " ").Replace(f.Get(name)))
}

// need refuses a form that lacks one of these fields.
func (f posted) need(names ...string) error {
	for _, name := range names {
		if f.text(name) == "" {
			return pool.Invalid(pool.FieldMissing, pool.Args{Field: name})
		}
	}
	return nil
}

// consent applies only a plan that was previewed.
func (f posted) consent() pool.Consent {
	return pool.Consent{Apply: f.Has(views.ApplyField) && f.Get(views.BasisField) != "", Basis: f.Get(views.BasisField)}
}

func readForm(r *http.Request) (posted, error) {
	err := r.ParseForm()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return posted{}, pool.Invalid(pool.BodyTooLarge, pool.Args{Limit: int(tooLarge.Limit)})
	}
	if err != nil {
		return posted{}, pool.Invalid(pool.BadBody, pool.Args{Detail: err.Error()})
	}
	return posted{r.PostForm, actor(r)}, nil
}

// sent is the form for drawing again, with its error placed beside a field where one is to blame.
func (f posted) sent(target string, err error) views.Submission {
	s := views.Submission{Target: target, Values: f.Values}
	if err != nil {
		s.Problem = pool.AsError(err).Note
		s.Problem.Field = cmp.Or(s.Problem.Field, fieldToBlame(s.Problem.Code))
	}
	return s
}

func fieldToBlame(code pool.Code) string {
	switch code {
	case pool.UnknownRequest:
		return "request_id"
	case pool.NoRuntime, pool.BadRuntime:
		return "runtime"
	case pool.RenewPastHead:
		return "minutes"
	case pool.BadCredential, pool.TooManySignIns:
		return "token"
	default:
		return ""
	}
}

// planning is the control call behind a form that previews before it applies.
type planning func(context.Context, posted) (pool.Procedure, error)

// reviewing draws the answer to such a form.
type reviewing func(*http.Request, *views.Page, posted, *views.Review) (templ.Component, error)

func (h *Handlers) procedureForm(path string, plan planning, draw reviewing) Route {
	return Route{Method: http.MethodPost, Path: path, Access: api.Operate, Handler: func(w http.ResponseWriter, r *http.Request) {
		form, err := readForm(r)
		if err != nil {
			h.refusePage(w, r, err)
			return
		}
		review, status, err := h.review(r, form, plan)
		p := h.newPage(r)
		p.Sent = form.sent(r.URL.Path, err)
		h.answer(w, r, p, status, func(r *http.Request, p *views.Page) (templ.Component, error) { return draw(r, p, form, review) })
	}}
}

// review previews or applies. A plan that went stale is previewed afresh, beside what its reader saw.
func (h *Handlers) review(r *http.Request, form posted, plan planning) (*views.Review, int, error) {
	review := &views.Review{}
	var err error
	if !form.consent().Apply {
		review.Procedure, err = plan(r.Context(), form)
	} else if review.Procedure, err = h.clicks.once(r, h.core.Clock(), form, plan); declined(review.Procedure, err) {
		basis, seen := form.Get(views.BasisField), form.Get(views.SeenField)
		form.Del(views.ApplyField)
		if fresh, again := plan(r.Context(), form); fresh.Basis != basis && declined(fresh, again) {
			review.Procedure, review.Seen = fresh, []pool.Note{}
			_ = json.Unmarshal([]byte(seen), &review.Seen) // without it the page only cannot show the difference
			return review, http.StatusConflict, again
		}
	}
	if err != nil {
		return review, statusOf(err), err
	}
	return review, http.StatusOK, nil
}

// declined tells a procedure that chose not to act from one that acted, or broke down.
func declined(p pool.Procedure, err error) bool {
	return !p.Applied && len(p.Done) == 0 && (err == nil || pool.AsError(err).Kind != pool.KindUnavailable)
}
