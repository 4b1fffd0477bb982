// Package fleet makes several hosts one: who belongs, which names are whose, and where
// movable entities run. A host on its own is a fleet of one, on the embedded store.
//
// Gossip hints, and the store decides. Each host keeps a [View] of the fleet's tables, and
// one loop that renews its leases, refreshes the view and does its own share of what the
// view calls for. An idle pass costs one write and one read, however many entities there are.
//
// What always holds: a name has one source. A lease changes hands only when its holder gives
// it up with every process gone, or when the taker has watched the holder's beat stand still
// for a whole term; by then the holder's keepers have killed their runs. No wall clock is
// involved in either.
package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
)

const (
	// The time between passes is a tenth of the shortest lease, within these bounds.
	minTick = 200 * time.Millisecond
	maxTick = 1500 * time.Millisecond
	// restPause is the least time between passes, so that a burst of hints shares one.
	restPause   = 10 * time.Millisecond
	outagePause = 200 * time.Millisecond
)

// Runner is what the fleet needs of the host's supervisors.
type Runner interface {
	Renew([]entities.Lease)
	Tenancy(entity string, instance int, epoch int64) (entities.Tenancy, bool)
	Pins(entity string) bool
	RunsReplica(revision string) bool
}

// Options are what a [Fleet] needs of the world.
type Options struct {
	Membership *Membership
	// Store is the shared store with a queue of its own, so that no renewal waits behind agents'
	// writes. Shared is everyone else's handle on it, which the fleet suspends and resumes.
	Store, Shared *store.Store
	Schemas       []store.Schema
	Host          *store.Store
	Recorder      *journal.Recorder
	Tokens        *identity.Tokens
	Mesh          *mesh.Mesh       // nil without an address
	Address       string           // the mesh's, as others reach it
	Cluster       *replica.Cluster // nil on the embedded store
	Former        *Former          // nil unless there is embedded data to carry over
	Log           zerolog.Logger

	// Check reports what would keep an entity from starting on this host now.
	Check func(configs.Entity) error
	// Drained reports whether all that this host's runs wrote is in the shared store.
	Drained func() bool
	// Handover returns what else has to happen in the batch that passes a lease on.
	Handover func(ctx context.Context, lease string) []store.Statement
	// Nudge tells the other hosts to look at the store. It may not block.
	Nudge func()
}

// Fleet is a host's part in its fleet. It is safe for concurrent use.
type Fleet struct {
	Options
	id      string
	started time.Time
	runner  Runner
	deliver func(Assignment)
	wake    chan struct{}
	syncs   chan chan error

	config     atomic.Pointer[configs.Config]
	view       atomic.Pointer[View]
	standing   atomic.Pointer[Standing]
	marks      atomic.Pointer[mesh.Marks] // of the ring, once all on this host follow it
	displaced  atomic.Bool                // see place.go
	closing    atomic.Bool
	attached   atomic.Bool // there are supervisors to give an assignment to
	halts      halts
	applicants atomic.Int32
	turned     atomic.Pointer[time.Time] // when the pass that is under way began

	mu        sync.Mutex // held while an assignment is made and delivered
	holdings  map[string]holding
	delivered *Assignment
	changed   chan struct{}

	passing sync.Mutex // held during a pass, which alone uses what follows
	passState
}

// passState is what one pass leaves for the next.
type passState struct {
	admitted     bool
	counters     map[string]int64 // as last read
	contactSince time.Time        // the store has answered without a break
	placedAt     time.Time        // when this daemon was first admitted
	renewedAt    time.Time
	watches      map[string]watch
	fitness      fitness
	conflicts    []Conflict // that have been reported
	lastFailure  string
}

// Open returns a host's fleet as it last knew it. It does not need the shared store.
func Open(ctx context.Context, c *configs.Config, opts Options) (*Fleet, error) {
	member := opts.Membership.Get()
	f := &Fleet{
		Options: opts, id: member.ID, started: time.Now(), wake: make(chan struct{}, 1), syncs: make(chan chan error),
		holdings: map[string]holding{}, changed: make(chan struct{}),
	}
	f.config.Store(c)
	view, err := f.recall(ctx)
	if err != nil {
		return nil, err
	}
	f.view.Store(view)
	if f.halts.known, err = halt.Read(ctx, f.Host); err != nil {
		return nil, err
	}
	if f.marks.Store(new(member.Ring.Marks())); member.Replica != nil && member.Fleet != "" {
		f.marks.Store(new(view.host(f.id).Marks)) // its rqlited may not have caught up with the ring
	}
	if f.admitted = !f.Store.Remote(); f.admitted {
		f.standing.Store(&Standing{Phase: Ready})
	} else {
		f.withhold(Standing{Phase: Joining, Reason: "this host has yet to reach it"})
	}
	if member.Fleet != "" && f.Mesh != nil {
		f.Mesh.Admit(member.Fleet)
	}
	return f, nil
}

