package loom

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// maxUses bounds the memories of one entity whose use waits to be saved. Further ones are not counted.
const maxUses = 500

// uses holds what recall has used, so that a read costs no write. They are saved with the entity's
// next write, which is when they matter to eviction, or else by [Loom.SaveUses]. A crash loses them.
type uses struct {
	mu sync.Mutex
	by map[string]map[int64]use // entity, then seq
}

// use has a memory's values after it, and no increments, so that saving it twice does no harm.
type use struct {
	Seq        int64 `json:"seq"`
	Uses       int64 `json:"uses"`
	At         int64 `json:"at"`
	Confidence *int  `json:"confidence"`
}

// note counts a use of a memory that is as [Loom.present] gave it.
func (u *uses) note(m Memory, now time.Time) {
	if m.State != Current || ident.IsSelfCheck(m.Entity) {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.by == nil {
		u.by = map[string]map[int64]use{}
	}
	if u.by[m.Entity] == nil {
		u.by[m.Entity] = map[int64]use{}
	}
	if _, known := u.by[m.Entity][m.seq]; known || len(u.by[m.Entity]) < maxUses {
		u.by[m.Entity][m.seq] = use{m.seq, m.Uses + 1, now.UnixMilli(), thousandths(grown(m.Confidence, gainByRecall))}
	}
}

// waiting returns an entity's uses.
func (u *uses) waiting(entity string) []use {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Collect(maps.Values(u.by[entity]))
}

// saved lets go of uses, unless there have been more since.
func (u *uses) saved(entity string, list []use) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range list {
		if u.by[entity][s.Seq].Uses == s.Uses {
			delete(u.by[entity], s.Seq)
		}
	}
	if len(u.by[entity]) == 0 {
		delete(u.by, entity)
	}
}

func saveUses(list []use) store.Statement {
	if len(list) == 0 {
		return store.Statement{}
	}
	return store.SQL(`UPDATE memories SET uses = max(uses, u.value ->> 'uses'), used_at = u.value ->> 'at', confidence = u.value ->> 'confidence'
		FROM json_each(?) u WHERE seq = u.value ->> 'seq' AND (coalesce(used_at, 0), uses) < (u.value ->> 'at', u.value ->> 'uses')`, store.JSON(list))
}

// SaveUses stores the uses that this host has counted.
func (l *Loom) SaveUses(ctx context.Context) error {
	l.uses.mu.Lock()
	entities := slices.Collect(maps.Keys(l.uses.by))
	l.uses.mu.Unlock()
	for some := range slices.Chunk(entities, 10) {
		lists := make([][]use, len(some))
		for i, entity := range some {
			lists[i] = l.uses.waiting(entity)
		}
		if err := l.store.CommitRepeatable(ctx, saveUses(slices.Concat(lists...))); err != nil {
			return err
		}
		for i, entity := range some {
			l.uses.saved(entity, lists[i])
		}
	}
	return nil
}

// present returns a memory as it is now: with the uses that wait here, and its confidence decayed.
func (l *Loom) present(m Memory) Memory {
	l.uses.mu.Lock()
	u, used := l.uses.by[m.Entity][m.seq]
	l.uses.mu.Unlock()
	if used && u.At >= m.UsedAt.UnixMilli() && u.Uses > m.Uses {
		if m.Uses, m.UsedAt = u.Uses, time.UnixMilli(u.At).UTC(); u.Confidence != nil {
			m.Confidence = new(float64(*u.Confidence) / 1000)
		}
	}
	if m.Confidence != nil {
		budgets, _ := l.directory.Memory(m.Entity) // that of an entity which is gone does not decay
		m.Confidence = m.confidenceAt(l.now(), budgets.HalfLife)
	}
	return m
}
