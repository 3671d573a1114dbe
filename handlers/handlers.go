// Package handlers answers pages, forms, the JSON API and agents' posts. Each
// handler parses, calls control once, and answers.
package handlers

import "context"

// Handlers answers for one pool.
type Handlers struct{}

func (h *Handlers) catchUp(context.Context, bool) error { return nil }
