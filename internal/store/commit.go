package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
)

const (
	maxQueued     = 4096 // batches waiting for a commit; one more is refused as busy
	maxGroup      = 128  // batches in one transaction
	maxGroupBytes = 4 << 20
	maxApart      = 32 // transactions under way for a group that has failed
)

var (
	errUnanswered = errors.New("no answer")
	errNoSpace    = errors.New("the disk is full")
	errUnbindable = errors.New("cannot bind")
	errDuplicate  = errors.New("the operation was applied before")
)

// statementError is an engine's report of the statement that failed.
type statementError struct {
	index int
	err   error
}

func (e statementError) Error() string { return e.err.Error() }
func (e statementError) Unwrap() error { return e.err }

// Rejected reports whether a batch failed because of what it holds, so that
// sending it again cannot help.
func Rejected(err error) bool {
	_, guard := errors.AsType[GuardError](err)
	return guard || errors.Is(err, errUnbindable) ||
		strings.Contains(err.Error(), "constraint failed") || strings.Contains(err.Error(), "SQL logic error")
}

// classify types the errors that rqlite can only report as text.
func classify(err error) error {
	text := err.Error()
	if _, rest, ok := strings.Cut(text, "guard<"); ok {
		name, _, _ := strings.Cut(rest, ">")
		return GuardError{name}
	}
	if strings.Contains(text, "UNIQUE constraint failed: operations.id") {
		return errDuplicate
	}
	if strings.Contains(text, "disk is full") {
		return errNoSpace
	}
	return err
}

type batch struct {
	statements    []Statement
	bytes         int
	interleavable bool
	deadline      time.Time
	abandoned     <-chan struct{}
	doubt         error // of an attempt that went unanswered, and may yet be applied
	result        chan error
}

// Commit applies the statements atomically and returns once they are on disk.
// An error of kind [fault.Unavailable] leaves the outcome unknown.
func (s *Store) Commit(ctx context.Context, statements ...Statement) error {
	if !s.engine.remote() || len(statements) == 0 {
		return s.submit(ctx, statements) // it is never resent, so needs no id
	}
	err := s.submit(ctx, slices.Insert(slices.Clone(statements), 0, Operation{ID: ident.New()}.Record(nil)))
	if errors.Is(err, errDuplicate) {
		return nil // only this call knows the id, so an earlier attempt of its own got through
	}
	return err
}

// CommitRepeatable is [Store.Commit] for a batch that is harmless to apply twice, and so needs no id.
func (s *Store) CommitRepeatable(ctx context.Context, statements ...Statement) error {
	return s.submit(ctx, statements)
}

func (s *Store) submit(ctx context.Context, statements []Statement) error {
	b := &batch{deadline: time.Now().Add(patienceOf(ctx)), result: make(chan error, 1)}
	if s.engine.remote() { // the wait for its turn counts too
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, b.deadline.Add(resendPause))
		defer cancel()
	}
	b.abandoned = ctx.Done()
	for _, st := range statements {
		if st.err != nil {
			return s.describe("write", st.err)
		}
		if st.interleavable {
			b.interleavable = len(s.riderOf(ctx)) == 0 // whoever marked it has not seen those
		} else if st.text != "" {
			b.statements = append(b.statements, st)
			b.bytes += st.size()
		}
	}
	if len(b.statements) == 0 {
		return nil
	}
	if err := s.Outage(); err != nil {
		return err
	}
	if fence := s.FenceOf(ctx).Guard(); fence.text != "" {
		b.statements = slices.Insert(b.statements, 0, fence)
	}
	select {
	case s.queue <- b:
	default:
		return fault.Busy.Errorf("cannot write the %s store: %d writes are waiting; retry shortly", s.name, maxQueued)
	}
	select {
	case err := <-b.result:
		return err
	case <-ctx.Done():
		return s.describe("write", ctx.Err())
	case <-s.done:
		return s.describe("write", context.Canceled)
	}
}

func (s Statement) size() int {
	n := len(s.text)
	for _, arg := range s.args {
		text, _ := arg.(string)
		n += len(text)
	}
	return n
}

// Ungroup gives each batch a commit of its own from now on. It is for measuring what groups gain.
func (s *Store) Ungroup() { s.ungrouped.Store(true) }

