package home

import (
	"os"
	"slices"

	"github.com/poolweb/poolweb/internal/pool"
)

// Runtimes lists what has been frozen, newest first.
func (h Home) Runtimes() ([]pool.Frozen, error) {
	names, err := h.Files.List(RuntimesDir)
	var all []pool.Frozen
	for _, name := range names {
		id := pool.RuntimeID(name)
		if policy, err := os.Stat(h.Path(policyFile(id))); err == nil {
			all = append(all, pool.Frozen{ID: id, At: policy.ModTime()})
		}
	}
	slices.SortStableFunc(all, func(a, b pool.Frozen) int { return b.At.Compare(a.At) })
	return all, err
}
