package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/store"
)

// holding is what the host knows of a lease that it holds, beyond its row.
type holding struct {
	epoch   int64
	until   time.Duration      // on the boot clock
	term    time.Duration      // by which until was set
	leaving string             // why it is being given up; once set, it stays
	left    *entities.Standing // how its instance stood then
}

// under returns the holding if it is of this epoch, and otherwise a new one.
func (h holding) under(epoch int64) holding {
	if h.epoch != epoch {
		return holding{epoch: epoch}
	}
	return h
}

// extend counts from before the write was sent, and leaves a tenth of the term for clocks that run at different rates.
func (h *holding) extend(sent, term time.Duration) { h.until, h.term = sent+term*9/10, term }

// tick returns the time between passes.
func (v *View) tick() time.Duration {
	tick := maxTick
	for _, l := range v.Leases {
		if l.Host != "" {
			tick = min(tick, l.term()/10)
		}
	}
	return max(tick, minTick)
}

func (f *Fleet) renews(v *View) bool {
	return slices.ContainsFunc(v.HeldBy(f.id), func(l Lease) bool { return l.Wanted != elsewhere })
}

func (f *Fleet) nextRenewal(began time.Time) time.Time {
	if v := f.View(); f.renews(v) && !f.renewedAt.IsZero() {
		began = f.renewedAt
	}
	return began.Add(f.View().tick())
}

// renew renews all the host's leases with one write, if they are due. It returns when,
// on the boot clock, that write was sent, or zero if there was none.
func (f *Fleet) renew(ctx context.Context) (sent time.Duration, err error) {
	if v := f.View(); !f.renews(v) || time.Since(f.renewedAt) < v.tick() {
		return 0, nil
	}
	now, sent := time.Now(), proc.Uptime()
	if f.Store.Remote() { // otherwise there is nobody to tell, and a full disk must not end a run
		if err := f.Store.CommitRepeatable(f.Store.Fenced(ctx, f.ownFence()), store.Increment(beatCounter(f.id))); err != nil {
			return 0, err
		}
	}
	f.renewedAt = now
	return sent, nil
}

// hold extends the leases that the host still has after a renewal, and marks those that it should give up.
func (f *Fleet) hold(sent time.Duration) {
	v, c := f.View(), f.config.Load()
	specs := f.inForce(v, c)
	f.mu.Lock()
	defer f.mu.Unlock()
	holdings := map[string]holding{}
	for _, l := range v.HeldBy(f.id) {
		h, spec := f.holdings[l.name()].under(l.Epoch), specs[l.Entity]
		if term := l.term(); sent > 0 && l.Wanted != elsewhere {
			if spec != nil && spec.Movable() {
				term = min(term, spec.Lease.Duration()) // the row's term is shortened only after the keeper's
			}
			h.extend(sent, term)
		}
		if t, supervised := f.runner.Tenancy(l.Entity, l.Instance, l.Epoch); h.leaving == "" {
			if h.leaving = f.whyLeave(v, l, spec, t); supervised {
				h.left = &t.Standing
			}
		}
		holdings[l.name()] = h
	}
	f.holdings = holdings
}

const obsolete = "it is no longer declared"

func covers(spec *configs.Entity, l Lease) bool {
	return spec != nil && spec.Movable() && l.Instance < spec.Instances
}

// whyLeave says why the host should give up a lease, or returns "".
func (f *Fleet) whyLeave(v *View, l Lease, spec *configs.Entity, t entities.Tenancy) string {
	self := v.host(f.id)
	switch {
	case !covers(spec, l):
		return obsolete
	case f.closing.Load():
		return "its host shut down"
	case l.Wanted == nobody:
		return "it was stopped while its host did not answer"
	case l.Wanted == elsewhere:
		return "its host has changed its address"
	case !f.Drained(): // the lease could not be given up yet, so its run may as well go on
		return ""
	case l.Wanted != "" && l.Wanted != f.id:
		return "it is being moved to " + v.host(l.Wanted).Name
	case !slices.Contains(spec.Hosts, f.config.Load().Host):
		return "its hosts no longer include this one"
	case self.State == Drained || self.State == Leaving:
		return "its host is " + string(self.State)
	}
	// A run that is up has what it needs, so it is left alone.
	if !t.Running && f.fitness.problems[l.Entity] != "" && len(f.Alternatives(v, spec, f.id)) > 0 {
		return f.fitness.problems[l.Entity]
	}
	return ""
}

// change is one write to a lease, and what follows on this host if it succeeds.
type change struct {
	statements []store.Statement
	done       func(sent time.Duration)
}

// tendLeases records what travels with the host's leases, gives up those whose runs have
// ended, and takes its share of those that are vacant. It brings next forward if need be.
func (f *Fleet) tendLeases(ctx context.Context, next *time.Time) (wrote bool, err error) {
	v := f.View()
	specs := f.inForce(v, f.config.Load())
	var changes []change
	for _, l := range v.HeldBy(f.id) {
		if statements := f.tendHeld(ctx, l, specs[l.Entity]); statements != nil {
			changes = append(changes, change{statements: statements})
		}
	}
	changes = append(changes, f.fillVacancies(ctx, v, specs, next)...)
	errs := make([]error, len(changes))
	var writers sync.WaitGroup // they share transactions, and one that loses a race fails alone
	for i, c := range changes {
		writers.Go(func() {
			sent := proc.Uptime()
			if errs[i] = f.Store.Commit(ctx, c.statements...); errs[i] == nil && c.done != nil {
				c.done(sent)
			}
		})
	}
	writers.Wait()
	wrote = slices.Contains(errs, nil)
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.As(err, new(store.GuardError)) }); i >= 0 {
		return wrote, errs[i]
	}
	return len(changes) > 0, nil
}

