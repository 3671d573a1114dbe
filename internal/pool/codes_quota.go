package pool

// Refusals of a change to subpools.
const (
	SubpoolExists      Code = "subpool_exists"
	TooManySubpools    Code = "too_many_subpools"
	UnknownGPUType     Code = "unknown_gpu_type"
	MaxBelowMin        Code = "max_below_min"
	NotWholeSteps      Code = "not_whole_steps"
	DevelopmentBorrows Code = "development_cannot_borrow"
	MinimumsExceedPool Code = "minimums_exceed_pool"
	NotWholeNodes      Code = "not_whole_nodes"
	NothingToBind      Code = "nothing_to_bind"
	WordMissing        Code = "confirmation_needed"
	SharingChanged     Code = "subpool_plan_changed"
	StopsWork          Code = "change_stops_work"
	SubpoolUnbound     Code = "subpool_not_bound"
	UnknownNode        Code = "unknown_node"
	NodesOfTwoOwners   Code = "nodes_of_two_owners"
	NodeNotSteady      Code = "node_not_steady"
	NodeInFlux         Code = "node_in_flux"
	NodesDiffer        Code = "nodes_differ"
	DriversDiffer      Code = "drivers_differ"
	NodesSplitGroups   Code = "nodes_split_groups"
)

// The steps of a change to subpools, which are also its events.
const (
	SubpoolCreate   Code = "subpool_create"
	SubpoolScale    Code = "subpool_scale"
	SubpoolSetTypes Code = "subpool_set_types"
	SubpoolBind     Code = "subpool_bind"
	SubpoolUnbind   Code = "subpool_unbind"
	SubpoolDelete   Code = "subpool_delete"
	SubpoolGetNodes Code = "subpool_gains_nodes"
	SubpoolPutNodes Code = "subpool_loses_nodes"
)

// What a change to subpools does to requests.
const (
	EffectDrains    Code = "effect_drains"
	EffectFinishes  Code = "effect_left_to_finish"
	EffectEnds      Code = "effect_ends"
	EffectBorrows   Code = "effect_becomes_borrower"
	EffectStranded  Code = "effect_cannot_run"
	EffectStarts    Code = "effect_starts"
	EffectPreempted Code = "effect_preempted"
	EffectMore      Code = "effect_more"
)

// Why a change to subpools takes a lease back, and why that may fail.
const (
	DrainedForQuota   Code = "drained_for_quota"
	DrainedForBinding Code = "drained_for_binding"
	TypeWithdrawn     Code = "type_withdrawn"
	SubpoolGone       Code = "subpool_gone"
	DrainOverdue      Code = "drain_overdue"
)
