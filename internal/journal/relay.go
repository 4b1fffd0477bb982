package journal

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/store"
)

const (
	relayBatch = 200
	// relayPause lets a burst of events share one batch.
	relayPause = 50 * time.Millisecond
)

// Relay copies a host's events to the shared journal, so that every host can list
// them, even when that one is gone. The host's journal is its spool: the copies and
// the cursor that passes them are one batch, so each event is copied once, in order.
type Relay struct {
	Host, Shared *store.Store

	journal string // the host's; empty until the cursor is loaded
	stored  int64
}

func relayCursor(journal string) string { return "relay/" + journal }

// Relayed returns the seq up to which the host's journal has been copied.
func Relayed(ctx context.Context, host, shared *store.Store) (int64, error) {
	id, err := Identity(ctx, host)
	if err != nil {
		return 0, err
	}
	return shared.Counter(ctx, relayCursor(id))
}

// Run makes a pass after each commit to the host store, until ctx ends.
func (r *Relay) Run(ctx context.Context, log zerolog.Logger) {
	for ctx.Err() == nil {
		committed, pause := r.Host.Committed(), relayPause
		switch more, err := r.Pass(ctx); {
		case err != nil:
			log.Debug().Err(err).Msg("cannot relay events; retrying")
			pause = retryEvery
		case more:
			continue
		default:
			select {
			case <-ctx.Done():
			case <-committed:
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Pass copies one batch of events, and reports whether more may be waiting.
func (r *Relay) Pass(ctx context.Context) (more bool, err error) {
	if r.journal == "" {
		if r.stored, err = Relayed(ctx, r.Host, r.Shared); err != nil {
			return false, err
		}
		if r.journal, err = Identity(ctx, r.Host); err != nil {
			return false, err
		}
	}
	events, err := store.Select(ctx, r.Host, store.Current,
		store.SQL(selectEvents+` WHERE seq > ? AND +type != ? ORDER BY seq LIMIT ?`, r.stored, event.HostPing, relayBatch), eventColumns)
	if err != nil || len(events) == 0 {
		return false, err
	}
	reached := events[len(events)-1].Seq
	statements := store.Advance(relayCursor(r.journal), r.stored, reached)
	for _, e := range events {
		statements = append(statements, e.insert(r.journal, store.SQL(`?`, string(e.Data))))
	}
	if err := r.Shared.Commit(ctx, statements...); err != nil {
		r.journal = "" // wherever the cursor is now, the store knows best
		return false, err
	}
	r.stored = reached
	return len(events) == relayBatch, nil
}
