package gpu

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// The pretend hardware.
const (
	simulatedMemoryMB = 81559
	simulatedKeeperMB = 520
	simulatedIdleW    = 70
	simulatedFullW    = 680
)

// Simulator makes up the GPUs of one holder on one node.
type Simulator struct {
	gpus []simulatedGPU
	last time.Time
}

type simulatedGPU struct {
	uuid          pool.UUID
	phase         float64 // 0 to 1; sets it apart from its neighbours
	watts, joules float64
}

// NewSimulator gives the same UUIDs for the same node and job. The job is part
// of them, since two holders may share a pretend node.
func NewSimulator(node string, job pool.JobID, count int) *Simulator {
	s := &Simulator{gpus: make([]simulatedGPU, count)}
	for i := range s.gpus {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d", node, job, i))
		s.gpus[i] = simulatedGPU{uuid: formatUUID([16]byte(sum[:16])), phase: float64(sum[16]) / 256}
	}
	return s
}

// Read makes the GPUs in working busy, and gives those in warm a keeper's memory.
func (s *Simulator) Read(now time.Time, working, warm []pool.UUID) Sample {
	sample := Sample{Source: pool.ProbeSimulated, Driver: "simulated", GPUs: make([]pool.Reading, len(s.gpus))}
	elapsed, clock := max(now.Sub(s.last).Seconds(), 0), float64(now.UnixMilli())/1000
	s.last = now
	for i := range s.gpus {
		g := &s.gpus[i]
		wave := func(period float64) float64 { return math.Sin(2 * math.Pi * (clock/period + g.phase)) }
		load, memory, throttle := 0.0, 0.0, uint64(0x1) // the driver's "idle" bit
		switch {
		case slices.Contains(working, g.uuid):
			load = 0.88 + 0.07*wave(97) + 0.04*wave(13)
			memory, throttle = simulatedMemoryMB*(0.74+0.12*g.phase+0.02*wave(211)), 0
		case slices.Contains(warm, g.uuid):
			memory = simulatedKeeperMB
		}
		g.joules += g.watts * elapsed
		g.watts = math.Round(simulatedIdleW + 2*wave(41) + load*(simulatedFullW-simulatedIdleW))
		sample.GPUs[i] = pool.Reading{
			Index: i, UUID: g.uuid, Name: "Simulated GPU 80GB",
			UtilizationPct: new(int(math.Round(100 * load))),
			MemoryUsedMB:   new(int(memory)), MemoryTotalMB: new(simulatedMemoryMB),
			TemperatureC: new(int(30 + 5*g.phase + 38*load)),
			PowerW:       new(g.watts), EnergyJ: new(math.Round(g.joules)),
			Throttle: &throttle, ECCErrors: new(0), MIG: new(false),
		}
	}
	return sample
}

func formatUUID(raw [16]byte) pool.UUID {
	return pool.UUID(fmt.Sprintf("GPU-%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]))
}
