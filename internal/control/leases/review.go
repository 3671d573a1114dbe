package leases

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/poolweb/poolweb/internal/pool"
)

// ReviewStop is Stop as an operator's procedure, which is previewed first.
func (s Service) ReviewStop(ctx context.Context, actor pool.Actor, slot pool.SlotName, key pool.Key, consent pool.Consent) (pool.Procedure, error) {
	r, err := s.Get(ctx, key)
	if err = cmp.Or(actor.MayOperate(), err); err != nil {
		return pool.Procedure{}, err
	}
	args := pool.Args{Request: key, Slot: slot, Owner: r.Spec.Owner, State: r.State, Count: r.Placement.GPUs()}
	check := pool.Check{Note: pool.Note{Code: pool.WrongSlot, Args: args}}
	// A preempted request that was granted again is another lease.
	p := pool.Procedure{Basis: fmt.Sprint(r.State.Leased(), r.GrantedAt.UnixMilli())}
	switch {
	case r.State.Ended():
		check.Code = pool.LeaseEnded
	case r.State.Leased() && r.Placement.Slot == slot:
		check.OK, check.Code = true, pool.LeaseOnSlot
		p.Plan = []pool.Note{{Code: pool.WillStopLease, Args: pool.Args{Request: key, Value: string(r.Spec.Drain.Signal), Duration: stopGrace}}}
	}
	p.Checks = []pool.Check{check}
	return carryOut(p, key, consent, func() (pool.Note, error) {
		_, err := s.Stop(ctx, actor, slot, key)
		return pool.Note{Code: pool.StoppedBy, Args: pool.Args{Request: key, Value: actor.Name}}, err
	})
}

// ReviewDescribe is Describe as an operator's procedure, which is previewed first.
func (s Service) ReviewDescribe(
	ctx context.Context, actor pool.Actor, key pool.Key, project, description string, consent pool.Consent,
) (pool.Procedure, error) {
	project, description = strings.TrimSpace(project), strings.TrimSpace(description)
	r, err := s.Get(ctx, key)
	if err = cmp.Or(actor.MayOperate(), err, pool.CheckSummary(project, description)); err != nil {
		return pool.Procedure{}, err
	}
	was := pool.Args{Request: key, Owner: r.Spec.Owner}
	was.Value, was.Detail = r.Summary()
	next := was
	next.Value, next.Detail = cmp.Or(project, was.Value), cmp.Or(description, was.Detail)
	p := pool.Procedure{
		Checks: []pool.Check{{OK: true, Note: pool.Note{Code: pool.SummaryOnRecord, Args: was}}},
		Basis:  fmt.Sprint(len(r.Corrections)),
	}
	if next != was {
		p.Plan = []pool.Note{{Code: pool.WillDescribe, Args: next}}
	}
	return carryOut(p, key, consent, func() (pool.Note, error) {
		_, err := s.Describe(ctx, actor, key, project, description)
		return pool.Note{Code: pool.Described, Args: next}, err
	})
}

func carryOut(p pool.Procedure, key pool.Key, consent pool.Consent, do func() (pool.Note, error)) (pool.Procedure, error) {
	switch {
	case consent.Apply && consent.Basis != "" && consent.Basis != p.Basis:
		return p, pool.Refused(pool.RequestMoved, pool.Args{Request: key})
	case !consent.Apply || len(p.Plan) == 0:
		return p, nil
	}
	done, err := do()
	if err == nil {
		p.Applied, p.Done = true, []pool.Note{done}
	}
	return p, err
}
