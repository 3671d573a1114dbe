package sched

import (
	"maps"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestPlacesOnTheFullestNodesThatFit(t *testing.T) {
	b := newBed()
	b.slot("a", 4, 4)
	b.ask("one", 1)
	b.ask("seven", 7)
	b.ask("two", 2)
	b.ask("all", 0)
	b.want(t, "one seven two")
	b.wantPlace(t, "one", "a 0 [0]")
	b.wantPlace(t, "seven", "a 0 [1 2 3] 1 [0 1 2 3]")
	b.wantPlace(t, "two", "a 2 [0 1]")
	if got, want := b.get("two").Placement.Lanes[0].Resources, (pool.Resources{pool.CPUs: 16, pool.MemMB: 2000}); !maps.Equal(got, want) {
		t.Errorf("two GPUs reserve %v, want their share, %v", got, want)
	}
	if nodes := b.wantReason(t, "all", pool.WaitForNodes).Nodes; len(nodes) != 3 || nodes[2].Code != pool.NodeGPUsBusy || nodes[2].Count != 2 {
		t.Errorf("verdicts: %+v", nodes)
	}
}

func TestPriorityThenAge(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 2)
	b.ask("old", 2)
	b.ask("young", 2)
	b.ask("urgent", 2, priority(1))
	for _, id := range []string{"urgent", "old", "young"} {
		b.want(t, id)
		b.exit(id)
	}
}

func TestEitherSlot(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 2)
	b.slot("b", 1, 4)
	b.ask("first", 0, on("a", "b"))
	b.ask("second", 0, on("a", "b"))
	b.want(t, "first second")
	b.wantPlace(t, "second", "b 0 [0 1 2 3]")
}

func TestEachSlotHasItsOwnHead(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 2)
	b.slot("b", 1, 2)
	b.ask("on-a", 1)
	b.ask("on-b", 1, on("b"))
	b.ask("all-a", 2)
	b.ask("all-b", 2, on("b"))
	b.ask("long", 1, on("b"), lasting(2*time.Hour))
	b.want(t, "on-a on-b")
}

func TestResourcesShareOneModel(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	b.ask("hungry", 1, using(pool.Resources{pool.MemMB: 7500}))
	b.ask("plain", 1)
	b.ask("lean", 1, using(pool.Resources{pool.MemMB: 100, "licence": 2}), lasting(time.Minute))
	b.ask("licensed", 1, using(pool.Resources{pool.MemMB: 100, "licence": 1}))
	b.want(t, "hungry lean")
	if v := b.wantReason(t, "plain", pool.WaitForNodes).Nodes[0]; v.Code != pool.NodeShortOf || v.Value != "mem_mb" || v.Count != 400 {
		t.Errorf("verdict: %+v", v)
	}
	b.wantReason(t, "licensed", pool.WaitResource)
	b.exit("lean")
	b.want(t, "licensed")
}

func TestSmallRequestsDoNotStarveOneThatWaitsForALicence(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	one := using(pool.Resources{"licence": 1})
	b.ask("running", 1, one)
	b.ask("both", 1, using(pool.Resources{"licence": 2}))
	b.ask("long", 1, one, lasting(2*time.Hour))
	b.ask("unlicensed", 7, lasting(9*time.Hour))
	b.want(t, "running unlicensed")
}

func TestALicencedSweepDoesNotLeaveTheNextUnprotected(t *testing.T) {
	b := newBed()
	b.slot("a", 2, 4)
	b.ask("sweep", 1, using(pool.Resources{"licence": 1}), array("0-9", 0))
	b.ask("all", 0)
	b.ask("long", 4, lasting(2*time.Hour))
	b.want(t, "sweep[0] sweep[1]")
}

func TestUnhealthyGPUsAreNotOffered(t *testing.T) {
	b := newBed()
	seen := b.slot("a", 3, 2)
	seen.Nodes[0].GPUs[0].Fault = pool.Note{Code: pool.GPULost, Args: pool.Args{GPU: "GPU-0"}}
	seen.Nodes[1].Error = pool.Note{Code: pool.Failed}
	seen.Nodes[2].GPUs[0].Role = pool.RoleUnknown
	b.ask("all", 0)
	b.ask("small", 1, array("0-2", 0))
	b.want(t, "small[0] small[1]")
	b.wantPlace(t, "small[0]", "a 0 [1]")
	b.wantPlace(t, "small[1]", "a 2 [1]")
	nodes := b.wantReason(t, "all", pool.WaitUnusable).Nodes
	if nodes[0].Code != pool.NodeGPUUnhealthy || nodes[0].GPU != "GPU-0" || nodes[1].Code != pool.NodeNoSample {
		t.Errorf("verdicts: %+v", nodes)
	}
}

