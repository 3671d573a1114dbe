package api

import (
	"net/http"

	"github.com/poolweb/poolweb/internal/pool"
)

// The endpoints of subpools. Each change is a preview unless it says apply.
var (
	ListSubpools  = Endpoint[None, Sharing]{http.MethodGet, "/api/v1/subpools", Read, "The subpools, their use, and whose each node is"}
	CreateSubpool = Endpoint[NewSubpool, SubpoolChange]{http.MethodPost, "/api/v1/subpools", Operate, "Add a subpool"}
	ScaleSubpool  = Endpoint[Scaling, SubpoolChange]{http.MethodPost, "/api/v1/subpools/{name}/scale", Operate, "Change a subpool's quota"}
	SetTypes      = Endpoint[Typing, SubpoolChange]{http.MethodPost, "/api/v1/subpools/{name}/set-types", Operate, "Change a subpool's job types, and end its work of any other"}
	BindSubpool   = Endpoint[Binding, SubpoolChange]{http.MethodPost, "/api/v1/subpools/{name}/bind", Operate, "Give a subpool nodes of its own for its minimum"}
	UnbindSubpool = Endpoint[Confirmed, SubpoolChange]{http.MethodPost, "/api/v1/subpools/{name}/unbind", Operate, "Turn node binding off; confirm is YES"}
	DeleteSubpool = Endpoint[Confirmed, SubpoolChange]{http.MethodPost, "/api/v1/subpools/{name}/delete", Operate, "Delete a subpool and end its work; confirm is DELETE"}
	Rebind        = Endpoint[Rebinding, SubpoolChange]{http.MethodPost, "/api/v1/nodes/rebind", Operate, "Move nodes, and their quota, between the pool and bound subpools"}
)

// Sharing is how the pool is divided.
type Sharing struct {
	Subpools []Subpool      `json:"subpools"`
	Totals   []GPUTotal     `json:"totals" doc:"By GPU type."`
	Nodes    []NodeShare    `json:"nodes"`
	JobTypes []pool.JobType `json:"job_types" doc:"That the pool allows."`
}

// GPUTotal is the pool's GPUs of one type.
type GPUTotal struct {
	GPUType  string `json:"gpu_type"`
	GPUs     int    `json:"gpus"`
	Reserved int    `json:"reserved" doc:"By the subpools' minimums."`
	Used     int    `json:"used" doc:"By leases of no subpool."`
}

// Subpool is a quota and its use, in GPUs.
type Subpool struct {
	Name        pool.SubpoolName `json:"name"`
	Description string           `json:"description"`
	Types       []pool.JobType   `json:"types"`
	GPUType     string           `json:"gpu_type"`
	Step        int              `json:"step"`
	Min         int              `json:"min"`
	Max         int              `json:"max"`
	Used        int              `json:"used"`
	Borrowed    int              `json:"borrowed" doc:"Of used, above the minimum."`
	Queued      int              `json:"queued" doc:"Requests."`
	Bound       bool             `json:"bound"`
	Nodes       []NodeShare      `json:"nodes" doc:"Its bound nodes, and any other that its work has to leave."`
	Leases      []SubpoolLease   `json:"leases"`
}

// SubpoolLease is one lease of a subpool.
type SubpoolLease struct {
	Request  pool.Key          `json:"id"`
	Owner    pool.Owner        `json:"owner"`
	State    pool.RequestState `json:"state"`
	GPUs     int               `json:"gpus"`
	Borrower bool              `json:"borrower" doc:"It may be preempted."`
}

// NodeShare is one node, whose it is, and its drain state.
type NodeShare struct {
	pool.NodeRef
	Host    *string           `json:"host"`
	Driver  *string           `json:"driver"`
	GPUs    int               `json:"gpus"`
	Subpool *pool.SubpoolName `json:"subpool" doc:"Null for the pool's."`
	State   pool.DrainState   `json:"state" doc:"steady, occupied, draining or failed."`
	Leaving []pool.Key        `json:"leaving" doc:"The leases that keep it from being steady."`
	Cause   *Note             `json:"cause" doc:"Why the drain failed."`
}

// SubpoolChange is the preview of a change, or what was done.
type SubpoolChange struct {
	Procedure
	Stops []pool.Key `json:"stops" doc:"The requests that it ends, drains or has preempted."`
}

// NewSubpool is the input of CreateSubpool.
type NewSubpool struct {
	Name        pool.SubpoolName `json:"name"`
	Description string           `json:"description,omitzero"`
	Types       []pool.JobType   `json:"types,omitempty" doc:"Default: training."`
	GPUType     string           `json:"gpu_type,omitzero" doc:"Needed if the slots differ in it."`
	Step        *int             `json:"step,omitempty" doc:"GPUs; default 1."`
	Min         *int             `json:"min"`
	Max         *int             `json:"max"`
	Consent
}

// SubpoolTarget names the subpool in a path.
type SubpoolTarget struct {
	Name pool.SubpoolName `json:"-" path:"name"`
}

// Scaling is the input of ScaleSubpool.
type Scaling struct {
	SubpoolTarget
	Min   *int `json:"min,omitempty"`
	Max   *int `json:"max,omitempty"`
	Drain bool `json:"drain,omitzero" doc:"Requeue the work that no longer fits, instead of letting it finish."`
	Consent
}

// Typing is the input of SetTypes.
type Typing struct {
	SubpoolTarget
	Types []pool.JobType `json:"types"`
	Consent
}

// Binding is the input of BindSubpool.
type Binding struct {
	SubpoolTarget
	Drain bool `json:"drain,omitzero" doc:"Requeue the work on the wrong nodes, instead of letting it finish."`
	Consent
}

// Confirmed is the input of a change that takes a word to apply.
type Confirmed struct {
	SubpoolTarget
	Confirm string `json:"confirm,omitzero"`
	Consent
}

// Rebinding is the input of Rebind.
type Rebinding struct {
	Nodes []string         `json:"nodes" doc:"Each SLOT:LANE or a host, all of one subpool or all of the pool."`
	To    pool.SubpoolName `json:"to,omitzero" doc:"Leave it out for the pool."`
	Drain bool             `json:"drain,omitzero"`
	Consent
}
