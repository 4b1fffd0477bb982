package loom

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// oldest returns the time before which an entry is past its age budget.
func oldest(b configs.Budget, now time.Time) time.Time {
	if b.MaxAge == 0 {
		return time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return now.Add(-b.MaxAge.Duration())
}

// eviction brings one tier of one entity within its budget, oldest entries first.
type eviction struct {
	entity  string
	tier    Tier
	budgets configs.Memory
	now     time.Time
	spare   string // the id of the entry that is being written
}

func (e eviction) statements(ctx context.Context) []store.Statement {
	budget := e.tier.budget(e.budgets)
	candidates := store.SQL(`FROM memories INDEXED BY memories_to_evict WHERE entity = ? AND tier = ? AND NOT pinned AND id != ?`,
		e.entity, e.tier, e.spare)
	over := store.SQL(`FROM memory_usage WHERE entity = ? AND tier = ? AND (bytes > ? OR count > ?)`,
		e.entity, e.tier, budget.MaxBytes, budget.MaxCount)
	// How many of the oldest must go: none within budget, and all (-1) if even that is too few.
	// The running total follows the index and stops at the first row that suffices, so the
	// cost is that of the rows evicted and not that of the tier.
	needed := store.SQL(`coalesce((SELECT coalesce((SELECT n FROM (SELECT count(*) OVER oldest AS n, sum(bytes) OVER oldest AS freed`).
		Join(candidates).Append(`WINDOW oldest AS (ORDER BY at, seq ROWS UNBOUNDED PRECEDING))
			WHERE freed >= memory_usage.bytes - ? AND n >= memory_usage.count - ? LIMIT 1), -1)`, budget.MaxBytes, budget.MaxCount).
		Join(over).Append(`), 0)`)

	statements := []store.Statement{
		store.SQL(`INSERT INTO memory_evicting SELECT seq, bytes`).Join(candidates).Append(`ORDER BY at, seq LIMIT`).Join(needed),
	}
	if budget.MaxAge > 0 {
		statements = append(statements,
			store.SQL(`INSERT OR IGNORE INTO memory_evicting SELECT seq, bytes`).Join(candidates).Append(`AND at < ?`, oldest(budget, e.now)))
	}
	statements = append(statements, e.remove(ctx)...)
	if e.tier != Working {
		return append(statements, doneEvicting())
	}
	// What could never fit in the episodic tier goes at once, or it would push out all the rest first.
	e.tier = Episodic
	statements = append(statements, store.SQL(`DELETE FROM memory_evicting WHERE bytes <=
		? - (SELECT pinned_bytes FROM memory_usage WHERE entity = ? AND tier = ?)`, e.budgets.Episodic.MaxBytes, e.entity, e.tier))
	return slices.Concat(statements, e.remove(ctx), []store.Statement{doneEvicting()}, e.statements(ctx))
}

// remove takes the entries in memory_evicting out of the tier, counts them and leaves an event.
func (e eviction) remove(ctx context.Context) []store.Statement {
	remove, into := `DELETE FROM memories`, "null"
	if e.tier == Working {
		remove, into = `UPDATE memories SET tier = 'episodic'`, "'episodic'"
	}
	return []store.Statement{
		store.SQL(remove + ` WHERE seq IN (SELECT seq FROM memory_evicting)`),
		store.SQL(`UPDATE memory_usage SET evicted = evicted + changes() WHERE entity = ? AND tier = ? AND changes() > 0`, e.entity, e.tier),
		journal.New(ctx, event.MemoryEvicted, e.entity, nil).From(store.SQL(
			`json_object('tier', ?, 'into', `+into+`, 'count', count(*), 'bytes', sum(bytes)) FROM memory_evicting HAVING count(*) > 0`, e.tier)),
	}
}

func doneEvicting() store.Statement { return store.SQL(`DELETE FROM memory_evicting WHERE true`) }

// Usage is what one tier holds, beside its budget.
type Usage struct {
	Entity                   string
	Tier                     Tier
	Bytes, Count             int64
	PinnedBytes, PinnedCount int64
	Evicted                  int64 // entries, since the store was created
	Budget                   configs.Budget
}

const selectUsage = `SELECT entity, tier, bytes, count, pinned_bytes, pinned_count, evicted FROM memory_usage`

func (u *Usage) columns() []any {
	return []any{&u.Entity, &u.Tier, &u.Bytes, &u.Count, &u.PinnedBytes, &u.PinnedCount, &u.Evicted}
}

// Usage returns the usage of each of an entity's tiers.
func (l *Loom) Usage(ctx context.Context, caller grant.Holder, entity string) ([]Usage, error) {
	budgets, err := l.budgets(caller, grant.MemoryRead, entity)
	if err != nil {
		return nil, err
	}
	if err := l.settle(ctx, entity, budgets); err != nil {
		return nil, err
	}
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(selectUsage+` WHERE entity = ?`, entity), (*Usage).columns)
	var all []Usage
	for _, tier := range tiers() {
		u := Usage{Entity: entity, Tier: tier}
		for _, row := range rows {
			if row.Tier == tier {
				u = row
			}
		}
		u.Budget = tier.budget(budgets)
		all = append(all, u)
	}
	return all, err
}