func TestANewHoldersFirstNodeIsKeptForTheHead(t *testing.T) {
	b := newBed()
	seen := b.slot("a", 2, 2)
	seen.Uptime, seen.Nodes[1].GPUs = time.Second, nil
	b.ask("all", 0)
	b.ask("small", 1)
	b.want(t, "")
}

func TestWaitingAndHeldLeasesKeepTheirPlaces(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 2)
	b.ask("x", 1, array("0-2", 0))
	b.want(t, "x[0] x[1]")
	b.get("x[0]").State, b.get("x[1]").State = pool.Waiting, pool.Held
	b.want(t, "")
}

func TestGates(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	b.slot("late", 1, 8).RolloverIn = 5 * time.Second
	b.slot("soon", 1, 8).RolloverIn = time.Minute
	b.cfg.Slots["none"] = pool.SlotConfig{Nodes: 1, GPUsPerNode: 8}
	begin := b.now.Add(time.Hour)
	b.ask("after", 8)
	b.get("after").Blocked = pool.Note{Code: pool.DependencyPending}
	b.ask("early", 8, func(s *pool.Spec) { s.Begin = begin })
	b.ask("hurried", 8, graced(time.Minute), func(s *pool.Spec) { s.Deadline = b.now.Add(time.Minute) })
	b.ask("rolling", 1, on("late"))
	b.ask("slow-drain", 1, on("soon"), graced(6*time.Minute))
	b.ask("homeless", 1, on("none"))
	b.ask("sweep", 1, array("0-3", 2))
	if plan := b.want(t, "sweep[0] sweep[1]"); !plan.Wake.Equal(begin) {
		t.Errorf("wakes at %v, want %v", plan.Wake, begin)
	}
	for id, code := range map[string]pool.Code{
		"after": pool.DependencyPending, "early": pool.WaitBegin, "hurried": pool.WaitDeadline, "rolling": pool.WaitRollover,
		"slow-drain": pool.WaitRollover, "homeless": pool.NoHolder, "sweep[2]": pool.WaitArrayLimit,
	} {
		b.wantReason(t, id, code)
	}
}

func TestBackfillNeverDelaysTheHead(t *testing.T) {
	b := newBed()
	b.slot("a", 2, 4)
	b.ask("running", 3)
	b.ask("head", 0)
	b.ask("too-long", 1)
	b.ask("slow-drain", 1, lasting(59*time.Minute), graced(2*time.Minute))
	b.ask("retries", 1, lasting(59*time.Minute), func(s *pool.Spec) { s.Retries = 9 })
	b.ask("short", 1, lasting(30*time.Minute), graced(time.Minute))
	b.want(t, "running short")
	b.wantReason(t, "too-long", pool.WaitBehind)

	short := b.get("short")
	if short.BackfillFor.ID != "head" {
		t.Fatalf("backfilled for %q", short.BackfillFor)
	}
	if err := MayRenew(b.cfg, b.st, b.now, short, b.now.Add(59*time.Minute)); err != nil {
		t.Errorf("a renewal within the reservation: %v", err)
	}
	err := MayRenew(b.cfg, b.st, b.now, short, b.now.Add(time.Hour))
	if !pool.HasCode(err, pool.RenewPastHead) || pool.AsError(err).Count != 59 {
		t.Errorf("a renewal past the reservation: %v", err)
	}
	b.exit("head")
	if err := MayRenew(b.cfg, b.st, b.now, short, b.now.Add(9*time.Hour)); err != nil {
		t.Errorf("a renewal once the head is gone: %v", err)
	}
}

func TestRoomThatTheHeadLeavesOverIsNotBackfill(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	b.ask("running", 5)
	b.ask("head", 6)
	b.ask("long", 1, lasting(9*time.Hour), array("0-2", 0))
	b.want(t, "running long[0] long[1]")
	if until := b.get("long[1]").BackfillUntil; !until.IsZero() {
		t.Errorf("it must be gone by %v", until)
	}
}

