package pool

// Why a GPU is kept from new leases.
const (
	GPULost          Code = "gpu_lost"
	GPUFatalXID      Code = "gpu_fatal_xid"
	GPUStrayProcess  Code = "gpu_stray_process"
	GPUMemoryHeld    Code = "gpu_memory_held"
	GPUMemoryUnknown Code = "gpu_memory_unknown"
	GPUPartitioned   Code = "gpu_partitioned"
)
