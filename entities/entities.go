// Package entities supervises the agents of one host.
//
// Each instance has a supervisor: a thin loop around the state machine in
// lifecycle. Each run has a keeper, a separate process that outlives rigd.
//
// What always holds: an instance has at most one run, and the next starts only
// after every process of the last is gone. Nothing here waits for a store, so
// supervision goes on when the disk is slow or full; only a person's command waits
// to be stored before it is acknowledged.
package entities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	maxLaunches = 8 // at one time; more would only compete for the CPU
	// stuckAfter is how long one step of a supervisor may take before its loop counts as stuck.
	stuckAfter = 2 * time.Minute
)

// Options are what a [Host] needs of the world.
type Options struct {
	Host     string
	DataDir  string
	URL      string   // of the API, for runs
	Keeper   string   // the path of rig-keeper
	Self     string   // the path of this program, which also drives agent CLIs
	Environ  []string // rigd's own, of which runs get only a little
	Store    *store.Store
	Recorder *journal.Recorder
	Log      zerolog.Logger
	Random   func() float64
	// RunStarted is called when [Host.Runs] has a new run, and RunEnded when a run's
	// token has died, perhaps because Rig was told to end it. Neither may block.
	RunStarted func()
	RunEnded   func(run string, onPurpose bool)
	// Vacated is called when an on-demand instance has become idle or a job has ended, for which
	// RunEnded is not called. It may not block.
	Vacated func()
	// Excused reports whether a job failed through no fault of its entity, so that no cooldown follows.
	Excused func(Ending) bool
	// Retired is called when a supervisor has gone, and with it every process of its instance. It may not block.
	Retired func()
}

// slot names an instance.
type slot struct {
	entity   string
	instance int
}

// Host is the set of supervisors on one host.
type Host struct {
	opts     Options
	site     *keeper.Site
	launches chan struct{}
	waits    atomic.Pointer[map[string]Wait]

	sandboxes sandboxes

	life    context.Context //nolint:containedctx // bounds the supervisors, which outlive any call
	end     context.CancelFunc
	running sync.WaitGroup

	mu          sync.RWMutex
	supervisors map[string][]*supervisor      // by entity, in order of instance
	listed      atomic.Pointer[[]*supervisor] // all of them, by name; nil after a change
	replica     *plan                         // as it was assigned; nil without one
	replicaHold string
	tokens      map[string]*Run       // by hash
	jobs        map[string]trackedJob // by run
	closing     bool
}

// Open takes up the runs that an earlier rigd left, and starts supervising.
func Open(ctx context.Context, opts Options, a Assignment) (*Host, error) {
	if err := os.MkdirAll(filepath.Join(opts.DataDir, "jobs"), 0o700); err != nil {
		return nil, err
	}
	site, err := keeper.Open(filepath.Join(opts.DataDir, "run"), opts.Keeper)
	if err != nil {
		return nil, err
	}
	h := &Host{
		opts: opts, site: site, launches: make(chan struct{}, maxLaunches),
		supervisors: map[string][]*supervisor{}, tokens: map[string]*Run{}, jobs: map[string]trackedJob{},
	}
	h.Explain(nil)
	h.life, h.end = context.WithCancel(context.WithoutCancel(ctx))
	inherited, err := h.inherit(ctx)
	if err != nil {
		h.Close()
		return nil, err
	}
	h.apply(a, inherited)
	return h, nil
}

// Close lets go of every run and leaves it running, for the next rigd to take up.
func (h *Host) Close() {
	h.end()
	h.running.Wait()
	h.site.Close()
}

// add starts a supervisor. It needs h.mu, as do the three functions below.
func (h *Host) add(s *supervisor) {
	predecessor := h.find(s.slot)
	h.supervisors[s.entity] = append(h.supervisors[s.entity], s)
	slices.SortStableFunc(h.supervisors[s.entity], func(a, b *supervisor) int { return cmp.Compare(a.instance, b.instance) })
	h.listed.Store(nil)
	h.running.Go(func() {
		if predecessor != nil {
			<-predecessor.done // the instance was removed and added again, and its old run may still be stopping
		}
		s.loop(h.life)
		defer h.opts.Retired()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.supervisors[s.entity] = slices.DeleteFunc(h.supervisors[s.entity], func(other *supervisor) bool { return other == s })
		if len(h.supervisors[s.entity]) == 0 {
			delete(h.supervisors, s.entity)
		}
		h.listed.Store(nil)
		close(s.done)
	})
}

