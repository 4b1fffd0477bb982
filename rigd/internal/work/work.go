// Package work gives on-demand entities their jobs, and settles what comes of them.
//
// A job is a row in the shared store, written in the batch that gives a run its mail or its task.
// What always holds:
//
//   - A job is settled once. Its reply, acknowledgement, episode and cost are one batch, which
//     guards that the job is still open. Passing a lease on closes its jobs.
//   - What a job needs for that is on disk, so any later rigd on the host can settle it.
//   - No job starts at a cap or while its account is held or full. Those are guards in its batch too.
package work

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/roster"
)

const (
	// lookEvery bounds how late work is found that nothing announced. In a fleet, where a hint can be lost, it is [agora.PollEvery].
	lookEvery  = 15 * time.Second
	retryPause = time.Second
	// racePause follows a start that another was quicker than.
	racePause = 25 * time.Millisecond
	// Subject is the hint by which a host says that an account may have room again.
	Subject = "accounts"
)

// Options are what a [Dispatcher] needs of the world.
type Options struct {
	Store    *store.Store
	Agora    *agora.Agora
	Loom     *loom.Loom
	Entities *entities.Host
	Roster   *roster.Roster
	Fleet    *fleet.Fleet
	Recorder *journal.Recorder
	Log      zerolog.Logger
	Bell     *Bell
	Secrets  func(entity string) []string
	// Settled is called with each run whose job is over, and which may hold other things still. It may not block.
	Settled func(run string, onPurpose bool)
	// Hint tells the other hosts of [Subject].
	Hint func()
}

// Bell wakes a dispatcher. It is apart from that, since the supervisors ring it and are opened first.
type Bell struct {
	rung    chan struct{}
	watched atomic.Pointer[watchlist]
}

type watchlist struct{ inboxes, queues map[string]bool }

// NewBell returns a bell that nobody listens to yet.
func NewBell() *Bell {
	b := &Bell{rung: make(chan struct{}, 1)}
	b.watched.Store(&watchlist{})
	return b
}

// Ring asks for a pass.
func (b *Bell) Ring() {
	select {
	case b.rung <- struct{}{}:
	default:
	}
}

// Heed rings for news that concerns one of this host's on-demand entities.
func (b *Bell) Heed(h agora.Hint) {
	w := b.watched.Load()
	if slices.ContainsFunc(h.Inboxes, func(name string) bool { return w.inboxes[name] }) ||
		slices.ContainsFunc(h.Queues, func(name string) bool { return w.queues[name] }) ||
		len(w.inboxes) > 0 && slices.Contains(h.Subjects, Subject) {
		b.Ring()
	}
}

func (b *Bell) watch(specs []*configs.Entity) {
	w := &watchlist{map[string]bool{}, map[string]bool{}}
	for _, spec := range specs {
		w.inboxes[spec.Name] = true
		for _, queue := range spec.Work.Queues {
			w.queues[queue] = true
		}
	}
	b.watched.Store(w)
}

// Dispatcher runs the on-demand entities of one host. A pass decides; starting and settling
// take a few calls of the store, and go on beside it, one at a time for each entity or run.
type Dispatcher struct {
	Options
	helpers sync.WaitGroup

	mu       sync.Mutex
	entities map[string]*standing
	settling map[string]time.Time // by run: zero while under way, or else when to try again
	booked   map[string]bool      // the runs whose jobs are being written and started
	changes  int                  // starts and settlements that have ended, by which a pass knows that what it read is old
	failing  bool
}

// standing is what the dispatcher remembers of an entity.
type standing struct {
	starting  bool
	joining   bool      // the line of its account
	served    time.Time // when it last started a job
	pause     time.Time // no start is tried before then
	inLine    time.Time // when it last renewed its place in its account's line
	caps      configs.Caps
	capped    entities.Wait  // zero unless it is at a cap
	checked   bool           // capped is current, until capped.Until
	looked    bool           // a hold that is found at the first look is from before this rigd, and no news
	heldUntil time.Time      // the end of its last hold
	circuits  model.Circuits // as its last native run left them
}

// New returns a dispatcher on a store that has been migrated to [Schema].
func New(opts Options) *Dispatcher {
	return &Dispatcher{Options: opts, entities: map[string]*standing{}, settling: map[string]time.Time{}, booked: map[string]bool{}}
}

