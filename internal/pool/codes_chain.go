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

// Checks of a procedure that pass.
const (
	RuntimeSound      Code = "runtime_sound"
	JobNameFree       Code = "job_name_free"
	WithinLimits      Code = "within_site_limits"
	CeilingEnforced   Code = "ceiling_enforced"
	ChainRunning      Code = "chain_running"
	ChainIsOver       Code = "chain_has_no_holder"
	HasNoNext         Code = "current_has_no_next"
	IsTheCurrent      Code = "is_current"
	IsTheNext         Code = "is_next"
	IsAHolder         Code = "is_holder"
	ReplacedAlready   Code = "replaced_already"
	OnRuntimeAlready  Code = "on_runtime_already"
	NotPaused         Code = "chain_not_paused"
	RecoverySkips     Code = "recovery_skips"
	NothingUnresolved Code = "nothing_unresolved"
	IntentRecorded    Code = "intent_recorded"
	SbatchNotCalled   Code = "sbatch_not_called"
	TokenFound        Code = "token_found"
	TokenAbsent       Code = "token_absent"
	LimitIsLongest    Code = "limit_is_longest"
	NoMaintenance     Code = "no_maintenance_in_way"
	MaintenanceAhead  Code = "maintenance_ahead"
	NodeCanBeSpared   Code = "node_can_be_spared"
	NodeStillHeld     Code = "node_still_held"
	JobIsOurs         Code = "job_is_the_accounts"
	AdoptedAlready    Code = "adopted_already"
	LeaseWillWait     Code = "lease_will_wait"
)

// Checks of a procedure that fail, and its errors.
const (
	PreviewStale        Code = "preview_stale"
	RuntimeOtherBackend Code = "runtime_other_backend"
	NeverBootstrapped   Code = "never_bootstrapped"
	NotTheCurrent       Code = "not_current"
	NotTheNext          Code = "not_next"
	NoPendingHolder     Code = "no_pending_holder"
	NextNotPending      Code = "next_not_pending"
	NotAHolder          Code = "not_a_holder"
	ReplacementVoid     Code = "replacement_void"
	MaintenanceTooNear  Code = "maintenance_too_near"
	UpdateNotApplied    Code = "update_not_applied"
	UpdateMovedJob      Code = "update_moved_job"
	NodeNotInPartition  Code = "node_not_in_partition"
	TooFewNodesLeft     Code = "too_few_nodes_left"
	JobNotLive          Code = "job_not_live"
	JobHasSlot          Code = "job_has_slot"
	JobOtherSize        Code = "job_other_size"
	NativeChainLive     Code = "native_chain_live"
	AfterNeeded         Code = "bootstrap_needs_after"
	NotAdopted          Code = "job_not_adopted"
)

// The steps of a plan.
const (
	WillFreeze       Code = "will_freeze"
	WillSubmit       Code = "will_submit"
	WillFollow       Code = "will_follow"
	WillBeginIn      Code = "will_begin_in"
	WillFinish       Code = "will_finish"
	WillHasten       Code = "will_hasten"
	WillWithdraw     Code = "will_withdraw"
	WillCancel       Code = "will_cancel"
	WillLoseAge      Code = "will_lose_age"
	WillLoseNoAge    Code = "will_lose_no_age"
	WillStage        Code = "will_stage"
	WillUnstage      Code = "will_unstage"
	WillPause        Code = "will_pause"
	WillResume       Code = "will_resume"
	WillKeepJob      Code = "will_keep_job"
	WillVoid         Code = "will_void"
	WillAwaitSettle  Code = "will_await_settle"
	WillSetLimit     Code = "will_set_limit"
	WillExclude      Code = "will_exclude"
	WillReadmit      Code = "will_readmit"
	WillSetExcluded  Code = "will_set_excluded"
	WillAdopt        Code = "will_adopt"
	WillServeLegacy  Code = "will_serve_legacy"
	WillStop         Code = "will_stop"
	WillDrainNow     Code = "will_drain_now"
	WillRunOut       Code = "will_run_out"
	WillReleaseLease Code = "will_release_lease"
)

// What a procedure did.
const (
	ProcedureBegun  Code = "procedure_begun"
	RecoveryPaused  Code = "recovery_paused"
	RecoveryResumed Code = "recovery_resumed"
	UpgradeStaged   Code = "upgrade_staged"
	UpgradeDropped  Code = "upgrade_dropped"
	UpgradeFired    Code = "upgrade_fired"
	LimitSet        Code = "time_limit_set"
	NodeExcluded    Code = "node_excluded"
	NodeReadmitted  Code = "node_readmitted"
	ExcludedSet     Code = "job_exclusion_set"
	JobAdopted      Code = "job_adopted"
	ServingLegacy   Code = "serving_legacy"
	LeaseRetired    Code = "lease_retired"
)
