package loom

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// stock is a shelf that holds something, with what upkeep needs to know of it.
type stock struct {
	Usage
	oldest      time.Time // of its entries that are not pinned
	uncondensed time.Time // when the first episode was stored that has yet to be condensed
}

// stocks are the shelves of one entity.
type stocks []stock

// survey takes one query however many entities there are. An empty entity stands for all.
func (l *Loom) survey(ctx context.Context, entity string) (map[string]stocks, error) {
	query := store.SQL(`SELECT ` + usageColumns + `,
		(SELECT min(at) FROM memories INDEXED BY memories_by_time WHERE entity = u.entity AND shelf = u.shelf AND held = 0),
		(SELECT min(created_at) FROM memories INDEXED BY memories_to_condense WHERE entity = u.entity AND u.shelf = 'episodic' AND ` + uncondensed + `)
		FROM memory_usage u WHERE count > 0`)
	if entity != "" {
		query = query.Append(`AND entity = ?`, entity)
	}
	rows, err := store.Select(ctx, l.store, store.Current, query, func(s *stock) []any { return append(s.columns(), &s.oldest, &s.uncondensed) })
	all := map[string]stocks{}
	for _, s := range rows {
		all[s.Entity] = append(all[s.Entity], s)
	}
	return all, err
}

func (all stocks) bytes() (sum, pinned int64) {
	for _, s := range all {
		sum, pinned = sum+s.Bytes, pinned+s.PinnedBytes
	}
	return sum, pinned
}

// owing returns the shelves that have to evict something, and whether there is anything to evict.
func (all stocks) owing(r room) (list []Shelf, over bool) {
	for _, s := range all {
		if b := s.Shelf.budget(r.budgets); s.Count > s.PinnedCount &&
			(s.Bytes > int64(b.MaxBytes) || s.Count > int64(b.MaxCount) || s.oldest.UnixMilli() < oldest(b, r.now).UnixMilli()) {
			list = append(list, s.Shelf)
		}
	}
	sum, pinned := all.bytes()
	return list, list != nil || r.budgets.MaxBytes > 0 && sum > max(pinned, int64(r.budgets.MaxBytes))
}

// Sweep evicts what has grown too old, or no longer fits a lowered budget, where nobody is writing.
// The memory of an entity that is no longer declared gives way only to the budget of the whole store.
func (l *Loom) Sweep(ctx context.Context) error {
	all, err := l.survey(ctx, "")
	for _, entity := range slices.Sorted(maps.Keys(all)) {
		if r, unknown := l.room(entity); unknown == nil {
			if _, over := all[entity].owing(r); over {
				err = errors.Join(err, l.sweep(ctx, entity, untilDone))
			}
		}
	}
	return errors.Join(err, l.sweep(ctx, "", untilDone))
}

const (
	// sweepWait is how long a read or a write helps to apply a lowered budget, before it goes ahead.
	sweepWait = time.Second
	untilDone = time.Duration(math.MaxInt64)
)

var errBehind = errors.New("a lowered budget is still being applied")

// sweep brings an entity within its budgets, and the store within its own, or returns errBehind when its time is up.
// It takes one step however slow the store is, which is enough for what has merely expired.
func (l *Loom) sweep(ctx context.Context, entity string, wait time.Duration) error {
	for began, stepped := time.Now(), false; ; stepped = true {
		statements, err := l.sweepStep(ctx, entity)
		if statements == nil || err != nil {
			return err
		} else if stepped && time.Since(began) > wait {
			return errBehind
		}
		if err := l.store.Commit(ctx, slices.Insert(statements, 0, saveUses(l.uses.waiting(entity)))...); err != nil {
			return err
		}
	}
}

// sweepStep returns nil if there is nothing to evict.
func (l *Loom) sweepStep(ctx context.Context, entity string) ([]store.Statement, error) {
	if r, unknown := l.room(entity); entity != "" && unknown == nil {
		all, err := l.survey(ctx, entity)
		if owing, over := all[entity].owing(r); over || err != nil {
			r.storeMax = 0 // which may be kept once this entity keeps its own
			statements, _ := r.evict(ctx, owing)
			return statements, err
		}
	}
	r := room{storeMax: l.directory.Loom().MaxBytes, step: evictStep}
	if r.storeMax == 0 {
		return nil, nil
	}
	over, err := store.Value[bool](ctx, l.store, store.Current,
		store.SQL(`SELECT sum(bytes) > max(sum(pinned_bytes), ?) FROM memory_usage WHERE`, r.storeMax).Join(storeTotal(0).scope))
	if !over {
		return nil, err
	}
	statements, _ := r.evict(ctx, nil)
	return statements, nil
}

// readable returns the budgets of an entity whose memory the caller may read, having evicted what has expired
// since the last write or sweep. Reading must work when writing does not, so a failure is left for [Loom.Sweep] to report.
func (l *Loom) readable(ctx context.Context, caller grant.Holder, entity string) (configs.Memory, error) {
	budgets, err := l.budgets(caller, grant.MemoryRead, entity)
	if err == nil && slices.ContainsFunc(shelves(), func(s Shelf) bool { return s.budget(budgets).MaxAge > 0 }) {
		_ = l.sweep(ctx, entity, sweepWait)
	}
	return budgets, err
}
