package pool

// Why an agent has not launched what was ordered.
const (
	AwaitingSample         Code = "awaiting_sample"
	AwaitingKeeper         Code = "awaiting_keeper"
	GPUStillInUse          Code = "gpu_still_in_use"
	TooNearRollover        Code = "too_near_rollover"
	HolderInDoubt          Code = "holder_in_doubt"
	PlacementOutsideHolder Code = "placement_outside_holder"
	EarlierStepsLive       Code = "earlier_steps_live"
	RunsOnOtherHolder      Code = "runs_on_other_holder"
	RecordHidden           Code = "record_not_visible"
)

// Why an agent drains work with no order, or finds it failed.
const (
	DrainForRollover Code = "rollover"
	HolderEnding     Code = "holder_ending"
	AgentStopped     Code = "agent_stopped"
	PeerLaneFailed   Code = "peer_lane_failed"
	LaneVanished     Code = "lane_vanished"
	StepNotStarted   Code = "step_not_started"
)

// An agent's own failures, and its warnings to a lease's owner.
const (
	AlreadyServed   Code = "already_served"
	ProbeLost       Code = "probe_lost"
	LeasedGPUsIdle  Code = "leased_gpus_idle"
	LaneBehindPeers Code = "lane_behind_peers"
)
