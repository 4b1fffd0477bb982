package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

const (
	upkeepEvery = time.Minute
	pruneEvery  = 10 * time.Minute
	// bridgeAllowance is how long a host has to bridge its events of a fleet's journal before they may be pruned.
	bridgeAllowance = 10 * time.Minute
	// settleDelay keeps the bookkeeping for a run that ended off the CPU while its replacement starts.
	settleDelay  = 20 * time.Millisecond
	settleRetry  = time.Second
	maxUnsettled = 10_000
)

// keepUp holds retention where no write does.
func (d *daemon) keepUp(ctx context.Context) {
	var pruned time.Time
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	for {
		d.directory.noteSecrets()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := time.Now(); now.Sub(pruned) >= pruneEvery {
			if err := d.prune(ctx, now); ctx.Err() == nil {
				d.warn(err, "cannot drop old records")
			}
			pruned = now
		}
	}
}

func (d *daemon) sweepSoon() { nudge(d.sweep) }

// doesChores reports whether the upkeep of the shared store falls to this host now.
func (d *daemon) doesChores() bool { return d.shared.Outage() == nil && d.fleet.Steward() }

func (d *daemon) prune(ctx context.Context, now time.Time) error {
	passedOn, err := d.bridged(ctx, d.host) // an event stays until the bridge and the relay have seen it
	if d.shared.Remote() && err == nil {
		var relayed int64
		relayed, err = journal.Relayed(ctx, d.host, d.shared)
		passedOn = min(passedOn, relayed)
	}
	errs := []error{err, d.entities.Prune(ctx, now), d.spool.Purge(ctx), journal.Prune(ctx, d.host, now, passedOn), d.host.PruneOperations(ctx, now)}
	if !d.doesChores() {
		return errors.Join(errs...)
	}
	if d.shared.Remote() {
		passedOn, err = journal.Before(ctx, d.shared, now.Add(-bridgeAllowance))
	} else {
		passedOn, err = d.bridged(ctx, d.shared)
	}
	return errors.Join(append(errs, err, d.loom.Prune(ctx), d.agora.Prune(ctx), d.work.Prune(ctx, now), ledger.Prune(ctx, d.shared, now),
		d.tokens.Prune(ctx, now), journal.Prune(ctx, d.shared, now, passedOn), d.shared.PruneOperations(ctx, now))...)
}

func (d *daemon) bridged(ctx context.Context, source *store.Store) (int64, error) {
	cursor, err := agora.BridgeCursor(ctx, source)
	if err != nil {
		return 0, err
	}
	return d.shared.Counter(ctx, cursor)
}

// endedRuns queues the runs whose requests, mail and claims have yet to be let go.
type endedRuns struct {
	wake chan struct{}
	mu   sync.Mutex
	runs []endedRun
}

type endedRun struct {
	id        string
	onPurpose bool
}

func (e *endedRuns) add(run string, onPurpose bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.runs = append(e.runs, endedRun{run, onPurpose})
	nudge(e.wake)
}

func (e *endedRuns) take() []endedRun {
	e.mu.Lock()
	defer e.mu.Unlock()
	runs := slices.Clone(e.runs)
	e.runs = e.runs[:0]
	return runs
}

// settleRuns ends the requests of runs that are over, and lets go of all that they held.
// What cannot be let go before rigd exits comes back when its time runs out.
func (d *daemon) settleRuns(ctx context.Context) {
	for left := []endedRun(nil); ; {
		var retry <-chan time.Time
		if len(left) > 0 {
			retry = time.After(settleRetry)
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-d.ended.wake:
			time.Sleep(settleDelay)
		}
		last := ctx.Err() != nil
		left = append(left, d.ended.take()...)
		left = left[max(0, len(left)-maxUnsettled):]
		for d.api.Recheck(); len(left) > 0 && d.agora.ReleaseRun(context.WithoutCancel(ctx), left[0].id, left[0].onPurpose) == nil; {
			left = left[1:]
		}
		if last {
			return
		}
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// warn logs an error that nobody waits for.
func (d *daemon) warn(err error, message string) {
	if err != nil {
		d.Log.Warn().Err(err).Msg(message)
	}
}
