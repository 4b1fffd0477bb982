package loom

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

const (
	// One transaction takes up to this many entries, or this many bytes.
	drainBatch = 100
	drainBytes = 512 << 10
	drainRetry = 250 * time.Millisecond
)

// Run drains the spool whenever it holds something, until ctx ends.
func (s *Spool) Run(ctx context.Context, log zerolog.Logger) {
	for {
		var retry <-chan time.Time
		wake := s.wake
		if err := s.Drain(ctx); err != nil {
			log.Debug().Err(err).Msg("cannot drain the spool; retrying")
			retry, wake = time.After(drainRetry), nil
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-retry:
		}
	}
}

// Drain moves every waiting entry to the shared store, or sets it aside.
func (s *Spool) Drain(ctx context.Context) error {
	if s.Waiting() == 0 {
		return nil
	}
	id, err := journal.Identity(ctx, s.host)
	if err != nil {
		return err
	}
	d := drain{Spool: s, cursor: "spool/" + id}
	if d.reached, err = s.loom.store.Counter(ctx, d.cursor); err != nil {
		return err
	}
	for {
		entries, err := store.Select(ctx, s.host, store.Current, store.SQL(`SELECT `+spooledColumns+` FROM spool WHERE seq IN (
			SELECT seq FROM (SELECT seq, sum(bytes) OVER (ORDER BY seq) - bytes AS earlier FROM spool WHERE refusal = '' ORDER BY seq LIMIT ?)
			WHERE earlier < ?) ORDER BY seq`, drainBatch, drainBytes), (*Spooled).columns)
		if err != nil || len(entries) == 0 {
			return err
		}
		if err := d.move(ctx, entries); err != nil {
			return err
		}
	}
}

// drain is one pass over a spool. The shared cursor says which entries are stored,
// so one that a crash left behind in the spool is only removed.
type drain struct {
	*Spool
	cursor  string
	reached int64
}

// move stores the entries in one batch. If one of them is refused, it looks for that one by halves.
func (d *drain) move(ctx context.Context, entries []Spooled) error {
	first, last := entries[0], entries[len(entries)-1]
	err := d.store(ctx, entries)
	if store.Repeated(err) && len(entries) == 1 { // it is stored, unless its key was used for something else
		_, _, err = store.Replay[Stored](ctx, d.loom.store, first.Operation)
	}
	kind := fault.KindOf(err)
	refused := kind == fault.Unauthenticated || kind == fault.Invalid || kind == fault.NotFound || kind == fault.OverBudget || err != nil && store.Rejected(err)
	outcome := []store.Statement{store.SQL(`DELETE FROM spool WHERE seq BETWEEN ? AND ? AND refusal = ''`, first.seq, last.seq)}
	switch {
	case store.Tripped(err, "counter") || err != nil && !refused && !store.Repeated(err):
		return err
	case err != nil && len(entries) > 1:
		if err := d.move(ctx, entries[:len(entries)/2]); err != nil {
			return err
		}
		return d.move(ctx, entries[len(entries)/2:])
	case store.Tripped(err, "unforgotten"):
		defer d.host.Scrub(ctx)
	case refused:
		outcome = first.setAside(ctx, err, d.loom.now())
	}
	if err := d.host.Commit(context.WithoutCancel(ctx), outcome...); err != nil {
		return err
	}
	d.waiting.Add(-int64(len(entries)))
	return nil
}

func (d *drain) store(ctx context.Context, entries []Spooled) error {
	l, reached := d.loom, entries[len(entries)-1].seq
	if reached <= d.reached {
		return nil
	}
	statements := store.Advance(d.cursor, d.reached, reached)
	last := map[string]Spooled{} // by entity, so that room is made once for each
	for _, e := range entries {
		if e.seq <= d.reached {
			continue
		} else if l.now().Sub(e.CreatedAt) > tombstoneAge {
			return fault.Invalid.Errorf("it has waited for more than %s, and may have been forgotten meanwhile", unit.Duration(tombstoneAge))
		}
		last[e.Entity] = e
		statements = slices.Concat(statements,
			[]store.Statement{e.Operation.Record(Stored{ID: e.ID}), store.GuardThat("unforgotten", store.SQL(`NOT`).Join(e.buried())), e.Fence.Guard()},
			e.insert(), []store.Statement{e.event(journal.WithOrigin(ctx, e.Origin), event.MemoryWritten)})
	}
	var r room
	for entity, e := range last {
		err := l.sweep(ctx, entity, untilDone) // nobody waits for a drain
		if err == nil {
			r, err = l.room(entity)
		}
		if r.step = unlimited; err != nil {
			return err
		}
		statements = append(statements, r.after(journal.WithOrigin(ctx, e.Origin), e.Memory)...)
	}
	// With an id of its own, a batch could not tell its own resending from an entry that was stored before.
	err := l.store.CommitRepeatable(ctx, statements...)
	if err == nil {
		d.reached = reached
	}
	return cmp.Or(r.refusal(err), err) // its words are shown only of a batch of one
}
