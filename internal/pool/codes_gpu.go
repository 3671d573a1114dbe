package pool

// Why a GPU is kept from new leases.
const (
	GPULost          Code = "gpu_lost"
	GPUFatalXID      Code = "gpu_fatal_xid"
	GPUStrayProcess  Code = "gpu_stray_process"
	GPUMemoryHeld    Code = "gpu_memory_held"
	GPUMemoryUnknown Code = "gpu_memory_unknown"
	GPUUsersUnknown  Code = "gpu_processes_unknown"
	GPUPartitioned   Code = "gpu_partitioned"
)

// Why GPUs could not be read, or picked.
const (
	GPUNoNVML       Code = "gpu_nvml_failed"
	GPUNoSMI        Code = "gpu_nvidia_smi_failed"
	GPUNoSource     Code = "gpu_none_readable"
	GPUDriverHung   Code = "gpu_driver_hung"
	GPUOneLost      Code = "gpu_one_lost"
	GPUsNotAssigned Code = "gpus_not_assigned"
	GPUTooFewFree   Code = "gpu_too_few_free"
	GPUNotFound     Code = "gpu_not_found"
)

// Why a GPU could not be kept warm.
const (
	KeeperNeedsCgo  Code = "keeper_needs_cgo"
	KeeperNoLibrary Code = "keeper_no_library"
	KeeperNotSeen   Code = "keeper_gpu_not_visible"
	KeeperFailed    Code = "keeper_failed"
	KeeperStuck     Code = "keeper_stuck"
)

// Why a question about usage or history is refused.
const (
	DaysReversed     Code = "days_reversed"
	HistoryOfNothing Code = "history_of_nothing"
)
