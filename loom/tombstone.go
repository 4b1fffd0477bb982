package loom

import (
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// A tombstone says that a memory was forgotten, a run undone or an entity erased, and when. Another
// host's spool may hold what it covers. It lasts for tombstoneAge, and no entry that is older than that drains.
const tombstoneAge = 30 * 24 * time.Hour

func runSubject(run string) string       { return "run " + run }
func entitySubject(entity string) string { return "entity " + entity }

// bury leaves tombstones. An embedded store needs none, since nothing is spooled for it.
func (l *Loom) bury(subjects ...string) store.Statement {
	if !l.store.Remote() {
		return store.Statement{}
	}
	return store.SQL(`INSERT OR REPLACE INTO memory_tombstones SELECT value, ? FROM json_each(?)`, l.now(), store.JSON(subjects))
}

// Prune drops the tombstones that no spool can need.
func (l *Loom) Prune(ctx context.Context) error {
	return l.store.Prune(ctx, "memory_tombstones", `at < ?`, l.now().Add(-tombstoneAge-maxAhead))
}

// buried is SQL for whether a tombstone covers the memory. Only its own does so whatever the clocks say.
func (m Memory) buried() store.Statement {
	return store.SQL(`EXISTS (SELECT 1 FROM memory_tombstones WHERE (subject = ? OR at >= ?) AND`, m.ID, m.CreatedAt).
		Join(store.Among("subject", append([]string{m.ID, runSubject(m.Run), entitySubject(m.Entity)}, m.Sources...))).Append(`)`)
}

// Forget is [Loom.Forget] for a memory that may be in this spool.
func (s *Spool) Forget(ctx context.Context, caller grant.Holder, id string) (Removal, error) {
	e, spooled, err := store.First(ctx, s.host, store.Current, store.SQL(`SELECT `+spooledColumns+` FROM spool WHERE id = ?`, id), (*Spooled).columns)
	if spooled && err == nil {
		if err = requireFor(caller, grant.MemoryWrite, e.Entity, e.Private); err == nil {
			err = s.loom.store.CommitRepeatable(ctx, s.loom.bury(id))
		}
	}
	if err != nil {
		return Removal{}, err
	}
	removed, err := s.loom.Forget(ctx, caller, id)
	if spooled && fault.KindOf(err) == fault.NotFound {
		removed, err = Removal{Removed: 1}, nil
	}
	if spooled && err == nil {
		err = s.Purge(ctx)
	}
	return removed, err
}

// purgeStep is how many entries one query asks about.
const purgeStep = 200

// Purge drops the entries that were set aside long ago, or have been forgotten since.
// Those that still wait meet their tombstones as they drain.
func (s *Spool) Purge(ctx context.Context) error {
	if err := s.host.Prune(ctx, "spool", `refusal != '' AND at < ?`, s.loom.now().Add(-setAsideAge)); err != nil {
		return err
	}
	for after := int64(0); s.loom.store.Remote(); {
		entries, err := store.Select(ctx, s.host, store.Current, store.SQL(`SELECT json_remove(entry, '$.Text'), seq, refusal FROM spool
			WHERE refusal != '' AND seq > ? ORDER BY seq LIMIT ?`, after, purgeStep), (*Spooled).columns)
		if err != nil || len(entries) == 0 {
			return err
		}
		query := store.SQL(`SELECT 0`)
		for _, e := range entries {
			query, after = query.Append(`UNION ALL SELECT ? WHERE`, e.seq).Join(e.buried()), e.seq
		}
		seqs, err := store.Values[int64](ctx, s.loom.store, store.Current, query)
		if seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return seq == 0 }); len(seqs) > 0 {
			err = s.host.Commit(ctx, store.SQL(`DELETE FROM spool WHERE`).Join(store.Among("seq", seqs)))
			s.host.Scrub(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
