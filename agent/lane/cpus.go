package lane

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/poolweb/poolweb/internal/pool"
)

// pinCPUs confines this thread, and so the tasks that it starts, to the lane's
// share of the holder's CPUs. If so many are not free, the lane floats over all.
func pinCPUs(job pool.JobID, node string, share pool.Share) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	want := share.Resources[pool.CPUs]
	// Some sites count cores, where the kernel counts their threads.
	if counted, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE")); counted > 0 && allowed.Count() == 2*counted {
		want *= 2
	}
	if want <= 0 || want >= allowed.Count() {
		return
	}
	cpus := byCore(&allowed)
	if len(share.GPUs) > 0 {
		// Nodes number GPUs and CPUs socket by socket, so these tend to be near the GPUs.
		first := share.GPUs[0] * want / len(share.GPUs) % len(cpus)
		cpus = slices.Concat(cpus[first:], cpus[:first])
	}
	var mine unix.CPUSet
	var claims []int
	for _, cpu := range cpus {
		if claim, ok := claimCPU(job, node, cpu); ok {
			mine.Set(cpu)
			claims = append(claims, claim)
		}
		if len(claims) == want && unix.SchedSetaffinity(0, &mine) == nil {
			return
		}
	}
	for _, claim := range claims {
		unix.Close(claim)
	}
}

// claimCPU binds a name in the node's abstract socket namespace: a lock among
// the holder's lanes that needs no file and ends with this process.
func claimCPU(job pool.JobID, node string, cpu int) (fd int, ok bool) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	if unix.Bind(fd, &unix.SockaddrUnix{Name: fmt.Sprintf("@poolweb/%s/%s/cpu%d", job, node, cpu)}) != nil {
		unix.Close(fd)
		return 0, false
	}
	return fd, true
}

// byCore lists a set with the threads of each core together, so that lanes get whole cores.
func byCore(set *unix.CPUSet) []int {
	var cpus []int
	core, buf := map[int]int{}, make([]byte, 64)
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if !set.IsSet(cpu) {
			continue
		}
		cpus, core[cpu] = append(cpus, cpu), cpu
		siblings := string(readProc(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu), buf))
		if end := strings.IndexAny(siblings, ",-"); end > 0 {
			core[cpu], _ = strconv.Atoi(siblings[:end])
		}
	}
	slices.SortStableFunc(cpus, func(a, b int) int { return core[a] - core[b] })
	return cpus
}
