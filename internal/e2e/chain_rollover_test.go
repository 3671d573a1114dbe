package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/slurmtest"
)

func shortHolders(lines ...string) Config {
	return Config{Slots: []Slot{{Name: "a", Lines: append(lines, `walltime = "1m"`, `drain_before = "30s"`)}}}
}

// crossRollovers runs a counter until it has been carried over so many rollovers.
// Meanwhile it only reads the work's own files.
func crossRollovers(p *Pool, rollovers int, onceRunning func()) {
	p.T.Helper()
	p.Bootstrap()
	p.Request("count", counter, "--grace", "10s")
	before := p.AwaitState("count", pool.Running)
	onceRunning()
	var attempts []string
	for n := range rollovers + 1 {
		attempts = p.AwaitLines("attempts", n+1)
	}
	p.checkCounts()

	p.Run("collect")
	after := p.AwaitState("count", pool.Running)
	if after.Owner != before.Owner || after.LeaseS != before.LeaseS || after.UsedS < before.UsedS+int64(10*rollovers) {
		p.T.Errorf("the lease was %s\nand is %s", Show(before), Show(after))
	}
	var jobs []pool.JobID
	for i, a := range after.Attempts[:rollovers+1] {
		if !strings.HasSuffix(attempts[i], " "+string(a.JobID)) || slices.Contains(jobs, a.JobID) {
			p.T.Errorf("attempt %q is recorded as %s", attempts[i], Show(a))
		}
		if jobs = append(jobs, a.JobID); i < rollovers && (a.EndReason == nil || *a.EndReason != pool.EndRollover) {
			p.T.Errorf("attempt %d did not end by a rollover: %s", i+1, Show(a))
		}
	}
}

func TestACountSurvivesTwoRollovers(t *testing.T) {
	t.Parallel()
	p := OnSlurm(t, shortHolders())
	p.Serve()
	crossRollovers(p, 2, func() {})
	events := p.Run("events", "--slot", "a", "--json")
	for _, code := range []pool.Code{pool.HolderSubmitted, pool.HolderAdmitted, pool.HolderEnded} {
		if n := strings.Count(events, `"`+string(code)+`"`); n < 2 {
			t.Errorf("%d events %s in\n%s", n, code, events)
		}
	}
}

func TestACountSurvivesTwoRolloversWithTheLoginHostDown(t *testing.T) {
	t.Parallel()
	c := shortHolders(`renewal = "independent-standby"`, `lead = "45s"`)
	c.Slurm = []string{"gpu_ceiling = 4"}
	p := On(t, slurmtest.Start(t, slurmtest.Options{Nodes: 2, GPUCeiling: 4}), c)
	crossRollovers(p, 2, p.Serve().Kill)
}

func TestAChainRollsOverWithoutAccounting(t *testing.T) {
	t.Parallel()
	p := On(t, slurmtest.Start(t, slurmtest.Options{Nodes: 1, NoAccounting: true, Conf: []string{"MinJobAge=2"}}), shortHolders())
	crossRollovers(p, 1, func() {})
	p.awaitChain("a", func(s api.Slot) bool { return s.State == pool.SlotActive && s.Current.Generation > 1 })
}

func TestALeaseResumesAfterItsNodeFails(t *testing.T) {
	t.Parallel()
	site := slurmtest.Start(t, slurmtest.Options{Nodes: 3, NoAccounting: true})
	p := On(t, site, Config{Slots: []Slot{{Name: "a", Nodes: 2}}})
	p.Serve()
	p.Bootstrap()
	p.Request("exp", `[ $POOL_LANE = 0 ] && echo "$POOL_ATTEMPT $POOL_JOB_ID" >> attempts; exec sleep 3600`)
	p.AwaitState("exp", pool.Running)
	_, next := p.awaitChain("a", nil)
	bad := p.Slot("a").Current.Nodes[1]

	p.admin("exclude", bad)
	if excluded := p.jobField(next, "%x"); excluded != bad {
		t.Errorf("NEXT excludes %q, want %s", excluded, bad)
	}
	site.FailNode(t, bad)
	if attempts := p.AwaitLines("attempts", 2); attempts[1] != "2 "+next {
		t.Errorf("attempts %q, want the second on job %s", attempts, next)
	}
	if lease := p.AwaitState("exp", pool.Running); *lease.Attempts[0].EndReason != pool.EndHolderLost {
		t.Errorf("the first attempt ended as %s", *lease.Attempts[0].EndReason)
	}
	_, third := p.awaitChain("a", func(s api.Slot) bool { return jobOf(s.Current) == next })
	if excluded := p.jobField(third, "%x"); excluded != bad {
		t.Errorf("the following holder excludes %q, want %s", excluded, bad)
	}
	p.admin("exclude", bad, "--undo")
	if excluded := p.jobField(third, "%x"); excluded != "" {
		t.Errorf("NEXT still excludes %q", excluded)
	}
	if code := p.Refusal("admin", "exclude", "node9").Code; code != pool.NodeNotInPartition {
		t.Errorf("an unknown node gives %s", code)
	}
}

