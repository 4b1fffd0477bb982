package agora

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	duties    = "duties" // the subject that wakes them
	maxDuties = 64       // under way at once
	// commandTimeout ends a precheck or a reconcile command.
	commandTimeout = time.Minute
	maxPause       = 6 * time.Hour
)

// Duties is the work that only an entity's own host can do: firing its schedules, reconciling its
// effects and applying its file plans. All of it is driven from the store, so a host that
// crashes, or another that takes the entity over, carries on from there.
type Duties struct {
	agora *Agora
	log   zerolog.Logger
	ended chan struct{}
	jobs  sync.WaitGroup

	mu   sync.Mutex
	busy map[duty]bool
}

// duty is one thing to do: a schedule by its name, or an effect or a plan by its id.
type duty struct{ kind, entity, key string }

// NewDuties returns this host's duties.
func (a *Agora) NewDuties(log zerolog.Logger) *Duties {
	return &Duties{agora: a, log: log, ended: make(chan struct{}, 1), busy: map[duty]bool{}}
}

// Reconsider says that specs, halts or the placing of entities have changed.
func (a *Agora) Reconsider() { a.subjects.wake(duties) }

// Run does the duties as they fall due, until ctx ends.
func (d *Duties) Run(ctx context.Context) {
	defer d.jobs.Wait()
	changed, stop := d.agora.subjects.watch(duties)
	defer stop()
	var adopted time.Time
	for failing := false; ctx.Err() == nil; {
		var err error
		if time.Since(adopted) >= lookEvery {
			if err = d.agora.adoptSchedules(ctx); err == nil {
				adopted = time.Now()
			}
		}
		pause, startErr := d.start(ctx)
		if err = errors.Join(err, startErr); !failing {
			d.warn(ctx, err, duty{})
		}
		if failing = err != nil; failing {
			pause = retryPause
		}
		timer := time.NewTimer(pause)
		select {
		case <-ctx.Done():
		case <-changed:
			adopted = time.Time{}
		case <-d.ended:
		case <-timer.C:
		}
		timer.Stop()
		_ = sleep(ctx, choresPause/5, nil)
	}
}

// Pass does what is due now, and returns when it is done.
func (d *Duties) Pass(ctx context.Context) error {
	defer d.jobs.Wait()
	if err := d.agora.adoptSchedules(ctx); err != nil {
		return err
	}
	_, err := d.start(ctx)
	return err
}

// tended returns the entities whose schedules and effects this host works on now, and those of them that can reconcile.
func (a *Agora) tended() (all, reconciling []string) {
	for _, spec := range a.host.Entities() {
		if a.host.Tends(spec.Name) && a.checkHalt(spec.Name) == nil {
			if all = append(all, spec.Name); spec.Reconcile != nil {
				reconciling = append(reconciling, spec.Name)
			}
		}
	}
	return all, reconciling
}

// start starts what is due, and returns the time until more is.
func (d *Duties) start(ctx context.Context) (time.Duration, error) {
	a := d.agora
	type dated struct {
		duty
		at time.Time
	}
	all, reconciling := a.tended()
	next, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT 'schedule', entity, name, wake_at AS at FROM schedules WHERE wake_at IS NOT NULL AND`).
		Join(store.Among("+entity", all)).Append(`UNION ALL SELECT 'effect', entity, id, due_at FROM effects WHERE state = 'unknown' AND closed_at IS NULL AND`).
		Join(store.Among("+entity", reconciling)).Append(`UNION ALL SELECT 'plan', entity, id, due_at FROM plans CROSS JOIN approvals USING (id)
			WHERE due_at IS NOT NULL AND (host = ? OR NOT ?) ORDER BY at LIMIT ?`, journal.OriginOf(ctx).Host, a.store.Remote(), 2*maxDuties),
		func(t *dated) []any { return []any{&t.kind, &t.entity, &t.key, &t.at} })
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range next {
		if wait := t.at.Sub(a.now()); wait > 0 {
			return min(wait, lookEvery), nil
		} else if !d.busy[t.duty] && len(d.busy) < maxDuties {
			d.busy[t.duty] = true
			d.jobs.Go(func() { d.do(ctx, t.duty) })
		}
	}
	return lookEvery, err
}

func (d *Duties) do(ctx context.Context, t duty) {
	a := d.agora
	spec, err := a.host.Spec(t.entity)
	switch {
	case t.kind == "plan":
		err = a.carryOut(ctx, t.key)
	case err != nil:
	case t.kind == "effect":
		err = a.reconcile(ctx, spec, t.key)
	default:
		err = a.fire(ctx, &spec, t.key)
	}
	if d.warn(ctx, err, t); err != nil {
		_ = sleep(ctx, retryPause, nil) // it is still due
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.busy, t)
	select {
	case d.ended <- struct{}{}:
	default:
	}
}

func (d *Duties) warn(ctx context.Context, err error, t duty) {
	if err != nil && ctx.Err() == nil && d.agora.store.Outage() == nil {
		d.log.Warn().Err(err).Str("entity", t.entity).Str("duty", t.kind+" "+t.key).Msg("cannot see to schedules, effects or file plans; retrying")
	}
}

// exec runs a command as an entity. The status is -1 if it did not end by itself, and trouble says what happened.
func (a *Agora) exec(ctx context.Context, spec *configs.Entity, command configs.Command) (status int, output, trouble string) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	output, err := a.host.Exec(ctx, spec, command)
	if err == nil {
		return 0, clip(output), ""
	} else if errors.Is(err, context.DeadlineExceeded) {
		return -1, "", "it took over a minute"
	}
	var exit interface{ ExitCode() int }
	if status = -1; errors.As(err, &exit) {
		status = exit.ExitCode()
	}
	return status, clip(output), clip(err.Error())
}

// backoff returns the pause after some failures in a row, which starts at base and doubles.
func backoff(base time.Duration, failures int) time.Duration {
	return min(base<<min(failures-1, 20), maxPause)
}
