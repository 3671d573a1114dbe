package sched

import (
	"fmt"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// lending has one slot that is all the owner's, and a guest that may borrow it all.
func lending(nodes, gpus int) *bed {
	b := newBed()
	b.slot("a", nodes, gpus)
	b.subpool("owner", nodes*gpus, nodes*gpus)
	b.subpool("guest", 0, nodes*gpus)
	return b
}

// borrow starts a guest's lease, a minute after the one before.
func (b *bed) borrow(t *testing.T, id string, gpus int) {
	t.Helper()
	b.wait(time.Minute)
	b.ask(id, gpus, in("guest"), lasting(99*time.Hour))
	b.want(t, id)
}

func TestVictimsExitAtDifferentTimes(t *testing.T) {
	b := lending(1, 8)
	b.borrow(t, "B", 4)
	b.borrow(t, "C", 4)
	b.wait(time.Hour)
	b.ask("A", 8, in("owner"))
	plan := b.want(t, "-C -B")
	if why := plan.Preemptions[0].Why; why.Code != pool.PreemptedBySubpool || why.Other.ID != "A" || why.Value != "ana" || why.Subpool != "owner" {
		t.Errorf("the victim is told %+v", why)
	}

	b.wait(5 * time.Second)
	b.exit("B")
	b.ask("brief", 4, in("guest"), lasting(time.Second))
	b.ask("urgent", 4, in("owner"), priority(9))
	b.want(t, "")
	b.wantReason(t, "A", pool.WaitPreempting)

	b.wait(55 * time.Second)
	b.exit("C")
	b.want(t, "A")
	b.exit("A")
	b.want(t, "urgent B")
}

func TestTakesTheFewestBorrowersAndThenTheYoungest(t *testing.T) {
	b := lending(3, 4)
	b.borrow(t, "old", 4)
	b.borrow(t, "newer", 4)
	b.borrow(t, "half1", 2)
	b.borrow(t, "half2", 2)
	b.wait(time.Hour)
	b.ask("node", 4, in("owner"))
	b.want(t, "-newer")
	b.ask("gpu", 1, in("owner"))
	b.want(t, "-half2")
	b.want(t, "")
}

func TestOneWideVictimIsFewerThanTwoYoungOnes(t *testing.T) {
	b := lending(4, 4)
	b.borrow(t, "wide", 8)
	b.borrow(t, "x", 4)
	b.borrow(t, "y", 4)
	b.wait(time.Hour)
	b.ask("need", 8, in("owner"))
	b.want(t, "-wide")
}

func TestAmongManyBorrowersNoneIsTakenInVain(t *testing.T) {
	b := lending(16, 8)
	for i := range 120 {
		b.borrow(t, fmt.Sprint("g", i), 1)
	}
	b.borrow(t, "node", 8)
	b.wait(time.Hour)
	b.ask("need", 16, in("owner"))
	b.want(t, "-node -g119 -g118 -g117 -g116 -g115 -g114 -g113 -g112")
}

func TestMinimumRunTime(t *testing.T) {
	b := lending(1, 8)
	b.borrow(t, "young", 4)
	ripe := b.now.Add(10 * time.Minute)
	b.wait(time.Minute)
	b.ask("need", 8, in("owner"))
	b.ask("next-guest", 4, in("guest"), lasting(time.Minute))
	if plan := b.want(t, ""); !plan.Wake.Equal(ripe) || !b.wantReason(t, "need", pool.WaitMinRuntime).At.Equal(ripe) {
		t.Errorf("wakes at %v, want %v", plan.Wake, ripe)
	}
	b.now = ripe
	b.want(t, "-young")
}

func TestUseWithinTheMinimumIsNeverPreempted(t *testing.T) {
	b := newBed()
	b.slot("a", 2, 4)
	b.subpool("x", 4, 8)
	b.subpool("y", 4, 8)
	b.ask("own", 4, in("x"))
	b.ask("extra", 4, in("x"))
	b.want(t, "own extra")
	b.wait(20 * time.Minute)
	b.ask("beyond", 8, in("y"), priority(9))
	b.want(t, "")
	b.ask("within", 4, in("y"))
	b.want(t, "-extra")
}

func TestAnOlderLeaseGoesInPlaceOfABorrowerOnAnotherSlot(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	b.slot("b", 1, 8)
	b.subpool("x", 8, 16)
	b.subpool("y", 8, 8)
	b.ask("old", 4, in("x"), array("0-1", 0))
	b.want(t, "old[0] old[1]")
	b.wait(time.Minute)
	b.ask("young", 4, in("x"), on("b"))
	b.want(t, "young")
	b.wait(20 * time.Minute)
	b.ask("need", 4, in("y"), array("0-1", 0))
	b.want(t, "-old[1]") // and no more, since x keeps its minimum
	b.exit("old[1]")
	b.want(t, "need[0]")
	b.want(t, "")
}

func TestAWholeNodeIsClearedOfASweepThatIsScatteredOverAll(t *testing.T) {
	b := newBed()
	b.slot("a", 8, 8)
	b.subpool("x", 32, 64)
	b.subpool("y", 32, 32)
	b.ask("sweep", 1, in("x"), array("0-63", 0))
	b.pass()
	for i := 0; i < 64; i += 2 { // so that every node has four of the oldest
		b.get(fmt.Sprintf("sweep[%d]", i)).GrantedAt = b.now.Add(-time.Duration(i+1) * time.Second)
	}
	b.ask("wide", 32, in("y"))
	if plan := b.want(t, ""); !plan.Wake.Equal(b.now.Add(10 * time.Minute)) {
		t.Fatalf("it wakes at %v", plan.Wake)
	}
	b.wait(10 * time.Minute)
	victims := b.pass().Preemptions
	for _, p := range victims {
		b.exit(p.Victim.String())
	}
	if b.want(t, "wide"); len(victims) != 32 {
		t.Errorf("%d victims", len(victims))
	}
}

func TestTheMaximumHolds(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 8)
	b.subpool("s", 0, 3)
	b.ask("x", 2, in("s"), array("0-1", 0))
	b.want(t, "x[0]")
	b.wantReason(t, "x[1]", pool.WaitQuota)
}