// Run makes a pass whenever the bell rings or something falls due, until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	defer d.helpers.Wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.Bell.rung:
		case <-timer.C:
		}
		next, err := d.pass(ctx)
		if d.complain(ctx, err, "cannot give on-demand entities their work; retrying"); err != nil {
			next = time.Now().Add(retryPause)
		}
		timer.Reset(time.Until(next))
	}
}

// complain logs the first of a row of errors. The fleet reports an outage.
func (d *Dispatcher) complain(ctx context.Context, err error, message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil && !d.failing && ctx.Err() == nil && d.Store.Outage() == nil {
		d.Log.Warn().Err(err).Msg(message)
	}
	d.failing = err != nil
}

// Drain returns when the jobs whose runs have ended are settled, or after a time. What is left is settled by the next rigd.
func (d *Dispatcher) Drain(ctx context.Context, within time.Duration) {
	for deadline := time.Now().Add(within); ctx.Err() == nil && time.Now().Before(deadline) && d.Store.Outage() == nil; {
		if runs, err := d.Entities.Jobs(); err != nil || len(runs) == 0 {
			return
		}
		d.Bell.Ring()
		time.Sleep(10 * time.Millisecond)
	}
}

// scene is what one pass has read.
type scene struct {
	now       time.Time
	next      time.Time // the next pass
	specs     []*configs.Entity
	vacancies []entities.Vacancy
	kept      []string // the runs whose jobs are on this host's disk
	open      []Job    // of the whole fleet
	accounts  map[string]Account
	due       agora.Due
}

func (s *scene) wakeAt(t time.Time) {
	if t.After(s.now) && t.Before(s.next) {
		s.next = t
	}
}

// pass settles what has ended, starts what can, and returns when to look again. On a host without
// on-demand entities it reads nothing.
func (d *Dispatcher) pass(ctx context.Context) (next time.Time, err error) {
	d.mu.Lock()
	changes := d.changes
	d.mu.Unlock()
	s := &scene{now: time.Now(), specs: d.Entities.OnDemand(), vacancies: d.Entities.Vacancies()}
	if s.next = s.now.Add(lookEvery); d.Store.Remote() {
		s.next = s.now.Add(agora.PollEvery)
	}
	d.Bell.watch(s.specs) // before the look, so that nothing can arrive unnoticed between the two
	if s.kept, err = d.Entities.Jobs(); err != nil || len(s.specs)+len(s.kept) == 0 {
		return s.next, err
	}
	if err := d.Store.Outage(); err != nil {
		d.explainOutage(s.specs)
		return s.next, err
	}
	if err := d.read(ctx, s); err != nil {
		return s.next, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changes != changes {
		return s.now, nil
	}
	d.settleEnded(ctx, s)
	d.Entities.Explain(d.dispatch(ctx, s))
	return s.next, nil
}

func (d *Dispatcher) read(ctx context.Context, s *scene) (err error) {
	if s.open, err = openJobs(ctx, d.Store); err != nil {
		return err
	} else if s.accounts, err = readAccounts(ctx, d.Store, s.now); err != nil {
		return err
	} else if s.due, err = d.Agora.Due(ctx, s.specs); err != nil {
		return err
	}
	s.now = time.Now()
	return d.checkCaps(ctx, s)
}

func (d *Dispatcher) explainOutage(specs []*configs.Entity) {
	waits := map[string]entities.Wait{}
	for _, spec := range specs {
		waits[spec.Name] = entities.Wait{Reason: "its work is in the shared store, which does not answer", Next: "runs when that is back, if work has arrived"}
	}
	d.Entities.Explain(waits)
}

// of returns an entity's standing. It needs d.mu.
func (d *Dispatcher) of(entity string) *standing {
	if d.entities[entity] == nil {
		d.entities[entity] = &standing{}
	}
	return d.entities[entity]
}

// forgetAllBut drops the standing of the entities that have left the host. It needs d.mu.
func (d *Dispatcher) forgetAllBut(here map[string]bool) {
	maps.DeleteFunc(d.entities, func(name string, st *standing) bool { return !here[name] && !st.starting && !st.joining })
}

// beside does something apart from the pass, and then calls done with d.mu held.
func (d *Dispatcher) beside(ctx context.Context, message string, do func() error, done func(error)) {
	d.helpers.Go(func() {
		err := do()
		if err != nil {
			d.complain(ctx, err, message)
		}
		d.mu.Lock()
		done(err)
		d.changes++
		d.mu.Unlock()
		d.Bell.Ring()
	})
}
