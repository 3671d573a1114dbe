package home

import (
	"os"

	"github.com/poolweb/poolweb/internal/pool"
)

// FreezeSelf freezes the running binary with policy.
func (h Home) FreezeSelf(policy pool.Policy) (Runtime, error) {
	// Unlike its path, this is still the running binary after a newer one was installed over it.
	binary, err := os.Open("/proc/self/exe")
	if err != nil {
		return Runtime{}, err
	}
	defer binary.Close()
	return h.Freeze(binary, policy)
}
