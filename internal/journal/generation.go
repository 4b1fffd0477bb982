package journal

import (
	"context"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Head is how far a journal has come. Every change leaves an event, so it tells which of two copies of a store is later.
type Head struct {
	Seq int64
	At  time.Time
}

// HeadOf returns the head of a store's journal.
func HeadOf(ctx context.Context, s *store.Store) (Head, error) {
	head, _, err := store.First(ctx, s, store.Current,
		store.SQL(`SELECT seq, (SELECT at FROM events ORDER BY seq DESC LIMIT 1) FROM sqlite_sequence WHERE name = 'events'`),
		func(h *Head) []any { return []any{&h.Seq, &h.At} })
	return head, err
}

// NewIdentity returns the statement that starts a new generation of a store. No host of the former takes it for its own.
func NewIdentity() store.Statement { return store.SQL(`UPDATE journal SET id = ?`, ident.New()) }