// find returns the newest supervisor of a slot, or nil.
func (h *Host) find(at slot) *supervisor {
	for _, s := range slices.Backward(h.supervisors[at.entity]) {
		if s.slot == at {
			return s
		}
	}
	return nil
}

func (h *Host) all() []*supervisor {
	if listed := h.listed.Load(); listed != nil {
		return slices.Clone(*listed)
	}
	var all []*supervisor
	for _, entity := range slices.Sorted(maps.Keys(h.supervisors)) {
		all = append(all, h.supervisors[entity]...)
	}
	h.listed.Store(&all)
	return slices.Clone(all)
}

func (h *Host) allHalted(entity string) bool {
	return !slices.ContainsFunc(h.supervisors[entity], func(s *supervisor) bool { return !s.leaving && !s.view().state.Halted })
}

func (h *Host) snapshot() []*supervisor {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.all()
}

// Paused reports whether no instance of the entity is meant to run.
func (h *Host) Paused(entity string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.allHalted(entity) || h.supervisors[entity][0].plan.Load().hold != ""
}

// Shutdown stops every run, each before those that it starts after, and starts no
// more. Unlike a stop, this is not remembered. The replica is stopped last, after a call of settle.
func (h *Host) Shutdown(settle func()) {
	h.mu.Lock()
	h.closing = true
	replicas := slices.Clone(h.supervisors[ident.Replica])
	agents := slices.DeleteFunc(h.all(), func(s *supervisor) bool { return s.entity == ident.Replica })
	h.mu.Unlock()
	retireInOrder(agents)
	settle()
	retireInOrder(replicas)
}

func retireInOrder(all []*supervisor) {
	dependants := map[string][]*supervisor{}
	for _, s := range all {
		for _, name := range s.plan.Load().spec.After {
			dependants[name] = append(dependants[name], s)
		}
	}
	var wg sync.WaitGroup
	for _, s := range all {
		wg.Go(func() {
			for _, dependant := range dependants[s.entity] {
				if !dependant.leaving { // one that is leaving has an old spec, and could close a cycle
					<-dependant.done
				}
			}
			s.retire(lifecycle.ByShutdown, "rigd shut down")
			<-s.done
		})
	}
	wg.Wait()
}

// Verb is a command for an instance.
type Verb string

// The commands.
const (
	Start   Verb = "start"
	Stop    Verb = "stop"
	Restart Verb = "restart"
)

// Command applies a verb to one instance of an entity, or to all if instance is
// nil. It returns when that is done and stored.
func (h *Host) Command(ctx context.Context, verb Verb, entity string, instance *int) error {
	h.mu.RLock()
	targets := slices.DeleteFunc(slices.Clone(h.supervisors[entity]), func(s *supervisor) bool {
		return s.leaving || instance != nil && s.instance != *instance
	})
	h.mu.RUnlock()
	switch {
	case len(targets) == 0 && instance != nil:
		return fault.NotFound.Errorf("cannot %s %s: it has no instance %d; they are numbered from 0", verb, entity, *instance)
	case len(targets) == 0:
		return fault.Conflict.Errorf("cannot %s %s: it has no process here, being external or having instances: 0", verb, entity)
	}
	errs := make([]error, len(targets))
	var wg sync.WaitGroup
	for i, s := range targets {
		wg.Go(func() { errs[i] = s.command(ctx, verb) })
	}
	wg.Wait()
	saveErr := h.opts.Recorder.Save(ctx, journal.Entry{})
	if err := cmp.Or(errs...); err != nil || saveErr == nil {
		return err
	}
	return fmt.Errorf("the %s of %s is done, but is not on disk yet and would be forgotten if rigd ended now: %w", verb, entity, saveErr)
}

// Turning reports the supervisors whose loops are stuck.
func (h *Host) Turning(now time.Time) (err error) {
	for _, s := range h.snapshot() {
		if since := s.busySince.Load(); since != nil && now.Sub(*since) > stuckAfter {
			err = errors.Join(err, fmt.Errorf("the supervisor of %s has been in one step since %s", s.entity, since.Format(time.RFC3339)))
		}
	}
	return err
}