func TestOneGrantRewritesFewReasons(t *testing.T) {
	for name, tweaks := range map[string][]tweak{
		"plain": {array("0-9999", 0)}, "limit": {array("0-9999", 8)}, "quota": {array("0-9999", 0), in("s")},
		"licence": {array("0-9999", 0), using(pool.Resources{"licence": 1})},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed()
			seen := b.slot("a", 4, 8)
			b.subpool("s", 8, 16)
			b.ask("sweep", 1, tweaks...)
			b.pass()
			b.exit("sweep[0]")
			// Its GPU is cleared first, and granted a moment later.
			seen.Nodes[0].GPUs[0].Role = pool.RoleUnknown
			first := b.pass()
			seen.Nodes[0].GPUs[0].Role = pool.RoleSpare
			second := b.pass()
			if grants, reasons := len(first.Grants)+len(second.Grants), len(first.Reasons)+len(second.Reasons); grants != 1 || reasons > 6 {
				t.Errorf("%d grants and %d new reasons", grants, reasons)
			}
		})
	}
}

func TestAdmissible(t *testing.T) {
	b := newBed()
	b.cfg.JobTypes = []pool.JobType{pool.Training, pool.Development}
	b.slot("a", 2, 4)
	b.slot("big", 4, 4)
	b.cfg.Slots["other"] = pool.SlotConfig{Nodes: 1, GPUsPerNode: 4, GPUType: "a100"}
	b.subpool("s", 8, 12)
	b.subpool("bound", 4, 8, pool.NodeRef{Slot: "a", Lane: 1})
	for _, c := range []struct {
		spec *pool.Spec
		want pool.Code
	}{
		{spec("x", 9), pool.LargerThanSlot},
		{spec("x", 9, on("a", "big")), ""},
		{spec("x", 1, on("a", "nowhere")), pool.UnknownSlot},
		{spec("x", 1, using(pool.Resources{pool.CPUs: 33})), pool.LargerThanNode},
		{spec("x", 1, using(pool.Resources{pool.CPUs: 33}), on("other")), ""},
		{spec("x", 1, using(pool.Resources{pool.SwapMB: 1})), pool.LargerThanNode},
		{spec("x", 1, using(pool.Resources{"licence": 3})), pool.LargerThanResource},
		{spec("x", 1, using(pool.Resources{"matlab": 1})), pool.UnknownResource},
		{spec("x", 1, in("nobody")), pool.UnknownSubpool},
		{spec("x", 13, in("s"), on("big")), pool.LargerThanQuota},
		{spec("x", 1, in("s"), on("other")), pool.WrongGPUType},
		{spec("x", 1, in("s"), typed(pool.Development)), pool.TypeNotInSubpool},
		{spec("x", 1, typed(pool.Inference)), pool.TypeNotInPool},
		{spec("x", 16, on("big"), typed(pool.Development)), pool.LargerThanShare},
		{spec("x", 8), pool.LargerThanBinding},
		{spec("x", 8, in("bound")), pool.LargerThanBinding},
		{spec("x", 4, in("bound")), ""},
	} {
		if err := Admissible(b.cfg, b.st, c.spec); (err == nil) != (c.want == "") || err != nil && !pool.HasCode(err, c.want) {
			t.Errorf("%+v: got %v, want %q", c.spec, err, c.want)
		}
	}
}

func TestTraceShowsTheWholeDecision(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 2)
	b.subpool("s", 0, 2)
	b.ask("x", 2, in("s"), using(pool.Resources{"licence": 1}))
	b.ask("y", 2, array("0-2", 0), priority(-1), using(pool.Resources{"licence": 1}))
	b.subpool("owner", 2, 2)
	_, trace := Options{Trace: func(pool.Key) bool { return true }}.Decide(b.snapshot())
	got := ""
	for _, entry := range trace.Entries {
		got += "\n" + entry.Request.String()
		for _, step := range entry.Steps {
			got += " " + string(step.Code)
		}
	}
	want := `
x trace_picked_in_order trace_candidate trace_resource trace_quota trace_node_fits trace_allocated
y[0] trace_picked_in_order trace_candidate trace_resource node_gpus_busy trace_reserved waiting_for_nodes
y[1] trace_picked_in_order trace_candidate trace_resource node_gpus_busy resource_in_use
y[2] trace_picked_in_order trace_cached resource_in_use`
	if got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}
