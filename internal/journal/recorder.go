package journal

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

const (
	// maxUnsaved bounds the entries held while the store cannot be written.
	// Beyond it the oldest are dropped and counted.
	maxUnsaved = 10_000
	maxAtOnce  = 256
	retryEvery = 500 * time.Millisecond
	// gather is how long an entry that nobody waits for is held, so that it shares
	// an fsync and stays off the CPU while the run that it describes is starting.
	gather    = 20 * time.Millisecond
	flushWait = 2 * time.Second
)

// Entry is a change to the host store, with the events that it leaves.
type Entry struct {
	Statements []store.Statement
	Events     []Event
	Saved      func() // if set, called once the entry is on disk; it must not block
}

// Recorder writes entries to the host store in order, without making their
// authors wait. Supervision must go on when the disk is slow or full, so entries
// that cannot be written are held in memory and retried.
type Recorder struct {
	store  *store.Store
	log    zerolog.Logger
	wake   chan struct{}
	urgent chan struct{}

	mu      sync.Mutex
	queue   []*queued
	dropped int64
	failing bool
}

type queued struct {
	Entry
	first chan error // receives the outcome of the first attempt
}

// NewRecorder returns a recorder, which writes nothing until [Recorder.Run].
func NewRecorder(s *store.Store, log zerolog.Logger) *Recorder {
	return &Recorder{store: s, log: log, wake: make(chan struct{}, 1), urgent: make(chan struct{}, 1)}
}

// Record queues an entry.
func (r *Recorder) Record(e Entry) { r.enqueue(e) }

// Emit queues an event that comes with no other change.
func (r *Recorder) Emit(e Event) { r.enqueue(Entry{Events: []Event{e}}) }

// Save queues an entry and waits until it, and so all before it, are on disk.
// After an error the entry stays queued, and is written when that is possible.
func (r *Recorder) Save(ctx context.Context, e Entry) error {
	q := r.enqueue(e)
	nudge(r.urgent)
	select {
	case err := <-q.first:
		return err
	case <-ctx.Done():
		return fault.Unavailable.Errorf("cannot write the host store: %w", ctx.Err())
	}
}

// Flush lets a reader see what was recorded before the call. It returns the
// events that could not be written.
func (r *Recorder) Flush(ctx context.Context) (unsaved []Event) {
	ctx, cancel := context.WithTimeout(ctx, flushWait)
	defer cancel()
	if b := r.Backlog(); b.Unsaved == 0 || !b.Failing && r.Save(ctx, Entry{}) == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.queue {
		unsaved = append(unsaved, q.Events...)
	}
	return slices.DeleteFunc(unsaved, func(e Event) bool { return ident.IsSelfCheck(e.Entity) })
}

// Backlog describes what a recorder has not written.
type Backlog struct {
	Unsaved int
	Dropped int64
	Failing bool
}

// Backlog returns the current backlog.
func (r *Recorder) Backlog() Backlog {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Backlog{len(r.queue), r.dropped, r.failing}
}

func (r *Recorder) enqueue(e Entry) *queued {
	q := &queued{e, make(chan error, 1)}
	r.mu.Lock()
	r.queue = append(r.queue, q)
	r.mu.Unlock()
	nudge(r.wake)
	return q
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run writes entries until ctx ends, and then tries once more for those left.
func (r *Recorder) Run(ctx context.Context) {
	writing := context.WithoutCancel(ctx)
	defer r.drain(writing)
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		for pause := gather; ; pause = retryEvery {
			select {
			case <-ctx.Done():
				return
			case <-r.urgent:
			case <-time.After(pause):
			}
			if r.drain(writing) {
				break
			}
		}
	}
}

// drain writes what is queued, and reports whether it all went.
func (r *Recorder) drain(ctx context.Context) bool {
	for size := maxAtOnce; ; {
		r.mu.Lock()
		entries := slices.Clone(r.queue[:min(len(r.queue), size)])
		r.mu.Unlock()
		if len(entries) == 0 {
			return true
		}
		err := r.store.Commit(ctx, statementsOf(entries)...)
		switch {
		case err == nil:
			r.remove(entries, nil)
		case !store.Rejected(err):
			r.hold(err)
			return false
		case len(entries) > 1:
			size = 1 // one of them is at fault, and must not take the others along
		default:
			r.log.Error().Err(err).Msg("dropped a record that the host store rejects")
			r.remove(entries, err)
		}
	}
}

func statementsOf(entries []*queued) (statements []store.Statement) {
	for _, q := range entries {
		statements = append(statements, q.Statements...)
		for _, e := range q.Events {
			statements = append(statements, e.Statement())
		}
	}
	return statements
}

// remove takes the entries, which lead the queue, off it.
func (r *Recorder) remove(entries []*queued, err error) {
	r.mu.Lock()
	r.queue, r.failing = slices.Delete(r.queue, 0, len(entries)), false
	if err != nil {
		r.dropped += int64(len(entries))
	}
	r.mu.Unlock()
	for _, q := range entries {
		for _, e := range q.Events {
			e.log(r.log)
		}
		if err == nil && q.Saved != nil {
			q.Saved()
		}
		q.report(err)
	}
}

func (r *Recorder) hold(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.failing {
		r.log.Error().Err(err).Msg("holding records in memory until the host store can be written")
	}
	r.failing = true
	for _, q := range r.queue {
		q.report(err)
	}
	if excess := len(r.queue) - maxUnsaved; excess > 0 {
		r.queue = slices.Delete(r.queue, 0, excess)
		r.dropped += int64(excess)
	}
}

func (q *queued) report(err error) {
	select {
	case q.first <- err:
	default:
	}
}