// Attach gives the fleet its supervisors, and has deliver called with each new assignment.
func (f *Fleet) Attach(r Runner, deliver func(Assignment)) {
	f.runner, f.deliver = r, deliver
	f.attached.Store(true)
}

// ID returns this host's id in the fleet.
func (f *Fleet) ID() string { return f.id }

// View returns what the host knows of the fleet now.
func (f *Fleet) View() *View { return f.view.Load() }

// Wake has the loop make a pass soon.
func (f *Fleet) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Sync returns once a pass that began after the call has ended.
func (f *Fleet) Sync(ctx context.Context) error {
	if err := f.Shared.Outage(); err != nil {
		return err
	}
	result := make(chan error, 1)
	for syncs := f.syncs; ; syncs = nil {
		select {
		case syncs <- result:
		case err := <-result:
			return err
		case <-ctx.Done():
			return fault.Unavailable.Errorf("cannot catch up with the shared store: %w", context.Cause(ctx))
		}
	}
}

// Await returns once a condition holds of the view, or with the cause of ctx's end or of an outage.
func (f *Fleet) Await(ctx context.Context, holds func(*View) bool) error {
	for {
		f.mu.Lock()
		changed := f.changed
		f.mu.Unlock()
		if holds(f.View()) {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(maxTick):
			if err := f.Shared.Outage(); err != nil {
				return err
			}
		}
	}
}

// Run makes passes until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	for waiting := []chan error(nil); ctx.Err() == nil; {
		next, err := f.Pass(ctx)
		for _, result := range waiting {
			result <- err
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		waiting = f.rest(ctx, due)
	}
}

// rest waits for a reason to make a pass, and returns those who wait for its result.
func (f *Fleet) rest(ctx context.Context, due <-chan time.Time) (waiting []chan error) {
	select {
	case <-ctx.Done():
	case <-due:
	case <-f.wake:
		time.Sleep(restPause)
	case result := <-f.syncs:
		waiting = append(waiting, result)
	}
	for {
		select {
		case result := <-f.syncs:
			waiting = append(waiting, result)
		default:
			return waiting
		}
	}
}

// Pass does the host's share once, and returns when the next pass is due, or the zero time if none is.
func (f *Fleet) Pass(ctx context.Context) (next time.Time, err error) {
	f.passing.Lock()
	defer f.passing.Unlock()
	began := time.Now()
	if err := f.contact(ctx); err != nil {
		return time.Now().Add(f.lose(ctx, err)), f.Shared.Outage()
	}
	f.turned.Store(&began)
	defer f.turned.Store(nil)
	next = f.nextRenewal(began)
	ctx = f.Store.Fenced(ctx, f.ownFence())
	for _, tend := range []func(context.Context) (bool, error){
		f.publishHalts, f.publishSpecs, f.publishHost, func(ctx context.Context) (bool, error) { return f.tendLeases(ctx, &next) },
	} {
		wrote, tendErr := tend(ctx)
		if errors.As(tendErr, new(store.GuardError)) { // another host was first
			wrote, tendErr = true, nil
		}
		if wrote {
			f.Nudge()
			f.Wake()
			tendErr = errors.Join(tendErr, f.refresh(ctx))
			f.assign()
		}
		if err = errors.Join(err, tendErr); fault.KindOf(err) == fault.Unavailable {
			return time.Now(), err // the next renewal comes first
		}
	}
	f.reportConflicts(ctx)
	if f.note(ctx, err); err == nil && !f.Store.Remote() && !f.View().hasMovables() {
		return time.Time{}, nil // nothing can change but through this daemon
	}
	return next, err
}

// contact renews the host's leases and brings its view up to date.
func (f *Fleet) contact(ctx context.Context) error {
	if !f.admitted {
		if err := f.admit(ctx, true); err != nil {
			return err
		}
	}
	// The renewal comes first: a lease that is still this host's after it cannot pass on for a term.
	sent, err := f.renew(ctx)
	if err == nil {
		err = f.refresh(ctx)
	}
	if err != nil {
		return err
	}
	f.checkFitness()
	f.hold(sent)
	f.assign()
	f.regain(ctx)
	return nil
}

// note logs a failure once, however often it repeats.
func (f *Fleet) note(ctx context.Context, err error) {
	text := ""
	if err != nil && ctx.Err() == nil {
		if text = err.Error(); text != f.lastFailure {
			f.Log.Warn().Err(err).Msg("cannot bring the fleet's tables up to date; retrying")
		}
	}
	f.lastFailure = text
}

// Turning returns an error if a pass is stuck.
func (f *Fleet) Turning(now time.Time, limit time.Duration) error {
	if began := f.turned.Load(); began != nil && now.Sub(*began) > limit {
		return errors.New("the fleet's loop has been in one pass since " + began.Format(time.RFC3339))
	}
	return nil
}

// reason is the data of the events that have only words.
type reason struct {
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason"`
}

func (f *Fleet) emit(ctx context.Context, what event.Type, entity string, r reason) {
	f.Recorder.Emit(journal.New(ctx, what, entity, r))
}