func TestWorkOfNoSubpoolOwnsWhatTheMinimumsLeave(t *testing.T) {
	b := newBed()
	b.slot("a", 2, 4)
	b.subpool("s", 4, 8)
	b.ask("borrower", 8, in("s"))
	b.want(t, "borrower")
	b.wait(20 * time.Minute)
	b.ask("shell", 4, typed(pool.Development))
	if plan := b.want(t, "-borrower"); plan.Preemptions[0].Why.Code != pool.PreemptedByPool {
		t.Errorf("the victim is told %+v", plan.Preemptions[0].Why)
	}
	b.exit("borrower")
	b.ask("second-shell", 1, typed(pool.Development), lasting(time.Minute))
	b.want(t, "shell")
	b.wantReason(t, "second-shell", pool.WaitUnreserved)
}

func TestAGuaranteeHoldsOnTheSlotsThatHaveAHolder(t *testing.T) {
	b := newBed()
	b.slot("a", 1, 4)
	b.cfg.Slots["gone"] = pool.SlotConfig{Nodes: 1, GPUsPerNode: 4}
	b.subpool("x", 2, 8)
	b.subpool("y", 6, 8)
	b.ask("own", 2, in("x"))
	b.ask("extra", 2, in("x"))
	b.want(t, "own extra")
	b.wait(20 * time.Minute)
	b.ask("y", 2, in("y"), on("gone", "a"), array("0-1", 0))
	b.want(t, "-extra")
	b.exit("extra")
	b.want(t, "y[0]")
}

func TestBoundNodesAreTheirSubpoolsAlone(t *testing.T) {
	b := newBed()
	b.slot("a", 2, 2)
	b.subpool("s", 2, 4, pool.NodeRef{Slot: "a", Lane: 1})
	b.ask("other", 1, array("0-2", 0))
	b.want(t, "other[0] other[1]")
	if v := b.wantReason(t, "other[2]", pool.WaitForNodes).Nodes[1]; v.Code != pool.NodeBoundElsewhere || v.Subpool != "s" {
		t.Errorf("verdict: %+v", v)
	}
	for _, id := range []string{"other[0]", "other[1]", "other[2]"} {
		b.exit(id)
	}
	b.ask("own", 2, in("s"), array("0-1", 0))
	b.want(t, "own[0]")
	b.wantPlace(t, "own[0]", "a 1 [0 1]")
	if v := b.wantReason(t, "own[1]", pool.WaitForNodes).Nodes[0]; v.Code != pool.NodeNotBound {
		t.Errorf("verdict: %+v", v)
	}
}