func (f *Fleet) tendHeld(ctx context.Context, l Lease, spec *configs.Entity) []store.Statement {
	f.mu.Lock()
	h := f.holdings[l.name()].under(l.Epoch)
	f.mu.Unlock()
	t, supervised := f.runner.Tenancy(l.Entity, l.Instance, l.Epoch)
	if h.leaving != "" && !supervised && f.Drained() && !f.mayBeAlive(l) { // a new epoch would fence what is still in the spool
		if l.Wanted == nobody || l.Wanted == elsewhere {
			h.left = nil
		}
		return f.release(ctx, l, *cmp.Or(h.left, &l.Standing), h.leaving)
	}
	next := l
	if supervised && h.leaving == "" && (t.Standing.Stopped != l.Standing.Stopped || t.Standing.Quarantined != l.Standing.Quarantined) {
		next.Standing = t.Standing
	}
	if h.leaving == "" && covers(spec, l) && h.term != 0 && h.term <= spec.Lease.Duration() {
		next.Term = spec.Lease.Duration().Milliseconds()
	}
	if next == l {
		return nil
	}
	return []store.Statement{
		l.fence().Guard(), l.unchanged(), store.Increment(leasesVersion),
		store.SQL(`UPDATE leases SET term = ?, standing = ? WHERE entity = ? AND instance = ?`, next.Term, store.JSON(next.Standing), l.Entity, l.Instance),
	}
}

func (l Lease) fence() store.Fence { return RunFence(l.Entity, l.Instance, l.Epoch) }

// pass returns the statements that put next in the place of l under a new epoch, unless l has changed hands.
func (l Lease) pass(next Lease) []store.Statement {
	next.Epoch = l.Epoch + 1
	return append(store.Advance(l.fence().Counter, l.Epoch, next.Epoch), store.Increment(leasesVersion), next.save())
}

func (l Lease) save() store.Statement {
	return store.SQL(`INSERT OR REPLACE INTO leases (`+leaseColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?)`, l.columns()...)
}

// unchanged is a guard that nothing which travels with the lease has been written since l was read.
func (l Lease) unchanged() store.Statement {
	return store.Guard("unchanged", `NOT EXISTS (SELECT 1 FROM leases WHERE entity = ? AND instance = ? AND
		(wanted, term, standing ->> 'stopped' IS 1, standing ->> 'quarantined' IS 1) != (?, ?, ?, ?))`,
		l.Entity, l.Instance, l.Wanted, l.Term, l.Standing.Stopped, l.Standing.Quarantined)
}

func (l Lease) event(ctx context.Context, what event.Type, why string) store.Statement {
	return journal.New(ctx, what, l.Entity, struct {
		Instance int    `json:"instance"`
		Epoch    int64  `json:"epoch"`
		Reason   string `json:"reason"`
	}{l.Instance, l.Epoch + 1, why}).Statement()
}

func (f *Fleet) release(ctx context.Context, l Lease, standing entities.Standing, why string) []store.Statement {
	free := l
	if free.Host, free.Standing = "", standing; why == obsolete {
		free.Standing, free.Wanted = entities.Standing{}, ""
	}
	return slices.Concat([]store.Statement{l.unchanged()}, l.pass(free), f.Handover(ctx, l.name()),
		[]store.Statement{l.event(ctx, event.EntityReleased, why)})
}

func (f *Fleet) acquire(ctx context.Context, v *View, vacant vacancy) change {
	l, term := vacant.Lease, vacant.spec.Lease.Duration()
	held, why := l, "it was free"
	if held.Host, held.Wanted, held.Term = f.id, "", term.Milliseconds(); l.Host != "" {
		why = fmt.Sprintf("%s did not renew its lease", v.nameOf(l.Host))
	} else if first := v.Lease(l.Entity, 0); l.Epoch == 0 && first.Standing.Stopped && v.allStopped(l.Entity) {
		held.Standing = first.Standing // an entity that was stopped stays stopped when it is given more instances
	}
	return change{
		statements: slices.Concat(f.silence(l), []store.Statement{l.unchanged(), store.Expect("spec", specsVersion, f.counters[specsVersion])}, l.pass(held),
			f.Handover(ctx, l.name()), []store.Statement{l.event(ctx, event.EntityPlaced, "now on "+v.nameOf(f.id)+"; "+why)}),
		done: func(sent time.Duration) {
			h := holding{epoch: l.Epoch + 1}
			h.extend(sent, term)
			f.mu.Lock()
			defer f.mu.Unlock()
			f.holdings[l.name()] = h
		},
	}
}

// silence is a guard that a lease's holder has not renewed it since the host began to watch.
func (f *Fleet) silence(l Lease) []store.Statement {
	if l.Host == "" {
		return nil
	}
	return []store.Statement{store.Expect("silent", beatCounter(l.Host), f.watches[l.name()].beat)}
}

func (v *View) allStopped(entity string) bool {
	for _, l := range v.Leases {
		if l.Entity == entity && l.Host != "" && !l.Standing.Stopped {
			return false
		}
	}
	return true
}

// nameOf returns a host's name, for a message.
func (v *View) nameOf(id string) string {
	if h, ok := v.Host(id); ok {
		return h.Name
	}
	return "a host that was removed"
}

// Close gives up the host's leases, so that others need not wait for them to run out.
// Call it once the runs have ended.
func (f *Fleet) Close(ctx context.Context) error {
	f.closing.Store(true)
	for len(f.View().HeldBy(f.id)) > 0 {
		if err := f.Sync(ctx); err != nil {
			return err
		}
		time.Sleep(restPause)
	}
	return nil
}