// commitGroups is the only writer. Batches that arrive during one transaction
// share the next, so concurrent writers share an fsync and nobody waits for company.
func (s *Store) commitGroups(ctx context.Context) {
	defer close(s.done)
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.queue:
			group := []*batch{first}
			for bytes := first.bytes; len(group) < maxGroup && !s.ungrouped.Load() && bytes < maxGroupBytes && len(s.queue) > 0; {
				b := <-s.queue
				group, bytes = append(group, b), bytes+b.bytes
			}
			s.settle(ctx, group)
		}
	}
}

// settle gives every batch of the group its result.
//
// A failure is final only for the first batch of a transaction: a later one may
// have failed because of a neighbour whose changes were then rolled back too.
func (s *Store) settle(ctx context.Context, group []*batch) {
	for len(group) > 0 {
		var err error
		if group, err = s.attempt(ctx, group); err == nil {
			s.batches.Add(int64(len(group)))
			for _, b := range group {
				b.result <- nil
			}
			return
		}
		if s.engine.remote() && len(group) > 1 {
			s.settleApart(ctx, group)
			return
		}
		split := len(group) / 2 // when no one batch is to blame, look for it by halves
		if failed, ok := errors.AsType[statementError](err); ok {
			split = batchAt(group, failed.index)
		}
		if split == 0 {
			s.fail(group[0], err)
			group = group[1:]
		} else {
			s.settle(ctx, group[:split])
			group = group[split:]
		}
	}
}

// settleApart gives each batch a transaction of its own, many at once. On rqlite, looking for the failures one
// after another would cost a round of Raft each, and a caller with many of them would hold up all the others.
func (s *Store) settleApart(ctx context.Context, group []*batch) {
	var all errgroup.Group
	all.SetLimit(maxApart)
	for _, b := range group {
		all.Go(func() error { s.settle(ctx, []*batch{b}); return nil })
	}
	_ = all.Wait() // each has had its own result
}

// attempt commits the group as one transaction, and resends it while it goes
// unanswered; the operation id that leads each batch makes that safe. It returns
// the batches that the result applies to, having failed those that ran out of time.
func (s *Store) attempt(ctx context.Context, group []*batch) ([]*batch, error) {
	for {
		group = slices.DeleteFunc(slices.Clone(group), (*batch).isAbandoned)
		if len(group) == 0 {
			return nil, nil
		}
		err := s.transact(ctx, group)
		if err == nil {
			s.groups.Add(1)
			s.announceCommit()
		}
		if !errors.Is(err, errUnanswered) {
			return group, err
		}
		unheard, _ := errors.AsType[silence](err)
		group = slices.DeleteFunc(group, func(b *batch) bool {
			if !unheard.harmless {
				b.doubt = err
			}
			late := ctx.Err() != nil || time.Until(b.deadline) < 2*resendPause
			if late {
				s.fail(b, err)
			}
			return late
		})
		time.Sleep(resendPause)
	}
}

// transact makes one attempt, with more time for more bytes.
func (s *Store) transact(ctx context.Context, group []*batch) error {
	var statements []Statement
	timeout, left := attemptTimeout, time.Duration(0)
	for _, b := range group {
		statements = append(statements, b.statements...)
		timeout, left = timeout+attemptTimeout*time.Duration(b.bytes)/(1<<20), max(left, time.Until(b.deadline))
	}
	if left > patience { // see Patiently
		timeout = max(timeout, left/4)
	}
	ctx, cancel := context.WithTimeout(ctx, min(timeout, left))
	defer cancel()
	if s.engine.remote() {
		if fewer := merged(group); fewer != nil {
			statements = fewer
		}
	}
	return s.engine.transact(ctx, statements)
}

func (b *batch) isAbandoned() bool {
	select {
	case <-b.abandoned:
		return true
	default:
		return false
	}
}

func (s *Store) fail(b *batch, err error) {
	err = classify(err)
	switch _, guard := errors.AsType[GuardError](err); {
	case guard && b.doubt != nil: // an earlier attempt may have found the guard true, or may yet
		err = s.describe("write", b.doubt)
	case Tripped(err, fenced):
		err = fencedError()
	case !guard && !errors.Is(err, errDuplicate):
		s.failures.Add(1)
		if errors.Is(err, errNoSpace) {
			s.noSpace.Add(1)
		}
		err = s.describe("write", err)
	}
	b.result <- err
}

// batchAt returns the position of the batch that holds the group's nth statement.
func batchAt(group []*batch, n int) int {
	for i, b := range group {
		if n -= len(b.statements); n < 0 {
			return i
		}
	}
	return 0
}
