package pool

// Why a chain stopped.
const (
	StopRetired    Code = "slot_retired"
	StopIdle       Code = "slot_released_idle"
	StopUntil      Code = "slot_until_reached"
	StopBudget     Code = "slot_budget_spent"
	StopNoRenewal  Code = "slot_not_renewed"
	StopNeverBegan Code = "slot_never_began"
)

// Why a generation is void, or a holder waits or exits.
const (
	VoidRefused       Code = "void_refused"
	VoidUnsent        Code = "void_unsent"
	VoidAbsent        Code = "void_absent"
	VoidSuperseded    Code = "void_superseded"
	VoidStopped       Code = "void_stopped"
	VoidEnded         Code = "void_ended"
	Misapplied        Code = "holder_misapplied"
	FailedEarly       Code = "holder_failed_early"
	WaitsOnStandby    Code = "holder_on_standby"
	HolderNotExpected Code = "holder_not_expected"
)

// What keeps a holder from being submitted.
const (
	ChainMoved         Code = "chain_moved"
	SlotNotInRuntime   Code = "slot_not_in_runtime"
	OverSiteCeiling    Code = "slot_over_site_ceiling"
	OverSiteWalltime   Code = "slot_over_site_walltime"
	CeilingNotEnforced Code = "standby_ceiling_not_enforced"
	CeilingHigher      Code = "standby_ceiling_higher"
	CeilingNotFilled   Code = "standby_ceiling_not_filled"
	NoSuitableNode     Code = "slot_has_no_node"
	BackingOff         Code = "chain_backing_off"
	SiblingsFirst      Code = "chain_siblings_first"
	VoidJobLingers     Code = "void_job_lingers"
	CancellerUnknown   Code = "canceller_unknown"
)

// What happened to a chain.
const (
	HolderSubmitted  Code = "holder_submitted"
	SbatchWarned     Code = "sbatch_warned"
	HolderAdmitted   Code = "holder_admitted"
	HolderEnded      Code = "holder_ended"
	GapClosed        Code = "gap_closed"
	VoidJobCancelled Code = "void_job_cancelled"
	NextHastened     Code = "next_hastened"
)

// The alarms of a chain.
const (
	MissingNext       Code = "missing_next"
	SlotInGap         Code = "gap"
	LostAllocation    Code = "lost_allocation"
	HolderStuck       Code = "holder_stuck"
	ShortTimeLimit    Code = "short_time_limit"
	UnresolvedIntent  Code = "unresolved_intent"
	UnknownJob        Code = "unknown_job"
	NextNeverStarts   Code = "next_never_starts"
	DependencyLost    Code = "next_dependency_lost"
	StandbyBlocksSlot Code = "standby_blocks_slot"
	UpgradeBlocked    Code = "upgrade_blocked"
	ChainPaused       Code = "chain_paused"
	ChainHalted       Code = "chain_halted"
	CancelledByOther  Code = "cancelled_by_other_user"
)

// Why NEXT waits; Value is Slurm's own word.
const (
	WaitsForCurrent     Code = "waits_for_current"
	WaitsForCeiling     Code = "waits_for_ceiling"
	WaitsForPriority    Code = "waits_for_priority"
	WaitsForNodes       Code = "waits_for_nodes"
	WaitsForBegin       Code = "waits_for_lead"
	WaitsForMaintenance Code = "waits_for_maintenance"
	WaitsForSlurm       Code = "waits_for_slurm"
	WaitsOnHold         Code = "waits_on_hold"
	WaitsOverLimit      Code = "waits_over_limit"
	WaitsInVain         Code = "waits_in_vain"
	WaitsOtherwise      Code = "waits_otherwise"
	UpgradeChainChanged Code = "upgrade_chain_changed"
	UpgradeJobEnded     Code = "upgrade_job_ended"
	UpgradeNextStarted  Code = "upgrade_next_started"
)
