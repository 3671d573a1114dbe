package local

import (
	"slices"
	"strings"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// dependency is the job's, in Slurm's words.
func dependency(spec pool.JobSpec) string {
	var parts []string
	if spec.AfterAny != "" {
		parts = append(parts, "afterany:"+string(spec.AfterAny)+"(unfulfilled)")
	}
	if spec.Singleton {
		parts = append(parts, "singleton(unfulfilled)")
	}
	return strings.Join(parts, ",")
}

func (r *record) begin() time.Time { return r.Job.SubmitTime.Add(r.Spec.BeginIn) }

// wait brings a pending job's reason and times up to date, as Slurm would word
// them, and reports whether it must go on waiting.
func (r *record) wait(all []*record) bool {
	job := &r.Job
	follows, gpus, devices := false, job.GPUs, job.GPUs
	for _, other := range all {
		if other.Job.ID == job.ID || other.Job.State.Ended() {
			continue
		}
		namesake := other.Job.Name == job.Name && (other.holding() || serial(other.Job.ID) < serial(job.ID))
		follows = follows || other.Job.ID == r.Spec.AfterAny || r.Spec.Singleton && namesake
		if other.holding() {
			gpus, devices = gpus+other.Job.GPUs, devices+len(other.Devices)
		}
	}
	if follows {
		job.Reason = "Dependency"
		return true
	}
	job.Dependency = ""
	if now().Before(r.begin()) {
		job.Reason, job.StartTime = "BeginTime", r.begin()
		return true
	}
	job.Reason, job.StartTime = "", time.Time{}
	if job.EligibleTime.IsZero() {
		job.EligibleTime, job.AccrueTime = now(), now()
	}
	switch {
	case r.Site.GPUCeiling > 0 && gpus > r.Site.GPUCeiling:
		job.Reason = "QOSMaxGRESPerUser"
	case !r.Site.hasDevices(devices):
		job.Reason = "Resources"
	}
	return job.Reason != ""
}

// allocate gives the job the first nodes and real GPUs that no other holds.
func (r *record) allocate(all []*record) {
	job := &r.Job
	nodes, devices := slices.Clone(job.Excluded), []int{}
	for _, other := range all {
		if other.holding() {
			nodes, devices = append(nodes, other.Job.Nodes...), append(devices, other.Devices...)
		}
	}
	for i := 0; len(job.Nodes) < job.NodeCount; i++ {
		if !slices.Contains(nodes, nodeName(i)) {
			job.Nodes = append(job.Nodes, nodeName(i))
		}
	}
	for i := 0; r.Site.RealGPUs && len(r.Devices) < job.GPUs; i++ {
		if !slices.Contains(devices, i) {
			r.Devices = append(r.Devices, i)
		}
	}
	job.State, job.StartTime = pool.JobRunning, now()
	if job.TimeLimit > 0 {
		job.EndTime = job.StartTime.Add(job.TimeLimit)
	}
}
