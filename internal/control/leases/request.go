// Package leases is what owners do with requests: make them, change their
// leases, and look at them. Nothing here touches a holder.
package leases

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/sched"
	"github.com/poolweb/poolweb/internal/wire"
	"github.com/poolweb/poolweb/store"
)

// Service has the operations on requests.
type Service struct{ Core *control.Core }

// Submission is a request as it arrives.
type Submission struct {
	Spec     pool.Spec
	Env      []string
	Manifest []byte         // nil for none
	Grace    *time.Duration // nil for the default

	// These, if given, replace the Spec's times. They count from when the request is first taken.
	BeginIn, DeadlineIn *time.Duration
}

func (sub *Submission) specFrom(now time.Time) pool.Spec {
	spec := sub.Spec
	if sub.BeginIn != nil {
		spec.Begin = now.Add(*sub.BeginIn)
	}
	if sub.DeadlineIn != nil {
		spec.Deadline = now.Add(*sub.DeadlineIn)
	}
	return spec
}

// Request queues work. Repeating a request succeeds, and reports that nothing was created.
func (s Service) Request(ctx context.Context, actor pool.Actor, sub Submission) (pool.RequestDetail, bool, error) {
	requests, digest, err := s.prepare(ctx, actor, &sub)
	created := false
	if err == nil && requests != nil {
		err = s.Core.Change(ctx, actor, func(c *control.Change) error {
			// Two clients may have raced here with one id.
			if repeated, err := repeats(ctx, c.Tx.Digest, sub.Spec.ID, digest); repeated || err != nil {
				return err
			}
			created = true
			return s.add(c, requests, digest, sub)
		})
	}
	if err != nil {
		return pool.RequestDetail{}, false, err
	}
	detail, err := s.Get(ctx, pool.Key{ID: sub.Spec.ID})
	return detail, created, err
}

// Check makes every check of Request and stores nothing. It gives the requests
// that would be queued: none if this one has been made before.
func (s Service) Check(ctx context.Context, actor pool.Actor, sub Submission) ([]*pool.Request, error) {
	requests, _, err := s.prepare(ctx, actor, &sub)
	if err != nil || requests == nil {
		return nil, err
	}
	return requests, admit(ctx, s.Core.Ledger.Reader, s.Core.Config(), s.Core.State(), requests)
}

// prepare checks all that does not depend on the pool's state.
func (s Service) prepare(ctx context.Context, actor pool.Actor, sub *Submission) ([]*pool.Request, string, error) {
	spec, cfg, now := &sub.Spec, s.Core.Config(), s.Core.Clock().UTC()
	if spec.Owner == "" {
		spec.Owner = actor.Owner
	}
	if err := actor.MayChange(spec.Owner); err != nil {
		return nil, "", err
	}
	spec.Tidy()
	if err := sub.readManifest(); err != nil {
		return nil, "", err
	}
	// A repeat is recognised first: it must succeed even if its deadline has
	// passed or its script is gone.
	digest := sub.digest()
	if repeated, err := repeats(ctx, s.Core.Ledger.Digest, spec.ID, digest); repeated || err != nil {
		return nil, "", err
	}
	*spec = sub.specFrom(now)
	if err := spec.Check(cfg); err != nil {
		return nil, "", err
	}
	if err := spec.FitTimes(cfg, sub.Grace, now); err != nil {
		return nil, "", err
	}
	if err := sub.checkFiles(s.Core.Home, cfg.LedgerDir); err != nil {
		return nil, "", err
	}
	keys, err := spec.Keys()
	requests := make([]*pool.Request, len(keys))
	for i, key := range keys {
		requests[i] = &pool.Request{
			Key: key, Spec: spec, State: pool.Queued, CreatedAt: now, Budget: spec.Lease,
			Reason: pool.Reason{Note: pool.Note{Code: pool.WaitingForScheduler}},
		}
	}
	return requests, digest, err
}

