package pool

// Why a request waits.
const (
	WaitBegin      Code = "begin_time"
	WaitDeadline   Code = "deadline_too_near"
	WaitArrayLimit Code = "array_limit"
	WaitRollover   Code = "rollover_near"
	WaitQuota      Code = "quota_reached"
	WaitUnreserved Code = "unreserved_share_used"
	WaitResource   Code = "resource_in_use"
	WaitBehind     Code = "behind_in_queue"
	WaitForNodes   Code = "waiting_for_nodes"
	WaitUnusable   Code = "too_few_usable_nodes"
	WaitPreempting Code = "preempting"
	WaitMinRuntime Code = "borrowers_min_runtime"
	WaitClearing   Code = "gpus_clearing"
)

// Why a lease is preempted.
const (
	PreemptedBySubpool Code = "preempted_for_subpool"
	PreemptedByPool    Code = "preempted_for_pool"
)

// Why one node does not fit.
const (
	NodeNoSample       Code = "node_no_sample"
	NodeBoundElsewhere Code = "node_bound_elsewhere"
	NodeNotBound       Code = "node_not_bound"
	NodeGPUUnhealthy   Code = "node_gpu_unhealthy"
	NodeGPUsBusy       Code = "node_gpus_busy"
	NodeShortOf        Code = "node_short_of"
	NodeReserved       Code = "node_reserved"
)

// Why a request could never run, or a lease cannot be renewed.
const (
	LargerThanSlot     Code = "larger_than_slot"
	LargerThanNode     Code = "larger_than_node"
	LargerThanQuota    Code = "larger_than_quota"
	LargerThanBinding  Code = "larger_than_binding"
	LargerThanShare    Code = "larger_than_unreserved_share"
	LargerThanResource Code = "larger_than_resource"
	UnknownResource    Code = "unknown_resource"
	UnknownSubpool     Code = "unknown_subpool"
	TypeNotInPool      Code = "type_not_in_pool"
	TypeNotInSubpool   Code = "type_not_in_subpool"
	WrongGPUType       Code = "wrong_gpu_type"
	RenewPastHead      Code = "renewal_delays_head"
)

// The steps of a trace.
const (
	TraceClaim      Code = "trace_picked_claim"
	TraceGuaranteed Code = "trace_picked_guaranteed"
	TraceInOrder    Code = "trace_picked_in_order"
	TraceCandidate  Code = "trace_candidate"
	TraceNodeFits   Code = "trace_node_fits"
	TraceQuota      Code = "trace_quota"
	TraceResource   Code = "trace_resource"
	TraceCached     Code = "trace_cached"
	TraceAllocated  Code = "trace_allocated"
	TraceBackfilled Code = "trace_backfilled"
	TraceReserved   Code = "trace_reserved"
	TraceVictim     Code = "trace_victim"
)
