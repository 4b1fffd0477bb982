package loom

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	// embedPause lets a burst of writes share a call, and embedPoll finds the writes of other hosts.
	embedPause = 100 * time.Millisecond
	embedPoll  = 2 * time.Second
)

// Chores are Loom's work in the background. All but the saving of uses is for one host of a fleet.
type Chores struct {
	Loom  *Loom
	Mine  func() bool     // they fall to this host now
	Sweep <-chan struct{} // budgets may have been lowered
}

// Run does them until ctx ends. Each has its own loop, so that a slow model holds up no budget.
func (c Chores) Run(ctx context.Context, log zerolog.Logger) {
	l := c.Loom
	var loops sync.WaitGroup
	loop := func(message string, pass func() (wake <-chan struct{}, pause time.Duration, err error)) {
		loops.Go(func() {
			for failing := false; ctx.Err() == nil; {
				wake, pause, err := pass()
				if err != nil && !failing && ctx.Err() == nil && l.store.Outage() == nil {
					log.Warn().Err(err).Msg(message)
				}
				failing = err != nil
				sleep(ctx, pause, wake)
			}
		})
	}
	every := func() time.Duration { return l.directory.Loom().Every.Duration() }
	loop("cannot bring memories within their budgets", func() (<-chan struct{}, time.Duration, error) {
		l.meanings.trim(l.now())
		err := l.SaveUses(ctx)
		if c.Mine() {
			err = errors.Join(err, l.Sweep(ctx))
		}
		return c.Sweep, every(), err
	})
	loop("cannot consolidate memories", func() (<-chan struct{}, time.Duration, error) {
		if sleep(ctx, every(), nil); !c.Mine() {
			return nil, 0, nil
		}
		return nil, 0, l.ConsolidateDue(ctx, c.Mine)
	})
	loop("cannot embed memories, so recall stays lexical", func() (<-chan struct{}, time.Duration, error) { return c.embed(ctx) })
	loops.Wait()
}

func (c Chores) embed(ctx context.Context) (wake <-chan struct{}, pause time.Duration, err error) {
	l := c.Loom
	committed := l.store.Committed()
	if l.directory.Loom().Embedders() == nil || !c.Mine() {
		return nil, embedPoll, nil
	}
	more, err := l.Embed(ctx)
	switch {
	case more:
		return nil, 0, nil
	case err != nil:
		return nil, embedPoll, err
	}
	sleep(ctx, embedPoll, committed)
	return nil, embedPause, nil
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
}
