package handlers

import (
	"net/http"
	"net/url"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/views"
)

func (h *Handlers) signInForms() []Route {
	return []Route{
		{Method: http.MethodPost, Path: signInPath, Access: api.Open, Handler: h.signInWithToken},
		{Method: http.MethodPost, Path: "/signout", Access: api.Open, Handler: h.signOutForm},
	}
}

// signInPage takes a one-time link, or offers the form.
func (h *Handlers) signInPage(w http.ResponseWriter, r *http.Request) {
	p, status := h.newPage(r), http.StatusOK
	code, back := p.Query.Get(codeParam), localAddress(p.Query.Get("back"))
	p.Query.Del(codeParam)
	if code != "" && r.Method == http.MethodGet { // a HEAD must not spend the link
		err := h.signIn(w, r, code)
		if err == nil || p.SignedIn {
			http.Redirect(w, r, back, http.StatusSeeOther)
			return
		}
		status, p.Sent = statusOf(err), posted{}.sent(signInPath, err)
		p.Sent.Problem.Field = ""
	} else if p.Status == nil {
		status = http.StatusUnauthorized
	}
	render(w, r, status, p.SignIn(back))
}

func (h *Handlers) signInWithToken(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(r)
	if err == nil {
		err = form.need("token")
	}
	if err == nil {
		err = h.signIn(w, r, form.text("token"))
	}
	back := localAddress(form.Get("back"))
	if err == nil {
		http.Redirect(w, r, back, http.StatusSeeOther)
		return
	}
	p := h.newPage(r)
	p.Path, p.Query = signInPath, url.Values{"back": {back}}
	p.Sent = posted{}.sent(signInPath, err) // without its values: a secret is never written into a page
	render(w, r, statusOf(err), p.SignIn(back))
}

func (h *Handlers) signOutForm(w http.ResponseWriter, r *http.Request) {
	if err := h.signOut(w, r); err != nil {
		h.refusePage(w, r, err)
		return
	}
	http.Redirect(w, r, views.SignOut.After(signInPath), http.StatusSeeOther)
}
