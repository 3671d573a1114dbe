//go:build !cgo

package gpu

import "github.com/poolweb/poolweb/internal/pool"

// HasCgo says whether this build can load the driver's libraries. One that
// cannot is static; it reads GPUs through nvidia-smi alone, and has no keeper.
const HasCgo = false

func openNVML() (func() (Sample, error), error) {
	return nil, nvmlFailed("this static build has no NVML")
}

func openContext(pool.UUID) (cudaContext, error) {
	return nil, pool.Unavailable(pool.KeeperNeedsCgo, pool.Args{})
}