func TestAnEarlyStandbyTakesNoLeaseAndSubmitsNothing(t *testing.T) {
	t.Parallel()
	lines := []string{`renewal = "independent-standby"`, `walltime = "12h"`}
	c := Config{Slurm: []string{"gpu_ceiling = 4"}, Slots: []Slot{{Name: "a", Lines: lines}, {Name: "b", Lines: lines}}}
	p := On(t, slurmtest.Start(t, slurmtest.Options{Nodes: 2, GPUCeiling: 4}), c)
	p.Serve()
	p.Bootstrap("a") // with b not held, a's NEXT finds room
	slot := p.AwaitSlot("a", "with a standby", func(s api.Slot) bool { return s.Standby == 2 && s.Spare == 2 })
	current, standby := jobOf(slot.Current), jobOf(slot.Next)

	p.Request("first", `echo $POOL_JOB_ID >> jobs; exec sleep 3600`)
	p.Request("second", `echo $POOL_JOB_ID >> jobs`)
	p.AwaitState("first", pool.Running)
	p.Run("admin", "bootstrap", "--slot", "b", "--apply")
	if alarm := p.awaitAlarm(pool.StandbyBlocksSlot); string(alarm.Job) != standby || alarm.Value != "b" {
		t.Errorf("the alarm is %s", Show(alarm))
	}
	if state, jobs := p.Info("second").State, p.Lines("jobs"); state != pool.Queued || !slices.Equal(jobs, []string{current}) || p.generations("a") != 2 {
		t.Errorf("the second request is %s, work ran on %v, and slot a has %d generations", state, jobs, p.generations("a"))
	}

	// The alarm's own next step leads to both slots held, each with a NEXT at the ceiling.
	p.Site.Run(t, "scancel", standby)
	p.awaitChain("b", nil)
	_, next := p.awaitChain("a", func(s api.Slot) bool {
		return s.Next.Waiting != nil && s.Next.Waiting.Code == pool.WaitsForCeiling && s.Next.GatheringAge != nil && *s.Next.GatheringAge
	})

	const times = "%i %V"
	was := p.jobField(next, times)
	p.admin("maximize-pending", "--slot", "a", "--job", next)
	if is, limit := p.jobField(next, times), p.jobField(next, "%l"); is != was || limit != "1-00:00:00" {
		t.Errorf("NEXT was %q, and is %q with the limit %s", was, is, limit)
	}
	if code := p.Refusal("admin", "maximize-pending", "--slot", "a", "--walltime", "2d", "--apply").Code; code != pool.OverSiteWalltime {
		t.Errorf("a limit above the QOS's gives %s", code)
	}
	preview := JSON[api.Procedure](p, "admin", "replace-next", "--slot", "a", "--current", current, "--next", next, "--runtime", p.newRuntime(c, 1))
	if !hasNote(preview.Plan, pool.WillLoseAge) || preview.Applied || p.jobField(next, "%T") != "PENDING" {
		t.Errorf("the preview is %s", Show(preview))
	}
}

func TestStandbyIsRefusedWhereNoCeilingIsEnforced(t *testing.T) {
	t.Parallel()
	p := OnSlurm(t, Config{Slurm: []string{"gpu_ceiling = 2"}, Slots: []Slot{{Name: "a", Lines: []string{`renewal = "independent-standby"`}}}})
	if code := p.Refusal("admin", "bootstrap", "--slot", "a", "--apply").Code; code != pool.CeilingNotEnforced || p.generations("a") != 0 {
		t.Errorf("got %s, and %d generations", code, p.generations("a"))
	}
}

func TestALeadDoesNotOutlastALostHolder(t *testing.T) {
	t.Parallel()
	c := Config{Slurm: []string{"gpu_ceiling = 4"}, Slots: []Slot{{Name: "a", Lines: []string{`renewal = "independent-standby"`, `lead = "2h"`}}}}
	p := On(t, slurmtest.Start(t, slurmtest.Options{Nodes: 1, GPUCeiling: 4}), c)
	p.Serve()
	p.Bootstrap()
	_, next := p.awaitChain("a", func(s api.Slot) bool { return s.Next.Waiting != nil && s.Next.Waiting.Code == pool.WaitsForBegin })
	p.signalAgents(syscall.SIGKILL)
	p.awaitChain("a", func(s api.Slot) bool { return jobOf(s.Current) == next })
}