// AllUsage returns the usage of every tier that a declared entity has written to.
func (l *Loom) AllUsage(ctx context.Context) ([]Usage, error) {
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(selectUsage), (*Usage).columns)
	var declared []Usage
	for _, u := range rows {
		if spec, err := l.specs.Spec(u.Entity); err == nil {
			u.Budget = u.Tier.budget(spec.Memory)
			declared = append(declared, u)
		}
	}
	return declared, err
}

// Sweep evicts what has grown too old, or no longer fits a lowered budget, from
// tiers that nobody is writing to. The memory of an entity that is no longer
// declared is left as it is.
func (l *Loom) Sweep(ctx context.Context) error {
	all, err := l.evictable(ctx, store.SQL(`true`))
	for _, t := range all {
		if spec, unknown := l.specs.Spec(t.Entity); unknown == nil && (t.over(spec.Memory) || t.expired(spec.Memory, l.now())) {
			err = errors.Join(err, l.evict(ctx, t.Entity, t.Tier, spec.Memory))
		}
	}
	return err
}

// settle evicts what has expired since the last write or sweep, so that a reader
// sees the tiers as their budgets say. Reading must work when writing does not,
// so a failure to evict is left for [Loom.Sweep] to meet and report.
func (l *Loom) settle(ctx context.Context, entity string, budgets configs.Memory) error {
	if !slices.ContainsFunc(tiers(), func(t Tier) bool { return t.budget(budgets).MaxAge > 0 }) {
		return nil
	}
	all, err := l.evictable(ctx, store.SQL(`entity = ?`, entity))
	for _, t := range all {
		if t.expired(budgets, l.now()) {
			_ = l.evict(ctx, entity, t.Tier, budgets)
		}
	}
	return err
}

// evictableTier is a tier that holds entries which are not pinned.
type evictableTier struct {
	Usage
	oldest time.Time // of those
}

// evictable takes one query however many tiers there are.
func (l *Loom) evictable(ctx context.Context, where store.Statement) ([]evictableTier, error) {
	return store.Select(ctx, l.store, store.Current, store.SQL(`SELECT entity, tier, bytes, count,
		(SELECT min(at) FROM memories WHERE entity = u.entity AND tier = u.tier AND NOT pinned)
		FROM memory_usage u WHERE count > pinned_count AND`).Join(where).Append(`ORDER BY tier DESC`), // working first, since it evicts into episodic
		func(t *evictableTier) []any { return []any{&t.Entity, &t.Tier, &t.Bytes, &t.Count, &t.oldest} })
}

func (t evictableTier) over(budgets configs.Memory) bool {
	b := t.Tier.budget(budgets)
	return t.Bytes > int64(b.MaxBytes) || t.Count > int64(b.MaxCount)
}

func (t evictableTier) expired(budgets configs.Memory, now time.Time) bool {
	return t.oldest.UnixMilli() < oldest(t.Tier.budget(budgets), now).UnixMilli()
}

func (l *Loom) evict(ctx context.Context, entity string, tier Tier, budgets configs.Memory) error {
	return l.store.Commit(ctx, eviction{entity: entity, tier: tier, budgets: budgets, now: l.now()}.statements(ctx)...)
}
