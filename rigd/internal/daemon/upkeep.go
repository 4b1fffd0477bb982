package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	sweepEvery = time.Minute
	pruneEvery = 10 * time.Minute
	// settleDelay keeps the bookkeeping for a run that ended off the CPU while its replacement starts.
	settleDelay = 20 * time.Millisecond
)

// keepUp holds budgets and retention where no write does.
func (d *daemon) keepUp(ctx context.Context) {
	var pruned time.Time
	for {
		if err := d.loom.Sweep(ctx); ctx.Err() == nil {
			d.warn(err, "cannot bring memories within their budgets")
		}
		select {
		case <-ctx.Done():
			return
		case <-d.sweep:
			continue
		case <-time.After(sweepEvery):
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

func (d *daemon) prune(ctx context.Context, now time.Time) error {
	errs := []error{d.entities.Prune(ctx, now), d.agora.Prune(ctx)}
	for _, s := range []*store.Store{d.host, d.shared} {
		bridged, err := d.agora.Bridged(ctx, s) // an event stays until the bridge has seen it
		errs = append(errs, err, journal.Prune(ctx, s, now, bridged), s.PruneOperations(ctx, now))
	}
	return errors.Join(errs...)
}

// endedRuns queues the runs whose requests and mail have yet to be let go.
type endedRuns struct {
	wake chan struct{}
	mu   sync.Mutex
	runs []string
}

func (e *endedRuns) add(run string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.runs = append(e.runs, run)
	nudge(e.wake)
}

func (e *endedRuns) take() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	runs := slices.Clone(e.runs)
	e.runs = e.runs[:0]
	return runs
}

// settleRuns ends the requests of runs that are over, and gives back the mail that they held.
// If that fails, the mail comes back when its delivery times out.
func (d *daemon) settleRuns(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
		case <-d.ended.wake:
			time.Sleep(settleDelay)
		}
		runs, last := d.ended.take(), ctx.Err() != nil
		d.api.Recheck()
		for _, run := range runs {
			if err := d.agora.ReleaseRun(context.WithoutCancel(ctx), run); err != nil {
				d.warn(err, "cannot give back the mail of a run that ended")
				break
			}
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
