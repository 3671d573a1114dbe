package sched

import (
	"math/bits"

	"github.com/poolweb/poolweb/internal/pool"
)

// GPUSet has one bit for each GPU ordinal of a node.
type GPUSet uint64

func firstGPUs(n int) GPUSet { return GPUSet(1)<<n - 1 }

func setOf(ordinals []int) (set GPUSet) {
	for _, ordinal := range ordinals {
		set |= 1 << ordinal
	}
	return set
}

func (s GPUSet) count() int { return bits.OnesCount64(uint64(s)) }

// lowest lists the n lowest ordinals.
func (s GPUSet) lowest(n int) []int {
	out := make([]int, n)
	for i := range out {
		out[i] = bits.TrailingZeros64(uint64(s))
		s &= s - 1
	}
	return out
}

// amount is some of everything that a node has.
type amount struct{ gpus, cpus, mem, swap int }

func amountOf(gpus int, r pool.Resources) amount {
	if len(r) == 0 {
		return amount{gpus: gpus}
	}
	return amount{gpus, r[pool.CPUs], r[pool.MemMB], r[pool.SwapMB]}
}

func (a amount) plus(b amount) amount {
	return amount{a.gpus + b.gpus, a.cpus + b.cpus, a.mem + b.mem, a.swap + b.swap}
}

func (a amount) minus(b amount) amount {
	return amount{a.gpus - b.gpus, a.cpus - b.cpus, a.mem - b.mem, a.swap - b.swap}
}

func (a amount) atMost(b amount) amount {
	return amount{min(a.gpus, b.gpus), min(a.cpus, b.cpus), min(a.mem, b.mem), min(a.swap, b.swap)}
}

// covers reports whether need fits in a. What is not needed may be overdrawn,
// as after a rollover to smaller nodes.
func (a amount) covers(need amount) bool {
	return a.gpus >= need.gpus && max(a.cpus, 0) >= need.cpus && max(a.mem, 0) >= need.mem && max(a.swap, 0) >= need.swap
}

// lacks names the first resource besides GPUs of which a has too little.
func (a amount) lacks(need amount) (name pool.Resource, has, wants int) {
	switch {
	case max(a.cpus, 0) < need.cpus:
		return pool.CPUs, max(a.cpus, 0), need.cpus
	case max(a.mem, 0) < need.mem:
		return pool.MemMB, max(a.mem, 0), need.mem
	case max(a.swap, 0) < need.swap:
		return pool.SwapMB, max(a.swap, 0), need.swap
	default:
		return "", 0, 0
	}
}

func (a amount) resources() pool.Resources {
	if a == (amount{gpus: a.gpus}) {
		return nil
	}
	out := pool.Resources{pool.CPUs: a.cpus, pool.MemMB: a.mem}
	if a.swap > 0 {
		out[pool.SwapMB] = a.swap
	}
	return out
}

// laneNeed is what a lane with that many GPUs reserves: what was asked for, and
// otherwise its GPUs' share of the node.
func laneNeed(gpus int, asked, node amount) amount {
	need := amount{gpus, asked.cpus, asked.mem, asked.swap}
	if need.cpus == 0 {
		need.cpus = node.cpus * gpus / node.gpus
	}
	if need.mem == 0 {
		need.mem = node.mem * gpus / node.gpus
	}
	return need
}
