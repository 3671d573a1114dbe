package api

import (
	"net/http"

	"github.com/poolweb/poolweb/internal/pool"
)

// Note is a reason, alarm, event or error: its code, its wording and its facts.
type Note struct {
	Code    pool.Code `json:"code" doc:"Stable; match on this, not on the message."`
	Message string    `json:"message"`
	Next    string    `json:"next,omitzero" doc:"What to do about it."`
	pool.Args
}

// Failure is the body of every answer that is not a success.
type Failure struct {
	Error Note `json:"error"`
}

// Error is a refusal as the server worded it.
type Error struct {
	Note
	Status int
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets pool.HasCode and pool.AsError see the refusal.
func (e *Error) Unwrap() error {
	kind := pool.KindInvalid
	for kind < pool.KindUnavailable && StatusOf(kind) != e.Status {
		kind++
	}
	return &pool.Error{Note: pool.Note{Code: e.Code, Args: e.Args}, Kind: kind}
}

// StatusOf is the HTTP status of a kind of error.
func StatusOf(kind pool.ErrorKind) int {
	switch kind {
	case pool.KindInvalid:
		return http.StatusBadRequest
	case pool.KindRefused:
		return http.StatusConflict
	case pool.KindNotFound:
		return http.StatusNotFound
	case pool.KindUnauthenticated:
		return http.StatusUnauthorized
	case pool.KindForbidden:
		return http.StatusForbidden
	default:
		return http.StatusServiceUnavailable
	}
}
