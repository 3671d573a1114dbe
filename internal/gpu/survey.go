package gpu

import (
	"strconv"
	"strings"

	"github.com/poolweb/poolweb/internal/pool"
)

// Survey sorts a machine's GPUs for someone who wants one now. It reserves nothing.
type Survey struct {
	Usable   []pool.Reading
	Free     []pool.Reading
	Excluded *pool.Reading // the last of two or more, if it is left for others
}

// NewSurvey calls a usable GPU free if it is whole and known to use less than thresholdMB.
func NewSurvey(gpus []pool.Reading, reserveLast bool, thresholdMB int) Survey {
	s := Survey{Usable: gpus}
	if last := len(gpus) - 1; reserveLast && last > 0 {
		s.Usable, s.Excluded = gpus[:last], &gpus[last]
	}
	for _, r := range s.Usable {
		if r.MemoryUsedMB != nil && *r.MemoryUsedMB < thresholdMB && (r.MIG == nil || !*r.MIG) {
			s.Free = append(s.Free, r)
		}
	}
	return s
}

// Pick gives a CUDA_VISIBLE_DEVICES value for count free GPUs. It names them by
// UUID, since CUDA's numbers need not be the driver's.
func (s Survey) Pick(count int) (string, error) {
	if count > len(s.Free) {
		return "", pool.Refused(pool.GPUTooFewFree, pool.Args{Count: len(s.Free), Limit: count})
	}
	uuids := make([]string, count)
	for i := range uuids {
		uuids[i] = string(s.Free[i].UUID)
	}
	return strings.Join(uuids, ","), nil
}

// Named finds the GPU that name stands for: an index, a UUID, or as for CUDA the start of only one.
func Named(gpus []pool.Reading, name string) (pool.Reading, bool) {
	var found pool.Reading
	matches := 0
	for _, r := range gpus {
		if name == strconv.Itoa(r.Index) || strings.HasPrefix(name, "GPU-") && strings.HasPrefix(string(r.UUID), name) {
			found = r
			matches++
		}
	}
	return found, matches == 1
}