// digest identifies a submission's content, its environment and umask aside.
func (sub *Submission) digest() string {
	spec := sub.specFrom(time.Unix(0, 0).UTC())
	spec.Umask, spec.Drain.Grace = 0, -1
	if sub.Grace != nil {
		spec.Drain.Grace = *sub.Grace
	}
	text, _ := json.Marshal(spec) // a time that cannot be written is refused when the Spec is stored
	return hash(text)
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func repeats(
	ctx context.Context, stored func(context.Context, pool.RequestID) (string, bool, error), id pool.RequestID, digest string,
) (bool, error) {
	was, exists, err := stored(ctx, id)
	if exists && was != digest {
		return false, pool.Refused(pool.IDTaken, pool.Args{Field: "id", Request: pool.Key{ID: id}})
	}
	return exists, err
}

// admit makes the checks that depend on the pool's state, and gives the
// requests their places in the queue.
func admit(ctx context.Context, ledger store.Reader, cfg *pool.Config, state *pool.State, requests []*pool.Request) error {
	spec := requests[0].Spec
	if err := checkRoom(state, len(requests)); err != nil {
		return err
	}
	if err := sched.Admissible(cfg, state, spec); err != nil {
		return err
	}
	blocked, err := control.Blocked(ctx, ledger, spec)
	if err != nil {
		return err
	}
	seq, err := ledger.LastSeq(ctx)
	for _, r := range requests {
		seq++
		r.Seq, r.Blocked = seq, blocked
	}
	return err
}

func checkRoom(state *pool.State, more int) error {
	if n := len(state.Requests) + more; n > pool.MaxLive {
		return pool.Refused(pool.QueueFull, pool.Args{Count: n, Limit: pool.MaxLive})
	}
	return nil
}

func (s Service) add(c *control.Change, requests []*pool.Request, digest string, sub Submission) error {
	spec := requests[0].Spec
	if err := admit(c.Context(), c.Tx.Reader, c.Config, c.State, requests); err != nil {
		return err
	}
	if err := s.writeFiles(requests, digest, sub); err != nil {
		return s.Core.HomeError(err)
	}
	if err := c.Tx.AddSpec(c.Context(), spec, digest); err != nil {
		return err
	}
	for _, r := range requests {
		c.PutRequest(r)
	}
	c.Event(pool.Note{Code: pool.Requested, Args: pool.Args{Request: pool.Key{ID: spec.ID}, Owner: spec.Owner, Count: len(requests)}})
	return nil
}

// writeFiles stores what the ledger must not, the environment and the manifest,
// and the copy that outlives a lost ledger.
func (s Service) writeFiles(requests []*pool.Request, digest string, sub Submission) error {
	h, id := s.Core.Home, sub.Spec.ID
	if err := clearLeftovers(h, requests); err != nil {
		return err
	}
	if sub.Manifest != nil {
		if err := h.Files.Create(home.ManifestFile(id), bytes.NewReader(sub.Manifest), 0o400); err != nil {
			return err
		}
	}
	var env strings.Builder
	for _, entry := range sub.Env {
		env.WriteString(entry + "\x00")
	}
	if err := h.Files.Create(home.EnvFile(id), strings.NewReader(env.String()), 0o400); err != nil {
		return err
	}
	return control.WriteCopy(h, control.Copy{Spec: requests[0].Spec, Digest: digest, Seq: requests[0].Seq, CreatedAt: requests[0].CreatedAt})
}

// clearLeftovers removes the files of an id that the ledger does not know, as
// after a kill before the commit. An open journal may mean running work.
func clearLeftovers(h home.Home, requests []*pool.Request) error {
	dir := home.RequestDir(requests[0].Key.ID)
	names, err := h.Files.List(dir)
	if err != nil || len(names) == 0 {
		return err
	}
	for _, r := range requests {
		records, err := wire.RecordsAfter(h, r.Key, 0)
		if err != nil {
			return err
		}
		if n := len(records); n > 0 && records[n-1].Kind != pool.RecordClose {
			return pool.Refused(pool.IDInJournal, pool.Args{Field: "id", Request: r.Key, Path: h.Path(dir)})
		}
	}
	return h.Files.Remove(dir)
}
