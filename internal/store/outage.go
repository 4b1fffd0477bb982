package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rig/rig/internal/fault"
)

const (
	// patience bounds how long a batch or a query is resent to a store that does not answer.
	// It outlasts an election, and lets the API refuse within 3 seconds.
	patience = 2800 * time.Millisecond
	// longPatience is for work that nobody waits for.
	longPatience = time.Minute
	// attemptTimeout is short so that a frozen node costs one attempt, not the whole of patience.
	attemptTimeout = time.Second
	resendPause    = 50 * time.Millisecond
	// maxScans is how many patient reads run at once. The others wait, so that quick reads always find a connection.
	maxScans = maxReaders / 2
)

type patientKey struct{}

// Patiently lets the work under ctx take long, as a scan of a large table may.
func Patiently(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}

func patienceOf(ctx context.Context) time.Duration {
	if ctx.Value(patientKey{}) != nil {
		return longPatience
	}
	return patience
}

// outage is why a store refuses work without trying.
type outage struct {
	err     error
	replica bool // local reads are still allowed
}

// Suspend has all but local reads fail at once, for a store that is known to have no quorum.
func (s *Store) Suspend(cause error) { s.refuse(cause, true) }

// Bar is [Store.Suspend] for a store that this host may not even read yet.
func (s *Store) Bar(cause error) { s.refuse(cause, false) }

func (s *Store) refuse(cause error, replica bool) {
	s.outage.Store(&outage{fault.Unavailable.Errorf("the %s store is unavailable: %w", s.name, cause), replica})
}

// Resume ends a suspension or a bar.
func (s *Store) Resume() {
	if s.outage.Swap(nil) != nil {
		s.announceCommit() // much may have been committed meanwhile
	}
}

// Outage returns why the store is suspended or barred, or nil.
func (s *Store) Outage() error {
	if o := s.outage.Load(); o != nil {
		return o.err
	}
	return nil
}

type staleKey struct{}

// AllowStale lets the queries under ctx fall back on a local replica when there is no quorum.
// stale reports whether one did.
func AllowStale(ctx context.Context) (_ context.Context, stale func() bool) {
	used := new(atomic.Bool)
	return context.WithValue(ctx, staleKey{}, used), used.Load
}

// read runs a query at the best level that ctx allows and the store can give.
func (s *Store) read(ctx context.Context, level Level, query Statement) ([][]any, error) {
	stale, tolerant := ctx.Value(staleKey{}).(*atomic.Bool)
	o := s.outage.Load()
	if tolerant && o != nil && o.replica {
		stale.Store(true)
		level = Local
	}
	if o != nil && (level == Current || !o.replica) {
		return nil, o.err
	}
	if ctx.Value(patientKey{}) != nil {
		select {
		case s.scans <- struct{}{}:
			defer func() { <-s.scans }()
		case <-ctx.Done():
			return nil, s.describe("read", ctx.Err())
		}
	}
	s.reads.Add(1)
	rows, err := s.engine.query(ctx, level, query)
	if err != nil {
		return nil, s.describe("read", err)
	}
	return rows, nil
}
