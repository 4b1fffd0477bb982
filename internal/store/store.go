// Package store is the one way Rig talks to SQL, on embedded SQLite or rqlite.
//
// It offers two things: an atomic batch of guarded statements that carries an
// operation id, and a query at a stated consistency. There are no interactive
// transactions, because rqlite has none, so a change states its precondition in
// the write itself ([Guard], [Changed]).
//
// SQL that runs on both engines uses STRICT tables and plain "?" placeholders,
// makes every time and id in Go, keeps integers below 2^53, and uses no BLOBs,
// RETURNING or math functions.
//
// What always holds: a commit that returned nil is on disk; a batch applies
// whole or not at all; one batch's failure does not fail another.
package store

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/rig/rig/internal/fault"
)

// Level is the consistency of a query.
type Level int

const (
	// Current sees every write that was acknowledged before the query began.
	// Use it for anything that drives a decision.
	Current Level = iota
	// Local may lag behind, and needs no quorum.
	Local
)

// An engine runs SQL. Arguments and results are nil, int64, float64 or string.
type engine interface {
	// transact runs the statements as one transaction. A [statementError] means
	// that nothing was applied, and [errUnanswered] that it is not known.
	transact(ctx context.Context, statements []Statement) error
	query(ctx context.Context, level Level, s Statement) ([][]any, error)
	// copy fills an empty file with the database.
	copy(ctx context.Context, level Level, to *os.File) error
	// remote reports whether a transaction's answer can be lost on the way.
	remote() bool
	close() error
}

// Store is one database. It is safe for concurrent use.
type Store struct {
	name   string
	engine engine
	queue  chan *batch
	scans  chan struct{} // the patient reads that are under way
	stop   context.CancelFunc
	done   chan struct{}

	mu        sync.Mutex
	committed chan struct{}

	outage    atomic.Pointer[outage]
	ungrouped atomic.Bool

	batches, groups, reads, failures, noSpace atomic.Int64
}

func start(name string, e engine) *Store {
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{name: name, engine: e, queue: make(chan *batch, maxQueued), scans: make(chan struct{}, maxScans), stop: stop, done: make(chan struct{})}
	go s.commitGroups(ctx)
	return s
}

// Close fails the batches that still wait, and releases the database.
func (s *Store) Close() error {
	s.stop()
	<-s.done
	return s.engine.close()
}

// Name is how errors and metrics refer to the store.
func (s *Store) Name() string { return s.name }

// Remote reports whether the store is on rqlite, where other hosts may write too.
func (s *Store) Remote() bool { return s.engine.remote() }

// Committed returns a channel that is closed at this process's next commit.
// Take it before reading, so that no commit falls between the read and the wait.
func (s *Store) Committed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.committed == nil {
		s.committed = make(chan struct{})
	}
	return s.committed
}

func (s *Store) announceCommit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.committed != nil {
		close(s.committed)
		s.committed = nil
	}
}

// Stats counts a store's work since it was opened.
type Stats struct {
	Batches  int64 // committed
	Groups   int64 // transactions that carried them
	Reads    int64 // queries
	Failures int64 // batches that failed for a reason other than a guard or a replay
	NoSpace  int64 // those of them that met a full disk
	Queued   int   // batches waiting now
}

// Stats returns the current counts.
func (s *Store) Stats() Stats {
	return Stats{s.batches.Load(), s.groups.Load(), s.reads.Load(), s.failures.Load(), s.noSpace.Load(), len(s.queue)}
}

// Room is the bytes that a database occupies, and those among them that deletions have freed.
type Room struct{ Size, Free int64 }

// Room measures the database.
func (s *Store) Room(ctx context.Context) (Room, error) {
	room, _, err := First(ctx, s, Local, SQL(`SELECT page_count * page_size, freelist_count * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`),
		func(r *Room) []any { return []any{&r.Size, &r.Free} })
	return room, err
}

// describe gives an engine's error the store's name and a kind.
func (s *Store) describe(action string, err error) error {
	switch {
	case errors.Is(err, errNoSpace):
		return fault.DiskFull.Errorf("cannot %s the %s store: %w; free some space and retry", action, s.name, err)
	case errors.Is(err, context.DeadlineExceeded):
		return fault.Unavailable.Errorf("cannot %s the %s store: it did not answer in time (%w)", action, s.name, err)
	case errors.Is(err, errUnanswered), errors.Is(err, context.Canceled):
		return fault.Unavailable.Errorf("cannot %s the %s store: %w", action, s.name, err)
	}
	return fault.Internal.Errorf("cannot %s the %s store: %w", action, s.name, err)
}
