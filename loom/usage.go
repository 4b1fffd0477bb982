package loom

import (
	"context"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Usage is what one shelf holds, beside its budget.
type Usage struct {
	Entity                   string
	Shelf                    Shelf
	Bytes, Count             int64
	PinnedBytes, PinnedCount int64
	Evicted                  int64 // entries, since the entity was created or erased
	Budget                   configs.Budget
}

const usageColumns = `entity, shelf, bytes, count, pinned_bytes, pinned_count, evicted`

func (u *Usage) columns() []any {
	return []any{&u.Entity, &u.Shelf, &u.Bytes, &u.Count, &u.PinnedBytes, &u.PinnedCount, &u.Evicted}
}

// Total is what several shelves hold. Its MaxBytes is zero if they have no budget together.
type Total struct{ Bytes, MaxBytes int64 }

// Holdings are an entity's use of memory.
type Holdings struct {
	Shelves      []Usage // all of them
	Total, Store Total
}

// Usage returns an entity's use of memory.
func (l *Loom) Usage(ctx context.Context, caller grant.Holder, entity string) (Holdings, error) {
	budgets, err := l.readable(ctx, caller, entity)
	if err != nil {
		return Holdings{}, err
	}
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT `+usageColumns+` FROM memory_usage WHERE entity = ?`, entity), (*Usage).columns)
	if err != nil {
		return Holdings{}, err
	}
	h := Holdings{Total: Total{MaxBytes: int64(budgets.MaxBytes)}}
	for _, s := range shelves() {
		u := Usage{Entity: entity, Shelf: s}
		for _, row := range rows {
			if row.Shelf == s {
				u = row
			}
		}
		u.Budget = s.budget(budgets)
		h.Shelves, h.Total.Bytes = append(h.Shelves, u), h.Total.Bytes+u.Bytes
	}
	h.Store, err = l.storeUsage(ctx)
	return h, err
}

// storeUsage returns what all entities and spaces hold.
func (l *Loom) storeUsage(ctx context.Context) (Total, error) {
	bytes, err := store.Value[int64](ctx, l.store, store.Current, store.SQL(`SELECT`).Join(storeTotal(0).excess("bytes")))
	return Total{bytes, int64(l.directory.Loom().MaxBytes)}, err
}

// AllUsage returns the usage of every shelf that a declared entity has written to.
func (l *Loom) AllUsage(ctx context.Context) ([]Usage, error) {
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT `+usageColumns+` FROM memory_usage`), (*Usage).columns)
	var declared []Usage
	for _, u := range rows {
		if budgets, err := l.directory.Memory(u.Entity); err == nil {
			u.Budget = u.Shelf.budget(budgets)
			declared = append(declared, u)
		}
	}
	return declared, err
}
