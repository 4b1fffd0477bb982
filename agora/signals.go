package agora

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// signals wakes the readers that wait on a name. It holds nothing for a name
// that nobody waits on. The zero value is ready to use.
type signals struct {
	mu      sync.Mutex
	waiters map[string]map[chan struct{}]struct{}
}

// watch subscribes to a name. Call it before looking, so that nothing can arrive
// between the look and the wait.
func (s *signals) watch(name string) (woken <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiters == nil {
		s.waiters = map[string]map[chan struct{}]struct{}{}
	}
	if s.waiters[name] == nil {
		s.waiters[name] = map[chan struct{}]struct{}{}
	}
	s.waiters[name][c] = struct{}{}
	return c, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.waiters[name], c); len(s.waiters[name]) == 0 {
			delete(s.waiters, name)
		}
	}
}

func (s *signals) watched() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.waiters))
}

func (s *signals) wake(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		for c := range s.waiters[name] {
			select {
			case c <- struct{}{}:
			default:
			}
		}
	}
}

// sleep returns after d or when woken, or with the cause of ctx's end.
func sleep(ctx context.Context, d time.Duration, woken <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-woken:
	case <-timer.C:
	}
	return nil
}

// waitFor calls look until that is satisfied, fails, or wait is over. It looks again when the name
// is woken, and at the time that look returns, if that is yet to come.
func (a *Agora) waitFor(ctx context.Context, s *signals, name string, wait time.Duration, look func() (done bool, again time.Time, err error)) error {
	woken, stop := s.watch(name)
	defer stop()
	for deadline := time.Now().Add(wait); ; {
		before := a.now()
		done, again, err := look()
		pause := time.Until(deadline)
		if done || err != nil || pause <= 0 {
			return err
		}
		if again.After(before) {
			pause = min(pause, again.Sub(a.now()))
		}
		if s == &a.subjects && a.store.Remote() { // the Poller does not ask for these
			pause = min(pause, PollEvery)
		}
		if err := sleep(ctx, pause, woken); err != nil {
			return err
		}
	}
}
